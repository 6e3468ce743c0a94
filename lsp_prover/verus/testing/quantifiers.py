"""Compiles `forall`, `exists` and `choose`.

A variable runs over the range or collection that its guard gives. With no such guard some values are
sampled, which can find the one instance that settles the matter but can never show that there is none.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from lsp_prover.verus import syntax as s
from lsp_prover.verus.testing.machine import UNKNOWN, Code, Compiled, Env, Scope, State, compile_node, truth
from lsp_prover.verus.testing.types import Type, bounds, in_bounds
from lsp_prover.verus.testing.values import UNSURE, Unsure, Value, parts_of

_LONGEST_RANGE = 1_100
_MOST_SAMPLES = 24
_ZERO = s.Literal("0")

Domain = Callable[[Env], tuple[Iterable[Value], bool]]
"""The values of one variable, and whether no other can matter."""


@dataclass
class Instances:
    """The assignments to a quantifier's variables. `is_whole` is known once they have all been taken."""

    slots: list[str]
    domains: list[Domain]
    scope: Scope
    is_whole: bool = True

    def within(self, env: Env, at: int = 0) -> Iterator[None]:
        """Puts each into `env` in turn."""
        if at == len(self.slots):
            self.scope.machine.tick()
            yield
            return
        values, is_whole = self.domains[at](env)
        self.is_whole &= is_whole
        for env[self.slots[at]] in values:
            yield from self.within(env, at + 1)


def instances_in(node: s.Quantifier, state: State) -> tuple[list[Env], Scope]:
    """The values of its variables that matter in a state, and the scope of its body."""
    instances, env = (
        state.scope.once(node, "instances", lambda: _compile_instances(node, state.scope.plain()))(),
        dict(state.variables),
    )
    names = [each.name for each in node.parameters]
    return [
        dict(zip(names, map(env.get, instances.slots), strict=True)) for _ in instances.within(env)
    ], instances.scope


def _compile_instances(node: s.Quantifier, scope: Scope) -> Callable[[], Instances]:
    inner, guards = scope.child(is_ghost=True), _guards(s.without_triggers(node.body), node.kind == "forall")
    names = [each.name for each in node.parameters]
    slots, domains = [], []
    for at, parameter in enumerate(node.parameters):
        type_ = scope.type(parameter.type).known
        domains.append(_domain(parameter.name, type_, set(names[at:]), guards, inner))
        slots.append(inner.declare(parameter.name, type_))
    return lambda: Instances(slots, domains, inner)


@compile_node.register
def _quantifier(node: s.Quantifier, scope: Scope) -> Compiled:
    if not node.parameters:
        return UNKNOWN
    fresh = _compile_instances(node, scope)
    body, decisive = compile_node(node.body, fresh().scope)[0], node.kind != "forall"

    def run(env: Env) -> Value:
        instances, is_sure = fresh(), True
        for _ in instances.within(env):
            if (value := truth(body, env)) is decisive:
                return decisive
            is_sure &= value is not None
        if not (is_sure and instances.is_whole):
            raise Unsure
        return not decisive

    def choose(env: Env) -> Value:
        instances = fresh()
        found = [(env[instances.slots[0]], truth(body, env)) for _ in instances.within(env)]
        match [pair for pair in found if pair[1] is not False]:
            case [(value, True)] if instances.is_whole and len(instances.slots) == 1:
                return value
        raise Unsure

    return (choose, scope.type(node.parameters[0].type)) if node.kind == "choose" else (run, Type("bool"))


def _guards(body: s.Expression, is_universal: bool) -> list[s.Expression]:
    match body:
        case s.Block((s.Do(inner, False),)):
            return _guards(inner, is_universal)
        case s.Binary("==>", premise, rest) if is_universal:
            return s.conjuncts(premise) + _guards(rest, is_universal)
        case s.Unary("!", inner):
            return _guards(inner, not is_universal)
    return [] if is_universal else s.conjuncts(body)


def _domain(name: str, type_: Type, unbound: set[str], guards: list[s.Expression], scope: Scope) -> Domain:
    if type_.head == "bool":
        return lambda env: ((False, True), True)
    for guard in guards:
        match guard:
            case s.MethodCall(home, "contains" | "contains_key", (s.Name(member),)) | s.Binary(
                "has", home, s.Name(member)
            ):
                if member == name and not s.free_variables(home) & unbound:
                    members = compile_node(home, scope)[0]
                    return lambda env: (members(env), True)
    limits = bounds(type_.head) or (None, None)
    lows, highs = (
        [compile_node(each, scope)[0] for each in _limits(name, is_upper, unbound, guards, {name})]
        for is_upper in (False, True)
    )

    def values(env: Env) -> tuple[Iterable[Value], bool]:
        low, high = (
            max(_known(lows, limits[0], env), default=None),
            min(_known(highs, limits[1], env), default=None),
        )
        if low is not None and high is not None and high - low < _LONGEST_RANGE:
            return range(low, high + 1), True
        seen = [part for value in list(env.values()) for part in parts_of(value) if type(part) is not bool]
        if type_.head and not bounds(type_.head):
            kind = {"char": str, "Seq": tuple, "Set": frozenset}.get(type_.head)
            alike = (each for each in seen if type(each) is kind or getattr(each, "type", None) == type_.head)
            return list(dict.fromkeys(alike))[:_MOST_SAMPLES], False
        numbers = [each for each in (low, high, *seen) if type(each) is int]
        near = [*range(5), -1, *(number + step for step in (0, 1, -1) for number in numbers)]
        return [each for each in dict.fromkeys(near) if in_bounds(each, (low, high))][:_MOST_SAMPLES], False

    return values


def _known(codes: list[Code], limit: int | None, env: Env) -> Iterator[int]:
    if limit is not None:
        yield limit
    for code in codes:
        try:
            yield code(env)
        except UNSURE:
            continue


def _limits(
    name: str, is_upper: bool, unbound: set[str], guards: list[s.Expression], passed: set[str]
) -> Iterator[s.Expression]:
    """Inclusive limits that do not mention `unbound`, also by way of them, as in `i < j < n`."""
    for smaller, larger, is_strict in (order for guard in guards for order in _orders(guard)):
        own, other = (smaller, larger) if is_upper else (larger, smaller)
        offset = _offset(own, name)
        if offset is None or s.free_variables(offset) & unbound:
            continue
        pending = s.free_variables(other) & unbound
        ends = [] if pending else [other]
        if len(pending) == 1 and not pending & passed and (step := _offset(other, min(pending))):
            further = _limits(min(pending), is_upper, unbound, guards, passed | pending)
            ends = [] if s.free_variables(step) & unbound else [s.Binary("+", each, step) for each in further]
        for end in ends:
            end = end if offset is _ZERO else s.Binary("-", end, offset)
            yield s.Binary("-" if is_upper else "+", end, s.Literal("1")) if is_strict else end


def _orders(guard: s.Expression) -> list[tuple[s.Expression, s.Expression, bool]]:
    match guard:
        case s.Binary("<" | "<=" as symbol, left, right) | s.Binary(">" | ">=" as symbol, right, left):
            return [(left, right, "=" not in symbol)]
        case s.Binary("==", left, right):
            return [(left, right, False), (right, left, False)]
    return []


def _offset(term: s.Expression, name: str) -> s.Expression | None:
    """The `c` for which the term is `name + c`."""
    match term:
        case s.Name(text) if text == name:
            return _ZERO
        case s.Cast(inner, s.Type("int")):
            return _offset(inner, name)
        case s.Binary("+" | "-" as symbol, left, right):
            if offset := _offset(left, name):
                return s.Binary(symbol, offset, right)
            if symbol == "+" and (offset := _offset(right, name)):
                return s.Binary("+", offset, left)
    return None
