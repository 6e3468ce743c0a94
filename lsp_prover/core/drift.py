"""Follows a place in one version of a text into another, by diffing the two."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from pathlib import Path

from lsp_prover.core.text import Edit, Span

_LINES = re.compile(r"[^\n]*\n|[^\n]+")
_WORDS = re.compile(r"\w+|\W")
# difflib is quadratic, so a rewrite with more words than this counts as one change.
_MAX_WORD_PAIRS = 4_000_000


class Drift:
    """The changes from `old` to `new`.

    `anchors` are pairs of offsets known to match, such as the starts of a declaration in both texts.
    They keep look-alike lines (every `sorry`) from being taken for each other.
    """

    def __init__(self, old: str, new: str, anchors: Iterable[tuple[int, int]] = ()) -> None:
        self._new = new
        cuts = [(0, 0)]
        for anchor in sorted(anchors):
            if anchor[1] >= cuts[-1][1]:
                cuts.append(anchor)
        self.changes = [
            change
            for (a, b), (c, d) in pairwise([*cuts, (len(old), len(new))])
            for lines in _differences(old, new, Span(a, c), Span(b, d), _LINES)
            for change in _differences(old, new, *lines, _WORDS)
        ]
        self._ends = [was.end for was, _ in self.changes]

    def follow(self, span: Span) -> Span | None:
        """Where the text of `span` now stands, or None if any of it changed."""
        passed = bisect_right(self._ends, span.start)
        if passed < len(self.changes) and self.changes[passed][0].start < span.end:
            return None
        return span.shifted(self._shift(passed))

    def around(self, span: Span) -> Span:
        """Where `span` now stands, grown or shrunk by the changes within it."""
        first, last = bisect_right(self._ends, span.start), bisect_right(self._ends, span.end - 1)
        start, end = span.start + self._shift(first), span.end + self._shift(last)
        if first < len(self.changes) and self.changes[first][0].start < span.start:
            start = self.changes[first][1].start
        if last < len(self.changes) and self.changes[last][0].start < span.end:
            end = self.changes[last][1].end
        return Span(start, max(start, end))

    def edits(self, path: Path) -> tuple[Edit, ...]:
        """Small edits that turn the old text into the new."""
        return tuple(Edit(path, was, now.of(self._new)) for was, now in self.changes)

    def _shift(self, passed: int) -> int:
        if not passed:
            return 0
        was, now = self.changes[passed - 1]
        return now.end - was.end


def _differences(
    old: str, new: str, was: Span, now: Span, unit: re.Pattern[str]
) -> Iterator[tuple[Span, Span]]:
    if was.of(old) == now.of(new):
        return
    a, b = unit.findall(was.of(old)), unit.findall(now.of(new))
    a_at = list(accumulate(map(len, a), initial=was.start))
    b_at = list(accumulate(map(len, b), initial=now.start))
    head = _shared_length(a, b)
    tail = _shared_length(a[head:][::-1], b[head:][::-1])
    a, b = a[head : len(a) - tail], b[head : len(b) - tail]
    if unit is _WORDS and len(a) * len(b) > _MAX_WORD_PAIRS:
        ranges = [(0, len(a), 0, len(b))]
    else:
        ranges = [code[1:] for code in SequenceMatcher(None, a, b).get_opcodes() if code[0] != "equal"]
    for i, j, k, m in ranges:
        yield Span(a_at[head + i], a_at[head + j]), Span(b_at[head + k], b_at[head + m])


def _shared_length(a: list[str], b: list[str]) -> int:
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
