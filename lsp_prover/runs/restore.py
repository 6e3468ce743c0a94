"""Finds the least text to put back so that a declaration means what it did when it was frozen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import pairwise
from pathlib import Path

from lsp_prover.core.drift import Drift
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.meaning import Alteration, Meaning, differences
from lsp_prover.core.obligation import Declaration
from lsp_prover.core.text import Edit, Snapshot, Span
from lsp_prover.core.verifier import Verifier
from lsp_prover.runs.rebase import pair_declarations


class Part(IntEnum):
    """In the order in which they are put back: a proof is the user's work, so it goes last."""

    STATEMENT = 0
    BETWEEN = 1
    PROOF = 2


@dataclass(frozen=True)
class Piece:
    """Some of the change from one text to another, which can be made on its own."""

    part: Part
    names: frozenset[str]
    edits: tuple[Edit, ...]


async def restoration(
    verifier: Verifier, snapshot: Snapshot, path: Path, frozen_text: str, frozen: Sequence[Meaning], name: str
) -> tuple[Edit, ...]:
    """Edits that clear the warning on `name` and bring no new one."""
    found = differences(frozen, await verifier.meanings(snapshot, path))
    others = {difference.name for difference in found} - {name}
    if len(others) == len(found):
        return ()
    names = {name}.union(*(d.culprits for d in found if d.name == name))

    async def errors_after(pieces: Sequence[Piece]) -> int | None:
        """None if the warning would stay."""
        restored = snapshot.apply(_edits(pieces))
        try:
            meanings = await verifier.meanings(restored, path)
        except CannotRun as error:
            if error.code != "does-not-compile":
                raise
            return None
        if not others.issuperset(difference.name for difference in differences(frozen, meanings)):
            return None
        return len((await verifier.obligations(restored, path)).problems)

    every = pieces_between(verifier, path, snapshot[path], frozen_text)
    ranked = sorted(every, key=lambda piece: (not piece.names & names, piece.part))
    own = [piece for piece in ranked if piece.names & names]
    restated = any(d.name == name and d.alteration is Alteration.CHANGED for d in found)
    for chosen in ([p for p in own if restated and p.part is not Part.PROOF], own, ranked):
        if chosen and (errors := await errors_after(chosen)) is not None:
            break
    else:
        message = f"{name} changed through another file. Restore that file, or accept the new meaning."
        raise CannotRun("changed-elsewhere", message)
    if chosen is ranked:
        # Going all the way back also clears the errors of unfinished work, which is no reason to undo that.
        errors = max(errors, len((await verifier.obligations(snapshot, path)).problems))
    size = len(chosen) // 2
    while size:
        for end in range(len(chosen), 0, -size):
            fewer = chosen[: max(0, end - size)] + chosen[end:]
            if fewer and (left := await errors_after(fewer)) is not None and left <= errors:
                chosen = fewer
        size //= 2
    return _edits([piece for piece in every if piece in chosen])


def pieces_between(verifier: Verifier, path: Path, text: str, wanted: str) -> list[Piece]:
    """Together they turn `text` into `wanted`, layout aside."""
    have, want = verifier.declarations(path, text), verifier.declarations(path, wanted)

    def exactly(span: Span, wanted_span: Span) -> tuple[Edit, ...]:
        edits = Drift(span.of(text), wanted_span.of(wanted)).edits(path)
        return tuple(replace(edit, span=edit.span.shifted(span.start)) for edit in edits)

    def between(gap: Span, wanted_gap: Span) -> list[Piece]:
        if gap.of(text).split() == wanted_gap.of(wanted).split():
            return []
        present, missing = list(_paragraphs(text, gap, have)), list(_paragraphs(wanted, wanted_gap, want))
        found = list(_exchanges(path, text, gap, present, missing))
        if len(found) > 1:
            return found
        return [Piece(Part.BETWEEN, found[0].names if found else frozenset(), exactly(gap, wanted_gap))]

    pieces: list[Piece] = []
    at, wanted_at = 0, 0
    for here, there in pair_declarations(have, want):
        pieces += between(Span(at, here.span.start), Span(wanted_at, there.span.start))
        parts = (Part.STATEMENT, Part.PROOF if there.is_proof else Part.STATEMENT)
        for part, span, wanted_span in zip(parts, _halves(here), _halves(there), strict=True):
            if edits := exactly(span, wanted_span):
                pieces.append(Piece(part, frozenset({here.name}), edits))
        at, wanted_at = here.span.end, there.span.end
    return pieces + between(Span(at, len(text)), Span(wanted_at, len(wanted)))


@dataclass(frozen=True)
class _Paragraph:
    """A declaration, or the text between two, with the blank space that follows it."""

    span: Span
    text: str
    names: frozenset[str]


def _halves(declaration: Declaration) -> tuple[Span, Span]:
    cut = declaration.statement.end
    return Span(declaration.span.start, cut), Span(cut, declaration.span.end)


def _paragraphs(text: str, gap: Span, declarations: Sequence[Declaration]) -> Iterator[_Paragraph]:
    inside = {d.span.start: d for d in declarations if gap.contains(d.span)}
    cuts = {gap.start, gap.end, *inside, *(d.span.end for d in inside.values())}
    for start, end in pairwise(sorted({gap.end - len(text[cut : gap.end].lstrip()) for cut in cuts})):
        yield _Paragraph(
            Span(start, end), text[start:end], frozenset({inside[start].name} if start in inside else ())
        )


def _exchanges(
    path: Path, text: str, gap: Span, present: Sequence[_Paragraph], wanted: Sequence[_Paragraph]
) -> Iterator[Piece]:
    """Each paragraph that stands between two shared declarations is removed or added on its own."""
    kept = {paragraph.text.strip() for paragraph in wanted}
    places = {paragraph.text.strip(): paragraph.span.start for paragraph in present}
    for paragraph in present:
        if paragraph.text.strip() not in kept:
            yield Piece(Part.BETWEEN, paragraph.names, (Edit(path, paragraph.span, ""),))
    for index, paragraph in enumerate(wanted):
        if paragraph.text.strip() not in places:
            at = next(
                (places[key] for later in wanted[index:] if (key := later.text.strip()) in places), gap.end
            )
            lead = "" if at == 0 or text[at - 1].isspace() else "\n\n"
            yield Piece(Part.BETWEEN, paragraph.names, (Edit(path, Span(at, at), lead + paragraph.text),))


def _edits(pieces: Sequence[Piece]) -> tuple[Edit, ...]:
    return tuple(edit for piece in pieces for edit in piece.edits)
