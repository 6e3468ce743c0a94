"""Has the verifier look at a document: its obligations, what became of them, and what was frozen."""

import asyncio
from dataclasses import replace

from lsp_prover.core.candidate import Change
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.meaning import differences
from lsp_prover.core.obligation import Survey
from lsp_prover.core.outcome import Finding, Outcome, Status
from lsp_prover.core.text import Snapshot
from lsp_prover.core.verifier import Verifier
from lsp_prover.diagnostics.results import finding_notice, outcome_notice
from lsp_prover.runs import freeze
from lsp_prover.runs.job import Result
from lsp_prover.server.document import Document, Remark
from lsp_prover.server.session import Session
from lsp_prover.server.view import View, goal_key


async def survey(session: Session, document: Document, verifier: Verifier) -> tuple[Snapshot, View, Survey]:
    view = await session.view(document)
    snapshot = session.snapshot(document)
    found = await verifier.obligations(snapshot, document.path)
    confirmed = await document.confirm(verifier, view, found)
    if not found.problems and document.view is confirmed:
        _stop_spending_on_changed_goals(session, document)
    session.changed(document)
    return snapshot, confirmed, found


async def frozen_state(document: Document, verifier: Verifier) -> dict[str | None, freeze.Frozen]:
    """Under None, what the user froze; under a declaration's name, what a run froze and the user did not."""
    unfinished = {item.obligation.declaration.name for item in document.view.items}

    def read() -> dict[str | None, freeze.Frozen]:
        from lsp_prover.runs.run_freezes import frozen_by_runs

        by_user = freeze.load(verifier.root(document.path)).get(document.path)
        known = {meaning.name for meaning in by_user.meanings} if by_user else set()
        by_runs = frozen_by_runs(document.path, unfinished).items()
        return {**({None: by_user} if by_user else {}), **{n: f for n, f in by_runs if n not in known}}

    frozen = await asyncio.to_thread(read)
    document.is_frozen = None in frozen
    return frozen


async def audit(session: Session, document: Document, verifier: Verifier) -> None:
    """Text that does not compile leaves the last warnings standing."""
    frozen = await frozen_state(document, verifier)
    try:
        now = await verifier.meanings(session.snapshot(document), document.path) if frozen else []
    except CannotRun as error:
        if error.code != "does-not-compile":
            raise
        return
    document.differences = [
        difference
        for name, baseline in frozen.items()
        for difference in differences(baseline.meanings, now)
        if name in (None, difference.name)
        # A new lemma that is still being written is ordinary editing, and its hole is marked anyway.
        if difference.before or (difference.after and difference.after.trusts)
    ]
    session.changed(document)


def note(session: Session, document: Document, result: Result) -> None:
    """Keeps what became of an obligation, to show it wherever that goal stands."""
    outcome, key, name = result.outcome, goal_key(result.asked), result.asked.declaration.name
    verifier = session.app.verifier(document.path)
    document.remarks[key] = remarks_for(verifier, outcome.snapshot, outcome.findings)
    if result.applied:
        document.outcomes.pop(key, None)
        document.offers.pop((name, outcome.change), None)
        document.remarks["applied", name] = _as_applied(document.remarks.pop(key), document)
        document.assumptions[name] = outcome.assumes
    else:
        document.outcomes[key] = outcome
        if outcome.candidate and outcome.status is not Status.PROVED:
            document.offers[name, outcome.change] = outcome
            if all(goal_key(item.obligation) != key for item in document.view.items):
                document.remarks["offer", name] = (Remark(name, outcome_notice(outcome, applied=False)),)
    for finding in outcome.findings:
        if finding.fix:
            document.offers[name, Change.CONTRACT] = _contract_offer(verifier, outcome, finding)
    session.changed(document)


def remarks_for(verifier: Verifier, snapshot: Snapshot, findings: tuple[Finding, ...]) -> tuple[Remark, ...]:
    return tuple(
        Remark.at(snapshot[finding.path], declaration, finding.span, finding_notice(finding))
        for finding in findings
        if finding.path in snapshot.files
        for declaration in verifier.declarations(finding.path, snapshot[finding.path])
        if declaration.span.contains(finding.span)
    )


def _as_applied(remarks: tuple[Remark, ...], document: Document) -> tuple[Remark, ...]:
    """A warning on a statement outlasts the edit that proves it."""
    declarations = document.view.declarations
    return tuple(
        Remark.at(document.view.text, declarations[remark.declaration], None, remark.notice)
        for remark in remarks
        if remark.declaration in declarations
    )


def _contract_offer(verifier: Verifier, outcome: Outcome, finding: Finding) -> Outcome:
    names = frozenset(
        declaration.name
        for edit in (finding.fix.edits if finding.fix else ())
        if edit.path in outcome.snapshot.files
        for declaration in verifier.declarations(edit.path, outcome.snapshot[edit.path])
        if declaration.span.contains(edit.span)
    )
    return replace(outcome, status=Status.OPEN, candidate=finding.fix, change=Change.CONTRACT, names=names)


def _stop_spending_on_changed_goals(session: Session, document: Document) -> None:
    present = {goal_key(item.obligation) for item in document.view.items}
    for running in session.jobs.values():
        if (
            running.document is document
            and running.job.run
            and running.waiting
            and not running.waiting & present
        ):
            session.editor.warn(f"{running.job.title} was stopped, because its goal has changed.")
            running.waiting.clear()
            running.task.cancel()
