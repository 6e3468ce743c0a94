"""Adds the exact negation of a statement to a file, as a theorem below the statement's own."""

import asyncio
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.obligation import Declaration, Obligation
from lsp_prover.core.text import Snapshot
from lsp_prover.core.verifier import Negation
from lsp_prover.lean.allow_list import open_policy
from lsp_prover.lean.errors import LeanFailure
from lsp_prover.lean.header import header_of
from lsp_prover.lean.meanings import Analysis
from lsp_prover.lean.pool import Pool
from lsp_prover.lean.project import project_of
from lsp_prover.lean.reading import Constant, Reader, Reading, reader
from lsp_prover.lean.scanner import block_of, declarations, name_parts, scan
from lsp_prover.lean.tokens import read_tokens


@dataclass(frozen=True)
class Stated:
    """A declaration as Lean has read it."""

    source: Reader
    text: str
    """The file, up to the end of the declaration or of its `mutual` block."""
    analysis: Analysis
    constant: Constant | None

    @property
    def is_theorem(self) -> bool:
        return self.constant is not None and self.constant.is_proof

    async def ask(self, handler: str, **more: object) -> object:
        assert self.constant
        return await self.source.ask(
            handler, self.text, open_policy(), {"target": self.constant.name, **more}
        )


async def negation(pool: Pool, snapshot: Snapshot, target: Obligation) -> Negation:
    declaration = target.declaration
    path, text = declaration.path, snapshot[declaration.path]
    await pool.prepare(project_of(path))
    deadline = Deadline.after(pool.settings.check_timeout)
    try:
        async with reader(pool, path, text, deadline, declaration.name_span.end + 1) as source:
            stated = await read_declaration(source, text, declaration)
            if not stated.is_theorem:
                raise CannotRun("no-statement", f"`{declaration.name}` states no proposition to negate.")
            printed = await stated.ask("negation.state")
            included = await included_variables(source, text)
    except LeanFailure as failure:
        raise CannotRun("no-statement", f"`{declaration.name}` could not be negated. {failure}") from None
    statement = printed if isinstance(printed, str) else statement_by_name(declaration)
    end = len(stated.text)
    theorem = negating_theorem(text, declaration, statement, ["sorry"], included)
    after = f"{text[:end]}\n\n{theorem}{text[end:]}"
    hole = next(hole for hole in scan(path, after) if hole.span.end == end + 2 + len(theorem))
    return Negation(snapshot.with_text(path, after), hole)


async def read_declaration(source: Reader, text: str, declaration: Declaration) -> Stated:
    text = text[: block_of(text, declaration).end]
    reading = await source.read(text, open_policy())
    assert isinstance(reading, Reading)
    analysis = await asyncio.to_thread(Analysis, declaration.path, reading, ())
    units = [unit for unit in analysis.units if unit.name == declaration.name and not unit.is_hidden]
    return Stated(source, text, analysis, units[0].main if units else None)


async def included_variables(source: Reader, text: str) -> list[str]:
    """The section variables that a theorem would take as hypotheses, where the reader starts."""
    return list(await source.ask("negation.included", text[: source.start], open_policy(), {}))


def statement_by_name(declaration: Declaration) -> str:
    """For a statement that Lean cannot print so that it reads the same again."""
    return f"type_of% @{declaration.name}"


def negating_theorem(
    text: str, declaration: Declaration, statement: str, proof: Sequence[str], included: Sequence[str]
) -> str:
    stem = "".join(each if each.isalnum() else "_" for each in name_parts(declaration.name)[-1])
    name = f"{stem.strip('_') if stem.isascii() else 'statement'}_is_false"
    while name in text:
        name += "'"
    omit = f"omit {' '.join(included)} in\n" if included else ""
    # In a module, a public statement may not mention a private definition.
    is_module = header_of(text).end and next(read_tokens(text)).text == "module"
    claim = textwrap.indent(f"¬ ({statement})", "    ")
    lines = textwrap.indent("\n".join(proof), "  ")
    return f"{omit}{'private ' if is_module else ''}theorem {name} :\n{claim} := by\n{lines}"


def last_declaration(path: Path, text: str) -> str:
    return declarations(path, text)[-1].name
