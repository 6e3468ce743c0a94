"""Formulas that may be invariants of a loop. They come from the goal, the hypotheses and the loop's body.

Most are false. Testing throws those out, so a new source of candidates costs little.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations, product

from lsp_prover.lean.search.loops import Loop
from lsp_prover.lean.search.terms import tree
from lsp_prover.lean.search.terms.tree import NAT, Term, claim

_LARGEST = 120
_CONNECTIVES = ("And", "Or", "Not", "Iff", "%implies", "ite")
_ORDER = ("LT.lt", "LE.le", "GT.gt", "GE.ge")


@dataclass(frozen=True)
class Setting:
    loop: Loop
    goal: Term
    """With `result` for the loop."""
    result: Term
    hypotheses: Sequence[Term]
    inputs: Sequence[Term]
    parts: dict[Term, Term]
    """The state, with tuples taken apart, and what each part starts as."""
    strides: dict[Term, int]
    """The parts that count, with the most that they move by in a step."""
    consumed: tuple[Term, Term] | None
    """A list that loses its head at each step, and a new variable for the elements that it has lost."""
    taken: frozenset[str]

    def fresh(self, name: str, type: Term | None) -> Term:
        return tree.variable(tree.fresh_name(name, self.taken), type)


def candidates(setting: Setting) -> dict[Term, float]:
    """Each with a cost, which is higher for those that tend to be harder to prove."""
    state = {*setting.loop.state, *(setting.consumed or ())}
    known = {*setting.inputs, *state}
    costs: dict[Term, float] = {}
    sources = (
        (_bounds, 0),
        (_earlier, 0),
        (_writes, 0),
        (_from_goal, 1),
        (_from_hypotheses, 2),
        (_equations, 2),
        (_collections, 12),
    )
    for source, surcharge in sources:
        for each in source(setting):
            if each in costs or each.size > _LARGEST:
                continue
            used = {variable for variable in tree.variables(each) if variable.type}
            if used <= known and (used & state or each.size > 8):
                costs[each] = surcharge + _difficulty(each, state) * (0.4 if source is _equations else 1)
    return costs


def _difficulty(formula: Term, state: set[Term]) -> float:
    """Automation can follow a change of state neither into a function nor far into a slice."""
    cost = float(formula.size)
    for part in tree.walk(formula):
        if part.head in ("List.take", "List.drop", "Array.extract") and tree.contains(part, *state):
            cost += 8 + 2 * (part.head == "Array.extract")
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


def _from_goal(setting: Setting) -> Iterator[Term]:
    """The parts of the goal, about the result so far and the input so far."""
    results = [each.result for each in setting.loop.paths if each.result and tree.variables(each.result)]
    results += [part for part in setting.parts if part.type == setting.result.type]
    for piece in _pieces(setting.goal):
        is_about_result = tree.contains(piece, setting.result)
        for restricted in _restricted(setting, piece):
            if not is_about_result:
                yield from (restricted, tree.negation(restricted))
            for result in tree.unique(results) if is_about_result else ():
                yield _projected(tree.replaced(restricted, {setting.result: result}))


def _from_hypotheses(setting: Setting) -> Iterator[Term]:
    """What holds of an input may hold of what became of it."""
    for hypothesis in (part for each in setting.hypotheses for part in tree.conjuncts(each)):
        for part, start in setting.parts.items():
            if tree.variables(start) and tree.contains(hypothesis, start):
                yield tree.replaced(hypothesis, {start: part})
        changes = {start: part for part, start in setting.parts.items() if tree.variables(start)}
        yield tree.replaced(hypothesis, changes)


def _equations(setting: Setting) -> Iterator[Term]:
    """An accumulator is what the goal computes, on the input so far. Or the rest makes up the difference."""
    wanted = [
        each for each in tree.subterms(setting.goal) if each.args and not tree.contains(each, setting.result)
    ]
    wanted += [each for each in setting.inputs if each.has_type(*tree.SEQUENCES)]
    for part in (
        each for each in setting.parts if each not in setting.strides and not each.has_type("%Prop")
    ):
        forms = [part]
        if part.has_type("List"):
            forms.append(Term("List.reverse", part.type, [part]))
        if part.has_type("Array", "String"):
            forms.append(tree.as_list(part))
        heads = ("HAppend.hAppend",) if part.has_type(*tree.SEQUENCES) else ("HAdd.hAdd", "HMul.hMul")
        for form in forms:
            for whole in (each for each in wanted if each.type == form.type and each.head != "%fun"):
                for partial in _restricted(setting, whole):
                    yield claim("Eq", form, partial)
                    if partial != whole and part.has_type("Nat", "Int", *tree.SEQUENCES):
                        for head in heads:
                            yield claim("Eq", tree.operation(head, form, partial), whole)
                            yield claim("Eq", tree.operation(head, partial, form), whole)
            for term in _summaries(setting, form):
                yield claim("Eq", form, term)


def _summaries(setting: Setting, part: Term) -> Iterator[Term]:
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
            yield from (term for term in made if term.type == part.type)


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


def _restricted(setting: Setting, term: Term) -> list[Term]:
    """The term itself, and the term about the part of the input that is done, or about the rest."""
    found, loop = [term], setting.loop
    positions = [each for each in setting.strides if each.type == NAT]
    positions += [tree.plus(each, tree.number(1)) for each in positions if setting.strides[each] < 0]
    if loop.item and loop.item.type == NAT and loop.item.head == "HAdd.hAdd":
        positions.append(loop.item)
    if setting.consumed:
        rest, done = setting.consumed
        found += [tree.replaced(term, {setting.parts[rest]: each}) for each in (done, rest)]
        positions.append(tree.length(done))
    parts = tree.subterms(term)
    sequences = [
        each for each in parts if each.head in ("Array.toList", "String.toList") or each in setting.inputs
    ]
    limits = [
        each
        for each in parts
        if each.type == NAT and not tree.contains(each, setting.result) and tree.variables(each)
    ]
    for position in tree.unique(positions):
        for sequence in (each for each in sequences if not tree.contains(each, setting.result)):
            if sequence.has_type("List"):
                found += [
                    tree.replaced(term, {sequence: tree.sliced(h, position, sequence)})
                    for h in ("List.take", "List.drop")
                ]
            elif sequence.has_type("Array"):
                found.append(
                    tree.replaced(
                        term,
                        {
                            sequence: Term(
                                "Array.extract", sequence.type, [sequence, tree.number(0), position]
                            )
                        },
                    )
                )
        for limit in limits[:8]:
            found.append(tree.replaced(term, {limit: position}))
            found += [
                _with_limit(term, limit, position, heads) for heads in (("LT.lt", "LE.le"), ("List.range",))
            ]
        if term.head in ("%forall", "Exists") and term.args[0].type == NAT:
            k, body = tree.opened(term.args[0], setting.taken)
            for guard in (claim("LT.lt", k, position), claim("LE.le", position, k)):
                guarded = claim("And" if term.head == "Exists" else "%implies", guard, body)
                found.append(term.with_args([tree.function(k, guarded)]))
    return tree.unique(found)


def _with_limit(term: Term, old: Term, new: Term, heads: tuple[str, ...]) -> Term:
    """Replaces a number only where a quantifier, or a range, stops at it."""
    if term.head in heads and term.args[-1] == old and (len(term.args) == 1 or term.args[0].loose):
        return term.with_args([*term.args[:-1], new])
    return term.with_args(_with_limit(each, old, new, heads) for each in term.args) if term.args else term


def _pieces(formula: Term) -> Iterator[Term]:
    if formula.head != "And":
        yield formula
    if formula.head in _CONNECTIVES:
        yield from (piece for each in formula.args for piece in _pieces(each))
    elif formula.head == "%match":
        yield from (piece for arm in tree.arms_of(formula)[1] for piece in _pieces(tree.opened_arm(arm)[2]))


def _projected(term: Term) -> Term:
    term = term.with_args(map(_projected, term.args)) if term.args else term
    is_redex = term.head in ("Prod.fst", "Prod.snd") and term.args[0].head == "Prod.mk"
    return term.args[0].args[term.head == "Prod.snd"] if is_redex else term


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
