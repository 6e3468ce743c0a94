import shutil
import threading

import pytest

from tests.editors.driving import ROOT, command_of, our_processes
from tests.editors.flows import VERUS, WITH_MODEL, Flows, open_at, theorem, wait_for_rest
from tests.editors.neovim import Neovim
from tests.scripted import call

PLUGIN = ROOT / "editors" / "neovim"
OURS = "vim.lsp.get_clients({ name = 'lsp-prover', bufnr = 0 })[1]"


@pytest.fixture
def editor(tmp_path, model):
    with Neovim(tmp_path, model.environment) as neovim:
        yield neovim


class TestFlows(Flows):
    pass


def send_edit(editor, before_it):
    """Hands the plugin an edit for the present text, which `before_it` makes stale on its way."""
    code = f"""
    local at, version = {{ line = 0, character = 0 }}, vim.lsp.util.buf_versions[vim.fn.bufnr()]
    local change = {{
      textDocument = {{ uri = vim.uri_from_bufnr(0), version = version }},
      edits = {{ {{ range = {{ start = at, ['end'] = at }}, newText = 'EDIT' }} }},
    }}
    vim.cmd(...)
    local params = {{ edit = {{ documentChanges = {{ change }} }} }}
    return {OURS}.handlers['workspace/applyEdit'](nil, params, {{ client_id = {OURS}.id }})
    """
    return editor.lua(code, before_it)["applied"]


@pytest.mark.parametrize(
    ("before_it", "applied"),
    [
        ("", True),
        ("normal! Otyped", False),
        ("call writefile(['-- from another program'], @%) | checktime %", False),
    ],
)
def test_a_stale_edit_is_refused(editor, before_it, applied):
    editor.open("Stale.lean", theorem("stale"))
    assert send_edit(editor, before_it) is applied
    assert ("EDIT" in editor.text()) is applied
    editor.until(lambda: send_edit(editor, ""))


def test_a_proof_that_lands_in_insert_mode_is_an_undo_step_of_its_own(editor, model):
    release = threading.Event()
    model.script("prover", lambda seen: release.wait() and call("submit", proof="omega"), about="amid")
    open_at(editor, "Amid.lean", "-- .\n" + theorem("amid"), WITH_MODEL)
    editor.run("prove")
    editor.until(lambda: model.asked("prover", "amid"))
    editor.go_to(".")
    editor.type("before")
    release.set()
    editor.until(lambda: "omega" in editor.text())
    editor.type(" after")
    proved = theorem("amid").replace("sorry", "omega")
    for expected in [
        "-- before after.\n" + proved,
        "-- before.\n" + proved,
        "-- before.\n" + theorem("amid"),
    ]:
        editor.until(lambda expected=expected: editor.text() == expected)
        editor.undo()


def test_a_question_waits_for_a_user_who_is_typing(editor):
    editor.configure(background="ask")
    editor.open("Asked.lean", "\n" + theorem("asked"))
    editor.type("-- ")
    editor.shows(":Prover answer")
    editor.type("1\n")
    editor.until(lambda: editor.text() == "-- 1\n\n" + theorem("asked"))
    assert not editor.lua("return Picker")
    editor.run("answer")
    assert editor.pick("Not now")
    editor.until(lambda: "to answer" not in editor.status())


def test_a_job_shows_in_its_line_and_in_the_status_window_and_can_be_resumed(editor, model):
    model.script("prover", model.hang, call("submit", proof="omega"), about="watched")
    open_at(editor, "Watched.lean", theorem("watched"), WITH_MODEL)
    editor.keys(":nmap P <lt>Plug>(prover-prove)<CR>P")
    editor.until(lambda: model.asked("prover", "watched"))
    editor.shows("by sorry ⟳")
    editor.run("status")
    editor.shows("\n  ⟳ watched")
    editor.keys("/Prove watched<CR>c")
    editor.until(lambda: "⟳" not in editor.screen())
    editor.keys("q")
    editor.run("log")
    editor.shows("Prove watched cancelled")
    editor.keys("q")
    editor.run("resume")
    assert editor.pick("Prove watched · cancelled")
    editor.until(lambda: "omega" in editor.text())
    wait_for_rest(editor)


def test_obligations_go_to_the_quickfix_list(editor):
    editor.open("List.lean", theorem("first") + theorem("second"))
    editor.until(lambda: "2 open" in editor.status())
    editor.run("obligations")
    editor.shows("second · open")
    editor.keys("j<CR>")
    column = len(theorem("second").partition("sorry")[0].encode())
    editor.until(lambda: tuple(editor.nvim.current.window.cursor) == (2, column))


def test_ordinary_rust_starts_no_server_until_it_mentions_verus(editor):
    editor.open("main.rs", "fn main() {}\n", attached=False)
    editor.run("prove")
    editor.shows("No server is attached")
    assert our_processes(editor.process.pid) == []
    editor.nvim.current.buffer[:] = VERUS.splitlines()
    editor.keys(":write<CR>")
    assert editor.until(lambda: editor.lua(f"return {OURS} and {OURS}.offset_encoding")) == "utf-8"


def test_a_restart_counts_columns_as_the_other_server_of_the_buffer_does(editor):
    editor.open("beside.rs", VERUS)
    first = our_processes(editor.process.pid)
    other = """
    local function request(_, _, answer)
      answer(nil, { capabilities = { positionEncoding = 'utf-32' } })
    end
    local function nothing() end
    local rpc = { request = request, notify = nothing, is_closing = nothing, terminate = nothing }
    vim.lsp.start({ name = 'other', cmd = function() return rpc end })
    """
    editor.lua(other)
    editor.run("restart")
    editor.until(lambda: editor.lua(f"return {OURS} and {OURS}.offset_encoding") == "utf-32")
    editor.until(lambda: not any(map(command_of, first)))


def test_a_missing_server_is_explained(tmp_path):
    with Neovim(tmp_path, init="vim.lsp.config('lsp-prover', { cmd = { 'absent', 'serve' } })") as editor:
        editor.open("Alone.lean", theorem("alone"), attached=False)
        editor.shows("The server `absent` was not found")
        assert "uv tool install" in health(editor)


def test_checkhealth_passes_on_what_doctor_says(editor):
    editor.open("Well.lean", theorem("well"))
    report = health(editor)
    assert "counting columns in utf-16" in report
    assert "OK Lean: " in report


def health(editor):
    editor.nvim.command("checkhealth lsp-prover")
    return "\n".join(editor.nvim.current.buffer[:])


def test_every_subcommand_completes_and_is_in_the_manual(editor, tmp_path):
    assert editor.nvim.funcs.getcompletion("Prover pr", "cmdline") == ["prove", "prove-all"]
    manual = (PLUGIN / "doc" / "lsp-prover.txt").read_text("utf-8")
    names = editor.nvim.funcs.getcompletion("Prover ", "cmdline")
    assert [name for name in names if f"  :Prover {name} " not in manual] == []
    copy = shutil.copytree(PLUGIN / "doc", tmp_path / "doc")
    editor.nvim.command(f"helptags {copy}")
    assert (copy / "tags").read_text() == (PLUGIN / "doc" / "tags").read_text()
