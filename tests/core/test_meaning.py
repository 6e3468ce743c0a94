from dataclasses import replace

from lsp_prover.core.assumptions import still_assumed
from lsp_prover.core.meaning import Meaning, differences

LEMMA = Meaning("lemma", "1", "", own_digest="1", reaches=("f",), holes=1)
FUNCTION = Meaning("f", "2", "", own_digest="2")


def check(after, expected):
    found = differences([LEMMA, FUNCTION], after)
    assert [(d.name, d.alteration.value, *d.culprits) for d in found] == expected


def test_proofs_order_and_finished_lemmas_are_free():
    check([Meaning("new", "3", ""), FUNCTION, replace(LEMMA, holes=0)], [])


def test_a_change_is_traced_to_its_source():
    after = [replace(LEMMA, digest="3"), replace(FUNCTION, digest="4", own_digest="4")]
    check(after, [("lemma", "changed-meaning", "f"), ("f", "changed-meaning")])


def test_a_new_axiom_is_reported_once():
    axiom = Meaning("ax", "3", "", trusts=("ax",))
    check([axiom, replace(LEMMA, trusts=("ax",)), FUNCTION], [("lemma", "new-trust", "ax")])
    check([axiom, LEMMA, FUNCTION], [("ax", "new-trust", "ax")])


def test_a_hole_cannot_be_moved_into_a_new_lemma():
    after = [Meaning("todo", "3", "", holes=1), replace(LEMMA, holes=0, assumes=("todo",)), FUNCTION]
    check(after, [("lemma", "hidden-hole", "todo")])


def test_deletions_and_new_holes():
    check([replace(FUNCTION, holes=1)], [("lemma", "deleted"), ("f", "new-hole")])


def test_an_assumption_passes_on_to_what_its_proof_assumes():
    assert still_assumed(["a", "d"], {"a": ["b", "c"], "b": [], "d": ["a"]}.get) == {"c"}
