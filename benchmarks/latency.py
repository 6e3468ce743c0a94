"""Times hovers and code actions in a file of 5,000 lines and 200 holes: idle, and with four jobs running."""

import asyncio
import itertools
import statistics
import time

from benchmarks.common import Row
from benchmarks.workloads import Language, for_each_language, fresh_user
from tests.lsp_client import Client

_REQUESTS = 400
_JOBS = 4


def main() -> None:
    for_each_language(__doc__, lambda language: asyncio.run(_measure(language)))


async def _measure(language: Language) -> list[Row]:
    title, name, generate = language
    with fresh_user() as user:
        async with Client(user).running(timeout=10) as editor:
            editor.open(name, generate(200, 5000))
            await editor.execute("check", uri=editor.uri(name))
            await editor.idle()
            goals = itertools.count()

            async def keep_busy() -> None:
                while True:
                    if len((await editor.execute("status"))["jobs"]) < _JOBS:
                        await editor.execute("prove", uri=editor.uri(name), declaration=f"goal{next(goals)}")
                    else:
                        await asyncio.sleep(0.1)

            idle = await _percentiles(editor, name)
            jobs = asyncio.create_task(keep_busy())
            busy = await _percentiles(editor, name)
            jobs.cancel()
    return [
        {"language": title, "server": state, **row} for state, row in (("idle", idle), ("four jobs", busy))
    ]


async def _percentiles(editor: Client, name: str) -> Row:
    times = []
    for number in range(_REQUESTS):
        goal = editor.text(name).partition(f" goal{199 - number % 100}")[2].partition("\n\n")[0]
        request = editor.hover if number % 2 else editor.actions
        needle = f" goal{199 - number % 100}{goal}"
        started = time.perf_counter()
        await request(name, needle, skip=needle.index("sorry" if "sorry" in needle else "a * a"))
        times.append(1000 * (time.perf_counter() - started))
        await asyncio.sleep(0.05)
    return {
        "median ms": statistics.median(times),
        "99th percentile ms": statistics.quantiles(times, n=100)[98],
    }


if __name__ == "__main__":
    main()
