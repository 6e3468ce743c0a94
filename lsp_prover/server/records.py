"""The commands on run records."""

import asyncio
from dataclasses import asdict

from lsprotocol import types

from lsp_prover.server.commands import Request
from lsp_prover.system.files import write_atomically
from lsp_prover.system.folders import cache_folder


async def runs(request: Request) -> list[dict[str, object]]:
    def read() -> list[dict[str, object]]:
        from lsp_prover.runs.run import list_runs

        return [
            asdict(run) | {"started": str(run.started), "files": list(map(str, run.files))}
            for run in list_runs()
        ]

    return await asyncio.to_thread(read)


async def report(request: Request) -> str:
    """Writes the page, shows it if the editor can, and returns its URI."""

    def write() -> str:
        from lsp_prover.runs.report import report_html

        page = report_html(request.place.run)
        path = cache_folder() / "reports" / f"{request.place.run}.html"
        write_atomically(path, page)
        return path.as_uri()

    uri, editor = await asyncio.to_thread(write), request.session.editor
    if editor.can.show_document:
        request.session.spawn(
            editor.request(types.WINDOW_SHOW_DOCUMENT, types.ShowDocumentParams(uri, external=True))
        )
    else:
        editor.tell(f"The report is at {uri}")
    return uri
