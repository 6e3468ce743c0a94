"""Tells the editor what has changed: diagnostics, lenses, and the status that the plugins show."""

import asyncio
from dataclasses import asdict, replace
from typing import Any

from lsprotocol import types

from lsp_prover.core.outcome import Status
from lsp_prover.diagnostics.notice import Severity, as_text, printable
from lsp_prover.server.document import Document
from lsp_prover.server.editor import NAME
from lsp_prover.server.marks import Mark, marks, outcome_of
from lsp_prover.server.session import Running, Session
from lsp_prover.server.view import Item

_PAUSE_SECONDS = 0.1
_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
    Severity.INFORMATION: types.DiagnosticSeverity.Information,
}


class Publisher:
    """Changes that come close together are published once."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._pending: set[Document | None] = set()
        self._task: asyncio.Task[None] | None = None

    def changed(self, document: Document | None) -> None:
        self._pending.add(document)
        if self._task is None or self._task.done():
            self._task = self._session.spawn(self._publish())

    async def _publish(self) -> None:
        session, editor = self._session, self._session.editor
        while self._pending:
            documents, self._pending = list(filter(None, self._pending)), set()
            for document in documents:
                await session.view(document)
                now = session.documents.get(document.path)
                if now is None:
                    editor.server.text_document_publish_diagnostics(
                        types.PublishDiagnosticsParams(document.uri, [])
                    )
                elif now is document:
                    shown = [] if document.is_excluded else marks(document)
                    found = [_diagnostic(document, m, editor.can.diagnostics_in_hover) for m in shown]
                    params = types.PublishDiagnosticsParams(document.uri, found, document.version)
                    editor.server.text_document_publish_diagnostics(params)
            if editor.can.status:
                editor.server.protocol.notify(f"{NAME}/status", status(session))
            if documents and editor.can.lens_refresh:
                session.spawn(editor.request(types.WORKSPACE_CODE_LENS_REFRESH, None))
            await asyncio.sleep(_PAUSE_SECONDS)


def status(session: Session) -> dict[str, Any]:
    running = list(session.jobs.values())
    settings = session.app.settings()
    return {
        "model": settings.model,
        "budget": settings.budget,
        "spent": session.spent_usd + sum(job.progress.cost_usd or 0 for job in running),
        "jobs": [_job(job) for job in running],
        "files": [
            {
                "uri": d.uri,
                "obligations": [_obligation(d, item) for item in d.view.items if not item.deliberate],
            }
            for d in session.documents.values()
            if d.handled and not d.is_excluded
        ],
    }


def _diagnostic(document: Document, mark: Mark, brief: bool) -> types.Diagnostic:
    # Some editors show no hover of ours, so a diagnosis stands whole in its diagnostic too.
    notice = mark.notice
    kept = (
        ()
        if brief or mark.brief
        else tuple(section for section in notice.sections if section.fence not in ("diff", "text"))
    )
    return types.Diagnostic(
        range=document.positions.range(mark.span),
        message=as_text(replace(notice, sections=kept)),
        severity=_SEVERITIES[notice.severity],
        code=notice.code,
        source=NAME,
    )


def _job(running: Running) -> dict[str, Any]:
    progress = running.progress
    return {
        "id": running.id,
        "title": printable(running.job.title),
        "uri": running.document and running.document.uri,
        "items": sorted(running.items),
        "message": printable(progress.message),
        "run": progress.run,
        "cost": progress.cost_usd or 0,
        "lemmas": [asdict(lemma) for lemma in progress.lemmas or ()],
    }


def _obligation(document: Document, item: Item) -> dict[str, Any]:
    obligation, outcome = item.obligation, outcome_of(document, item)
    state = outcome.status if outcome else Status.OPEN
    return {
        "item": item.id,
        "range": document.positions.range(obligation.span),
        "declaration": obligation.declaration.name,
        "summary": obligation.summary,
        "role": obligation.role,
        "state": "ready" if state is Status.PROVED else state,
    }
