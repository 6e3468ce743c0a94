import json
import os

import pytest

from tests.editors.driving import our_processes
from tests.editors.flows import WITH_MODEL, WITH_SEARCH, Flows, open_at, theorem, wait_for_rest
from tests.editors.vscode import code_server
from tests.scripted import KEY, MODELS, call


@pytest.fixture(scope="module")
def window(tmp_path_factory, model):
    folder = tmp_path_factory.mktemp("vs code")
    (folder / ".vscode").mkdir()
    with code_server(
        folder, {"background": "never", "cache": False, "anthropicBaseUrl": model.url}
    ) as opened:
        opened.click("Yes, I trust")
        opened.open("First.lean", "-- This starts the server.\n")
        opened.until(lambda: "No model" in opened.tooltip())
        first = set(our_processes(opened.process.pid))
        opened.set_key(KEY)
        # A new key restarts the server.
        opened.until(lambda: set(our_processes(opened.process.pid)) - first)
        yield opened


@pytest.fixture
def editor(window):
    window.reset()
    return window


def test_nothing_runs_in_an_untrusted_folder(editor, tmp_path):
    before = set(our_processes(editor.process.pid))
    with editor.another_window(tmp_path) as untrusted:
        untrusted.click("No, I don't trust")
        untrusted.open("Foreign.lean", theorem("foreign"))
        assert "Prover: Show Log" in editor.palette("Show Log")
        assert "Prover: Show Log" not in untrusted.palette("Show Log")
        assert set(our_processes(editor.process.pid)) <= before


def test_a_workspace_cannot_choose_a_model_or_a_program(editor):
    editor.configure(**WITH_SEARCH)
    editor.open("Lenses.lean", theorem("lenses"))
    editor.shows("Find counterexample")
    chosen = {"model": MODELS[1], "serverPath": "/absent"}
    settings = {"lsp-prover": chosen} | {f"lsp-prover.{k}": v for k, v in chosen.items()}
    file = editor.folder / ".vscode" / "settings.json"
    file.write_text(json.dumps(settings | {"lsp-prover.lenses": False}))
    try:
        # The lenses also go while the server restarts, so both must hold at one moment.
        editor.until(lambda: "Find counterexample" not in editor.screen() and "No model" in editor.tooltip())
        assert MODELS[1] not in editor.tooltip()
    finally:
        file.write_text("{}")
    editor.shows("Find counterexample")


def test_a_missing_server_is_explained_and_found_once_it_is_there(editor):
    editor.open("Missing.lean", theorem("missing"))
    editor.write_settings(serverPath="/absent/lsp-prover")
    editor.shows("“/absent/lsp-prover”, which is not a program")
    assert "not running" in editor.tooltip()
    editor.configure(**WITH_SEARCH)
    editor.until(lambda: "1 open" in editor.status())


def test_the_views_jump_cancel_and_resume(editor, model):
    model.script("prover", model.hang, call("submit", proof="omega"), about="listed")
    open_at(editor, "Views.lean", theorem("other") + theorem("listed"), WITH_MODEL, "other")
    editor.show_views()
    editor.row("listed open").click()
    editor.shows("Ln 2, Col")
    editor.row("listed open").dblclick()
    editor.page.keyboard.press("Control+Alt+p")
    editor.until(lambda: model.asked("prover", "listed"))
    editor.row("listed working").wait_for()
    editor.row_action("Prove listed", "Cancel Job")
    editor.row_action("Prove listed cancelled", "Resume Run")
    editor.until(lambda: editor.text() == theorem("other") + theorem("listed").replace("sorry", "omega"))
    wait_for_rest(editor)
    editor.row("Prove listed finished · $").wait_for()


def test_the_server_gets_the_stored_key_and_keeps_the_environment(editor):
    editor.configure(**WITH_SEARCH)
    variables = our_processes(editor.process.pid)[0].environ()
    assert variables["ANTHROPIC_API_KEY"] == KEY
    assert variables["LSP_PROVER_HOME"] == os.environ["LSP_PROVER_HOME"]


def test_the_palette_chooses_a_model_and_runs_doctor(editor):
    editor.configure(**WITH_SEARCH)
    editor.run("Prover: Choose a Model")
    editor.shows("may cost money")
    editor.quick_input(MODELS[0])
    editor.until(lambda: MODELS[0] in editor.tooltip())
    editor.run("Prover: Run Doctor")
    editor.shows("config.toml")
    editor.run("View: Toggle Panel Visibility")


def test_a_lens_proves(editor):
    open_at(editor, "Lens.lean", theorem("lens"), WITH_SEARCH)
    editor.page.locator(".codelens-decoration a", has_text="Prove this").click()
    editor.until(lambda: "sorry" not in editor.text())


# Last, since it ends by closing the window.
class TestFlows(Flows):
    pass
