import shutil
from pathlib import Path

import pytest

from tests.scripted import KEY, MODELS, call, give_up, http_error
from tests.user import BOTH, CASES, LEAN

SLOWLY = ("--timeout", "60")


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_every_shape_of_hole_is_proved_and_the_file_keeps_its_form(user, newline):
    user.write("Shapes.lean", (CASES / "lean/Shapes.lean").read_text("utf-8").replace("\n", newline))
    ran = user.run("prove", "--no-model", "--write", "--json", *SLOWLY, "Shapes.lean")
    assert {name for name, status in ran.statuses.items() if status != "proved"} == {"unknownBound", "sort"}
    assert ran.code == 1
    assert user.read("Shapes.lean").count("\n") == user.read("Shapes.lean").count(newline)
    plain = user.tool("lean", "Shapes.lean")
    assert (plain.returncode, plain.stdout.count("sorry")) == (0, 2)


def test_the_example_of_the_readme(user):
    shutil.copy(Path(__file__).parents[2] / "examples/Demo.lean", user.folder)
    assert user.run("prove", "--write", *SLOWLY, "Demo.lean").code == 0
    assert user.verifier_accepts("Demo.lean")


@BOTH
def test_without_write_it_prints_a_diff_that_applies_and_remembers_the_proof(user, sample):
    user.write(sample.name, sample.easy.rstrip("\n"))
    ran = user.run("prove", *SLOWLY, sample.name)
    assert (ran.code, user.read(sample.name)) == (0, sample.easy.rstrip("\n"))
    assert user.run("prove", "--json", sample.name).json["results"][0]["source"] == "cache"
    user.write("change.diff", ran.out)
    assert user.tool("git", "apply", "change.diff").returncode == 0
    assert user.verifier_accepts(sample.name)


@BOTH
def test_a_false_statement_gets_a_witness(user, sample):
    user.write(sample.name, sample.false)
    [result] = user.run("prove", "--write", "--json", *SLOWLY, sample.name).json["results"]
    assert (result["status"], result["subject"], "a" in result["witness"]) == ("refuted", "statement", True)
    assert user.read(sample.name) == sample.false


def test_a_project_is_worked_through_in_import_order(user):
    user.write("lakefile.toml", 'name = "p"\ndefaultTargets = ["A"]\n[[lean_lib]]\nname = "A"\n')
    user.write("A.lean", "import A.Z\ntheorem top : secret 1 = 1 := by sorry\n")
    user.write("A/Z.lean", "def secret (n : Nat) := n\ntheorem low (n : Nat) : secret n = n := by sorry\n")
    unbuilt = user.run("prove", "--write", "A.lean")
    assert (unbuilt.code, "lake build" in unbuilt.err) == (2, True)
    ran = user.run("prove", "--write", "--json", *SLOWLY, ".")
    assert (ran.code, ran.statuses) == (0, {"top": "proved", "low": "proved"})
    built = user.tool("lake", "build")
    assert (built.returncode, "sorry" in built.stdout) == (0, False)


OPEN_LEMMA = """opaque f : Nat → Nat
theorem hard (n : Nat) : f n = n := by sorry
theorem easy : f 2 + f 3 = 5 := by sorry
"""


def test_a_proof_that_leans_on_an_open_lemma_says_so(user):
    user.write("A.lean", OPEN_LEMMA)
    ran = user.run("prove", "--json", "--decl", "easy", *SLOWLY, "A.lean")
    assert (ran.code, ran.json["results"][0]["assumes"]) == (1, ["hard"])


def test_a_proof_from_contradictory_hypotheses_comes_with_a_warning(user):
    user.write("A.lean", "theorem goal (a : Nat) (h : a < 3) (k : 5 < a) : a = 100 := by sorry\n")
    [result] = user.run("prove", "--json", *SLOWLY, "A.lean").json["results"]
    assert (result["status"], result["warnings"][0]["code"]) == ("proved", "contradictory-hypotheses")


def test_no_proof_is_built_on_a_false_lemma(user):
    user.write("A.lean", "theorem wish (n : Nat) : n < 5 := by sorry\ntheorem goal : 7 < 5 := by sorry\n")
    assert user.run("prove", "--json", "--decl", "goal", *SLOWLY, "A.lean").statuses == {"goal": "refuted"}


def test_deliberate_holes_are_left_out_until_asked_for(user):
    user.write(
        "A.lean",
        "-- lsp-prover: ignore\ntheorem a : 1 = 1 := by\n  sorry\n"
        "example : 2 = 2 := sorry -- lsp-prover: ignore\n",
    )
    user.write("drafts/B.lean", "theorem b : 1 = 1 := sorry\n")
    user.write("drafts/lsp-prover.toml", 'exclude = ["B.lean"]')
    assert user.run("check", ".").code == 0
    assert user.run("check", "--json", "--line", "2", "A.lean").statuses == {"a": "open"}


def test_an_error_in_one_declaration_does_not_stop_the_others(user):
    user.write("A.lean", "def broken : Nat := nonsense\n\n" + LEAN.easy)
    ran = user.run("prove", "--json", *SLOWLY, "A.lean")
    assert (ran.code, ran.statuses, ran.json["problems"][0]["line"]) == (1, {"goal": "proved"}, 1)


@BOTH
def test_decompose_leaves_a_file_that_compiles(user, sample):
    text = sample.false.replace("= a :=", "= a ∧ a * b ≤ 7 :=").replace("> a,", "> a && a * a * a >= 0,")
    user.write(sample.name, text)
    line = text[: text.index(sample.mark)].count("\n") + 1
    assert user.run("decompose", "--write", "--line", line, *SLOWLY, sample.name).code == 1
    after = user.run("check", "--json", sample.name)
    assert (after.json["problems"], bool(after.statuses.keys() - {"goal"})) == ([], True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Missing.lean"], "No such file"),
        (["notes.txt"], "Only Lean"),
        (["Latin.lean"], "not UTF-8"),
        (["Mac.lean"], "CR alone"),
        (["Huge.lean"], "characters"),
        (["Work.lean", "--decl", "typo"], "no declaration named typo"),
        (["Work.lean", "--model", "gpt"], "openai:NAME"),
    ],
)
def test_bad_input_names_its_cause(user, arguments, cause):
    for name, text in {"notes.txt": "x", "Work.lean": LEAN.easy, "Huge.lean": "-" * 4_000_001}.items():
        user.write(name, text)
    user.write("Mac.lean", "-- A note.\rexample : False := sorry\r")
    (user.folder / "Latin.lean").write_bytes("-- é".encode("latin-1"))
    ran = user.run("prove", "--write", *arguments)
    assert (ran.code, cause in ran.err, user.read("Work.lean")) == (2, True, LEAN.easy)


def test_a_missing_lean_is_explained(user):
    user.write("A.lean", LEAN.easy)
    user.configure('[lean]\nlean = "/nowhere/lean"')
    ran = user.run("prove", "A.lean")
    assert (ran.code, "/nowhere/lean" in ran.err) == (2, True)
    assert "missing" in user.run("doctor").out


def test_a_wrong_key_is_named_and_never_shown(user, scripted):
    scripted.script("", http_error(401, f"bad key {KEY}"), forever=True)
    user.write("A.lean", LEAN.hard)
    ran = user.run("prove", "--write", "--timeout", "1", "--model", MODELS[0], "A.lean")
    assert (ran.code, "ANTHROPIC_API_KEY" in ran.err, user.read("A.lean")) == (2, True, LEAN.hard)
    records = [path.read_text() for path in (user.home / "data").rglob("*.jsonl")]
    assert records
    assert KEY not in "".join([ran.out, ran.err, *records])


def test_a_run_is_listed_reported_and_resumed(user, scripted):
    text = "opaque p : Prop\naxiom zz : p\ntheorem goal : p := by\n  sorry\n"
    user.write("A.lean", text)
    user.configure('[lean]\naxioms = ["zz"]')
    asked = ("--json", "--model", MODELS[1], "--timeout", "0.001")
    first = user.run("prove", *asked, "--budget", "0", "A.lean")
    assert (first.statuses, scripted.requests) == ({"goal": "unknown"}, [])
    run = first.json["run"]
    assert run in user.run("runs").out
    scripted.script("prover", call("submit", proof="exact zz"))
    assert user.run("resume", run, "--budget", "1", "--write").code == 0
    assert user.read("A.lean") == text.replace("sorry", "exact zz")
    assert user.run("resume", run, "--write").code == 0
    assert user.run("report", run).code == 0
    assert "goal" in user.read(f"{run}.html")


def test_no_model_overrides_the_settings(user, scripted):
    scripted.script("", give_up("no"), forever=True)
    user.write("A.lean", LEAN.hard)
    user.configure(f'model = "{MODELS[0]}"')
    assert (user.run("prove", "--no-model", "--timeout", "1", "A.lean").code, scripted.requests) == (1, [])


def test_a_run_on_a_folder_resumes_in_every_file(user, scripted):
    text = "opaque p : Prop\naxiom zz : p\ntheorem goal : p := by\n  sorry\n"
    for name in ("A.lean", "B.lean"):
        user.write(name, text)
    user.configure('[lean]\naxioms = ["zz"]')
    first = user.run("prove", "--json", "--model", MODELS[1], "--timeout", "0.001", "--budget", "0", ".")
    scripted.script("prover", call("submit", proof="exact zz"), forever=True)
    assert user.run("resume", first.json["run"], "--budget", "1", "--write").code == 0
    assert {user.read("A.lean"), user.read("B.lean")} == {text.replace("sorry", "exact zz")}


def test_no_model_is_paid_for_a_hole_that_an_error_hides(user, scripted):
    user.write("A.lean", "theorem goal : 1 = 1 := by\n  exact nonsense +\n  | sorry\n")
    ran = user.run("prove", "--json", "--model", MODELS[1], "A.lean")
    assert (ran.code != 0, "run" in ran.json, scripted.requests) == (True, False, [])
