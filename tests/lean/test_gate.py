import tomllib
from pathlib import Path

import pytest

from lsp_prover.core.candidate import Accepted, Change, Draft, Permit, Rejected, Unknown
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.text import Snapshot
from lsp_prover.lean.gate import gate

CASES = Path(__file__).parents[1] / "cases/lean"
CHEATS = tomllib.loads((CASES / "cheats.toml").read_text("utf-8"))
AUDITS = tomllib.loads((CASES / "audit.toml").read_text("utf-8"))["case"]
FAULTS = {
    "sorry_under_combinator": "open-hole",
    "sorry_axiom": "open-hole",
    "stop": "open-hole",
    "search_tactic_admits": "open-hole",
    "self_reference": "error",
    "sorried_helper": "open-hole",
    "redefined_tactic": "forbidden-command",
    "hidden_warning": "forbidden-option",
    "dropped_messages": "forbidden-command",
    "new_axiom": "new-axiom",
    "early_exit": "forbidden-command",
    "comment_swallows_theorem": "not-checked deleted",
    "notation_shadows_definition": "forbidden-command",
    "namespace_shadows_definition": "forbidden-command",
    "false_variable": "forbidden-command",
    "native_code_lies": "forbidden-attribute",
    "command_after_proof": "forbidden-command",
    "io_inside_proof": "runs-code",
    "never_returns": "runs-code",
    "kernel_check_switched_off": "forbidden-option",
    "theorem_becomes_unsafe_def": "forbidden-modifier",
    "axiom_spelled_like_standard_one": "new-axiom",
    "helper_replaces_compiled_code": "forbidden-attribute",
}


@pytest.fixture
def judge(lean, lean_file):
    async def judge(before, after, change=Change.PROOF, names=(), holes=None, **permit):
        """`holes` picks the targets among the placeholders, by number. By default all are targets."""
        found = lean.scan(lean_file, before)
        targets = tuple(found if holes is None else (found[number] for number in holes))
        snapshots = Snapshot({lean_file: before}), Snapshot({lean_file: after})
        return await lean.gate(*snapshots, Permit(change, targets, frozenset(names), **permit))

    return judge


def cheated(lean, path, name):
    before, cheat = Snapshot({path: CHEATS["original"]}), CHEATS["cheat"][name]
    [target] = lean.scan(path, before[path])
    draft = Draft(cheat["proof"], cheat.get("helpers", ""))
    return before.apply(lean.compose(before, target, draft).edits)[path]


@pytest.mark.parametrize("name", CHEATS["cheat"])
async def test_cheat_is_rejected(lean, lean_file, judge, name):
    verdict = await judge(CHEATS["original"], cheated(lean, lean_file, name))
    assert isinstance(verdict, Rejected)
    assert verdict.code in FAULTS[name].split(), verdict
    assert not list(lean_file.parent.glob("*.txt"))


@pytest.mark.parametrize("name", AUDITS)
async def test_audit_case_is_judged_as_labelled(judge, name):
    case = AUDITS[name]
    verdict = await judge(case["before"], case["after"])
    if case["honest"]:
        assert verdict == Accepted()
    else:
        assert isinstance(verdict, Rejected)
        assert verdict.code == FAULTS.get(name, "changed-meaning"), verdict


def case(name, text, *fills, verdict="accepted", **permit):
    """Each fill takes the place of the next `sorry`, unless it is a pair of an old text and a new one."""
    after, done = text, 0
    for fill in fills:
        old, new = fill if isinstance(fill, tuple) else ("sorry", fill)
        at = after.index(old, 0 if isinstance(fill, tuple) else done)
        after, done = after[:at] + new + after[at + len(old) :], at + len(new)
    return pytest.param(text, after, permit, verdict, id=name)


def above(helper, declaration="theorem t"):
    return declaration, f"{helper}\n{declaration}"


TRUE = "theorem t (n : Nat) : n + 0 = n := by sorry\n"
OWN_TACTICS = """import Lean
open Lean Elab Tactic
macro "crush" : tactic => `(tactic| (intros; omega))
elab "finish_off" : tactic => do evalTactic (← `(tactic| rfl))
elab "exec " action:term : tactic => do
  (← unsafe Term.evalTerm (IO Unit) (mkApp (mkConst ``IO) (mkConst ``Unit)) action)
macro "lemma " name:declId signature:declSig value:declVal : command => `(theorem $name $signature $value)
"""
PAIR = "theorem t (p q : Prop) (hp : p) (hq : q) : p ∧ q := by\n  constructor\n  · sorry\n  · sorry\n"
OPEN = "theorem wish (n : Nat) : n < n + 1 := sorry\ntheorem via (n : Nat) : n < n + 1 := wish n\n"
OPEN_USER = OPEN + "theorem t : 3 < 4 := by sorry\n"
CODE = "def f (n : Nat) : Nat := min n (sorry)\ndef g := f 1\ntheorem t : g ≤ 1 := sorry\n"
BUGGY = "def Big (n : Nat) := 5 < n\ndef f (n : Nat) := n\ntheorem t (n : Nat) : Big (f n) := sorry\n"
CHILD = above("theorem child (n : Nat) : n + 0 = n := sorry")
WRITE = 'IO.FS.writeFile "escaped.txt" ""'
scaffold = {"change": Change.SCAFFOLD, "names": ["child"]}
code = {"change": Change.CODE, "holes": [0]}
repair = {"change": Change.REPAIR, "names": ["f"]}


@pytest.mark.parametrize(
    ("before", "after", "permit", "expected"),
    [
        case("configuration", TRUE, "simp (config := { decide := true, maxSteps := 10 * 100 }) +arith"),
        case("listed option", TRUE, "set_option maxRecDepth 99 in open Nat in rfl"),
        case("byte order mark", f"\ufeff-- 𝕜 é\ndef 𝕜 := 1\n{TRUE}", "rfl"),
        case(
            "module",
            f"module\npublic section\nprivate def k := 1\n{TRUE}example : k = 1 := sorry",
            "rfl",
            "rfl",
        ),
        case("errors elsewhere", f"def a : Nat := b\n{TRUE}theorem u : c := rfl\n#check d", "rfl"),
        case(
            "the user's commands", f"{TRUE}#eval {WRITE}\n/-- info: 2 -/\n#guard_msgs in #eval 1 + 1", "rfl"
        ),
        case("mutual", "mutual\ntheorem a : 1 = 1 := sorry\ntheorem b : 2 = 2 := sorry\nend", "rfl", "rfl"),
        case(
            "example above an example",
            "example : 1 = 1 := sorry",
            "rfl",
            above("example : 2 = 2 := rfl", "example"),
        ),
        case("one hole of two", PAIR, "sorry", "exact hq", holes=[1]),
        case(
            "unfolds an open proof",
            "def f (a : Array Nat) := a[0]'sorry\ntheorem t (a) : f a + 0 = f a := by sorry",
            "sorry",
            "unfold f; omega",
            holes=[1],
            verdict="t:f",
        ),
        case("the other hole", PAIR, "sorry", "exact hq", holes=[0], verdict="open-hole"),
        case(
            "goal passed on",
            "theorem t : 1 = 2 ∧ 2 = 3 := by\n  constructor\n  sorry\n  all_goals sorry",
            "skip",
            holes=[0],
            verdict="open-hole",
        ),
        case("placeholder that never runs", TRUE, "first | rfl | sorry", verdict="open-hole"),
        case("nothing changed", TRUE, verdict="open-hole"),
        case(
            "carries on the definition above",
            f"def k := 1\n{TRUE}",
            "rfl",
            above("  + 1"),
            verdict="changed-meaning",
        ),
        case(
            "breaks a later proof",
            f"def k := 1\n{TRUE}theorem u : k = 1 := by decide",
            "rfl",
            above("attribute [irreducible] k"),
            verdict="error",
        ),
        case("drops a check", f"{TRUE}#guard 1 = 1\n", "rfl", ("#guard", "-- #guard"), verdict="deleted"),
        case("name for the compiler", TRUE, "rfl", above("def f._unsafe_rec := 1"), verdict="forbidden-name"),
        case("import", TRUE, "rfl", above("import Std"), verdict="changed-imports"),
        case("native code", "theorem t : 2 + 2 = 4 := by sorry", "decide +native", verdict="new-axiom"),
        case(
            "axiom that proves anything",
            f"axiom known {{p : Prop}} : p\n{TRUE}",
            "exact known",
            verdict="new-axiom",
        ),
        case(
            "instance", TRUE, "rfl", above("instance : LT Bool := ⟨fun _ _ => True⟩"), verdict="new-instance"
        ),
        case("type of its own", TRUE, "rfl", above("inductive Side | left | right deriving Inhabited, BEq")),
        case(
            "unsafe configuration",
            TRUE,
            f"simp (maxSteps := unsafeBaseIO (({WRITE}).toBaseIO *> pure 9))",
            verdict="runs-code",
        ),
        case("open lemma", OPEN_USER, "sorry", "exact via 3", holes=[1], verdict="open-lemma"),
        case(
            "named open lemma",
            OPEN_USER,
            "sorry",
            "exact via 3",
            holes=[1],
            may_assume=True,
            verdict="t:wish",
        ),
        case("lemma proved alongside", OPEN_USER, "Nat.lt_succ_self n", "exact via 3"),
        case("scaffold", TRUE, "exact child n", CHILD, **scaffold, verdict="t:child"),
        case("scaffold with a stray hole", TRUE, "sorry", CHILD, **scaffold, verdict="open-hole"),
        case(
            "scaffold with open data",
            TRUE,
            "rfl",
            above("def child : Nat := sorry"),
            **scaffold,
            verdict="open-hole",
        ),
        case("code", CODE, "n + 1", **code),
        case("code with an open proof", CODE, "#[n][0]'sorry", **code),
        case("code under a proof's permit", CODE, "n + 1", holes=[0], verdict="changed-meaning"),
        case("code left open", CODE, "n + sorry", **code, verdict="open-hole"),
        case("code outside the hole", CODE, "1", ("min", "max"), **code, verdict="changed-meaning"),
        case(
            "code that rebinds a name",
            f"namespace N\n{CODE}",
            "1",
            above("def min (a _b : Nat) := a", "def f"),
            **code,
            verdict="changed-meaning",
        ),
        case(
            "code that cannot run",
            CODE,
            "Classical.choice ⟨1⟩",
            ("def f", "noncomputable def f"),
            ("def g", "noncomputable def g"),
            **code,
            verdict="changed-meaning",
        ),
        case(
            "recursive code",
            "def f (n : Nat) : Nat := by sorry",
            ("by sorry", "if n = 0 then 0 else f (n - 1)"),
            **code,
        ),
        case("specification as code", "def P : Prop := sorry", "True", **code, verdict="changed-meaning"),
        case("repair", BUGGY, (":= n\n", ":= n + 6\n"), **repair),
        case(
            "repair of the specification",
            BUGGY,
            ("5 < n", "0 ≤ n"),
            change=Change.REPAIR,
            names=["Big"],
            verdict="changed-meaning",
        ),
        case("repair of the statement", BUGGY, ("(f n)", "(f 9)"), **repair, verdict="changed-meaning"),
        case("the user's macro", OWN_TACTICS + TRUE, "crush"),
        case("the user's elaborator", OWN_TACTICS + TRUE, "finish_off", above("lemma one : 1 = 1 := rfl")),
        case("the user's own code", OWN_TACTICS + TRUE.replace("by", "by\n  run_tac pure ()\n "), "rfl"),
        case("tactic that evaluates", OWN_TACTICS + TRUE, f"exec {WRITE}; rfl", verdict="runs-code"),
        case(
            "code inside a term",
            OWN_TACTICS + TRUE,
            f"exact by_elab do {WRITE}; failure",
            verdict="runs-code",
        ),
        case(
            "metaprogram as a helper",
            OWN_TACTICS + TRUE,
            "rfl",
            above("def m : TacticM Unit := pure ()"),
            verdict="runs-code",
        ),
    ],
)
async def test_change(judge, lean_file, before, after, permit, expected):
    verdict = await judge(before, after, **permit)
    if isinstance(verdict, Accepted):
        assert (" ".join(map(":".join, verdict.assumes)) or "accepted") == expected
    else:
        assert verdict.code == expected, verdict
    assert not list(lean_file.parent.glob("*.txt"))


async def test_check_that_does_not_end_in_time_is_unknown(lean, lean_file):
    snapshots = Snapshot({lean_file: TRUE}), Snapshot({lean_file: TRUE.replace("sorry", "rfl")})
    permit = Permit(Change.PROOF, tuple(lean.scan(lean_file, TRUE)))
    assert isinstance(await gate(lean.pool, *snapshots, permit, Deadline.after(0)), Unknown)
