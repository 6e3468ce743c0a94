"""What a proof still assumes once some of its lemmas have been proved too."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from lsp_prover.core.graphs import reachable

Name = TypeVar("Name")


def still_assumed(lemmas: Iterable[Name], proved_from: Callable[[Name], Iterable[Name] | None]) -> set[Name]:
    """`proved_from` gives what a proved lemma assumes in its turn, and None for one that is open."""
    below = reachable(lemmas, lambda lemma: proved_from(lemma) or ())
    return {lemma for lemma in below if proved_from(lemma) is None}
