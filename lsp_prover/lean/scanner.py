"""Finds the declarations and placeholders of a file, with no process and in linear time."""

import functools
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from lsp_prover.core.errors import CannotRun
from lsp_prover.core.limits import MAX_HOLES
from lsp_prover.core.obligation import Declaration, Obligation, Role
from lsp_prover.core.text import Span
from lsp_prover.lean.commands import DECLARING, KNOWN, PROOFS, TYPES, Command, body_index, commands
from lsp_prover.lean.layout import tactic_starts
from lsp_prover.lean.tokens import NAME, Kind, Token
from lsp_prover.system.files import refuse_oversize

SUMMARIES = {
    Role.PROOF: "This proof is missing.",
    Role.CODE: "This code is missing.",
    Role.SPECIFICATION: "This part of a specification is missing.",
}
_PART = re.compile(r"«[^»]*»|[^.]+")


@dataclass(frozen=True)
class Written:
    """A declaration with its tokens and its surroundings."""

    declaration: Declaration
    command: Command
    namespace: str
    block: Span
    """The `mutual` block that it is in, or else its own span: what Lean elaborates at once."""


def declarations(path: Path, text: str) -> list[Declaration]:
    return [each.declaration for each in _written(path, text) if each.command.keyword in DECLARING]


def scan(path: Path, text: str) -> list[Obligation]:
    found = []
    for each in _written(path, text):
        for index in _placeholders(each.command):
            role = _likely_role(each.command, index)
            span = each.command.tokens[index].span
            found.append(Obligation(path, span, each.declaration, "sorry", SUMMARIES[role], role))
    if len(found) > MAX_HOLES:
        raise CannotRun("too-many-holes", f"{path} has more than {MAX_HOLES:,} holes. Split it.")
    return found


def written_at(path: Path, text: str, offset: int) -> Written:
    """The last declaration that starts at or before the offset."""
    found = _written(path, text)
    index = bisect_right(found, offset, key=lambda each: each.declaration.span.start) - 1
    if index < 0:
        raise CannotRun("no-declaration", f"There is no declaration at this place in {path}.")
    return found[index]


def block_of(text: str, declaration: Declaration) -> Span:
    """The text that must be elaborated to reach a declaration's holes ends here. Helpers go above it."""
    return written_at(declaration.path, text, declaration.span.start).block


def name_parts(name: str) -> list[str]:
    """As Lean prints them: with guillemets only where they are needed."""
    parts = _PART.findall(name)
    return [part[1:-1] if re.fullmatch(f"«(?![^»]*\\.){NAME}»", part) else part for part in parts]


@functools.lru_cache(maxsize=4)
def _written(path: Path, text: str) -> tuple[Written, ...]:
    refuse_oversize(path, text)
    found: list[Written] = []
    scopes: list[str] = []  # One for each part of a namespace; empty for a section.
    mutual: tuple[int, int] | None = None  # Its offset, and how many declarations are before it.
    uses: Counter[str] = Counter()
    for command in commands(text):
        keyword, label = command.keyword, _label(command)
        if keyword == "namespace":
            scopes += label
        elif keyword == "section":
            scopes += [""] * (len(label) or 1)
        elif keyword == "mutual":
            mutual = command.span.start, len(found)
        elif keyword == "end" and mutual:
            block = Span(mutual[0], command.span.end)
            found[mutual[1] :] = [replace(each, block=block) for each in found[mutual[1] :]]
            mutual = None
        elif keyword == "end":
            del scopes[-(len(label) or 1) :]
        elif keyword == "#exit":
            break
        elif keyword in DECLARING or _is_users_command_with_holes(command):
            namespace = ".".join(filter(None, scopes))
            found.append(
                Written(_declaration(path, command, namespace, uses), command, namespace, command.span)
            )
    return tuple(_with_mentions(found))


def _label(command: Command) -> list[str]:
    """The name after `namespace`, `section` or `end`."""
    after = command.tokens[command.head + 1 : command.head + 2]
    return name_parts(after[0].text) if after and after[0].kind is Kind.NAME else []


def _is_users_command_with_holes(command: Command) -> bool:
    return command.keyword not in KNOWN and command.keyword[0] != "#" and any(_placeholders(command))


def _declaration(path: Path, command: Command, namespace: str, uses: Counter[str]) -> Declaration:
    keyword, token = command.tokens[command.head], _name_token(command)
    name = keyword.text
    if token:
        parts = name_parts(token.text)
        name = ".".join(parts[1:] if parts[0] == "_root_" else [*filter(None, [namespace]), *parts])
    uses[name] += 1
    if not token or uses[name] > 1:
        name = f"{name} {uses[name]}"
    end = len(command.tokens) if keyword.text in TYPES else body_index(command)
    statement = Span(keyword.start, command.tokens[end - 1].end)
    return Declaration(name, path, command.span, (token or keyword).span, statement, keyword.text in PROOFS)


def _name_token(command: Command) -> Token | None:
    if command.keyword == "example" or command.keyword not in DECLARING:
        return None
    index = command.head + 1
    if command.word(index) in ("inductive", "abbrev"):
        index += 1
    if (command.word(index), command.word(index + 1)) == ("(", "priority"):
        index = (
            next((at for at in range(index + 1, len(command.depths)) if not command.depths[at]), index) + 1
        )
    is_name = index < len(command.tokens) and command.tokens[index].kind is Kind.NAME
    return command.tokens[index] if is_name else None


def _with_mentions(found: list[Written]) -> Iterator[Written]:
    """A name may be reached through `open` or dot notation, so its last part is what counts."""
    by_last_part: dict[str, list[Written]] = {}
    for each in found:
        by_last_part.setdefault((name_parts(each.declaration.name) or [""])[-1], []).append(each)
    for each in found:
        own = each.declaration
        names = {
            t.text for t in each.command.tokens if t.kind is Kind.NAME and t.start != own.name_span.start
        }
        mentions: set[str] = set()
        for part in {
            part for name in names for part in (name_parts(name) if "«" in name else name.split("."))
        }:
            mentions.update(
                other.declaration.name
                for other in by_last_part.get(part, ())
                if other.block.start <= each.block.start and other is not each
            )
        yield replace(each, declaration=replace(own, mentions=frozenset(mentions)))


def _placeholders(command: Command) -> Iterator[int]:
    quoted_at: int | None = None  # The depth of the syntax quotation that we are in.
    for index in range(command.head + 1, len(command.tokens)):
        word, depth = command.tokens[index].text, command.depths[index]
        if quoted_at is not None:
            quoted_at = quoted_at if depth > quoted_at else None
        elif word == "(" and command.word(index - 1) == "`":
            quoted_at = depth
        elif word == "sorry" or (word == "admit" and index in tactic_starts(command)):
            yield index


def _likely_role(command: Command, index: int) -> Role:
    body = body_index(command)
    is_whole_body = [command.word(at) for at in range(body, index)[:3]] in ([":="], [":=", "by"])
    if index < body and command.word(index - 1) != "by":
        return Role.SPECIFICATION
    if command.keyword in PROOFS:
        return Role.PROOF
    if command.word(body - 1) in ("Prop", "Type"):
        return Role.SPECIFICATION
    return Role.CODE if is_whole_body else Role.PROOF
