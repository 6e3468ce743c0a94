"""Types, proves, refutes and cancels at random for a long time, and watches memory and processes."""

import asyncio
import itertools
import random
import time

import psutil

from benchmarks.common import Row, options, report
from benchmarks.workloads import fresh_user, languages
from tests.lsp_client import Client
from tests.user import User, eventually

_SAMPLES = 6
_COMMANDS = ["prove", "prove", "refute", "proveAll", "review", "decompose", "freeze", "cancel"]


def main() -> None:
    parser = options(__doc__, data=False)
    parser.add_argument("--minutes", type=float, default=30)
    arguments = parser.parse_args()
    with fresh_user() as user:
        rows = asyncio.run(_soak(user, 60 * arguments.minutes))
        eventually(lambda: not user.processes())
    report(arguments, rows)


async def _soak(user: User, seconds: float) -> list[Row]:
    chance, rows, started = random.Random(1), list[Row](), time.monotonic()
    files = {name: generate(6, 100) for _, name, generate in languages()}
    async with Client(user).running(background="always", timeout=3) as editor:
        for name, text in files.items():
            editor.open(name, text)
        for step in itertools.count():
            name = chance.choice(list(files))
            note = f"{'--' if name.endswith('.lean') else '//'} note {step}\n"
            # Starting afresh with other numbers brings goals that the server has never seen.
            fresh = files[name].replace("+ 1", f"+ {step}") if chance.random() < 0.2 else ""
            await editor.execute(
                chance.choice(_COMMANDS), uri=editor.uri(name), declaration=f"goal{chance.randrange(6)}"
            )
            editor.type(name, note + (fresh or editor.text(name)))
            await asyncio.sleep(3 * chance.random())
            assert editor.text(name).count(note) == 1
            if time.monotonic() - started >= seconds * (len(rows) + 1) / _SAMPLES:
                server = psutil.Process(editor.pid)
                children = [process for process in user.processes() if process != server]
                memory = {"our MB": server.memory_info().rss >> 20, "processes": len(children)}
                rows.append(
                    {
                        "minute": round((time.monotonic() - started) / 60),
                        "actions": step,
                        "edits": editor.edits,
                        **memory,
                    }
                )
                if len(rows) == _SAMPLES:
                    break
    return rows


if __name__ == "__main__":
    main()
