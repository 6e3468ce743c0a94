"""What a language provides. Nothing above `lean/` and `verus/` knows more of one than this.

Any number of calls may run at once, and any may be cancelled; a cancelled call leaves no work running.
A call that cannot run at all raises `CannotRun`. Running out of time is a result, not an error.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from lsp_prover.core.candidate import Candidate, Draft, Feedback, Permit, Split, Verdict
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.meaning import Meaning
from lsp_prover.core.obligation import Declaration, Obligation, Survey
from lsp_prover.core.outcome import Diagnosis, Finding, Refutation
from lsp_prover.core.text import Snapshot

_LONGEST_ANSWER = 6000


@dataclass(frozen=True)
class Language:
    name: str
    """As people write it: `Lean`."""
    suffix: str
    fence: str
    """The tag of a Markdown code block."""
    line_comment: str
    guide: str
    """Its part of the prompts: what a draft replaces, how a lemma is left open, what the gate allows."""
    scan_is_complete: bool = True
    """Whether a file in which `scan` finds nothing has no obligation."""
    build_files: tuple[str, ...] = ()
    """The names of the files that say how a project is built."""
    dependency_folders: tuple[str, ...] = ()
    """Where a project keeps the packages that it has downloaded, from its root."""


class Ask(StrEnum):
    SEARCH = "search"
    """Find lemmas of the library and project, by name or by shape."""
    SHOW = "show"
    """Show a declaration."""
    EVALUATE = "evaluate"
    """Evaluate a pure term."""
    CITE = "cite"
    """Does the named result exist, with `Question.signature` if that is given?"""


@dataclass(frozen=True)
class Question:
    ask: Ask
    text: str
    signature: str = ""


@dataclass(frozen=True)
class Answer:
    found: bool
    text: str

    def clipped(self) -> "Answer":
        """Short enough to give to a model."""
        is_short = len(self.text) <= _LONGEST_ANSWER
        return self if is_short else Answer(self.found, f"{self.text[:_LONGEST_ANSWER]} …")


@dataclass(frozen=True)
class Negation:
    """The exact negation of a statement, added to the snapshot as an open declaration."""

    snapshot: Snapshot
    target: Obligation


@dataclass(frozen=True)
class Check:
    """One line of `doctor`."""

    subject: str
    ok: bool
    detail: str


class Verifier(Protocol):
    @property
    def language(self) -> Language: ...

    # These start no process and take time linear in the text.

    def handles(self, path: Path, text: str) -> bool:
        """False for a file that is none of this verifier's business, such as ordinary Rust."""

    def root(self, path: Path) -> Path:
        """The root of the file's project, or the folder of a lone file."""

    def is_lone(self, path: Path) -> bool:
        """Whether the file belongs to no project, and so depends on no other file."""

    def import_order(self, snapshot: Snapshot) -> list[Path]:
        """The snapshot's files, each after those it imports."""

    def declarations(self, path: Path, text: str) -> list[Declaration]: ...

    def scan(self, path: Path, text: str) -> list[Obligation]:
        """The placeholders in the text, not yet confirmed."""

    def compose(self, snapshot: Snapshot, target: Obligation, draft: Draft) -> Candidate:
        """Lays a draft into the text, indented to fit. An empty `proof` leaves the target as it is."""

    def retract(self, snapshot: Snapshot, declaration: Declaration) -> Candidate:
        """Replaces a lemma's proof with a placeholder."""

    # These run the verifier.

    async def build(self, path: Path) -> None:
        """Builds what the file imports, in the user's project. Called only on the user's word."""

    async def obligations(self, snapshot: Snapshot, path: Path) -> Survey: ...

    async def attempt(
        self, snapshot: Snapshot, target: Obligation, candidates: Sequence[Candidate], deadline: Deadline
    ) -> list[Feedback]:
        """Feedback for each. One that is not plain proof is refused unrun, and sinks no other."""

    async def gate(self, before: Snapshot, after: Snapshot, permit: Permit) -> Verdict: ...

    async def search(
        self, snapshot: Snapshot, target: Obligation, deadline: Deadline, avoid: frozenset[str] = frozenset()
    ) -> Candidate | Diagnosis:
        """Looks for a proof with no model and without the lemmas in `avoid`. The caller gates it."""

    async def refute(self, snapshot: Snapshot, target: Obligation, deadline: Deadline) -> Refutation: ...

    async def vacuity(
        self, snapshot: Snapshot, declaration: Declaration, deadline: Deadline
    ) -> Finding | None:
        """A warning if the hypotheses contradict each other. It follows each proof, so it is cheap."""

    async def negation(self, snapshot: Snapshot, target: Obligation) -> Negation: ...

    async def split(self, snapshot: Snapshot, target: Obligation, deadline: Deadline) -> list[Split]:
        """Ways to decompose with no model, the best first."""

    async def meanings(self, snapshot: Snapshot, path: Path) -> list[Meaning]:
        """One for each declaration. Raises `CannotRun("does-not-compile", …)` if that hides a meaning."""

    async def review(self, snapshot: Snapshot, declaration: Declaration, deadline: Deadline) -> list[Finding]:
        """Slips in a statement that the verifier can give evidence for."""

    async def query(
        self, snapshot: Snapshot, target: Obligation, question: Question, deadline: Deadline
    ) -> Answer: ...

    async def doctor(self, folder: Path) -> list[Check]: ...

    async def close(self) -> None:
        """Ends every process. The verifier starts them again when it is next used."""
