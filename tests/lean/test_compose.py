from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_prover.core.candidate import Draft
from lsp_prover.core.text import Snapshot
from lsp_prover.lean.compose import compose, retract
from lsp_prover.lean.scanner import declarations, scan
from lsp_prover.lean.tokens import tokens

PATH = Path("/Main.lean")
SHAPES = (Path(__file__).parents[1] / "cases/lean/Shapes.lean").read_text("utf-8")
MORE_SHAPES = """
example (n : Nat) : n = n := by
  match n with
  | 0 => sorry
  | n + 1 =>
    exact match n with
      | 0 => sorry
      | _ => sorry
example (n : Nat) : n = n := by cases n with | zero => sorry | succ n => sorry
example (n : Nat) : n = n := by
  cases n
  case zero => sorry
  next k => sorry
example : ∀ n : Nat, n = n := by exact fun n => sorry
example : ∀ n : Nat, n = n := fun | 0 => sorry | _ + 1 => by sorry
example (n : Nat) : n = n := by if h : n = 0 then sorry else sorry
example (n : Nat) : n = n := if h : n = 0 then sorry else sorry
example : 1 = 1 ∧ 2 = 2 := by constructor; sorry; sorry
example : 1 = 1 ∧ 2 = 2 := by
  constructor
  sorry
  all_goals sorry
example : 1 = 1 ∧ 2 = 2 := by first | fail | (constructor; sorry; (sorry))
example : 1 = 1 ∧ 2 = 2 := And.intro sorry
  sorry
example : 1 = 1 ∧ 2 = 2 := by
  refine ⟨?_, sorry⟩
  · have h : 3 = 3 := sorry
    have g : 4 = 4 :=
      sorry
    show 1 = 1
    calc 1 = 1 := by sorry
      _ = 1 := sorry
example : 1 = 1 ∧ 2 = 2 := { left := sorry, right := by sorry }
example : 1 = 1 ∧ 2 = 2 where
  left := sorry
  right := by sorry
example : 1 = 1 := let h : 2 = 2 := sorry; show 1 = 1 from sorry
example (h : 1 = 1 ∨ 2 = 2) : 3 = 3 := by
  rcases h with h | h
  · sorry
  . open Nat in sorry
def inDo (xs : Array Nat) : Nat := Id.run do
  let small : Fin 3 := ⟨1, sorry⟩
  have : 0 < 1 := by sorry
  return small
"""
LONG = "have nested : True := by\n  trivial\nfirst\n| rfl\n| assumption\n| omega\n| simp -- Done."


def filled(text, proof, helpers=""):
    snapshot = Snapshot({PATH: text})
    return snapshot.apply(compose(snapshot, scan(PATH, text)[0], Draft(proof, helpers)).edits)[PATH]


@pytest.mark.parametrize("at_once", [True, False])
async def test_lean_accepts_a_long_proof_in_every_position(lean, lean_file, at_once):
    snapshot = Snapshot({lean_file: SHAPES + MORE_SHAPES})
    while holes := [hole for hole in scan(lean_file, snapshot[lean_file]) if hole.role == "proof"]:
        chosen = holes if at_once else holes[:1]
        snapshot = snapshot.apply(e for hole in chosen for e in compose(snapshot, hole, Draft(LONG)).edits)
    survey = await lean.obligations(snapshot, lean_file)
    assert [(snapshot[lean_file][p.span.start - 150 : p.span.end], p.message) for p in survey.problems] == []
    assert [hole.declaration.name for hole in survey.obligations] == ["unknownBound", "sort"]


@pytest.mark.parametrize(
    ("before", "proof", "after"),
    [
        ("example : p := by sorry", "by omega", "example : p := by omega"),
        ("example : p := sorry", "omega", "example : p := by omega"),
        ("example : p := sorry", "exact f x", "example : p := f x"),
        ("example : p := f sorry x", "omega", "example : p := f (by omega) x"),
        ("example : p := ⟨sorry, x⟩", "exists 1", "example : p := ⟨(by exists 1), x⟩"),
        ("example :\n    p := by sorry", "by\n    a\n    b", "example :\n    p := by\n  a\n  b"),
        ("example : p := by\n  · sorry\n  c", "a\nb", "example : p := by\n  · a\n    b\n  c"),
        ("example : p := by c <;> sorry", "a; b", "example : p := by c <;> (a; b)"),
        ("example : p := by\n  sorry\n  c", "all_goals a", "example : p := by\n  · all_goals a\n  c"),
        ("def f : Nat := by sorry", "g 1", "def f : Nat := g 1"),
        ("def f : Nat := by sorry", "by exact 1", "def f : Nat := by exact 1"),
        ("def f : Nat := sorry", "let x := 1\nx", "def f : Nat :=\n  let x := 1\n  x"),
        ("def f : Nat := sorry + 1", "g 1", "def f : Nat := (g 1) + 1"),
    ],
)
def test_layout(before, proof, after):
    assert filled(before, proof) == after


@pytest.mark.parametrize(
    "marked",
    [
        "def a := 1\n\n⟪-- An idea.\nomit h in\n/-- Doc. -/\n@[simp]\ntheorem t : p := sorry",
        "⟪mutual\ntheorem s : p := t\ntheorem t : p := sorry\nend",
        "\ufeff⟪theorem t : p := sorry",
    ],
)
def test_helpers_go_above_everything_that_belongs_to_the_declaration(marked):
    helper = "theorem h : q := r"
    assert filled(marked.replace("⟪", ""), "", helper) == marked.replace("⟪", helper + "\n\n")


@pytest.mark.parametrize(
    "body", [" := by\n  simp", " := rfl", "\n  | 0 => a\n  | _ => b\ntermination_by n => n"]
)
def test_retract(body):
    snapshot = Snapshot({PATH: f"theorem t : p{body}\ndef a := 1"})
    candidate = retract(snapshot, declarations(PATH, snapshot[PATH])[0])
    assert snapshot.apply(candidate.edits)[PATH] == "theorem t : p := by\n  sorry\ndef a := 1"


@given(
    st.sampled_from(scan(PATH, SHAPES + MORE_SHAPES)).filter(lambda hole: hole.role == "proof"),
    st.lists(st.sampled_from(["simp", "· omega", "a <;> b", "c; d", "-- Why.\ne"]), min_size=1, max_size=4),
)
def test_only_the_hole_changes(hole, lines):
    text, proof = SHAPES + MORE_SHAPES, "\n".join(lines)
    (edit,) = compose(Snapshot({PATH: text}), hole, Draft(proof)).edits
    assert edit.span.of(text).strip() == hole.span.of(text)
    written = [token.text for token in tokens(edit.text) if token.text not in ("(", "by", ")")]
    assert written == [token.text for token in tokens(proof)]
