"""One action or command of the user's: its settings, its listeners, and its single budget."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from lsp_prover.core.errors import CannotRun
from lsp_prover.core.obligation import Obligation
from lsp_prover.core.outcome import Outcome
from lsp_prover.core.progress import OnProgress, Progress, listener
from lsp_prover.core.settings import Settings
from lsp_prover.core.text import Snapshot

if TYPE_CHECKING:
    from lsp_prover.runs.run import Run


@dataclass(frozen=True)
class Result:
    asked: Obligation
    """The target as the caller named it. The outcome's own may stand in a later text."""
    outcome: Outcome
    applied: bool = False
    """Whether the outcome's edit went in. If not, any candidate that it has is on offer."""

    def with_outcome(self, **changes: object) -> "Result":
        return replace(self, outcome=replace(self.outcome, **changes))  # type: ignore[arg-type]


OnResult = Callable[[Result], None]


class Job:
    def __init__(self, title: str, settings: Settings, on_progress: OnProgress, hint: str = "") -> None:
        self.title, self.settings, self.on_progress, self.hint = title, settings, on_progress, hint
        self.slots = asyncio.Semaphore(settings.workers)
        self.run: Run | None = None
        self.share = 1.0
        """How much of the remaining budget one file's coordinator may use."""
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        self._stack.callback(listener.reset, listener.set(self.on_progress))
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.__exit__(*exception)  # type: ignore[arg-type]

    def raise_failure(self) -> None:
        """Raises what stopped a worker, such as a wrong key, after the results so far have been given."""
        if self.run and self.run.failure:
            raise self.run.failure

    def say(self, message: str) -> None:
        self.on_progress(Progress(message))

    def paid_run(self, kind: str, snapshot: Snapshot) -> "Run":
        """The record and budget of this job, started when a model is first needed."""
        from lsp_prover.runs.run import Run

        if not self.settings.model:
            raise CannotRun(
                "no-model", f"{self.title} needs a model. Choose one with the `model` setting or --model."
            )
        if self.run is None:
            self.say(f"Asking {self.settings.model}, for at most ${self.settings.budget:.2f}")
            run = Run.start(kind, self.settings, snapshot, self.on_progress, title=self.title)
            self.run = self._stack.enter_context(run)
        return self.run

    def resume(self, run_id: str) -> "Run":
        from lsp_prover.runs.run import Run

        self.run = self._stack.enter_context(Run.resume(run_id, self.settings, self.on_progress))
        return self.run
