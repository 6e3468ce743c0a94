"""Lays everything that is known of a document on its current text, for diagnostics and hovers alike."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from lsp_prover.core.meaning import Difference
from lsp_prover.core.outcome import Outcome, Status
from lsp_prover.core.text import Span, line_end
from lsp_prover.diagnostics.immutability import difference_notice
from lsp_prover.diagnostics.notice import Notice, Severity
from lsp_prover.diagnostics.prose import sketch_notice
from lsp_prover.diagnostics.results import assumption_notice, obligation_notice, outcome_notice
from lsp_prover.server.document import Document, Remark
from lsp_prover.server.view import Item, View, goal_key


@dataclass(frozen=True)
class Mark:
    span: Span
    notice: Notice
    brief: bool = False
    """Whether its headline is enough for a diagnostic, the rest being for the hover."""


def marks(document: Document, near: Span | None = None) -> list[Mark]:
    view = document.view
    found = [
        mark
        for item in view.items
        if not item.deliberate and (near is None or item.obligation.span.touches(near))
        for mark in [*_of_item(document, item), *_of_sketch(document, item)]
    ]
    found += _of_declarations(document)
    if document.trouble:
        span = view.items[0].obligation.span if view.items else _first_line(view)
        found.append(Mark(span, Notice(document.trouble.code, Severity.WARNING, str(document.trouble))))
    return [mark for mark in found if near is None or mark.span.touches(near)]


def outcome_of(document: Document, item: Item) -> Outcome | None:
    return document.outcomes.get(goal_key(item.obligation))


def difference_span(view: View, difference: Difference) -> Span:
    declaration = view.declarations.get(difference.name)
    return declaration.name_span if declaration else _first_line(view)


def _of_item(document: Document, item: Item) -> Iterator[Mark]:
    span, outcome = item.obligation.span, outcome_of(document, item)
    plain = obligation_notice(item.obligation)
    if outcome is None:
        yield Mark(span, plain if item.is_placeholder else _dated(plain, document.view), brief=True)
        return
    notice = outcome_notice(outcome, applied=False)
    if item.is_placeholder and outcome.status is not Status.PROVED:
        yield Mark(span, _dated(notice, document.view))
    elif item.is_placeholder:
        headline = f"{plain.headline} {notice.headline}"
        yield Mark(
            span, replace(plain, headline=headline, sections=plain.sections + notice.sections), brief=True
        )
    else:
        yield Mark(span, _dated(notice, document.view), brief=outcome.status is Status.PROVED)
        yield Mark(span, _dated(plain, document.view), brief=True)


def _of_sketch(document: Document, item: Item) -> Iterator[Mark]:
    if sketch := document.sketch_of(item.obligation.declaration.name):
        yield Mark(item.obligation.span, sketch_notice(sketch))


def _of_declarations(document: Document) -> Iterator[Mark]:
    view = document.view
    for difference in document.differences:
        yield Mark(difference_span(view, difference), _dated(difference_notice(difference), view))
    remarks = dict.fromkeys(remark for some in document.remarks.values() for remark in some)
    for remark in [*remarks, *_assumptions(document)]:
        declaration = view.declarations.get(remark.declaration)
        if declaration and remark.about in (None, declaration.span.of(view.text)):
            span = remark.within.shifted(declaration.span.start) if remark.within else declaration.name_span
            yield Mark(span, remark.notice)


def _assumptions(document: Document) -> Iterator[Remark]:
    unfinished = {item.obligation.declaration.name for item in document.view.items}
    for name in document.assumptions.keys() - unfinished:
        if lemmas := document.still_assumed(name):
            yield Remark(name, assumption_notice(lemmas))


def _dated(notice: Notice, view: View) -> Notice:
    """A result goes visibly stale until the verifier has seen the new text."""
    if view.confirmed:
        return notice
    severity = Severity.WARNING if notice.severity is Severity.ERROR else notice.severity
    return replace(notice, severity=severity, headline=f"(Before the last edit) {notice.headline}")


def _first_line(view: View) -> Span:
    return Span(0, line_end(view.text, 0))
