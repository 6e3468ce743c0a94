"""Polynomial equations: those that numbers obey on every sample, and those that remove a subtraction."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations_with_replacement, product

from lsp_prover.lean.search.terms import tree
from lsp_prover.lean.search.terms.tree import Term

_MOST_FOR_PRODUCTS, _MOST_TERMS, _LARGEST_COEFFICIENT = 5, 5, 30


Polynomial = dict[tuple[int, ...], int]
"""Each monomial, as the positions of its factors in a list of terms, with its coefficient."""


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


def without_subtraction(formulas: Sequence[Term]) -> Iterator[Term]:
    """Equates each nonlinear difference in `Nat` whose negative terms cancel with what remains."""
    differences = [
        each for each in tree.subterms(*formulas) if each.head == "HSub.hSub" and each.has_type("Nat")
    ]
    for difference in (each for each in differences if each.size < 60):
        numbers = [difference]
        polynomial = {each: a for each, a in _expanded(difference, numbers).items() if a}
        is_outermost = all(other.args[0] != difference for other in differences)
        if is_outermost and any(len(each) > 1 for each in polynomial) and min(polynomial.values()) > 0:
            yield _equation(numbers, {**polynomial, (0,): -1})


def _expanded(term: Term, numbers: list[Term]) -> Polynomial:
    result: Polynomial = defaultdict(int)
    match term.head, term.args:
        case "%number", _:
            return {(): int(term.data)}
        case "Nat.succ", (inner,):
            return _expanded(tree.plus(inner, tree.number(1)), numbers)
        case "HPow.hPow", (base, power) if power.head == "%number" and 0 < int(power.data) < 7:
            return _expanded(
                reduce(lambda a, b: tree.operation("HMul.hMul", a, b), [base] * int(power.data)), numbers
            )
        case "HAdd.hAdd" | "HSub.hSub", (left, right):
            result |= _expanded(left, numbers)
            for monomial, a in _expanded(right, numbers).items():
                result[monomial] += a if term.head == "HAdd.hAdd" else -a
        case "HMul.hMul", sides:
            for (one, a), (other, b) in product(*(_expanded(side, numbers).items() for side in sides)):
                result[tuple(sorted(one + other))] += a * b
        case _:
            numbers += [term] * (term not in numbers)
            return {(numbers.index(term),): 1}
    return result


def _equation(numbers: Sequence[Term], coefficients: Polynomial) -> Term:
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
