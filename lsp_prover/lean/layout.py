"""Tells, from layout alone, which tokens of a command begin a tactic."""

import functools
from dataclasses import dataclass, field

from lsp_prover.lean.commands import Command, is_alternative
from lsp_prover.lean.tokens import words

_OPENS_BLOCK = words("by decreasing_by")
_COMBINATORS = words(
    """· . ( { all_goals any_goals try repeat repeat' repeat1' focus classical unhygienic with_reducible
    with_unfolding_all with_reducible_and_instances fail_if_success"""
)
_EXPECTS_TERM = words(":= , exact refine apply from ⟨ <| $ ↦ :")


@dataclass
class _Level:
    """What is open inside one pair of brackets."""

    blocks: list[int] = field(default_factory=list)
    """The column of each tactic block."""
    alternatives: list[tuple[int, str]] = field(default_factory=list)
    """The column of each group of `|`, and whether it holds `tactics`, `terms` or the choices of `first`."""
    conditionals: list[bool] = field(default_factory=list)
    head: str = ""
    """The first word of the latest tactic."""
    match: str = ""
    """What the alternatives of a `match` that has none yet will hold."""
    arrow: bool = False
    """Whether tactics follow the next `=>`."""
    is_tactic_list: bool = False


@functools.lru_cache(maxsize=8)
def tactic_starts(command: Command) -> frozenset[int]:
    starts: set[int] = set()
    levels = [_Level()]
    opens_block = False
    for index in range(command.head, len(command.tokens)):
        token, before = command.tokens[index], command.word(index - 1)
        del levels[command.depths[index] + 1 :]
        while len(levels) <= command.depths[index]:
            levels.append(_Level(is_tactic_list=before == "[" and command.word(index - 2) == "<;>"))
        level = levels[-1]
        if token.starts_line and not opens_block:
            level.blocks = [column for column in level.blocks if column <= token.column]
            level.alternatives = [group for group in level.alternatives if group[0] <= token.column]
        is_next_line = token.starts_line and token.column in level.blocks and before not in _EXPECTS_TERM
        if opens_block:
            level.blocks.append(token.column)
        if token.text not in ("|", "<;>", "else", "then") and (
            opens_block
            or is_next_line
            or before == "<;>"
            or (before == ";" and level.blocks)
            or (before in ("[", ",") and level.is_tactic_list)
        ):
            starts.add(index)
            level.head, level.arrow = token.text, True
            if is_next_line:
                level.alternatives = [group for group in level.alternatives if group[0] < token.column]
        opens_block = _opens_block(command, index, level, index in starts)
    return frozenset(starts)


def _opens_block(command: Command, index: int, level: _Level, is_tactic: bool) -> bool:
    """Notes what the token opens, and says whether a block of tactics follows it."""
    word = command.word(index)
    if word in ("fun", "λ"):
        level.arrow = False
    elif word == "match":
        level.match = "tactics" if is_tactic else "terms"
    elif word == "if":
        level.conditionals.append(is_tactic)
    elif word in ("then", "else") and level.conditionals:
        return level.conditionals.pop() if word == "else" else level.conditionals[-1]
    elif word == "|" and is_alternative(command, index):
        holds = _alternative(command, index, level)
        level.arrow = holds == "tactics"
        return holds == "first"
    elif word == "=>":
        return level.arrow
    elif word == "in":
        return level.head in ("open", "set_option")
    return word in _OPENS_BLOCK or (is_tactic and word in _COMBINATORS)


def _alternative(command: Command, index: int, level: _Level) -> str:
    token, before = command.tokens[index], command.word(index - 1)
    if before == "with":
        holds = level.match or "tactics"
    elif before in ("first", "intro") and level.head == before:
        holds = "first" if before == "first" else "tactics"
    elif before in ("fun", "λ"):
        holds = "terms"
    elif level.head in ("rcases", "obtain", "rintro") and not token.starts_line:
        return "patterns"
    elif level.alternatives and (not token.starts_line or level.alternatives[-1][0] == token.column):
        return level.alternatives[-1][1]
    else:
        holds = "tactics" if level.blocks and level.head in ("induction", "cases") else "terms"
    level.match = ""
    level.alternatives.append((token.column, holds))
    return holds
