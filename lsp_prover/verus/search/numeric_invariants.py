"""Invariants and measures for the integers of a loop, from what each turn adds to them."""

from collections.abc import Iterator
from itertools import combinations, permutations

from lsp_prover.verus import syntax as s
from lsp_prover.verus.search import terms as t
from lsp_prover.verus.search.fronts import Guess, turns_taken
from lsp_prover.verus.search.iteration import Cursor
from lsp_prover.verus.search.loops import Setting
from lsp_prover.verus.search.normalising import opened
from lsp_prover.verus.search.ranges import LOWER, UPPER, bounds_on, is_evident, widest
from lsp_prover.verus.search.scope import BOOL, is_unsigned
from lsp_prover.verus.search.simplifying import simplified
from lsp_prover.verus.search.terms import Choice, Term


def numeric_guesses(setting: Setting) -> Iterator[Guess]:
    turn = setting.turn
    for cursor in turn.cursors:
        if not (setting.sweep and cursor.term == setting.sweep.counter):
            yield from _cursor_bounds(cursor, setting)
    for whole in turn.sequences:
        if not turn.moves(t.length(whole)):
            yield Guess(t.equal(t.length(whole), setting.on_entry(t.length(whole))))
    for quantity in turn.quantities:
        if turn.counter and quantity != turn.counter.term:
            yield from _growth(quantity, turn.counter, setting)
        yield from _plain_bounds(quantity, setting)
    yield from _pairs(setting)
    # The loop's condition runs before any hint in its body, so only an invariant can make it safe.
    in_condition = (
        each for each in turn.events if each.is_safety and setting.loop.header.contains(each.span)
    )
    yield from (Guess(each.claim, 1) for each in in_condition if not each.path.conditions)


def measures(setting: Setting) -> list[Term]:
    """What may fall in every turn, the likeliest first."""
    turn = setting.turn
    distances = [distance for each in turn.cursors if (distance := _distance(each))]
    for guard in turn.guards:
        if isinstance(guard, s.Binary) and guard.operator == "||":
            tests = [
                each for each in t.subterms(guard) if isinstance(each, s.Binary) and each.operator == "<"
            ]
            distances += [t.minus(each.right, each.left) for each in tests]
    found = [*distances, *(t.plus(*pair) for pair in combinations(t.unique(distances), 2))]
    found += [
        each
        for each in turn.quantities
        if not any(one.term == each and one.direction > 0 for one in turn.cursors)
    ]
    limits = [event.claim for event in turn.events if event.is_safety]
    found += [
        t.minus(each.right, each.left)
        for each in limits
        if isinstance(each, s.Binary) and each.operator == "<" and turn.moves(each.left)
    ]
    for cursor in turn.cursors:
        names = sorted(
            {name for path in turn.paths for each in path.conditions for name in t.variables(each)}
        )
        ends = [each for each in map(s.Name, names) if turn.scope.is_integer(each) and not turn.moves(each)]
        found += [
            t.plus(t.minus(end, cursor.term), 1)
            for end in ends
            if cursor.direction > 0 and cursor.stop is None
        ]
    flags = [
        each
        for each in turn.guards
        if turn.moves(each)
        and any(turn.scope.type_of(one) == BOOL for one in turn.places if t.occurs(one, each))
    ]
    found += [
        s.Binary("+", each, Choice(flag, t.ONE, t.ZERO)) for flag in flags for each in [*distances, t.ZERO]
    ]
    found += [t.plus(each, abs(cursor.step or 2)) for cursor in turn.cursors if (each := _distance(cursor))]
    found += [t.plus(*pair) for pair in combinations(turn.quantities[:4], 2)]
    found += [t.minus(t.ZERO, each) for each in distances]
    return t.unique(found)


def turn_facts(setting: Setting) -> list[Term]:
    """What is known in a turn without any invariant but the bounds of its cursors."""
    known = [*setting.facts, *setting.turn.guards]
    for cursor in setting.turn.cursors:
        known.append(_ordered(setting.on_entry(cursor.term), cursor.term, cursor.direction))
    return [part for each in known for part in s.conjuncts(opened(each, setting.scope))]


def _distance(cursor: Cursor) -> Term | None:
    return cursor.stop and t.times(t.number(cursor.direction), t.minus(cursor.stop, cursor.term))


def _ordered(first: Term, second: Term, direction: int) -> Term:
    return t.at_most(first, second) if direction > 0 else t.at_most(second, first)


def _cursor_bounds(cursor: Cursor, setting: Setting) -> Iterator[Guess]:
    start, way = setting.on_entry(cursor.term), cursor.direction
    yield Guess(_ordered(start, cursor.term, way))
    if cursor.stop is None:
        return
    stride = abs(cursor.step or 1)
    within = _ordered(cursor.term, cursor.stop, way)
    yield Guess(within)
    if not is_evident(within, setting.scope):
        yield Guess(s.Binary("||", within, t.equal(cursor.term, start)), 1)
    yield Guess(
        _ordered(cursor.term, t.plus(cursor.stop, way * max(stride - 1, 1)), way),
        stride == 1 and not setting.turn.moves(cursor.stop),
    )
    if stride > 1:
        yield Guess(
            t.equal(*(simplified(s.Binary("%", each, t.number(stride))) for each in (cursor.term, start)))
        )


def _growth(quantity: Term, counter: Cursor, setting: Setting) -> Iterator[Guess]:
    """Against the number of turns taken."""
    turn, start, turns = setting.turn, setting.on_entry(quantity), turns_taken(counter, setting)
    stride = t.number(abs(counter.step or 1))

    def line(base: Term, rate: Term) -> tuple[Term, Term]:
        return t.times(stride, quantity), t.plus(t.times(stride, base), t.times(rate, turns))

    def is_steady(term: Term) -> bool:
        return t.is_known(term) and not turn.moves(term) and not t.loose_variables(term)

    added = [
        (path, delta.term)
        for path, delta in zip(turn.paths, turn.deltas(quantity), strict=True)
        if quantity not in delta.parts
    ]
    resets = [path.value(quantity) for path in turn.paths if not t.occurs(quantity, path.value(quantity))]
    step = turn.step_of(quantity)
    for rate in t.unique(
        filter(
            None,
            [
                step,
                step and setting.worked_out(step),
                setting.worked_out(turn.merged(lambda path: t.minus(path.value(quantity), quantity))),
            ],
        )
    ):
        if is_steady(rate):
            yield Guess(t.equal(*line(start, rate)))
            if t.constant(rate) is not None:
                return
    facts = turn_facts(setting)
    for side in (LOWER, UPPER):
        limits = [
            bounds_on(
                setting.worked_out(delta) or delta, side, [*facts, *path.conditions], turn.scope, is_steady
            )
            for path, delta in added
        ]
        for rate in widest(limits, side):
            yield Guess(_ordered(*line(start, rate), side), len(added) < len(turn.paths))
            for base in filter(is_steady, resets):
                begun = t.below(t.ZERO, turns)
                yield Guess(t.implies(begun, _ordered(*line(base, rate), side)))
                yield Guess(t.implies(begun, _ordered(*line(t.minus(base, rate), rate), side)), 1)
        for base in filter(is_steady, bounds_on(start, side, facts, turn.scope, is_steady)[1:]):
            yield from (Guess(_ordered(*line(base, rate), side), 1) for rate in widest(limits, side)[:1])
    if step and t.linear(step).parts.keys() == {counter.term} and counter.step == 1:
        # Twice the sum of an arithmetic series.
        first = setting.on_entry(step)
        ends = t.plus(t.plus(first, step), -t.linear(step).parts[counter.term])
        yield Guess(t.equal(t.times(t.number(2), t.minus(quantity, start)), t.times(turns, ends)), 1)


def _plain_bounds(quantity: Term, setting: Setting) -> Iterator[Guess]:
    turn, start = setting.turn, setting.on_entry(quantity)
    is_cursor = any(each.term == quantity for each in turn.cursors)
    if setting.sweep and quantity == setting.sweep.counter:
        return
    if not is_cursor:
        yield from (
            Guess(each, 1)
            for each in (t.at_most(start, quantity), t.at_most(quantity, start), t.below(t.ZERO, quantity))
        )
    if not is_unsigned(turn.scope.type_of(quantity)):
        yield Guess(t.at_most(t.ZERO, quantity), 1)
    for cursor in turn.cursors:
        if not is_cursor and any(t.gap(path.value(quantity), cursor.term) is not None for path in turn.paths):
            yield Guess(_ordered(quantity, cursor.term, cursor.direction))
            yield Guess(_ordered(start, quantity, cursor.direction))
            yield Guess(
                _ordered(t.plus(quantity, cursor.direction), cursor.term, cursor.direction),
                1,
                is_provisional=True,
            )
            yield from [Guess(t.below(quantity, cursor.stop))] if cursor.stop and cursor.direction > 0 else []
    for claim in (event.claim for event in turn.events if event.is_safety):
        if isinstance(claim, s.Binary) and claim.operator == "<" and t.gap(claim.left, quantity) is not None:
            yield Guess(claim, is_cursor)
            yield Guess(
                t.at_most(claim.left, claim.right),
                not any(each.term == quantity and not each.stop for each in turn.cursors),
            )
    facts = turn_facts(setting)
    for side in (LOWER, UPPER) if not is_cursor else ():
        values = [(path, path.value(quantity)) for path in turn.paths if path.value(quantity) != quantity]
        limits = [
            bounds_on(value, side, [*facts, *path.conditions], turn.scope, lambda each: not turn.moves(each))
            for path, value in values
        ]
        yield from (
            Guess(_ordered(quantity, each, side), 1) for each in widest(limits, side) if "::" not in str(each)
        )


def _pairs(setting: Setting) -> Iterator[Guess]:
    turn, counter = setting.turn, setting.turn.counter
    changed = {each: t.minus(each, setting.on_entry(each)) for each in turn.quantities[:6]}
    deltas = {each: turn.deltas(each) for each in changed}
    irregular = [each for each in changed if not any(one.term == each and one.step for one in turn.cursors)]
    groups = [*combinations(irregular, 2), *combinations(irregular, 3)]
    for total in (
        t.plus(first, t.times(t.number(sign), t.plus(*rest) if len(rest) > 1 else rest[0]))
        for first, *rest in groups
        for sign in (1, -1)
    ):
        step = turn.step_of(total)
        if step == t.ZERO:
            yield Guess(balanced(total, setting.on_entry(total)))
        elif step and counter and counter.is_unit and not turn.moves(step):
            yield Guess(
                balanced(total, t.plus(setting.on_entry(total), t.times(step, turns_taken(counter, setting))))
            )
    for slow, fast in permutations(irregular, 2):
        leads = [second - first for first, second in zip(deltas[slow], deltas[fast], strict=True)]
        if all(not each.parts and each.constant >= 0 for each in leads):
            yield Guess(balanced(changed[slow], changed[fast], "<="))
    for first, second in permutations(changed, 2):
        if first in irregular or second in irregular:
            yield Guess(t.at_most(first, second), 1)
        if (
            first in irregular
            and second in irregular
            and any(path.value(first) == second for path in turn.paths)
        ):
            yield Guess(s.Binary("!=", first, second), 1, is_provisional=True)
        if first in irregular and any(each.term == second and each.direction < 0 for each in turn.cursors):
            yield Guess(
                balanced(t.plus(changed[first], changed[second]), t.ZERO, "<="), 1, is_provisional=True
            )


def balanced(left: Term, right: Term, sign: str = "==") -> Term:
    """A comparison with nothing subtracted on either side."""
    excess = t.linear(left) - t.linear(right)
    sides = [
        t.Linear(
            {atom: way * times for atom, times in excess.parts.items() if way * times > 0},
            max(way * excess.constant, 0),
        )
        for way in (1, -1)
    ]
    return s.Binary(sign, sides[0].term, sides[1].term)
