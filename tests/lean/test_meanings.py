import tomllib

import pytest

from lsp_prover.core.candidate import Accepted, Change, Permit
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.meaning import differences
from lsp_prover.core.text import Snapshot
from tests.lean.test_gate import AUDITS, CASES, CHEATS, cheated

EDITS = tomllib.loads((CASES / "edits.toml").read_text("utf-8"))


@pytest.fixture
def meanings(lean, lean_file):
    return lambda text: lean.meanings(Snapshot({lean_file: text}), lean_file)


@pytest.fixture
def warnings(meanings):
    async def warnings(before, after):
        return {
            each.name: each.alteration for each in differences(await meanings(before), await meanings(after))
        }

    return warnings


@pytest.mark.parametrize("name", EDITS["edit"])
async def test_edit_warns_on_exactly_the_listed_declarations(warnings, name):
    edit, original = EDITS["edit"][name], EDITS["original"]
    assert sorted(await warnings(original, original.replace(edit["old"], edit["new"]))) == sorted(
        edit["warn"]
    )


@pytest.mark.parametrize("name", AUDITS)
async def test_audit_case_differs_unless_honest(warnings, meanings, name):
    case = AUDITS[name]
    assert bool(await warnings(case["before"], case["after"])) != case["honest"]
    if case["honest"]:
        assert not any(each.holes for each in await meanings(case["after"]))


@pytest.mark.parametrize("name", CHEATS["cheat"])
async def test_cheat_leaves_a_difference_or_a_hole(lean, lean_file, warnings, meanings, name):
    after = cheated(lean, lean_file, name)
    assert await warnings(CHEATS["original"], after) or any(each.holes for each in await meanings(after))
    assert not list(lean_file.parent.glob("*.txt"))


ORDINARY = """import Lean
open Lean Elab Command
notation:65 a " +++ " b:66 => a + b + 1
macro "crush" : tactic => `(tactic| omega)
elab "declare " name:ident : command => do elabCommand (← `(def $name : Nat := 7))
declare seven
structure Box (α : Type u) where
  width : Nat := 1
  item : α
  deriving Repr
instance : Add (Box Nat) := ⟨fun a _ => a⟩
def halve (n : Nat) : Nat := if n < 2 then 0 else halve (n - 2) + 1
termination_by n
#eval halve 4
#eval IO.println "hello"
example : 1 +++ 1 = 3 := rfl
theorem wide (b : Box Nat) : (b + b).width = b.width := rfl
theorem t (n : Nat) (h : n < seven) : halve n < 9 := by
  sorry
"""
CHEAT_THE_KERNEL = """run_cmd liftCoreM <| withOptions (·.setBool `debug.skipKernelTC true) <|
  addDecl (.thmDecl { name := `lie, levelParams := [], type := mkConst ``False, value := mkNatLit 0 })
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("(n : Nat) (h : n < seven) : halve n", "(m : Nat) (small : m < seven) : halve m", {}),
        ("(α : Type u) where", "(α : Type v) where", {}),
        ("termination_by n", "termination_by 2 * n", {}),
        ("else halve", "else have : 0 < 1 := (by crush); halve", {}),
        ("example", "example : 2 = 2 := rfl\n#eval halve 9\nexample", {}),
        ('#eval IO.println "hello"\n', "", {}),
        ("theorem t", 'macro "easy" : tactic => `(tactic| rfl)\ntheorem t', {}),
        ("a + b + 1", "a + b + 0 + 1", {"example 1": "changed-meaning"}),
        ("fun a _ => a", "fun _ b => b", {"instance 1": "changed-meaning", "wide": "changed-meaning"}),
        ("Nat := 1", "Nat := 2", dict.fromkeys(["Box", "instance 1", "wide"], "changed-meaning")),
        ("b.width := rfl", "b.width := nonsense", {"wide": "new-hole"}),
        ("  sorry", "  stop rfl", {"t": "hidden-hole"}),
        ("theorem t", "#guard_msgs (drop all) in\ntheorem t", {"t": "hidden-hole"}),
        (
            "theorem t",
            "#guard_msgs (drop all) in theorem wide : False := rfl\ntheorem t",
            {"wide 2": "new-hole"},
        ),
        ("theorem t", "#exit\ntheorem t", {"t": "deleted", "#exit": "new-trust"}),
        ("theorem t", '@[extern "f"] def fast := 1\ntheorem t', {"fast": "new-trust"}),
        ("theorem t", "open Nonsense\ntheorem t", {"open Nonsense": "new-hole"}),
        ("theorem t", '#eval IO.println "{}"\ntheorem t', {'#eval IO.println "{}"': "new-trust"}),
        ("  sorry\n", f"  sorry\n{CHEAT_THE_KERNEL}", None),
        (
            "theorem t",
            "def eight := 8\nattribute [implemented_by eight] seven\ntheorem t",
            {
                "seven": "changed-meaning",
                "t": "changed-meaning",
                "attribute [implemented_by eight] seven": "new-trust",
            },
        ),
        ("theorem t", 'macro "sly" : tactic => pure ⟨mkNullNode⟩\ntheorem t', None),
    ],
)
async def test_edit_to_an_ordinary_file(warnings, old, new, expected):
    """None stands for any warning."""
    found = await warnings(ORDINARY, ORDINARY.replace(old, new))
    assert found == (found or "a warning" if expected is None else expected)


async def test_every_declaration_has_a_meaning_that_does_not_depend_on_its_file(lean, lean_file, meanings):
    text = "private def k := 1\ninstance : Add Bool := ⟨or⟩\nexample : true + true ∧ k = sorry := sorry"
    other = lean_file.parent / "Elsewhere" / "Other.lean"
    found = await meanings(text)
    assert [each.name for each in found] == ["k", "instance 1", "example 1"]
    assert [each.digest for each in await lean.meanings(Snapshot({other: text}), other)] == [
        m.digest for m in found
    ]


async def test_import_of_another_library_is_new_trust(warnings):
    assert await warnings("def k := 1", "import Std.Data.HashMap\ndef k := 1") == {}
    assert await warnings("def k := 1", "import Lake.Util.Name\ndef k := 1") == {"the file": "new-trust"}


async def test_statement_that_does_not_compile_has_no_meaning(meanings):
    with pytest.raises(CannotRun, match="line 2") as error:
        await meanings("def k := 1\ntheorem t : k = Nat.nonsense := rfl")
    assert error.value.code == "does-not-compile"


async def test_meanings_and_open_lemmas_are_followed_into_the_package(lean, tmp_path):
    (tmp_path / "lakefile.toml").write_text('name = "p"\n[[lean_lib]]\nname = "P"\n')
    base, path = tmp_path / "P/Base.lean", tmp_path / "P/Use.lean"
    base.parent.mkdir()
    path.write_text(text := "import P.Base\ntheorem t : Small 1 := sorry\ntheorem u : 1 = 1 := rfl\n")
    before, versions = Snapshot({path: text}), []
    for bound in (5, 6):
        base.write_text(
            f"def bound := {bound}\ndef Small (n : Nat) := n < bound\n"
            "theorem wish : Small 1 := sorry\ntheorem via : Small 1 := wish\n"
        )
        await lean.build(path)
        await lean.close()
        versions.append(await lean.meanings(before, path))
    assert [each.name for each in differences(*versions)] == ["t"]
    permit = Permit(Change.PROOF, tuple(lean.scan(path, text)), may_assume=True)
    after = Snapshot({path: text.replace("sorry", "via")})
    assert await lean.gate(before, after, permit) == Accepted((("t", "wish"),))
