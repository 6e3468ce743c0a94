"""Upper and lower bounds on a term, from the facts at hand and from its type."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, product

from lsp_prover.verus import syntax as s
from lsp_prover.verus.search import terms as t
from lsp_prover.verus.search.scope import Scope, is_unsigned, limits_of
from lsp_prover.verus.search.terms import Choice, Term

UPPER, LOWER = 1, -1
_MOST = 3


def bounds_on(
    term: Term,
    side: int,
    facts: Sequence[Term],
    scope: Scope,
    allowed: Callable[[Term], bool],
    depth: int = 3,
) -> list[Term]:
    """Guesses, the most telling first. Each is made only of parts that are `allowed`."""

    def within(each: Term, way: int) -> list[Term]:
        return bounds_on(each, way, facts, scope, allowed, depth - 1)

    def of_atom(atom: Term, way: int) -> Iterator[Term]:
        if allowed(atom):
            yield atom
        if not depth:
            return
        match atom:
            case Choice(_, then, otherwise):
                yield from widest([within(then, way), within(otherwise, way)], way)
            case s.Binary("%", _, divisor):
                yield from [t.plus(each, -1) for each in within(divisor, way)] if way == UPPER else [t.ZERO]
            case s.Binary("/", dividend, _):
                yield from within(dividend, way) if way == UPPER else [t.ZERO]
            case s.Binary("*", left, right):
                ends = [
                    [each for one in (UPPER, LOWER) for each in _numbers(within(factor, one))[:1]]
                    for factor in (left, right)
                ]
                corners = [t.times(*pair) for pair in product(*ends)]
                yield from widest([[each] for each in corners], way)
        for stated in stated_bounds(atom, way, facts):
            yield from within(stated, way)
        if limits := limits_of(scope.type_of(atom)):
            yield limits[way == UPPER]

    form = t.linear(term)
    options = [
        [t.linear(each) * times for each in t.unique(of_atom(atom, side if times > 0 else -side))[:_MOST]]
        for atom, times in form.parts.items()
    ]
    return t.unique(
        sum(choice, t.Linear({}, form.constant)).term for choice in islice(product(*options), _MOST + 1)
    )


def widest(bounds: Sequence[Sequence[Term]], side: int) -> list[Term]:
    """Guesses at a bound on several terms, from the bounds on each."""
    numbers = [each for some in bounds for each in _numbers(some)[:1]]
    symbolic = [each for some in bounds for each in some if numeric(each) is None]
    return t.unique([*symbolic, *sorted(numbers, key=lambda each: -side * (numeric(each) or 0))[:1]])


def stated_bounds(atom: Term, side: int, facts: Sequence[Term]) -> Iterator[Term]:
    """Those that a fact gives at once, or at one instance of its quantifier."""
    for fact in facts:
        holes = (
            [each.name for each in fact.parameters]
            if isinstance(fact, s.Quantifier) and fact.kind == "forall"
            else []
        )
        for claim in s.conjuncts(t.guarded(fact)[1] if isinstance(fact, s.Quantifier) and holes else fact):
            if not isinstance(claim, s.Binary) or claim.operator not in t.COMPARISONS - {"!="}:
                continue
            way = {"<": UPPER, "<=": UPPER, "==": 0}.get(claim.operator, LOWER)
            for own, other, bounded in ((claim.left, claim.right, way), (claim.right, claim.left, -way)):
                if bounded in (side, 0) and (values := t.matched(own, atom, holes, {})) is not None:
                    yield t.plus(s.substitute(other, values), -side * (claim.operator in ("<", ">")))


def is_evident(claim: Term, scope: Scope) -> bool:
    """Whether it follows from the signs that types give."""
    if not isinstance(claim, s.Binary) or claim.operator != "<=":
        return False
    slack = t.linear(claim.right) - t.linear(claim.left)
    parts = slack.parts.items()
    return slack.constant >= 0 and all(
        times > 0 and is_unsigned(scope.type_of(each)) for each, times in parts
    )


def numeric(term: Term) -> int | None:
    """The value of a term that is made of numbers and the limits of types."""
    form, total = t.linear(term), 0
    for atom, times in form.parts.items():
        if isinstance(atom, s.Binary) and atom.operator == "*":
            left, right = numeric(atom.left), numeric(atom.right)
            value = None if left is None or right is None else left * right
        else:
            value = _limit(atom.text) if isinstance(atom, s.Name) else None
        if value is None:
            return None
        total += times * value
    return total + form.constant


def _limit(name: str) -> int | None:
    limit = re.fullmatch(r"([iu])(\d+|size)::(MIN|MAX)", name)
    if not limit:
        return None
    half = 1 << (64 if limit[2] == "size" else int(limit[2])) - 1
    return {"iMIN": -half, "iMAX": half - 1, "uMIN": 0, "uMAX": 2 * half - 1}[limit[1] + limit[3]]


def _numbers(bounds: Sequence[Term]) -> list[Term]:
    return [each for each in bounds if numeric(each) is not None]
