import asyncio
import random
import re

import psutil
import pytest

from lsp_prover.server.commands import path_of
from tests.lsp_client import Client, codes
from tests.user import LEAN, finish

GOALS = 8


def goal(number):
    # Only its own hypothesis proves each goal, so a proof in the wrong hole does not compile.
    return f"theorem t{number} (p : Prop) (h{number} : p) : p := by\n  sorry\n"


@pytest.mark.parametrize(("seed", "stale"), [(1, "refuse"), (2, "drop")])
async def test_random_typing_while_jobs_run_loses_nothing(user, seed, stale):
    chance, typed = random.Random(seed), []
    async with Client(user, stale=stale).running() as editor:

        def type_somewhere():
            lines = editor.text("A.lean").split("\n")
            typed.append(chance.choice(["-- note {} 𝕜", "def d{} := 0", "/- sorry {} -/"]).format(len(typed)))
            lines.insert(
                chance.choice([n for n, line in enumerate(lines) if not line.startswith(" ")]), typed[-1]
            )
            editor.type("A.lean", "\n".join(lines))

        editor.before_edit = lambda: chance.random() < 0.3 and type_somewhere()
        editor.open("A.lean", "\n".join(map(goal, range(GOALS))))
        for number in chance.sample(range(GOALS), GOALS):
            await editor.pick("A.lean", f"t{number} ", "Prove this")
            for _ in range(chance.randrange(6)):
                type_somewhere()
                await asyncio.sleep(chance.random() / 5)
        await editor.idle()
        editor.save("A.lean")
    text = user.read("A.lean")
    assert sorted(line for line in text.split("\n") if re.match("--|def|/-", line)) == sorted(typed)
    assert user.verifier_accepts("A.lean"), (text, editor.messages)


async def test_a_killed_server_leaves_no_process(user):
    async with Client(user).running() as editor:
        editor.open("A.lean", LEAN.hard)
        await editor.pick("A.lean", "sorry", "Prove this")
        await editor.until(lambda: any("lean" in process.name() for process in user.processes()))
        psutil.Process(editor.pid).kill()
        await editor.until(lambda: editor.stopped and not user.processes())


async def test_two_editors_and_a_command_share_a_project(user):
    async with Client(user).running() as one, Client(user).running() as other:
        user.write("C.lean", goal(3))
        command = user.start("prove", "--write", "--timeout", "60", "C.lean")
        for number, (editor, name) in enumerate([(one, "A.lean"), (other, "B.lean")]):
            editor.open(name, goal(number))
            await editor.pick(name, "sorry", "Freeze")
            await editor.pick(name, "sorry", "Prove this")
        await one.idle()
        await other.idle()
        one.save("A.lean")
        other.save("B.lean")
        assert (await asyncio.to_thread(finish, command)).code == 0
    assert all(user.verifier_accepts(name) for name in ("A.lean", "B.lean", "C.lean"))
    assert all(name in user.read("lsp-prover.freeze.json") for name in ("A.lean", "B.lean"))


async def test_background_work_stops_at_its_memory_cap(user):
    async with Client(user).running(background="always", background_memory_gb=1e-6) as editor:
        editor.open("A.lean", LEAN.hard)
        await editor.shown("A.lean", lambda found: "background-memory" in codes(found))
        await editor.until(lambda: not any("lean" in process.name() for process in user.processes()))


@pytest.mark.parametrize(
    "text",
    ["-" * 4_000_001, "example : True := " + "(" * 5_000 + "sorry", "example : True := sorry\n" * 6_000],
    ids=["size", "nesting", "holes"],
)
async def test_input_past_a_limit_is_refused(user, text):
    async with Client(user).running() as editor:
        editor.open("A.lean", text)
        [diagnostic] = await editor.shown("A.lean")
        assert diagnostic.code.startswith("too-")
        assert await editor.actions("A.lean", "sorry") == []


def test_an_escaped_drive_letter_names_the_same_file():
    assert path_of("file:///c%3A/a%20b/A.lean") == path_of("file:///C:/a b/A.lean")
    assert path_of("untitled:1") is None
