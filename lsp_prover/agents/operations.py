"""What the coordinator can decide. `runs/decisions.py` carries it out."""

from typing import Annotated, Literal

from pydantic import Field

from lsp_prover.agents.conversation import Arguments
from lsp_prover.agents.explorer import MOST_EXPLORERS


class Retry(Arguments):
    """A new prover for an open node, in place of any that runs. It starts clean, or with guidance
    resumes the last prover's context. After two guided failures in a row, guidance is ignored."""

    op: Literal["retry"]
    node: str
    guidance: str = ""
    double_budget: bool = False


class Decompose(Arguments):
    """Plans lemmas for one node, or for several jointly, in place of any present plan. If a prover is
    running on the node it goes on, and the finished plan waits for `switch`."""

    op: Literal["decompose"]
    nodes: tuple[str, ...] = Field(min_length=1)
    guidance: str = ""
    """With guidance, the planner also reads the explorers' routes."""


class Switch(Arguments):
    """Stops the node's prover and installs the plan that was prepared for it."""

    op: Literal["switch"]
    node: str


class Explore(Arguments):
    """Sends unguided explorers to look for another route to a stuck node, or to an ancestor of it."""

    op: Literal["explore"]
    node: str
    count: int = Field(2, ge=1, le=MOST_EXPLORERS)


class AddHelper(Arguments):
    """Adds a lemma that open nodes may lean on at once. It gets a prover, and idle users are retried.
    A prover that is running does not see it, unless you `retry` that node too."""

    op: Literal["add_helper"]
    source: str
    """Its declaration, with the proof left open."""
    idea: str
    users: tuple[str, ...] = Field(min_length=1)


class Restate(Arguments):
    """Gives a generated declaration a new statement under its name. Proofs that break are reopened."""

    op: Literal["restate"]
    node: str
    source: str
    idea: str = ""


class InstallProof(Arguments):
    """Closes a node with a proof that you have in hand."""

    op: Literal["install_proof"]
    node: str
    proof: str
    helpers: str = ""


class Retract(Arguments):
    """Takes a node's proof back, to be written again. The lemmas that it used stay on offer."""

    op: Literal["retract"]
    node: str


class Abandon(Arguments):
    """Removes a generated declaration, reopens its users and records the route as failed. Open lemmas
    that nothing else needs go with it. Proved ones stay, except those in `drop`."""

    op: Literal["abandon"]
    node: str
    reason: str
    drop: tuple[str, ...] = ()


class BlameCode(Arguments):
    """Has code that this run wrote repaired, after a certified counterexample to the node."""

    op: Literal["blame_code"]
    node: str
    guidance: str = ""


class DeclareFalsified(Arguments):
    """Ends work on one of the user's targets. It needs a certified counterexample."""

    op: Literal["declare_falsified"]
    node: str


class Interrupt(Arguments):
    """Stops one running job: a prover, a planner or an exploration. A prover's finished helpers are kept."""

    op: Literal["interrupt"]
    job: str


class Hold(Arguments):
    """Stops all work on a node until you take it up again, while other work may inform it."""

    op: Literal["hold"]
    node: str


Operation = Annotated[
    Retry
    | Decompose
    | Switch
    | Explore
    | AddHelper
    | Restate
    | InstallProof
    | Retract
    | Abandon
    | BlameCode
    | DeclareFalsified
    | Interrupt
    | Hold,
    Field(discriminator="op"),
]


class Decision(Arguments):
    """Carries out the operations in order, all or none. With none, the running work continues."""

    evidence: str = Field(min_length=1)
    """What in the events leads to this, in a few sentences."""
    operations: tuple[Operation, ...] = ()
    lesson: str = ""
    """At most one general lesson for your later decisions."""
