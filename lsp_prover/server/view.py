"""What is known of one version of a document, and how that knowledge follows the user's typing."""

import itertools
from dataclasses import dataclass, field, replace
from pathlib import Path

from lsp_prover.core.obligation import Declaration, Obligation, Survey
from lsp_prover.core.selection import is_deliberate
from lsp_prover.core.text import Snapshot, Span
from lsp_prover.core.verifier import Verifier
from lsp_prover.runs.rebase import Rebase

_ids = itertools.count(1)

GoalKey = tuple[str, str, str, str]


@dataclass(frozen=True)
class Item:
    """An obligation with an identity that lasts from version to version."""

    id: int
    obligation: Obligation
    deliberate: bool
    is_placeholder: bool
    """Whether `scan` sees it. If not, only the verifier can say that it is gone."""


@dataclass(frozen=True)
class View:
    text: str = ""
    declarations: dict[str, Declaration] = field(default_factory=dict)
    items: tuple[Item, ...] = ()
    confirmed: bool = False
    """Whether the verifier has seen this very text."""

    def declaration_at(self, span: Span) -> Declaration | None:
        return next((d for d in self.declarations.values() if d.span.touches(span)), None)


def goal_key(obligation: Obligation) -> GoalKey:
    """What is known of a goal is kept under this, so that it never shows on another goal."""
    clause = obligation.goal if obligation.shares_job else ""
    return obligation.declaration.name, obligation.fingerprint, obligation.kind, clause


def follow(verifier: Verifier, path: Path, view: View, text: str) -> View:
    """The view of a new text, with no process."""
    snapshot = Snapshot({path: text})
    declarations = {declaration.name: declaration for declaration in verifier.declarations(path, text)}
    holes = {hole.span: hole for hole in verifier.scan(path, text)}
    way = Rebase(verifier, Snapshot({path: view.text}), snapshot)
    items = []
    for item in view.items:
        was = item.obligation
        if item.is_placeholder:
            span = way.drift(path).follow(was.span)
            if span is None or (hole := holes.pop(span, None)) is None:
                continue
            now = replace(was, span=hole.span, declaration=hole.declaration)
        elif (
            declaration := declarations.get(was.declaration.name)
            if was.declaration.path == path
            else was.declaration
        ):
            now = replace(was, span=way.span(path, was.span), declaration=declaration)
        else:
            continue
        if now.declaration.path == path and _statement(was, view.text) != _statement(now, text):
            now = replace(now, fingerprint="", goal="")
        items.append(
            replace(item, obligation=now, deliberate=is_deliberate(snapshot, now, verifier.language))
        )
    items += [
        Item(next(_ids), h, is_deliberate(snapshot, h, verifier.language), True) for h in holes.values()
    ]
    return View(text, declarations, tuple(sorted(items, key=lambda item: item.obligation.span)))


def confirm(verifier: Verifier, path: Path, view: View, survey: Survey) -> View:
    """The view with what the verifier found in its text."""
    snapshot = Snapshot({path: view.text})
    known = {item.obligation.span: item for item in view.items}
    items = []
    for obligation in survey.obligations:
        was = known.pop(obligation.span, None)
        deliberate = is_deliberate(snapshot, obligation, verifier.language)
        items.append(
            Item(was.id if was else next(_ids), obligation, deliberate, bool(was and was.is_placeholder))
        )
    if survey.problems:
        # An error can hide a hole from the verifier, but it is still a hole.
        items += [item for item in known.values() if item.is_placeholder]
    return replace(view, items=tuple(sorted(items, key=lambda item: item.obligation.span)), confirmed=True)


def _statement(obligation: Obligation, text: str) -> list[str]:
    return obligation.declaration.statement.of(text).split()
