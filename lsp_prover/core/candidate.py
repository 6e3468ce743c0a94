"""Proposed changes, what they may change, and what the verifier says of them."""

from dataclasses import dataclass
from enum import StrEnum

from lsp_prover.core.obligation import Obligation
from lsp_prover.core.text import Edit


@dataclass(frozen=True)
class Draft:
    """A proof as an agent writes it. Each language's guide says what `proof` replaces."""

    proof: str
    helpers: str = ""
    """New declarations, to stand above the target's."""


@dataclass(frozen=True)
class Candidate:
    edits: tuple[Edit, ...]
    label: str = ""
    """A few words for a menu, such as `omega` or `2 loop invariants`."""


@dataclass(frozen=True)
class Feedback:
    """What an attempt showed. Only the gate says "proved"."""

    closed: bool
    errors: tuple[str, ...] = ()
    goals: tuple[str, ...] = ()
    """What is left to prove."""


class Change(StrEnum):
    PROOF = "proof"
    """The targets are closed, by adding proof and finished helpers."""
    SCAFFOLD = "scaffold"
    """Only proof is added. The declarations in `Permit.names`, new or targeted, may be left open."""
    CODE = "code"
    """A hole that stands for code gets a total, computable body. Its proofs may be left open."""
    REPAIR = "repair"
    """The code of the declarations in `Permit.names` changes. No statement or contract does."""
    CONTRACT = "contract"
    """The functions in `Permit.names` promise more, and keep the promise."""
    NEGATION = "negation"
    """The new declaration in `Permit.names` refutes the target's whole statement."""


@dataclass(frozen=True)
class Permit:
    """What may differ between two snapshots."""

    change: Change
    targets: tuple[Obligation, ...]
    """As they stand in the earlier snapshot. Several may be checked at once."""
    names: frozenset[str] = frozenset()
    may_assume: bool = False
    """Whether a proof may lean on a lemma that was open already. The verdict then names it."""


@dataclass(frozen=True)
class Accepted:
    assumes: tuple[tuple[str, str], ...] = ()
    """Pairs of a target's declaration and an open lemma that it leans on, directly or not."""

    def assumed_by(self, declaration: str) -> tuple[str, ...]:
        return tuple(sorted({lemma for user, lemma in self.assumes if user == declaration}))


@dataclass(frozen=True)
class Rejected:
    code: str
    """The kind of fault, such as `new-axiom` or `changed-meaning`."""
    reason: str


@dataclass(frozen=True)
class Unknown:
    """The verifier timed out, crashed or said nothing."""

    reason: str


Verdict = Accepted | Rejected | Unknown


@dataclass(frozen=True)
class Split:
    """One way to break an obligation up. It has passed the gate as a scaffold with `open` left open."""

    candidate: Candidate
    open: frozenset[str]
