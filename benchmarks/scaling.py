"""Times Prove all as holes and lines grow tenfold, through the command line and the server."""

import asyncio

from benchmarks.common import Row
from benchmarks.workloads import Language, for_each_language, fresh_user, timing
from tests.lsp_client import Client
from tests.user import User

_PAIRS = {"200 holes against 20": ((20, 0), (200, 0)), "5,000 lines against 500": ((20, 500), (20, 5000))}


def main() -> None:
    for_each_language(__doc__, _measure)


def _measure(language: Language) -> list[Row]:
    title, name, generate = language
    rows: list[Row] = []
    for measure, sizes in _PAIRS.items():
        small, large = (_prove_all(name, generate(*size)) for size in sizes)
        for way in small:
            seconds = {"small s": small[way], "large s": large[way], "ratio": large[way] / small[way]}
            rows.append({"language": title, "measure": measure, "through": way, **seconds})
    return rows


def _prove_all(name: str, text: str) -> dict[str, float]:
    times: dict[str, float] = {}
    with fresh_user() as user:
        user.write(name, text)
        with timing(times, "command line"):
            ran = user.run("prove", "--no-cache", name)
        assert ran.code == 0, ran.out[-2000:] + ran.err
        asyncio.run(_through_server(user, name, text, times))
    return times


async def _through_server(user: User, name: str, text: str, times: dict[str, float]) -> None:
    async with Client(user).running(cache=False) as editor:
        editor.open(name, text)
        with timing(times, "server"):
            await editor.execute("proveAll", uri=editor.uri(name))
            await editor.idle()
        assert not await editor.shown(name, lambda found: True), editor.messages


if __name__ == "__main__":
    main()
