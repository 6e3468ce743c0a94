import asyncio
import os
import random
import subprocess
import sys
import threading
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from lsp_prover.core.settings import Settings
from lsp_prover.models.messages import Reply
from lsp_prover.runs.record import read_history
from lsp_prover.runs.run import Run, list_runs, resume_with_agents
from tests.agents.scenes import (
    APPEND,
    FROM_SNOC,
    INDUCT,
    PASS,
    REV,
    REV_HEAD,
    SNOC,
    STUCK,
    decide,
    op,
    plain_lean,
    play,
    propose,
    proved,
    submit,
)
from tests.scripted import call


async def resumed(run, verifier, **settings):
    with Run.resume(run, Settings(**settings), lambda progress: None) as again:
        return [outcome async for outcome in resume_with_agents(again, lambda path: verifier)]


def test_a_run_killed_at_random_moments_loses_no_lemma_and_pays_for_nothing_twice(model, tmp_path):
    (file := tmp_path / "Main.lean").write_text(REV, "utf-8")
    for role, about, steps in [
        ("prover", "rev_rev", [submit("rfl"), STUCK]),
        ("coordinator", "", [decide(op("decompose", nodes=["rev_rev"]))]),
        ("planner", "", [propose(APPEND, SNOC, uses=["rev_snoc"], needs={"rev_snoc": ["rev_append"]})]),
        ("plan judge", "", [PASS]),
        ("translator", "", [submit(FROM_SNOC)]),
        ("prover", "rev_append", [submit("rfl"), call("edit", old="rfl", new=INDUCT)]),
        ("prover", "rev_snoc", [submit("simp [rev_append, rev]")]),
    ]:
        model.script(role, *steps, about=about, by_turn=True)
    chance, root = random.Random(int(os.environ.get("KILL_SEED", 1))), Path(__file__).parents[2]
    command = [sys.executable, "-m", "tests.agents.killed_run", file, tmp_path / "data"]

    def lines():
        return sum(record.read_bytes().count(b"\n") for record in tmp_path.glob("data/runs/*/record.jsonl"))

    kills, lemmas, paid = 0, set(), Counter()
    while True:
        moment, asked = max(lines(), 4) + chance.randint(4, 16), len(model.requests)
        with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as process:
            while process.poll() is None and lines() < moment:
                time.sleep(0.002)
            process.kill()
            printed = process.stdout.read()
        # A conversation that holds n finished replies is never again asked for one of its first n.
        assert all(seen.turn >= paid[seen.role, seen.heading] for seen in model.requests[asked:])
        history = read_history(list_runs()[0].id)
        for seen in model.requests:
            for said in history.transcripts.values():
                if said[0].text == seen.messages[0][1]:
                    paid[seen.role, seen.heading] = sum(isinstance(message, Reply) for message in said)
        workspace = history.tasks[0].workspace
        assert lemmas <= (lemmas := {name for name in workspace.nodes if workspace.status(name) == "proved"})
        if process.returncode == 0:
            break
        assert process.returncode < 0 and (kills := kills + 1) < 20
    assert kills >= 3 and sum(paid.values()) == 9 and plain_lean(printed) == ""


async def test_a_run_goes_on_when_its_budget_is_raised(model, lean, path):
    model.script("prover", submit("induction xs <;> simp [rev, *]"), about="rev_head")
    dear = replace(submit("rfl", helpers=proved(SNOC)), output_tokens=10**6)
    model.script("prover", dear, call("edit", old="rfl", new=FROM_SNOC), about="rev_rev")
    text = REV.replace("\ntheorem rev_rev", REV_HEAD + "\ntheorem rev_rev")
    played = await play(lean, path, text, budget=0.08, jobs=1)
    assert played.statuses == ["proved", "unknown"] and list_runs()[0].state == "unfinished"
    first, second = await resumed(played.run.id, lean, budget=1)
    assert (first.candidate, second.status, len(model.requests)) == (
        played.outcomes[0].candidate,
        "proved",
        3,
    )
    assert plain_lean(second.snapshot.apply(second.candidate.edits)[path]) == ""
    assert list_runs()[0].state == "finished"


async def test_a_cancelled_run_stops_its_workers_and_resumes(model, lean, path):
    arrived = threading.Event()
    model.script(
        "prover", lambda seen: arrived.set() or model.hang(seen), submit(FROM_SNOC, helpers=proved(SNOC))
    )
    playing = asyncio.create_task(play(lean, path, REV))
    await asyncio.to_thread(arrived.wait, 240)
    playing.cancel()
    await asyncio.wait([playing])
    (summary,) = list_runs()
    assert summary.state == "cancelled" and summary.cost_usd > 0
    assert not [task for task in asyncio.all_tasks() if "_work" in task.get_coro().__qualname__.split(".")]
    assert [outcome.status for outcome in await resumed(summary.id, lean)] == ["proved"]
