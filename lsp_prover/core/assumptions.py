"""What a proof still assumes once some of its lemmas have been proved too."""

from collections.abc import Callable, Iterable
from typing import TypeVar

Name = TypeVar("Name")


def still_assumed(lemmas: Iterable[Name], proved_from: Callable[[Name], Iterable[Name] | None]) -> set[Name]:
    """`proved_from` gives what a proved lemma assumes in its turn, and None for one that is open."""
    seen: set[Name] = set()
    still_open: set[Name] = set()
    queue = list(lemmas)
    while queue:
        if (lemma := queue.pop()) not in seen:
            seen.add(lemma)
            if (further := proved_from(lemma)) is None:
                still_open.add(lemma)
            queue += further or ()
    return still_open
