import pytest

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.text import Snapshot

F = "def f (n : Nat) : Nat := n + 1\n"


async def review(lean, path, text):
    declaration = lean.declarations(path, text)[-1]
    return await lean.review(Snapshot({path: text}), declaration, Deadline.after(120))


@pytest.mark.parametrize(
    ("text", "code", "at", "evidence"),
    [
        (
            "theorem t (a : Nat) (h : a < 3) (g : 5 < a) : a = 9 := by omega",
            "contradictory-hypotheses",
            "t",
            "False",
        ),
        (F + "theorem t (a : Nat) : f a = f a := rfl", "trivial-conclusion", "t", "refl"),
        (F + "theorem t (a : Nat) : 0 ≤ f a := sorry", "trivial-conclusion", "t", "zero_le"),
        ("theorem t : ∃ n : Nat, n > 5 → n = 0 := sorry", "trivial-conclusion", "t", "absurd"),
        (
            F + "def Spec (r : Nat) := r < 5 ∨ 3 < r\ntheorem t (a : Nat) : Spec (f a) := sorry",
            "trivial-conclusion",
            "t",
            "arbitrary result",
        ),
        ("theorem t (n : Nat) (h : m > 0) : n > 0 := sorry", "auto-bound-name", "m", "{m : Nat}"),
        ("def first (a b : ℕ) : ℕ := a", "auto-bound-name", "ℕ", "{ℕ : Sort"),
        ("theorem t (a b : Nat) : a - b + b = a := sorry", "truncated-subtraction", "a - b", "`b = 1`"),
        ("theorem t (a b : Int) : a / b * b + a % b = a := sorry", "division-by-zero", "a / b", "`b = 0`"),
        (
            "def Mean (s n r : Nat) := r = s / n\ntheorem t (s n : Nat) : ∃ r, Mean s n r := sorry",
            "division-by-zero",
            "t",
            "`n = 0`",
        ),
        ("theorem t : 1 + := sorry", "not-reviewed", "t", ""),
    ],
)
async def test_a_slip_is_found(lean, lean_file, text, code, at, evidence):
    finding = (await review(lean, lean_file, text))[0]
    assert (finding.code, finding.span.of(text)) == (code, at)
    assert evidence in finding.evidence


@pytest.mark.parametrize(
    "text",
    [
        "theorem t (a b : Nat) : a + b = b + a := sorry",
        F + "theorem t : f 1 = 2 := rfl",
        "theorem t (xs : List α) : (xs ++ ys).length = xs.length + ys.length := sorry",
        "variable {limit : Nat}\ntheorem t {count : Nat} (h : count < limit) : 0 < limit := sorry",
        "theorem t (a b : Nat) (h : b ≤ a) : a - b + b = a := sorry",
        "theorem t (a b : Nat) : a - b ≤ a := sorry",
        "theorem t (n : Nat) : (List.range n).sum = n * (n - 1) / 2 := sorry",
        "theorem t (xs : List Nat) : ∀ i, i < xs.length - 1 → i + 1 < xs.length := sorry",
        "theorem t (a b : Nat) : b = 0 ∨ a % b < b := sorry",
        "theorem t (a b : Nat) : (if b = 0 then 0 else a / b) ≤ a / 1 := sorry",
    ],
)
async def test_an_ordinary_statement_raises_no_alarm(lean, lean_file, text):
    assert await review(lean, lean_file, text) == []
