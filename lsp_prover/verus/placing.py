"""Turns Verus's messages into failures and problems at their places in the snapshot."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from lsp_prover.core.obligation import Problem
from lsp_prover.core.text import Snapshot, Span, line_number
from lsp_prover.verus import syntax as s
from lsp_prover.verus.edited import Edited
from lsp_prover.verus.output import Message, Pointer
from lsp_prover.verus.report import Failure, Kind, Place
from lsp_prover.verus.shadow import Contents, encoded

_CLAUSE_LABELS = ("failed precondition", "failed this postcondition", "failed this invariant")
_CLAUSE_KINDS = (Kind.ASSERTION, Kind.INVARIANT_ON_ENTRY, Kind.INVARIANT_NOT_KEPT)


def places_of(
    message: Message, contents: Contents, masked: Mapping[Path, Edited], sources: Snapshot
) -> list[Place]:
    """`contents` is what Verus read, and `masked` says how that differs from `sources`."""

    def place(pointer: Pointer) -> Place:
        if not pointer.is_ours:
            return Place(Path(pointer.file), None, pointer.line, pointer.text, pointer.label)
        path = contents.base / pointer.file
        text = contents.texts[path]
        span = Span(_offset(text, pointer.start), _offset(text, pointer.end))
        if path in masked:
            text, span = sources[path], masked[path].back(span)
        return Place(path, span, line_number(text, span.start), span.of(text), pointer.label)

    return [place(pointer) for pointer in message.pointers]


def culprit_of(
    message: Message, places: Sequence[Place], sources: Snapshot, preferred: Path
) -> tuple[Path, s.Declared[s.Function]] | None:
    """The function to fix. A failed postcondition points at the clause, which may be a trait's."""
    if message.kind is Kind.POSTCONDITION:
        places = sorted(places, key=lambda place: place.label in _CLAUSE_LABELS)
    elif message.kind is not None:
        places = [place for place in places if place.label not in _CLAUSE_LABELS]
    for place in sorted(places, key=lambda place: place.path != preferred) if message.kind else places[:1]:
        text = sources.files.get(place.path)
        if text and place.span and (function := s.function_at(text, place.span.start)):
            return place.path, function
    return None


def failure_of(message: Message, places: Sequence[Place], path: Path, text: str, function: str) -> Failure:
    assert message.kind is not None
    here = next((place for place in places if place.path == path), None)
    clause = next((place for place in places if place.label in _CLAUSE_LABELS), None)
    others = tuple(place for place in places if place is not here and place is not clause)
    if message.kind is Kind.ASSERTION and here and here.span:
        here = _at_claim(here, here.span, text)
    if message.kind in _CLAUSE_KINDS:
        clause = here
    span = here.span if here and here.span else Span(0, 0)
    return Failure(message.kind, message.text, path, span, function, clause, others)


def problem_of(message: Message, places: Sequence[Place], path: Path) -> Problem:
    here = next((place for place in places if place.span), Place(path, None, 1, ""))
    text = f"{message.text}: {here.label}" if here.label else message.text
    return Problem(
        here.path, here.span or Span(0, 0), f"{text}\nhelp: {message.help}" if message.help else text
    )


def checked_among(
    functions: Iterable[s.Declared[s.Function]], module: str, reported: Iterable[str]
) -> frozenset[str]:
    """Verus names a method after its type, its trait or the number of its impl, so methods are matched by
    count: all those of one name count as checked only if as many were reported."""
    paths = [tuple(re.sub(r"\br#", "", name).split("::")[1:]) for name in reported]
    exact, by_name = set(paths), Counter(path[-1] for path in paths if path)
    prefix = tuple(module.split("::")) if module else ()
    checked, methods = set(), dict[str, list[s.Declared[s.Function]]]()
    for function in functions:
        name = function.item.name.removeprefix("r#")
        if function.owner:
            methods.setdefault(name, []).append(function)
        elif (*prefix, *function.module, name) in exact:
            checked.add(function.name)
            by_name[name] -= 1
    for name, alike in methods.items():
        owners = Counter(path[-2] for path in paths if len(path) > 1 and path[-1] == name)
        wanted = Counter(each.owner.name for each in alike if each.owner)
        checked |= {
            each.name
            for each in alike
            if each.owner
            and (by_name[name] >= len(alike) or owners[each.owner.name] >= wanted[each.owner.name])
        }
    return frozenset(checked)


def _at_claim(place: Place, span: Span, text: str) -> Place:
    """With a prover of its own, Verus may point at the keyword or the whole statement."""
    function = s.function_at(text, span.start)
    node = s.path_to(function.item, span)[-1] if function else None
    node = node.expression if isinstance(node, s.Do) else node
    if not isinstance(node, s.Assert | s.AssertForall):
        return place
    return replace(place, span=node.claim.span, text=node.claim.span.of(text))


def _offset(text: str, byte: int) -> int:
    return byte if text.isascii() else len(encoded(text)[:byte].decode(errors="ignore"))
