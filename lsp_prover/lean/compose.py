"""Lays a proof into a hole so that it parses there and reads as if a person had typed it."""

import re
import textwrap
from bisect import bisect_left
from collections.abc import Sequence

from lsp_prover.core.candidate import Candidate, Draft
from lsp_prover.core.obligation import Declaration, Obligation, Role
from lsp_prover.core.text import (
    Edit,
    Snapshot,
    Span,
    indentation_at,
    line_end,
    line_start,
    start_of_lines_above,
)
from lsp_prover.lean.commands import Command, body_index
from lsp_prover.lean.layout import tactic_starts
from lsp_prover.lean.scanner import block_of, written_at
from lsp_prover.lean.tokens import CLOSING, Token, read_tokens, words

_WIDTH = 100
_DEEPEST_HANG = 40
_BEFORE_BARE_TERM = words(":= => ↦ ( ⟨ [ , ; from <| $ else")
# After these, Lean measures indentation from the next token and not from the start of the line.
_SETS_COLUMN = words("where { calc with let have show suffices obtain do by ; | fun <;> decreasing_by")
_TAKES_COMMAS = words("exists use cases rcases induction generalize obtain injection")
_REACHES_OTHER_GOALS = words("all_goals any_goals repeat repeat' rotate_left rotate_right done")


def compose(snapshot: Snapshot, target: Obligation, draft: Draft) -> Candidate:
    """A proof is a block of tactics. Code is a term, unless it starts with `by`."""
    text, edits = snapshot[target.path], []
    if helpers := _dedented(draft.helpers):
        edits.append(above(text, target.declaration, helpers))
    proof, is_term = _unwrapped(draft.proof, target.role)
    if proof:
        command = written_at(target.path, text, target.span.start).command
        index = bisect_left(command.tokens, target.span.start, key=lambda token: token.start)
        span, laid_out = (_term if is_term else _tactics)(text, command, index, proof)
        edits.append(Edit(target.path, span, laid_out))
    return Candidate(tuple(edits), _label(proof))


def retract(snapshot: Snapshot, declaration: Declaration) -> Candidate:
    text = snapshot[declaration.path]
    span = Span(declaration.statement.end, declaration.span.end)
    indentation = indentation_at(text, declaration.statement.start)
    return Candidate((Edit(declaration.path, span, f" := by\n{indentation}  sorry"),), "sorry")


def above(text: str, declaration: Declaration, addition: str) -> Edit:
    """Inserts declarations above one, and above its doc comment, prefixes, comments and `mutual` block."""
    at = block_of(text, declaration).start
    if text[line_start(text, at) : at].strip(" \ufeff"):
        return Edit(declaration.path, Span(at, at), f"\n{addition}\n\n")
    indentation = indentation_at(text, at)
    start = start_of_lines_above(text, at, lambda line: re.match(r" *--(?!.*-/)", line))
    start += text.startswith("\ufeff", start)
    return Edit(declaration.path, Span(start, start), textwrap.indent(addition, indentation) + "\n\n")


def _unwrapped(proof: str, role: Role) -> tuple[str, bool]:
    proof = _dedented(proof)
    if by := re.match(r"by(?=\s|$)", proof):
        return _dedented("  " + proof[by.end() :]), False
    return proof, role is not Role.PROOF


def _dedented(text: str) -> str:
    lines = [line.rstrip() for line in text.expandtabs(2).split("\n")]
    return textwrap.dedent("\n".join(lines)).strip("\n")


def _label(proof: str) -> str:
    first, _, rest = proof.partition("\n")
    return first if not rest and len(first) <= 60 else f"{first[:56].rstrip()} …"


def _tactics(text: str, command: Command, index: int, proof: str) -> tuple[Span, str]:
    hole, before = command.tokens[index], command.word(index - 1)
    after = command.tokens[index + 1] if index + 1 < len(command.tokens) else None
    parts = list(read_tokens(proof))
    proof = proof[: parts[-1].end] if parts else proof  # A last comment would swallow the rest of the line.
    used = {part.text for part in parts}
    is_compound = "\n" in proof or bool(used & {";", "by", "·", "=>", "|", "fun", "repeat", "try", "first"})
    is_closed = _ends_here(after) or (after is not None and after.text == "," and not used & _TAKES_COMMAS)
    if index not in tactic_starts(command):
        return _by(text, command, index, proof, parts, is_closed)
    has_sequel = after is not None and index + 1 in tactic_starts(command) and after.column >= hole.column
    if (has_sequel or command.word(index + 1) == ";") and used & _REACHES_OTHER_GOALS:
        proof = "· " + _hanging(proof, 2)
        is_compound = True
    is_last = after is None or (after.starts_line and not has_sequel and after.text != "<;>")
    takes_comma = after is not None and after.text == "," and not is_closed
    must_be_one = (
        before in ("<;>", "[", ",") or (before == ";" and "\n" in proof) or not (is_closed or is_last)
    )
    if takes_comma or (is_compound and must_be_one):
        return hole.span, _in_parentheses(text, hole, "", proof)
    is_whole_block = before in ("by", "=>", "decreasing_by") and (is_last or is_closed) and not has_sequel
    if is_whole_block and not hole.starts_line:
        gap = Span(command.tokens[index - 1].end, hole.start)
        if not gap.of(text).strip() and (broken := _on_new_lines(text, command, index - 1, proof)):
            return Span(gap.start, hole.end), broken
    if "\n" in proof and _may_move(text, hole):
        return hole.span, _in_parentheses(text, hole, "", proof)
    return hole.span, _hanging(proof, hole.column)


def _by(
    text: str, command: Command, index: int, proof: str, parts: Sequence[Token], is_closed: bool
) -> tuple[Span, str]:
    """Tactics where a term is due."""
    hole = command.tokens[index]
    if not (is_closed and _stands_alone(command, index)):
        return hole.span, _in_parentheses(text, hole, "by", proof)
    is_one_term = proof.startswith("exact ") and not re.search(r"[\n;]", proof) and parts[1].text != "rfl"
    if is_one_term and command.word(index - 1) == ":=":
        return hole.span, proof.removeprefix("exact ")
    if broken := _on_new_lines(text, command, index, proof):
        return hole.span, "by" + broken
    if "\n" in proof and (_may_move(text, hole) or hole.column > _DEEPEST_HANG):
        return hole.span, _in_parentheses(text, hole, "by", proof)
    return hole.span, f"by {_hanging(proof, hole.column + 3)}"


def _term(text: str, command: Command, index: int, term: str) -> tuple[Span, str]:
    hole = command.tokens[index]
    after = command.tokens[index + 1] if index + 1 < len(command.tokens) else None
    first = index
    if index in tactic_starts(command):
        if (
            command.word(index - 1) != "by"
            or after
            or text[command.tokens[index - 1].end : hole.start].strip()
        ):
            return _tactics(
                text, command, index, "exact" + ("\n  " if "\n" in term else " ") + _hanging(term, 2)
            )
        first -= 1
    span, column = Span(command.tokens[first].start, hole.end), command.tokens[first].column
    if re.fullmatch(r"[\w.']+", term):
        return span, term
    if not (_stands_alone(command, first, index) and _ends_here(after)) or (after and after.text == "|"):
        return span, f"({_hanging(term, column + 1)})"
    gap = Span(command.tokens[first - 1].end, span.start)
    if gap.of(text) == " " and (broken := _on_new_lines(text, command, first - 1, term)):
        return Span(gap.start, span.end), broken
    return span, _hanging(term, column)


def _ends_here(after: Token | None) -> bool:
    return after is None or after.text in CLOSING or (after.starts_line and after.text != "<;>")


def _stands_alone(command: Command, first: int, last: int | None = None) -> bool:
    """Whether these tokens are a whole term, and neither an argument nor applied to one."""
    following = (first if last is None else last) + 1
    if following < len(command.tokens):
        after = command.tokens[following]
        if after.starts_line and after.column >= command.tokens[first].column and after.text not in CLOSING:
            return False
    return command.word(first - 1) in _BEFORE_BARE_TERM


def _on_new_lines(text: str, command: Command, last: int, block: str) -> str:
    """The block on lines of its own after the token `last`, if it needs that and Lean will take it."""
    token = command.tokens[last]
    if "\n" not in block and token.column + len(token.text) + len(block) < _WIDTH:
        return ""
    if last - body_index(command) in (0, 1) and command.word(body_index(command)) == ":=":
        at = token.start if token.starts_line else command.tokens[command.head].start
        column = len(indentation_at(text, at))
    elif command.word(last - 1) in ("(", "⟨", ",") and _bracket_around(command, last) in ("(", "⟨"):
        column = _column_in_brackets(text, token) - 2
    else:
        first = next(at for at in range(last, -1, -1) if command.tokens[at].starts_line or not at)
        while command.word(first) in ("·", ".") and first < last:
            first += 1
        depth = command.depths[last]
        around = {command.word(at) for at in range(first + 1, last) if command.depths[at] <= depth}
        if (
            around & _SETS_COLUMN
            or command.word(first) in ("where", "{", "calc")
            or depth > command.depths[first]
        ):
            return ""
        column = command.tokens[first].column
    return "\n" + textwrap.indent(block, " " * (column + 2))


def _bracket_around(command: Command, index: int) -> str:
    depth = command.depths[index]
    return next((command.word(at) for at in range(index, -1, -1) if command.depths[at] < depth), "")


def _in_parentheses(text: str, hole: Token, opener: str, block: str) -> str:
    """Inside parentheses Lean forgets the indentation around them."""
    if "\n" in block and (_may_move(text, hole) or (opener and hole.column > _DEEPEST_HANG)):
        return f"({opener}\n{textwrap.indent(block, ' ' * _column_in_brackets(text, hole))})"
    opening = f"({opener} " if opener else "("
    return f"{opening}{_hanging(block, hole.column + len(opening))})"


def _column_in_brackets(text: str, token: Token) -> int:
    """A later alternative on the same line must stay to the right of the first one."""
    if "|" in text[token.end : line_end(text, token.end)]:
        return token.column
    return len(indentation_at(text, token.start)) + 4


def _may_move(text: str, hole: Token) -> bool:
    """Filling an earlier hole on the line would shift the first line of this proof against the others."""
    return bool(re.search(r"\b(sorry|admit)\b", text[hole.start - hole.column : hole.start]))


def _hanging(block: str, column: int) -> str:
    """Indents every line but the first."""
    first, *rest = block.split("\n")
    return "\n".join([first, *(line and " " * column + line for line in rest)])
