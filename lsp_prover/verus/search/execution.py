"""Runs a function symbolically from any place in it, and notes what must hold further on.

Every variable starts as itself, so each goal comes back in terms of the variables at that place: it is the
weakest precondition of that goal along one path. Paths past a limit are dropped, which costs only guesses.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import count

from lsp_prover.core.text import Span
from lsp_prover.verus import syntax as s
from lsp_prover.verus.scanner import placeholders
from lsp_prover.verus.search import terms as t
from lsp_prover.verus.search.normalising import condition_of, contract_of, normal, pattern_test, values_at
from lsp_prover.verus.search.scope import Scope, limits_of, with_arguments
from lsp_prover.verus.search.simplifying import element_of, length_of, simplified
from lsp_prover.verus.search.subject import RESULT, Subject, executable_type
from lsp_prover.verus.search.terms import Term
from lsp_prover.verus.search.theory import Definition

_MOST_PATHS = 16
_LARGEST_VALUE = 120
_UNIT = s.Tuple()
_unknowns = count()


@dataclass(frozen=True)
class Path:
    store: Mapping[str, Term] = field(default_factory=dict)
    conditions: tuple[Term, ...] = ()
    facts: tuple[Term, ...] = ()
    """What contracts and assertions on the way have established."""
    equations: Mapping[Term, Term] = field(default_factory=dict)
    """What the contracts of callees say about values that are otherwise unknown."""

    def value(self, term: Term) -> Term:
        stored = t.replaced(term, {s.Name(name): value for name, value in self.store.items()})
        return simplified(t.replaced(stored, self.equations))

    def setting(self, values: Mapping[str, Term]) -> "Path":
        small = {
            name: value if t.size(value) <= _LARGEST_VALUE else unknown() for name, value in values.items()
        }
        return replace(self, store={**self.store, **small})

    def assuming(self, condition: Term) -> list["Path"]:
        """Empty if the condition cannot hold."""
        if condition == t.FALSE or t.opposite(condition) in self.conditions:
            return []
        return [
            replace(
                self,
                conditions=(*self.conditions, *(each for each in s.conjuncts(condition) if each != t.TRUE)),
            )
        ]

    def knowing(self, facts: Iterable[Term]) -> "Path":
        return replace(self, facts=(*self.facts, *facts))


class Kind(Enum):
    GOAL = auto()
    """A postcondition, an assertion or a callee's precondition."""
    SAFETY = auto()
    """An index or an arithmetic result must be in range."""
    PASS = auto()
    """The run is about to execute a statement, or is at the closing brace of a block."""
    REACH = auto()
    REPEAT = auto()
    LEAVE = auto()
    """A `break`."""


@dataclass(frozen=True)
class Event:
    kind: Kind
    span: Span
    """Of the loop, or of the expression at which a goal arises."""
    path: Path
    claim: Term = t.TRUE

    @property
    def is_safety(self) -> bool:
        return self.kind is Kind.SAFETY


PassLoop = Callable[[s.Loop, Path], Path]
"""The state after a loop, from that before it."""
_Outcomes = list[tuple[Path, Term]]


def unknown() -> s.Name:
    return s.Name(f"?{next(_unknowns)}")


def events_from(
    subject: Subject, offset: int, start: Path, pass_loop: PassLoop, *, leave: bool = True
) -> list[Event]:
    """`offset` lies between statements, or is where the body of a loop opens, for the head of that loop.
    With `leave` false, the run does not go on after that loop."""
    run = _Run(subject, offset, pass_loop, leave)
    for path, value in run.evaluate(subject.body, start):
        run.finish(
            path,
            value,
            subject.body.tail.span
            if subject.body.tail
            else Span(subject.body.span.end, subject.body.span.end),
        )
    return run.events


@dataclass
class _Run:
    subject: Subject
    waiting_for: int | None
    pass_loop: PassLoop
    leave: bool
    events: list[Event] = field(default_factory=list)

    def finish(self, path: Path, value: Term, span: Span) -> None:
        returned = path.setting({RESULT.text: value})
        self.events += [Event(Kind.GOAL, span, path, returned.value(each)) for each in self.subject.ensures]

    def evaluate(self, node: s.Expression, path: Path) -> _Outcomes:
        if self.waiting_for is not None and not isinstance(node, s.Block):
            return self._enter(node, path, self.waiting_for)
        match node:
            case s.Block():
                return self._block(node, path)
            case s.If(condition, then, otherwise):
                return [
                    outcome
                    for taken, each in self._branches(condition, path)
                    for outcome in self.evaluate(then if taken else otherwise or _UNIT, each)
                ]
            case s.Match(subject, arms):
                return [
                    one
                    for each, value in self.evaluate(subject, path)
                    for one in self._arms(arms, value, each)
                ]
            case s.Loop():
                self.events.append(Event(Kind.REACH, node.span, path))
                return [(self.pass_loop(node, path), unknown())]
            case s.Jump():
                self._jump(node, path)
                return []
            case s.Assign(sign, target, value):
                whole = value if sign == "=" else s.Binary(sign[:-1], target, value, span=node.span)
                place = normal(target, self._scope(node))
                return [(self._assigned(place, new, each), _UNIT) for each, new in self.evaluate(whole, path)]
            case s.Assert() | s.Assume() | s.AssertForall():
                claim = self._claim(node, path)
                goals = [] if claim == t.FALSE and placeholders(node) else [claim]
                if isinstance(node, s.Assert) and node.prover:
                    needs = s.clause_expressions(node, "requires")
                    goals = [path.value(normal(each, self._scope(node))) for each in needs] or [t.TRUE]
                self.events += [Event(Kind.GOAL, node.span, path, each) for each in goals]
                return [(path.knowing(s.conjuncts(claim)), _UNIT)]
            case s.Macro(name) if name in ("panic", "unreachable", "unimplemented", "todo"):
                return []
        return [self._leaf(node, path)]

    def _scope(self, node: s.Node) -> Scope:
        return self.subject.scope_at(node.span.start or self.subject.body.span.start)

    def _enter(self, node: s.Expression, path: Path, offset: int) -> _Outcomes:
        """Goes on to the place where the run starts, which lies within the node."""
        if isinstance(node, s.Loop):
            return self._iterate(node, path)
        inner = next(
            (each for each in s.find(node, s.Block) if each.span.contains(Span(offset, offset))), None
        )
        if inner is None:
            return []
        around = next((each for each in s.find(node, s.Loop) if each.body is inner), None)
        outcomes = self._iterate(around, path) if around else self._block(inner, path)
        if isinstance(node, s.Assert | s.AssertForall):
            claim = normal(node.claim, self.subject.scope_at(inner.span.start + 1))
            self.events += [
                Event(Kind.GOAL, Span(inner.span.end, inner.span.end), each, each.value(claim))
                for each, _ in outcomes
            ]
            return []
        return outcomes

    def _iterate(self, loop: s.Loop, path: Path) -> _Outcomes:
        starts = [path]
        if self.waiting_for == loop.body.span.start:
            self.waiting_for = None
            if sweep := self.subject.sweep_of(loop):
                items = pattern_test(loop.pattern, sweep.item)[1] if loop.pattern and sweep.iterator else {}
                starts = path.setting(items).assuming(t.below(sweep.counter, sweep.stop))
            elif loop.kind == "while" and loop.subject:
                starts = [each for taken, each in self._branches(loop.subject, path) if taken]
        for each in starts:
            for end, _ in self._block(loop.body, each):
                self._repeat(loop, end)
        left = [event.path for event in self.events if event.kind is Kind.LEAVE and event.span == loop.span]
        return [(each, _UNIT) for each in left if self.leave]

    def _repeat(self, loop: s.Loop, path: Path) -> None:
        if sweep := self.subject.sweep_of(loop):
            path = path.setting({sweep.counter.text: t.plus(sweep.counter, 1)})
        self.events.append(Event(Kind.REPEAT, loop.span, path))

    def _block(self, block: s.Block, path: Path) -> _Outcomes:
        outcomes: _Outcomes = [(path, _UNIT)]
        shadowed: dict[str, Term] = {}
        for statement in block.statements:
            if self.waiting_for is not None and statement.span.end <= self.waiting_for:
                continue
            if self.waiting_for is not None and statement.span.start >= self.waiting_for:
                self.waiting_for = None
            paths, outcomes = [each for each, _ in outcomes[:_MOST_PATHS]], []
            for each in paths:
                self.events.append(Event(Kind.PASS, statement.span, each))
                match statement:
                    case s.Let(pattern, _, value):
                        for name in s.bound_names(pattern):
                            shadowed.setdefault(name, each.store.get(name, s.Name(name)))
                        for after, bound in self.evaluate(value, each) if value else [(each, unknown())]:
                            outcomes.append((_bound(after, pattern_test(pattern, bound)[1]), _UNIT))
                    case s.Do(expression):
                        outcomes += self.evaluate(expression, each)
                    case _:
                        outcomes.append((each, _UNIT))
        self.waiting_for = None
        self.events += [
            Event(Kind.PASS, Span(block.span.end - 1, block.span.end), each) for each, _ in outcomes
        ]
        return [(each.setting(shadowed), value) for each, value in outcomes]

    def _branches(self, condition: s.Expression, path: Path) -> list[tuple[bool, Path]]:
        if isinstance(condition, s.LetCondition):
            outcomes = self.evaluate(condition.value, path)
            tests = [(each, *pattern_test(condition.pattern, value)) for each, value in outcomes]
        elif isinstance(condition, s.Matches):
            test, names = condition_of(condition, self._scope(condition), {})
            tests = [(path, path.value(test), {name: path.value(value) for name, value in names.items()})]
        else:
            tests = [(each, value, {}) for each, value in self.evaluate(condition, path)]
        return [
            (taken, one)
            for each, test, names in tests
            for taken, start in ((True, _bound(each, names)), (False, each))
            for one in start.assuming(simplified(test if taken else t.opposite(test)))
        ]

    def _arms(self, arms: tuple[s.Arm, ...], value: Term, path: Path) -> _Outcomes:
        if not arms:
            return []
        test, names = pattern_test(arms[0].pattern, value)
        inside = _bound(path, names)
        guard = self._leaf(arms[0].guard, inside)[1] if arms[0].guard else t.TRUE
        test = simplified(t.all_of([test, guard]))
        taken = [one for each in inside.assuming(test) for one in self.evaluate(arms[0].body, each)]
        return taken + [
            one for each in path.assuming(t.opposite(test)) for one in self._arms(arms[1:], value, each)
        ]

    def _jump(self, jump: s.Jump, path: Path) -> None:
        around = [
            loop
            for loop in self.subject.loops
            if loop.span.contains(jump.span) and jump.label in ("", loop.label)
        ]
        for each, value in self.evaluate(jump.value or _UNIT, path):
            if jump.kind == "return":
                self.finish(each, value, jump.span)
            elif jump.kind == "break" and around:
                self.events.append(Event(Kind.LEAVE, around[-1].span, each))
            elif around:
                self._repeat(around[-1], each)

    def _claim(self, node: s.Assert | s.Assume | s.AssertForall, path: Path) -> Term:
        claim = node.claim
        if isinstance(node, s.AssertForall):
            claim = s.Quantifier("forall", node.parameters, t.implies(node.premise or t.TRUE, claim))
        return path.value(normal(claim, self._scope(node)))

    def _leaf(self, node: s.Expression, path: Path) -> tuple[Path, Term]:
        """An expression with no statements in it, which may still call functions that change things."""
        scope = self._scope(node)
        for operation in s.find(node, s.Binary) if self.subject.function.mode == "exec" else ():
            if operation.operator in "+-*" and (limits := limits_of(executable_type(operation, scope))):
                result = path.value(normal(operation, scope))
                claims = (t.at_most(limits[0], result), t.at_most(result, limits[1]))
                self.events += [Event(Kind.SAFETY, node.span, path, claim) for claim in claims]
        borrowed = {normal(each.operand, scope) for each in s.find(node, s.Unary) if each.operator == "&mut"}

        def visit(term: s.Node) -> s.Node:
            nonlocal path
            match term:
                case s.Name():
                    return path.store.get(term.text, term) if t.is_known(term) else unknown()
                case s.Quantifier() | s.Closure():
                    return path.value(term)
                case s.Call() | s.MethodCall() if not t.is_old(term):
                    values = [
                        each for each in map(visit, s.arguments_of(term)) if isinstance(each, s.Expression)
                    ]
                    path, result = self._call(term, values, borrowed, scope, path, node.span)
                    return result
            term = term if t.is_old(term) else s.map_children(term, visit)
            if isinstance(term, s.Index):
                self.events.append(
                    Event(Kind.SAFETY, node.span, path, t.below(term.index, length_of(term.operand)))
                )
            return term

        value = visit(normal(node, scope))
        assert isinstance(value, s.Expression)
        return path, simplified(t.replaced(value, path.equations))

    def _call(
        self, call: Term, values: list[Term], borrowed: set[Term], scope: Scope, path: Path, span: Span
    ) -> tuple[Path, Term]:
        places, definition = s.arguments_of(call), scope.definition_of(call)
        if definition and definition.function.mode != "spec":
            return self._by_contract(call, values, definition, scope, path, span)
        if isinstance(call, s.MethodCall) and self._changes_receiver(call, span):
            changed, result = _effect_of(call.method, values, scope.is_sequence(call.receiver))
            if call.method == "set":
                self.events.append(Event(Kind.SAFETY, span, path, t.below(values[1], length_of(values[0]))))
            return self._assigned(places[0], changed, path), result
        for place in borrowed.intersection(places) if not definition else ():
            path = self._assigned(place, unknown(), path)
        return path, with_arguments(call, values)

    def _changes_receiver(self, call: s.MethodCall, span: Span) -> bool:
        around = s.path_to(self.subject.body, span)
        is_ghost = any(
            getattr(each, "kind", "") == "proof" or getattr(each, "mode", "") == "ghost" for each in around
        )
        return self.subject.function.mode == "exec" and not is_ghost and call.method in _MUTATORS

    def _by_contract(
        self, call: Term, values: list[Term], callee: Definition, scope: Scope, path: Path, span: Span
    ) -> tuple[Path, Term]:
        function, result = callee.function, unknown()
        before: dict[Term, Term] = {}
        for name, value in values_at(with_arguments(call, values), callee).items():
            before |= {s.Name(name): value, t.old(name): value}
        after = dict(before)
        changed = {
            place: unknown()
            for each, place in zip(function.parameters, s.arguments_of(call), strict=False)
            if each.type and each.type.head == "&mut"
        }
        after |= {
            s.Name(name): changed[place]
            for name, place in values_at(call, callee).items()
            if place in changed
        }
        if function.result and function.result.name:
            after[s.Name(function.result.name)] = result
        for claim in contract_of(callee, "requires", scope):
            self.events.append(
                Event(
                    Kind.GOAL, span, path, simplified(t.replaced(t.replaced(claim, before), path.equations))
                )
            )
        facts = [
            simplified(t.replaced(t.replaced(claim, after), path.equations))
            for claim in contract_of(callee, "ensures", scope)
        ]
        fresh, equations = {result.text, *(each.text for each in changed.values())}, dict(path.equations)
        for fact in facts:
            sides = (
                [(fact.left, fact.right), (fact.right, fact.left)]
                if isinstance(fact, s.Binary) and fact.operator == "=="
                else []
            )
            for left, right in sides:
                if t.variables(left) & fresh and not t.variables(right) & fresh:
                    equations.setdefault(left, right)
        path = replace(path, equations=equations).knowing(facts)
        for place, value in changed.items():
            path = self._assigned(place, equations.get(value, value), path)
        return path, equations.get(result, result)

    def _assigned(self, place: Term, value: Term, path: Path) -> Path:
        match place:
            case s.Name(name):
                return path.setting({name: value})
            case s.Index(whole, index):
                return self._assigned(
                    whole, t.method(path.value(whole), "update", path.value(index), value), path
                )
            case s.Field(whole, name):
                return self._assigned(whole, s.Struct("", (name,), (value,), path.value(whole)), path)
        return path


_MUTATORS = frozenset(
    "push push_back set pop clear swap insert remove append extend_from_slice truncate reverse swap_remove "  # noqa: SIM905
    "resize split_off pop_front pop_back push_front set_and_swap sort take".split()
)


def _bound(path: Path, names: Mapping[str, Term]) -> Path:
    return path.setting({name: simplified(value) for name, value in names.items()})


def _effect_of(method: str, values: list[Term], on_sequence: bool) -> tuple[Term, Term]:
    """The new value of a standard collection, and the result of the call."""
    whole, arguments = values[0], values[1:]
    last = t.plus(length_of(whole), -1)
    match method if on_sequence else "", arguments:
        case "push" | "push_back", [value]:
            return t.method(whole, "push", value), _UNIT
        case "set", [index, value]:
            return t.method(whole, "update", index, value), _UNIT
        case "swap", [first, second]:
            half = t.method(whole, "update", first, element_of(whole, second))
            return t.method(half, "update", second, element_of(whole, first)), _UNIT
        case "pop" | "pop_back", []:
            return t.part(whole, t.ZERO, last), s.Call(s.Name("Some"), (element_of(whole, last),))
        case "clear", []:
            return t.EMPTY, _UNIT
        case "append" | "extend_from_slice", [other]:
            return t.method(whole, "add", other), _UNIT
        case "truncate", [size]:
            return t.part(whole, t.ZERO, size), _UNIT
        case "insert" | "remove", [index, *_]:
            return t.method(whole, method, *arguments), element_of(whole, index)
    return unknown(), unknown()
