import pytest

from lsp_prover.app import App, source_files


@pytest.fixture
def load(user, monkeypatch):
    monkeypatch.setenv("LSP_PROVER_HOME", str(user.home))

    def load(overrides=None, own="", project=""):
        user.configure(own)
        user.write("lsp-prover.toml", project)
        warnings = []
        app = App(overrides or {}, warnings.append)
        return app, app.settings(user.write("A.lean", "")), " ".join(warnings)

    return load


def test_a_project_cannot_choose_a_model_a_budget_or_a_program(load, user):
    project = (
        'model = "openai:x"\nbudget = 99\nbackground = "always"\nexclude = ["A.*"]\n[lean]\nlean = "./evil"\n'
    )
    app, settings, warnings = load(project=project)
    assert (settings.model, settings.budget, settings.background, settings.lean.lean) == ("", 1, "ask", "")
    assert all(f"`{name}`" in warnings for name in ("model", "budget", "background", "lean.lean"))
    assert app.is_excluded(user.folder / "A.lean")


def test_a_key_in_the_environment_selects_no_model(load, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-0123456789")
    assert load()[1].model == ""


def test_a_bad_setting_warns_and_leaves_the_others(load):
    _, settings, warnings = load(
        {"timeout": -1, "lean": {"axioms": 3, "idle_seconds": 5}, "typo": 1}, "jobs = 3"
    )
    assert (settings.timeout, settings.lean.axioms, settings.lean.idle_seconds, settings.jobs) == (
        10,
        (),
        5,
        3,
    )
    assert all(f"`{name}`" in warnings for name in ("timeout", "lean.axioms", "typo"))


def test_a_budget_that_cannot_be_read_allows_nothing(load):
    assert load(own='budget = "ten cents"')[1].budget == 0


def test_a_file_saved_on_windows_reads_the_same(load):
    assert load(own="\ufeffjobs = 3\r\n[lean]\r\nidle_seconds = 5")[1].lean.idle_seconds == 5


def test_a_file_that_is_not_toml_is_named(load):
    assert "config.toml" in load(own="jobs = ")[2]


@pytest.mark.parametrize("pattern", ["!", "[z-a]"])
def test_a_bad_exclude_pattern_is_warned_of_and_excludes_nothing(load, user, pattern):
    warnings = []
    assert not App({"exclude": [pattern]}, warnings.append).is_excluded(user.write("A.lean", ""))
    assert "`exclude`" in warnings[0]


def test_a_broken_manifest_does_not_disturb_ordinary_rust(load, user):
    user.write("Cargo.toml", "[package")
    assert not load()[0].is_excluded(user.write("src/main.rs", "fn main() {}"))


def test_an_editors_lock_file_is_no_source(user):
    path = user.write("A.lean", "")
    (user.folder / ".#A.lean").symlink_to("someone@somewhere.1")
    assert list(source_files(user.folder)) == [path]
