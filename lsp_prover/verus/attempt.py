"""Tries candidates for one function, all in one run, and says what each leaves open."""

import asyncio
from collections.abc import Sequence

from lsp_prover.core.candidate import Candidate, Change, Feedback, Permit
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.obligation import Obligation, Role
from lsp_prover.core.text import Snapshot, line_at, line_number
from lsp_prover.verus import scanner
from lsp_prover.verus.gate import syntactic_fault
from lsp_prover.verus.obligations import obligation_of
from lsp_prover.verus.report import Report
from lsp_prover.verus.runner import Runner


async def attempt(
    runner: Runner,
    snapshot: Snapshot,
    target: Obligation,
    candidates: Sequence[Candidate],
    deadline: Deadline,
) -> list[Feedback]:
    refusals = await asyncio.to_thread(lambda: [_refusal(snapshot, target, each) for each in candidates])
    allowed = [each for each, refusal in zip(candidates, refusals, strict=True) if not refusal]
    declaration = target.declaration
    reports = await runner.run_variants(
        snapshot, declaration.path, declaration.name, [each.edits for each in allowed], deadline
    )

    def describe() -> list[Feedback]:
        ran = (_feedback(snapshot, target, *pair) for pair in zip(allowed, reports, strict=True))
        return [Feedback(False, (refusal,)) if refusal else next(ran) for refusal in refusals]

    return await asyncio.to_thread(describe)


def _refusal(snapshot: Snapshot, target: Obligation, candidate: Candidate) -> str:
    """A draft may leave its own placeholders open, since they are reported as goals."""
    try:
        after = snapshot.apply(candidate.edits)
    except (KeyError, ValueError) as error:
        return f"Not run: its edits do not fit the file. {error}"
    change = Change.CODE if target.role is Role.CODE else Change.SCAFFOLD
    fault = syntactic_fault(snapshot, after, Permit(change, (target,), _worked_on(snapshot, after, target)))
    return f"Not run: {fault.reason}" if fault else ""


def _worked_on(before: Snapshot, after: Snapshot, target: Obligation) -> frozenset[str]:
    path = target.declaration.path
    old, new = (scanner.declarations_by_name(path, each[path]) for each in (before, after))
    return frozenset({target.declaration.name, *(new.keys() - old.keys())})


def _feedback(snapshot: Snapshot, target: Obligation, candidate: Candidate, report: Report) -> Feedback:
    path, name = target.declaration.path, target.declaration.name
    after = snapshot.apply(candidate.edits)
    text, own = after[path], _worked_on(snapshot, after, target)
    known = scanner.declarations_by_name(path, text)
    left = [
        obligation_of(each, known[each.function], text) for each in report.failures if each.function in own
    ]
    left += [hole for hole in scanner.scan(path, text) if hole.declaration.name in own]

    def at(offset: int) -> str:
        return f"line {line_number(text, offset)}: {line_at(text, offset).strip()}"

    # A fault elsewhere matters only if it kept Verus from checking this.
    problems = [
        each
        for each in report.problems
        if name not in report.checked
        or (each.path == path and any(known[n].span.contains(each.span) for n in own))
    ]
    errors = [
        f"{each.message}\n  {at(each.span.start) if each.path == path else each.path.name}"
        for each in problems
    ]
    errors += [
        "\n  ".join(
            [
                f"In `{each.declaration.name}`: {each.summary}",
                at(each.span.start),
                *(n.message for n in each.notes),
            ]
        )
        for each in left
    ]
    if not errors and not report.proves(name):
        errors.append(report.stopped or f"Verus did not check `{name}`.")
    return Feedback(
        not errors, tuple(dict.fromkeys(errors)), tuple(dict.fromkeys(each.goal for each in left))
    )
