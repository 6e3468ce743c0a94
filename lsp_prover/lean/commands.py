"""Cuts a file into its commands, by keywords and layout. Lean has the last word; this starts no process."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from lsp_prover.core.errors import CannotRun
from lsp_prover.core.limits import MAX_NESTING
from lsp_prover.core.text import Span
from lsp_prover.lean.tokens import CLOSING, OPENING, Kind, Token, tokens, words

PROOFS = words("theorem lemma example")
TYPES = words("structure class inductive coinductive")
DECLARING = PROOFS | TYPES | words("def abbrev instance opaque axiom irreducible_def")

_RESERVED = (DECLARING - words("lemma irreducible_def coinductive")) | words(
    """namespace section end mutual variable universe import export attribute include omit notation infix
    infixl infixr prefix postfix macro macro_rules syntax elab elab_rules declare_syntax_cat initialize
    builtin_initialize grind_pattern add_decl_doc unif_hint simproc dsimproc run_cmd run_elab run_meta"""
)
# These can also be names or tactics, so they start a command only at the margin.
_AT_MARGIN = words("lemma irreducible_def coinductive open set_option alias seal unseal deriving")
KNOWN = _RESERVED | _AT_MARGIN
_MODIFIERS = words("private protected public meta noncomputable unsafe partial nonrec local scoped")
_CONTINUING = words(
    """termination_by decreasing_by partial_fixpoint where by let have show fun if then else match do calc
    sorry admit with"""
)


@dataclass(frozen=True, eq=False)
class Command:
    tokens: Sequence[Token]
    """With its prefixes (`open … in`), doc comment, attributes and modifiers."""
    depths: Sequence[int]
    """How many brackets are around each token."""
    head: int
    """The index of its keyword."""

    @property
    def keyword(self) -> str:
        return self.tokens[self.head].text

    @property
    def span(self) -> Span:
        return Span(self.tokens[0].start, self.tokens[-1].end)

    def word(self, index: int) -> str:
        return self.tokens[index].text if 0 <= index < len(self.tokens) else ""


@functools.lru_cache(maxsize=4)
def commands(text: str) -> tuple[Command, ...]:
    found = tokens(text)
    depths: list[int] = []
    starts: list[tuple[int, int]] = []  # The first token and the keyword of each command.
    depth = margin = 0
    has_text_at_margin = False
    for index, token in enumerate(found):
        at_margin = token.starts_line and token.column <= margin
        if depth and at_margin and (token.text in _RESERVED or token.text == "@[" or token.kind is Kind.DOC):
            depth = 0  # A bracket that was never closed hides no later command.
        depth = max(0, depth - (token.text in CLOSING))
        depths.append(depth)
        if not depth and token.kind in (Kind.NAME, Kind.DOC):
            floor = starts[-1][1] + 1 if starts else 0
            in_declaration = bool(starts) and found[floor - 1].text in DECLARING
            if _is_keyword(found, index, margin if in_declaration else len(text)) or (
                at_margin and not has_text_at_margin and _is_unknown_command(text, found, index)
            ):
                first = _first_modifier(found, depths, index, floor)
                if starts and _is_prefix(found, starts[-1][1], first):
                    first = starts.pop()[0]
                starts.append((first, index))
                margin, has_text_at_margin = found[first].column, False
            elif at_margin and token.kind is Kind.NAME and token.text not in _MODIFIERS:
                has_text_at_margin = True
        depth += token.text in OPENING
        if depth > MAX_NESTING:
            raise CannotRun(
                "too-deep", f"Brackets are nested more than {MAX_NESTING} deep. Simplify the term."
            )
    ends = [first for first, _ in starts[1:]] + [len(found)]
    return tuple(
        Command(found[first:end], depths[first:end], head - first)
        for (first, head), end in zip(starts, ends, strict=False)
    )


def body_index(command: Command) -> int:
    """The index of the `:=`, `where` or first `|` that ends a declaration's signature, or else the length."""
    bindings, match_column, expects_alternatives = 0, None, False
    for index in range(command.head + 1, len(command.tokens)):
        token = command.tokens[index]
        if command.depths[index]:
            continue
        if token.text in ("let", "have", "letI", "haveI", "let_fun"):
            bindings += 1
        elif token.text in (":=", "←") and bindings:
            bindings -= 1
        elif token.text in (":=", "where"):
            return index
        elif token.text == "|" and is_alternative(command, index):
            if expects_alternatives or command.word(index - 1) == "fun":
                match_column = token.column if match_column is None else match_column
            elif match_column is None or (token.starts_line and token.column < match_column):
                return index
            expects_alternatives = False
        elif token.text == "match":
            expects_alternatives = True
    return len(command.tokens)


def is_alternative(command: Command, index: int) -> bool:
    """The bars of an absolute value touch what they enclose, and no `=>` follows them."""
    before, bar, after = (
        command.tokens[min(at, len(command.tokens) - 1)] for at in (index - 1, index, index + 1)
    )
    if before.end == bar.start:
        return False
    if bar.end < after.start:
        return True
    rest = (token.text for token in command.tokens[index + 1 : index + 40] if token.text in ("|", "=>"))
    return next(rest, "") == "=>"


def _is_keyword(found: Sequence[Token], index: int, margin: int) -> bool:
    token = found[index]
    if token.kind is Kind.DOC:
        return token.text.startswith("/-!")
    if token.text not in KNOWN and not token.text.startswith("#"):
        return False
    before = found[index - 1] if index else None
    if before and before.end == token.start and before.text in (".", "|>."):
        return False
    if before and (before.text, token.text) in _PAIRS:
        return False
    if token.text in _RESERVED or before is None:
        return True
    if token.text == "deriving":
        return index + 1 < len(found) and found[index + 1].text == "instance"
    if token.text == "lemma" and not token.starts_line:
        return before.text in _MODIFIERS or before.text in ("]", "in") or before.kind is Kind.DOC
    if before.text in ("by", ":="):
        return False
    return token.starts_line and (
        token.column <= margin or before.kind is Kind.DOC or before.text == "mutual"
    )


_PAIRS = {("deriving", "instance"), ("class", "inductive"), ("class", "abbrev")}


def _is_unknown_command(text: str, found: Sequence[Token], index: int) -> bool:
    """A word at the margin, after a blank line and a finished phrase, is a command of the user's own."""
    token = found[index]
    if token.kind is not Kind.NAME or token.text in _CONTINUING | _MODIFIERS | {"deriving"}:
        return False
    if not index:
        return True
    before = found[index - 1]
    finished = before.kind is not Kind.SYMBOL or before.text in CLOSING
    return finished and before.text not in ("by", "do", "where") and "\n\n" in text[before.end : token.start]


def _first_modifier(found: Sequence[Token], depths: Sequence[int], head: int, floor: int) -> int:
    first = head
    while first > floor:
        before = found[first - 1]
        if before.text in _MODIFIERS or before.text.startswith("/--"):
            first -= 1
        elif before.text == "]":
            opening = next((at for at in range(first - 2, floor - 1, -1) if not depths[at]), floor)
            if found[opening].text != "@[":
                break
            first = opening
        elif before.text == "in":
            # A prefix that is indented was not seen as a command of its own.
            line = next((at for at in range(first - 1, floor - 1, -1) if found[at].starts_line), first)
            if line == first or found[line].text not in ("open", "set_option"):
                break
            first = line
        else:
            break
    return first


def _is_prefix(found: Sequence[Token], head: int, end: int) -> bool:
    return found[end - 1].text == "in" and found[head].text not in DECLARING
