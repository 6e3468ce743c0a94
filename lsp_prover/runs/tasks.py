"""The state of one task in a run, which is only ever a fold of the steps that changed it."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from lsp_prover.core.candidate import Change
from lsp_prover.core.outcome import Counterexample, Outcome
from lsp_prover.runs.workspace import Node, Workspace


class Aim(StrEnum):
    PROVE = "prove"
    DECOMPOSE = "decompose"
    IMPLEMENT = "implement"
    REPAIR = "repair"


class Strategy(StrEnum):
    """What follows a failed attempt. The first two exist to be compared with the third."""

    PLAIN = "plain"
    DECOMPOSITION = "decomposition"
    COORDINATOR = "coordinator"


@dataclass(frozen=True)
class Task:
    """One request of the user's, on one file."""

    aim: Aim
    path: Path
    hint: str = ""
    strategy: Strategy = Strategy.COORDINATOR
    share: float = 1.0
    """How much of the budget that is left it may take before the coordinator stops being asked."""


class Work(StrEnum):
    SCREEN = "screen"
    PROVE = "prove"
    PLAN = "plan"
    EXPLORE = "explore"
    FALSIFY = "falsify"
    CODE = "code"
    REPAIR = "repair"
    DECIDE = "decide"


@dataclass(frozen=True)
class Job:
    id: str
    """Also the name of its conversation, or the start of their names."""
    work: Work
    nodes: tuple[str, ...]
    guidance: str = ""
    model: str = ""
    continues: tuple[str, ...] = ()
    size: int = 1
    """How many explorers, or how many times a prover's usual allowance."""
    counterexample: Counterexample | None = None
    opaque_symbols: tuple[str, ...] = ()


class Topic(StrEnum):
    PROVED = "proved"
    KEPT = "kept"
    DIAGNOSIS = "diagnosis"
    PROGRESS = "progress"
    REFUTED = "refuted"
    RULING = "ruling"
    PLAN = "plan"
    PLAN_FAILED = "plan failed"
    ROUTE = "route"
    FAILED_ROUTE = "failed route"
    RETRACTED = "retracted"
    STALE = "stale"
    CODE = "code"
    DECISION = "decision"
    REFUSED = "refused"
    LESSON = "lesson"
    STOPPED = "stopped"


@dataclass(frozen=True)
class Note:
    topic: Topic
    node: str
    text: str
    wakes: bool = False
    """Whether the coordinator must look at it."""
    statements: tuple[str, ...] = ()
    """For a failed route: what may not be proposed again without a reason."""
    evidence: str = ""
    """For a decision."""
    job: str = ""


@dataclass(frozen=True)
class Prepared:
    """A checked decomposition that waits for the coordinator to switch to it."""

    nodes: tuple[str, ...]
    contribution: tuple[Node, ...]
    strategy: str


@dataclass(frozen=True)
class Step:
    """One atomic change."""

    landed: Outcome | None = None
    """Applied first. Its snapshot is left out, being the base text."""
    changed: tuple[Node, ...] = ()
    removed: tuple[str, ...] = ()
    started: tuple[Job, ...] = ()
    ended: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()
    prepared: tuple[Prepared, ...] | None = None
    read: int | None = None
    """How many notes the coordinator has now dealt with."""


@dataclass(frozen=True)
class Running:
    job: Job
    workspace: Workspace
    """As it was when the job began."""
    notes: int
    """How many there were then."""


@dataclass
class TaskState:
    number: int
    task: Task
    workspace: Workspace
    running: dict[str, Running] = field(default_factory=dict)
    jobs: list[Job] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    prepared: tuple[Prepared, ...] = ()
    read: int = 0
    outcomes: list[Outcome] = field(default_factory=list)
    dropped: dict[str, Node] = field(default_factory=dict)
    """Lemmas that were given up, for the report."""

    def for_each_target(self, outcome: Outcome) -> list[Outcome]:
        """The outcome once for each obligation that shares its job."""
        shared = (node.targets for node in self.workspace.unfinished if outcome.target in node.targets)
        targets = (
            next(shared, (outcome.target,)) if outcome.change is not Change.REPAIR else (outcome.target,)
        )
        return [replace(outcome, target=target) for target in targets]

    def apply(self, step: Step) -> None:
        if step.landed:
            self.outcomes += self.for_each_target(replace(step.landed, snapshot=self.workspace.base))
            self.workspace = self.workspace.after(step.landed)
        self.dropped |= {name: self.workspace[name] for name in step.removed}
        self.workspace = self.workspace.without(step.removed).with_nodes(*step.changed)
        self.notes += step.notes
        self.jobs += step.started
        for ended in step.ended:
            self.running.pop(ended, None)
        self.running |= {job.id: Running(job, self.workspace, len(self.notes)) for job in step.started}
        self.prepared = self.prepared if step.prepared is None else step.prepared
        self.read = self.read if step.read is None else step.read
