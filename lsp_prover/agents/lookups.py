"""The tools that every role has for finding things out. None of them changes anything."""

import asyncio
from collections.abc import Sequence
from typing import Any

from pydantic import Field

from lsp_prover.agents.conversation import Arguments, Tool
from lsp_prover.agents.goal import Goal
from lsp_prover.core.candidate import Accepted, Change, Draft, Permit, Rejected, Unknown
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.obligation import Obligation
from lsp_prover.core.outcome import Counterexample, Refutation
from lsp_prover.core.text import Snapshot
from lsp_prover.core.verifier import Ask, Question


class Search(Arguments):
    """Finds lemmas in the library and the project."""

    query: str
    """Parts of a name, or the shape of a statement."""


class Show(Arguments):
    """Shows a declaration of the library or the project."""

    name: str


class Evaluate(Arguments):
    """Evaluates a closed, pure term."""

    term: str


class Conjecture(Arguments):
    """Looks for counterexamples to lemmas, before you spend effort on them."""

    lemmas: str = Field(min_length=1)
    """Their declarations, each with its proof left open."""


def lookups(goal: Goal) -> list[Tool[Any, Any]]:
    async def ask(kind: Ask, text: str) -> str:
        try:
            question = Question(kind, text)
            return (await goal.verifier.query(goal.snapshot, goal.target, question, goal.check_deadline)).text
        except CannotRun as error:
            return f"This tool is not available: {error}"

    async def test(given: Conjecture) -> str:
        draft = goal.verifier.compose(goal.snapshot, goal.target, Draft("", given.lemmas))
        after = goal.snapshot.apply(draft.edits)
        if not isinstance(verdict := await vet_scaffold(goal, after), Accepted):
            return refusal(verdict)
        names = {declaration.name for declaration in goal.added_in(after)}
        survey = await goal.verifier.obligations(after, goal.target.declaration.path)
        holes = [hole for hole in survey.obligations if hole.declaration.name in names]
        found = zip(holes, await refute_each(goal, after, holes), strict=True)
        said = [f"{hole.declaration.name}: {tested(refutation)}" for hole, refutation in found]
        return "\n".join(said) or "Nothing was left open, so there was nothing to test."

    return [
        Tool("search", Search, lambda given: ask(Ask.SEARCH, given.query)),
        Tool("show", Show, lambda given: ask(Ask.SHOW, given.name)),
        Tool("evaluate", Evaluate, lambda given: ask(Ask.EVALUATE, given.term)),
        Tool("test", Conjecture, test),
    ]


async def vet_scaffold(goal: Goal, after: Snapshot) -> Accepted | Rejected | Unknown:
    """A model's text must pass this before any part of the verifier that does not vet it runs it."""
    added = await asyncio.to_thread(goal.added_in, after)
    names = frozenset(declaration.name for declaration in (goal.target.declaration, *added))
    return await goal.verifier.gate(goal.snapshot, after, Permit(Change.SCAFFOLD, goal.targets, names, True))


async def refute_each(goal: Goal, snapshot: Snapshot, holes: Sequence[Obligation]) -> list[Refutation]:
    limit = asyncio.Semaphore(goal.settings.workers)

    async def refute(hole: Obligation) -> Refutation:
        async with limit:
            return await goal.verifier.refute(snapshot, hole, goal.search_deadline)

    return await asyncio.gather(*map(refute, holes))


def refusal(verdict: Rejected | Unknown) -> str:
    if isinstance(verdict, Unknown):
        return f"The verifier gave no answer: {verdict.reason}"
    return f"Rejected ({verdict.code}): {verdict.reason}"


def tested(refutation: Refutation) -> str:
    warnings = "".join(f" Warning: {finding.message}" for finding in refutation.findings)
    if refutation.counterexample:
        return described(refutation.counterexample) + warnings
    return (refutation.tried or "No counterexample was found.") + warnings


def described(example: Counterexample) -> str:
    verdict = "is FALSE, confirmed by the verifier" if example.confirmed else "may be false (not confirmed)"
    witness = ", ".join(f"{name} = {value}" for name, value in example.witness)
    values = "; ".join(f"`{part}` is {value}" for part, value in example.values)
    return f"the {example.subject} {verdict}{witness and f', for {witness}'}.{values and f' There {values}.'}"
