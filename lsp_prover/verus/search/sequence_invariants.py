"""Invariants that say what the past turns of a loop wrote, and what they saw."""

from collections.abc import Iterator

from lsp_prover.verus import syntax as s
from lsp_prover.verus.search import terms as t
from lsp_prover.verus.search.fronts import Front, Guess, by_counter, front_at, over_past_turns, turns_taken
from lsp_prover.verus.search.iteration import Cursor, changes_to
from lsp_prover.verus.search.loops import Setting
from lsp_prover.verus.search.scope import BOOL, element_type
from lsp_prover.verus.search.simplifying import element_of, simplified
from lsp_prover.verus.search.terms import K, Term

_OTHER = s.Name("j'")


def sequence_guesses(setting: Setting) -> Iterator[Guess]:
    turn = setting.turn
    for whole in turn.sequences:
        yield from _updates(whole, setting)
        yield from _pushes(whole, setting)
    for cursor in turn.cursors:
        if isinstance(cursor.term, s.Name) or cursor == turn.counter:
            yield from _passed_over(cursor, setting)
    if turn.counter and turn.counter.is_unit:
        for place in turn.places:
            if place != turn.counter.term and place not in turn.sequences:
                yield from _kept_value(place, turn.counter, setting)


def _updates(whole: Term, setting: Setting) -> Iterator[Guess]:
    turn, size, fronts = setting.turn, t.length(whole), []
    updates = turn.writes_to(whole).updates
    for index, value in updates:
        found = next(
            ((each, front) for each in turn.cursors if (front := front_at(index, each, setting))), None
        )
        if found:
            fronts.append(found[1])
        if turn.counter and turn.counter.is_unit and turn.moves(index):
            index, value = by_counter(index, setting), _as_first_read(by_counter(value, setting), setting)
            position = index if front_at(index, turn.counter, setting) else turn.counter.term
            front, claim = over_past_turns(
                t.equal(s.Index(whole, index), value), turn.counter, setting, position
            )
            if _follows_only(value, turn.counter, setting, whole):
                is_recurrence = any(
                    isinstance(each, s.Index) and each.operand == whole for each in t.subterms(value)
                )
                yield Guess(t.for_all(*front.done, claim), 2 * is_recurrence)
    untouched = t.equal(s.Index(whole, K), element_of(setting.on_entry(whole), K))
    if not t.is_known(untouched) or not updates:
        return
    rising, falling = ([each for each in fronts if each.direction == way] for way in (1, -1))
    for low in [each.edge for each in rising] or [t.ZERO]:
        for high in [each.edge for each in falling] or [size]:
            yield from [Guess(t.for_all(low, high, untouched))] if fronts else []
    for front in fronts:
        outside = (t.ZERO, front.origin) if front.direction > 0 else (front.origin, size)
        yield from [Guess(t.for_all(*outside, untouched))] if t.gap(*outside) != 0 else []
        beyond = (t.plus(front.edge, 1), size) if front.direction > 0 else (t.ZERO, t.plus(front.edge, -1))
        yield Guess(t.for_all(*beyond, untouched), 1)
    if fixed := [s.Binary("!=", K, index) for index, _ in updates if not turn.moves(index)]:
        yield Guess(t.for_all(t.ZERO, size, t.implies(t.all_of(fixed), untouched)), 1)


def _pushes(whole: Term, setting: Setting) -> Iterator[Guess]:
    turn, counter = setting.turn, setting.turn.counter
    writes, before, size = turn.writes_to(whole), setting.on_entry(whole), setting.on_entry(t.length(whole))
    if writes.pushes == () or writes.updates:
        return
    if any(each.term == t.length(whole) and each.direction < 0 for each in turn.cursors):
        yield Guess(t.equal(whole, t.part(before, t.ZERO, t.length(whole))))
        yield Guess(t.equal(whole, t.part(before, t.minus(size, t.length(whole)), size)))
    elif size != t.ZERO:
        yield Guess(t.for_all(t.ZERO, size, t.equal(s.Index(whole, K), element_of(before, K))))
    if writes.pushes and counter and counter.is_unit:
        first = t.plus(size, t.times(t.number(len(writes.pushes)), turns_taken(counter, setting)))
        for position, value in enumerate(by_counter(each, setting) for each in writes.pushes):
            if _follows_only(value, counter, setting, whole):
                index = t.plus(first, position)
                claim = t.equal(s.Index(whole, index), value)
                front, claim = over_past_turns(
                    claim, counter, setting, index if len(writes.pushes) == 1 else counter.term
                )
                # One that speaks of its own neighbours sends the solver down the whole sequence.
                yield Guess(t.for_all(*front.done, claim), 2 * t.occurs(whole, value))
    pushing = [
        (path, change[1][0])
        for path in turn.paths
        if (change := changes_to(whole, path.value(whole))) and change[1]
    ]
    values = t.unique(value for _, value in pushing)
    for value in values if writes.pushes is None or len(values) > 1 else ():
        condition = t.any_of(
            t.all_of(each for each in path.conditions if each not in turn.guards)
            for path, one in pushing
            if one == value
        )
        yield from _selection(whole, value, condition, setting)


def _selection(whole: Term, value: Term, condition: Term, setting: Setting) -> Iterator[Guess]:
    """For a sequence that gets the value in those turns in which the condition holds."""
    turn, member = setting.turn, s.Index(whole, _OTHER)

    def of_members(claim: Term) -> Guess:
        return Guess(t.for_all(t.ZERO, t.length(whole), claim, _OTHER), 1)

    if turn.scope.is_integer(value) and turn.moves(value):
        exists = t.below(value.index, t.length(value.operand)) if isinstance(value, s.Index) else t.TRUE
        yield from (of_members(t.implies(exists, order(member, value))) for order in (t.below, t.at_most))
    for part in s.conjuncts(t.replaced(condition, {value: member})):
        if t.occurs(member, part) and not turn.mentions_change(t.replaced(part, {member: K})):
            yield of_members(part)
    cursor = next((each for each in turn.cursors if t.occurs(each.term, value)), None)
    if not cursor or not _follows_only(value, cursor, setting):
        return
    front, source = over_past_turns(t.equal(member, value), cursor, setting)
    yield of_members(t.for_some(*front.done, source))
    wanted = condition if _follows_only(condition, cursor, setting) else t.TRUE
    front, claim = over_past_turns(t.implies(wanted, t.method(whole, "contains", value)), cursor, setting)
    yield Guess(t.for_all(*front.done, claim), 1)
    if isinstance(value, s.Index) and not turn.mentions_change(
        test := t.replaced(condition, {value: s.Name("x'")})
    ):
        keep = s.Closure((t.binder(s.Name("x'"), element_type(turn.scope.type_of(whole))),), test)
        yield Guess(t.equal(whole, t.method(t.part(value.operand, *front.done), "filter", keep)), 1)


def _passed_over(cursor: Cursor, setting: Setting) -> Iterator[Guess]:
    """What was seen at each place that the cursor has moved past."""
    turn = setting.turn
    moving = [path for path in turn.paths if path.value(cursor.term) != cursor.term]
    for condition in t.unique(
        each for path in moving for each in path.conditions if all(each in one.conditions for one in moving)
    ):
        if (
            cursor.stop is not None
            and simplified(t.replaced(condition, {cursor.term: cursor.stop})) == t.FALSE
        ):
            continue
        if cursor.is_unit or all(t.gap(path.value(cursor.term), cursor.term) in (1, -1) for path in moving):
            claim = by_counter(condition, setting) if cursor == turn.counter else condition
            if t.occurs(cursor.term, claim) and _follows_only(claim, cursor, setting):
                front, claim = over_past_turns(claim, cursor, setting)
                yield Guess(t.for_all(*front.done, claim))
            continue
        # The cursor jumps past a place that was looked at, as in a binary search.
        for index in (each.index for each in t.subterms(condition) if isinstance(each, s.Index)):
            claim, landing = t.replaced(condition, {index: K}), t.gap(moving[0].value(cursor.term), index)
            if landing is not None and not turn.mentions_change(claim):
                edge = t.plus(cursor.term, (cursor.direction > 0) - landing)
                yield Guess(t.for_all(*Front(cursor.direction, edge, setting.on_entry(edge)).done, claim))


def _kept_value(place: Term, counter: Cursor, setting: Setting) -> Iterator[Guess]:
    """For a flag, the best so far, or the value of the last turn."""
    turn, start = setting.turn, setting.on_entry(place)
    if turn.scope.type_of(place) == BOOL:
        after = turn.merged(lambda path: path.value(place))
        for resting, join, quantify in ((t.TRUE, "&&", t.for_all), (t.FALSE, "||", t.for_some)):
            step, stuck = (
                simplified(t.replaced(after, {place: each})) for each in (resting, t.opposite(resting))
            )
            if (start == resting or stuck == t.opposite(resting)) and _follows_only(step, counter, setting):
                front, claim = over_past_turns(step, counter, setting)
                yield Guess(t.equal(place, s.Binary(join, start, quantify(*front.done, claim))))
    replacing = [path for path in turn.paths if not t.occurs(place, path.value(place))]
    for path in replacing:
        value = path.value(place)
        if not t.occurs(counter.term, value) or not _follows_only(value, counter, setting):
            continue
        if len(replacing) == len(turn.paths):
            last = t.equal(
                place, simplified(t.replaced(value, {counter.term: t.plus(counter.term, -counter.direction)}))
            )
            yield from (
                Guess(last),
                Guess(t.implies(t.below(t.ZERO, turns_taken(counter, setting)), last), 1),
            )
            continue
        tests = [each for each in path.conditions if each not in turn.guards]
        front, source = over_past_turns(t.equal(place, value), counter, setting)
        wider = _with_first_elements(front)
        if t.gap(value, counter.term) is None:
            yield Guess(t.for_some(*wider.done, source))
            yield Guess(s.Binary("||", t.equal(place, start), t.for_some(*front.done, source)), 1)
        else:
            held = t.replaced(
                t.all_of(each for each in tests if not t.occurs(place, each)),
                {counter.term: t.minus(place, t.minus(value, counter.term))},
            )
            yield Guess(s.Binary("||", t.equal(place, start), simplified(held)), 1)
        for test in tests:
            if (
                isinstance(test, s.Binary)
                and test.operator[0] in "<>"
                and t.occurs(place, test)
                and _follows_only(test, counter, setting, place)
            ):
                front, claim = over_past_turns(
                    s.Binary("<=" if test.operator[0] == ">" else ">=", test.left, test.right),
                    counter,
                    setting,
                )
                wider = _with_first_elements(front)
                yield from (Guess(t.for_all(*wider.done, claim)), Guess(t.for_all(*front.done, claim), 1))


def _with_first_elements(front: Front) -> Front:
    """The best so far starts from the elements that the loop skips."""
    skips_a_few = front.direction > 0 and t.constant(front.origin) is not None
    return Front(
        front.direction, front.edge, t.ZERO if skips_a_few else t.plus(front.origin, -front.direction)
    )


def _follows_only(term: Term, cursor: Cursor, setting: Setting, *others: Term) -> bool:
    """Whether all that it takes from this turn is the cursor, and the others."""
    rest = t.replaced(term, dict.fromkeys((cursor.term, *others), K))
    steady = {t.length(each): K for each in setting.turn.sequences if not setting.turn.moves(t.length(each))}
    return t.is_known(term) and not setting.turn.mentions_change(t.replaced(rest, dict(steady)))


def _as_first_read(value: Term, setting: Setting) -> Term:
    """An element that no earlier turn has written is still as it was before the loop."""
    turn, values = setting.turn, dict[Term, Term]()
    for read in t.subterms(value):
        if isinstance(read, s.Index) and read.operand in turn.sequences and turn.counter:
            written = [(by_counter(index, setting)) for index, _ in turn.writes_to(read.operand).updates]
            fronts = [
                (front, gap)
                for each in written
                if (front := front_at(each, turn.counter, setting)) and (gap := t.gap(read.index, each))
            ]
            if not any(gap * front.direction < 0 for front, gap in fronts):
                values[read] = element_of(setting.on_entry(read.operand), read.index)
    return simplified(t.replaced(value, values))
