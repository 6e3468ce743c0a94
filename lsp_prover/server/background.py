"""Checks and searches an idle file, with no model, at low priority, and only with the user's consent."""

import asyncio
from dataclasses import replace
from pathlib import Path

from lsp_prover.core.errors import CannotRun
from lsp_prover.core.obligation import Role
from lsp_prover.core.outcome import Status
from lsp_prover.core.text import Snapshot
from lsp_prover.core.verifier import Verifier
from lsp_prover.runs import ladder
from lsp_prover.runs.job import Job, Result
from lsp_prover.runs.landing import Rehearsal
from lsp_prover.server import checking
from lsp_prover.server.consent import Consent
from lsp_prover.server.document import Document
from lsp_prover.server.marks import outcome_of
from lsp_prover.server.session import Session
from lsp_prover.server.view import View, goal_key
from lsp_prover.system.processes import background_bytes

# Long enough that a file opened only for a peek starts nothing.
_IDLE_SECONDS = 1.0
_MEMORY_POLL_SECONDS = 2.0


class Background:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._consent = Consent(session.editor)
        self._tasks: dict[Path, asyncio.Task[None]] = {}
        self._searching = asyncio.Lock()
        self._too_large: set[Path] = set()

    def restart(self, document: Document) -> None:
        if task := self._tasks.pop(document.path, None):
            task.cancel()
        if self._session.documents.get(document.path) is document:
            self._tasks[document.path] = self._session.spawn(self._work(document))

    async def ask_again(self, document: Document) -> None:
        verifier = self._session.app.verifier(document.path)
        root = verifier.root(document.path)
        await self._consent.ask(root, verifier.language.name)
        self._too_large.discard(root)
        for other in self._session.documents.values():
            self.restart(other)

    async def _work(self, document: Document) -> None:
        await asyncio.sleep(_IDLE_SECONDS)
        session, view = self._session, await self._session.view(document)
        if not document.handled or document.is_excluded:
            return
        verifier = session.app.verifier(document.path, background=True)
        try:
            root = verifier.root(document.path)
            frozen = await checking.frozen_state(document, verifier)
            if not (frozen or view.items or document.differences or not verifier.language.scan_is_complete):
                return
            may_check, may_search = self._permissions(document, root)
            if may_check and root not in self._too_large:
                async with asyncio.TaskGroup() as group:
                    watching = group.create_task(self._watch_memory(document, root))
                    await self._check_and_search(document, verifier, may_search)
                    watching.cancel()
        except* CannotRun as errors:
            document.trouble = next(e for e in errors.exceptions if isinstance(e, CannotRun))
            session.changed(document)

    def _permissions(self, document: Document, root: Path) -> tuple[bool, bool]:
        """To check, and to search. After an action its results are kept fresh, unless the user said no."""
        setting = self._session.app.settings(document.path).background
        answer = {"always": True, "never": False}.get(setting, self._consent.answer(root))
        if answer is None and self._consent.should_ask(root):
            self._session.spawn(self.ask_again(document))
        paying = any(r.document is document and r.job.run for r in self._session.jobs.values())
        return bool(answer or paying or (answer is None and root in self._session.used_roots)), bool(answer)

    async def _check_and_search(self, document: Document, verifier: Verifier, may_search: bool) -> None:
        await checking.audit(self._session, document, verifier)
        snapshot, view, _ = await checking.survey(self._session, document, verifier)
        if may_search:
            async with self._searching:
                if not self._session.jobs:
                    await self._search(document, verifier, snapshot, view)

    async def _search(self, document: Document, verifier: Verifier, snapshot: Snapshot, view: View) -> None:
        session = self._session
        targets = [
            item.obligation
            for item in view.items
            if item.obligation.role is Role.PROOF and item.obligation.declaration.path in snapshot.files
            if item.obligation.fingerprint and not item.deliberate and outcome_of(document, item) is None
        ]

        def note(result: Result) -> None:
            outcome = result.outcome
            if outcome.status is Status.UNKNOWN:
                # Nobody asked, so a failure is worth a hover but not a warning.
                outcome = replace(outcome, status=Status.OPEN, candidate=None)
            known = document.outcomes.get(goal_key(result.asked))
            if known is None or known.status is Status.PROVED:
                checking.note(session, document, Result(result.asked, outcome))

        settings = session.app.settings(document.path).model_copy(update={"model": "", "jobs": 1})
        with Job("Background search", settings, lambda progress: None) as job:
            await ladder.prove(job, verifier, Rehearsal(snapshot), snapshot, targets, note)

    async def _watch_memory(self, document: Document, root: Path) -> None:
        limit = self._session.app.settings(document.path).background_memory_gb
        while await asyncio.to_thread(background_bytes) <= limit * 1e9:
            await asyncio.sleep(_MEMORY_POLL_SECONDS)
        self._too_large.add(root)
        self._session.spawn(self._session.app.close(only_background=True))
        message = (
            f"Background work stopped at {limit:g} GB of memory. Raise `background_memory_gb` to allow more."
        )
        raise CannotRun("background-memory", message)
