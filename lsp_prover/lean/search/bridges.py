"""Facts about Lean's library that its automation does not use unless told."""

from collections.abc import Iterator
from itertools import permutations

from lsp_prover.lean.search.goals import Session, View
from lsp_prover.lean.search.terms import tree
from lsp_prover.lean.search.terms.polynomials import without_subtraction
from lsp_prover.lean.search.terms.tree import Term

# A lemma is offered when the goal has all of the constants.
_ALWAYS = [
    ("List.isPerm", "List.isPerm_iff"),
    ("List.Pairwise List.cons", "List.pairwise_cons"),
    ("List.Pairwise List.nil", "List.Pairwise.nil"),
    ("List.Pairwise HAppend.hAppend", "List.pairwise_append"),
    ("List.take", "List.take_of_length_le"),
    ("List.drop", "List.drop_of_length_le"),
    ("Array.extract", "Array.extract_eq_self_of_le"),
    ("List.foldl Array.foldl", "Array.foldl_toList"),
]
# These can set off long chains of instances.
_FOR_GRIND = [
    ("List.Pairwise GetElem?.getElem!", "List.pairwise_iff_getElem"),
    ("List.Pairwise GetElem.getElem", "List.pairwise_iff_getElem"),
    ("Membership.mem List GetElem?.getElem!", "List.mem_iff_getElem"),
    ("Membership.mem Array GetElem?.getElem!", "Array.mem_iff_getElem"),
    ("List.any GetElem?.getElem!", "List.mem_iff_getElem"),
    ("List.all GetElem?.getElem!", "List.mem_iff_getElem"),
    ("List.find? GetElem?.getElem!", "List.find?_eq_some_iff_getElem"),
    ("Array.any", "Array.any_eq_true"),
    ("Array.all", "Array.all_eq_true"),
    ("String.length", "=_ String.length_toList"),
    ("String.ofList", "String.toList_ofList"),
    ("String HAppend.hAppend", "String.toList_append"),
    ("String.push", "String.toList_push"),
    ("Array.eraseIdx!", "Array.eraseIdx!"),
    ("Array.back!", "Array.back!"),
    ("GetElem?.getElem!", "_=_ getElem!_pos"),
]
_FOR_SIMP = [
    ("Array.all", "Array.all_iff_forall"),
    ("Array.any", "Array.any_iff_exists"),
    ("List.isPerm", "List.isPerm_iff"),
    ("Array.eraseIdx!", "Array.eraseIdx!"),
    ("List.find? GetElem?.getElem!", "List.find?_eq_some_iff_getElem"),
    ("List.find? GetElem?.getElem!", "List.forall_mem_iff_forall_getElem"),
    ("List.all GetElem?.getElem!", "List.forall_mem_iff_forall_getElem"),
    ("List.any GetElem?.getElem!", "List.exists_mem_iff_exists_getElem"),
    ("Array.find? GetElem?.getElem!", "Array.find?_eq_some_iff_getElem"),
    ("List.findIdx? GetElem?.getElem!", "List.findIdx?_eq_some_iff_getElem"),
    ("Array.findIdx? GetElem?.getElem!", "Array.findIdx?_eq_some_iff_getElem"),
]
# Automation knows lists better than strings, and bit vectors better than machine words.
_NORMAL_FORMS = [
    ("List.isPerm", "List.isPerm_iff"),
    ("Array.all", "Array.all_eq_true"),
    ("Array.any", "Array.any_eq_true"),
    *(
        (f"List.reverse {lookup}", lemma)
        for lookup in ("GetElem?.getElem?", "GetElem?.getElem!")
        for lemma in (
            "ne_eq",
            "List.ext_getElem_iff (l₂ := List.reverse _)",
            "List.length_reverse",
            "List.getElem_reverse",
            "true_and",
        )
    ),
    ("String.mk", "show String.mk = String.ofList from rfl"),
    ("String.data", "show String.data = String.toList from rfl"),
    ("String.length", "← String.length_toList"),
    ("String.mk", "String.toList_ofList"),
    ("String.ofList", "String.toList_ofList"),
    ("String HAppend.hAppend", "String.toList_append"),
    ("String.push", "String.toList_push"),
    *(
        entry
        for word in ("UInt8", "UInt16", "UInt32", "UInt64")
        for name, head, short in (
            ("xor", "HXor.hXor", "xor"),
            ("land", "HAnd.hAnd", "and"),
            ("lor", "HOr.hOr", "or"),
        )
        for entry in (
            (f"{word}.{name}", f"{word}.{name}"),
            (f"{word}.{name}", f"← {word}.toBitVec_inj"),
            (f"{word} {head}", f"← {word}.toBitVec_inj"),
            (f"{word} {head}", f"{word}.toBitVec_{short}"),
        )
    ),
]
_MOST_INSTANCES = 10
_ORDER = ("LT.lt", "LE.le", "GT.gt", "GE.ge")
_SIGNS = (
 "mul_nonneg", "mul_pos", "mul_neg_of_neg_of_pos", "mul_neg_of_pos_of_neg", "mul_pos_of_neg_of_neg",
 "mul_nonneg_of_nonpos_of_nonpos", "mul_nonpos_of_nonneg_of_nonpos", "mul_nonpos_of_nonpos_of_nonneg",
)  # fmt: skip


def always(symbols: set[str]) -> tuple[str, ...]:
    return _offered(_ALWAYS, symbols)


def for_grind(symbols: set[str]) -> tuple[str, ...]:
    return _offered(_FOR_GRIND, symbols)


def for_simp(symbols: set[str]) -> tuple[str, ...]:
    return _offered(_FOR_SIMP, symbols)


def normal_forms(symbols: set[str]) -> tuple[str, ...]:
    return _offered(_NORMAL_FORMS, symbols)


def instances(session: Session, view: View) -> tuple[str, ...]:
    """Lemmas at the goal's own terms, where no pattern would find them."""
    found = [f"show {session.show(each)} by grind" for each in without_subtraction(view.formulas)]
    for term in tree.subterms(*view.formulas):
        for lemma, *arguments in _instances_at(term) if term.size < 40 else ():
            shown = (
                each if isinstance(each, str) else session.show(each, argument=True) for each in arguments
            )
            found.append(" ".join([str(lemma), *shown]))
    return tuple(dict.fromkeys(found))[:_MOST_INSTANCES]


def _offered(table: list[tuple[str, str]], symbols: set[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(lemma for needs, lemma in table if symbols.issuperset(needs.split())))


def _instances_at(term: Term) -> Iterator[tuple[str | Term, ...]]:
    match term.head, term.args:
        case "HDiv.hDiv" | "HMod.hMod", (a, b) if b.head != "%number" and term.has_type("Nat"):
            yield "Nat.div_add_mod", a, b
            yield "@Nat.mod_lt", a, b
        case "HDiv.hDiv" | "HMod.hMod", (a, b) if b.head != "%number" and term.has_type("Int"):
            yield "Int.mul_ediv_add_emod", a, b
            yield "@Int.emod_nonneg", a, b
            yield "@Int.emod_lt_of_pos", a, b
        case _, (left, right) if term.head in _ORDER:
            yield from _products(left, right)
        case "HPow.hPow", (a, b) if term.has_type("Int") and b == tree.number(2):
            yield "Int.sq_nonneg", a
        case "HPow.hPow", (a, b) if term.has_type("Nat") and b.head != "%number":
            yield "@Nat.pow_pos", a, b
        case "List.take", (count, xs) if index := _before(count):
            yield "@List.take_succ_eq_append_getElem _", index, xs
        case "List.drop", (count, xs) if index := _before(count):
            yield "@List.drop_eq_getElem_cons _", index, xs
        case "Array.extract", (xs, start, stop) if index := _before(stop):
            yield "@Array.extract_succ_right _", xs, start, index
        case "List.mergeSort", (xs, order):
            yield "List.mergeSort_perm", xs, order
            yield "@List.pairwise_mergeSort _", order, "(by grind) (by grind)", xs
        case "List.range", (count,) if index := _before(count):
            yield "@List.range_succ", index


def _products(left: Term, right: Term) -> Iterator[tuple[str | Term, ...]]:
    """What an inequality may need to know of the products in it."""
    products = [each for each in tree.subterms(left, right) if each.head == "HMul.hMul"]
    products = [each for each in products if all(map(tree.variables, each.args))]
    for product in (each for each in products if each.has_type("Int")):
        a, b = product.args
        if a == b:
            yield "Int.sq_nonneg", a
        else:
            is_sign = {left, right} == {product, tree.number(0, tree.INT)}
            yield from ((f"@Int.{name}", a, b) for name in _SIGNS[: None if is_sign else 1])
            yield from [("Int.sq_nonneg", tree.minus(a, b))] if len(products) > 2 else []
    natural = [each for each in products if each.has_type("Nat")][:2]
    for one, other in permutations(natural, 2):
        yield "@Nat.mul_le_mul", *one.args, *other.args
    if len(natural) == 1:
        yield "@Nat.mul_pos", *natural[0].args


def _before(count: Term) -> Term | None:
    if count == tree.number(1):
        return tree.number(0)
    is_next = count.head == "Nat.succ" or (count.head == "HAdd.hAdd" and count.args[1] == tree.number(1))
    return count.args[0] if is_next else None
