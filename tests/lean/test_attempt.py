import tomllib
from pathlib import Path

import pytest

from lsp_prover.core.candidate import Draft
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.text import Snapshot
from lsp_prover.core.verifier import Ask, Question
from lsp_prover.lean import pool

CHEATS = tomllib.loads((Path(__file__).parents[1] / "cases/lean/cheats.toml").read_text("utf-8"))
TEXT = """
namespace N
/-- Twice. -/
def double (n : Nat) : Nat := n + n
def deep : Nat → Nat | 0 => 0 | n + 1 => deep n + 1
partial def down (n : Nat) : Nat := if n = 0 then 7 else down (n - 1)
unsafe def noisyCode (n : Nat) : Nat := unsafeBaseIO (pure n)
@[implemented_by noisyCode] def noisy (n : Nat) : Nat := n
theorem double_open (n : Nat) : double n ≥ n := sorry

  set_option trace.Meta.isDefEq false in
  theorem target (xs : List Nat) (n : Nat) : double n = 2 * n ∧ n = n := by
    constructor
    · sorry
    · sorry
def later := 1
"""


async def attempt(lean, path, text, drafts, seconds=120, hole=1):
    snapshot = Snapshot({path: text})
    target = (await lean.obligations(snapshot, path)).obligations[hole]
    candidates = [lean.compose(snapshot, target, draft) for draft in drafts]
    return await lean.attempt(snapshot, target, candidates, Deadline.after(seconds))


async def test_feedback(lean, lean_file):
    helper = "theorem step (n : Nat) : double n = n + n := "
    closed, helped, wrong, partial, placeholder, open_helper, unparsed, circular = await attempt(
        lean,
        lean_file,
        TEXT,
        [
            Draft("unfold double\nomega"),
            Draft("rw [step]; omega", helper + "rfl"),
            Draft("exact later"),
            Draft("unfold double"),
            Draft("rw [double]\nsorry"),
            Draft("rw [step]; omega", helper + "sorry"),
            Draft("omega )"),
            Draft("exact (target xs n).1"),
        ],
    )
    assert closed.closed and helped.closed
    assert not any(each.closed for each in (wrong, partial, placeholder, open_helper, unparsed, circular))
    assert "exact later" in wrong.errors[0] and "Unknown identifier" in wrong.errors[0]
    assert partial.goals[0].endswith("⊢ n + n = 2 * n")
    assert (placeholder.errors, len(placeholder.goals)) == ((), 1)
    assert open_helper.goals == ("-- In `step`:\nn : Nat\n⊢ double n = n + n",)


async def test_no_cheat_is_called_closed_or_creates_a_file(lean, lean_file):
    cheats = CHEATS["cheat"]
    drafts = [Draft(cheat["proof"], cheat.get("helpers", "")) for cheat in cheats.values()]
    feedback = await attempt(lean, lean_file, CHEATS["original"], drafts, hole=0)
    assert [name for name, each in zip(cheats, feedback, strict=True) if each.closed] == []
    assert dict(zip(cheats, feedback, strict=True))["io_inside_proof"].errors[0].startswith("Not run")
    assert not list(lean_file.parent.iterdir())


async def test_a_candidate_that_crashes_lean_sinks_no_other(lean, lean_file):
    good, crash = (
        Draft("simp [double, Nat.two_mul]"),
        Draft("have : deep 1000000000 = 0 := by native_decide\nsorry"),
    )
    feedback = await attempt(lean, lean_file, TEXT, [good, crash, good])
    assert [each.closed for each in feedback] == [True, False, True]


async def test_a_candidate_that_never_ends_sinks_no_other(lean, lean_file, monkeypatch):
    monkeypatch.setattr(pool, "GRACE_SECONDS", 0.1)
    endless, good = Draft("set_option maxHeartbeats 0 in repeat skip"), Draft("simp [double, Nat.two_mul]")
    feedback = await attempt(lean, lean_file, TEXT, [good, endless, good], seconds=5)
    assert [each.closed for each in feedback] == [True, False, True]


@pytest.mark.parametrize(
    ("ask", "text", "signature", "found", "expected"),
    [
        (Ask.SEARCH, "length reverse", "", True, "List.length_reverse"),
        (Ask.SEARCH, "reverse_reverse", "", True, "List.reverse_reverse"),
        (Ask.SEARCH, "double", "", True, "N.double_open"),
        (Ask.SEARCH, "(List.filter _ _).length ≤ _", "", True, "List.length_filter_le"),
        (Ask.SEARCH, "xs.reverse.length = _", "", True, "List.length_reverse"),
        (Ask.SEARCH, "(a : Nat) * (b + c)", "", True, "Nat.mul_add"),
        (Ask.SEARCH, "_ ∈ (_ ++ _ : List _), Or _ _", "", True, "List.mem_append"),
        (Ask.SEARCH, "zzzzqq", "", False, "Nothing matches"),
        (Ask.SHOW, "double", "", True, "/-- Twice. -/\ndef double (n : Nat) : Nat := n + n"),
        (Ask.SHOW, "double_open", "", True, "Not proved yet"),
        (Ask.SHOW, "List.map", "", True, "List.map f [] = []"),
        (Ask.SHOW, "later", "", False, "There is no `later`"),
        (Ask.EVALUATE, "(List.range 3).map double", "", True, "[0, 2, 4]"),
        (Ask.EVALUATE, "down 3 = 7", "", True, "true"),
        (Ask.EVALUATE, 'IO.FS.writeFile "escaped" ""', "", False, "Not run"),
        (Ask.EVALUATE, "unsafe unsafeBaseIO (pure 1)", "", False, "Not run"),
        (Ask.EVALUATE, "noisy 1", "", False, "noisyCode"),
        (Ask.EVALUATE, '1)\n#eval (IO.FS.writeFile "escaped" ""', "", False, "expected end of input"),
        (Ask.CITE, "Nat.add_comm", "", True, "n + m = m + n"),
        (Ask.CITE, "Nat.add_comm", "∀ a b : Nat, a + b = b + a", True, "n + m = m + n"),
        (
            Ask.CITE,
            "Nat.sub_add_cancel",
            "theorem sub_add_cancel (a b : Nat) (h : b ≤ a) : a - b + b = a",
            True,
            "",
        ),
        (Ask.CITE, "Nat.sub_add_cancel", "(a b : Nat) : a - b + b = a", False, "does not say that"),
        (Ask.CITE, "Nat.sub_add_cancel", "n - m + m = n", False, "does not say that"),
        (Ask.CITE, "Nat.add_commute", "", False, "There is no"),
    ],
)
async def test_query(lean, lean_file, ask, text, signature, found, expected):
    snapshot = Snapshot({lean_file: TEXT})
    target = lean.scan(lean_file, TEXT)[1]
    answer = await lean.query(snapshot, target, Question(ask, text, signature), Deadline.after(120))
    assert expected in answer.text
    assert answer.found == found
    assert not list(lean_file.parent.iterdir())
