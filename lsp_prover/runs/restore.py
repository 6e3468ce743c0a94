"""Finds the least text to put back so that a declaration means what it did when it was frozen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import pairwise
from pathlib import Path

from lsp_prover.core.drift import Drift
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.meaning import Meaning, differences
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

    async def clears(pieces: Sequence[Piece]) -> bool:
        try:
            meanings = await verifier.meanings(snapshot.apply(_edits(pieces)), path)
        except CannotRun as error:
            if error.code != "does-not-compile":
                raise
            return False
        return others.issuperset(difference.name for difference in differences(frozen, meanings))

    every = pieces_between(verifier, path, snapshot[path], frozen_text)
    every.sort(key=lambda piece: (not piece.names & names, piece.part))
    own = [piece for piece in every if piece.names & names]
    for chosen in ([p for p in own if p.part is not Part.PROOF], own, every):
        if chosen and await clears(chosen):
            break
    else:
        message = f"{name} changed through another file. Restore that file, or accept the new meaning."
        raise CannotRun("changed-elsewhere", message)
    size = len(chosen) // 2
    while size:
        for end in range(len(chosen), 0, -size):
            fewer = chosen[: max(0, end - size)] + chosen[end:]
            if fewer and await clears(fewer):
                chosen = fewer
        size //= 2
    return _edits(chosen)


def pieces_between(verifier: Verifier, path: Path, text: str, wanted: str) -> list[Piece]:
    """Together they turn `text` into `wanted`, layout aside."""
    have, want = verifier.declarations(path, text), verifier.declarations(path, wanted)
    pieces: list[Piece] = []
    at, wanted_at = 0, 0
    for here, there in pair_declarations(have, want):
        gap, wanted_gap = Span(at, here.span.start), Span(wanted_at, there.span.start)
        pieces += _between(path, text, gap, have, wanted, wanted_gap, want)
        cuts = zip(pairwise(_cuts(here)), pairwise(_cuts(there)), strict=True)
        for part, (old, new) in zip((Part.STATEMENT, Part.PROOF), cuts, strict=True):
            edits = Drift(text[slice(*old)], wanted[slice(*new)]).edits(path)
            if edits:
                moved = tuple(replace(edit, span=edit.span.shifted(old[0])) for edit in edits)
                pieces.append(
                    Piece(part if there.is_proof else Part.STATEMENT, frozenset({here.name}), moved)
                )
        at, wanted_at = here.span.end, there.span.end
    return [
        *pieces,
        *_between(path, text, Span(at, len(text)), have, wanted, Span(wanted_at, len(wanted)), want),
    ]


def _cuts(declaration: Declaration) -> tuple[int, int, int]:
    return declaration.span.start, declaration.statement.end, declaration.span.end


def _between(
    path: Path,
    text: str,
    gap: Span,
    have: Sequence[Declaration],
    wanted: str,
    wanted_gap: Span,
    want: Sequence[Declaration],
) -> Iterator[Piece]:
    """What stands between two shared declarations: each paragraph is removed or added on its own."""
    if gap.of(text).strip() == wanted_gap.of(wanted).strip():
        return
    present, missing = list(_paragraphs(text, gap, have)), list(_paragraphs(wanted, wanted_gap, want))
    kept = {span.of(wanted).strip() for span, _ in missing}
    places = {span.of(text).strip(): span.start for span, _ in present}
    for span, names in present:
        if span.of(text).strip() not in kept:
            yield Piece(Part.BETWEEN, names, (Edit(path, span, ""),))
    for index, (span, names) in enumerate(missing):
        if span.of(wanted).strip() not in places:
            later = (places.get(other.of(wanted).strip()) for other, _ in missing[index:])
            at = next((place for place in later if place is not None), gap.end)
            lead = "" if at == 0 or text[at - 1].isspace() else "\n\n"
            yield Piece(Part.BETWEEN, names, (Edit(path, Span(at, at), lead + span.of(wanted)),))


def _paragraphs(
    text: str, gap: Span, declarations: Sequence[Declaration]
) -> Iterator[tuple[Span, frozenset[str]]]:
    """The declarations in a gap and the text around them, each with the blank space that follows it."""
    inside = {d.span.start: d for d in declarations if gap.contains(d.span)}
    cuts = sorted({gap.start, gap.end, *inside, *(d.span.end for d in inside.values())})
    starts = sorted({gap.end - len(text[cut : gap.end].lstrip()) for cut in cuts})
    for start, end in pairwise(starts):
        yield Span(start, end), frozenset({inside[start].name} if start in inside else ())


def _edits(pieces: Sequence[Piece]) -> tuple[Edit, ...]:
    return tuple(edit for piece in pieces for edit in piece.edits)
