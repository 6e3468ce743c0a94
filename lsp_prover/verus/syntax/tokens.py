"""Text as tokens, with each bracket paired to its partner.

tree-sitter-rust reads the text as one flat token tree, which settles where comments and literals lie. It
splits Verus's operators and suffixes (`==>`, `1nat`), so what lies between is cut up here. Brackets are
hidden from it and paired here, since its error recovery would reshape half-typed text far from the fault.
"""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import tree_sitter
import tree_sitter_rust

from lsp_prover.core.errors import CannotRun
from lsp_prover.core.limits import MAX_FILE_CHARACTERS
from lsp_prover.core.text import Span
from lsp_prover.verus.syntax.memo import cached_per_text

CLOSER = {"(": ")", "[": "]", "{": "}"}
RUST_KEYWORDS = frozenset(
    "as async await break const continue dyn else enum extern false fn for if impl in let loop match mod "  # noqa: SIM905
    "move mut pub ref return static struct trait true type unsafe use where while yield".split()
)


@dataclass(frozen=True, slots=True)
class Tokens:
    texts: tuple[str, ...]
    """Names are spelled as rustc compares them: in NFC, and with no needless `r#`."""
    starts: tuple[int, ...]
    ends: tuple[int, ...]
    partner: dict[int, int]
    """For each opening bracket, the index where its contents end."""
    unclosed: frozenset[int]
    """The opening brackets that have no closing one at that index."""
    comments: tuple[Span, ...]
    sound: bool
    """Whether every bracket, comment and literal is complete and can be read in one way only."""

    def within(self, start: int, end: int) -> tuple[str, ...]:
        """Those that begin between two offsets."""
        return self.texts[bisect_left(self.starts, start) : bisect_left(self.starts, end)]


@cached_per_text
def tokenize(text: str) -> Tokens:
    if len(text) > MAX_FILE_CHARACTERS:
        raise CannotRun("too-large", f"The file has over {MAX_FILE_CHARACTERS:,} characters. Split it up.")
    root = tree_sitter.Parser(_RUST).parse(_PREFIX + _flattened(text) + b"\n}").root_node
    spans: list[tuple[int, int]] = []
    comments, done, sound = [], 0, not root.has_error
    for node in _comments_and_literals(root):
        start, end = node.start_byte - len(_PREFIX), min(node.end_byte - len(_PREFIX), len(text))
        spans += [match.span() for match in _TOKEN.finditer(text, done, start)]
        if node.type.endswith("comment"):
            end -= text[end - 1] == "\n"
            comments.append(Span(start, end))
        else:
            # rustc reads the `r` of `1r"…"` as a suffix of the number.
            sound &= not (text[start].isalpha() and re.match(r"[\w\"']", text[start - 1 : start]))
            spans.append((start, end))
        done = end
    spans += [match.span() for match in _TOKEN.finditer(text, done)]
    texts = tuple(text[start:end] for start, end in spans)
    if "r#" in text or not text.isascii():
        texts = tuple(map(_respelled, texts))
    starts, ends = tuple(start for start, _ in spans), tuple(end for _, end in spans)
    partner, unclosed, balanced = _pair_brackets(texts, {})
    if not balanced:
        partner, unclosed, _ = _pair_brackets(texts, _indentation(text, starts, ends))
    return Tokens(texts, starts, ends, partner, unclosed, tuple(comments), sound and balanced)


def is_word(token: str) -> bool:
    """A name or a keyword."""
    return _WORD.fullmatch(token) is not None


def is_literal(token: str) -> bool:
    if not token:
        return False
    return token[0].isdigit() or token in ("true", "false") or (len(token) > 1 and token[-1] in "\"'#")


def is_lifetime(token: str) -> bool:
    return token.startswith("'") and not token.endswith("'")


def join_tokens(tokens: Iterable[str]) -> str:
    """On one line, spaced as types are."""
    pieces, last = [], ""
    for token in tokens:
        if last and _needs_space(last, token):
            pieces.append(" ")
        pieces.append(token)
        last = token
    return "".join(pieces)


_RUST = tree_sitter.Language(tree_sitter_rust.language())
_PREFIX = b"m!{"
_KEPT = bytes(c if chr(c).isalnum() or chr(c) in "_'\"\\/*#\n" else 32 for c in range(128)) + b" " * 128
_SPACE = r"\s\u200e\u200f\ufeff"
_NAME = rf"(?:[A-Za-z_]|[^\x00-\x7f{_SPACE}])(?:\w|[^\x00-\x7f{_SPACE}])*"
_WORD = re.compile(rf"(?:r#)?{_NAME}")
_TOKEN = re.compile(
    rf"'?(?:r#)?{_NAME}"
    r"|(?<=[^.]\.)\d+|0[xob]\w*|\d[\d_]*(?:\.(?![.A-Za-z_])[\d_]*)?(?:[eE][+-]\d)?\w*"
    r"|<==>|[=!]~~?=|==>|<==|[=!]==|&&&?|\|\|\|?|\.\.[.=]?|<<=?|>>=?|::|[-=]>|[-+*/%^&|<>=!]="
    rf"|[^{_SPACE}]"
)
_KEYWORDS = RUST_KEYWORDS | {"assert", "proof", "ghost", "tracked", "forall", "exists", "choose"}
_ITEM_STARTS = frozenset({"fn", "pub", "spec", "proof", "impl", "struct", "enum", "trait", "mod", "#"})
_SPACED = frozenset({"->", "=>", "+", "=", "==", "!=", "<=", "==>", "&&", "||", "as", "{"})


def _flattened(text: str) -> bytes:
    """One byte for each code point, with only what delimits comments and literals left of the punctuation."""
    flat = text.encode("ascii", "replace").translate(_KEPT)
    for hashes in set(re.findall(rb'r(#{1,255})"', flat)):
        # tree-sitter would scan to the end of the text for each raw string that never ends.
        end = flat.rfind(b'"' + hashes) + 1
        flat = flat[:end] + flat[end:].replace(b"r" + hashes + b'"', b"x" + hashes + b'"')
    return re.sub(rb"(?<=\\u) ([0-9a-fA-F]+) ", rb"{\1}", flat)


def _comments_and_literals(root: tree_sitter.Node) -> Iterator[tree_sitter.Node]:
    kinds = ("line_comment", "block_comment", "string_literal", "raw_string_literal", "char_literal")
    stack = [root]
    while stack:
        node = stack.pop()
        if node.type in kinds:
            yield node
        elif node.child_count:
            stack += reversed(node.children)


def _respelled(token: str) -> str:
    if not is_word(token):
        return token
    bare = unicodedata.normalize("NFC", token.removeprefix("r#"))
    return token if bare in _KEYWORDS else bare


def _indentation(text: str, starts: tuple[int, ...], ends: tuple[int, ...]) -> dict[int, int]:
    """The column of each token that begins a line, by index."""
    breaks = (text.rfind("\n", before, start) for before, start in zip((0, *ends), starts, strict=False))
    return {index: starts[index] - at - 1 for index, at in enumerate(breaks) if at >= 0}


def _pair_brackets(
    texts: tuple[str, ...], indentation: dict[int, int]
) -> tuple[dict[int, int], frozenset[int], bool]:
    """Given `indentation`, a line that begins an item ends the brackets opened on lines no further left."""
    partner: dict[int, int] = {}
    unclosed: set[int] = set()
    stack: list[tuple[int, int]] = []
    column, stray = 0, False

    def abandon(at: int) -> None:
        opener, _ = stack.pop()
        partner[opener] = at
        unclosed.add(opener)

    for index, token in enumerate(texts):
        if index in indentation:
            column = indentation[index]
            while token in _ITEM_STARTS and stack and stack[-1][1] >= column:
                abandon(index)
        if token in CLOSER:
            # What stands in `verus! { }` is not indented.
            stack.append((index, -1 if texts[index - 2 : index] == ("verus", "!") else column))
        elif token in (")", "]", "}"):
            while token == "}" and stack and texts[stack[-1][0]] != "{":
                abandon(index)
            if stack and CLOSER[texts[stack[-1][0]]] == token:
                partner[stack.pop()[0]] = index
            else:
                stray = True
    while stack:
        abandon(len(texts))
    return partner, frozenset(unclosed), not (stray or unclosed)


def _needs_space(last: str, token: str) -> bool:
    if token in (",", ";", ")", "]") or last in ("(", "["):
        return False
    if last in (",", ";", ":", "mut", "const", "where") or last in _SPACED or token in (*_SPACED, "}"):
        return True
    if is_lifetime(last) and token not in (">", ">>", ":"):
        return True
    if is_word(last) or is_literal(last):
        return is_word(token) or is_literal(token) or is_lifetime(token)
    glued = _TOKEN.match(last + token)
    would_glue = glued is not None and glued.end() > len(last)
    return last + token[0] in ("//", "/*") or (would_glue and (last[-1], token[0]) != (">", ">"))
