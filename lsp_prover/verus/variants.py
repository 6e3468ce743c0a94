"""Checks many variants of one function in one run, as renamed copies that stand beside it."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lsp_prover.core.text import Edit, Snapshot, Span, apply_edits, line_number
from lsp_prover.verus import syntax as s
from lsp_prover.verus.edited import Edited
from lsp_prover.verus.report import Failure, Place, Report

Run = Callable[[Snapshot, Collection[str]], Awaitable[Report]]

_SUFFIX = "__variant{}"
_ANY_SUFFIX = re.compile(_SUFFIX.format(r"\d+"))


async def run_variants(
    run: Run, snapshot: Snapshot, path: Path, function: str, alternatives: Sequence[Sequence[Edit]]
) -> list[Report]:
    """`run` checks some functions of `path` in a snapshot."""
    text = snapshot[path]

    def prepare() -> dict[int, _Variant]:
        target = next(each for each in s.functions(text) if each.name == function)
        made = (
            (number, _variant(number, path, text, target, edits)) for number, edits in enumerate(alternatives)
        )
        return {number: variant for number, variant in made if variant}

    waiting = await asyncio.to_thread(prepare) if len(alternatives) > 1 else {}
    reports: dict[int, Report] = {}
    while len(waiting) > 1:
        batch = await asyncio.to_thread(_Batch, path, text, waiting)
        report = await run(snapshot.with_text(path, batch.whole.text), batch.owners)
        own = await asyncio.to_thread(batch.share_out, report)
        # If nothing was checked, the variants with no fault of their own were only held up by the others.
        faulty = {number for number in own if batch.is_at_fault(number, report)}
        held_up = set(own) - faulty if faulty and not report.checked and not report.stopped else set()
        reports |= {number: own[number] for number in own if number not in held_up}
        waiting = {number: waiting[number] for number in sorted(held_up)}
    for number, edits in enumerate(alternatives):
        if number not in reports:
            after = snapshot.apply(edits)
            reports[number] = await run(
                after, {function, *await asyncio.to_thread(_added, text, after[path])}
            )
    return [reports[number] for number in range(len(alternatives))]


@dataclass(frozen=True)
class _Piece:
    """A stretch of a variant's own text, renamed."""

    anchor: int
    """Where it is inserted in the shared text."""
    start: int
    """Where it stands in the variant's text."""
    renamed: Edited


@dataclass(frozen=True)
class _Variant:
    edited: Edited
    pieces: tuple[_Piece, ...]


class _Batch:
    def __init__(self, path: Path, text: str, variants: dict[int, _Variant]) -> None:
        self._path, self._variants = path, variants
        self._pieces = sorted(
            ((number, piece) for number, variant in variants.items() for piece in variant.pieces),
            key=lambda pair: pair[1].anchor,
        )
        insertions = (Edit(path, Span(p.anchor, p.anchor), f"\n{p.renamed.text}\n") for _, p in self._pieces)
        self.whole = Edited(text, insertions)
        self.owners = {
            each.name: number
            for each in s.functions(self.whole.text)
            if (number := self._owner(each.item.name_span)) is not None
        }

    def is_at_fault(self, number: int, report: Report) -> bool:
        return any(self.owners.get(failure.function) == number for failure in report.failures) or any(
            problem.path == self._path and self._owner(problem.span) == number for problem in report.problems
        )

    def share_out(self, report: Report) -> dict[int, Report]:
        return {number: self._share(number, report) for number in self._variants}

    def _share(self, number: int, report: Report) -> Report:
        failures = tuple(
            self._failure(number, failure)
            for failure in report.failures
            if self.owners.get(failure.function, self._owner(failure.span)) in (number, None)
        )
        problems = tuple(
            replace(
                problem, span=self._span(number, problem.span), message=_ANY_SUFFIX.sub("", problem.message)
            )
            if problem.path == self._path
            else problem
            for problem in report.problems
            if problem.path != self._path or self._owner(problem.span) in (number, None)
        )
        checked = {
            _ANY_SUFFIX.sub("", name) for name in report.checked if self.owners.get(name, number) == number
        }
        return Report(failures, problems, frozenset(checked), report.stopped)

    def _failure(self, number: int, failure: Failure) -> Failure:
        return replace(
            failure,
            message=_ANY_SUFFIX.sub("", failure.message),
            span=self._span(number, failure.span),
            function=_ANY_SUFFIX.sub("", failure.function),
            clause=failure.clause and self._place(number, failure.clause),
            others=tuple(self._place(number, place) for place in failure.others),
        )

    def _place(self, number: int, place: Place) -> Place:
        if place.path != self._path or not place.span:
            return place
        span, text = self._span(number, place.span), self._variants[number].edited.text
        return replace(place, span=span, line=line_number(text, span.start), text=span.of(text))

    def _owner(self, span: Span) -> int | None:
        at = self.whole.writer(span.start)
        return None if at is None else self._pieces[at][0]

    def _span(self, number: int, span: Span) -> Span:
        at = self.whole.writer(span.start)
        if at is None:
            return self._variants[number].edited.forward(self.whole.back(span))
        piece = self._pieces[at][1]
        return piece.renamed.back(span.shifted(-self.whole.spans[at].start - 1)).shifted(piece.start)


def _variant(
    number: int, path: Path, text: str, target: s.Declared[s.Function], edits: Sequence[Edit]
) -> _Variant | None:
    """None if it cannot stand beside the others."""
    if target.owner and (target.owner.kind == "trait" or target.owner.trait):
        return None
    if any(edit.path != path for edit in edits):
        return None
    whole, edited = target.item.span, Edited(text, edits)
    inside = [edit for edit in edited.edits if whole.contains(edit.span)]
    shift = sum(len(edit.text) for edit in edited.edits if edit.span.start < whole.start)
    own = apply_edits(
        whole.of(text), (replace(edit, span=edit.span.shifted(-whole.start)) for edit in inside)
    )
    stretches = [(whole.end, whole.start + shift, own)]
    for edit, span in zip(edited.edits, edited.spans, strict=True):
        if not whole.contains(edit.span):
            if edit.span.start != edit.span.end:
                return None
            stretches.append((edit.span.start, span.start, edit.text))
    items = [item for _, _, stretch in stretches for item in s.parse(f"verus! {{\n{stretch}\n}}").items]
    functions = [each for item in items for each in getattr(item, "items", [None])]
    if len(items) != len(stretches) or not all(
        isinstance(each, s.Function) and each.body for each in functions
    ):
        return None
    if not all(s.tokenize(stretch).sound for _, _, stretch in stretches):
        return None
    names = {each.name for each in functions}
    # A helper that takes a name already in use must fail here as it would in the file.
    if len(names) < len(functions) or any(
        each.item.name in names - {target.item.name} for each in s.declared(text)
    ):
        return None
    pieces = (
        _Piece(
            anchor, start, Edited(stretch, _renamings(path, stretch, names, target, _SUFFIX.format(number)))
        )
        for anchor, start, stretch in stretches
    )
    return _Variant(edited, tuple(pieces))


def _renamings(
    path: Path, text: str, names: set[str], target: s.Declared[s.Function], suffix: str
) -> Iterator[Edit]:
    """The copies call one another, so that recursion is still checked for termination."""
    tokens = s.tokenize(text)
    texts = ("", "", *tokens.texts, "", "")
    # In code, `self.items.push(x)` within `fn push` is some other type's method.
    is_code = target.item.mode == "exec"
    homes = ("Self", target.owner.name) if target.owner else ("self", "crate", "super")
    for at, end in enumerate(tokens.ends, 2):
        if texts[at] not in names:
            continue
        is_target, is_called = texts[at] == target.item.name, texts[at + 1] in ("(", "::")
        match texts[at - 2 : at]:
            case [_, "fn"] | ["reveal" | "reveal_with_fuel" | "hide", "("] | [_, "use" | "via"]:
                is_ours = True
            case [receiver, "."]:
                is_ours = (
                    is_called and bool(target.owner) and (receiver == "self" or not (is_code and is_target))
                )
            case [home, "::"]:
                is_ours = home in homes or not is_target
            case _:
                is_ours = is_called and not (is_target and target.owner)
        if is_ours:
            yield Edit(path, Span(end, end), suffix)


def _added(before: str, after: str) -> set[str]:
    return {each.name for each in s.functions(after)} - {each.name for each in s.functions(before)}
