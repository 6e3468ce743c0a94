"""Gathers the ways to decompose one obligation, and keeps those that pass the gate."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from lsp_prover.core.candidate import Accepted, Candidate, Change, Permit, Split
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.obligation import Obligation
from lsp_prover.core.text import Edit, Snapshot
from lsp_prover.verus import compose, probing, scanner
from lsp_prover.verus import syntax as s
from lsp_prover.verus.crate import text_of
from lsp_prover.verus.gate import gate
from lsp_prover.verus.obligations import obligation_of, obligations
from lsp_prover.verus.report import Failure, Kind
from lsp_prover.verus.runner import Runner
from lsp_prover.verus.split import steps
from lsp_prover.verus.split.extracting import Lemma, lemma_for
from lsp_prover.verus.split.facts import confirmed, facts_for, to_confirm
from lsp_prover.verus.split.parts import Answers, Part, assertion, failing_leaves, parts_of, proof_lines
from lsp_prover.verus.split.restating import Goal, brief, goals_of, moved_up
from lsp_prover.verus.split.sites import Home, Site

_MOST_GOALS = 8
_MOST_LEMMAS = 6
_MOST_SPLITS = 8
_NOUNS = {
    Kind.POSTCONDITION: ("postcondition", "where the function returns"),
    Kind.PRECONDITION: ("precondition", "before the call"),
    Kind.INVARIANT_ON_ENTRY: ("invariant", "before the loop"),
    Kind.INVARIANT_NOT_KEPT: ("invariant", "at the end of the loop"),
    Kind.INVARIANT_AT_EXIT: ("invariant", "before the jump"),
    Kind.OVERFLOW: ("bound", "before the arithmetic"),
    Kind.DIVISION_BY_ZERO: ("condition", "before the division"),
}


async def split(runner: Runner, snapshot: Snapshot, target: Obligation, deadline: Deadline) -> list[Split]:
    """Lemmas come first, then the part that fails, then the smaller steps. A lemma of plain linear arithmetic
    comes late: the solver decides those, so it is false, and serves only to show why."""
    path = target.declaration.path
    snapshot = snapshot.with_text(target.path, text_of(snapshot, target.path))
    home = Home(
        snapshot,
        path,
        await asyncio.to_thread(scanner.function_named, snapshot[path], target.declaration.name),
    )
    job = _Job(runner, home, target, deadline)
    goals = await asyncio.to_thread(goals_of, home, target, await job.failure())
    failing, answers = await job.failing(goals[:_MOST_GOALS])
    lemmas, is_promising = await job.lemmas(failing, answers)
    offers = [*(lemmas if is_promising else ()), *await job.assertions(failing, answers)]
    for goal, _ in failing[:1]:
        small = await asyncio.to_thread(lambda goal: [*job.moves(goal), *steps.steps_at(goal)], goal)
        offers += [Split(each, frozenset()) for each in small] + lemmas
        if target.kind == Kind.ASSERTION:
            offers += [Split(each, frozenset()) for each in steps.proof_block(goal.site)]
    distinct = list(dict.fromkeys(offers))
    return [
        passed
        for each in distinct[:_MOST_SPLITS]
        if not deadline.passed and (passed := await job.passed(each))
    ]


@dataclass
class _Job:
    runner: Runner
    home: Home
    target: Obligation
    deadline: Deadline

    @property
    def noun(self) -> str:
        default = "goal" if self.target.kind == scanner.PLACEHOLDER else "assertion"
        return next((noun for kind, (noun, _) in _NOUNS.items() if kind == self.target.kind), default)

    async def failure(self) -> Failure | None:
        home, target = self.home, self.target
        unwritten = {each.name for each in s.functions(home.text) if scanner.unwritten_body(each.item)}
        report = await self.runner.run(home.snapshot, home.path, self.deadline, masked=unwritten)
        for failure in report.failures_of(home.declared.name):
            same = obligation_of(failure, target.declaration, home.text)
            if (same.span, same.kind, same.goal) == (target.span, target.kind, target.goal):
                return failure
        return None

    async def ask(self, questions: Sequence[tuple[Site, Part, s.Expression]]) -> list[bool | None]:
        home = self.home
        edits = [site.edits(part.framed([probing.question(claim)])) for site, part, claim in questions]
        return await probing.answers(
            self.runner, home.snapshot, home.path, home.declared.name, edits, self.deadline
        )

    async def failing(self, goals: list[Goal]) -> tuple[list[tuple[Goal, Part]], Answers]:
        """The goals that really fail, each with its parts, and which of those hold."""
        trees = await asyncio.to_thread(
            lambda: [(each, parts_of(each.claim, each.site.scope)) for each in goals]
        )
        questions = [(goal.site, part, part.claim) for goal, tree in trees for part in tree.every()]
        answers = dict(zip((part for _, part, _ in questions), await self.ask(questions), strict=True))
        return [(goal, tree) for goal, tree in trees if answers[tree] is False], answers

    async def assertions(self, failing: list[tuple[Goal, Part]], answers: Answers) -> list[Split]:
        def offer(label: str, lines: Sequence[tuple[Site, list[str]]]) -> Split:
            return Split(
                Candidate(tuple(edit for site, some in lines for edit in site.edits(some)), label),
                frozenset(),
            )

        found, leaves = [], [leaf for _, tree in failing for leaf in failing_leaves(tree, answers)]
        if any(leaf.frames for leaf in leaves):
            what = (
                f"the part that fails: {brief(leaves[0].claim, self.home)}"
                if len(leaves) == 1
                else f"the {len(leaves)} parts that fail"
            )
            lines = [
                (goal.site, proof_lines(tree, answers, lambda leaf: assertion(leaf.claim)))
                for goal, tree in failing
            ]
            found.append(offer(f"Split the {self.noun} down to {what}", lines))
        where = next((where for kind, (_, where) in _NOUNS.items() if kind == self.target.kind), "")
        if failing and where:
            lines = [(goal.site, assertion(goal.claim)) for goal, _ in failing]
            found.append(offer(f"Assert the {self.noun} {where}", lines))
        bounds = [(goal.site, tree, each) for goal, tree in failing[:1] for each in steps.index_bounds(goal)]
        for (site, _, bound), holds in zip(bounds, await self.ask(bounds), strict=True):
            if holds is False and not site.replaces:
                found.append(
                    offer(
                        f"Assert that the index is in range: {brief(bound, self.home)}",
                        [(site, assertion(bound))],
                    )
                )
        return found

    def moves(self, goal: Goal) -> list[Candidate]:
        return list(steps.steps_up(goal)) if self.target.kind == Kind.ASSERTION else []

    async def lemmas(self, failing: list[tuple[Goal, Part]], answers: Answers) -> tuple[list[Split], bool]:
        """At most one way, and whether a proof could do more for its lemmas than the solver has done."""
        # More is known before a run of assignments than after it: a loop's invariants still hold there.
        earlier = [_before_assignments(goal) for goal, _ in failing]
        if any(new is not old for new, (old, _) in zip(earlier, failing, strict=True)):
            failing, answers = await self.failing(earlier)
        leaves = [(goal.site, leaf) for goal, tree in failing for leaf in failing_leaves(tree, answers)]
        if not 0 < len(leaves) <= _MOST_LEMMAS or self._is_whole_lemma(*leaves[0]):
            return [], False
        facts = {leaf: facts_for(site, leaf) for site, leaf in leaves}
        asked = [(site, leaf, claim) for site, leaf in leaves for claim in to_confirm(facts[leaf], leaf)]
        holds = dict(zip(((leaf, claim) for _, leaf, claim in asked), await self.ask(asked), strict=True))
        lemmas: dict[Part, Lemma] = {}
        taken, own = set(s.tokenize(self.home.text).texts), self.home.function.name
        article = "its" if self.noun in ("postcondition", "goal") else "one"
        purpose = f"What `{own}` needs for {article} {self.noun}."
        for number, (site, leaf) in enumerate(leaves, 1):
            stem = f"lemma_{own.removeprefix('lemma_')}_step{number if len(leaves) > 1 else ''}"
            verdicts = {claim: verdict for (part, claim), verdict in holds.items() if part is leaf}
            known = confirmed(site, leaf, facts[leaf], verdicts)
            lemma = (
                None if known is None else lemma_for(site, leaf, known, s.fresh_name(stem, taken), purpose)
            )
            if lemma is None:
                return [], False
            lemmas[leaf] = lemma
        source = "\n\n".join(each.source for each in lemmas.values())
        edits: list[Edit] = [compose.above(self.home.path, self.home.text, self.home.declared, source)]
        for goal, tree in failing:
            edits += goal.site.edits(proof_lines(tree, answers, lambda leaf: [lemmas[leaf].call]))
        what = (
            f"a lemma: {brief(leaves[0][1].claim, self.home)}"
            if len(leaves) == 1
            else f"{len(leaves)} lemmas"
        )
        names = frozenset("::".join([*self.home.declared.module, each.name]) for each in lemmas.values())
        offer = Split(Candidate(tuple(edits), f"Extract {what}"), names)
        return [offer], not any(each.is_decided for each in lemmas.values())

    def _is_whole_lemma(self, site: Site, leaf: Part) -> bool:
        """Lifting that would only give the same goal another name."""
        function = self.home.function
        promised = s.conjunction(s.clause_expressions(function, "ensures"))
        return function.mode == "proof" and site.holder is function.body and leaf.claim == promised

    async def passed(self, offer: Split) -> Split | None:
        """With just the declarations that it leaves open."""
        before, name = self.home.snapshot, self.home.declared.name
        after, names = before.apply(offer.candidate.edits), offer.open | {name}
        permit = Permit(Change.SCAFFOLD, (self.target,), names, may_assume=True)
        if not isinstance(await gate(self.runner, before, after, permit), Accepted):
            return None
        left = (await obligations(self.runner, after, self.home.path)).obligations
        if offer.open:
            had = (await obligations(self.runner, before, self.home.path)).obligations
            calls = tuple(f"{each.rpartition('::')[2]}(" for each in offer.open)
            is_unmet = any(each.span.of(text_of(after, each.path)).startswith(calls) for each in left)
            if is_unmet or self._alike(left) >= self._alike(had):
                return None
        return Split(offer.candidate, frozenset(each.declaration.name for each in left) & names)

    def _alike(self, found: Sequence[Obligation]) -> int:
        key = (self.target.declaration.name, self.target.kind, self.target.goal)
        return sum((each.declaration.name, each.kind, each.goal) == key for each in found)


def _before_assignments(goal: Goal) -> Goal:
    while (
        (moved := moved_up(goal))
        and isinstance(moved[1], s.Do)
        and isinstance(moved[1].expression, s.Assign)
        and not goal.site.replaces
    ):
        goal = moved[0]
    return goal
