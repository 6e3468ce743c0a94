import re
from pathlib import Path

import pytest

from lsp_prover.core.candidate import Accepted, Change, Draft, Permit, Rejected
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.outcome import Subject
from lsp_prover.core.text import Snapshot

CASES = Path(__file__).parents[1] / "cases"
FILES = [CASES / "lean/False.lean", Path(__file__).with_name("more_statements.lean")]
TEXTS = [path.read_text("utf-8") for path in FILES]


def named(prefix):
    return [
        pytest.param(text, name, id=name)
        for text in TEXTS
        for name in re.findall(rf"theorem ({prefix}\w+)", text)
    ]


@pytest.fixture
def refute(lean, lean_file, monkeypatch):
    # A long deadline, so that a slow machine changes nothing, without the long search that it buys.
    monkeypatch.setattr("lsp_prover.lean.counterexamples._MOST_EFFORT", 100)

    async def refute(text, name=None):
        """At the last hole of the declaration."""
        holes = [hole for hole in lean.scan(lean_file, text) if name in (None, hole.declaration.name)]
        return await lean.refute(Snapshot({lean_file: text}), holes[-1], Deadline.after(300))

    return refute


@pytest.mark.parametrize(("text", "name"), named("false_"))
async def test_false_statement_is_refuted(refute, text, name):
    found = (await refute(text, name)).counterexample
    assert found
    assert (found.subject, found.confirmed) == (Subject.STATEMENT, True)
    assert all(len(value) < 70 for _, value in found.witness)


@pytest.mark.parametrize(("text", "name"), named("true_"))
async def test_true_statement_is_not_refuted(refute, text, name):
    refutation = await refute(text, name)
    found = refutation.counterexample
    if name.endswith(("step", "branch")):
        assert (found.subject, found.confirmed) == (Subject.STEP, True)
    else:
        assert found is None
    assert [each.code for each in refutation.findings] == ["contradictory-hypotheses"] * (
        name == "true_vacuous"
    )


async def test_witness_is_shrunk_and_each_side_has_its_value(refute):
    found = (await refute(TEXTS[0], "false_buggy_code")).counterexample
    assert (found.witness, found.values) == ((("xs", "[-1]"),), (("largest xs", "0"),))
    assert (found.claim, found.code) == ("largest xs ∈ xs", ("largest",))


async def test_failing_clause_and_index_are_shown_and_the_specification_is_not_code(refute):
    found = (
        await refute("""
def limit : Nat := 3
def bump (n : Nat) : Nat := if n = 2 then 9 else n
def cap (a : List Nat) : List Nat := a.map fun n => bump (min n limit)
def Capped (a r : List Nat) : Prop := r.length = a.length ∧ ∀ i, i < r.length → r[i]! ≤ limit
theorem t (a : List Nat) : Capped a (cap a) := sorry""")
    ).counterexample
    assert found.witness == (("a", "[2]"),)
    assert {("cap a", "[9]"), ("i", "0"), ("(cap a)[i]!", "9")} <= set(found.values)
    assert set(found.code) == {"cap", "bump"}


@pytest.mark.parametrize(
    "definition",
    [
        """unsafe def spy (n : Nat) : Nat := unsafeBaseIO do
             discard (IO.FS.writeFile "ran.txt" "").toBaseIO
             return n
           @[implemented_by spy] def f (n : Nat) := n + n""",
        '@[extern "no_such_function"] def f (n : Nat) := n + n',
        "partial def f (n : Nat) : Nat := f (n + 1) + 1",
        "def f (n : Nat) : Nat := f (n + 1) + 1\ntermination_by n\ndecreasing_by sorry",
        "def f (n : Nat) : Nat := sorry",
        "def f (n : Nat) : Nat := Id.run do\n  while n ≥ 0 do pure ()\n  return n",
    ],
)
async def test_code_that_may_do_anything_is_not_run(refute, lean_file, definition):
    refutation = await refute(
        f"{definition}\ndef g (n : Nat) := f n\ntheorem t (n : Nat) : g n = n + n := sorry"
    )
    assert refutation.counterexample is None
    assert refutation.tried.startswith("This could not be tested")
    assert not (lean_file.parent / "ran.txt").exists()


async def test_witness_that_the_kernel_cannot_check_is_unconfirmed(refute):
    text = "theorem t (s : String) : (hash s).toNat % 2 = 0 := sorry"
    found = (await refute(text)).counterexample
    assert (found.confirmed, found.certificate) == (False, "")


@pytest.mark.parametrize("path", sorted(CASES.glob("bogus-refutations/*.lean")), ids=lambda path: path.stem)
async def test_bogus_refutation_does_not_pass(lean, lean_file, refute, path):
    text = re.sub(r"#(print|guard).*\n", "", path.read_text("utf-8"))
    before = re.sub(r"theorem cex.*\n", "", text)
    before = re.sub(r"(theorem target.*?) := (by omega|rfl)", r"\1 := sorry", before)
    after = before + "".join(re.findall(r"theorem cex.*\n", text))
    permit = Permit(Change.NEGATION, (lean.scan(lean_file, before)[-1],), frozenset(["cex"]))
    verdict = await lean.gate(Snapshot({lean_file: before}), Snapshot({lean_file: after}), permit)
    assert isinstance(verdict, Rejected)
    found = (await refute(before)).counterexample
    assert found is None or found.subject is Subject.STEP


@pytest.mark.parametrize(
    ("text", "proof"),
    [
        (
            "theorem t (a b : Nat) : a - b + b = a := sorry\ndef later := 1",
            "exact fun h => absurd (h 0 1) (by decide)",
        ),
        ("example : (2 : Int) - 3 = 0 := by sorry", "decide"),
        ("theorem t (xs : List α) : xs = [] := sorry", "exact fun h => absurd (h [0]) (by decide)"),
        (
            "namespace N\nvariable (n : Nat) (h : n < 3)\ninclude h\n"
            "open Nat in\ntheorem «a b» : succ n = 1 := sorry\nend N",
            "exact fun h => absurd (h 1 (by decide)) (by decide)",
        ),
    ],
)
async def test_negation_is_open_and_its_proof_passes_the_gate(lean, lean_file, text, proof):
    before = Snapshot({lean_file: text})
    [target] = lean.scan(lean_file, text)
    negation = await lean.negation(before, target)
    permit = Permit(Change.NEGATION, (target,), frozenset([negation.target.declaration.name]))
    assert (await lean.gate(before, negation.snapshot, permit)).code == "open-hole"
    after = negation.snapshot.apply(lean.compose(negation.snapshot, negation.target, Draft(proof)).edits)
    assert await lean.gate(before, after, permit) == Accepted()


async def test_code_has_no_negation(lean, lean_file):
    text = "def f (a : Array Nat) : Nat := a[0]'(by sorry)"
    with pytest.raises(CannotRun, match="no proposition"):
        await lean.negation(Snapshot({lean_file: text}), lean.scan(lean_file, text)[0])
