"""Splits Lean text into tokens, as far as that can be done without knowing the user's notation.

Comments are skipped, doc comments and literals are whole, and the code inside an interpolated string is
read as code. Any text can be split, in linear time.
"""

import functools
import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from lsp_prover.core.text import Span


class Kind(Enum):
    NAME = auto()
    """An identifier with its dots, a keyword, or a command such as `#eval`."""
    NUMBER = auto()
    STRING = auto()
    """A string or character, a quoted name, or the literal part of an interpolated string."""
    DOC = auto()
    SYMBOL = auto()


class Token(NamedTuple):
    kind: Kind
    text: str
    start: int
    column: int
    starts_line: bool
    """Whether no other token is before it on its line."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)


OPENING = frozenset(["(", "[", "{", "⟨", "⦃", "⟦", "‹", "@[", "#["])
CLOSING = frozenset([")", "]", "}", "⟩", "⦄", "⟧", "›"])

# Lean's letters, which leave out λ, Π, Σ, × and ÷.
_LETTER = "A-Za-z_α-κμ-ωΑ-ΟΡ΢Τ-Ωϊ-ϻἀ-῾℀-⅏𝒜-𝖟À-ÖØ-öø-ſ"
_PART = rf"(?:[{_LETTER}][{_LETTER}0-9'!?₀-₉ₐ-ₜᵢ-ᵪⱼ]*|«[^«»]*»)"
NAME = rf"{_PART}(?:\.{_PART})*"
_TOKEN = re.compile(
    rf"""[\s\ufeff]*+(?:
    (?P<line>--[^\n]*)
  | (?P<block>/-)
  | (?P<raw>r\#*+")
  | (?P<NAME>\#?{NAME})
  | (?P<NUMBER>0[xX][0-9a-fA-F_]+|0[bB][01_]+|0[oO][0-7_]+|[0-9][0-9_]*(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)
  | (?P<STRING>(?<![\]'])'(?:[^\\'\n]|\\(?:x[0-9a-fA-F]{{2}}|u[0-9a-fA-F]{{4}}|.))'|``?{NAME})
  | (?P<quote>")
  | (?P<SYMBOL><;>|:=|=>|<\|>|<\||\|>\.?|\|\|\|?|@\[|\#\[|->|<-|::|\.\.\.?|.)
    )""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_EDGE = re.compile("/-|-/")
_STRING_REST = re.compile(r'(?:[^"\\]++|\\.?)*+"?', re.DOTALL)
_INTERPOLATED_REST = re.compile(r'(?:[^"\\{]++|\\.?)*+["{]?', re.DOTALL)
_INTERPOLATING = frozenset(["s!", "m!", "f!", "println!", "throwError", "dbg_trace"])


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


@functools.lru_cache(maxsize=4)
def tokens(text: str) -> tuple[Token, ...]:
    return tuple(read_tokens(text))


def read_tokens(text: str) -> Iterator[Token]:
    """As `tokens`, lazily."""
    line_start = previous_start = previous_end = 0
    for kind, start, end in _pieces(text):
        newline = text.rfind("\n", previous_start, start)
        line_start = newline + 1 if newline >= 0 else line_start
        first = not previous_end or newline >= previous_end
        yield Token(kind, text[start:end], start, start - line_start, first)
        previous_start, previous_end = start, end


def _pieces(text: str) -> Iterator[tuple[Kind, int, int]]:
    position, previous = 0, ""
    braces: list[int] = []  # For each interpolated string that we are in, how many braces are open.
    while match := _TOKEN.match(text, position):
        group = match.lastgroup or ""
        start, position = match.span(group)
        word = match[group]
        if group == "line":
            continue
        if group == "block":
            is_doc = text[position : position + 1] in ("-", "!")
            position = _comment_end(text, position + is_doc)
            if is_doc:
                yield Kind.DOC, start, position
        elif group == "raw":
            closing = text.find('"' + word[1:-1], position)
            position = len(text) if closing < 0 else closing + len(word) - 1
            yield Kind.STRING, start, position
        elif group == "quote" or (word == "}" and braces and braces[-1] == 0):
            if word == "}":
                braces.pop()
            interpolated = word == "}" or previous in _INTERPOLATING
            rest = (_INTERPOLATED_REST if interpolated else _STRING_REST).match(text, position)
            assert rest is not None
            position = rest.end()
            if interpolated and rest[0].endswith("{"):
                braces.append(0)
            yield Kind.STRING, start, position
        else:
            if braces and word in "{}":
                braces[-1] += 1 if word == "{" else -1
            yield Kind[group], start, position
        previous = word


def _comment_end(text: str, position: int) -> int:
    depth = 1
    for edge in _COMMENT_EDGE.finditer(text, position):
        depth += 1 if edge[0] == "/-" else -1
        if depth == 0:
            return edge.end()
    return len(text)
