import re

from tests.lsp_client import Client, codes
from tests.user import BOTH, case_table

ALTERATIONS = {"changed-meaning", "deleted", "new-trust", "new-hole", "hidden-hole"}
FREEZE = "lsp-prover.freeze.json"


async def warned(editor, name):
    await editor.idle()
    await editor.execute("check", uri=editor.uri(name))
    await editor.idle()
    # A hover or a lens would not tell that the last diagnostics have gone out, but a new version does.
    editor.type(name, editor.text(name))
    found = await editor.shown(name, lambda found: True)
    return sorted(re.search("`(.*?)`", d.message)[1] for d in found if d.code in ALTERATIONS)


@BOTH
async def test_each_edit_warns_and_restore_and_accept_clear_it(user, sample):
    table, name = case_table(sample.language, "edits"), sample.name
    async with Client(user).running() as editor:
        editor.open(name, table["original"])
        await editor.do(name, "\n", "Freeze")
        frozen = user.read(FREEZE)
        for edit in table["edit"].values():
            edited = table["original"].replace(edit["old"], edit["new"])
            for command in ("restore", "accept") if edit["warn"] else ("",):
                user.write(FREEZE, frozen)
                editor.type(name, edited)
                assert await warned(editor, name) == sorted(edit["warn"]), edit
                if command:
                    await editor.execute(command, uri=editor.uri(name), declaration=edit["warn"][-1])
                    assert await warned(editor, name) == [], (command, edit, editor.messages)
                    assert editor.text(name) == (table["original"] if command == "restore" else edited)


async def test_a_warning_shows_while_typing_and_restore_keeps_the_proof(user):
    text = "theorem a (n : Nat) : n < n + 1 := by\n  sorry\n\ntheorem b : 1 = 1 := by\n  sorry\n"
    async with Client(user).running(background="always") as editor:
        editor.open("A.lean", text)
        await editor.do("A.lean", "theorem", "Freeze")
        proved = text.replace("sorry", "omega", 1).replace("theorem b : 1 = 1", "theorem b : 2 = 2")
        editor.type("A.lean", proved.replace("n + 1", "n + 2"))
        await editor.shown("A.lean", lambda found: codes(found).count("changed-meaning") == 2)
        hover = await editor.hover("A.lean", "a (n")
        assert ("n + 1" in hover, "n + 2" in hover) == (True, True)
        await editor.do("A.lean", "b :", "Accept")
        await editor.do("A.lean", "a (n", "Restore")
        assert editor.text("A.lean") == proved
        await editor.shown("A.lean", lambda found: "changed-meaning" not in codes(found))


async def test_a_damaged_freeze_file_is_shown(user):
    user.write(FREEZE, "<<<<<<< HEAD")
    async with Client(user).running() as editor:
        editor.open("A.lean", "theorem a : 1 = 1 := rfl\n")
        assert codes(await editor.shown("A.lean")) == ["damaged-freeze"]
        await editor.do("A.lean", "theorem", "Freeze")
    assert user.read(FREEZE) == "<<<<<<< HEAD"
