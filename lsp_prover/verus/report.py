"""What one run of Verus showed, as plain data in the offsets of the snapshot that it ran on."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from lsp_prover.core.obligation import Problem
from lsp_prover.core.text import Span


class Kind(StrEnum):
    PRECONDITION = "precondition"
    POSTCONDITION = "postcondition"
    ASSERTION = "assertion"
    OVERFLOW = "overflow"
    DIVISION_BY_ZERO = "division-by-zero"
    INVARIANT_ON_ENTRY = "invariant-on-entry"
    INVARIANT_NOT_KEPT = "invariant-not-kept"
    INVARIANT_AT_EXIT = "invariant-at-exit"
    """A loop's invariant or `ensures`, at a `break` or `continue`."""
    TERMINATION = "termination"
    MISSING_DECREASES = "missing-decreases"
    TYPE_INVARIANT = "type-invariant"
    RESOURCE_LIMIT = "resource-limit"
    OTHER = "other"


@dataclass(frozen=True)
class Place:
    path: Path
    """One of the user's files, or else a library's file as Verus names it."""
    span: Span | None
    """None in a library."""
    line: int
    """1-based."""
    text: str
    label: str = ""


@dataclass(frozen=True)
class Failure:
    kind: Kind
    message: str
    """In Verus's words."""
    path: Path
    span: Span
    """Where Verus points: at the call, the assertion, the operation, or the `ensures` or invariant clause."""
    function: str
    """The `Declaration.name` of the function to fix, in the file that was run. Empty if a macro made it."""
    clause: Place | None = None
    """The clause that failed. For a precondition it is the callee's."""
    others: tuple[Place, ...] = ()
    """The other places that Verus names, such as the exit at which a postcondition fails."""


@dataclass(frozen=True)
class Report:
    failures: tuple[Failure, ...] = ()
    problems: tuple[Problem, ...] = ()
    """Errors of syntax, types, modes or triggers."""
    checked: frozenset[str] = frozenset()
    """The functions of the file that Verus says it sent to the solver."""
    stopped: str = ""
    """Why the run did not finish: a time-out or a crash. Failures seen until then are kept."""

    @property
    def faults(self) -> tuple[Problem | Failure, ...]:
        return (*self.problems, *self.failures)

    def failures_of(self, function: str) -> tuple[Failure, ...]:
        return tuple(failure for failure in self.failures if failure.function == function)

    def proves(self, function: str) -> bool:
        """Whether Verus finished, really checked the function, and found no fault in it."""
        if self.stopped or function not in self.checked:
            return False
        return not any(failure.function in (function, "") for failure in self.failures)
