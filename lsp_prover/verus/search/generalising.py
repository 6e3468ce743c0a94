"""Invariants from goals: what must hold once the loop is done, said of the part that is done so far."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, product

from lsp_prover.verus import syntax as s
from lsp_prover.verus.search import terms as t
from lsp_prover.verus.search.fronts import Front, Guess, solved, turns_taken
from lsp_prover.verus.search.loops import Setting
from lsp_prover.verus.search.normalising import opened
from lsp_prover.verus.search.remainders import against_the_grain, are_comparable, parts_done, with_rest_to_do
from lsp_prover.verus.search.scope import BOOL, Scope, with_arguments
from lsp_prover.verus.search.simplifying import simplified
from lsp_prover.verus.search.terms import Choice, Term

_Rewrite = dict[Term, Term]


def guesses_from_goal(goal: Term, setting: Setting, fronts: Sequence[Front]) -> Iterator[Guess]:
    turn = setting.turn
    for piece in _pieces(goal, setting.scope):
        found = [Guess(piece.term)] if turn.mentions_change(piece.term) else []
        found += _narrowings(piece.term, fronts, setting)
        found += _with_counter_for_bound(piece.term, setting)
        found += [
            Guess(each, against_the_grain(each, setting.scope))
            for old, new in parts_done(piece.term, fronts, setting)
            for each in _each_replacement(piece.term, old, new)
        ]
        found += with_rest_to_do(piece.term, fronts, setting)
        yield from (Guess(each.term, each.level + piece.level) for each in found)
        if turn.counter and not piece.level:
            begun = t.below(t.ZERO, turns_taken(turn.counter, setting))
            needy = [each for each in found if not each.level and getattr(each.term, "kind", "") != "forall"]
            yield from (Guess(t.implies(begun, each.term), 1) for each in needy)


def guesses_from_fact(fact: Term, setting: Setting, fronts: Sequence[Front]) -> Iterator[Guess]:
    """What held before the loop may go on holding, at least for the part that is not done."""
    now: _Rewrite = {
        setting.on_entry(each): each
        for each in map(s.Name, setting.turn.modified)
        if t.constant(setting.on_entry(each)) is None
    }
    current = t.replaced(fact, now)
    if current != fact:
        yield Guess(current, isinstance(fact, s.Quantifier))
    for claim in t.unique([current, opened(current, setting.scope, library=True)]):
        if isinstance(claim, s.Quantifier) and (claim.kind == "exists" or current != fact):
            names = [each.name for each in claim.parameters]
            rests = [_narrowed(claim, names, -front.direction, front.edge) for front in fronts]
            both = [
                _narrowed(rest, names, 1, front.edge)
                for rest, first in zip(rests, fronts, strict=True)
                for front in fronts
                if first.direction > 0 > front.direction
            ]
            yield from (Guess(each, claim.kind == "forall") for each in both or rests)


def guesses_from_calls(calls: Iterable[Term], setting: Setting, fronts: Sequence[Front]) -> Iterator[Guess]:
    """A variable may hold the value of a recursive function of the contract, at about the counter."""
    turn, scope = setting.turn, setting.scope
    places = [
        each for each in turn.places if not any(one.term == each and one.step for one in turn.cursors[:1])
    ]
    for call, cursor in product(calls, turn.cursors[:1]):
        nearby = [t.plus(cursor.term, offset) for offset in (0, 1, -1)]
        arguments, loose = list(s.arguments_of(call)), list(map(s.Name, t.loose_variables(call)))
        versions = [t.replaced(call, {old: new}) for old, new in parts_done(call, fronts, setting)]
        versions += [simplified(t.replaced(call, dict.fromkeys(loose, each))) for each in nearby if loose]
        for position in (position for position, each in enumerate(arguments) if scope.is_integer(each)):
            versions += [
                with_arguments(call, [*arguments[:position], each, *arguments[position + 1 :]])
                for each in nearby
            ]
        for place, version in product(places, t.unique(versions)):
            if are_comparable(place, version, scope):
                level = 1 + against_the_grain(version, scope)
                yield Guess(t.equal(place, version), level, is_provisional=True)
                if scope.is_integer(place) and setting.on_entry(place) != t.ZERO:
                    yield Guess(
                        t.equal(place, t.plus(setting.on_entry(place), version)), level, is_provisional=True
                    )


def newest_instances(claim: Term, moved: set[str]) -> Iterator[Term]:
    """For a claim whose range has just grown with a variable in `moved`, what it says of the new end."""
    for quantifier in _quantifiers(claim)[:1]:
        guards, body = t.guarded(quantifier)
        for parameter, guard, way in product(quantifier.parameters, guards, (1, -1)):
            variable = s.Name(parameter.name)
            edge = _limit(guard, variable, way)
            if edge and t.variables(edge) & moved:
                others = tuple(each for each in quantifier.parameters if each != parameter)
                value: _Rewrite = {variable: t.plus(edge, -(way > 0))}
                kept = [
                    t.replaced(each, value)
                    for each in guards
                    if each != guard and t.variables(each) & {one.name for one in others}
                ]
                instance = t.replaced(body, value)
                narrowed = (
                    t.with_guards(s.Quantifier(quantifier.kind, others, body), kept, instance)
                    if others
                    else instance
                )
                yield simplified(narrowed if quantifier.kind == "forall" else t.opposite(narrowed))
                yield from [simplified(narrowed)] if quantifier.kind == "exists" else []


def _pieces(goal: Term, scope: Scope) -> list[Guess]:
    """The goal taken apart, with its predicates folded and unfolded."""
    plain = list(_split(goal, scope))
    seen = {each.term for each in plain}
    needs_opening = not _quantifiers(goal)
    unfolded = (
        one
        for form in (opened(goal, scope), opened(goal, scope, library=True))
        if _quantifiers(form) != _quantifiers(goal) or needs_opening
        for one in _split(form, scope)
    )
    return t.unique(
        [
            *plain,
            *(
                Guess(each.term, each.level + (not needs_opening))
                for each in unfolded
                if each.term not in seen
            ),
        ]
    )


def _split(claim: Term, scope: Scope) -> Iterator[Guess]:
    match claim:
        case s.Binary("&&", left, right):
            yield from (*_split(left, scope), *_split(right, scope))
        case Choice(condition, then, otherwise):
            yield from _split(
                t.all_of([t.implies(condition, then), t.implies(t.opposite(condition), otherwise)]), scope
            )
        case s.Binary("==>", premise, conclusion):
            for each in _split(conclusion, scope):
                yield from (Guess(t.implies(premise, each.term), each.level), each)
            yield from [Guess(t.opposite(premise), 1)] if _quantifiers(premise) else []
        case s.Binary("==", left, right) if scope.type_of(left) == BOOL:
            yield Guess(claim)
            for sides in ((left, right), (t.opposite(left), t.opposite(right))):
                is_flag = isinstance(left, s.Name)
                yield from (Guess(each.term, not is_flag) for each in _split(t.implies(*sides), scope))
        case s.Binary("||", left, right):
            yield from (Guess(claim), Guess(left, 1), Guess(right, 1))
        case s.Quantifier("forall"):
            guards, body = t.guarded(claim)
            yield Guess(claim)
            # A side condition may hold only at the end, so the claim is also tried without it.
            for side in (each for each in guards if not t.loose_variables(each)):
                yield Guess(t.with_guards(claim, (each for each in guards if each != side), body))
            is_equivalence = (
                isinstance(body, s.Binary)
                and body.operator == "=="
                and scope.extended(claim.parameters).type_of(body.left) == BOOL
            )
            parts = (
                [t.implies(body.left, body.right), t.implies(body.right, body.left)]
                if is_equivalence and isinstance(body, s.Binary)
                else s.conjuncts(body)
            )
            yield from (Guess(t.with_guards(claim, guards, each), 1) for each in parts if len(parts) > 1)
        case _:
            yield Guess(claim)


def _narrowings(claim: Term, fronts: Sequence[Front], setting: Setting) -> Iterator[Guess]:
    """With the range of a quantifier cut off at a front."""
    quantifiers = _quantifiers(claim)[:4]
    for rank, front in enumerate(fronts):
        everywhere = claim
        for quantifier in quantifiers:
            guards, body = t.guarded(quantifier)
            names = [
                each.name
                for each in quantifier.parameters
                if any(_is_order_on(guard, each.name) for guard in guards)
            ]
            ends = [
                end
                for name in names
                for guard in guards
                if (end := _limit(guard, s.Name(name), front.direction))
            ]
            grows = any(setting.turn.moves(end) for end in ends)
            for some in t.unique([*((name,) for name in names), tuple(names)]) if names else ():
                narrowed = _narrowed(quantifier, some, front.direction, front.edge)
                yield Guess(t.replaced(claim, {quantifier: narrowed}), grows or rank > 2)
                if (
                    front.direction > 0
                    and (from_zero := _narrowed(narrowed, some, -1, t.ZERO)) != narrowed
                    and len(names) == 1
                ):
                    yield Guess(t.replaced(claim, {quantifier: from_zero}), 1)
            if names and not grows:
                everywhere = t.replaced(
                    everywhere, {quantifier: _narrowed(quantifier, names, front.direction, front.edge)}
                )
            is_rearranged = any(
                t.occurs(each, body) and setting.turn.writes_to(each).updates
                for each in setting.turn.sequences
            )
            for name in names[1:] if is_rearranged and rank < 2 else ():
                # While an element is on its way to its place, the claim holds of all the others.
                moving = s.Binary("!=", s.Name(name), t.plus(front.edge, -(front.direction < 0)))
                yield Guess(
                    t.replaced(claim, {quantifier: t.with_guards(quantifier, [*guards, moving], body)}), 0
                )
        yield from [Guess(everywhere, 1)] if everywhere != claim else []


def _narrowed(quantifier: s.Quantifier, names: Sequence[str], direction: int, edge: Term) -> s.Quantifier:
    """Below the edge, or with a negative direction from the edge on."""
    guards, body = t.guarded(quantifier)
    for variable in map(s.Name, names):
        limit = t.below(variable, edge) if direction > 0 else t.at_most(edge, variable)
        pairs = [(variable, s.Name(other))[::direction] for other in names]
        is_implied = any(order(*pair) in guards for pair in pairs for order in (t.below, t.at_most))
        changed = [limit if _limit(each, variable, direction) else each for each in guards]
        guards = changed if limit in changed or is_implied else [*guards, limit]
    return t.with_guards(quantifier, guards, body)


def _limit(guard: Term, variable: s.Name, side: int) -> Term | None:
    """The end of the variable's range on that side, if the guard gives it: upper ends are exclusive."""
    if not isinstance(guard, s.Binary) or guard.operator not in ("<", "<=", ">", ">="):
        return None
    low, high = (guard.left, guard.right) if guard.operator[0] == "<" else (guard.right, guard.left)
    own, other = (low, high) if side > 0 else (high, low)
    if own != variable or t.loose_variables(other):
        return None
    return t.plus(other, ("=" in guard.operator) == (side > 0))


def _is_order_on(guard: Term, name: str) -> bool:
    return (
        isinstance(guard, s.Binary)
        and guard.operator[0] in "<>"
        and s.Name(name) in (guard.left, guard.right)
    )


def _with_counter_for_bound(claim: Term, setting: Setting) -> Iterator[Guess]:
    turn, scope = setting.turn, setting.scope
    sizes = [
        each
        for each in t.unique(t.subterms(claim))
        if (isinstance(each, s.Name) or s.callee(each) == "len") and scope.is_integer(each)
    ]
    for cursor in (each for each in turn.cursors if each.stop is not None and not turn.moves(each.stop)):
        stop, turns = cursor.stop or t.ZERO, turns_taken(cursor, setting)
        total = t.times(t.number(cursor.direction), t.minus(stop, setting.on_entry(cursor.term)))
        for size in (each for each in sizes if not turn.moves(each) and not t.loose_variables(each)):
            found = False
            for bound, reached in ((stop, cursor.term), (total, turns)):
                for atom, times in t.linear(bound).parts.items():
                    if abs(times) == 1 and _are_equal(size, atom, setting):
                        found, value = True, solved(bound, atom, reached)
                        yield from (
                            Guess(
                                each,
                                bool(_quantifiers(claim)),
                                any(map(turn.mentions_change, _quantifiers(claim))),
                            )
                            for each in _each_replacement(claim, size, value)[:1]
                        )
                        yield from (Guess(each, 1) for each in _each_replacement(claim, size, value))
            if not found and not _quantifiers(claim):
                yield Guess(t.replaced(claim, {size: turns}), 1)
        if stop == t.ZERO:
            for call in (
                each for each in t.subterms(claim) if isinstance(each, s.Call) and t.ZERO in each.arguments
            ):
                yield Guess(t.replaced(claim, {call: t.replaced(call, {t.ZERO: cursor.term})}), 1)


def _are_equal(first: Term, second: Term, setting: Setting) -> bool:
    """By the facts, and at most two steps apart."""
    links = [
        {each.left, each.right}
        for each in setting.facts
        if isinstance(each, s.Binary) and each.operator == "=="
    ]
    classes = [{each, setting.on_entry(each)} for each in (first, second)]
    near, far = (known.union(*(link for link in links if link & known)) for known in classes)
    return bool(near & far)


def _quantifiers(claim: Term) -> list[s.Quantifier]:
    return [
        each
        for each in s.walk(claim, lambda node: not isinstance(node, s.Closure))
        if isinstance(each, s.Quantifier)
    ]


def _each_replacement(term: Term, old: Term, new: Term) -> list[Term]:
    """With `old` replaced everywhere, and then at each place alone. Closures and indexing are left alone."""

    def replacing(chosen: int | None) -> tuple[Term, int]:
        places = count()

        def visit(node: s.Node) -> s.Node:
            if node == old:
                return new if chosen in (next(places), None) else old
            if isinstance(node, s.Index) and node.operand == old:
                return s.map_children(node, lambda each: each if each is node.operand else visit(each))
            is_closed = isinstance(node, s.Closure) or t.is_old(node) or node == t.length(old)
            return node if is_closed else s.map_children(node, visit)

        result = visit(term)
        assert isinstance(result, s.Expression)
        return simplified(result), next(places)

    everywhere, places = replacing(None)
    return (
        t.unique([everywhere, *(replacing(each)[0] for each in range(places if places <= 4 else 0))])
        if places
        else []
    )
