"""Times `--help` and the answer to `initialize`, beside importing pygls."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

from benchmarks.common import options, report
from tests.user import COMMAND

_RUNS = 15


def main() -> None:
    arguments = options(__doc__, data=False).parse_args()
    ways: dict[str, Callable[[], float]] = {
        "importing pygls": lambda: _whole([sys.executable, "-c", "import pygls.lsp.server"]),
        "--help": lambda: _whole([*COMMAND, "--help"]),
        "initialize": _initialize,
    }
    runs = [{name: way() for name, way in ways.items()} for _ in range(_RUNS)]
    medians = {name: statistics.median(run[name] for run in runs) for name in ways}
    rows = [
        {"measure": name, "seconds": s, "ratio": s / medians["importing pygls"]}
        for name, s in medians.items()
    ]
    report(arguments, rows, runs)


def _whole(command: list[str]) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


def _initialize() -> float:
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}}})
    started = time.perf_counter()
    with subprocess.Popen(
        [*COMMAND, "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as server:
        assert server.stdin
        assert server.stdout
        server.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        assert server.stdout.readline().startswith(b"Content-Length")
        seconds = time.perf_counter() - started
        server.communicate()
    return seconds


if __name__ == "__main__":
    main()
