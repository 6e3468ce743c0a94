"""A plan, and the checks on it that need neither a model nor the verifier."""

from collections.abc import Collection
from graphlib import CycleError, TopologicalSorter
from typing import Literal

from pydantic import Field

from lsp_prover.agents.conversation import Arguments


class PlannedLemma(Arguments):
    name: str
    source: str
    """Exactly one declaration, with no comment: a lemma with its proof left open, or a whole definition."""
    idea: str
    """How to prove it, in a sentence or two. The user sees this as its comment."""
    depends_on: tuple[str, ...] = ()
    """The plan's lemmas and definitions that it needs."""
    difficulty: Literal["routine", "moderate", "hard"]
    key_step: bool = False


class Citation(Arguments):
    name: str
    signature: str = ""
    """Its statement as you rely on it."""


class Plan(Arguments):
    """Proposes a plan. It is checked mechanically at once, and then judged."""

    strategy: str
    """The route in a few sentences."""
    lemmas: tuple[PlannedLemma, ...] = Field(min_length=1, max_length=20)
    uses: tuple[str, ...] = Field(min_length=1)
    """The lemmas from which the target follows directly."""
    assembly: str
    """How it follows from them."""
    citations: tuple[Citation, ...] = ()
    """Library results that the plan rests on."""
    doubts: str = ""
    revives: str = ""
    """If this repeats a route that failed: what is different now."""

    def in_order(self) -> list[PlannedLemma]:
        """Each after what it depends on."""
        by_name = {lemma.name: lemma for lemma in self.lemmas}
        order = TopologicalSorter({lemma.name: lemma.depends_on for lemma in self.lemmas}).static_order()
        return [by_name[name] for name in order if name in by_name]


def graph_fault(plan: Plan, existing: Collection[str]) -> str:
    """Why the plan's graph is not rooted, acyclic and free of orphans; empty if it is."""
    needs = {lemma.name: lemma.depends_on for lemma in plan.lemmas}
    if len(needs) < len(plan.lemmas):
        return "Two lemmas have one name."
    named = {*plan.uses, *(name for names in needs.values() for name in names)}
    if unknown := sorted(named - needs.keys() - set(existing)):
        return (
            f"Neither in the plan nor in the file: {', '.join(unknown)}. Library results go in `citations`."
        )
    try:
        plan.in_order()
    except CycleError as error:
        return f"The lemmas depend on each other in a circle: {' → '.join(error.args[1])}."
    # With no cycle, a lemma is reached from the target exactly if every lemma is named by something.
    if orphans := sorted(needs.keys() - named):
        return f"Nothing uses {', '.join(orphans)}. List each in `uses` or a `depends_on`, or drop it."
    return ""
