"""What the search proposes and how it writes it, which takes no Verus."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_prover.core.text import Snapshot, apply_edits
from lsp_prover.verus import syntax as s
from lsp_prover.verus.search import layout_of
from lsp_prover.verus.search import terms as t
from lsp_prover.verus.search.additions import with_descendants
from lsp_prover.verus.search.normalising import normal
from lsp_prover.verus.search.proposals import Proposer
from lsp_prover.verus.search.replay import queries_in
from lsp_prover.verus.search.screening import Screen
from lsp_prover.verus.search.simplifying import flattened, simplified
from lsp_prover.verus.search.writing import text_of

TASKS = Path(__file__).parents[2] / "benchmarks" / "tasks" / "verus"


def proposals(path, level):
    snapshot = Snapshot({path: path.read_text("utf-8")})
    name = [each.name for each in s.functions(snapshot[path]) if each.item.name != "main"][-1]
    layout = layout_of(snapshot, path, name)
    return layout, Proposer(layout.subject, (), Screen(snapshot, layout).verdicts).propose(level, [])


@pytest.mark.parametrize(
    ("task", "wanted"),
    [
        ("downward_last_index", "forall|k: int| i <= k < v.len() ==> v[k] != wanted"),
        ("downward_total", "sum + total(v@.take(left as int)) == total(v@)"),
        ("downward_total", "assert(v@.take(left as int).drop_last() =~= v@.take(left - 1))"),
        ("pointers_lower_bound", "forall|k: int| high <= k < v.len() ==> v[k] >= key"),
        ("pointers_mirror", "forall|k: int| low <= k < high ==> #[trigger] v[k] == old(v)[k]"),
        ("nested_counting", "n == n_before_loop2 + c"),
        ("nested_pair_with_difference", "forall|b: int| i < b < j ==> #[trigger] v[b] - v[i as int] != gap"),
        ("arithmetic_gcd", "gcd(a as nat, b as nat) == gcd(old_a as nat, old_b as nat)"),
        ("arithmetic_two_terms", "next == pell((i + 1) as nat)"),
        ("phases_add_and_total", "total[0] == 2 * i"),
        ("for_each_element", "n == vowels(text@.take(iter.index@))"),
        ("lemma_trees", "as_many_items_as_nodes(*t->Node_0)"),
    ],
)
def test_the_first_round_proposes_the_key_step(task, wanted):
    assert wanted in [each.text for each in proposals(TASKS / f"{task}.rs", 0)[1]]


def test_runs_of_the_function_screen_out_false_invariants():
    layout, screened = proposals(TASKS / "downward_last_index.rs", 0)
    false = "!v@.contains(wanted)"
    assert false not in [each.text for each in screened]
    assert False in Screen(Snapshot({layout.path: layout.text}), layout).verdicts(
        layout.subject.loops[0], false
    )


@pytest.mark.parametrize(
    "task", ["bits_in_code", "lemma_for_every_entry", "lemma_powers", "set_of_elements", "nested_counting"]
)
def test_all_proposals_together_still_parse(task):
    layout, found = proposals(TASKS / f"{task}.rs", 2)
    numbers = {each: number for number, each in enumerate(with_descendants(found), 1)}
    for edits in (layout.experiment(found, numbers), layout.proof(found, numbers, shares_context=True)):
        assert found and not s.find(s.parse(apply_edits(layout.text, edits)), s.Opaque)


@pytest.fixture(scope="module")
def scope():
    text = "verus! { spec fn g(n: nat, s: Seq<u8>) -> int; fn f(v: &mut Vec<u8>, i: usize, r: &u8) {} }"
    path = Path("/nowhere/a.rs")
    return layout_of(Snapshot({path: text + " fn main() {}"}), path, "f").subject.scope


@pytest.mark.parametrize(
    ("source", "written"),
    [
        ("final(v)@[i as int] == *r", "v[i as int] == *r"),
        ("g((i + 1 - 1) as nat, v@)", "g(i as nat, v@)"),
        ("v@.take(i + 1).drop_last()", "v@.take(i as int)"),
        ("v@.push(3).last() + v@.push(3).len()", "v.len() + 4"),
        ("v@.skip(i as int).skip(1) == old(v)@", "v@.skip(i + 1) =~= old(v)@"),
        (
            "!(exists|i: int| 0 <= i < 3 && v[i] == v[0])",
            "forall|k: int| 0 <= k < 3 ==> #[trigger] v[k] != v[0]",
        ),
        ("match Some(i) { Some(n) => n > 0, None => false }", "i > 0"),
        ("forall|k: int| k > i", ""),
        ("elsewhere > 0", ""),
    ],
)
def test_a_term_is_written_with_the_casts_views_and_triggers_that_it_needs(scope, source, written):
    assert text_of(flattened(normal(s.parse_expression(source), scope)), scope) == written


SUMS = st.recursive(
    st.sampled_from(["a", "b", "0", "1", "3"]),
    lambda inner: st.builds("({} {} {})".format, inner, st.sampled_from("+-*"), inner),
    max_leaves=8,
)


@given(SUMS, st.integers(-9, 9), st.integers(-9, 9))
def test_arithmetic_keeps_its_value(text, a, b):
    term = s.parse_expression(text)
    for form in (simplified(term), t.linear(term).term):
        assert eval(s.show(form), {"a": a, "b": b}) == eval(text, {"a": a, "b": b})


LOG = """(declare-fun c!lsp_prover_switch.? (Poly) Bool)
;; Function-Def c::m::f
(push)
 ;; invariant not satisfied before loop
 (declare-const %%location_label%%0 Bool)
 ;; assertion failed
 (declare-const %%location_label%%1 Bool)
 (assert (not (and
   (=>
    %%location_label%%0 (=> (c!lsp_prover_switch.? (
      I 1)) (< x y)))
   (=> (c!lsp_prover_switch.? (I 2)) (=> %%location_label%%1 (= x 0))))))
 (check-sat)
(pop)
"""


def test_each_check_of_a_log_is_traced_to_its_switch(tmp_path):
    (tmp_path / "root.smt2").write_text(LOG, "utf-8")
    [query] = queries_in(tmp_path)
    assert query.function == "f"
    assert [(each.within, each.switches) for each in query.checks] == [((), (1,)), ((2,), ())]
    labels = [each.label for each in query.checks]
    assert query.with_only({1}, labels).endswith("(and (=> %%location_label%%0 (=> true (< x y))) true)))")
