"""The pieces that a proof is made of. Each can be switched off without the others ceasing to compile."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto


class Part(Enum):
    INVARIANT = auto()
    MEASURE = auto()
    """One choice for a `decreases` clause."""
    HINT = auto()
    """A proof statement."""
    GUARD = auto()
    """A condition of the `if` around a hint."""
    PREMISE = auto()
    """One of the `requires` of a hint that is proved by nonlinear arithmetic."""


@dataclass(frozen=True, eq=False)
class Addition:
    part: Part
    text: str
    """An expression. For a hint, a statement without its semicolon, or the head of an `assert forall`."""
    at: int = 0
    """Where its loop or function starts. For a hint, an offset between statements."""
    level: int = 0
    """Those of a lower level are tried first, on their own."""
    cost: float = 0.0
    """How much a reader would mind it. Of two that would do, the cheaper stays."""
    children: tuple["Addition", ...] = ()
    method: str = ""
    """In the user's words, such as `induction`."""
    lemma: str = ""
    """The declaration that it calls, if that is the project's or the search's own."""
    group: str = ""
    """Set on a hint that can flood the solver. Such groups are tried one at a time."""

    def parts(self, part: Part) -> list["Addition"]:
        return [each for each in self.children if each.part is part]


def with_descendants(additions: Iterable[Addition]) -> Iterator[Addition]:
    for each in additions:
        yield each
        yield from with_descendants(each.children)
