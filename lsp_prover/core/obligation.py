"""What there is to prove, and where."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from lsp_prover.core.graphs import reachable
from lsp_prover.core.text import Span


class Role(StrEnum):
    """What an obligation stands for."""

    PROOF = "proof"
    CODE = "code"
    SPECIFICATION = "specification"


@dataclass(frozen=True)
class Declaration:
    """A declaration as it is written, found with no process."""

    name: str
    """In full, and unique in its file. One with no name gets a stand-in such as `example 2`."""
    path: Path
    span: Span
    """All of it, with its doc comment, attributes and prefixes."""
    name_span: Span
    statement: Span
    """From its keyword to the end of its signature or contract."""
    is_proof: bool
    """A theorem, example or proof function, as opposed to code or a definition."""
    mentions: frozenset[str] = frozenset()
    """The declarations of this file that its text names."""


@dataclass(frozen=True)
class Note:
    """A second place that explains a result, such as the clause that failed."""

    path: Path
    line: int
    """1-based."""
    message: str


@dataclass(frozen=True)
class Obligation:
    path: Path
    span: Span
    """The hole or the failure, in `path`."""
    declaration: Declaration
    """The declaration to work on. It may be in another file than the failure."""
    kind: str
    """A stable code, such as `sorry`, `precondition` or `overflow`."""
    summary: str
    """One plain line that says what is missing."""
    role: Role = Role.PROOF
    goal: str = ""
    """The goal with its hypotheses, or the failed clause, in the language's own syntax."""
    explanation: str = ""
    fingerprint: str = ""
    """Stands for what must be proved: it survives layout, position and edits to other proofs.
    Empty until the verifier has confirmed the obligation."""
    shares_job: bool = False
    """Whether one piece of work closes every obligation of the declaration."""
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class Problem:
    """An error that is not an obligation, such as one of syntax or types."""

    path: Path
    span: Span
    message: str


@dataclass(frozen=True)
class Survey:
    """What the verifier says of one file, in the order of the file."""

    obligations: tuple[Obligation, ...] = ()
    problems: tuple[Problem, ...] = ()


def reached(declarations: Sequence[Declaration], names: Collection[str]) -> set[str]:
    """These declarations, and all that they name, without looking inside other proofs."""
    by_name = {declaration.name: declaration for declaration in declarations}

    def named_by(name: str) -> Collection[str]:
        is_read = name in names or not by_name[name].is_proof
        return by_name[name].mentions & by_name.keys() if is_read else ()

    return set(reachable((name for name in names if name in by_name), named_by))
