"""Places in a function where proof can be written, and the edits that put it there."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from lsp_prover.core.text import Edit, Snapshot, Span, indentation_at, line_start
from lsp_prover.verus import syntax as s
from lsp_prover.verus.crate import crate_of
from lsp_prover.verus.search.scope import Scope
from lsp_prover.verus.search.subject import Subject
from lsp_prover.verus.search.theory import Definition, theory_of


@dataclass(frozen=True, eq=False)
class Home:
    """The function that is being split."""

    snapshot: Snapshot
    path: Path
    declared: s.Declared[s.Function]

    @property
    def text(self) -> str:
        return self.snapshot[self.path]

    @property
    def function(self) -> s.Function:
        return self.declared.item

    @cached_property
    def subject(self) -> Subject:
        theory = theory_of(crate_of(self.snapshot, self.path), self.path, self.declared)
        return Subject(Definition(self.declared, theory.module, self.path), theory)


@dataclass(frozen=True, eq=False)
class Site:
    home: Home
    holder: s.Block | s.Arm
    index: int = 0
    """How many of the block's statements come before it."""
    replaces: bool = False
    """Whether the statement after it, a placeholder, is to go."""

    @property
    def statements(self) -> tuple[s.Statement, ...]:
        return self.holder.statements if isinstance(self.holder, s.Block) else ()

    @property
    def offset(self) -> int:
        if isinstance(self.holder, s.Arm):
            return self.holder.body.span.start
        is_last = self.index == len(self.statements)
        return self.holder.span.end - 1 if is_last else self.statements[self.index].span.start

    @property
    def scope(self) -> Scope:
        return self.home.subject.scope_at(self.offset)

    @property
    def ancestors(self) -> list[s.Node]:
        """From the function down to its holder."""
        path = s.path_to(self.home.function, self.holder.span)
        return path[: next((at for at, node in enumerate(path) if node is self.holder), len(path)) + 1]

    def edits(self, lines: list[str]) -> list[Edit]:
        """`lines` are statements of a proof, indented by `s.STEP`."""
        text, path, at = self.home.text, self.home.path, self.offset
        lines, step = self._as_proof(lines), "\t" if "\n\t" in self.home.function.span.of(text) else s.STEP
        lines = [step * ((len(line) - len(line.lstrip())) // len(s.STEP)) + line.lstrip() for line in lines]
        margin = indentation_at(text, at)
        if isinstance(self.holder, s.Arm):
            at = text.rindex("=>", self.holder.span.start, at) + len("=>")
            opening = "".join(f"\n{margin}{step}{line}" for line in lines)
            end = Span(self.holder.span.end, self.holder.span.end)
            return [
                Edit(path, Span(at, at + (text[at] == " ")), f" {{{opening}\n{margin}{step}"),
                Edit(path, end, f"\n{margin}}}"),
            ]
        starts_line = not text[line_start(text, at) : at].strip()
        if self.index < len(self.statements):
            joint = f"\n{margin}" if starts_line else " "
            lines = lines if starts_line else [line.strip() for line in lines]
            if self.replaces:
                return [Edit(path, self.statements[self.index].span, joint.join(lines))]
            return [Edit(path, Span(at, at), "".join(line + joint for line in lines))]
        block = "".join(f"{margin}{step}{line}\n" for line in lines)
        at = line_start(text, at) if starts_line else at
        edits = [Edit(path, Span(at, at), block if starts_line else f"\n{block}{margin}")]
        if self.holder.tail and not text[: self.holder.tail.span.end].endswith("}"):
            end = Span(self.statements[-1].span.end, self.statements[-1].span.end)
            edits.insert(0, Edit(path, end, ";"))
        return edits

    def _as_proof(self, lines: list[str]) -> list[str]:
        is_ghost = self.home.function.mode != "exec" or any(
            isinstance(node, s.Assert | s.AssertForall)
            or (isinstance(node, s.Block) and node.kind.startswith("proof"))
            for node in self.ancestors
        )
        in_verus = self.home.declared.in_verus
        if is_ghost or (in_verus and all(line.startswith(("assert", "reveal", "}", " ")) for line in lines)):
            return lines
        return ["proof {" if in_verus else "proof! {", *indented(lines), "}"]


def indented(lines: list[str]) -> list[str]:
    return [s.STEP + line for line in lines]


def site_before(home: Home, span: Span) -> Site | None:
    """Just before the statement or the arm that holds the span."""
    path = s.path_to(home.function, span)
    for parent, node in reversed(list(pairwise(path))):
        if isinstance(parent, s.Block) and isinstance(node, s.Statement):
            return Site(home, parent, next(at for at, each in enumerate(parent.statements) if each is node))
        if isinstance(parent, s.Arm) and node is parent.body and not isinstance(node, s.Block):
            return Site(home, parent)
    return None


def site_at_end(home: Home, block: s.Block) -> Site:
    return Site(home, block, len(block.statements))
