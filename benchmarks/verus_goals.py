"""Verus tasks proved with no model. Each file is a task, and gets an `lsp-prover prove` of its own.

A task counts only if the command exits with 0 and plain `verus --no-cheating` then accepts the file. Its time
is that of the whole command: starting, finding the obligations, searching and the gate.
"""

import difflib
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import common

_PATIENCE_SECONDS = 300


def main() -> None:
    parser = common.options(__doc__)
    parser.add_argument("--timeout", type=float, default=60, help="seconds for each function")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="tasks at a time")
    parser.add_argument("--keep", type=Path, help="a folder to leave the proofs in")
    arguments = parser.parse_args()
    tasks = common.tasks(arguments, ".rs")
    if not tasks:
        parser.error(f"there is no task in {arguments.data}")
    with ThreadPoolExecutor(arguments.jobs) as threads:
        rows = list(threads.map(lambda task: _row(task, arguments.timeout, arguments.keep), tasks))
    times = [row["seconds"] for row in rows if isinstance(row["seconds"], float)]
    summary = {
        "tasks": len(rows),
        "closed": len(times),
        "share": len(times) / len(rows),
        "median seconds": statistics.median(times) if times else "",
        "open": " ".join(str(row["name"]) for row in rows if row["seconds"] is None),
    }
    common.report(arguments, [summary], rows)


def _row(task: Path, timeout: float, keep: Path | None) -> common.Row:
    """`seconds` is None for a task that stays open."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copyfile(task, Path(folder, task.name)))
        options = ["--no-model", "--no-cache", "--write", "--json", f"--timeout={timeout}", "--jobs=1"]
        started = time.monotonic()
        command = [sys.executable, "-m", "lsp_prover", "prove", *options, str(copy)]
        finished = subprocess.run(command, capture_output=True, text=True, check=False)
        seconds = time.monotonic() - started
        if finished.returncode > 1:
            sys.exit(f"`lsp-prover prove` could not run on {task.name}: {finished.stderr or finished.stdout}")
        is_closed = finished.returncode == 0 and _verus_accepts(copy)
        lines = difflib.ndiff(*(each.read_text("utf-8").splitlines() for each in (task, copy)))
        if keep:
            keep.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(copy, keep / task.name)
        added = sum({"+": 1, "-": -1}.get(line[0], 0) for line in lines)
        return {"name": task.stem, "seconds": seconds if is_closed else None, "lines added": added}


def _verus_accepts(path: Path) -> bool:
    command = ["verus", "--no-cheating", "--crate-type=lib", path.name]
    try:
        finished = subprocess.run(
            command, cwd=path.parent, capture_output=True, text=True, timeout=_PATIENCE_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        return False
    return finished.returncode == 0 and bool(re.search(r"\b[1-9]\d* verified, 0 errors", finished.stdout))


if __name__ == "__main__":
    main()
