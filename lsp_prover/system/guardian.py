"""A tiny process that ends our children when we die, even of SIGKILL.

It reads `+PID` and `-PID` lines. When its input closes, it kills whatever is still listed.
"""

import contextlib
import os
import signal
import sys


def kill_tree(pid: int) -> None:
    """Kills a child that leads its own session, with all its descendants."""
    import psutil  # Late, so that the guardian stays small while it waits.

    # Lean's file workers start sessions of their own, and Z3 outlives Verus: so both ways are needed.
    with contextlib.suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                process.kill()
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(pid, signal.SIGKILL)


def _watch() -> None:
    listed: set[int] = set()
    for line in sys.stdin:
        (listed.add if line[0] == "+" else listed.discard)(int(line[1:]))
    for pid in listed:
        kill_tree(pid)


if __name__ == "__main__":
    _watch()
