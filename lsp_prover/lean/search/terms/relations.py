"""Finds the polynomial equations that numbers obey on every sample, by linear algebra."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations_with_replacement

from lsp_prover.lean.search.terms import tree
from lsp_prover.lean.search.terms.tree import Term

_MOST_FOR_PRODUCTS, _MOST_TERMS, _LARGEST_COEFFICIENT = 5, 5, 30


def relations(numbers: Sequence[Term], rows: Sequence[Sequence[int]]) -> Iterator[Term]:
    """A row has a value for each of the numbers. No equation subtracts, so each holds in `Nat` too."""
    degrees = (0, 1, 2) if len(numbers) <= _MOST_FOR_PRODUCTS else (0, 1)
    monomials = [each for n in degrees for each in combinations_with_replacement(range(len(numbers)), n)]
    # Each column is reduced by those before it, and its tail records how.
    basis: list[tuple[int, list[int]]] = []
    dependent: list[tuple[int, ...]] = []
    for position, monomial in enumerate(monomials):
        if any(len(each) == 1 and each[0] in monomial for each in dependent):
            continue
        column = [math.prod(row[n] for n in monomial) for row in rows]
        column += [int(n == position) for n in range(len(monomials))]
        for pivot, other in basis:
            column = [a * other[pivot] - b * column[pivot] for a, b in zip(column, other, strict=True)]
            divisor = math.gcd(*column)
            column = [a // divisor for a in column]
        if any(column[: len(rows)]):
            basis.append((next(n for n, a in enumerate(column) if a), column))
            continue
        dependent.append(monomial)
        used = {each: a for each, a in zip(monomials, column[len(rows) :], strict=True) if a}
        if len(used) <= _MOST_TERMS and max(map(abs, used.values())) <= _LARGEST_COEFFICIENT:
            yield _equation(numbers, used)


def _equation(numbers: Sequence[Term], coefficients: dict[tuple[int, ...], int]) -> Term:
    type = tree.NAT if all(numbers[n].type == tree.NAT for each in coefficients for n in each) else tree.INT
    sides: dict[bool, Term] = {True: tree.number(0, type), False: tree.number(0, type)}
    last = list(coefficients.values())[-1]
    for monomial, coefficient in reversed(coefficients.items()):
        factors = [
            numbers[n] if numbers[n].type == type else Term("Nat.cast", type, [numbers[n]]) for n in monomial
        ]
        if abs(coefficient) > 1 or not factors:
            factors.insert(0, tree.number(abs(coefficient), type))
        side = coefficient * last > 0
        sides[side] = tree.plus(sides[side], reduce(lambda a, b: tree.operation("HMul.hMul", a, b), factors))
    return tree.claim("Eq", sides[True], sides[False])
