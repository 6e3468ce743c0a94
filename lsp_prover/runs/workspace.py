"""A run's private workspace: the user's text, untouched, and a graph of what agents want to add to it.

Text is only ever rendered from this graph. So dropping a lemma or a proof is an edit to plain data, two
results merge without offsets, and the user's statements cannot drift.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from lsp_prover.core.graphs import reachable
from lsp_prover.core.obligation import Obligation
from lsp_prover.core.outcome import Counterexample, Diagnosis, Outcome, Status
from lsp_prover.core.text import Edit, Snapshot, Span


class Stage(StrEnum):
    """What happens next to an open node."""

    NEW = "new"
    """It gets the searches that cost nothing."""
    READY = "ready"
    """It gets a worker."""
    WAITING = "waiting"
    """Nothing, until the coordinator says so."""


@dataclass(frozen=True)
class Node:
    """One of the user's obligations, or a generated declaration."""

    name: str
    home: str
    """The target above which it stands. A target is its own home."""
    statement: str
    stub: str
    """Its declaration with the proof open."""
    text: str = ""
    """Its declaration with a proof, which may lean on open nodes. Empty while it has none."""
    imports: tuple[str, ...] = ()
    """Lines that it needs outside any declaration."""
    stated_with: tuple[str, ...] = ()
    """The generated nodes that its statement names."""
    uses: tuple[str, ...] = ()
    """The generated nodes that its proof names."""
    offered: tuple[str, ...] = ()
    """Open lemmas that its prover may lean on."""
    assumes: tuple[str, ...] = ()
    """The user's open declarations that its proof may lean on."""
    idea: str = ""
    is_proof: bool = True
    targets: tuple[Obligation, ...] = ()
    """The user's obligations that it stands for, in the base text. Empty for a generated node."""
    stage: Stage = Stage.NEW
    diagnosis: Diagnosis | None = None
    counterexample: Counterexample | None = None
    landed: Status | None = None
    """Set once it has gone out in an outcome. If that held a proof, the base text now has it."""

    @property
    def short_name(self) -> str:
        return re.split(r"\.|::", self.name)[-1]

    @property
    def shape(self) -> str:
        """Its statement without its name or layout."""
        return "".join(re.split(rf"\b{re.escape(self.short_name)}", self.statement, maxsplit=1)[-1].split())

    @property
    def is_refuted(self) -> bool:
        return self.counterexample is not None and self.counterexample.confirmed

    def reopened(self, stage: Stage = Stage.READY) -> "Node":
        return replace(self, text="", uses=(), assumes=(), stage=stage)


@dataclass(frozen=True)
class Workspace:
    base: Snapshot
    nodes: Mapping[str, Node]

    def __getitem__(self, name: str) -> Node:
        return self.nodes[name]

    def with_nodes(self, *nodes: Node) -> "Workspace":
        return replace(self, nodes={**self.nodes, **{node.name: node for node in nodes}})

    def without(self, names: Iterable[str]) -> "Workspace":
        gone = set(names)
        return replace(self, nodes={name: node for name, node in self.nodes.items() if name not in gone})

    def anchor(self, name: str) -> Obligation:
        """The obligation above which the node stands."""
        return self[self[name].home].targets[0]

    def path(self, name: str) -> Path:
        return self.anchor(name).declaration.path

    def place(self, name: str) -> tuple[Path, int]:
        return self.path(name), self.anchor(name).declaration.span.start

    def can_see(self, name: str, other: str) -> bool:
        return self.path(name) == self.path(other) and self.place(other) <= self.place(name)

    @property
    def unfinished(self) -> list[Node]:
        return [node for node in self.nodes.values() if node.targets and node.landed is None]

    def children(self, name: str, *, offered: bool = True) -> list[str]:
        node = self[name]
        names = (*node.stated_with, *node.uses, *(node.offered if offered and not node.text else ()))
        return [child for child in dict.fromkeys(names) if child in self.nodes]

    def below(self, names: Iterable[str], *, offered: bool = False) -> list[str]:
        """These nodes and all that they rest on, each after what it needs, less what has landed."""
        seen: set[str] = set()
        order: list[str] = []

        def visit(name: str) -> None:
            if name not in seen and name in self.nodes and self[name].landed is None:
                seen.add(name)
                for child in self.children(name, offered=offered):
                    visit(child)
                order.append(name)

        for name in names:
            visit(name)
        return order

    def open_below(self, name: str) -> list[str]:
        return [other for other in self.below([name]) if not self[other].text]

    def above(self, name: str) -> list[str]:
        """The nodes that rest on this one, the nearest first."""
        return reachable([name], lambda child: self.parents[child])[1:]

    @cached_property
    def parents(self) -> Mapping[str, list[str]]:
        parents: dict[str, list[str]] = {name: [] for name in self.nodes}
        for name in self.nodes:
            for child in self.children(name):
                parents[child].append(name)
        return parents

    @cached_property
    def needed(self) -> list[str]:
        """What the unfinished targets rest on, themselves included."""
        return self.below((node.name for node in self.unfinished), offered=True)

    def status(self, name: str) -> Status:
        node = self[name]
        if node.landed is not None:
            return node.landed
        if node.is_refuted:
            return Status.REFUTED
        return Status.OPEN if self.open_below(name) else Status.PROVED

    def assumptions(self, name: str) -> list[str]:
        return sorted({lemma for other in (name, *self.below([name])) for lemma in self[other].assumes})

    def usable_by(self, name: str) -> list[str]:
        """The generated nodes that a worker on this one sees: what is proved, and what it was offered."""
        barred = {name, *self.above(name)}
        proved = [
            other
            for other, node in self.nodes.items()
            if not node.targets and self.can_see(name, other) and self.status(other) is Status.PROVED
        ]
        offered = [other for other in self[name].offered if other in self.nodes]
        sound = [
            other
            for other in (*proved, *offered)
            if not any(part in barred or self[part].is_refuted for part in self.below([other]))
        ]
        return self.below([*self[name].stated_with, *sound])

    def after(self, outcome: Outcome) -> "Workspace":
        """With the outcome's edits made part of the base text."""
        edits = outcome.candidate.edits if outcome.candidate else ()
        nodes = {
            name: replace(node, targets=tuple(moved(t, edits) for t in node.targets))
            if node.targets
            else node
            for name, node in self.nodes.items()
        }
        return Workspace(self.base.apply(edits), nodes)


def target_nodes(
    snapshot: Snapshot,
    targets: Sequence[tuple[Obligation, Diagnosis | None]],
    stage: Stage,
    taken: Collection[str] = (),
) -> list[Node]:
    nodes: dict[str, Node] = {}
    for target, diagnosis in targets:
        declaration = target.declaration
        name, count = declaration.name, 1
        if target.shares_job and name in nodes and nodes[name].targets[0].declaration == declaration:
            nodes[name] = replace(nodes[name], targets=(*nodes[name].targets, target))
            continue
        while name in nodes or name in taken:
            count += 1
            name = f"{declaration.name} (hole {count})"
        text = snapshot[declaration.path]
        statement, stub = declaration.statement.of(text), declaration.span.of(text)
        nodes[name] = Node(name, name, statement, stub, targets=(target,), stage=stage, diagnosis=diagnosis)
    return list(nodes.values())


def moved(target: Obligation, edits: Sequence[Edit]) -> Obligation:
    """Where an obligation stands after edits that leave its own hole alone."""

    def move(path: Path, span: Span) -> Span:
        growth = [(e.span, len(e.text) - (e.span.end - e.span.start)) for e in edits if e.path == path]
        start = span.start + sum(by for at, by in growth if at.end <= span.start)
        end = span.end + sum(by for at, by in growth if at.start < span.end and at.end <= span.end)
        return Span(start, max(start, end))

    old = target.declaration
    spans = {part: move(old.path, getattr(old, part)) for part in ("span", "name_span", "statement")}
    declaration = replace(old, **spans)  # type: ignore[arg-type]
    return replace(target, span=move(target.path, target.span), declaration=declaration)
