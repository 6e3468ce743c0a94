"""Formulas that may be invariants of a loop. They come from the goal, the hypotheses and the loop's body.

Most are false. Testing throws those out, so a new source of candidates costs little.
"""

from collections.abc import Iterator
from itertools import combinations, islice, permutations, product

from lsp_prover.lean.search.loops import Loop
from lsp_prover.lean.search.so_far import LARGEST, Setting, forms_of, partial_goals, partial_results
from lsp_prover.lean.search.terms import tree
from lsp_prover.lean.search.terms.tree import NAT, Term, claim

_MOST_FROM_A_SOURCE = 700
_ORDER = ("LT.lt", "LE.le", "GT.gt", "GE.ge")


def candidates(setting: Setting) -> dict[Term, float]:
    """Each with a cost, which is higher for those that tend to be harder to prove."""
    state = {*setting.loop.state, *(setting.consumed or ())}
    known = {*setting.inputs, *state}
    costs: dict[Term, float] = {}
    sources = (
        (_bounds, 0),
        (_earlier, 0),
        (_ruled_out, 0),
        (_writes, 0),
        (partial_goals, 1),
        (_from_hypotheses, 2),
        (partial_results, 2),
        (_collections, 12),
        (_summaries, 8),
    )
    for source, surcharge in sources:
        for each in islice(source(setting), _MOST_FROM_A_SOURCE):
            if each in costs or each.size > LARGEST:
                continue
            used = {variable for variable in tree.variables(each) if variable.type}
            if used <= known and (used & state or each.size > 8):
                costs[each] = surcharge + _difficulty(each, state) * (0.4 if source is partial_results else 1)
    return costs


def _difficulty(formula: Term, state: set[Term]) -> float:
    """Automation can follow a change of state neither into a function nor far into a slice."""
    cost = float(formula.size)
    for part in tree.walk(formula):
        if part.head in (
            "List.take",
            "List.drop",
            "Array.extract",
            "Array.take",
            "Array.drop",
        ) and tree.contains(part, *state):
            cost += 8 + 2 * part.head.startswith("Array")
        elif part.head not in ("%forall", "Exists", "%fun", "%match"):
            cost += 30 * sum(each.head == "%fun" and tree.contains(each, *state) for each in part.args)
    return cost


def _bounds(setting: Setting) -> Iterator[Term]:
    loop, parts = setting.loop, setting.parts
    moving = [*parts, *(setting.consumed[1:] if setting.consumed else ())]
    own = [magnitude(each) for each in moving if each.has_type("Nat", "Int", *tree.SEQUENCES)]
    compared = [side for each in _conditions(loop) if each.head in (*_ORDER, "Eq") for side in each.args]
    others = [
        *(
            magnitude(each)
            for each in (*setting.inputs, *parts.values())
            if each.has_type("Nat", "Int", *tree.SEQUENCES)
        ),
        *(each for each in (*compared, loop.count) if each and each.has_type("Nat", "Int") and each.size < 8),
        *(tree.number(0, each.type) for each in own),
    ]
    for one, other in product(own, tree.unique([*own, *others])):
        if one != other and one.type != other.type:
            one, other = (
                Term("Nat.cast", tree.INT, [each]) if each.type == NAT else each for each in (one, other)
            )
        if one != other:
            yield from (
                claim(head, *pair) for head in ("LE.le", "LT.lt") for pair in ((one, other), (other, one))
            )
            yield claim("Eq", one, other)
            yield claim("Eq", one, tree.plus(other, tree.number(1, other.type)))
    starts = {magnitude(part): magnitude(start) for part, start in parts.items() if magnitude(part) in own}
    for one, other in combinations(starts, 2):
        if one.type == other.type:
            yield claim("Eq", tree.plus(one, other), tree.plus(starts[one], starts[other]))
    for part, start in parts.items():
        yield claim("Eq", part, start)
    yield from _conditions(loop)


def _earlier(setting: Setting) -> Iterator[Term]:
    """What the body tested held, or failed, at every earlier step. A flag says whether it did."""
    tests = _conditions(setting.loop)
    for path in setting.loop.paths:
        tests += [
            tree.negation(tree.conjunction(path.conditions[-n:])) for n in (2, 3) if len(path.conditions) >= n
        ]
    flags = [part for part in setting.parts if part.has_type("Bool")]
    for test in tree.unique(tests):
        for parameter, guards, general in _at_earlier_steps(setting, test):
            always = tree.for_all(parameter, tree.implication(guards, general))
            once = claim("Exists", tree.function(parameter, tree.conjunction([*guards, general])))
            yield always
            for flag, formula in product(flags, (always, once)):
                yield claim("Iff", claim("Eq", flag, Term("Bool.true", tree.BOOL)), formula)
            if general.head == "Eq":
                yield once


def _ruled_out(setting: Setting) -> Iterator[Term]:
    """What the body tested of one element holds of all on one side of a bound, as in a binary search."""
    k = setting.fresh("k", NAT)
    bounds = [each for each in setting.parts if each.type == NAT and each not in setting.strides]
    for test, bound in product(_conditions(setting.loop), bounds):
        for lookup in (each for each in tree.subterms(test) if each.head == "GetElem?.getElem!"):
            sequence, index = lookup.args
            general, inside = tree.replaced(test, {index: k}), claim("LT.lt", k, tree.length(sequence))
            for guards in (
                [claim("LT.lt", k, bound)],
                [claim("LE.le", bound, k), inside],
                [claim("LT.lt", bound, k), inside],
            ):
                yield tree.for_all(k, tree.implication(guards, general))


def _at_earlier_steps(setting: Setting, term: Term) -> Iterator[tuple[Term, list[Term], Term]]:
    """A variable for an earlier step, the guards that make it one, and the term at that step."""
    k = setting.fresh("k", NAT)
    counters = [each for each in setting.strides if each.type == NAT]
    for counter in counters:
        if not tree.contains(term, counter):
            continue
        start, is_rising = setting.parts[counter], setting.strides[counter] > 0
        if is_rising:
            guards = [
                claim("LT.lt", k, counter),
                *([claim("LE.le", start, k)] if start != tree.number(0) else []),
            ]
        else:
            guards = [claim("LT.lt", counter, k), claim("LE.le", k, start)]
        yield k, guards, tree.replaced(term, {counter: k})
        if is_rising and start != tree.number(0):
            yield k, guards[:1], tree.replaced(term, {counter: k})
        if not is_rising:
            before = {tree.minus(counter, tree.number(1)): k}
            yield k, [claim("LE.le", counter, k), claim("LT.lt", k, start)], tree.replaced(term, before)
        for other in counters if is_rising else ():
            if other != counter and tree.contains(term, other):
                move = tree.plus if setting.strides[other] > 0 else tree.minus
                yield (
                    k,
                    guards,
                    tree.replaced(
                        term, {counter: k, other: move(setting.parts[other], tree.minus(k, start))}
                    ),
                )
    for item, seen in _items(setting):
        if tree.contains(term, item):
            x = setting.fresh("x", item.type)
            yield x, [tree.member(x, seen)], tree.replaced(term, {item: x})
            if setting.consumed:
                whole = setting.parts[setting.consumed[0]]
                yield (
                    k,
                    [claim("LT.lt", k, tree.length(seen))],
                    tree.replaced(term, {item: tree.element_at(whole, k)}),
                )


def _from_hypotheses(setting: Setting) -> Iterator[Term]:
    """What holds of an input may hold of what became of it."""
    for hypothesis in (part for each in setting.hypotheses for part in tree.conjuncts(each)):
        for part, start in setting.parts.items():
            if tree.variables(start) and tree.contains(hypothesis, start):
                yield tree.replaced(hypothesis, {start: part})
        changes = {start: part for part, start in setting.parts.items() if tree.variables(start)}
        yield tree.replaced(hypothesis, changes)


def _summaries(setting: Setting) -> Iterator[Term]:
    """The usual things that a loop makes of the elements that it has seen."""
    updates = [
        each for path in setting.loop.paths for term in path.following or () for each in tree.subterms(term)
    ]
    for item, seen in _items(setting):
        x = setting.fresh("x", item.type)
        lists = [seen]
        for test in _conditions(setting.loop):
            if tree.contains(test, item) and not tree.contains(
                general := tree.replaced(test, {item: x}), *setting.loop.state
            ):
                lists.append(
                    Term(
                        "List.filter",
                        seen.type,
                        [tree.function(x, Term("Decidable.decide", tree.BOOL, [general])), seen],
                    )
                )
        for value, some in product(tree.unique(updates), list(lists)):
            general = tree.replaced(value, {item: x})
            if (
                general not in (x, value)
                and not tree.contains(general, *setting.loop.state)
                and value.head != "%fun"
            ):
                lists.append(Term("List.map", tree.list_of(value.type), [tree.function(x, general), some]))
        for each in lists:
            made = [each, tree.length(each), Term("List.sum", tree.element_type(each), [each])]
            forms = (form for part in setting.parts if part not in setting.strides for form in forms_of(part))
            yield from (
                claim("Eq", form, term) for form, term in product(forms, made) if term.type == form.type
            )


def _collections(setting: Setting) -> Iterator[Term]:
    seen = [each for _, each in _items(setting)]
    own = [tree.as_list(part) for part in setting.parts if part.has_type(*tree.SEQUENCES)]
    given = [tree.as_list(each) for each in setting.inputs if each.has_type(*tree.SEQUENCES)]
    for one, other in permutations(tree.unique([*own, *seen, *given]), 2):
        if one.type == other.type and (one in own or other in own):
            x = setting.fresh("x", tree.element_type(one))
            yield tree.for_all(x, tree.implication([tree.member(x, one)], tree.member(x, other)))
            yield claim("List.Perm", one, other)
    for each in own:
        yield claim("List.Nodup", each)
        yield claim("Ne", each, Term("List.nil", each.type))
    for part, each in product(setting.parts, [*own, *seen, *given]):
        if part.type == tree.element_type(each):
            x = setting.fresh("x", part.type)
            yield tree.member(part, each)
            for head in _ORDER if part.has_type("Nat", "Int") else ():
                yield tree.for_all(x, tree.implication([tree.member(x, each)], claim(head, x, part)))


def _writes(setting: Setting) -> Iterator[Term]:
    """The elements that have been written, and those that have not."""
    k = setting.fresh("k", NAT)
    updates = [
        each for path in setting.loop.paths for term in path.following or () for each in tree.subterms(term)
    ]
    for part, start in setting.parts.items():
        if not part.has_type("Array", "List"):
            continue
        untouched = claim("Eq", tree.element_at(part, k), tree.element_at(start, k))
        writes = [
            u
            for u in tree.unique(updates)
            if u.head.endswith((".push", ".set!", ".set", ".setIfInBounds")) and u.args[0] == part
        ]
        for write in writes:
            place = write.args[1] if len(write.args) > 2 else next(iter(setting.strides), k)
            written = claim("Eq", tree.element_at(part, place), tree.replaced(write.args[-1], {part: start}))
            for parameter, guards, general in _at_earlier_steps(setting, written):
                yield tree.for_all(parameter, tree.implication(guards, general))
            yield tree.for_all(k, tree.implication([claim("LE.le", place, k)], untouched))
        for limit in _numbers(setting):
            yield tree.for_all(k, tree.implication([claim("LT.lt", k, limit)], untouched))
            yield tree.for_all(k, tree.implication([claim("LE.le", limit, k)], untouched))


def _conditions(loop: Loop) -> list[Term]:
    """Each test in the body, and its negation."""
    found = [condition for path in loop.paths for condition in path.conditions]
    ends = [term for path in loop.paths for term in path.following or ()]
    found += [each.args[0] for each in tree.subterms(*ends) if each.head in ("ite", "dite")]
    found += [each for each in tree.subterms(*ends) if each.type == tree.PROP and each.head != "%fun"]
    return tree.unique([*found, *map(tree.negation, found)])


def _items(setting: Setting) -> Iterator[tuple[Term, Term]]:
    """The element that a step looks at, with the list of those that came before it."""
    loop = setting.loop
    if setting.consumed:
        rest, done = setting.consumed
        yield Term("List.head!", tree.element_type(rest), [rest]), done
    if loop.item and loop.sequence and loop.item.head.startswith("GetElem"):
        yield loop.item, tree.sliced("List.take", loop.state[0], loop.sequence)
        return
    for each in tree.subterms(loop.step):
        if (
            each.head == "GetElem?.getElem!"
            and setting.strides.get(each.args[1]) == 1
            and not tree.contains(each.args[0], *loop.state)
        ):
            yield each, tree.sliced("List.take", each.args[1], each.args[0])


def _numbers(setting: Setting) -> list[Term]:
    return [each for each in (*setting.strides, *setting.inputs) if each.type == NAT]


def magnitude(term: Term) -> Term:
    return tree.length(term) if term.has_type(*tree.SEQUENCES) else term
