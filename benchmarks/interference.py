"""Times Lean's own server on a file, with and without our background search running beside it."""

import asyncio
import statistics
import time

from lsprotocol import types
from pygls.lsp.client import LanguageClient

from benchmarks.common import options, report
from benchmarks.workloads import fresh_user, lean_file
from tests.lsp_client import Client
from tests.user import LEAN, User

_ROUNDS = 3


def main() -> None:
    arguments = options(__doc__, data=False).parse_args()
    with fresh_user() as user:
        rounds = [asyncio.run(_round(user)) for _ in range(_ROUNDS)]
    alone, beside = (statistics.median(times) for times in zip(*rounds, strict=True))
    report(arguments, [{"alone s": alone, "beside our search s": beside, "ratio": beside / alone}])


async def _round(user: User) -> tuple[float, float]:
    alone = await _lean_checks(user)
    async with Client(user).running(background="always", cache=False, timeout=10) as editor:
        editor.open("Hard.lean", "\n".join(LEAN.hard.replace("goal", f"goal{n}") for n in range(50)))
        await editor.shown("Hard.lean", lambda found: any("Tried" in d.message for d in found))
        return alone, await _lean_checks(user)


async def _lean_checks(user: User) -> float:
    text = lean_file(200, 2500).replace("sorry", "first | omega | simp +arith | grind | sorry")
    uri, lean = user.write("Checked.lean", text).as_uri(), LanguageClient("benchmark", "1")
    for method in (
        types.CLIENT_REGISTER_CAPABILITY,
        types.WORKSPACE_INLAY_HINT_REFRESH,
        types.WORKSPACE_SEMANTIC_TOKENS_REFRESH,
    ):
        lean.feature(method)(lambda params: None)
    for method in (types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, "$/lean/fileProgress"):
        lean.feature(method)(lambda params: None)
    await lean.start_io("lean", "--server")
    await lean.initialize_async(types.InitializeParams(types.ClientCapabilities()))
    lean.initialized(types.InitializedParams())
    started = time.perf_counter()
    lean.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "lean", 1, text)))
    await lean.protocol.send_request_async("textDocument/waitForDiagnostics", {"uri": uri, "version": 1})
    seconds = time.perf_counter() - started
    await lean.shutdown_async(None)
    lean.exit(None)
    await lean.stop()
    return seconds


if __name__ == "__main__":
    main()
