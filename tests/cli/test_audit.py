import json

import pytest

from tests.user import BOTH, case_table

FREEZE = "lsp-prover.freeze.json"


@BOTH
def test_each_edit_warns_on_exactly_the_listed_declarations(user, sample):
    table = case_table(sample.language, "edits")
    files = {f"{name}{sample.name}": edit for name, edit in table["edit"].items()}
    for name in files:
        user.write(name, table["original"])
    assert user.run("freeze", ".").code == 0
    assert user.run("audit", ".").code == 0
    for name, edit in files.items():
        user.write(name, table["original"].replace(edit["old"], edit["new"]))
    ran = user.run("audit", "--json", ".")
    warned = sorted((result["file"], result["declaration"]) for result in ran.json["results"])
    assert warned == sorted(
        (name, declaration) for name, edit in files.items() for declaration in edit["warn"]
    )
    assert ran.code == 1


@BOTH
def test_against_a_file_needs_no_freezing(user, sample):
    user.write(f"old{sample.name}", sample.easy)
    user.write(sample.name, f"{sample.comment} A note.\n{sample.easy}")
    audit = ("audit", sample.name, "--against", f"old{sample.name}")
    assert (user.run(*audit).code, user.run(*audit, "--complete").code) == (0, 1)
    assert user.run("prove", "--write", "--timeout", "60", sample.name).code == 0
    assert user.run(*audit, "--complete").code == 0
    user.write(sample.name, sample.false)
    assert user.run(*audit, "--json").statuses == {"goal": "changed"}


@pytest.fixture
def repository(user):
    user.write("lakefile.toml", 'name = "p"\n[[lean_lib]]\nname = "A"\n')
    user.write(".gitignore", ".lake\n")
    user.write("A/Base.lean", "def limit : Nat := 5\n")
    user.write("A.lean", "import A.Base\ntheorem goal : 7 < limit := by sorry\n")
    assert user.tool("lake", "build", "A").returncode == 0
    for arguments in (
        ["init", "-b", "main"],
        ["add", "."],
        ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-m", "a"],
    ):
        assert user.tool("git", *arguments).returncode == 0
    return user


def test_against_a_commit_sees_a_meaning_changed_through_an_import(repository):
    assert repository.run("audit", ".", "--against", "main").code == 0
    repository.write("A/Base.lean", "def limit : Nat := 5\ninstance : LT Nat := ⟨fun _ _ => True⟩\n")
    repository.write("A.lean", "import A.Base\ntheorem goal : 7 < limit := trivial\n")
    ran = repository.run("audit", "--json", "--complete", "A.lean", "--against", "main")
    assert (ran.code, ran.statuses) == (1, {"goal": "changed"})


def test_against_a_commit_sees_a_deleted_file_and_a_changed_build(repository):
    (repository.folder / "A.lean").rename(repository.folder / "A.txt")
    assert repository.run("audit", "--json", ".", "--against", "main").statuses == {"goal": "changed"}
    repository.write(
        "lakefile.toml", repository.read("lakefile.toml") + "[leanOptions]\ndebug.skipKernelTC = true\n"
    )
    ran = repository.run("audit", "--json", ".", "--against", "main")
    assert [(r["file"], r["code"]) for r in ran.json["results"]] == [("lakefile.toml", "changed-build")]
    unknown = repository.run("audit", ".", "--against", "no-such-branch")
    assert (unknown.code, "no-such-branch" in unknown.err) == (2, True)


def test_a_change_can_neither_hide_a_build_file_nor_bring_its_own_baseline(repository):
    repository.write("main", repository.read("A.lean"))
    repository.write(".gitignore", ".lake\nlakefile.lean\n")
    planted = [repository.write(name, "") for name in ("lakefile.lean", ".lake/package-overrides.json")]
    assert repository.tool("git", "add", "--force", *planted).returncode == 0
    ran = repository.run("audit", "--json", "A.lean", "--against", "main")
    assert (ran.code, [r["file"] for r in ran.json["results"]]) == (1, [".lake", "lakefile.lean"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [("{", "damaged"), ("[]", "damaged"), ('{"version": 1}', "damaged"), ('{"version": 2, "x": 1}', "newer")],
)
def test_a_damaged_or_newer_freeze_file_is_an_error_and_is_kept(user, content, cause):
    user.write("A.lean", "theorem a : 1 = 1 := rfl\n")
    user.write(FREEZE, content)
    for command in ("audit", "freeze"):
        ran = user.run(command, "A.lean")
        assert (ran.code, FREEZE in ran.err, cause in ran.err, user.read(FREEZE)) == (2, True, True, content)


def test_nothing_frozen_is_no_pass_and_nor_is_a_deleted_file(user):
    path = user.write("A.lean", "theorem a : 1 = 1 := rfl\n")
    assert user.run("audit", "A.lean").code == 2
    assert user.run("freeze", "A.lean").code == 0
    assert json.loads(user.read(FREEZE))["version"] == 1
    path.unlink()
    assert user.run("audit", "--json", ".").statuses == {"a": "changed"}
