import threading

import pytest
from lsprotocol import types

from tests.lsp_client import Client, codes
from tests.scripted import MODELS, call, give_up
from tests.user import BOTH, LEAN

WITH_MODEL = {"model": MODELS[0], "timeout": 0.001}
TEXT = "theorem goal (a : Nat) : a < a + 1 := by\n  sorry\n"


@BOTH
@pytest.mark.parametrize(("encoding", "stale"), [("utf-8", "drop"), ("utf-16", "refuse")])
async def test_a_proof_lands_although_the_user_types_above_it(user, sample, encoding, stale):
    async with Client(user, encoding, stale).running() as editor:
        editor.open(sample.name, sample.easy.replace("\n", "\r\n"))
        await editor.execute("check", uri=editor.uri(sample.name))
        await editor.idle()
        [diagnostic] = await editor.shown(sample.name)
        assert (diagnostic.source, diagnostic.range.start) == (
            "lsp-prover",
            editor.position(sample.name, sample.mark),
        )
        typed = [f"{sample.comment} {word} 𝕜\r\n" for word in ("first", "second")]

        def type_a_line():
            if typed:
                editor.type(sample.name, typed.pop() + editor.text(sample.name))

        editor.before_edit = type_a_line
        await editor.pick(sample.name, sample.mark, "Prove this")
        type_a_line()
        await editor.idle()
        await editor.shown(sample.name, lambda found: not found)
        editor.save(sample.name)
    text = user.read(sample.name)
    assert text.startswith(f"{sample.comment} first 𝕜\r\n{sample.comment} second 𝕜\r\n")
    assert (editor.edits, text.count("\n"), user.verifier_accepts(sample.name)) == (
        1,
        text.count("\r\n"),
        True,
    )


@BOTH
async def test_an_open_goal_says_what_was_tried_and_what_is_left(user, sample):
    async with Client(user).running(timeout=8) as editor:
        editor.open(sample.name, sample.hard)
        await editor.do(sample.name, sample.mark, "Prove all")
        found = await editor.shown(sample.name, lambda found: "not-proved" in codes(found))
        for words in (
            found[codes(found).index("not-proved")].message,
            await editor.hover(sample.name, sample.mark),
        ):
            assert "Tried" in words
            assert "Left to prove" in words


@BOTH
async def test_a_models_diagnosis_shows_in_the_hover_as_text(user, scripted, sample):
    scripted.script("prover", give_up("It needs [a lemma](command:evil) on primes"))
    async with Client(user).running(**WITH_MODEL) as editor:
        editor.open(sample.name, sample.hard)
        assert any("$1.00" in action.title for action in await editor.actions(sample.name, sample.mark))
        await editor.do(sample.name, sample.mark, "Prove all")
        hover = await editor.hover(sample.name, sample.mark)
        assert "on primes" in hover
        assert "](command" not in hover + "".join(editor.messages)
        assert (await editor.execute("status"))["spent"] > 0


@BOTH
async def test_the_background_asks_once_and_then_finds_proofs_and_counterexamples(user, sample):
    client = Client(user)
    client.answer = "Yes"
    async with client.running(background="ask") as editor:
        editor.open(sample.name, sample.easy)
        await editor.shown(sample.name, lambda found: any("proof is ready" in d.message for d in found))
        assert (await editor.actions(sample.name, sample.mark))[0].title.startswith("Prove this: `")
        assert (await editor.lenses(sample.name))[0].command.title.startswith("Prove this: `")
        editor.type(sample.name, sample.false)
        await editor.shown(sample.name, lambda found: "false-statement" in codes(found))
        assert "a = " in await editor.hover(sample.name, sample.mark)
    assert (len(editor.questions), editor.edits) == (1, 0)


async def test_nothing_starts_without_consent_or_for_ordinary_rust(user):
    async with Client(user).running(background="ask") as editor:
        editor.open("plain.rs", "fn main() { assert!(false); }\n")
        editor.open("A.lean", TEXT)
        assert codes(await editor.shown("A.lean")) == ["sorry"]
        await editor.until(lambda: editor.questions)
        assert await editor.actions("plain.rs", "assert") == []
        assert [process.pid for process in user.processes()] == [editor.pid]


async def test_settings_apply_without_a_restart(user):
    async with Client(user).running() as editor:
        editor.open("A.lean", TEXT)
        assert await editor.lenses("A.lean")
        settings = {"lsp-prover": {"lenses": False, "model": MODELS[1], "budget": 0.25, "jobs": "many"}}
        editor.workspace_did_change_configuration(types.DidChangeConfigurationParams(settings))
        assert await editor.lenses("A.lean") == []
        assert (await editor.actions("A.lean", "sorry"))[0].title == "Prove this (up to $0.25)"
        assert "`jobs`" in editor.messages[0]


@pytest.mark.parametrize("how", ["action", "progress", "close"])
async def test_a_job_can_be_cancelled(user, scripted, how):
    scripted.script("", scripted.hang)
    async with Client(user).running(**WITH_MODEL) as editor:
        editor.open("A.lean", TEXT)
        await editor.pick("A.lean", "sorry", "Prove this")
        await editor.until(lambda: scripted.requests)
        if how == "action":
            await editor.pick("A.lean", "sorry", "Cancel")
        elif how == "progress":
            editor.window_work_done_progress_cancel(
                types.WorkDoneProgressCancelParams(editor.progress[0].token)
            )
        else:
            editor.close("A.lean")
        await editor.idle()
        assert [run["state"] for run in await editor.execute("runs")] == ["cancelled"]
        assert (editor.edits, editor.progress[-1].value["kind"]) == (0, "end")


async def test_spending_stops_when_the_goal_is_changed(user, scripted):
    scripted.script("", scripted.hang)
    async with Client(user).running(**WITH_MODEL) as editor:
        editor.open("A.lean", TEXT)
        await editor.pick("A.lean", "sorry", "Prove this")
        await editor.until(lambda: scripted.requests)
        editor.type("A.lean", TEXT.replace("+ 1", "+ 2"))
        await editor.idle()
        assert any("goal has changed" in message for message in editor.messages)


async def test_a_proof_for_a_changed_goal_is_offered_and_not_applied(user):
    async with Client(user).running() as editor:
        editor.open("A.lean", TEXT)
        editor.before_edit = lambda: (
            editor.versions[editor.uri("A.lean")] == 1 and editor.type("A.lean", TEXT.replace("+ 1", "+ 2"))
        )
        await editor.do("A.lean", "sorry", "Prove this")
        assert editor.edits == 0
        await editor.do("A.lean", "sorry", "Prove this: take")
        editor.save("A.lean")
    assert ("+ 2" in user.read("A.lean"), user.verifier_accepts("A.lean")) == (True, True)


async def test_a_copy_pasted_above_does_not_get_the_proof(user, scripted):
    release = threading.Event()
    scripted.script("prover", lambda seen: release.wait() and call("submit", proof="omega"))
    async with Client(user).running(**WITH_MODEL) as editor:
        editor.open("A.lean", TEXT)
        await editor.pick("A.lean", "sorry", "Prove this")
        await editor.until(lambda: scripted.requests)
        copies = [TEXT.replace("goal", name) for name in ("above", "below")]
        editor.type("A.lean", f"{copies[0]}\n{TEXT}\n{copies[1]}")
        release.set()
        await editor.idle()
        assert editor.text("A.lean") == f"{copies[0]}\n{TEXT.replace('sorry', 'omega')}\n{copies[1]}"


async def test_a_proof_that_leans_on_an_open_lemma_stays_marked(user):
    text = "opaque f : Nat → Nat\ntheorem hard (n : Nat) : f n = n := by admit\n"
    text += "theorem easy : f 2 = 2 := by sorry\n"
    async with Client(user).running() as editor:
        editor.open("A.lean", text)
        await editor.do("A.lean", "sorry", "Prove this")
        found = await editor.shown("A.lean", lambda found: "assumes" in codes(found))
        assert "assuming hard" in found[-1].message
        assert "assuming hard" in editor.messages[-1]


async def test_repair_shows_its_diff_first(user, scripted):
    text = (
        "def twice (n : Nat) : Nat := n + n + 1\n\ntheorem goal (n : Nat) : twice n = 2 * n := by\n  sorry\n"
    )
    rewritten = {"name": "twice", "source": "def twice (n : Nat) : Nat := n + n"}
    scripted.script("coder", call("rewrite", declarations=[rewritten]))
    scripted.script("code judge", call("verdict", accept=True, reason="It doubles."))
    async with Client(user).running(model=MODELS[0]) as editor:
        editor.open("A.lean", text)
        await editor.do("A.lean", "sorry", "Find counterexample")
        await editor.do("A.lean", "sorry", "Repair the code")
        assert (editor.edits, "+def twice (n : Nat) : Nat := n + n\n" in editor.questions[0]) == (0, True)
        editor.answer = "Apply"
        await editor.do("A.lean", "sorry", "Repair the code: take")
        assert editor.text("A.lean") == text.replace(" + 1", "")


async def test_review_marks_a_suspect_statement(user):
    async with Client(user).running() as editor:
        editor.open("A.lean", "theorem goal (a : Nat) (h : a < 3) (k : 5 < a) : a = 100 := by omega\n")
        await editor.do("A.lean", "goal", "Review")
        assert codes(await editor.shown("A.lean")) == ["contradictory-hypotheses"]


async def test_an_unbuilt_import_is_built_only_on_request(user):
    user.write("lakefile.toml", 'name = "p"\n[[lean_lib]]\nname = "A"\n')
    user.write("A/Base.lean", "def one := 1\n")
    async with Client(user).running(background="always") as editor:
        editor.open("A.lean", "import A.Base\n" + LEAN.easy)
        await editor.shown("A.lean", lambda found: "unbuilt-import" in codes(found))
        assert not list(user.folder.rglob("*.olean"))
        await editor.do("A.lean", "sorry", "Build")
        await editor.do("A.lean", "sorry", "Prove this")
        assert editor.edits == 1
