"""Terms: expressions as mathematics, in the form that the search calculates with.

A term has no casts between integers, no references, no triggers, no patterns, and no `@` on a vector or
slice, so `v@[i as int]` and `v[i]` are one term. Every part of a sequence is a `subrange`. Bound variables
end in `'` and values that nothing names begin with `?`, so neither can clash with a variable of the program.
`normalising` makes terms from syntax, and `writing` turns them back.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import TypeVar

from lsp_prover.verus import syntax as s

Term = s.Expression
T = TypeVar("T")

TRUE, FALSE = s.Literal("true"), s.Literal("false")
ZERO, ONE = s.Literal("0"), s.Literal("1")
EMPTY = s.Call(s.Name("Seq::empty"))
INT = s.Type("int", "int")
K = s.Name("k'")
"""The bound variable of the quantifiers that the search makes up."""

COMPARISONS = frozenset({"<", "<=", ">", ">=", "==", "!="})


@dataclass(frozen=True, slots=True)
class Choice(s.Expression):
    """`if`, without its blocks."""

    condition: Term
    then: Term
    otherwise: Term


@dataclass(frozen=True)
class Linear:
    """A constant plus multiples of terms that are not sums."""

    parts: Mapping[Term, int]
    constant: int = 0

    def __add__(self, other: "Linear") -> "Linear":
        parts = {
            atom: self.parts.get(atom, 0) + other.parts.get(atom, 0) for atom in {**self.parts, **other.parts}
        }
        return Linear({atom: times for atom, times in parts.items() if times}, self.constant + other.constant)

    def __mul__(self, factor: int) -> "Linear":
        parts = {atom: times * factor for atom, times in self.parts.items() if factor}
        return Linear(parts, self.constant * factor)

    def __sub__(self, other: "Linear") -> "Linear":
        return self + other * -1

    @property
    def term(self) -> Term:
        items = [
            (times, atom if abs(times) == 1 else s.Binary("*", number(abs(times)), atom))
            for atom, times in self.parts.items()
        ]
        items += [(self.constant, number(abs(self.constant)))] if self.constant else []
        if not items:
            return ZERO
        (sign, total), *rest = sorted(items, key=lambda item: item[0] < 0)
        total = total if sign > 0 else s.Unary("-", total)
        for sign, item in rest:
            total = s.Binary("+" if sign > 0 else "-", total, item)
        return total


def linear(term: Term) -> Linear:
    match term:
        case s.Literal(text) if text.isdigit():
            return Linear({}, int(text))
        case s.Unary("-", operand):
            return linear(operand) * -1
        case s.Binary("+", left, right):
            return linear(left) + linear(right)
        case s.Binary("-", left, right):
            return linear(left) - linear(right)
        case s.Binary("*", left, right):
            first, second = linear(left), linear(right)
            if not first.parts:
                return second * first.constant
            if not second.parts:
                return first * second.constant
    return Linear({term: 1})


def number(value: int) -> Term:
    return s.Literal(str(value)) if value >= 0 else s.Unary("-", s.Literal(str(-value)))


def constant(term: Term) -> int | None:
    form = linear(term)
    return None if form.parts else form.constant


def gap(left: Term, right: Term) -> int | None:
    """`left - right`, if that is a constant."""
    form = linear(left) - linear(right)
    return None if form.parts else form.constant


def plus(left: Term, right: Term | int) -> Term:
    return (linear(left) + (Linear({}, right) if isinstance(right, int) else linear(right))).term


def minus(left: Term, right: Term) -> Term:
    return (linear(left) - linear(right)).term


def times(left: Term, right: Term) -> Term:
    return linear(s.Binary("*", left, right)).term


def equal(left: Term, right: Term) -> Term:
    return s.Binary("==", left, right)


def at_most(left: Term, right: Term) -> Term:
    return s.Binary("<=", left, right)


def below(left: Term, right: Term) -> Term:
    return s.Binary("<", left, right)


def between(low: Term, value: Term, high: Term) -> Term:
    """`low <= value < high`."""
    return s.Binary("&&", at_most(low, value), below(value, high))


def all_of(claims: Iterable[Term]) -> Term:
    return s.conjunction(unique(claim for claim in claims if claim != TRUE))


def any_of(claims: Iterable[Term]) -> Term:
    return reduce(lambda a, b: s.Binary("||", a, b), unique(claims) or [FALSE])


def implies(premise: Term, claim: Term) -> Term:
    return claim if premise == TRUE else s.Binary("==>", premise, claim)


def opposite(claim: Term) -> Term:
    """The negation, pushed inwards."""
    match claim:
        case s.Binary("&&", left, right):
            return s.Binary("||", opposite(left), opposite(right))
        case s.Binary("||", left, right):
            return s.Binary("&&", opposite(left), opposite(right))
        case s.Binary("==>", left, right):
            return s.Binary("&&", left, opposite(right))
        case s.Quantifier("forall", parameters, body):
            return s.Quantifier("exists", parameters, opposite(body))
        case s.Quantifier("exists", parameters, body):
            *guards, last = s.conjuncts(body)
            return s.Quantifier("forall", parameters, implies(all_of(guards), opposite(last)))
        case s.Is(operand, variant, negated):
            return s.Is(operand, variant, not negated)
    return s.negated(claim)


def binder(variable: s.Name, type: s.Type = INT) -> s.Parameter:
    return s.Parameter(s.Pattern("name", variable.text), type)


def for_all(low: Term, high: Term, claim: Term, variable: s.Name = K) -> Term:
    return s.Quantifier("forall", (binder(variable),), implies(between(low, variable, high), claim))


def for_some(low: Term, high: Term, claim: Term) -> Term:
    return s.Quantifier("exists", (binder(K),), all_of([between(low, K, high), claim]))


def guarded(quantifier: s.Quantifier) -> tuple[list[Term], Term]:
    """What restricts the variables of a quantifier, and what it then says of them."""
    if quantifier.kind != "forall":
        *guards, claim = s.conjuncts(quantifier.body)
        return guards, claim
    guards, claim = [], quantifier.body
    while isinstance(claim, s.Binary) and claim.operator == "==>":
        guards, claim = guards + s.conjuncts(claim.left), claim.right
    return guards, claim


def with_guards(quantifier: s.Quantifier, guards: Iterable[Term], claim: Term) -> s.Quantifier:
    body = implies(all_of(guards), claim) if quantifier.kind == "forall" else all_of([*guards, claim])
    return s.Quantifier(quantifier.kind, quantifier.parameters, body)


def method(receiver: Term, name: str, *arguments: Term) -> Term:
    return s.MethodCall(receiver, name, arguments)


def length(sequence: Term) -> Term:
    return s.MethodCall(sequence, "len")


def part(sequence: Term, low: Term, high: Term) -> Term:
    return s.MethodCall(sequence, "subrange", (low, high))


def table(size: Term, element: Term) -> Term:
    """The sequence that has `element` at `K`."""
    return s.Call(s.Name("Seq::new"), (size, s.Closure((binder(K),), element)))


def old(name: str) -> Term:
    return s.Call(s.Name("old"), (s.Name(name),))


def is_old(node: s.Node) -> bool:
    return isinstance(node, s.Call) and node.function == s.Name("old")


def subterms(term: Term) -> Iterator[Term]:
    """The term and its parts, but neither the names of functions nor the `x` of `old(x)`."""
    stack: list[s.Node] = [term]
    while stack:
        current = stack.pop()
        if isinstance(current, s.Expression):
            yield current
            if isinstance(current, s.Call) and isinstance(current.function, s.Name):
                stack += () if is_old(current) else reversed(current.arguments)
            else:
                stack += reversed(s.children(current))


def variables(term: Term) -> set[str]:
    """The names in a term, bound ones too."""
    return {each.text for each in subterms(term) if isinstance(each, s.Name)}


def loose_variables(term: Term) -> set[str]:
    """The bound variables of a larger term that this part of it uses."""
    bound = {each.name for each in s.find(term, s.Parameter)}
    return {name for name in variables(term) if "'" in name} - bound


def is_known(term: Term) -> bool:
    return not any(name.startswith("?") for name in variables(term))


def occurs(needle: Term, term: Term) -> bool:
    return any(each == needle for each in subterms(term))


def size(term: Term) -> int:
    return sum(1 for _ in subterms(term))


def replaced(term: Term, values: Mapping[Term, Term]) -> Term:
    """Replaces the outermost matches all at once. `old(x)` is not an occurrence of `x`."""
    kinds = {type(key) for key in values}

    def visit(node: s.Node) -> s.Node:
        if type(node) in kinds and isinstance(node, s.Expression) and node in values:
            return values[node]
        if isinstance(node, s.Call) and isinstance(node.function, s.Name):
            arguments = node.arguments if is_old(node) else tuple(map(replace, node.arguments))
            return s.Call(node.function, arguments)
        return node if isinstance(node, s.Parameter | s.Type) else s.map_children(node, visit)

    def replace(each: Term) -> Term:
        result = visit(each)
        assert isinstance(result, s.Expression)
        return result

    return replace(term) if values else term


def rewritten(term: Term, change: Callable[[Term], Term]) -> Term:
    """Applies `change` to every part of the term, innermost first."""
    return s.rewrite(term, lambda node: change(node) if isinstance(node, s.Expression) else node)


def applied(function: Term, *arguments: Term) -> Term:
    if isinstance(function, s.Closure) and len(function.parameters) == len(arguments):
        names = (parameter.name for parameter in function.parameters)
        return s.substitute(function.body, dict(zip(names, arguments, strict=True)))
    return s.Call(function, arguments)


def cases(term: Term, conditions: tuple[Term, ...] = ()) -> list[tuple[tuple[Term, ...], Term]]:
    """The branches of a term that is a `Choice`, each with the conditions that lead to it."""
    if not isinstance(term, Choice):
        return [(conditions, term)]
    taken, left = (*conditions, term.condition), (*conditions, opposite(term.condition))
    return cases(term.then, taken) + cases(term.otherwise, left)


def matched(
    pattern: Term, term: Term, holes: Iterable[str], found: Mapping[str, Term]
) -> dict[str, Term] | None:
    """Extends `found` with values for the holes that make the pattern the term."""
    values, names = dict(found), frozenset(holes)

    def fits(left: s.Node, right: s.Node) -> bool:
        if isinstance(left, s.Name) and left.text in names and isinstance(right, s.Expression):
            return values.setdefault(left.text, right) == right
        if type(left) is not type(right) or _shell(left) != _shell(right):
            return False
        return all(map(fits, s.children(left), s.children(right)))

    return values if fits(pattern, term) else None


def unique(items: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(items))


def _shell(node: s.Node) -> s.Node:
    return s.map_children(node, lambda _: ZERO)
