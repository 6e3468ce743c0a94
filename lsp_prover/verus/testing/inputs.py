"""Makes values of a type: small ones first, then larger and extreme ones. Also shrinks them."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

from lsp_prover.verus import syntax as s
from lsp_prover.verus.testing.calls import routine_of
from lsp_prover.verus.testing.machine import Scope, State
from lsp_prover.verus.testing.types import MAPS, SEQUENCES, SETS, STRINGS, Type, bounds, in_bounds
from lsp_prover.verus.testing.values import (
    NONE,
    Closure,
    Map,
    Multiset,
    Record,
    Unsure,
    Value,
    pack,
    positional,
    some,
    updated,
)

_CHARACTERS = "aAbzZ0 9_.,"
_DEEPEST = 6


@dataclass
class Generator:
    scope: Scope
    constants: list[int]
    """The numbers that the function mentions, near which its behaviour is likely to change."""
    random: random.Random
    scale: int = 1
    """About the largest length, and the largest ordinary number."""
    boldness: float = 0.0
    """The chance that a number is extreme or near a constant."""

    def value(self, type_: Type, depth: int = 0) -> Value:
        """Raises `Unsure` for a type that has no values here."""
        head, pick = type_.known.head, self.random
        if depth > _DEEPEST + 4:
            raise Unsure
        if limits := bounds(head):
            return self._number(*limits)
        if head in ("bool", "char"):
            return pick.choice((False, True) if head == "bool" else _CHARACTERS[: 2 + 2 * self.scale])
        if head == "spec_fn":
            return self._function(type_)
        if head in SEQUENCES | STRINGS | SETS | MAPS | {"Multiset"}:
            length = self.fixed_length(type_)
            length = pick.randint(0, max(0, self.scale - depth // 2)) if length is None else length
            members = tuple(self.value(type_.argument(), depth + 1) for _ in range(length))
            if head in MAPS:
                return Map((key, self.value(type_.argument(1), depth + 1)) for key in members)
            if head == "Multiset":
                return Multiset((each, members.count(each)) for each in members)
            return frozenset(members) if head in SETS else members
        parts = type_.known.arguments
        match head:
            case "()":
                return pack(*(self.value(each, depth + 1) for each in parts))
            case "Option":
                return (
                    NONE
                    if depth > self.scale or pick.random() < 0.3
                    else some(self.value(parts[0], depth + 1))
                )
            case "Result":
                at = pick.randrange(2)
                return positional(head, ("Ok", "Err")[at], self.value(parts[at], depth + 1))
            case "Ghost":
                return positional(head, head, self.value(parts[0], depth))
        datatype = self.scope.machine.program.item(head, s.Datatype)
        if (
            not datatype
            or not datatype.variants
            or any("external" in each.name for each in datatype.attributes)
        ):
            raise Unsure
        plainest = min(
            datatype.variants, key=lambda variant: sum(head in each.type.text for each in variant.members)
        )
        variant = (
            plainest
            if depth >= min(self.scale, _DEEPEST)
            and any(head in each.type.text for one in datatype.variants for each in one.members)
            else pick.choice(datatype.variants)
        )
        members = tuple(
            self.value(each, depth + 1) for each in self.scope.machine.program.members(type_, variant)
        )
        return Record(head, variant.name, tuple(each.name for each in variant.members), members)

    def nearby(self, value: Value, type_: Type) -> Value:
        """Another value, most often with only one part changed."""
        pick = self.random
        if isinstance(value, Record) and value.values and pick.random() < 0.8:
            at = pick.randrange(len(value.values))
            return value.set(
                value.names[at], self.nearby(value.values[at], self.part_types(value, type_)[at])
            )
        if type(value) is tuple and value and pick.random() < 0.6:
            at = pick.randrange(len(value))
            return updated(value, at, self.nearby(value[at], type_.argument()))
        return (
            value + pick.choice((1, -1)) if type(value) is int and pick.random() < 0.4 else self.value(type_)
        )

    def fixed_length(self, type_: Type) -> int | None:
        if type_.known.head != "[;]":
            return None
        length = State({}, self.scope).value(s.parse_expression(type_.argument(1).known.head))
        if length is None or length > 1024:
            raise Unsure
        return int(length)

    def part_types(self, value: Value, type_: Type) -> list[Type]:
        """Those of a record's fields."""
        program = self.scope.machine.program
        if datatype := program.item(type_.known.head, s.Datatype):
            return program.members(
                type_, next(each for each in datatype.variants if each.name == value.variant)
            )
        return [type_.argument(at + (value.variant == "Err")) for at in range(len(value.values))]

    def fits(self, value: Value, type_: Type) -> bool:
        """Whether its numbers are in range and its type invariants hold."""
        if type(value) is int:
            return type_.known.head != "char" and in_bounds(value, bounds(type_.known.head) or (None, None))
        if isinstance(value, Record):
            invariant = self.scope.machine.program.type_invariant(value.type)
            if invariant and invariant.function.body:
                state = routine_of(self.scope.machine, invariant).on_entry([value])
                if not state.value(invariant.function.body):
                    return False
            return all(map(self.fits, value.values, self.part_types(value, type_)))
        if type(value) is Map and not all(self.fits(each, type_.argument(1)) for each in value.values()):
            return False
        if isinstance(value, tuple | frozenset | Map):
            member = type_.argument()
            return self.fixed_length(type_) in (None, len(value)) and all(
                self.fits(each, member) for each in value
            )
        return True

    def _number(self, low: int | None, high: int | None) -> int:
        pick = self.random
        number = pick.randint(0 if low == 0 or pick.random() < 0.6 else -self.scale, self.scale)
        if pick.random() < self.boldness:
            limits = [each for each in (low, high, high and high // 2 + 1) if each]
            if self.constants and pick.random() < 0.6:
                number = pick.choice(self.constants) + pick.choice((0, 0, 1, -1))
            elif limits and pick.random() < 0.6:
                number = pick.choice(limits) + pick.choice((0, 0, 1, -1))
            else:
                number = pick.randint(-130 if low != 0 else 0, 300)
                # Some are of a middling size, at which a product overflows and a sum does not.
                number *= abs(number) if number % 3 == 0 else 1
        return max(number if low is None else low, min(number, number if high is None else high))

    def _function(self, type_: Type) -> Closure:
        *parameters, result = type_.known.arguments
        names = [f"x{at or ''}" for at in range(len(parameters))]
        numbers = [name for name, each in zip(names, parameters, strict=True) if bounds(each.known.head)]
        bodies = [name for name, each in zip(names, parameters, strict=True) if str(each) == str(result)]
        if result.known.head == "bool":
            tests = (
                "{} > 0",
                "{} % 2 == 0",
                *(f"{{}} {order} {numbers[0]}" for order in ("<", ">=") if numbers[1:]),
            )
            bodies += ["true", "false", *(test.format(name) for test in tests for name in numbers)]
        elif bounds(result.known.head):
            bodies += [f"0{result}", f"1{result}"]
        if result.known.head == "int":
            bodies += [shape.format(name) for shape in ("{} + 1", "0 - {}", "2 * {}") for name in numbers]
        binders = ", ".join(f"{name}: {each}" for name, each in zip(names, parameters, strict=True))
        source = f"|{binders}| {self.random.choice(bodies)}"
        compiled = self.scope.machine.compiled
        if source not in compiled:
            compiled[source] = Closure(State({}, self.scope).value(s.parse_expression(source)).call, source)
        closure: Closure = compiled[source]
        return closure


def smaller(value: Value) -> Iterator[Value]:
    """Simpler values, the simplest first. Some may not fit the type."""
    match value:
        case bool():
            yield from [False] * value
        case int():
            sign, magnitude = (1 if value > 0 else -1), abs(value)
            steps = [magnitude >> shift for shift in range(1, magnitude.bit_length())]
            steps = steps if len(steps) < 10 else [*steps[:4], *steps[4:-3:4], *steps[-3:]]
            nearer = (0, 1, 2, 3, *steps[::-1], *(magnitude - step for step in (*steps, 7, 5, 3, 2)))
            yield from dict.fromkeys(
                [-value] * (value < 0) + [sign * each for each in nearer if 0 <= each < magnitude]
            )
        case str():
            yield from "a" * (value != "a")
        case tuple():
            if len(value) > 3:
                yield from ((each,) * len(value) for each in smaller(value[0]))
                yield from (value[:1], value[: len(value) // 2], value[len(value) // 2 :])
            yield from (value[:at] + value[at + 1 :] for at in range(len(value))[::-1])
            yield from (updated(value, at, each) for at, old in enumerate(value) for each in smaller(old))
        case frozenset():
            yield from map(frozenset, smaller(tuple(sorted(value, key=repr))))
        case Multiset():
            yield from (Multiset(pair for pair in value.items() if pair[0] != key) for key in value)
        case Map():
            yield from (
                Map(pair.values for pair in pairs)
                for pairs in smaller(tuple(pack(*pair) for pair in value.items()))
            )
        case Record():
            yield from [NONE] * (value.variant == "Some")
            yield from (
                each for each in value.values if isinstance(each, Record) and each.type == value.type != ""
            )
            yield from (value.set(name, each) for name in value.names for each in smaller(value.get(name)))
