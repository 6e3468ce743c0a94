import asyncio
import shutil
from pathlib import Path

import pytest

from lsp_prover.core.errors import CannotRun
from lsp_prover.core.text import Snapshot, line_number

CASES = Path(__file__).parents[1] / "cases/lean"


async def survey(lean, path, text=None):
    return await lean.obligations(Snapshot({path: path.read_text("utf-8") if text is None else text}), path)


async def test_lean_confirms_every_shape(lean, lean_file):
    text = (CASES / "Shapes.lean").read_text("utf-8")
    found = await survey(lean, lean_file, text)
    assert found.problems == ()
    assert [(hole.span, hole.role) for hole in found.obligations] == [
        (hole.span, hole.role) for hole in lean.scan(lean_file, text)
    ]
    assert all(hole.fingerprint for hole in found.obligations)
    goals = {hole.declaration.name: hole.goal for hole in found.obligations}
    assert goals["example 1"] == "𝕜 : Nat\nh : 𝕜 > 2\n⊢ 𝕜 ≠ 0"
    assert goals["shared_by_two_goals"] == "a : Nat\n⊢ a ≥ 0\n\na : Nat\n⊢ a < a + 1"
    assert goals["Outer.Inner.«odd name'»"].endswith("⊢ xs.reverse.length = xs.length")


@pytest.mark.parametrize(
    ("text", "roles"),
    [
        ("def f : Nat → Prop := sorry", ["specification"]),
        ("def p (n : Nat) : Prop := n < sorry", ["specification"]),
        ("theorem t : 1 < sorry := sorry", ["specification", "proof"]),
        ("def f : Fin 3 := ⟨sorry, sorry⟩", ["code", "proof"]),
        ("example : True := by first | trivial | sorry", []),
        ("set_option warn.sorry false in\nexample : False := sorry", ["proof"]),
        ("\ufeff/- 🙂 -/ example : 1 = 1 := sorry", ["proof"]),
        ("module\npublic theorem t : 1 = 1 := sorry", ["proof"]),
        ("", []),
    ],
)
async def test_roles(lean, lean_file, text, roles):
    found = await survey(lean, lean_file, text)
    assert ([hole.role for hole in found.obligations], found.problems) == (roles, ())


async def test_the_probe_is_not_in_the_users_environment(lean, lean_file):
    text = "def Lean.Expr := 1\ndef Std.HashMap := 2\ndef Probe.Hole := 3\nexample : Probe.Hole = 3 := sorry"
    found = await survey(lean, lean_file, text)
    assert ([hole.goal for hole in found.obligations], found.problems) == (["⊢ Probe.Hole = 3"], ())


async def test_a_fingerprint_follows_the_goal_and_not_the_text(lean, lean_file):
    async def fingerprint(text):
        return (await survey(lean, lean_file, text)).obligations[-1].fingerprint

    text = "def f (n : Nat) : Fin 9 := ⟨2, sorry⟩\ntheorem t (a : Nat) : f a = 2 := sorry"
    moved = (
        "-- New.\ndef f (n : Nat) : Fin 9 := ⟨2, by omega⟩\n\ntheorem t (a : Nat) :\n  f a = 2 := by sorry"
    )
    assert await fingerprint(text) == await fingerprint(moved)
    assert await fingerprint(text) != await fingerprint(text.replace("⟨2", "⟨3"))
    assert await fingerprint(text) != await fingerprint(text.replace("= 2", "= 3"))


async def test_an_error_stops_only_its_own_declaration(lean, lean_file):
    text = (
        "theorem a : 1 = 1 := by\n  rw [/- 𝕜 -/ nonsense]\n  sorry\n"
        "theorem b : 2 = 2 := by\n  exact )\n  sorry\n"
        "theorem c : 3 = 3 := sorry\n"
    )
    found = await survey(lean, lean_file, text)
    assert "nonsense" in [problem.span.of(text) for problem in found.problems]
    assert {line_number(text, problem.span.start) for problem in found.problems} >= {2, 5}
    a, b, c = found.obligations
    assert (a.fingerprint, b.fingerprint, c.goal) == ("", "", "⊢ 3 = 3")
    assert "line 2" in a.explanation and "nonsense" in a.explanation and "Fix the error" in b.explanation


async def test_a_hidden_sorry_is_a_problem(lean, lean_file):
    found = await survey(lean, lean_file, "theorem t : False := sorryAx _ false")
    assert ["unfinished" in problem.message for problem in found.problems] == [True]


async def test_each_of_many_callers_gets_the_whole_answer_for_its_own_text(lean, lean_file):
    slow = "example : True := by sleep 200; trivial\n"
    found = await asyncio.gather(
        *(survey(lean, lean_file, f"{slow}example : Nat := missing{n}") for n in range(5))
    )
    assert [f"missing{n}" in each.problems[0].message for n, each in enumerate(found)] == [True] * 5


async def test_an_import_that_a_lone_file_cannot_have(lean, lean_file):
    with pytest.raises(CannotRun, match=r"outside a Lake project(?s:.*)Mathlib"):
        await survey(lean, lean_file, "import Mathlib\nexample : 1 = 1 := sorry")


async def test_imports_are_built_only_when_asked_and_never_used_stale(lean, tmp_path):
    root = shutil.copytree(CASES / "project", tmp_path / "a project")
    order, insertion = root / "Sorting/Order.lean", root / "Sorting/Insertion.lean"
    text = insertion.read_text("utf-8") + "example : added = 1 := sorry\n"
    with pytest.raises(CannotRun, match=r"`lake build Sorting\.Order`") as refusal:
        await survey(lean, insertion, text)
    assert refusal.value.code == "unbuilt-import" and not list(root.rglob("Order.olean"))

    await lean.build(insertion)
    (problem,) = (await survey(lean, insertion, text)).problems
    assert "added" in problem.message  # The project turns `autoImplicit` off.

    order.write_text(order.read_text("utf-8") + "def added := 1\n", "utf-8")
    with pytest.raises(CannotRun, match="out of date"):
        await survey(lean, insertion, text)
    await lean.build(insertion)
    found = await survey(lean, insertion, text)
    assert (found.problems, found.obligations[-1].goal) == ((), "⊢ added = 1")

    with pytest.raises(CannotRun, match=r"Sorting[./]Missing") as refusal:
        await survey(lean, insertion, "import Sorting.Missing\n")
    assert refusal.value.code == "bad-import"
