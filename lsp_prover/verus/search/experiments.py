"""One run of Verus on a function that holds every proposal behind a switch, to get its solver queries."""

import asyncio
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.text import Edit, Snapshot, Span, apply_edits
from lsp_prover.verus import syntax as s
from lsp_prover.verus.compose import above
from lsp_prover.verus.report import Kind, Report
from lsp_prover.verus.runner import Runner
from lsp_prover.verus.search.additions import Addition, with_descendants
from lsp_prover.verus.search.layout import Layout
from lsp_prover.verus.search.replay import Query, queries_in
from lsp_prover.verus.search.styles import SWITCH, SWITCH_DEFINITION

_MOST_RUNS = 5
HELPER_FRAME = ("verus! {\n", "\n}")
"""What stands around the text of a helper while it is parsed and laid out."""


@dataclass(frozen=True, eq=False)
class Plan:
    """A function, and what might be added to it."""

    layout: Layout
    additions: Sequence[Addition]

    @property
    def name(self) -> str:
        return self.layout.subject.definition.declared.name


@dataclass(frozen=True)
class Experiment:
    numbers: Mapping[Addition, int]
    """The additions that compile, each with its switch."""
    queries: Mapping[Plan, Sequence[Query]]


@dataclass(frozen=True)
class Failed:
    reason: str


async def run_experiment(
    runner: Runner, snapshot: Snapshot, target: Plan, helpers: Sequence[Plan], deadline: Deadline
) -> Experiment | Failed:
    """A proposal that does not compile is dropped, and the run repeated."""
    plans, path = [target, *helpers], target.layout.path
    numbers = {
        each: number
        for number, each in enumerate(with_descendants(each for plan in plans for each in plan.additions), 1)
    }
    for _ in range(_MOST_RUNS):
        text = await asyncio.to_thread(_text, target, helpers, numbers)
        with tempfile.TemporaryDirectory(prefix="lsp-prover-") as folder:
            flags = ["--log=smt", f"--log-dir={Path(folder, 'log')}"]
            only = [each.name for each in plans] + [
                f"{'::'.join(target.layout.subject.definition.declared.module)}::{each.name}"
                for each in helpers
            ]
            report = await runner.run(
                snapshot.with_text(path, text), path, deadline, only=only, rlimit=2, errors=1, flags=flags
            )
            queries = await asyncio.to_thread(queries_in, Path(folder, "log"))
        if report.stopped:
            return Failed(report.stopped)
        culprits = _culprits(report, text, path)
        dropped = set(with_descendants(each for each, number in numbers.items() if number in culprits))
        numbers = {each: number for each, number in numbers.items() if each not in dropped}
        if target.name in report.checked:
            return Experiment(
                numbers,
                {
                    plan: [each for each in queries if each.function == plan.layout.subject.function.name]
                    for plan in plans
                },
            )
        if not dropped:
            break
    return Failed(f"Verus rejects the function once proof is added to it: {first_fault(report)}")


def first_fault(report: Report) -> str:
    messages = [each.message for each in report.problems] + [each.message for each in report.failures]
    return messages[0] if messages else "it was not checked"


def helper_text(layout: Layout, edits: Sequence[Edit]) -> str:
    return apply_edits(layout.text, edits).removeprefix(HELPER_FRAME[0]).removesuffix(HELPER_FRAME[1])


def _text(target: Plan, helpers: Sequence[Plan], numbers: Mapping[Addition, int]) -> str:
    def edits(plan: Plan) -> list[Edit]:
        return plan.layout.experiment([each for each in plan.additions if each in numbers], numbers)

    layout = target.layout
    items = "\n".join([SWITCH_DEFINITION, *(helper_text(each.layout, edits(each)) for each in helpers)])
    return apply_edits(
        layout.text,
        [above(layout.path, layout.text, layout.subject.definition.declared, items), *edits(target)],
    )


def _culprits(report: Report, text: str, path: Path) -> set[int]:
    """The switches of the additions that Verus faults. With every switch off, only other provers can fail."""
    spans = [each.span for each in report.problems if each.path == path]
    spans += [
        each.span
        for each in report.failures
        if each.kind in (Kind.ASSERTION, Kind.OTHER, Kind.RESOURCE_LIMIT)
    ]
    return {number for span in spans if (number := _switch_around(span, text))}


def _switch_around(span: Span, text: str) -> int:
    for node in reversed(s.path_to(s.parse(text), span)):
        match node:
            case s.If(s.Call(s.Name(name), (s.Literal(number),))) | s.Binary(
                "==>", s.Call(s.Name(name), (s.Literal(number),))
            ) if name == SWITCH:
                return int(number)
    return 0
