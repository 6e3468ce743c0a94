"""The jobs that work on one node: the free searches, a prover, explorers, the falsifier.

Each reads the workspace that it began with, and ends in one transaction.
"""

import asyncio
from dataclasses import replace
from functools import partial

from lsp_prover.agents import prover
from lsp_prover.agents.conversation import Allowance, OutOfTurns
from lsp_prover.agents.explorer import explore
from lsp_prover.agents.falsifier import falsify
from lsp_prover.agents.lookups import described
from lsp_prover.agents.prompting import clipped
from lsp_prover.agents.reports import GiveUp, Report, diagnosis_text
from lsp_prover.core.candidate import Candidate
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.outcome import Cause, Counterexample, Diagnosis, Scope, Subject
from lsp_prover.runs.checks import Contribution
from lsp_prover.runs.tasks import Running, Strategy, Topic, Work
from lsp_prover.runs.transactions import Board, Refused, Transaction
from lsp_prover.runs.workspace import Stage


async def screen(board: Board, running: Running) -> None:
    """No prover is paid for a lemma that is false, or that automation closes."""
    (name,), verifier = running.job.nodes, board.checker.verifier
    goal = await board.checker.goal(running.workspace, name)
    holes = await asyncio.to_thread(verifier.scan, goal.target.declaration.path, goal.text)
    avoid = frozenset(hole.declaration.name for hole in holes) - set(goal.offered)
    refutation = await verifier.refute(goal.snapshot, goal.target, goal.search_deadline)
    example, found = refutation.counterexample, None
    is_false = example is not None and example.confirmed
    searched = (
        None if is_false else await verifier.search(goal.snapshot, goal.target, goal.search_deadline, avoid)
    )
    if isinstance(searched, Candidate):
        found = await board.checker.contribution(running.workspace, goal, goal.snapshot.apply(searched.edits))
    async with board.transaction(running.job) as transaction:
        if example and is_false:
            refute(transaction, name, example, Diagnosis(described(example), Cause.SUSPECTED_FALSE))
        elif isinstance(found, tuple):
            await _publish(transaction, name, found, "the automatic search")
        else:
            diagnosis = searched if isinstance(searched, Diagnosis) else None
            transaction.update(name, stage=Stage.READY, diagnosis=diagnosis)


async def prove(board: Board, running: Running) -> None:
    job, workspace = running.job, running.workspace
    node = workspace[name := job.nodes[0]]
    goal = await board.checker.goal(workspace, name, ideas=bool(job.guidance))

    async def on_report(report: Report) -> str:
        board.crew.activities[job.id] = report.doing
        async with board.transaction() as transaction:
            kept = await board.keep_helpers(transaction, job.id)
            transaction.note(Topic.PROGRESS, name, str(report), wakes=report.needs_attention, job=job.id)
        return f"Noted. Helpers saved: {', '.join(kept) or 'none'}. Keep them in your draft, and go on."

    accept = partial(board.checker.contribution, workspace, goal)
    bench = board.benches[job.id] = prover.Bench(goal, accept, on_report=on_report)
    was_tried = any(n.node == name and n.topic is Topic.DIAGNOSIS for n in board.state.notes[: running.notes])
    try:
        result = await prover.prove(
            board.models,
            job.id,
            bench,
            "prover_task",
            allowance=Allowance(prover.ALLOWANCE.turns * job.size, prover.ALLOWANCE.share * job.size),
            model=job.model,
            continues=job.continues,
            resumed=bool(job.continues),
            searched=None if was_tried or job.continues else node.diagnosis,
            idea=node.idea if job.guidance else "",
            guidance=job.guidance,
        )
    except CannotRun:
        async with board.transaction() as transaction:
            await board.keep_helpers(transaction, job.id)
        raise
    async with board.transaction(job) as transaction:
        if not isinstance(result, GiveUp):
            await _publish(transaction, name, result, job.model or board.models.choice("prover")[0])
            return
        await board.keep_helpers(transaction, job.id)
        diagnosis = result.diagnosis(bench.goals)
        transaction.update(name, diagnosis=diagnosis)
        lacks_fact = diagnosis.cause is Cause.NEEDS_HYPOTHESIS and bool(diagnosis.missing_fact)
        is_claim = diagnosis.cause is Cause.SUSPECTED_FALSE or lacks_fact
        if is_claim and board.state.task.strategy is Strategy.COORDINATOR:
            transaction.stop(transaction.jobs_on(name, Work.FALSIFY))
            transaction.start(Work.FALSIFY, [name], opaque_symbols=result.opaque_symbols)
        others = [o for o in transaction.jobs_on(name, Work.PROVE, Work.FALSIFY) if o.id not in board.parked]
        draft = f"\nIts last draft:\n{clipped(bench.shown(), 2_000)}" if bench.draft.proof else ""
        transaction.note(Topic.DIAGNOSIS, name, diagnosis_text(diagnosis) + draft, wakes=not others)


async def explore_routes(board: Board, running: Running) -> None:
    job, workspace = running.job, running.workspace
    (name,) = job.nodes
    plan = [workspace[other].statement for other in workspace.open_below(name) if other != name]
    goal = await board.checker.goal(workspace, name)
    numbers = range(1, job.size + 1)
    explorers = (explore(board.models, f"{job.id}/{n}", goal, plan, n, job.size) for n in numbers)
    ends = await asyncio.gather(*explorers, return_exceptions=True)
    routes = [end for end in ends if isinstance(end, str)]
    for end in ends:
        is_bearable = isinstance(end, OutOfTurns) or (routes and isinstance(end, CannotRun))
        if isinstance(end, BaseException) and not is_bearable:
            raise end
    async with board.transaction(job) as transaction:
        for route in routes or ["No explorer came to a conclusion."]:
            transaction.note(Topic.ROUTE, name, route, wakes=True)


async def examine_claim(board: Board, running: Running) -> None:
    job, workspace = running.job, running.workspace
    node = workspace[name := job.nodes[0]]
    assert node.diagnosis is not None
    goal = await board.checker.goal(workspace, name)
    check = partial(board.checker.finished_lemmas, workspace, goal)
    inquiry = await falsify(board.models, job.id, goal, node.diagnosis, job.opaque_symbols, check)
    ruling, example = inquiry.ruling, inquiry.counterexample
    reason = ruling.reason + (" The context may be contradictory." if ruling.contradictory_context else "")
    async with board.transaction(job) as transaction:
        await board.keep(transaction, inquiry.fact or ())
        if example and example.confirmed:
            refute(transaction, name, example, replace(node.diagnosis, summary=reason, witness=""))
            return
        diagnosis = node.diagnosis
        if ruling.ruling == "overturned":
            summary = f"A prover's claim that this cannot be proved was overturned. {reason}"
            diagnosis = Diagnosis(summary, Cause.HARD, Scope.UNCERTAIN, diagnosis.routes, diagnosis.goals)
        transaction.update(name, diagnosis=diagnosis, counterexample=example)
        transaction.note(Topic.RULING, name, f"The claim is {ruling.ruling}. {reason}", wakes=True)


def refute(transaction: Transaction, name: str, example: Counterexample, diagnosis: Diagnosis) -> None:
    transaction.update(name, counterexample=example, diagnosis=diagnosis)
    said = diagnosis.summary if example.subject is Subject.STATEMENT else described(example)
    transaction.note(Topic.REFUTED, name, f"Certified: {said}", wakes=True)


async def _publish(transaction: Transaction, name: str, contribution: Contribution, by: str) -> None:
    try:
        await transaction.install([name], contribution)
    except Refused as refused:
        transaction.note(Topic.STALE, name, f"A proof by {by} no longer fits, and was dropped. {refused}")
        transaction.update(name, stage=Stage.READY)
        return
    leaning = ", ".join(transaction.workspace.open_below(name))
    transaction.note(Topic.PROVED, name, f"By {by}{leaning and f', given {leaning}'}.")
