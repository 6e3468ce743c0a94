"""What a worker says about an attempt that has not succeeded: a diagnosis, or a progress report."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, model_validator

from lsp_prover.agents.conversation import Arguments
from lsp_prover.agents.prompting import prompt
from lsp_prover.core.outcome import Cause, Diagnosis, Need, Route, Scope


class TriedRoute(Arguments):
    approach: str
    stopped_by: str


class GiveUp(Arguments):
    """Ends your attempt with a diagnosis, which the user and the coordinator both read."""

    summary: str = Field(min_length=1)
    """One or two plain sentences on why the goal is still open."""
    outcome: Cause
    scope: Scope
    """`global` if the fault is in the plan or the statements above this goal."""
    routes: tuple[TriedRoute, ...] = ()
    need: Need | None = None
    missing_fact: str = ""
    """The exact statement that would unblock you."""
    repair: str = ""
    """Which declaration should change, and how."""
    witness: str = ""
    """Concrete values that break the statement. Required for `suspected false`."""
    opaque_symbols: tuple[str, ...] = ()
    """Axioms or uninterpreted symbols to which the witness gives a meaning."""
    confidence: float | None = Field(None, ge=0, le=1)

    @model_validator(mode="after")
    def _has_witness(self) -> Self:
        if self.outcome is Cause.SUSPECTED_FALSE and not self.witness.strip():
            raise ValueError("`suspected false` needs a witness. Without one, the outcome is `hard`")
        return self

    def diagnosis(self, goals: Sequence[str] = ()) -> Diagnosis:
        return Diagnosis(
            self.summary,
            self.outcome,
            self.scope,
            tuple(Route(route.approach, route.stopped_by) for route in self.routes),
            tuple(goals),
            need=self.need,
            missing_fact=self.missing_fact,
            repair=self.repair,
            witness=self.witness,
            confidence=self.confidence,
        )


class Report(Arguments):
    """Tells the coordinator where a long attempt stands, and saves the draft's finished helpers."""

    status: Literal["advancing", "slow", "stuck"]
    closeness: Literal["far", "halfway", "near"]
    done: str
    doing: str
    remaining: str
    blocker: str = ""
    request: str = ""
    """Help that you want, such as a lemma that another worker could prove."""

    @property
    def needs_attention(self) -> bool:
        return self.status == "stuck" or bool(self.request)

    def __str__(self) -> str:
        return "\n".join(f"{field}: {value}" for field, value in self if value)


def diagnosis_text(diagnosis: Diagnosis) -> str:
    return prompt("prover_diagnosis", d=diagnosis)
