"""The state of one server: settings, open documents, running jobs, and the tasks that it holds."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lsp_prover.app import App
from lsp_prover.core.progress import Progress
from lsp_prover.core.text import Snapshot
from lsp_prover.runs.job import Job
from lsp_prover.server.document import Document
from lsp_prover.server.editor import Editor
from lsp_prover.server.view import GoalKey, View


@dataclass
class Running:
    """A job as the editor sees it."""

    id: int
    job: Job
    document: Document | None
    items: frozenset[int]
    task: asyncio.Task[None] = field(init=False)
    progress: Progress = field(default_factory=lambda: Progress("Starting"))
    waiting: set[GoalKey] = field(default_factory=set)
    """The goals that it has not finished with."""


class Session:
    def __init__(self, editor: Editor) -> None:
        self.editor = editor
        self.app = App({}, self._warn_once)
        self.documents: dict[Path, Document] = {}
        self.jobs: dict[int, Running] = {}
        self.spent_usd = 0.0
        """By jobs that have ended."""
        self.used_roots: set[Path] = set()
        """Projects whose verifier the user has started by an action."""
        self.changed: Callable[[Document | None], None] = lambda document: None
        """Call it when there is something new to show, of a document or only of the jobs."""
        self.idle: Callable[[Document], None] = lambda document: None
        """Call it when background work on a document should start afresh."""
        self.editing = asyncio.Lock()
        """Held from sending an edit until its echo, so that two jobs never edit one version."""
        self._tasks: set[asyncio.Task[Any]] = set()
        self._warned: set[str] = set()

    async def view(self, document: Document) -> View:
        return await document.current_view(self.app.verifier(document.path))

    def snapshot(self, document: Document) -> Snapshot:
        """The document, and the other open files of its project."""
        return Snapshot({other.path: other.text for other in [document, *self.neighbours(document)]})

    def neighbours(self, document: Document) -> list[Document]:
        verifier = self.app.verifier(document.path)
        others = [
            d for d in self.documents.values() if d is not document and d.path.suffix == document.path.suffix
        ]
        if not others or verifier.is_lone(document.path):
            return []
        root = verifier.root(document.path)
        return [other for other in others if verifier.root(other.path) == root]

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    async def close(self) -> None:
        self.changed, self.idle = (lambda document: None), (lambda document: None)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.app.close()

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            logging.getLogger(__name__).error("A task failed.", exc_info=error)
            self._warn_once(f"lsp-prover met a fault of its own ({error!r}). Its log has the details.")

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self.editor.warn(message)
