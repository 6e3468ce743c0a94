from pathlib import Path

import pytest

from lsp_prover.core.candidate import Accepted, Candidate, Change, Permit
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.obligation import Role
from lsp_prover.core.outcome import Cause, Diagnosis
from lsp_prover.core.text import Snapshot

CASES = Path(__file__).parents[1] / "cases/lean"

# Each needs one method, and gives a piece of text that only that method writes.
METHODS = {
    "witness": (
        "theorem t (n : Int) (h : n % 7 = 0) : ∃ k, n = 7 * k := sorry",
        "n / 7",
    ),
    "functional induction": (
        """
def digitSum (n : Nat) : Nat := if n = 0 then 0 else n % 10 + digitSum (n / 10)
theorem t (n : Nat) : digitSum n % 9 = n % 9 := by sorry
""",
        "fun_induction digitSum n <;> grind",
    ),
    "invariant of a recursion": (
        """
def find (a : Array Int) (e : Int) (i : Nat) : Nat :=
  if i < a.size then if a[i]! = e then i else find a e (i + 1) else a.size
theorem t (a : Array Int) (e : Int) : ∀ k < find a e 0, a[k]! ≠ e := by sorry
""",
        "theorem find_spec",
    ),
    "invariant of a fold": (
        "theorem t (xs : List Nat) (a : Nat) : ∀ x ∈ xs, x ≤ xs.foldl max a := by sorry",
        "foldl_invariant",
    ),
    "invariant of a for loop": (
        """
def firstNegative (a : Array Int) : Option Nat := Id.run do
  for i in [0:a.size] do
    if a[i]! < 0 then return some i
  return none
theorem t (a : Array Int) : firstNegative a = none → ∀ k < a.size, 0 ≤ a[k]! := by sorry
""",
        "forIn_invariant",
    ),
    "invariant of a while loop": (
        """
def triple (n : Nat) : Nat := Id.run do
  let mut left := n
  let mut total := 0
  while left > 0 do
    left := left - 1
    total := total + 3
  return total
theorem t (n : Nat) : triple n = 3 * n := by sorry
""",
        "while_invariant",
    ),
    "guessed lemma in a namespace": (
        """
namespace Lists
variable {α : Type}
private def rev : List α → List α
  | [] => []
  | x :: xs => rev xs ++ [x]
theorem rev.twice (xs : List α) : rev (rev xs) = xs := by sorry
end Lists
""",
        "rev xs = xs.reverse",
    ),
    "inaccessible names": (
        """
example : ∀ xs : List Nat, (xs.map (2 * ·)).sum = 2 * xs.sum := by
  intros
  sorry
""",
        "rename_i",
    ),
    "a tactic from outside the core": (
        """
opaque Mystery : Prop
axiom mystery : Mystery
macro "tauto" : tactic => `(tactic| exact mystery)
theorem t : Mystery := by have := mystery; clear this; sorry
""",
        "tauto",
    ),
    "goals that share a hole": (
        "theorem t (xs : List Nat) (n : Nat) (h : 2 < n) : 1 < n ∧ xs.reverse.reverse = xs := by\n"
        "  constructor <;> sorry",
        "solve | omega | simp",
    ),
}
SIBLINGS = """
opaque score : Nat → Nat
@[simp] theorem score_eq (n : Nat) : score n = n := sorry
@[simp] theorem too_good (n : Nat) : n + n = 2 * n := sorry
"""


async def search(lean, path, text, seconds=300, avoid=()):
    snapshot = Snapshot({path: text})
    target = (await lean.obligations(snapshot, path)).obligations[-1]
    return snapshot, target, await lean.search(snapshot, target, Deadline.after(seconds), frozenset(avoid))


async def prove(lean, path, text):
    """Gives the new text, and the open lemmas that it assumes."""
    before, target, found = await search(lean, path, text)
    assert isinstance(found, Candidate), found
    after = before.apply(found.edits)
    verdict = await lean.gate(before, after, Permit(Change.PROOF, (target,), may_assume=True))
    assert isinstance(verdict, Accepted), (verdict, after[path])
    return after[path], verdict.assumed_by(target.declaration.name)


async def test_closes_every_shape_of_hole(lean, lean_file):
    before = Snapshot({lean_file: (CASES / "Shapes.lean").read_text("utf-8")})
    holes = (await lean.obligations(before, lean_file)).obligations
    found = [await lean.search(before, hole, Deadline.after(300)) for hole in holes]
    assert [isinstance(each, Candidate) for each in found] == [hole.role is Role.PROOF for hole in holes]
    after = before.apply(edit for each in found if isinstance(each, Candidate) for edit in each.edits)
    survey = await lean.obligations(after, lean_file)
    assert not survey.problems
    assert [hole.declaration.name for hole in survey.obligations] == ["unknownBound", "sort"]


@pytest.mark.parametrize("method", METHODS)
async def test_method(lean, lean_file, method):
    text, sign = METHODS[method]
    proved, assumes = await prove(lean, lean_file, text)
    assert sign in proved.replace('macro "tauto"', "")
    assert not assumes
    assert "✝" not in proved


async def test_does_without_an_open_simp_lemma(lean, lean_file):
    text = SIBLINGS + "theorem t (n : Nat) : [n + n] = [2 * n] := sorry"
    assert (await prove(lean, lean_file, text))[1] == ()


async def test_leans_on_an_open_lemma_if_it_must_and_may(lean, lean_file):
    text = SIBLINGS + "theorem t : score 3 = 3 := sorry"
    assert (await prove(lean, lean_file, text))[1] == ("score_eq",)
    _, _, found = await search(lean, lean_file, text, avoid={"score_eq"})
    assert isinstance(found, Diagnosis)


async def test_says_what_was_tried_and_what_is_left(lean, lean_file):
    text = "theorem t (p q : Prop) (hp : p) : p ∧ q := sorry"
    _, _, found = await search(lean, lean_file, text)
    assert isinstance(found, Diagnosis)
    assert "`grind`" in [route.approach for route in found.routes]
    assert found.goals[0].endswith("⊢ q")


async def test_no_time_is_a_diagnosis(lean, lean_file):
    _, _, found = await search(lean, lean_file, "theorem t (n : Nat) : n + 0 = n := sorry", seconds=0)
    assert isinstance(found, Diagnosis)
    assert found.cause is Cause.BLOCKED


async def test_a_very_deep_term(lean, lean_file):
    text = f"theorem t : 0 ∈ [{', '.join(['0'] * 400)}] := sorry"
    assert (await prove(lean, lean_file, text))[1] == ()
