"""Carries out one task: keeps a worker alive for each job in its state, and reacts to each step as it comes.

There are no rounds and no time-outs. The loop ends when every target has gone out, or no worker is left.
"""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from lsp_prover.core.candidate import Change
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.outcome import Cause, Diagnosis, Outcome, Status
from lsp_prover.core.verifier import Verifier
from lsp_prover.models.failures import BudgetSpent
from lsp_prover.runs import briefing, coding, planning, workers
from lsp_prover.runs.crew import Crew
from lsp_prover.runs.outcomes import refuted_outcome, unfinished_outcome, written_outcome
from lsp_prover.runs.run_freezes import freeze_target
from lsp_prover.runs.tasks import Aim, Running, TaskState, Topic, Work
from lsp_prover.runs.transactions import Board, Refused
from lsp_prover.runs.workspace import Stage

_WORKERS: dict[Work, tuple[str, Callable[[Board, Running], Awaitable[None]]]] = {
    Work.SCREEN: ("searching", workers.screen),
    Work.PROVE: ("proving", workers.prove),
    Work.PLAN: ("planning", planning.plan),
    Work.EXPLORE: ("exploring", workers.explore_routes),
    Work.FALSIFY: ("testing a claim against", workers.examine_claim),
    Work.CODE: ("writing", coding.code),
    Work.REPAIR: ("repairing the code of", coding.code),
    Work.DECIDE: ("deciding what to do next", briefing.decide),
}


async def carry_out(crew: Crew, verifier: Verifier, state: TaskState) -> AsyncGenerator[Outcome, None]:
    loop = _Loop(crew, verifier, state)
    sent = 0
    try:
        while True:
            loop.changed.clear()
            await loop.advance()
            for outcome in state.outcomes[sent:]:
                sent += 1
                yield await loop.signed(outcome)
            if not loop.changed.is_set() and not loop.tasks:
                break
            await loop.changed.wait()
        for node in state.workspace.unfinished:
            for outcome in state.for_each_target(await unfinished_outcome(loop.board, node.name)):
                yield await loop.signed(outcome)
    finally:
        await loop.close()


class _Loop:
    def __init__(self, crew: Crew, verifier: Verifier, state: TaskState) -> None:
        self.board = Board(crew, verifier, state, self._follow_state)
        self.changed = asyncio.Event()
        self.tasks: dict[str, asyncio.Task[None]] = {}
        self._state, self._crew = state, crew
        self._began, used = time.monotonic(), crew.models.budget.used
        self._last_decision_at = used + state.task.share * (1 - used)
        self._closing = False

    async def advance(self) -> None:
        for job, task in list(self.tasks.items()):
            if task.done():
                del self.tasks[job]
                if not task.cancelled():
                    task.result()
        self._start_workers()
        for node in self._state.workspace.unfinished:
            await self._land(node.name)
        async with self.board.transaction() as transaction:
            self.board.settle(transaction)
            jobs = transaction.jobs.values()
            has_news = any(note.wakes for note in self._state.notes[self._state.read :])
            # Every target gets its first prover before the coordinator spends more on any.
            waiting = any(node.targets for node in self.board.queue(transaction))
            is_free = not waiting and all(job.work not in (Work.DECIDE, Work.REPAIR) for job in jobs)
            if (has_news or not jobs) and is_free and self._has_coordinator():
                transaction.start(Work.DECIDE, [])

    async def signed(self, outcome: Outcome) -> Outcome:
        run = self._crew.record.history.id
        outcome = replace(outcome, source="agents", run=run, seconds=time.monotonic() - self._began)
        if outcome.change is Change.SCAFFOLD:
            with suppress(CannotRun):
                await freeze_target(self.board.checker.verifier, run, outcome)
        return outcome

    async def close(self) -> None:
        self._closing = True
        for task in self.tasks.values():
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*self.tasks.values(), return_exceptions=True)

    def _has_coordinator(self) -> bool:
        workspace, task = self._state.workspace, self._state.task
        is_affordable = task.share >= 1 or self._crew.models.budget.used < self._last_decision_at
        left = [node for node in workspace.unfinished if node.is_proof]
        is_landing = any(workspace.status(node.name) is Status.PROVED for node in left)
        is_false = task.aim is Aim.PROVE and any(node.is_refuted for node in left)
        is_proving = task.aim in (Aim.PROVE, Aim.IMPLEMENT)
        return is_proving and is_affordable and bool(left) and not is_landing and not is_false

    async def _land(self, name: str) -> None:
        """A finished proof goes out at once, with no call to a model."""
        aim, node = self._state.task.aim, self._state.workspace.nodes.get(name)
        if node is None or not (node.text or node.is_refuted):
            return
        async with self.board.transaction() as transaction:
            workspace = transaction.workspace
            if name not in workspace.nodes or any(
                job.work is Work.REPAIR for job in transaction.jobs.values()
            ):
                return
            status, names = workspace.status(name), workspace.below([name], offered=True)
            if status is Status.REFUTED and aim is Aim.PROVE and not workspace[name].landed:
                transaction.land(refuted_outcome(workspace, name), [name])
            elif names and (status is Status.PROVED or aim is Aim.DECOMPOSE):
                try:
                    transaction.land(await written_outcome(self.board.checker, workspace, name), names)
                except Refused as refused:
                    diagnosis = Diagnosis(f"Its parts passed, but the whole did not. {refused}", Cause.HARD)
                    transaction.update(name, text="", uses=(), stage=Stage.WAITING, diagnosis=diagnosis)
                    transaction.note(Topic.DIAGNOSIS, name, diagnosis.summary, wakes=True)

    def _follow_state(self) -> None:
        for job, task in self.tasks.items():
            if job not in self._state.running and not task.cancelling():
                task.cancel()
        self._start_workers()
        self.changed.set()
        self._crew.announce()

    def _start_workers(self) -> None:
        for job, running in self._state.running.items():
            if job not in self.tasks and job not in self.board.parked and not self._closing:
                self.tasks[job] = asyncio.create_task(self._work(running))
                self.tasks[job].add_done_callback(lambda _: self.changed.set())

    async def _work(self, running: Running) -> None:
        job = running.job
        doing, worker = _WORKERS[job.work]
        self._crew.activities[job.id] = doing.split()[0]
        self._crew.announce(" ".join([doing.capitalize(), ", ".join(job.nodes)]).strip())
        try:
            await worker(self.board, running)
        except CannotRun as stop:
            self.board.parked[job.id] = stop
            self._crew.stops.append(stop)
            kind = "budget" if isinstance(stop, BudgetSpent) else "infrastructure"
            async with self.board.transaction() as transaction:
                said = f"Paused by {kind}, which says nothing about the goal: {stop}"
                # A rival that gave up earlier left it to this prover to call the coordinator.
                since = self._state.notes[max(running.notes, self._state.read) :]
                is_owed = any(note.topic is Topic.DIAGNOSIS and note.node in job.nodes for note in since)
                transaction.note(Topic.STOPPED, next(iter(job.nodes), ""), said, job=job.id, wakes=is_owed)
        finally:
            del self._crew.activities[job.id]
            if job.id not in self.board.parked:
                self.board.benches.pop(job.id, None)
