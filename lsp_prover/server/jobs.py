"""Runs the user's actions as jobs: registered, shown, cancellable, and ahead of background work."""

import asyncio
import importlib
import itertools
from collections.abc import Awaitable, Callable, Iterable

from lsprotocol import types

from lsp_prover.core.errors import CannotRun
from lsp_prover.core.progress import Progress
from lsp_prover.runs.job import Job
from lsp_prover.server.document import Document
from lsp_prover.server.session import Running, Session
from lsp_prover.server.view import Item

_ids = itertools.count(1)
_FILE_TROUBLES = ("unbuilt-import", "damaged-freeze", "newer-freeze")

Work = Callable[[Running], Awaitable[None]]


def start(
    session: Session,
    title: str,
    document: Document | None,
    work: Work,
    items: Iterable[Item] = (),
    hint: str = "",
) -> int:
    """Returns at once, with the job's id."""
    ids = frozenset(item.id for item in items)
    for other in session.jobs.values():
        if other.document is document and (ids & other.items or (not ids and other.job.title == title)):
            raise busy(other)
    show: list[Callable[[str], None]] = []

    def on_progress(progress: Progress) -> None:
        running.progress = latest = running.progress.updated(progress)
        cost = f" · ${latest.cost_usd:.2f}" if latest.cost_usd else ""
        for report in show:
            report(latest.message + cost)
        session.changed(None)

    async def run() -> None:
        try:
            async with session.editor.progress(title, running.task.cancel) as report:
                show.append(report)
                if settings.model:
                    # The agents take a while to load, and the editor must not wait for that.
                    await asyncio.to_thread(importlib.import_module, "lsp_prover.runs.run")
                with running.job:
                    await work(running)
                    running.job.raise_failure()
        except CannotRun as error:
            session.editor.tell(f"{title}: {error}", types.MessageType.Error)
            if document and error.code in _FILE_TROUBLES:
                document.trouble = error
        finally:
            show.clear()

    def ended(task: asyncio.Task[None]) -> None:
        del session.jobs[running.id]
        paid = running.job.run
        session.spent_usd += paid.cost_usd if paid else 0
        state = "cancelled" if task.cancelled() else "finished"
        session.editor.log(
            f"{title} {state}." + (f" Run {paid.id} cost ${paid.cost_usd:.2f}." if paid else "")
        )
        _jobs_changed(session, document)

    settings = session.app.settings(document.path if document else None)
    running = Running(next(_ids), Job(title, settings, on_progress, hint), document, ids)
    running.task = session.spawn(run())
    running.task.add_done_callback(ended)
    session.jobs[running.id] = running
    if document:
        session.used_roots.add(session.app.verifier(document.path).root(document.path))
    _jobs_changed(session, document)
    return running.id


def busy(other: Running) -> CannotRun:
    return CannotRun("busy", f"{other.job.title} is still running. Wait for it, or cancel it.")


def _jobs_changed(session: Session, document: Document | None) -> None:
    session.changed(document)
    for other in session.documents.values():
        session.idle(other)
