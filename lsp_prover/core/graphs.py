"""Walks a graph that is given by a function. It may have cycles."""

from collections.abc import Callable, Iterable
from typing import TypeVar

Node = TypeVar("Node")


def reachable(starts: Iterable[Node], successors: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """The starts and all that they lead to, each once, the nearest first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node in found:
        for successor in successors(node):
            if successor not in seen:
                seen.add(successor)
                found.append(successor)
    return found
