"""Has the probe read a text command by command, and gives its report as plain data.

The text is read from a state that a document has saved, and never becomes a document itself. So a text
that nobody has vetted runs only as far as the policy lets it. See probe/ProbeReader.lean.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.positions import LineIndex
from lsp_prover.core.text import Span
from lsp_prover.lean.allow_list import Fact, Policy
from lsp_prover.lean.errors import ProbeFailed
from lsp_prover.lean.header import header_of
from lsp_prover.lean.pool import Pool
from lsp_prover.lean.project import Project
from lsp_prover.lean.scanner import declarations, written_at
from lsp_prover.lean.worker import Document


@dataclass(frozen=True)
class Sorry:
    offset: int | None
    """Of the placeholder that it came from, if that is in this file."""
    goal: str
    """Tells apart the goals of one declaration."""


@dataclass(frozen=True)
class Constant:
    """See `Description` in probe/ProbeConstants.lean."""

    name: str
    label: str
    offset: int | None
    generated: bool
    kind: str
    is_proof: bool
    is_specification: bool
    shape: str
    names: tuple[str, ...]
    signature: str
    signature_names: tuple[str, ...]
    uses: tuple[str, ...]
    sorries: tuple[Sorry, ...]
    instance_of: str | None
    shown: str
    in_package: bool = True

    def lacks(self, row: str) -> bool:
        """Whether a `sorry`, or an `error`, stands for something in it that is not a proof."""
        return f";{row};" in f";{self.shape}"


@dataclass(frozen=True)
class Step:
    """One command."""

    span: Span
    facts: tuple[Fact, ...]
    errors: tuple[tuple[int, str], ...]
    constants: tuple[Constant, ...]


@dataclass(frozen=True)
class Reading:
    text: str
    start: int
    steps: tuple[Step, ...]
    constants: Mapping[str, Constant]
    """Those of the steps, and the earlier ones that they mean or that make them rest on an axiom."""
    replaced: Mapping[str, str]
    """The constant that is compiled in place of another."""
    metaprograms: tuple[str, ...]
    """Imported modules of the package that define one."""

    @property
    def facts(self) -> list[Fact]:
        return [fact for step in self.steps for fact in step.facts]


class Reader:
    """Reads texts that are the same as the document's up to `start`."""

    def __init__(self, document: Document, start: int, header_end: int, deadline: Deadline) -> None:
        self.start = start
        self._document = document
        self._header_end = header_end
        self._deadline = deadline

    async def read(
        self, text: str, policy: Policy, *, stop: int | None = None, audit: bool = False
    ) -> Reading | Fact:
        """The commands that begin before `stop`, or else the fact at which the policy stopped the reader."""
        answer = await self.ask("reader.read", text, policy, {"audit": audit}, stop=stop)
        if "stopped" in answer:
            return Fact(**answer["stopped"])
        return await asyncio.to_thread(_reading, text, self.start, answer)

    async def ask(
        self, handler: str, text: str, policy: Policy, more: Mapping[str, object], *, stop: int | None = None
    ) -> Any:
        """Calls a handler that begins by reading the text."""
        sent = f" {text[1:]}" if text.startswith("\ufeff") else text
        request = {
            "text": sent,
            "start": _bytes(sent[: self.start]),
            "afterHeader": self.start == self._header_end,
            "stop": _bytes(sent[:stop]),
            "policy": policy,
            "audit": False,
            "package": package_folder(self._document.project),
            **more,
        }
        offset = 0 if request["afterHeader"] else self.start
        try:
            return await self._document.at_command(offset, handler, request, self._deadline)
        except ProbeFailed as failure:
            # The scanner does not know the user's own commands, and can mistake where one begins.
            if request["afterHeader"] or str(failure) != "no command begins here":
                raise
        self.start = self._header_end
        return await self.ask(handler, text, policy, more, stop=stop)


@asynccontextmanager
async def reader(
    pool: Pool, path: Path, text: str, deadline: Deadline, same_until: int = 0
) -> AsyncIterator[Reader]:
    """A reader for texts that are as `text` is, which is the user's, up to `same_until`."""
    header_end = header_of(text).end
    safe = await asyncio.to_thread(_last_safe_start, path, text, same_until)
    start, upto = safe or (header_end, 0)
    async with pool.open(path, text, deadline, upto=upto) as document:
        yield Reader(document, start, header_end, deadline)


def package_folder(project: Project) -> str | None:
    """The package's own compiled modules are under this folder. A lone file has none."""
    return f"{project.root.resolve()}{os.sep}" if project.uses_lake else None


def _last_safe_start(path: Path, text: str, same_until: int) -> tuple[int, int] | None:
    """Where a declaration begins and where its name ends.

    New text can carry on the command above it, so that command must be read again too. Once a declaration
    has got past its name, nothing that follows can.
    """
    for declaration in reversed(declarations(path, text) if same_until else ()):
        if declaration.name_span.end < same_until:
            block = written_at(path, text, declaration.span.start).block
            return block.start, declaration.name_span.end
    return None


def _bytes(text: str) -> int:
    return len(text.encode("utf-8", "replace"))


def _reading(text: str, start: int, answer: Mapping[str, Any]) -> Reading:
    lines = LineIndex(text)

    def offset(position: Mapping[str, int]) -> int:
        return lines.offset(position["line"] - 1, position["column"])

    def constant(said: Mapping[str, Any], *, in_package: bool = True) -> Constant:
        return Constant(
            said["name"],
            said["label"],
            said["position"] and offset(said["position"]),
            said["generated"],
            said["kind"],
            said["isProof"],
            said["isSpecification"],
            said["shape"],
            tuple(said["names"]),
            said["signature"],
            tuple(said["names"][: said["signatureNames"]]),
            tuple(said["uses"]),
            tuple(Sorry(s["position"] and offset(s["position"]), s["goal"]) for s in said["sorries"]),
            said["instanceOf"],
            said["shown"],
            in_package,
        )

    steps = tuple(
        Step(
            Span(offset(step["start"]), offset(step["stop"])),
            tuple(Fact(**fact) for fact in step["facts"]),
            tuple((offset(position), message) for position, message in step["errors"]),
            tuple(map(constant, step["constants"])),
        )
        for step in answer["steps"]
    )
    earlier = [constant(said, in_package=inside) for said, inside in answer["earlier"]]
    constants = {each.name: each for each in [*earlier, *(c for step in steps for c in step.constants)]}
    return Reading(text, start, steps, constants, dict(answer["replaced"]), tuple(answer["metaprograms"]))
