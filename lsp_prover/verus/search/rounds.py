"""Searches in rounds, each bolder than the last, until a proof passes Verus or the time is up."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import filterfalse, islice

from lsp_prover.core.candidate import Candidate
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.text import Edit, Snapshot
from lsp_prover.verus import syntax as s
from lsp_prover.verus.compose import above
from lsp_prover.verus.lemmas import Lemma
from lsp_prover.verus.runner import Runner
from lsp_prover.verus.search.additions import Addition, Part, with_descendants
from lsp_prover.verus.search.conjectures import conjectures_about
from lsp_prover.verus.search.experiments import (
    HELPER_FRAME,
    Experiment,
    Failed,
    Plan,
    first_fault,
    helper_text,
    run_experiment,
)
from lsp_prover.verus.search.layout import Layout, indentation_step
from lsp_prover.verus.search.lemma_calls import Callable
from lsp_prover.verus.search.premises import Premises
from lsp_prover.verus.search.proposals import Proposer
from lsp_prover.verus.search.pruning import Pruned, Pruner, Selection
from lsp_prover.verus.search.replay import Solver
from lsp_prover.verus.search.screening import Screen
from lsp_prover.verus.search.subject import Subject
from lsp_prover.verus.search.theory import Definition

_MOST_HELPERS = 8


@dataclass
class Progress:
    """How far the search has got, for the diagnosis."""

    tried: Counter[str] = field(default_factory=Counter)
    """How many proposals each method made."""
    furthest: Pruned | None = None
    plan: Plan | None = None
    obstacle: str = ""


@dataclass
class _Round:
    experiment: Experiment
    helpers: Sequence[Plan]
    proved: dict[Plan, Selection] = field(default_factory=dict)
    """Each after those that it calls."""
    banned: set[str] = field(default_factory=set)
    """The lemmas not to call."""

    def unproved_in(self, proof: Selection) -> list[Plan]:
        called = {each.lemma for each in proof}
        return [each for each in self.helpers if each.name in called and each not in self.proved]


@dataclass
class Search:
    runner: Runner
    snapshot: Snapshot
    layout: Layout
    proposer: Proposer
    premises: Premises
    screen: Screen
    solver: Solver
    deadline: Deadline
    progress: Progress = field(default_factory=Progress)
    unconfirmed: Candidate | None = None
    """The shortest proof so far that Z3 accepts and Verus has not refused."""

    async def run(self) -> Candidate | None:
        """Level 1 adds the other provers and the project's lemmas, and level 2 those of vstd and new ones."""
        for level in (0, 1, 2) if self.layout.subject.loops else (1, 2):
            if proof := await self._round(
                level, await asyncio.to_thread(self._helpers) if level == 2 else []
            ):
                return proof
        return None

    async def _round(self, level: int, helpers: Sequence[Plan]) -> Candidate | None:
        scope = self.layout.subject.scope
        lemmas = (
            [
                *(Callable(_lemma_of(each), scope) for each in helpers),
                *await self.premises.lemmas(library=level == 2),
            ]
            if level
            else []
        )
        plan = Plan(self.layout, await asyncio.to_thread(self.proposer.propose, level, lemmas))
        self.progress.tried |= Counter(
            each.method for each in with_descendants(plan.additions) if each.method
        )
        experiment = await run_experiment(self.runner, self.snapshot, plan, helpers, self.deadline)
        if isinstance(experiment, Failed):
            self.progress.obstacle = experiment.reason
            return None
        found = _Round(experiment, helpers)
        if (proof := await self._proof(plan, found)) is None:
            return None
        if doubtful := await self.premises.unverified({each.lemma for each in proof}):
            # A proof that assumes nothing is worth a second look, but not all the time that is left.
            fallback, found.banned = self.unconfirmed, found.banned | doubtful
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self.deadline.remaining / 2):
                    better = await self._proof(plan, found)
                    proof, fallback = (proof, fallback) if better is None else (better, self.unconfirmed)
            self.unconfirmed = fallback
        self.unconfirmed = await self._confirmed(plan, proof, found.proved)
        return self.unconfirmed

    async def _proof(self, plan: Plan, found: _Round) -> Selection | None:
        """A helper is taken on trust at first, and proved only if the shortest proof still calls it."""
        pruner = Pruner(self.solver, found.experiment.queries[plan], found.experiment.numbers, self.deadline)
        start = plan.layout.subject.function.span.start

        def note(proof: Selection) -> None:
            if plan.layout is self.layout and not found.unproved_in(proof):
                self.unconfirmed = self._candidate(plan, proof, found.proved, shares_context=True)

        while (proof := await self._first_proof(plan, pruner, found.banned)) is not None:
            note(proof)
            proof = await pruner.minimise(proof, note)
            if not plan.layout.subject.is_recursive and not any(each.method == "induction" for each in proof):
                proof -= {each for each in proof if each.part is Part.MEASURE and each.at == start}
            for helper in found.unproved_in(proof):
                if (own := await self._proof(helper, found)) is None:
                    found.banned.add(helper.name)
                    break
                found.proved[helper] = own
            else:
                note(proof)
                return proof
        return None

    async def _first_proof(self, plan: Plan, pruner: Pruner, banned: set[str]) -> Selection | None:
        """Tries all that is safe, then with each group in turn. A lemma tries each under several measures."""
        everything = with_descendants(plan.additions)
        usable = [each for each in everything if each in pruner.numbers and each.lemma not in banned]
        induces = any(each.method == "induction" for each in usable)
        start = plan.layout.subject.function.span.start
        measures = [each for each in usable if each.part is Part.MEASURE and each.at == start and induces]
        for group in dict.fromkeys(["", *(each.group for each in usable)]):
            left_out = set(with_descendants(each for each in usable if each.group not in ("", group)))
            choices: list[Addition | None] = [*measures[: 2 if group else 5]]
            for measure in choices or [None]:
                off = left_out.union(each for each in measures if each is not measure)
                pruned = await pruner.prune(each for each in usable if each not in off)
                if plan.layout is self.layout:
                    self._note(plan, pruned)
                if not pruned.open:
                    return pruned.kept
            # A wrong witness stays wrong, whatever else is added.
            wrong = (
                {each for each in usable if each.method in ("witnesses", "triggers")} - pruned.kept - left_out
            )
            usable = [each for each in usable if each not in wrong]
        return None

    def _note(self, plan: Plan, pruned: Pruned) -> None:
        self.proposer.proved |= {(each.at, each.text) for each in pruned.kept if each.part is Part.INVARIANT}
        if not self.progress.furthest or len(pruned.open) <= len(self.progress.furthest.open):
            self.progress.furthest, self.progress.plan = pruned, plan

    async def _confirmed(
        self, plan: Plan, proof: Selection, helpers: dict[Plan, Selection]
    ) -> Candidate | None:
        """The loops are left isolated if the proof holds that way too."""
        options = [
            self._candidate(plan, proof, helpers, shares_context=each)
            for each in ((False, True) if plan.layout.subject.loops else (False,))
        ]
        reports = await self.runner.run_variants(
            self.snapshot,
            self.layout.path,
            plan.name,
            [each.edits for each in options],
            self.deadline,
            errors=1,
        )
        for option, report in zip(options, reports, strict=True):
            if report.proves(plan.name) and not report.failures and not report.problems:
                return option
        if reports[-1].stopped:
            return options[-1]
        self.progress.obstacle = f"Verus refused the proof that was found: {first_fault(reports[-1])}"
        return None

    def _candidate(
        self, plan: Plan, proof: Selection, helpers: dict[Plan, Selection], *, shares_context: bool
    ) -> Candidate:
        layout, edits = plan.layout, list[Edit]()
        texts = [
            helper_text(each.layout, each.layout.proof(each.additions, helpers[each], shares_context=False))
            for each in _used(proof, helpers)
        ]
        if texts:
            step = indentation_step(layout.text, layout.subject.function)
            edits.append(
                above(
                    layout.path,
                    layout.text,
                    layout.subject.definition.declared,
                    "\n\n".join(texts).replace("    ", step),
                )
            )
        return Candidate(
            (*edits, *layout.proof(plan.additions, proof, shares_context=shares_context)), _label(plan, proof)
        )

    def _helpers(self) -> list[Plan]:
        subject, plans = self.layout.subject, list[Plan]()
        theory = subject.scope.theory
        sources = [
            each
            for definition in self.proposer.recursive_definitions()
            for each in conjectures_about(definition, subject.scope)
        ]
        for source in islice(filterfalse(self.screen.refutes, sources), _MOST_HELPERS):
            text = source.join(HELPER_FRAME)
            helper = Subject(Definition(s.functions(text)[0], theory.module), theory)
            earlier = [
                Callable(_lemma_of(each), subject.scope)
                for each in plans
                if "positive" in each.name or "nonnegative" in each.name
            ]
            plans.append(Plan(Layout(self.layout.path, text, helper), Proposer(helper).propose(1, earlier)))
        return plans


def _used(proof: Selection, helpers: dict[Plan, Selection]) -> list[Plan]:
    """A helper calls only those before it."""
    called, found = {each.lemma for each in proof}, list[Plan]()
    for helper in reversed(helpers):
        if helper.name in called:
            called |= {each.lemma for each in helpers[helper]}
            found.insert(0, helper)
    return found


def _lemma_of(helper: Plan) -> Lemma:
    source = helper.layout.subject.function.header.of(helper.layout.text)
    return Lemma(helper.name, helper.name, "proof", source, "", tuple(s.tokenize(source).texts))


def _label(plan: Plan, proof: Selection) -> str:
    methods = Counter(
        each.method for each in with_descendants(plan.additions) if each in proof and each.method
    )
    count = methods.pop("loop invariants", 0)
    words = [f"{count} loop invariant{'s' * (count > 1)}"] * bool(count) + [
        each for each in methods if each != "decreases"
    ]
    return ", ".join(words[:3] or methods) or "no hint needed"
