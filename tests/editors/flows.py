"""What a user does in either editor, against the real server and the real verifier."""

import threading

import pytest

from tests.agents.scenes import FROM_SNOC, REV, SNOC, propose, split_by
from tests.editors.driving import command_of, our_processes, until
from tests.scripted import MODELS, call, give_up

WITH_SEARCH = {"model": "", "timeout": 120}
# With no time to search, every goal goes to the model, however good the search gets.
WITH_MODEL = {"model": MODELS[0], "timeout": 0.001}

VERUS = """use vstd::prelude::*;
verus! {
proof fn square(x: int)
    ensures x * x >= 0,
{
}
}
fn main() {}
"""


def theorem(name, statement="a + b = b + a"):
    # The astral letter stands before the hole, so that a wrong position encoding misplaces the proof.
    return f"theorem {name} (𝕜 : Type) (a b : Nat) : {statement} := by sorry\n"


def open_at(editor, name, text, settings, piece="sorry"):
    editor.configure(**settings)
    editor.open(name, text)
    editor.go_to(piece)


def wait_for_rest(editor):
    editor.until(lambda: "running" not in editor.status())


class Flows:
    def test_a_quick_fix_proves_a_sorry_and_one_undo_takes_it_back(self, editor):
        text = theorem("fixed")
        open_at(editor, "Fix.lean", text, WITH_SEARCH, "fixed")
        editor.type("now_")
        typed = theorem("now_fixed")
        editor.until(lambda: editor.text() == typed)
        editor.go_to("sorry")
        editor.quick_fix("Prove this")
        editor.until(lambda: "sorry" not in editor.text())
        assert editor.text().startswith(typed.partition(" by sorry")[0])
        editor.shows("now_fixed: Proved")
        editor.undo()
        editor.until(lambda: "sorry" in editor.text())
        assert editor.text() == typed

    def test_a_diagnosis_shows_in_the_hover_as_text(self, editor, model):
        model.script("prover", give_up("Needs [a lemma](command:x)", missing_fact="a ≤ b"), about="hard")
        open_at(editor, "Hard.lean", theorem("hard"), WITH_MODEL)
        editor.quick_fix("Prove this (up to $1.00)")
        shown = editor.hover("Needs [a lemma](command:x)")
        assert "Missing fact" in shown
        assert "a ≤ b" in shown
        assert editor.text() == theorem("hard")

    def test_a_counterexample_shows_in_the_hover(self, editor):
        open_at(editor, "Wrong.lean", theorem("wrong", "a - b + b = a"), WITH_SEARCH)
        editor.quick_fix("Find counterexample")
        assert "b = 1" in editor.hover("This statement is false")

    def test_restore_undoes_a_change_to_a_frozen_statement(self, editor):
        text = "theorem kept (a : Nat) : a ≤ a + 1 := by omega\n"
        open_at(editor, "Kept.lean", text, WITH_SEARCH | {"background": "always"}, "1 :=")
        editor.freeze()
        editor.shows("Froze 1 ")
        editor.type("4")
        editor.until(lambda: "a + 41" in editor.text())
        editor.go_to("kept")
        editor.until(editor.diagnostics)
        assert "changed" in editor.hover("a + 41")
        editor.quick_fix("Restore")
        editor.until(lambda: editor.text() == text and not editor.diagnostics())

    def test_a_job_shows_its_lemma_tree_and_can_be_cancelled(self, editor, model):
        split_by(model, "rev_rev", propose(SNOC), FROM_SNOC)
        model.script("prover", model.hang, about="rev_snoc")
        open_at(editor, "Endless.lean", REV, WITH_MODEL)
        editor.quick_fix("Prove this")
        editor.until(lambda: model.asked("prover", "rev_snoc") and "1 running" in editor.status())
        editor.show_views()
        editor.until(lambda: editor.depth_of("rev_snoc") == 2)
        editor.cancel()
        wait_for_rest(editor)
        assert editor.text() == REV

    def test_typing_during_a_job_loses_nothing(self, editor, model):
        release = threading.Event()
        model.script("prover", lambda seen: release.wait() and call("submit", proof="omega"), about="typed")
        open_at(editor, "Typed.lean", "-- end\n\n" + theorem("typed"), WITH_MODEL)
        editor.quick_fix("Prove this")
        editor.until(lambda: model.asked("prover", "typed"))
        editor.go_to("-- end")
        comments = [f"-- line {number} of my notes\n" for number in range(8)]
        for number, comment in enumerate(comments):
            editor.type(comment)
            if number == 1:
                release.set()
        expected = "".join(comments) + "-- end\n\n" + theorem("typed").replace("sorry", "omega")
        editor.until(lambda: editor.text() == expected)
        editor.until(lambda: "$" in editor.status())

    def test_an_edit_outside_the_declaration_waits_for_its_preview(self, editor, model):
        helper = "theorem swap (a b : Nat) : a + b = b + a := by omega"
        model.script("prover", call("submit", proof="exact swap a b", helpers=helper), about="helped")
        open_at(editor, "Helped.lean", theorem("helped"), WITH_MODEL)
        editor.quick_fix("Prove this")
        editor.answer_preview(helper, apply=False)
        wait_for_rest(editor)
        assert editor.text() == theorem("helped")
        editor.go_to("sorry")
        editor.quick_fix("Prove this: take")
        editor.answer_preview(helper, apply=True)
        editor.until(lambda: editor.text().startswith(helper) and "sorry" not in editor.text())

    @pytest.mark.verus
    def test_a_quick_fix_proves_a_verus_obligation(self, editor):
        open_at(editor, "square.rs", VERUS, WITH_SEARCH, "x * x")
        editor.check()
        editor.until(editor.diagnostics)
        editor.quick_fix("Prove this")
        editor.until(lambda: "nonlinear_arith" in editor.text() and not editor.diagnostics())
        editor.undo()
        editor.until(lambda: editor.text() == VERUS)

    def test_closing_the_editor_during_a_job_leaves_no_process(self, editor, model):
        model.script("prover", model.hang, about="abandoned")
        open_at(editor, "Abandoned.lean", theorem("abandoned"), WITH_MODEL)
        editor.quick_fix("Prove this")
        editor.until(lambda: model.asked("prover", "abandoned"))
        processes = our_processes(editor.process.pid)
        assert any(command[0].endswith("lean") for command in map(command_of, processes) if command)
        editor.quit()
        until(lambda: not any(map(command_of, processes)), lambda: list(map(command_of, processes)))
