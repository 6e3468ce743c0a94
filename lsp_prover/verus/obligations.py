"""Turns what Verus reports into obligations, each with its failed clause and a plain explanation."""

import asyncio
import functools
import hashlib
from dataclasses import replace
from pathlib import Path

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.graphs import reachable
from lsp_prover.core.obligation import Declaration, Note, Obligation, Problem, Survey
from lsp_prover.core.text import Snapshot, Span, line_end
from lsp_prover.verus import scanner
from lsp_prover.verus import syntax as s
from lsp_prover.verus.output import TIMED_OUT
from lsp_prover.verus.report import Failure, Kind, Place, Report
from lsp_prover.verus.runner import Runner
from lsp_prover.verus.shadow import encoded

_LONGEST_QUOTE = 80
# For each kind: the summary, in which `{}` is the failed clause, and the explanation.
_WORDING = {
    Kind.PRECONDITION: (
        "Cannot show the precondition `{}`.",
        "What is known at this point does not imply what the callee requires. "
        "Prove it before the call, or require it of this function's callers.",
    ),
    Kind.POSTCONDITION: (
        "Cannot show the postcondition `{}`.",
        "What is known when the function returns does not imply this clause. After a loop Verus knows "
        "only its invariants, and after a call only the callee's contract.",
    ),
    Kind.ASSERTION: (
        "Cannot show the assertion `{}`.",
        "The solver cannot derive it from what is known here. It may need a lemma or a smaller step. "
        "Verus assumes it from here on, so it may hide later failures.",
    ),
    Kind.OVERFLOW: (
        "`{}` may overflow or underflow.",
        "Nothing known here keeps the result within its type, or a shift within its width. Bound the "
        "operands: in a loop with an invariant, and for a product with `by (nonlinear_arith)`.",
    ),
    Kind.DIVISION_BY_ZERO: (
        "`{}` may divide by zero.",
        "Nothing known here shows that the divisor is not zero.",
    ),
    Kind.INVARIANT_ON_ENTRY: (
        "Cannot show the invariant `{}` before the loop.",
        "An invariant must hold before the first iteration. Either it is false for the starting values, "
        "or a fact about them is missing.",
    ),
    Kind.INVARIANT_NOT_KEPT: (
        "Cannot show that the loop keeps the invariant `{}`.",
        "The invariants and the loop's condition do not imply it after one more iteration. Either it is "
        "false, or another invariant is missing: facts from before the loop are not known inside it.",
    ),
    Kind.INVARIANT_AT_EXIT: (
        "Cannot show the loop's clause `{}` at this jump.",
        "Invariants must hold at each `continue` and `break`, and the loop's `ensures` at each `break`. "
        "Use `invariant_except_break` for one that a `break` need not keep.",
    ),
    Kind.TERMINATION: (
        "Cannot show that `{}` terminates.",
        "The `decreases` measure must get smaller, and stay at or above zero, at each recursive call "
        "or iteration.",
    ),
    Kind.MISSING_DECREASES: (
        "`{}` has no `decreases` clause.",
        "Verus needs a measure that gets smaller at each iteration or recursive call, to know that it ends.",
    ),
    Kind.TYPE_INVARIANT: (
        "Cannot show that `{}` meets its type invariant.",
        "The invariant must hold whenever a value of this type is built or changed.",
    ),
    Kind.RESOURCE_LIMIT: (
        "The solver gave up on `{}`.",
        "It reached its resource limit, which says nothing about whether the claim holds. Move part of the "
        "proof into a lemma or an `assert … by`, or look for a quantifier that triggers itself.",
    ),
}


async def obligations(runner: Runner, snapshot: Snapshot, path: Path) -> Survey:
    """Raises `CannotRun` if Verus does not finish, since silence must not be read as success."""
    text = snapshot[path]
    if not await asyncio.to_thread(scanner.handles, path, text):
        return Survey()
    holes = await asyncio.to_thread(scanner.scan, path, text)
    unwritten = {hole.declaration.name for hole in holes if hole.kind == scanner.UNIMPLEMENTED}
    seconds = runner.settings.check_timeout
    report = await runner.run(snapshot, path, Deadline.after(seconds), masked=unwritten)
    if report.stopped == TIMED_OUT:
        advice = "Raise `check_timeout`. A first `cargo verus` run is slow, and a nonlinear goal can hang."
        raise CannotRun("timed-out", f"Verus did not finish {path.name} within {seconds:g} seconds. {advice}")
    if report.stopped:
        raise CannotRun("verus-crashed", f"{path.name} was not checked. {report.stopped}")
    return await asyncio.to_thread(_survey, path, text, holes, report)


def obligation_of(failure: Failure, declaration: Declaration, text: str) -> Obligation:
    span = _narrowed(failure, text)
    goal = failure.clause.text if failure.clause and failure.clause.text else span.of(text)
    summary, explanation = _WORDING.get(failure.kind, ("", "Verus could not prove this."))
    if failure.kind is Kind.PRECONDITION and not (failure.clause and failure.clause.text):
        summary = (
            "The index in `{}` may be out of bounds." if "[" in goal else "Cannot show what `{}` requires."
        )
    if failure.kind is Kind.ASSERTION and failure.message != "assertion failed":
        explanation = f"Verus says: {failure.message.rstrip('.')}."
    places = [place for place in (failure.clause, *failure.others) if place and place.span]
    notes = (
        Note(
            place.path,
            place.line,
            _note(place),
        )
        for place in places
        if (place.path, place.span) != (failure.path, failure.span)
    )
    return Obligation(
        failure.path,
        span,
        declaration,
        failure.kind.value,
        summary.format(quoted(goal)) or f"{failure.message[:1].upper()}{failure.message[1:].rstrip('.')}.",
        goal=goal,
        explanation=explanation,
        shares_job=True,
        notes=tuple(dict.fromkeys(notes)),
    )


def quoted(code: str) -> str:
    line = " ".join(code.split())
    return line if len(line) <= _LONGEST_QUOTE else f"{line[: _LONGEST_QUOTE - 2]} …"


def _note(place: Place) -> str:
    if place.label.startswith("at the end"):
        return place.label
    return f"{place.label}: {quoted(place.text)}" if place.label else quoted(place.text)


def _survey(path: Path, text: str, holes: list[Obligation], report: Report) -> Survey:
    known = scanner.declarations_by_name(path, text)
    found, problems = list(holes), list(report.problems)
    for failure in report.failures:
        if failure.function in known:
            found.append(obligation_of(failure, known[failure.function], text))
        else:
            note = "It is not in a function that is written out, so it must be proved by hand."
            problems.append(Problem(path, failure.span, f"{failure.message}. {note}"))
    # A clause that fails at several exits is one obligation.
    merged: dict[tuple[object, ...], Obligation] = {}
    for each in sorted(found, key=lambda each: each.span):
        first = merged.setdefault(key := (each.span, each.kind, each.goal, each.declaration.name), each)
        merged[key] = replace(first, notes=tuple(dict.fromkeys(first.notes + each.notes)))
    prints = _fingerprints(text, {each.declaration.name for each in found})
    confirmed = (replace(each, fingerprint=prints[each.declaration.name]) for each in merged.values())
    return Survey(tuple(confirmed), tuple(problems))


def _narrowed(failure: Failure, text: str) -> Span:
    """Where Verus points at a whole loop or function, its first line is enough."""
    if failure.kind not in (Kind.TERMINATION, Kind.MISSING_DECREASES, Kind.RESOURCE_LIMIT):
        return failure.span
    function = s.function_at(text, failure.span.start)
    node = s.path_to(function.item, failure.span)[-1] if function else None
    if isinstance(node, s.Loop):
        return node.header
    return Span(failure.span.start, min(failure.span.end, line_end(text, failure.span.start)))


def _fingerprints(text: str, names: set[str]) -> dict[str, str]:
    """A function's own tokens, with the definitions and contracts of its file that it reaches."""
    tokens = s.tokenize(text)
    by_word: dict[str, list[s.Declared[s.Item]]] = {}
    for each in s.declared(text):
        by_word.setdefault(each.item.name, []).append(each)

    @functools.cache
    def read(each: s.Declared[s.Item], is_whole: bool) -> tuple[bytes, list[s.Declared[s.Item]]]:
        is_whole = is_whole or not isinstance(each.item, s.Function) or each.item.mode == "spec"
        own = tokens.within(each.item.span.start, (each.item.span if is_whole else each.item.header).end)
        words = scanner.words_of(each, text, header_only=not is_whole)
        return encoded(" ".join((each.name, *own))), [
            other for word in words for other in by_word.get(word, ())
        ]

    def fingerprint(start: s.Declared[s.Item]) -> str:
        _, *others = reachable([start], lambda each: read(each, each == start)[1])
        texts = sorted(read(each, False)[0] for each in others)
        return hashlib.sha256(b"\n".join([read(start, True)[0], b"", *texts])).hexdigest()

    return {each.name: fingerprint(each) for each in s.declared(text) if each.name in names}
