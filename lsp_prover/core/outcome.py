"""How work on an obligation ends: a proof, a counterexample or a diagnosis."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from lsp_prover.core.candidate import Candidate, Change
from lsp_prover.core.obligation import Obligation
from lsp_prover.core.text import Snapshot, Span


class Status(StrEnum):
    OPEN = "open"
    PROVED = "proved"
    REFUTED = "refuted"
    UNKNOWN = "unknown"


class Cause(StrEnum):
    HARD = "hard"
    SUSPECTED_FALSE = "suspected false"
    NEEDS_HYPOTHESIS = "needs a stronger hypothesis"
    BLOCKED = "blocked by the environment"


class Scope(StrEnum):
    LOCAL = "local"
    GLOBAL = "global"
    UNCERTAIN = "uncertain"


class Need(StrEnum):
    LEMMA = "a local lemma"
    INTERFACE = "a stronger interface"
    REPRESENTATION = "another representation"
    UPSTREAM = "a change upstream"


@dataclass(frozen=True)
class Route:
    approach: str
    stopped_by: str


@dataclass(frozen=True)
class Diagnosis:
    """Why a goal stays open, and what to do next."""

    summary: str
    cause: Cause = Cause.HARD
    scope: Scope = Scope.UNCERTAIN
    routes: tuple[Route, ...] = ()
    goals: tuple[str, ...] = ()
    """The furthest goals reached."""
    near_lemmas: tuple[str, ...] = ()
    need: Need | None = None
    missing_fact: str = ""
    repair: str = ""
    """Which declaration should change, and how."""
    witness: str = ""
    """A guess that nothing has checked."""
    confidence: float | None = None


class Subject(StrEnum):
    STATEMENT = "statement"
    STEP = "step"
    INVARIANT = "invariant"


@dataclass(frozen=True)
class Counterexample:
    subject: Subject
    confirmed: bool
    """Whether its certificate passed the gate. If not, it is a guess and the status is `unknown`."""
    witness: tuple[tuple[str, str], ...]
    """Each variable with its value."""
    values: tuple[tuple[str, str], ...] = ()
    """Parts of the claim, such as its two sides, with what they evaluate to."""
    claim: str = ""
    """The statement, clause or step that fails."""
    span: Span | None = None
    """Where the claim stands in the obligation's file, if not at the obligation."""
    code: tuple[str, ...] = ()
    """The user's executable declarations that the claim runs, which "Repair the code" may change."""
    certificate: str = ""
    """The source text that the verifier checked."""


@dataclass(frozen=True)
class Finding:
    """A warning about a statement, with the verifier's evidence."""

    path: Path
    span: Span
    declaration: str
    code: str
    """Stable, such as `contradictory-hypotheses`, `weak-invariant` or `weak-contract`."""
    message: str
    evidence: str = ""
    fix: Candidate | None = None
    """For `weak-contract`: the missing clause. It has passed the gate as a change of contract."""


@dataclass(frozen=True)
class Refutation:
    """What a counterexample search found, which may be nothing."""

    counterexample: Counterexample | None = None
    findings: tuple[Finding, ...] = ()
    tried: str = ""
    """One sentence on what was tested, or why nothing could be."""


@dataclass(frozen=True)
class Outcome:
    snapshot: Snapshot
    """The text that `target` and `candidate` refer to."""
    target: Obligation
    status: Status
    candidate: Candidate | None = None
    """The proof; or, when the goal stays open, an edit on offer, such as the lemmas that were proved."""
    change: Change = Change.PROOF
    names: frozenset[str] = frozenset()
    """With `change`, the permit under which `candidate` passed the gate."""
    assumes: tuple[str, ...] = ()
    counterexample: Counterexample | None = None
    diagnosis: Diagnosis | None = None
    findings: tuple[Finding, ...] = ()
    source: str = ""
    """`cache`, `search` or `agents`."""
    seconds: float = 0.0
    run: str = ""
    """The id of the run record, if a model was used."""
