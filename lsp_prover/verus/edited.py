"""A text with edits applied, and the way between its offsets and those of the original."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable

from lsp_prover.core.text import Edit, Span, apply_edits


class Edited:
    def __init__(self, original: str, edits: Iterable[Edit]) -> None:
        self.edits = sorted(edits, key=lambda edit: edit.span)
        self.text = apply_edits(original, self.edits)
        self.spans: list[Span] = []
        """Where the text of each edit now stands."""
        shift = 0
        for edit in self.edits:
            self.spans.append(Span(0, len(edit.text)).shifted(edit.span.start + shift))
            shift = self.spans[-1].end - edit.span.end
        self._olds = [edit.span for edit in self.edits]

    def back(self, span: Span) -> Span:
        """Text that an edit wrote stands for all that it replaced."""
        return _carry(span, self.spans, self._olds)

    def forward(self, span: Span) -> Span:
        return _carry(span, self._olds, self.spans)

    def writer(self, offset: int) -> int | None:
        """The index of the edit that wrote this offset."""
        at = bisect_right(self.spans, offset, key=lambda span: span.start) - 1
        return at if at >= 0 and offset < self.spans[at].end else None


def _carry(span: Span, sources: list[Span], images: list[Span]) -> Span:
    start, end = span.start, span.end
    if (at := bisect_right(sources, start, key=lambda source: source.start) - 1) >= 0:
        start = images[at].start if start < sources[at].end else start - sources[at].end + images[at].end
    if (at := bisect_left(sources, end, key=lambda source: source.start) - 1) >= 0:
        end = images[at].end + max(0, end - sources[at].end)
    return Span(start, max(start, end))
