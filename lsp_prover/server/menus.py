"""Code actions, lenses and hovers. All are answered from what is already known."""

from collections.abc import Iterator

from lsprotocol import types

from lsp_prover.core.candidate import Change
from lsp_prover.core.obligation import Role
from lsp_prover.core.outcome import Status
from lsp_prover.core.settings import Settings
from lsp_prover.core.text import Span, line_end, line_start
from lsp_prover.diagnostics.notice import abridged, as_markdown, as_text
from lsp_prover.server.document import Document
from lsp_prover.server.editor import NAME
from lsp_prover.server.marks import difference_span, marks, outcome_of
from lsp_prover.server.session import Running, Session
from lsp_prover.server.view import Item

_OFFERS = {
    Change.PROOF: "Prove this: take the proof on offer",
    Change.SCAFFOLD: "Decompose: take the lemmas on offer",
    Change.CODE: "Implement: take the code on offer",
    Change.REPAIR: "Repair the code: take the change on offer",
    Change.CONTRACT: "Strengthen the contract",
}
KINDS = [types.CodeActionKind.QuickFix, types.CodeActionKind.Source]


def code_actions(session: Session, document: Document, span: Span) -> list[types.CodeAction]:
    """Quick fixes for what is marked here. What applies anywhere is a source action, and lights no bulb."""
    if not document.handled:
        return []
    fixes = list(_fixes(session, document, span))
    actions = [_action(command, types.CodeActionKind.QuickFix) for command in fixes]
    is_false = any(_is_refuted(document, item) for item in items_at(document, span)[:1])
    if actions and fixes[0].command == f"{NAME}.prove" and not is_false:
        actions[0].is_preferred = True
    return actions + [
        _action(c, types.CodeActionKind.Source) for c in _anywhere(session, document, span, fixes)
    ]


def code_lenses(session: Session, document: Document) -> list[types.CodeLens]:
    settings = session.app.settings(document.path)
    by_declaration: dict[str, list[Item]] = {}
    for item in document.view.items if settings.lenses else ():
        if not item.deliberate and item.obligation.role is Role.PROOF:
            by_declaration.setdefault(item.obligation.declaration.name, []).append(item)
    lenses = []
    for name, items in by_declaration.items():
        declaration = document.view.declarations.get(name)
        start = (declaration.statement if declaration else items[0].obligation.span).start
        commands = [_cancel(running) for running in _jobs_on(session, items)]
        if not commands and not any(_is_refuted(document, item) for item in items):
            commands = [
                _command(_prove_title(document, items, settings), "prove", document, declaration=name)
            ]
            if not all(outcome_of(document, item) for item in items):
                commands.append(_command("Find counterexample", "refute", document, declaration=name))
        lenses += [
            types.CodeLens(document.positions.range(Span(start, start)), command) for command in commands
        ]
    return lenses


def hover(session: Session, document: Document, span: Span) -> types.Hover | None:
    if not (found := marks(document, span)):
        return None
    if session.editor.can.markdown:
        fence = session.app.verifier(document.path).language.fence
        headline = document.is_excluded or not session.editor.can.diagnostics_in_hover
        parts = (as_markdown(mark.notice, fence, headline=headline) for mark in found)
        text = "\n\n---\n\n".join(filter(None, parts))
        content = types.MarkupContent(types.MarkupKind.Markdown, text)
    else:
        content = types.MarkupContent(
            types.MarkupKind.PlainText, "\n\n".join(as_text(m.notice) for m in found)
        )
    return types.Hover(content, document.positions.range(found[0].span))


def items_at(document: Document, span: Span) -> list[Item]:
    """The obligations under the cursor; else those on its line; else those of its declaration."""
    view = document.view
    declaration = view.declaration_at(span)
    for reach in (span, _lines(view.text, span)):
        if items := [item for item in view.items if item.obligation.span.touches(reach)]:
            return items
    return [
        item for item in view.items if declaration and item.obligation.declaration.name == declaration.name
    ]


def _fixes(session: Session, document: Document, span: Span) -> Iterator[types.Command]:
    view, items = document.view, items_at(document, span)
    running = _jobs_on(session, items)
    yield from map(_cancel, running)
    for difference in document.differences:
        declaration = view.declarations.get(difference.name)
        if (declaration.span if declaration else difference_span(view, difference)).touches(span):
            name = difference.name
            if difference.before:
                yield _command(f"Restore `{name}` as it was frozen", "restore", document, declaration=name)
            yield _command(f"Accept the change to `{name}`", "accept", document, declaration=name)
    if items and not running:
        yield from _on_item(session.app.settings(document.path), document, items[0])
    here = view.declaration_at(span)
    for (name, change), offer in document.offers.items():
        if (here and here.name == name) or any(item.obligation.declaration.name == name for item in items):
            label = (
                f": `{abridged(offer.candidate.label)}`"
                if offer.candidate and change is Change.CONTRACT
                else ""
            )
            yield _command(
                _OFFERS[change] + label, "takeOffer", document, declaration=name, change=change.value
            )
    if here and document.sketch_of(here.name):
        yield _command("Sketch: insert it as a comment", "insertSketch", document, declaration=here.name)
    if document.trouble and document.trouble.code == "unbuilt-import" and items:
        yield _command("Build this file's imports", "build", document)


def _on_item(settings: Settings, document: Document, item: Item) -> Iterator[types.Command]:
    def command(title: str, name: str) -> types.Command:
        return _command(title, name, document, item=item.id)

    outcome, cost = outcome_of(document, item), _cost(settings)
    if item.obligation.role is Role.CODE:
        yield command(f"Implement{cost or ' (needs a model)'}", "implement")
    if item.obligation.role is not Role.PROOF:
        return
    if (
        outcome
        and outcome.status is Status.REFUTED
        and outcome.counterexample
        and outcome.counterexample.code
    ):
        yield command(f"Repair the code{cost or ' (needs a model)'}", "repair")
    yield command(_prove_title(document, [item], settings), "prove")
    yield _prove_all(settings, document)
    yield command("Find counterexample", "refute")
    yield command(f"Decompose{cost}", "decompose")
    yield command("Decompose: choose a split by structure…", "chooseSplit")
    yield command(f"Sketch a proof in prose{cost or ' (needs a model)'}", "sketch")


def _anywhere(
    session: Session, document: Document, span: Span, fixes: list[types.Command]
) -> Iterator[types.Command]:
    settings, view = session.app.settings(document.path), document.view
    unseen = not view.confirmed and not session.app.verifier(document.path).language.scan_is_complete
    if (unseen or view.items) and all(fix.command != f"{NAME}.proveAll" for fix in fixes):
        yield _prove_all(settings, document)
    if declaration := view.declaration_at(span):
        yield _command(
            f"Review this statement{_cost(settings)}", "review", document, declaration=declaration.name
        )
    yield _command("Freeze the statements of this file" + " again" * document.is_frozen, "freeze", document)
    if not view.confirmed:
        yield _command("Check this file", "check", document)


def _prove_title(document: Document, items: list[Item], settings: Settings) -> str:
    outcomes = [outcome_of(document, item) for item in items]
    proofs = [o.candidate for o in outcomes if o and o.status is Status.PROVED and o.candidate]
    labels = dict.fromkeys(abridged(proof.label, 40) for proof in proofs if proof.label)
    found = f": `{'`, `'.join(labels)}`" if len(proofs) == len(items) and 0 < len(labels) <= 2 else ""
    return f"Prove this{found}{_cost(settings)}"


def _prove_all(settings: Settings, document: Document) -> types.Command:
    return _command(f"Prove all in this file{_cost(settings)}", "proveAll", document)


def _cost(settings: Settings) -> str:
    return f" (up to ${settings.budget:.2f})" if settings.model else ""


def _is_refuted(document: Document, item: Item) -> bool:
    outcome = outcome_of(document, item)
    return bool(document.view.confirmed and outcome and outcome.status is Status.REFUTED)


def _jobs_on(session: Session, items: list[Item]) -> list[Running]:
    return [running for running in session.jobs.values() if any(item.id in running.items for item in items)]


def _lines(text: str, span: Span) -> Span:
    return Span(line_start(text, span.start), line_end(text, span.end))


def _cancel(running: Running) -> types.Command:
    return types.Command(f"Cancel: {running.job.title}", f"{NAME}.cancel", arguments=[{"job": running.id}])


def _command(title: str, name: str, document: Document, **place: object) -> types.Command:
    return types.Command(title, f"{NAME}.{name}", arguments=[{"uri": document.uri, **place}])


def _action(command: types.Command, kind: types.CodeActionKind) -> types.CodeAction:
    return types.CodeAction(command.title, kind, command=command)
