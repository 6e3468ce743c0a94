"""Remembers what was read from a text, within a bound on memory: a tree takes some 20 bytes a character."""

import functools
import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_MOST_CHARACTERS = 600_000
_OVERHEAD = 1_000
_FEWEST_TEXTS = 2


def cached_per_text(read: Callable[[str], T]) -> Callable[[str], T]:
    """Like `lru_cache`, but it holds many small texts or a few large ones."""
    known: dict[str, T] = {}
    size, lock = 0, threading.Lock()

    @functools.wraps(read)
    def cached(text: str) -> T:
        nonlocal size
        with lock:
            if text in known:
                known[text] = known.pop(text)
                return known[text]
        result = read(text)
        with lock:
            size += 0 if text in known else len(text) + _OVERHEAD
            result = known.setdefault(text, result)
            while size > _MOST_CHARACTERS and len(known) > _FEWEST_TEXTS:
                oldest = next(iter(known))
                size -= len(oldest) + _OVERHEAD
                del known[oldest]
        return result

    return cached
