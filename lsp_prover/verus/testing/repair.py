"""Nudges values until they meet some claims, so that a narrow `requires` does not starve the search.

For a claim that is false it picks a part that is to blame, and works backwards through that part's terms
to a variable, a length, an element or a field that it can set. It may fail, and it proves nothing.
"""

import contextlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from lsp_prover.verus import syntax as s
from lsp_prover.verus.testing.calls import routine_of, user_callee
from lsp_prover.verus.testing.inputs import Generator
from lsp_prover.verus.testing.machine import Env, Scope, State
from lsp_prover.verus.testing.operators import COMPARISONS
from lsp_prover.verus.testing.quantifiers import instances_in
from lsp_prover.verus.testing.types import bounds, in_bounds
from lsp_prover.verus.testing.values import UNSURE, Map, Value, updated

_ROUNDS = 6
_LONGEST = 300
_DEEPEST = 5
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


def repair(
    generator: Generator, claims: Sequence[s.Expression], scope: Scope, variables: Env, free: Collection[str]
) -> bool:
    """Changes those of `variables` that are `free`. Says whether no claim is left that is surely false."""
    mender = _Mender(generator, scope, variables, free)
    for _ in range(_ROUNDS):
        if all([mender.mend(claim, True) for claim in claims]):  # noqa: C419 (each must be tried)
            return True
    return all(mender.state.value(claim) is not False for claim in claims)


@dataclass
class _Mender:
    generator: Generator
    scope: Scope
    variables: Env
    free: Collection[str]
    depth: int = 0

    @property
    def state(self) -> State:
        return State(self.variables, self.scope)

    def mend(self, claim: s.Expression, wanted: bool) -> bool:
        """True if there was nothing to do."""
        if self.state.value(claim) is not (not wanted):
            return True
        self.scope.machine.tick()
        with contextlib.suppress(*UNSURE):
            self._mend(claim, wanted)
        return False

    def _mend(self, claim: s.Expression, wanted: bool) -> None:
        pick = self.generator.random
        match claim:
            case s.Attributed(_, inner) | s.Block((s.Do(inner, False),)):
                self._mend(inner, wanted)
            case s.Unary("!", inner):
                self._mend(inner, not wanted)
            case s.Chain():
                self._parts(
                    [(each, wanted) for each in self.scope.once(claim, "links", lambda: s.conjuncts(claim))],
                    wanted,
                )
            case s.Binary("&&" | "||" as symbol, left, right):
                self._parts([(left, wanted), (right, wanted)], wanted == (symbol == "&&"))
            case s.Bullets(symbol, operands):
                self._parts([(each, wanted) for each in operands], wanted == (symbol == "&&&"))
            case s.Binary("==>", premise, conclusion):
                self._parts(
                    [(premise, not wanted), *[(conclusion, wanted)] * (3 if wanted else 1)], not wanted
                )
            case s.If(condition, then, s.Expression() as otherwise):
                self.mend(then if self.state.value(condition) else otherwise, wanted)
            case s.Quantifier():
                self._quantified(claim, wanted)
            case s.Binary(symbol, left, right) if symbol in COMPARISONS or symbol == "<==>":
                self._compared(symbol, left, right, wanted)
            case s.MethodCall(home, "contains" | "contains_key", (member,)) if wanted and not user_callee(
                claim, self.state
            ):
                members = sorted(self.state.value(home), key=repr)
                if not (members and self._assign(member, pick.choice(members))):
                    whole, value = self.state.value(home), self.state.value(member)
                    self._assign(home, whole | {value} if isinstance(whole, frozenset) else (*whole, value))
            case _:
                self._assign(claim, wanted)

    def _parts(self, parts: list[tuple[s.Expression, bool]], needs_all: bool) -> None:
        for part in parts if needs_all else [self.generator.random.choice(parts)]:
            self.mend(*part)

    def _compared(self, symbol: str, left: s.Expression, right: s.Expression, wanted: bool) -> None:
        pick = self.generator.random
        sides = [(left, right, 1), (right, left, -1)]
        # Lengths and bounds tend to be small numbers, so a large side gives way.
        values = [self.state.value(left), self.state.value(right)]
        is_lopsided = all(type(each) is int for each in values) and max(map(abs, values)) > _LONGEST
        if (abs(values[1]) > abs(values[0])) if is_lopsided and pick.random() < 0.7 else pick.random() < 0.4:
            sides.reverse()
        for own, other, direction in sides:
            goal = self.state.value(other)
            if symbol in _OPPOSITE:
                order = symbol if wanted else _OPPOSITE[symbol]
                gap = ("=" not in order) + pick.choice(
                    (0, pick.randint(0, self.generator.scale ** pick.choice((1, 1, 2))))
                )
                step = gap * direction * (1 if ">" in order else -1)
                goal = chr(ord(goal) + step) if isinstance(goal, str) else goal + step
            elif ("!" in symbol) == wanted:
                is_number = type(goal) is int
                goal = (
                    goal + pick.choice((1, 1, 2, -1))
                    if is_number
                    else self.generator.value(self.scope.type_of(own))
                )
            if self._assign(own, goal):
                return

    def _quantified(self, claim: s.Quantifier, wanted: bool) -> None:
        found, scope = instances_in(claim, self.state)
        free = [name for name in self.free if name not in (each.name for each in claim.parameters)]
        for instance in (
            found if wanted == (claim.kind == "forall") else [self.generator.random.choice(found)]
        ):
            inner = _Mender(self.generator, scope, self.variables | instance, free, self.depth)
            inner.mend(claim.body, wanted)
            self.variables |= {name: inner.variables[name] for name in free}

    def _assign(self, term: s.Expression, goal: Value) -> bool:
        """Makes the term have this value, if it can."""
        value_of = self.state.value
        if goal is None or (
            type(goal) is int
            and not in_bounds(goal, bounds(self.scope.type_of(term).known.head) or (None, None))
        ):
            return False
        if found := user_callee(term, self.state):
            return self._through_call(*found, goal)
        match term:
            case s.Name(name):
                if name in self.free:
                    self.variables[name] = goal
                return name in self.free
            case s.Call(s.Name("old"), (s.Name(name),)):
                if f"old {name}" in self.free:
                    self.variables[name] = self.variables[f"old {name}"] = goal
                return f"old {name}" in self.free
            case s.Postfix("@", inner) | s.MethodCall(inner, "view"):
                whole = value_of(inner)
                return self._assign(
                    inner, whole.set("0", goal) if getattr(whole, "type", "") == "Ghost" else goal
                )
            case (
                s.Attributed(_, inner)
                | s.Cast(inner)
                | s.Unary("*" | "&", inner)
                | s.Call(s.Name("final"), (inner,))
            ):
                return self._assign(inner, goal)
            case s.Block((s.Do(inner, False),)):
                return self._assign(inner, goal)
            case s.Unary("-", inner):
                return self._assign(inner, -goal)
            case s.Field(inner, name, "."):
                return self._assign(inner, value_of(inner).set(name, goal))
            case s.Index(inner, index) | s.MethodCall(inner, "index", (index,)):
                whole, at = value_of(inner), value_of(index)
                return self._assign(
                    inner,
                    Map([*whole.items(), (at, goal)]) if type(whole) is Map else updated(whole, at, goal),
                )
            case s.MethodCall(inner, "first" | "last" as end):
                whole = value_of(inner)
                return self._assign(inner, updated(whole, 0 if end == "first" else len(whole) - 1, goal))
            case s.MethodCall(inner, "len") if 0 <= goal <= _LONGEST:
                whole, member = value_of(inner), self.scope.type_of(inner).argument()
                grown = (
                    *tuple(whole)[:goal],
                    *(self.generator.value(member, 1) for _ in range(goal - len(whole))),
                )
                return self._assign(inner, type(whole)(grown))
            case s.Binary("+" | "-" | "*" | "/" | "%" as symbol, left, right):
                return self._through_arithmetic(symbol, left, right, goal)
        if isinstance(goal, bool) and isinstance(
            term, s.Binary | s.Chain | s.Quantifier | s.Bullets | s.Unary
        ):
            return not self.mend(term, goal)
        return self._scramble(term)

    def _through_arithmetic(self, symbol: str, left: s.Expression, right: s.Expression, goal: int) -> bool:
        a, b = self.state.value(left), self.state.value(right)
        match symbol:
            case "+":
                options = [(left, goal - b), (right, goal - a)]
            case "-":
                options = [(left, goal + b), (right, a - goal)]
            case "*":
                options = [(left, goal // (b or 1)), (right, goal // (a or 1))]
            case "/":
                options = [(left, goal * b)]
            case _:
                options = [(left, a + (goal - a) % b), (left, a - (a - goal) % b)]
        self.generator.random.shuffle(options)
        return any(self._assign(*option) for option in options)

    def _through_call(self, callee: Value, arguments: tuple[s.Expression, ...], goal: Value) -> bool:
        """Mends the callee's body on its own parameters, then carries the changes back to the arguments."""
        if self.depth > _DEEPEST or not callee.function.body:
            return False
        before = [self.state.value(each) for each in arguments]
        entry = routine_of(self.scope.machine, callee).on_entry(before)
        movable = [name for name, each in zip(callee.names, arguments, strict=True) if self._mentioned(each)]
        inner = _Mender(self.generator, entry.scope, dict(entry.variables), movable, self.depth + 1)
        if isinstance(goal, bool):
            inner.mend(callee.function.body, goal)
        else:
            inner._assign(callee.function.body, goal)
        after = [inner.variables[name] for name in callee.names]
        changed = zip(arguments, before, after, strict=True)
        return sum(self._assign(each, new) for each, old, new in changed if new != old) > 0

    def _scramble(self, term: s.Expression) -> bool:
        """Where there is no way back through a term, one of its variables is drawn afresh."""
        names = self._mentioned(term)
        if names:
            name = self.generator.random.choice(names)
            self.variables[name] = self.generator.value(self.scope.variables[name][1])
            if f"old {name}" in self.free:
                self.variables[f"old {name}"] = self.variables[name]
        return bool(names)

    def _mentioned(self, term: s.Expression) -> list[str]:
        return [
            name
            for name in self.scope.once(term, "names", lambda: sorted(s.free_variables(term)))
            if name in self.free
        ]
