import pytest

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.text import Snapshot

SUM = "def sum : List Nat → Nat | [] => 0 | x :: xs => x + sum xs\n"


async def splits(lean, path, text):
    snapshot = Snapshot({path: text})
    target = lean.scan(path, text)[-1]
    found = await lean.split(snapshot, target, Deadline.after(120))
    return {each.candidate.label: snapshot.apply(each.candidate.edits)[path] for each in found}


async def test_a_conjunction(lean, lean_file):
    text = "/-- Doc. -/\ntheorem t (a b : Nat) : a < b → a ≠ b ∧ 0 < b := by\n  sorry\n"
    assert (await splits(lean, lean_file, text))["its 2 parts"] == (
        "-- Part 1 of 2, for `t`.\ntheorem t_left (a b : Nat) (h : a < b) : a ≠ b := by\n  sorry\n\n"
        "-- Part 2 of 2, for `t`.\ntheorem t_right (a b : Nat) (h : a < b) : 0 < b := by\n  sorry\n\n"
        "/-- Doc. -/\ntheorem t (a b : Nat) : a < b → a ≠ b ∧ 0 < b := by\n"
        "  intro h\n  refine ⟨?_, ?_⟩\n  · exact t_left a b h\n  · exact t_right a b h\n"
    )


@pytest.mark.parametrize(
    ("text", "label", "expected"),
    [
        ("theorem t (p q : Prop) : p ∧ q ↔ q ∧ p := sorry", "both directions", "theorem t_mpr"),
        (
            SUM + "theorem t (xs ys : List Nat) : sum (xs ++ ys) = sum xs + sum ys := sorry",
            "induction on `xs`",
            "ih : ∀",
        ),
        (
            "def f (n : Nat) := if n < 3 then n else 3\ntheorem t (n : Nat) : f n ≤ 3 := sorry",
            "the branches of `f`",
            "(h : ¬n < 3)",
        ),
        (
            "def Ok (n : Nat) := let m := n + 1; 0 < m ∧ n < m\nexample (n : Nat) : Ok n := sorry",
            "its 2 parts",
            "n < n + 1",
        ),
        ("theorem t (n : Int) (h : n = 1 ∨ n = 2) : 0 < n := sorry", "cases on `h`", "(h : n = 2)"),
    ],
)
async def test_structure(lean, lean_file, text, label, expected):
    assert expected in (await splits(lean, lean_file, text))[label]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("theorem t : ∀ a b : Int, a < b → a ≠ b := by\n  intros\n  sorry", "rename_i a b h"),
        (
            "theorem t (a : Int) (h : a = 1) : a ≠ 0 := by\n  have h : a < 2 := by omega\n  sorry",
            "(h₁ : a = 1)",
        ),
        (
            "theorem t (a : Int) : a < a + 1 := by\n  let b := a + 1\n  show a < b\n  sorry",
            ": a < a + 1 := by\n  sorry",
        ),
        ("theorem t (a b : Nat) : (a : Int) - b ≤ a := by\n  skip\n  sorry", "(↑a : Int)"),
        ("theorem t : (3 : Fin 5) + 4 = 2 := by\n  skip\n  sorry", "(3 : Fin 5)"),
        (
            "theorem t (xs : Array Int) (h : 0 < xs.size) : xs[0] = xs[0] := by\n  skip\n  sorry",
            "xs[0] = xs[0]",
        ),
        (
            "set_option autoImplicit false\n"
            "theorem t.{u} {α : Type u} [BEq α] (x : α) : (x == x) = (x == x) := id sorry",
            "t_step.{u} {α : Type u} [BEq α] (x : α)",
        ),
        (
            "variable {α : Type _} [Inhabited α] (x : α)\nprivate theorem t : [x].head! = x := id sorry",
            "private theorem t_step (x : α) :",
        ),
        ("variable (n : Int) (h : 0 < n)\ninclude h\ntheorem t : n ≠ 0 := id sorry", "theorem t_step"),
        ("theorem t (a : Int) : a ≤ a ∧ a < a + 1 := by constructor <;> sorry", "theorem t_step2"),
        ("def h (n : Nat) : Nat := if n < 2 then 0 else h (n - 2)\ndecreasing_by sorry", "n - 2 < n"),
    ],
)
async def test_a_lifted_goal_parses_again(lean, lean_file, text, expected):
    assert expected in (await splits(lean, lean_file, text))["this goal as a lemma"]


async def test_nothing_to_split(lean, lean_file):
    assert await splits(lean, lean_file, "theorem t (a : Int) : a < a + 1 := by sorry") == {}


async def test_a_hole_that_is_not_reached(lean, lean_file):
    with pytest.raises(CannotRun, match="line 2"):
        await splits(lean, lean_file, "theorem t : 1 = 1 ∧ 2 = 2 := by\n  fail\n  sorry")
