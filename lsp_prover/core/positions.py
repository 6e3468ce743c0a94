"""Converts between offsets and the line and column positions of LSP."""

import re
from bisect import bisect_right
from typing import Literal

Encoding = Literal["utf-8", "utf-16", "utf-32"]

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class LineIndex:
    """Lines and columns are 0-based; columns count code units of `encoding`.

    LSP ends a line at a lone CR and the verifiers do not, hence `lone_cr_ends_line`.
    """

    def __init__(self, text: str, encoding: Encoding = "utf-32", *, lone_cr_ends_line: bool = False) -> None:
        self._text = text
        self._codec, self._unit = _CODECS[encoding]
        breaks = re.finditer("[\r\n]" if lone_cr_ends_line else "\n", text)
        self._starts = [0, *(match.end() for match in breaks)]

    def position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._starts, offset) - 1
        before = self._text[self._starts[line] : offset]
        return line, len(before.encode(self._codec, "surrogatepass")) // self._unit

    def offset(self, line: int, column: int) -> int:
        """A position past the end of its line, or of the text, means that end."""
        if line >= len(self._starts):
            return len(self._text)
        start = self._starts[line]
        end = self._starts[line + 1] - 1 if line + 1 < len(self._starts) else len(self._text)
        before = self._text[start:end].encode(self._codec, "surrogatepass")[: column * self._unit]
        return start + len(before.decode(self._codec, "ignore"))
