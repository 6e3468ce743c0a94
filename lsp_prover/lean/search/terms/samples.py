"""Small random values for variables, such that the hypotheses hold. The same call gives the same values."""

import random
from collections.abc import Sequence

from lsp_prover.lean.search.terms import tree
from lsp_prover.lean.search.terms.builtins import Value
from lsp_prover.lean.search.terms.definitions import Definition, Definitions, match_types
from lsp_prover.lean.search.terms.evaluate import Evaluator, Unsupported
from lsp_prover.lean.search.terms.tree import Term

Sample = tuple[Value, ...]
_TRIES_PER_SAMPLE = 25


class Sampler:
    def __init__(self, definitions: Definitions, terms: Sequence[Term] = ()) -> None:
        """The characters that `terms` and the definitions spell out are favoured."""
        self.random = random.Random(0)
        self._definitions = definitions
        bodies = [each.function.body for each in definitions.values() if each.function]
        found = [int(t.data) for term in (*terms, *bodies) for t in tree.walk(term) if t.head == "%char"]
        self._characters = list(dict.fromkeys([97, 98, *found, *b"A1 c"]))
        self._spread = 5
        self._lengths: list[int] = []

    def restart(self, *, wide: bool = False) -> None:
        """Begins a new sample. A narrow spread makes values collide, which is when programs branch."""
        self._spread = self.random.choice((2, 30, 150) if wide else (2, 3, 5, 5, 8, 13))
        self._lengths = []

    def value(self, type: Term | None, depth: int = 3) -> Value:
        pick = self.random
        match type.head if type else "":
            case "Nat" | "%var":
                return pick.randrange(self._spread + (depth == 3))
            case "Int":
                return pick.randrange(self._spread + 1) - self._spread // 3 - (self._spread > 2)
            case "Bool" | "%Prop":
                return pick.random() < 0.5
            case "Char":
                return pick.choice(self._characters[: 2 * self._spread - 2])
            case "PUnit" | "Unit":
                return ()
        if type is None:
            raise Unsupported
        match type.head:
            case "List" | "Array" | "String":
                return self._sequence(type.args[0] if type.args else tree.CHAR, depth)
            case "Option":
                return (self.value(type.args[0], depth),) if pick.random() < 0.7 else ()
            case "Prod" | "MProd":
                return tuple(self.value(each, depth) for each in type.args)
            case "%arrow":
                table, salt = [self.value(type.args[1], depth - 1) for _ in range(7)], pick.random()
                return lambda argument: table[hash((salt, _number(argument))) % 7]
        return self._constructed(type, depth)

    def nearby(self, value: Value, type: Term | None) -> Value:
        """A value that differs a little."""
        pick, head = self.random, type.head if type else ""
        if head in ("Nat", "Int") and pick.random() < 0.7:
            moved = value + pick.choice((-2, -1, -1, 1, 1, 2))
            return abs(moved) if head == "Nat" else moved
        if type and head in tree.SEQUENCES and value and pick.random() < 0.85:
            at, new = pick.randrange(len(value)), self.value(type.args[0] if type.args else tree.CHAR, 2)
            middle = pick.choice([(new,), (new,), (new,), (), (new, value[at]), (value[at], new)])
            return value[:at] + middle + value[at + 1 :]
        if type and head in ("Prod", "MProd"):
            at = pick.randrange(2)
            return (*value[:at], self.nearby(value[at], type.args[at]), *value[at + 1 :])
        return self.value(type)

    def _sequence(self, element: Term, depth: int) -> Value:
        pick = self.random
        count = pick.choice((0, 1, 2, 2, 3, 3, 4, 4, 5, 6)) if depth > 2 else pick.randrange(3)
        if self._lengths and pick.random() < 0.3:
            count = pick.choice(self._lengths)
        self._lengths.append(count)
        items = [self.value(element, depth - 1) for _ in range(count)]
        shape = pick.random() if element.head in ("Nat", "Int", "Char", "%var") else 1
        if shape < 0.3:
            items = sorted(items if shape < 0.15 else set(items))
        elif shape < 0.42:
            items[count - count // 2 :] = reversed(items[: count // 2])
        return tuple(items)

    def _constructed(self, type: Term, depth: int) -> Value:
        constructors = self._definitions.get(type.head, Definition()).constructors
        if not constructors or depth < -4 or any(f.is_hypothesis for c in constructors for f in c.fields):
            raise Unsupported
        leaves = [c for c in constructors if all(type.head not in tree.heads(f.type) for f in c.fields)]
        is_leaf = depth <= 0 or self.random.random() < 0.15
        chosen = self.random.choice(leaves if leaves and is_leaf else [*constructors, *constructors[1:]])
        types: dict[Term, Term] = {}
        match_types(chosen.result, type, types)
        return chosen.name, *(self.value(tree.replaced(f.type, types), depth - 1) for f in chosen.fields)


def samples(
    evaluator: Evaluator, variables: Sequence[Term], hypotheses: Sequence[Term], count: int
) -> list[Sample]:
    """Distinct samples, possibly none. A hypothesis that cannot be run is taken to hold."""
    sampler = Sampler(evaluator.definitions, hypotheses)
    parts = [part for hypothesis in hypotheses for part in tree.conjuncts(hypothesis)]
    tests = [test for part in parts if (test := evaluator.compile(part, variables))]
    # An equation that gives a variable is solved, since chance would seldom meet it.
    solved = [
        (variables.index(one), compute)
        for part in parts
        if part.head == "Eq"
        for one, other in (part.args, part.args[::-1])
        if one in variables
        and not tree.contains(other, one)
        and (compute := evaluator.compile(other, variables))
    ]
    found: dict[Sample, None] = {}
    for tries in range(count * _TRIES_PER_SAMPLE):
        sampler.restart(wide=tries > 10 * count and len(found) < 15)
        try:
            values = [sampler.value(each.type) for each in variables]
        except Unsupported:
            return []
        for position, compute in solved:
            values[position] = compute(*values)
        if None not in values and all(test(*values) for test in tests):
            found[tuple(values)] = None
            if len(found) == count:
                break
    return list(found)


def _number(value: Value) -> int:
    """A stand-in for a value that, unlike the hash of a string, is the same in every process."""
    if isinstance(value, tuple):
        return hash(tuple(map(_number, value)))
    return value if isinstance(value, int) else len(value) if isinstance(value, str) else 0
