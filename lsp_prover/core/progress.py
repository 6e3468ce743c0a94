"""What a job says while it runs."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass

from lsp_prover.core.outcome import Status


@dataclass(frozen=True)
class Lemma:
    """One node of a run's lemma tree."""

    name: str
    parents: tuple[str, ...]
    status: Status
    activity: str = ""
    """What a worker is doing with it now, if anything."""
    statement: str = ""
    diagnosis: str = ""
    cost_usd: float = 0.0


@dataclass(frozen=True)
class Progress:
    message: str
    run: str = ""
    cost_usd: float | None = None
    """All that this job has spent so far; None leaves the last figure standing."""
    lemmas: tuple[Lemma, ...] | None = None

    def updated(self, by: "Progress") -> "Progress":
        """This, with whatever `by` says anew."""
        cost = self.cost_usd if by.cost_usd is None else by.cost_usd
        lemmas = self.lemmas if by.lemmas is None else by.lemmas
        return Progress(by.message or self.message, by.run or self.run, cost, lemmas)


OnProgress = Callable[[Progress], None]

listener: ContextVar[OnProgress] = ContextVar("listener", default=lambda progress: None)
"""The job that a task works for, so that a verifier can explain a long wait."""
