"""Invariants that say what the goal says, of the part of the input that a loop has been through."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lsp_prover.lean.search.loops import Loop
from lsp_prover.lean.search.terms import tree
from lsp_prover.lean.search.terms.tree import NAT, Term, claim

LARGEST = 120
"""No candidate has more nodes."""
_CONNECTIVES = ("And", "Or", "Not", "Iff", "%implies", "ite")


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


def partial_goals(setting: Setting) -> Iterator[Term]:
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


def partial_results(setting: Setting) -> Iterator[Term]:
    """An accumulator is what the goal computes, on the input so far. Or the rest makes up the difference."""
    wanted = [
        each for each in tree.subterms(setting.goal) if each.args and not tree.contains(each, setting.result)
    ]
    wanted += [each for each in setting.inputs if each.has_type(*tree.SEQUENCES)]
    for part in (
        each for each in setting.parts if each not in setting.strides and not each.has_type("%Prop")
    ):
        heads = ("HAppend.hAppend",) if part.has_type(*tree.SEQUENCES) else ("HAdd.hAdd", "HMul.hMul")
        for form in forms_of(part):
            for whole in (each for each in wanted if each.type == form.type and each.head != "%fun"):
                for partial in _restricted(setting, whole):
                    yield claim("Eq", form, partial)
                    if partial != whole and part.has_type("Nat", "Int", *tree.SEQUENCES):
                        for head in heads:
                            yield claim("Eq", tree.operation(head, form, partial), whole)
                            yield claim("Eq", tree.operation(head, partial, form), whole)


def forms_of(part: Term) -> list[Term]:
    if part.has_type("List"):
        return [part, Term("List.reverse", part.type, [part])]
    return [part, tree.as_list(part)] if part.has_type("Array", "String") else [part]


def _restricted(setting: Setting, term: Term) -> list[Term]:
    """The term itself, and the term about the part of the input that is done, or about the rest."""
    if term.size > LARGEST:
        return []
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
        if term.type == tree.PROP:
            indices = (
                each.args[1]
                for each in parts
                if each.head.startswith("GetElem") and each.args[1] in setting.inputs
            )
            found += [
                claim("%implies", claim("LT.lt", index, position), term)
                for index in indices
                if index.type == NAT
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
