"""Gathers the guesses at each loop's invariants. A loop's goals include the guesses of those that follow it."""

from collections.abc import Iterator
from dataclasses import replace

from lsp_prover.core.text import Span
from lsp_prover.verus import syntax as s
from lsp_prover.verus.search import terms as t
from lsp_prover.verus.search.execution import Event, Kind
from lsp_prover.verus.search.fronts import Front, Guess, fronts_of
from lsp_prover.verus.search.generalising import (
    guesses_from_calls,
    guesses_from_fact,
    guesses_from_goal,
    newest_instances,
)
from lsp_prover.verus.search.loops import Loops, Setting
from lsp_prover.verus.search.normalising import normal, opened
from lsp_prover.verus.search.numeric_invariants import numeric_guesses
from lsp_prover.verus.search.sequence_invariants import sequence_guesses
from lsp_prover.verus.search.simplifying import simplified
from lsp_prover.verus.search.subject import RESULT
from lsp_prover.verus.search.terms import Term

_MOST_GOALS = 40


class Invariants:
    def __init__(self, loops: Loops) -> None:
        self.loops = loops
        self._guesses: dict[tuple[Span, int], list[Guess]] = {}

    def guesses(self, loop: s.Loop, level: int) -> list[Guess]:
        """Up to the level, those from goals first."""
        if (loop.span, level) not in self._guesses:
            setting, best = self.loops.setting_of(loop), {}
            for guess in sorted(self._all(setting, level), key=lambda each: each.level):
                term = simplified(guess.term) if guess.level <= level else t.TRUE
                if t.is_known(term) and setting.turn.mentions_change(term) and not t.loose_variables(term):
                    best.setdefault(term, Guess(term, int(guess.level)))
            self._guesses[loop.span, level] = list(best.values())
        return self._guesses[loop.span, level]

    def stated(self, loop: s.Loop) -> list[Term]:
        """The invariants that the user wrote."""
        scope = self.loops.setting_of(loop).scope
        written = s.clause_expressions(loop, "invariant", "invariant_except_break")
        return [part for each in written for part in s.conjuncts(normal(each, scope))]

    def _all(self, setting: Setting, level: int) -> Iterator[Guess]:
        fronts = fronts_of(setting) + self._fronts_of_inner_loops(setting)
        goals = [each for each in t.unique(self._goals(setting, level)) if each.level <= level][:_MOST_GOALS]
        for goal in goals:
            for guess in guesses_from_goal(goal.term, setting, fronts):
                yield Guess(
                    guess.term,
                    guess.level + goal.level,
                )
        yield from numeric_guesses(setting)
        yield from sequence_guesses(setting)
        for fact in setting.facts:
            yield from guesses_from_fact(fact, setting, fronts)
        if level:
            by_ghosts = replace(setting, prefers_ghosts=True)
            yield from (Guess(each.term, each.level + 1) for each in sequence_guesses(by_ghosts))
            yield from guesses_from_calls(self._recursive_calls(setting, goals), setting, fronts)

    def _goals(self, setting: Setting, level: int) -> Iterator[Guess]:
        subject, loop, turn = self.loops.subject, setting.loop, setting.turn
        after = self.loops.events_from(subject.statement_at(loop.span)[0].span.end)
        within = self.loops.events_from(loop.body.span.start)
        for event in [*after, *within]:
            tests = [
                each for each in event.path.conditions if turn.mentions_change(each) and t.is_known(each)
            ]
            premise = t.all_of(
                each
                for each in tests
                if event in after and not any(t.occurs(one.term, each) for one in turn.cursors[:1])
            )
            for goal in self._needs(event, setting, level):
                if t.is_known(goal.term) and goal.term not in (t.TRUE, t.FALSE):
                    yield Guess(
                        simplified(t.replaced(t.implies(premise, goal.term), setting.aliases)), goal.level
                    )
        # What a later loop changes is unknown here, but this loop may have to establish it all the same.
        returned = (
            normal(subject.body.tail, subject.scope_at(subject.body.tail.span.start))
            if subject.body.tail
            else RESULT
        )
        if len(subject.loops) > 1:
            yield from (
                Guess(simplified(t.replaced(each, {RESULT: returned})), 1) for each in subject.ensures
            )

    def _needs(self, event: Event, setting: Setting, level: int) -> Iterator[Guess]:
        if event.kind is Kind.GOAL:
            yield Guess(event.claim)
        if event.kind not in (Kind.REACH, Kind.REPEAT) or setting.loop.span.contains(event.span):
            return
        other = self.loops.at(event.span)
        there = self.loops.setting_of(other)
        is_outer = event.kind is Kind.REPEAT
        if not is_outer and other.span.start < setting.loop.span.start:
            return
        start = {there.sweep.counter: there.sweep.start} if there.sweep and not is_outer else {}
        for guess in [*map(Guess, self.stated(other)), *self.guesses(other, level if is_outer else 0)]:
            is_linear = not any(
                isinstance(each, s.Quantifier | s.Call | s.Index) and not t.is_old(each)
                for each in t.subterms(guess.term)
            )
            claim = event.path.value(t.replaced(guess.term, dict(start)))
            if not is_outer:
                yield from (
                    [Guess(claim, 1)]
                    if setting.turn.mentions_change(claim) and not _is_vacuous(claim)
                    else []
                )
                continue
            instances = list(
                newest_instances(
                    claim, {name for each in there.turn.cursors for name in t.variables(each.term)}
                )
            )
            yield from (Guess(each, guess.level) for each in instances)
            if setting.turn.mentions_change(guess.term) and not (is_linear and guess.level):
                yield from (Guess(each, guess.level) for each in t.unique([guess.term, claim]))

    def _fronts_of_inner_loops(self, setting: Setting) -> list[Front]:
        """Where an inner loop stops or starts moves with this loop's counter."""
        counter, found = setting.turn.counter, []
        for inner in (
            each for each in self.loops.subject.loops if self.loops.around(each.span) is setting.loop
        ):
            for cursor in self.loops.setting_of(inner).turn.cursors[:1]:
                if (
                    counter
                    and cursor.stop
                    and t.linear(cursor.stop).parts.get(counter.term) == -counter.direction
                ):
                    edges = [t.plus(cursor.stop, offset) for offset in (1, 0)]
                    found += [Front(-1, edge, setting.on_entry(edge)) for edge in edges]
        return found

    def _recursive_calls(self, setting: Setting, goals: list[Guess]) -> list[Term]:
        claims = [*(each.term for each in goals), *self.loops.subject.ensures, *setting.facts]
        parts = t.unique(part for claim in claims for part in t.subterms(opened(claim, setting.scope)))
        calls = [
            each
            for each in parts
            if (definition := setting.scope.definition_of(each)) and definition.is_recursive
        ]
        return [each for each in calls if t.is_known(each) and not setting.turn.mentions_change(each)][:4]


def _is_vacuous(claim: Term) -> bool:
    if not isinstance(claim, s.Quantifier):
        return False
    ends = [each for each in t.guarded(claim)[0] if isinstance(each, s.Binary)]
    return any(
        low.operator == "<=" and high.operator == "<" and (low.left, low.right) == (high.right, high.left)
        for low in ends
        for high in ends
    )
