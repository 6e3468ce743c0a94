"""The places at which a hint could help, each with what must be proved from there and what is known."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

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
from lsp_prover.verus.search.scope import Scope, is_unsigned
from lsp_prover.verus.search.simplifying import simplified
from lsp_prover.verus.search.subject import Subject
from lsp_prover.verus.search.terms import Term
from lsp_prover.verus.search.writing import text_of

_MOST_STATEMENTS = 8
_MOST_PLACES = 40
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
        found = [each for each in t.unique(found) if not is_evident(each.claim, self.scope)]
        return [each for each in found if each.claim not in (t.TRUE, t.FALSE) and t.is_known(each.claim)]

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
            Addition(Part.GUARD, text, level=level, cost=len(text))
            for text in t.unique(self.text(_usual_form(each, self.scope)) for each in tests)
            if text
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
    return found + list(islice(_before_statements(loops, invariants, failures), _MOST_STATEMENTS))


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
    lacks_measure = loop.kind != "for" and not s.clause_expressions(loop, "decreases")
    for measure in measures(setting)[:1] if lacks_measure else ():
        goals += [
            goal(t.at_most(t.ZERO, path.value(measure)), path.conditions, is_safety=True)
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
    unquantified = [each for each in claims if getattr(each, "kind", "") != "forall"]
    entering = tuple(Goal(setting.on_entry(each), is_guess=each not in stated) for each in unquantified)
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
    subject, tail = loops.subject, loops.subject.body.tail
    after_loops = [
        subject.statement_at(each.span)[0].span.end for each in subject.loops if each.kind != "loop"
    ]
    for offset, span in _places(subject, failures):
        if subject.slot_at(offset) in after_loops:
            continue
        around = loops.around(Span(offset, offset))
        # The postconditions arise at the whole of the last expression, whichever branch of it is taken.
        exit = tail.span if tail and tail.span.contains(span) and not around else None
        events = [each for each in loops.events_from(offset) if span.contains(each.span) or each.span == exit]
        goals = tuple(
            _goal(each) for each in events if each.kind is Kind.GOAL or (each.is_safety and not around)
        )
        guesses = [each.term for each in invariants[around.span]] if around else []
        if any(each.is_safety for each in goals):
            # What is later claimed of a result often says why computing it is safe.
            guesses += [each.claim for each in loops.events_from(offset) if each.kind is Kind.GOAL][:4]
        facts = turn_facts(loops.setting_of(around)) if around else loops.known_at(offset)
        if goals:
            yield Site(offset, subject.scope_at(offset), goals, tuple(facts), tuple(guesses))


def _places(subject: Subject, failures: Sequence[Span]) -> Iterator[tuple[int, Span]]:
    """Each offset with the span of the goals that are its own: those at the failures, and then the others."""
    body, found = subject.body, list[tuple[int, Span, bool]]()
    at_exit = not failures or any(not body.span.contains(each) for each in failures)
    if at_exit and not subject.function.result:
        found.append((body.span.end - 1, Span(body.span.end, body.span.end), True))
    blocks = list(_blocks_for_hints(body))
    starts = sorted(block.span.start for block, _ in blocks)
    for block, owner in blocks:
        if owner:
            found.append(
                (
                    block.span.end - 1,
                    Span(block.span.end, block.span.end),
                    any(map(owner.claim.span.touches, failures)),
                )
            )
        for statement in (each for each in block.statements if not isinstance(each, s.Item)):
            inner = starts[bisect_left(starts, statement.span.start) :][:1]
            own = Span(statement.span.start, min([statement.span.end, *inner]))
            is_exit = isinstance(statement, s.Do) and (
                not statement.semicolon or isinstance(statement.expression, s.Jump)
            )
            found.append((own.start, own, any(map(own.touches, failures)) or (at_exit and is_exit)))
    wanted = [each for each in found if each[2] or not failures]
    return ((offset, span) for offset, span, _ in sorted(wanted, key=lambda each: not each[2])[:_MOST_PLACES])


def _blocks_for_hints(
    node: s.Node, owner: s.Assert | s.AssertForall | None = None
) -> Iterator[tuple[s.Block, s.Assert | s.AssertForall | None]]:
    """With the assertion that each one proves. A specification or another prover's proof takes no hint."""
    match node:
        case s.Assert(body=s.Block() as proof, prover="") | s.AssertForall(body=proof):
            yield from _blocks_for_hints(proof, node)
        case (
            s.Assert()
            | s.Assume()
            | s.Closure()
            | s.Quantifier()
            | s.Clause()
            | s.Macro()
            | s.Item()
            | s.Let(mode="ghost")
        ):
            pass
        case _:
            yield from [(node, owner)] if isinstance(node, s.Block) else []
            for child in s.children(node):
                yield from _blocks_for_hints(child)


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


def _usual_form(test: Term, scope: Scope) -> Term:
    """One spelling for "is not zero", so that neighbouring hints can share an `if`."""
    match test:
        case s.Binary("!=", size, t.ZERO) | s.Binary("<", t.ZERO, size) | s.Binary("<=", t.ONE, size):
            return s.Binary(">", size, t.ZERO) if is_unsigned(scope.type_of(size)) else test
    return test
