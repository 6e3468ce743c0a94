"""Assertions that walk the solver through a claim's evaluation: each term that matters, with its value.

They give it the instances and unfoldings that it would not find. Verus checks each, so none is trusted.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from lsp_prover.verus import syntax as s
from lsp_prover.verus.refuting.literals import literal, pins
from lsp_prover.verus.testing.calls import user_callee
from lsp_prover.verus.testing.inputs import Generator
from lsp_prover.verus.testing.machine import Exhausted, State
from lsp_prover.verus.testing.operators import COMPARISONS
from lsp_prover.verus.testing.program import Definition
from lsp_prover.verus.testing.quantifiers import instances_in
from lsp_prover.verus.testing.types import Type, bounds
from lsp_prover.verus.testing.values import UNSURE, Map, Multiset, Record

_MOST_HINTS = 300
_MOST_INSTANCES = 40
_MOST_FUEL = 20
_ANYTHING = s.Pattern("constant", "_")
_STEPS = 200_000
# vstd defines these by recursion.
_RECURSIVE = frozenset({"filter", "reverse", "fold_left", "fold_right", "flatten", "max", "min", "zip_with"})
_LEMMAS = {
    "to_multiset": ("vstd::seq_lib::group_to_multiset_ensures", "vstd::multiset::group_multiset_axioms"),
    "to_set": ("vstd::seq_lib::group_seq_properties",),
}


def hints_for(claim: s.Expression, state: State, generator: Generator) -> list[str]:
    """Statements of ghost code, for a place where the state's variables have their values."""
    walk = _Walk(state, generator)
    state.scope.machine.steps = _STEPS
    with contextlib.suppress(Exhausted, RecursionError):
        walk.explain(s.without_triggers(claim))
    fuel = (f"reveal_with_fuel({name}, {min(count, _MOST_FUEL)});" for name, count in walk.fuel.items())
    return [*fuel, *walk.hints]


@dataclass
class _Walk:
    state: State
    generator: Generator
    hints: dict[str, None] = field(default_factory=dict)
    fuel: dict[str, int] = field(default_factory=dict)
    seen: set[s.Expression] = field(default_factory=set)

    def explain(self, term: s.Expression) -> None:
        if len(self.hints) > _MOST_HINTS:
            raise Exhausted
        if term in self.seen:
            return
        self.seen.add(term)
        with contextlib.suppress(*UNSURE):
            for part in self._parts(term):
                self.explain(part)
            self._state(term)

    def _parts(self, term: s.Expression) -> Iterator[s.Expression]:
        value = self.state.value(term)
        match term:
            case s.Quantifier():
                yield from self._instances(term, value)
            case s.If(s.LetCondition(pattern, subject), then, otherwise):
                yield s.Match(
                    subject, (s.Arm(pattern, None, then), s.Arm(_ANYTHING, None, otherwise or s.Tuple()))
                )
            case s.Binary("&&" | "==>", s.Matches(subject, pattern, True), rest):
                yield s.Match(subject, (s.Arm(pattern, None, rest), s.Arm(_ANYTHING, None, s.Tuple())))
            case s.Binary("&&" | "||" | "==>" as symbol, left, right):
                yield left
                if self.state.value(left) is not (symbol == "||"):
                    yield right
            case s.If(condition, then, otherwise):
                yield condition
                yield then if self.state.value(condition) else otherwise or s.Tuple()
            case s.Block((s.Let(pattern, _, s.Expression() as bound), *rest)):
                yield s.Match(bound, (s.Arm(pattern, None, s.Block(tuple(rest))),))
            case s.Block():
                yield term.tail or s.Tuple()
            case s.Match(subject, arms):
                yield subject
                numbered = (replace(arm, body=s.Literal(str(at))) for at, arm in enumerate(arms))
                taken = arms[self.state.value(s.Match(subject, tuple(numbered)))]
                yield s.substitute(taken.body, dict(self._bound(taken.pattern, subject)))
            case s.MethodCall(receiver, _, (s.Closure((parameter,), body),)):
                yield receiver
                for member in self.state.value(receiver):
                    yield s.substitute(
                        body, {parameter.name: self._written(member, self.state.scope.type(parameter.type))}
                    )
            case s.Call(s.Name("old" | "final")) | s.Closure():
                pass
            case _:
                yield from (each for each in s.children(term) if isinstance(each, s.Expression))
                if value is not None and (found := user_callee(term, self.state)):
                    yield from self._unfolded(*found)

    def _bound(self, pattern: s.Pattern, subject: s.Expression) -> Iterator[tuple[str, s.Expression]]:
        """Each variable of a pattern that matches, as a part of the subject."""
        if pattern.kind == "name":
            yield pattern.text, self._simplest(subject, self.state.scope.type_of(subject))
        elif pattern.kind in ("tuple", "call", "struct"):
            record = self.state.value(subject)
            for name, part in zip(pattern.fields or record.names, pattern.parts, strict=False):
                is_variant = record.type != record.variant
                member = (
                    s.Field(subject, f"{record.variant}_{name}", "->")
                    if is_variant
                    else s.Field(subject, name)
                )
                yield from self._bound(part, member)

    def _instances(self, term: s.Quantifier, value: object) -> Iterator[s.Expression]:
        """The one that settles it, or else all."""
        decisive, bodies = term.kind != "forall", []
        for instance in instances_in(term, self.state)[0]:
            types = (self.state.scope.type(each.type) for each in term.parameters)
            written = map(self._written, instance.values(), types)
            body = s.substitute(term.body, dict(zip(instance, written, strict=True)))
            if value is not decisive and term.kind != "choose":
                bodies.append(body)
            elif self.state.value(body) is decisive:
                bodies = [body]
                break
            if len(bodies) == _MOST_INSTANCES:
                break
        yield from bodies

    def _unfolded(self, callee: Definition, arguments: tuple[s.Expression, ...]) -> Iterator[s.Expression]:
        function, here = callee.function, self.state.scope.definition
        if not function.body or not (callee.is_beside(here) or "closed" not in function.modifiers):
            return
        name = callee.declared.owner.name + "::" + function.name if callee.declared.owner else function.name
        if any(each.name == "verifier::opaque" for each in function.attributes):
            self._unfold(name, 1)
        # Fuel is simpler for recursion on a datatype, and the only way into another module's names.
        if s.clause_expressions(function, "decreases") and (
            s.find(function.body, s.Match) or not callee.is_beside(here)
        ):
            self._unfold(name, 2 + sum(key[0] is callee for key in self.state.scope.machine.results))
        elif callee.is_beside(here):
            types = (self.state.scope.type(each.type) for each in function.parameters)
            values = dict(zip(callee.names, map(self._simplest, arguments, types), strict=True))
            yield s.substitute(s.without_triggers(function.body), values)

    def _state(self, term: s.Expression) -> None:
        value = self.state.value(term)
        if value is None or s.find(term, s.Quantifier):
            return
        text = s.show(s.Postfix("@", term)).removesuffix("@")
        match term:
            case s.Binary(symbol, left, right) if symbol in COMPARISONS:
                both = self.state.value(left)
                if isinstance(both, tuple | frozenset | Map | Record) and both == self.state.value(right):
                    self._add(s.show(s.Binary("=~~=", left, right)))
                elif isinstance(both, Multiset):
                    for member in (*both, *self.state.value(right)):
                        for side in (left, right):
                            self.explain(s.MethodCall(side, "count", (self._written(member, Type()),)))
                    for side in (left, right):
                        self.explain(s.MethodCall(side, "len"))
                elif isinstance(both, frozenset | Map):
                    differing = set(both).symmetric_difference(self.state.value(right))
                    for side in (left, right) if differing else ():
                        test = "contains" if isinstance(both, frozenset) else "contains_key"
                        self.explain(
                            s.MethodCall(side, test, (self._written(min(differing, key=repr), Type()),))
                        )
                return
            case s.MethodCall(receiver, name) if type(elements := self.state.value(receiver)) is tuple:
                if name in _RECURSIVE:
                    self._unfold(f"Seq::{name}", len(elements) + 1)
                if name in _LEMMAS:
                    self.hints |= dict.fromkeys(f"broadcast use {group};" for group in _LEMMAS[name])
                    self._add(s.show(s.Binary("=~=", receiver, self._written(elements, Type()))))
            case s.Call(_, arguments) if s.callee(term) in ("pow", "pow2"):
                base, exponent = [2, *map(self.state.value, arguments)][-2:]
                self._unfold("vstd::arithmetic::power::pow", exponent + 1)
                for power in (base**each for each in range(exponent)):
                    self.state.scope.machine.watcher.compute("*", base, power, base * power, "int")
        if isinstance(term, s.Call | s.MethodCall | s.Index) or isinstance(value, tuple | frozenset | Map):
            self._add(" && ".join(pins(text, value, self.state.scope.type_of(term), self.generator)))

    def _unfold(self, function: str, times: int) -> None:
        self.fuel[function] = max(self.fuel.get(function, 0), times)

    def _add(self, claim: str) -> None:
        if claim:
            self.hints[f"assert({claim});"] = None

    def _simplest(self, term: s.Expression, type_: Type) -> s.Expression:
        """A number in place of its term keeps a deep recursion short."""
        value = self.state.value(term)
        return self._written(value, type_) if type(value) is int and bounds(type_.known.head) else term

    def _written(self, value: object, type_: Type) -> s.Expression:
        return s.parse_expression(literal(value, type_, self.generator, is_ghost=True))
