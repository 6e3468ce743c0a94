"""A proof in prose, and what its reviewers made of it. None of this is ever "proved"."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

LABEL = "Reviewed by a model, not machine-checked"

Grade = Literal["pass", "fail", "uncertain"]


@dataclass(frozen=True)
class Topic:
    title: str
    statement: str
    context: str = ""
    """The definitions and conventions that the statement uses."""
    fence: str = ""
    """The formal language of statement and context. Empty for Markdown and LaTeX."""
    hint: str = ""
    rules: str = ""


@dataclass(frozen=True)
class Step:
    id: str
    claim: str
    argument: str
    uses: tuple[str, ...] = ()
    key: bool = False


@dataclass(frozen=True)
class Citation:
    id: str
    name: str
    statement: str
    checked: bool = False
    """Whether the verifier found it in the library, with this statement."""


@dataclass(frozen=True)
class ProseProof:
    """The last step is the conclusion."""

    model: str
    steps: tuple[Step, ...]
    citations: tuple[Citation, ...] = ()


class Stage(IntEnum):
    """In the order in which a proof meets them."""

    MECHANICAL = 0
    STRUCTURE = 1
    STEPS = 2


@dataclass(frozen=True)
class Judgement:
    step: str
    grade: Grade
    reason: str


@dataclass(frozen=True)
class Reviewed:
    proof: ProseProof
    stage: Stage
    """The last one that it reached."""
    faults: tuple[str, ...] = ()
    judgements: tuple[Judgement, ...] = ()

    @property
    def passed(self) -> bool:
        return self.stage is Stage.STEPS and not self.faults

    @property
    def standing(self) -> tuple[bool, Stage]:
        return self.passed, self.stage


@dataclass(frozen=True)
class Round:
    """Some provers' attempts at one plan, and the verdict on the best of them."""

    name: str
    plan: str
    attempts: tuple[Reviewed, ...]
    chosen: int
    verdict: Literal["accept", "proof", "plan", "strategy", "false"]
    reason: str


@dataclass(frozen=True)
class Sketch:
    topic: Topic
    rounds: tuple[Round, ...] = ()
    stopped: str = ""
    """Why it ended early, such as the budget."""

    @property
    def accepted(self) -> bool:
        return bool(self.rounds) and self.rounds[-1].verdict == "accept"

    @property
    def best(self) -> Reviewed | None:
        chosen = [round.attempts[round.chosen] for round in reversed(self.rounds)]
        return max(chosen, key=lambda reviewed: reviewed.standing, default=None)
