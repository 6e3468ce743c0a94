"""Lean goals closed with no model, beside Lean's own `try?`, with the same cores and the same time.

Each `sorry` is a task, in a copy of its file without the other unfinished theorems. A proof counts only if
plain `lean` then accepts the file and the theorem rests on no `sorry`. The goals that both close are timed
again on one warm worker, from the unchanged text to a checked proof.
"""

import asyncio
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks import common
from lsp_prover.core.candidate import Accepted, Candidate, Change, Draft, Permit
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.settings import Settings
from lsp_prover.core.text import Edit, Snapshot
from lsp_prover.lean import scanner
from lsp_prover.lean.compose import compose
from lsp_prover.lean.verifier import LeanVerifier

_START_SECONDS = 1
"""Given to `try?` on top, for starting Lean and reading the file."""
_PATIENCE_SECONDS = 300
_STANDARD_AXIOMS = {"propext", "Classical.choice", "Quot.sound"}


@dataclass
class Task:
    name: str
    text: str
    declaration: str
    seconds: float | None = None
    """Ours, if we proved it."""
    try_seconds: float | None = None
    warm_seconds: float | None = None
    try_warm_seconds: float | None = None


def main() -> None:
    parser = common.options(__doc__)
    parser.add_argument("--timeout", type=float, default=10, help="seconds for each goal")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="goals at a time")
    parser.add_argument("--part", default="1/1", help="K/N takes every Nth task, from the Kth")
    arguments = parser.parse_args()
    first, step = map(int, arguments.part.split("/"))
    tasks = [task for path in common.tasks(arguments, ".lean") for task in _tasks_in(path)][first - 1 :: step]
    if not tasks:
        parser.error(f"there is no `sorry` in {arguments.data}")
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(arguments.jobs) as threads:
        folder = Path(name).resolve()
        _run_ours(tasks, folder, arguments.timeout, arguments.jobs, threads)
        list(threads.map(lambda task: _run_try(task, folder, arguments.timeout), tasks))
        both = [task for task in tasks if task.seconds is not None and task.try_seconds is not None]
        asyncio.run(_time_warm(both, folder))
    ours, theirs = (sum(getattr(t, field) is not None for t in tasks) for field in ("seconds", "try_seconds"))
    ratios = [t.warm_seconds / t.try_warm_seconds for t in both if t.warm_seconds and t.try_warm_seconds]
    summary = {
        "tasks": len(tasks),
        "closed": ours,
        "by try?": theirs,
        "times as many": ours / theirs if theirs else "",
        "share of its goals": len(both) / theirs if theirs else "",
        "warm time against it, median": statistics.median(ratios) if ratios else "",
    }
    rows = ({key: value for key, value in asdict(task).items() if key != "text"} for task in tasks)
    common.report(arguments, [summary], rows)


def _tasks_in(path: Path) -> Iterator[Task]:
    text = path.read_text("utf-8")
    holes = scanner.scan(path, text)
    for number, hole in enumerate(holes, 1):
        others = {each.declaration.span for each in holes} - {hole.declaration.span}
        alone = Snapshot({path: text}).apply(Edit(path, span, "") for span in others)[path]
        yield Task(path.stem + (f"_{number}" if others else ""), alone, hole.declaration.name)


def _run_ours(
    tasks: Sequence[Task], folder: Path, timeout: float, jobs: int, threads: ThreadPoolExecutor
) -> None:
    for task in tasks:
        (folder / f"{task.name}.lean").write_text(task.text, "utf-8")
    options = ["--no-model", "--no-cache", "--write", "--json", f"--timeout={timeout}", f"--jobs={jobs}"]
    finished = subprocess.run(
        [sys.executable, "-m", "lsp_prover", "prove", *options, str(folder)],
        stdout=subprocess.PIPE,
        check=False,
    )
    if finished.returncode > 1:
        sys.exit("`lsp-prover prove` could not run.")
    results = json.loads(finished.stdout)["results"]
    seconds = {Path(each["file"]).stem: each["seconds"] for each in results if each["status"] == "proved"}

    def confirm(task: Task) -> None:
        path = folder / f"{task.name}.lean"
        if task.name in seconds and _accepts(path, path.read_text("utf-8"), task, _PATIENCE_SECONDS):
            task.seconds = seconds[task.name]

    list(threads.map(confirm, tasks))


def _run_try(task: Task, folder: Path, timeout: float) -> None:
    path, started = folder / f"{task.name}.lean", time.monotonic()
    if _accepts(path, _with_try(path, task), task, timeout + _START_SECONDS):
        task.try_seconds = time.monotonic() - started


def _with_try(path: Path, task: Task) -> str:
    snapshot = Snapshot({path: task.text})
    return snapshot.apply(compose(snapshot, scanner.scan(path, task.text)[0], Draft("try?")).edits)[path]


def _accepts(path: Path, text: str, task: Task, seconds: float) -> bool:
    path.write_text(f"{text}\n#print axioms _root_.{task.declaration}\n", "utf-8")
    try:
        # With few threads `try?` waits for itself.
        finished = subprocess.run(["lean", "-j16", path], capture_output=True, timeout=seconds, check=False)
    except subprocess.TimeoutExpired:
        return False
    said = re.search(
        r"does not depend on any axioms|depends on axioms: \[([^\]]*)\]\s*$", finished.stdout.decode()
    )
    if finished.returncode or said is None:
        return False
    stated = re.findall(r"^axiom (\S+)", task.text, re.MULTILINE)
    return set(re.findall(r"[^\s,]+", said[1] or "")) <= {*_STANDARD_AXIOMS, *stated}


async def _time_warm(tasks: Sequence[Task], folder: Path) -> None:
    """The first round warms the worker and the indices. A comment makes each text new to every cache."""
    verifier = LeanVerifier(Settings())
    try:
        for turn in range(2):
            for task in tasks:
                path = folder / f"{task.name}.lean"
                task.warm_seconds = await _ours_warm(verifier, path, _marked(path, task, f"ours {turn}"))
                task.try_warm_seconds = await _try_warm(verifier, path, _marked(path, task, f"theirs {turn}"))
    finally:
        await verifier.close()


def _marked(path: Path, task: Task, note: str) -> Task:
    start = scanner.scan(path, task.text)[0].declaration.span.start
    return Task(task.name, f"{task.text[:start]}/- {note} -/\n{task.text[start:]}", task.declaration)


async def _ours_warm(verifier: LeanVerifier, path: Path, task: Task) -> float | None:
    before = Snapshot({path: task.text})
    (target,) = (await verifier.obligations(before, path)).obligations
    started = time.monotonic()
    found = await verifier.search(before, target, Deadline.after(_PATIENCE_SECONDS))
    if not isinstance(found, Candidate):
        return None
    verdict = await verifier.gate(before, before.apply(found.edits), Permit(Change.PROOF, (target,)))
    return time.monotonic() - started if isinstance(verdict, Accepted) else None


async def _try_warm(verifier: LeanVerifier, path: Path, task: Task) -> float | None:
    deadline = Deadline.after(_PATIENCE_SECONDS)
    await verifier.obligations(Snapshot({path: task.text}), path)
    started = time.monotonic()
    async with verifier.pool.open(path, _with_try(path, task), deadline) as document:
        messages = await document.messages(deadline)
    return None if any(each.severity == "error" for each in messages) else time.monotonic() - started


if __name__ == "__main__":
    main()
