"""The places at which a hint could help, each with what must be proved from there and what is known."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from lsp_prover.core.text import Span
from lsp_prover.verus import syntax as s
from lsp_prover.verus.search import terms as t
from lsp_prover.verus.search.additions import Addition, Part
from lsp_prover.verus.search.execution import Event, Kind
from lsp_prover.verus.search.fronts import Guess
from lsp_prover.verus.search.loops import Loops, Setting
from lsp_prover.verus.search.normalising import opened, unfolded
from lsp_prover.verus.search.numeric_invariants import measures, turn_facts
from lsp_prover.verus.search.ranges import is_evident
from lsp_prover.verus.search.scope import Scope
from lsp_prover.verus.search.simplifying import simplified
from lsp_prover.verus.search.terms import Term
from lsp_prover.verus.search.writing import text_of

_MOST_STATEMENTS = 8
_MOST_TERMS = 600


@dataclass(frozen=True)
class Goal:
    claim: Term
    conditions: tuple[Term, ...] = ()
    is_guess: bool = False
    """Whether it is about a guessed invariant, which may be false."""
    is_safety: bool = False


@dataclass(frozen=True)
class Site:
    offset: int
    scope: Scope
    goals: tuple[Goal, ...]
    facts: tuple[Term, ...] = ()
    guesses: tuple[Term, ...] = ()
    """What may hold here too."""

    @property
    def known(self) -> tuple[Term, ...]:
        return (*self.guesses, *self.facts)

    @cached_property
    def parts(self) -> list[Term]:
        """The terms that the solver will meet, with definitions unfolded. Those of the goals come first."""
        found: dict[Term, None] = {}

        def explore(term: Term, scope: Scope, fuel: int, depth: int) -> None:
            inner = scope.extended(s.find(term, s.Parameter))
            for each in t.subterms(term):
                if each in found or len(found) > _MOST_TERMS:
                    continue
                found[each] = None
                definition = (
                    inner.definition_of(each)
                    if depth and isinstance(each, s.Call | s.MethodCall | s.Postfix)
                    else None
                )
                if definition and fuel >= definition.is_recursive and (body := unfolded(each, inner)):
                    explore(body, inner, fuel - definition.is_recursive, depth - 1)

        for claim in [*(each for goal in self.goals for each in (goal.claim, *goal.conditions)), *self.known]:
            explore(claim, self.scope, 1, 4)
        return list(found)

    @cached_property
    def terms(self) -> list[Term]:
        """The parts that can be written here."""
        return [
            each
            for each in self.parts
            if t.is_known(each) and not t.loose_variables(each) and not isinstance(each, s.Closure)
        ]

    @cached_property
    def open_goals(self) -> list[Goal]:
        """Each conjunct on its own, with the premises of implications as conditions."""
        found = [
            one
            for goal in self.goals
            for form in t.unique([goal.claim, opened(goal.claim, self.scope)])
            for one in _conjuncts(replace(goal, claim=form))
        ]
        return [
            each for each in t.unique(found) if each.claim not in (t.TRUE, t.FALSE) and t.is_known(each.claim)
        ]

    def text(self, term: Term) -> str:
        return text_of(term, self.scope)

    def hint(
        self,
        statement: str,
        method: str,
        level: int,
        cost: float,
        conditions: Iterable[Term] = (),
        children: Iterable[Addition] = (),
    ) -> Addition:
        tests = t.unique(
            each for condition in conditions for each in s.conjuncts(simplified(condition)) if each != t.TRUE
        )
        tests = [each for each in tests if not is_evident(each, self.scope)]
        guards = [
            Addition(Part.GUARD, text, level=level, cost=len(text)) for text in map(self.text, tests) if text
        ]
        return Addition(
            Part.HINT,
            statement,
            self.offset,
            level,
            cost + len(statement) / 100,
            (*guards, *children),
            method,
        )

    def assertion(
        self, claim: Term, method: str, level: int, cost: float, conditions: Iterable[Term] = ()
    ) -> list[Addition]:
        """Empty if the claim cannot be written here."""
        text = self.text(claim)
        return (
            [self.hint(f"assert({text})", method, level, cost, conditions)]
            if text and claim not in (t.TRUE, t.FALSE)
            else []
        )


def sites_of(
    loops: Loops,
    invariants: Mapping[Span, Sequence[Guess]],
    stated: Mapping[Span, Sequence[Term]],
    failures: Sequence[Span],
) -> list[Site]:
    """`failures` are where Verus failed. If there are none, every statement with a goal counts."""
    found = [
        site
        for loop in loops.subject.loops
        for site in _around_loop(loops, loops.setting_of(loop), invariants, stated[loop.span])
    ]
    return found + list(_before_statements(loops, invariants, failures))


def _around_loop(
    loops: Loops, setting: Setting, invariants: Mapping[Span, Sequence[Guess]], stated: Sequence[Term]
) -> Iterator[Site]:
    subject, loop, turn = loops.subject, setting.loop, setting.turn
    claims = [*stated, *(each.term for each in invariants[loop.span])]
    outer = loops.around(loop.span)
    inherited = [t.replaced(each.term, setting.ghosts) for each in invariants[outer.span]] if outer else []

    def goal(
        claim: Term, conditions: Iterable[Term], is_guess: bool = False, is_safety: bool = False
    ) -> Goal:
        return Goal(
            claim, tuple(each for each in conditions if each not in turn.guards[:1]), is_guess, is_safety
        )

    goals = [
        goal(each.claim, each.path.conditions, is_safety=each.is_safety)
        for each in turn.events
        if each.kind in (Kind.GOAL, Kind.SAFETY)
    ]
    goals += [
        goal(path.value(each), path.conditions, each not in stated) for each in claims for path in turn.paths
    ]
    goals += [
        goal(t.below(path.value(each), each), path.conditions, True)
        for each in measures(setting)[:2]
        for path in turn.paths
    ]
    yield Site(
        loop.body.span.start + 1,
        turn.scope,
        tuple(t.unique(goals)),
        (*stated, *turn_facts(setting)),
        (*claims, *inherited),
    )

    statement, block = subject.statement_at(loop.span)
    entering = tuple(Goal(setting.on_entry(each), is_guess=each not in stated) for each in claims)
    yield Site(statement.span.start, subject.scope_at(statement.span.start), entering, tuple(setting.facts))

    if loop.kind != "loop" or turn.has_break:
        counter = turn.counter
        last = (
            {counter.term: counter.stop}
            if counter and counter.stop and counter.is_unit and not turn.has_break
            else {}
        )
        ended = [t.opposite(each) for each in turn.guards[:1] if not setting.sweep]
        known = [simplified(t.replaced(each, dict(last))) for each in claims] + (
            [] if setting.sweep else [*claims, *ended]
        )
        after = [_goal(each) for each in loops.events_from(statement.span.end) if each.kind is Kind.GOAL]
        is_value = block.tail is not None and block.statements[-1] is statement and loop.kind == "loop"
        if not is_value:
            yield Site(
                statement.span.end,
                subject.scope_after(statement),
                tuple(after),
                tuple(setting.facts),
                tuple(known),
            )


def _before_statements(
    loops: Loops, invariants: Mapping[Span, Sequence[Guess]], failures: Sequence[Span]
) -> Iterator[Site]:
    subject, body = loops.subject, loops.subject.body
    at_exit = not failures or any(not body.span.contains(each) for each in failures)
    offsets = (
        {body.span.end - 1: Span(body.span.end, body.span.end)}
        if at_exit and not _returns_value(subject.function)
        else {}
    )
    for block in s.find(body, s.Block):
        if any(
            isinstance(each, s.Assert | s.AssertForall)
            and each.body is block
            and not getattr(each, "prover", "")
            for each in s.walk(body)
        ):
            offsets[block.span.end - 1] = Span(block.span.end, block.span.end)
        for statement in block.statements if _holds_statements(block, body) else ():
            inner = [each.span for each in s.find(statement, s.Block) if _holds_statements(each, body)]
            own = Span(statement.span.start, inner[0].start if inner else statement.span.end)
            is_exit = block.tail and statement is block.statements[-1] or s.find(statement, s.Jump)
            is_failing = any(own.touches(each) for each in failures) or (at_exit and is_exit) or not failures
            if is_failing and not isinstance(statement, s.Item):
                offsets[statement.span.start] = own
    count = 0
    after_loops = [
        subject.statement_at(each.span)[0].span.end for each in subject.loops if each.kind != "loop"
    ]
    for offset, span in offsets.items():
        if subject.slot_at(offset) in after_loops:
            continue
        around = loops.around(Span(offset, offset))
        is_in_tail = body.tail is not None and body.tail.span.contains(span) and not around
        events = [
            each
            for each in loops.events_from(offset)
            if each.kind in (Kind.GOAL, Kind.SAFETY)
            and (span.contains(each.span) or (is_in_tail and body.tail and each.span == body.tail.span))
        ]
        goals = tuple(_goal(each) for each in events if not (around and each.is_safety))
        if goals and (count := count + 1) <= _MOST_STATEMENTS:
            known = (
                [each.term for each in invariants[around.span]] + turn_facts(loops.setting_of(around))
                if around
                else []
            )
            yield Site(offset, subject.scope_at(offset), goals, tuple(loops.known_at(offset)), tuple(known))


def _holds_statements(block: s.Block, body: s.Block) -> bool:
    """Whether a hint may stand in it, as it may not in a specification or in a proof by another prover."""
    for each in s.path_to(body, block.span):
        if isinstance(each, s.Closure | s.Quantifier | s.Clause | s.Assume | s.Macro | s.Item) or getattr(
            each, "prover", ""
        ):
            return False
        if isinstance(each, s.Assert | s.AssertForall) and not (
            each.body and each.body.span.contains(block.span)
        ):
            return False
        if isinstance(each, s.Let) and each.mode == "ghost":
            return False
    return True


def _returns_value(function: s.Function) -> bool:
    return function.result is not None


def _goal(event: Event) -> Goal:
    return Goal(event.claim, event.path.conditions, is_safety=event.is_safety)


def _conjuncts(goal: Goal) -> Iterator[Goal]:
    for claim in s.conjuncts(goal.claim):
        if isinstance(claim, s.Binary) and claim.operator == "==>":
            yield from _conjuncts(replace(goal, claim=claim.right, conditions=(*goal.conditions, claim.left)))
        elif isinstance(claim, t.Choice):
            for conditions, branch in t.cases(claim):
                yield from _conjuncts(replace(goal, claim=branch, conditions=(*goal.conditions, *conditions)))
        else:
            yield replace(goal, claim=claim)
