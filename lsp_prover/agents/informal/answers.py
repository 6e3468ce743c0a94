"""What each role hands in. The docstrings are what the model reads."""

from typing import Literal

from pydantic import Field

from lsp_prover.agents.conversation import Arguments
from lsp_prover.core.prose import Grade


class WrittenStep(Arguments):
    id: str
    """A short label, such as S1."""
    claim: str
    argument: str
    """The proof of the claim, from what `uses` lists and the problem's hypotheses."""
    uses: tuple[str, ...] = ()
    """The ids of the earlier steps and of the citations that the argument needs."""
    key: bool = False
    """True for a step that needs an idea."""


class WrittenCitation(Arguments):
    id: str
    """A short label, such as C1."""
    name: str
    """The result's usual name. For a library result, its full identifier."""
    statement: str
    """Its exact statement, with every hypothesis. For a library result, its signature."""
    library: bool = False
    """True if it is a declaration of the formal library or project."""


class WrittenProof(Arguments):
    """Hand in the proof."""

    statement: str
    """The statement that you prove, copied word for word."""
    steps: tuple[WrittenStep, ...] = Field(min_length=1)
    """In order. The last one concludes the statement."""
    citations: tuple[WrittenCitation, ...] = ()


class Subgoal(Arguments):
    id: str
    claim: str
    idea: str
    uses: tuple[str, ...] = ()
    """The ids of the earlier subgoals that it needs."""
    key: bool = False
    """True where the real difficulty lies."""


class WrittenPlan(Arguments):
    """Hand in the plan."""

    strategy: str
    subgoals: tuple[Subgoal, ...] = Field(min_length=1)
    """In order. The last one is the statement itself."""


class StructuralFault(Arguments):
    check: Literal["parts", "citation", "circularity", "rules"]
    detail: str


class StructuralReport(Arguments):
    """Hand in the review. An empty list passes the proof on to the step-by-step review."""

    faults: tuple[StructuralFault, ...]


class StepGrade(Arguments):
    step: str
    """The step's id."""
    reason: str
    grade: Grade


class StepReport(Arguments):
    """Hand in the review, with one grade for every step."""

    grades: tuple[StepGrade, ...]
    unmarked_key_steps: tuple[str, ...] = ()
    """The ids of steps that carry real difficulty but are not marked as key steps."""


class Choice(Arguments):
    """Name the best proof."""

    reason: str
    proof: int
    """Its number."""


class Ruling(Arguments):
    """Give the verdict."""

    reason: str
    """If you send it back: what the next attempt must do differently."""
    verdict: Literal["accept", "proof", "plan", "strategy", "false"]


class Slip(Arguments):
    kind: Literal["mismatch", "subtraction", "division", "precedence", "distinctness", "other"]
    problem: str
    """One or two sentences: what the statement says, and what was meant."""
    example: str = ""
    """Values on which the two differ."""


class Slips(Arguments):
    """Hand in the review. An empty list means that the statement says what was meant."""

    slips: tuple[Slip, ...]
