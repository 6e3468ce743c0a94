"""Gathers guesses at each loop's invariants. A loop's goals include the guesses of those that follow it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product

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
from lsp_prover.verus.search.ranges import is_evident
from lsp_prover.verus.search.sequence_invariants import sequence_guesses
from lsp_prover.verus.search.simplifying import element_of, simplified
from lsp_prover.verus.search.subject import RESULT
from lsp_prover.verus.search.terms import Term
from lsp_prover.verus.search.writing import text_of

_MOST_GOALS = 40
_MOST_GUESSES = (36, 70, 100)

Test = Callable[[s.Loop, str], set[bool | None]]
"""The values that a claim takes at the head of a loop, in runs of the function."""


class Invariants:
    def __init__(self, loops: Loops, test: Test) -> None:
        self.loops, self._test = loops, test
        self._found: dict[tuple[Span, int], dict[str, Guess]] = {}

    def guesses(self, loop: s.Loop, level: int) -> dict[str, Guess]:
        """By their text: those up to the level that no test refutes. Those from goals come first."""
        if (loop.span, level) not in self._found:
            found = sorted(self._screened(self.loops.setting_of(loop), level), key=lambda pair: pair[1].level)
            self._found[loop.span, level] = dict(found[: _MOST_GUESSES[level]])
        return self._found[loop.span, level]

    def stated(self, loop: s.Loop) -> list[Term]:
        """The invariants that the user wrote."""
        scope = self.loops.setting_of(loop).scope
        written = s.clause_expressions(loop, "invariant", "invariant_except_break")
        return [part for each in written for part in s.conjuncts(normal(each, scope))]

    def _screened(self, setting: Setting, level: int) -> Iterator[tuple[str, Guess]]:
        seen: set[object] = set(map(_essence, self.stated(setting.loop)))
        for guess in sorted(self._all(setting, level), key=lambda each: each.level):
            if guess.level > level + guess.is_provisional:
                continue
            term = simplified(guess.term)
            if _essence(term) in seen or not _is_worth_stating(term, setting):
                continue
            text = text_of(term, setting.scope)
            verdicts = self._test(setting.loop, text) if text and text not in seen else {False}
            seen |= {text, _essence(term)}
            # One that has a value only at times reads past the end of something.
            rank = guess.level + (verdicts == {True, None}) - (guess.is_provisional and verdicts == {True})
            if False not in verdicts and rank <= level:
                yield text, Guess(term, max(rank, 0))

    def _all(self, setting: Setting, level: int) -> Iterator[Guess]:
        fronts = fronts_of(setting) + self._fronts_of_inner_loops(setting)
        goals = [each for each in t.unique(self._goals(setting, level)) if each.level <= level][:_MOST_GOALS]
        for goal in goals:
            for guess in guesses_from_goal(goal.term, setting, fronts):
                yield replace(guess, level=guess.level + goal.level)
        if outer := self.loops.around(setting.loop.span):
            yield from map(Guess, self.stated(outer))
            yield from self.guesses(outer, level).values()
        yield from numeric_guesses(setting)
        yield from sequence_guesses(setting)
        for fact in setting.facts:
            yield from guesses_from_fact(fact, setting, fronts)
        yield from guesses_from_calls(self._recursive_calls(setting, goals), setting, fronts)
        if level > 1:
            yield from (
                Guess(each.term, 2) for each in sequence_guesses(replace(setting, prefers_ghosts=True))
            )

    def _goals(self, setting: Setting, level: int) -> Iterator[Guess]:
        subject, loop, turn = self.loops.subject, setting.loop, setting.turn
        after = self.loops.events_from(subject.statement_at(loop.span)[0].span.end)
        within = self.loops.events_from(loop.body.span.start)
        counters = {name for each in turn.cursors[:1] for name in t.variables(each.term)}
        for event, is_after in [*product(after, [True]), *product(within, [False])]:
            tests = [
                each for each in event.path.conditions if turn.mentions_change(each) and t.is_known(each)
            ]
            premise = t.all_of(each for each in tests if is_after and not t.variables(each) & counters)
            for goal in self._needs(event, setting, level):
                if t.is_known(goal.term) and goal.term not in (t.TRUE, t.FALSE):
                    yield Guess(
                        simplified(t.replaced(t.implies(premise, goal.term), setting.aliases)), goal.level
                    )
        # What a later loop changes is unknown here, but this loop may have to establish it all the same.
        if len(subject.loops) > 1:
            tail = subject.body.tail
            returned = normal(tail, subject.scope_at(tail.span.start)) if tail else RESULT
            yield from (
                Guess(simplified(t.replaced(each, {RESULT: returned})), 1) for each in subject.ensures
            )

    def _needs(self, event: Event, setting: Setting, level: int) -> Iterator[Guess]:
        if event.kind is Kind.GOAL:
            yield Guess(event.claim)
        elif event.kind is Kind.REACH and event.span.start >= setting.loop.span.end:
            later = self.loops.setting_of(self.loops.at(event.span))
            start: dict[Term, Term] = {later.sweep.counter: later.sweep.start} if later.sweep else {}
            for guess in [*map(Guess, self.stated(later.loop)), *self.guesses(later.loop, 0).values()]:
                claim = event.path.value(t.replaced(guess.term, start))
                if setting.turn.mentions_change(claim) and not _is_vacuous(claim):
                    yield Guess(claim, not isinstance(claim, s.Quantifier))
        elif event.kind is Kind.REPEAT and not setting.loop.span.contains(event.span):
            outer = self.loops.setting_of(self.loops.at(event.span))
            moved = {name for each in outer.turn.cursors for name in t.variables(each.term)}
            for guess in [*map(Guess, self.stated(outer.loop)), *self.guesses(outer.loop, level).values()]:
                claim = event.path.value(guess.term)
                yield from (
                    Guess(_without_last_writes(each), guess.level) for each in newest_instances(claim, moved)
                )
                if setting.turn.mentions_change(claim) and claim != guess.term and not guess.level:
                    yield Guess(_without_last_writes(claim), 1)

    def _fronts_of_inner_loops(self, setting: Setting) -> list[Front]:
        """Where an inner loop stops may move down as this loop's counter moves on."""
        counter, found = setting.turn.counter, []
        for inner in self.loops.subject.loops:
            cursors = (
                self.loops.setting_of(inner).turn.cursors
                if self.loops.around(inner.span) is setting.loop
                else []
            )
            for stop in filter(None, (each.stop for each in cursors[:1])):
                if counter and t.linear(stop).parts.get(counter.term) == -counter.direction:
                    found += [Front(-1, edge, setting.on_entry(edge)) for edge in (t.plus(stop, 1), stop)]
        return found

    def _recursive_calls(self, setting: Setting, goals: list[Guess]) -> list[Term]:
        claims = [*(each.term for each in goals), *self.loops.subject.ensures, *setting.facts]
        parts = t.unique(part for claim in claims for part in t.subterms(opened(claim, setting.scope)))
        calls = [
            each for each in parts if (found := setting.scope.definition_of(each)) and found.is_recursive
        ]
        return [each for each in calls if t.is_known(each) and not setting.turn.mentions_change(each)][:4]


def _is_worth_stating(claim: Term, setting: Setting) -> bool:
    is_closed = t.is_known(claim) and not t.loose_variables(claim)
    is_empty = _is_vacuous(claim) or is_evident(claim, setting.scope)
    return is_closed and not is_empty and setting.turn.mentions_change(claim)


def _essence(claim: Term) -> object:
    """The same for two comparisons that differ only in how they are arranged."""
    if not isinstance(claim, s.Binary) or claim.operator not in t.COMPARISONS:
        return claim
    excess = (t.linear(claim.left) - t.linear(claim.right)) * (-1 if claim.operator[0] == ">" else 1)
    if claim.operator in ("==", "!="):
        return claim.operator, frozenset(
            (frozenset(each.parts.items()), each.constant) for each in (excess, excess * -1)
        )
    return frozenset(excess.parts.items()), excess.constant + ("=" not in claim.operator)


def _without_last_writes(claim: Term) -> Term:
    """Guesses what the writes after an inner loop have hit: a named index is the new one, any other not."""

    def read(term: Term) -> Term:
        match term:
            case s.Index(s.MethodCall(_, "push", (value,)), index) if not t.loose_variables(index):
                return value
            case s.Index(s.MethodCall(whole, "push" | "update"), index):
                return read(element_of(whole, index))
        return term

    return simplified(t.rewritten(claim, read))


def _is_vacuous(claim: Term) -> bool:
    if not isinstance(claim, s.Quantifier):
        return False
    ends = [each for each in t.guarded(claim)[0] if isinstance(each, s.Binary)]
    return any(
        low.operator == "<=" and high.operator == "<" and (low.left, low.right) == (high.right, high.left)
        for low in ends
        for high in ends
    )
