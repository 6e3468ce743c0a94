"""Every change to a task is a transaction: made on a copy, one at a time, recorded whole or not at all."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import count
from typing import Any

from lsp_prover.agents.lookups import refusal
from lsp_prover.agents.prover import Bench
from lsp_prover.core.candidate import Accepted
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.outcome import Outcome, Status
from lsp_prover.core.text import Snapshot
from lsp_prover.core.verifier import Verifier
from lsp_prover.models.failures import Unusable
from lsp_prover.runs.checks import Checker, Contribution
from lsp_prover.runs.crew import Crew
from lsp_prover.runs.record import Stepped
from lsp_prover.runs.rendering import renamed
from lsp_prover.runs.tasks import Aim, Job, Note, Step, TaskState, Topic, Work
from lsp_prover.runs.workspace import Node, Stage, Workspace


class Refused(Exception):
    """The change cannot be made. The message says why, to a model."""


class Transaction:
    def __init__(self, state: TaskState, checker: Checker) -> None:
        self.state, self.checker = state, checker
        self.workspace = self._start = state.workspace
        self.jobs = {name: running.job for name, running in state.running.items()}
        self.notes: list[Note] = []
        self.prepared = state.prepared
        self.read: int | None = None
        self._landed: Outcome | None = None
        self._numbers = count(len(state.jobs) + 1)
        self._started: list[Job] = []

    def update(self, name: str, **changes: Any) -> None:
        self.workspace = self.workspace.with_nodes(replace(self.workspace[name], **changes))

    def note(self, topic: Topic, node: str, text: str, **more: Any) -> None:
        self.notes.append(Note(topic, node, text, **more))

    def start(self, work: Work, nodes: Sequence[str], **details: Any) -> None:
        job = Job(f"{self.state.number}/{work}-{next(self._numbers)}", work, tuple(nodes), **details)
        self.jobs[job.id] = job
        self._started.append(job)
        for name in nodes:
            self.update(name, stage=Stage.WAITING)

    def jobs_on(self, name: str, *works: Work) -> list[Job]:
        return [job for job in self.jobs.values() if name in job.nodes and (not works or job.work in works)]

    def stop(self, jobs: Collection[Job]) -> None:
        for job in list(jobs):
            self.jobs.pop(job.id, None)

    def land(self, outcome: Outcome, names: Sequence[str]) -> None:
        if self._landed:
            raise Refused("Only one target can be ended in one decision.")
        self._landed = replace(outcome, snapshot=Snapshot())
        self.workspace, self._start = self.workspace.after(outcome), self._start.after(outcome)
        for name in names:
            self.update(name, landed=outcome.status)
            if self.workspace[name].targets:
                self.update(name, assumes=outcome.assumes)

    def add(self, nodes: Sequence[Node], proofs: Collection[str] = ()) -> list[Node]:
        """Merges new nodes that were written against an older workspace. Returns `nodes` as now named."""
        nodes, workspace = list(nodes), self.workspace
        barred = {name for proof in proofs for name in (proof, *workspace.above(proof))}
        for index in range(len(nodes)):
            new = nodes[index]
            old = workspace.nodes.get(new.name)
            if new.name in proofs or old is None:
                continue
            is_same = old.shape == new.shape and (old.is_proof or old.text == new.text) and not old.targets
            if not (is_same and old.name not in barred and workspace.can_see(new.home, old.name)):
                taken = {*workspace.nodes, *(node.name for node in nodes)}
                nodes = renamed(nodes, new, next(f"_{n}" for n in count(2) if f"{new.name}_{n}" not in taken))
        for new in nodes:
            old = workspace.nodes.get(new.name)
            if old is None:
                self.workspace = self.workspace.with_nodes(new)
            elif new.name in proofs or (new.text and not old.text and old.home == new.home):
                self.update(new.name, stub=new.stub, text=new.text, uses=new.uses, imports=new.imports)
        return nodes

    async def install(self, names: Sequence[str], contribution: Contribution) -> None:
        """Gives nodes their proofs, checked again against the workspace as it is now."""
        before = self.workspace
        try:
            for node in contribution:
                now = before.nodes.get(node.name)
                if node.name in names and (now is None or now.landed or now.statement != node.statement):
                    raise Refused(f"`{node.name}` has changed since this was written.")
            self.add(contribution, names)
            refuse_cycles(self.workspace)
            for name in names:
                if false := [n for n in self.workspace.below([name]) if self.workspace[n].is_refuted]:
                    raise Refused(f"It rests on `{false[0]}`, which is false.")
                if not isinstance(verdict := await self.checker.proof(self.workspace, name), Accepted):
                    raise Refused(refusal(verdict))
                generated = {other for other, node in self.workspace.nodes.items() if not node.targets}
                assumes = tuple(sorted({lemma for _, lemma in verdict.assumes} - generated))
                for other in self.workspace.below([name]):
                    if other == name or (other not in before.nodes and self.workspace[other].text):
                        self.update(other, assumes=assumes)
        except Refused:
            self.workspace = before
            raise

    def step(self) -> Step:
        was, now = self._start.nodes, self.workspace.nodes
        return Step(
            self._landed,
            tuple(node for name, node in now.items() if was.get(name) != node),
            tuple(name for name in was if name not in now),
            tuple(job for job in self._started if job.id in self.jobs),
            tuple(job for job in self.state.running if job not in self.jobs),
            tuple(self.notes),
            None if self.prepared == self.state.prepared else self.prepared,
            self.read,
        )


class Board:
    """One task while this process works on it."""

    def __init__(self, crew: Crew, verifier: Verifier, state: TaskState, on_step: Callable[[], None]) -> None:
        self.crew, self.state, self.models = crew, state, crew.models
        self.checker = Checker(verifier, crew.models.settings, state.task.hint)
        self.benches: dict[str, Bench[Contribution]] = {}
        """The live attempts of provers, by job."""
        self.parked: dict[str, CannotRun] = {}
        """Jobs that the budget or an outage stopped. They stay unfinished in the record, to be resumed."""
        self._on_step = on_step
        self._lock = asyncio.Lock()

    @asynccontextmanager
    async def transaction(self, ending: Job | None = None) -> AsyncIterator[Transaction]:
        """An exception in the block leaves everything as it was."""
        async with self._lock:
            transaction = Transaction(self.state, self.checker)
            if ending:
                transaction.stop([ending])
            yield transaction
            self.settle(transaction)
            job = ending.id if ending else ""
            transaction.notes = [replace(note, job=note.job or job) for note in transaction.notes]
            if (step := transaction.step()) != Step():
                self.crew.record.append(Stepped(self.state.number, step))
                self._on_step()

    def settle(self, transaction: Transaction) -> None:
        """Drops the work and the lemmas that nothing needs any more, and starts what is due."""
        workspace, task = transaction.workspace, self.state.task
        wanted = {name for name in workspace.needed if workspace.status(name) is not Status.PROVED}
        for job in list(transaction.jobs.values()):
            live = [workspace[name] for name in job.nodes if name in wanted]
            if job.work is Work.DECIDE:
                is_due = bool(wanted)
            elif job.work in (Work.SCREEN, Work.PROVE):
                is_due = any(not node.text and not node.is_refuted for node in live)
            else:
                is_due = any(job.work is Work.REPAIR or not node.is_refuted for node in live)
            transaction.stop([] if is_due else [job])
        idle = [n for n in workspace.nodes if n not in wanted and workspace.status(n) is not Status.PROVED]
        transaction.workspace = workspace.without(name for name in idle if workspace[name].landed is None)
        transaction.prepared = tuple(plan for plan in transaction.prepared if wanted.issuperset(plan.nodes))
        if any(job.work is Work.REPAIR for job in transaction.jobs.values()):
            return
        # A job that the provider stopped keeps its place, so that an outage stops the queue behind it too.
        active = [
            job for job in transaction.jobs.values() if not isinstance(self.parked.get(job.id), Unusable)
        ]
        room = self.models.settings.workers - len({job.nodes for job in active if job.nodes})
        for node in self.queue(transaction)[: max(0, room)]:
            if task.aim is Aim.REPAIR:
                transaction.start(Work.REPAIR, [node.name], counterexample=node.counterexample)
            elif task.aim is Aim.DECOMPOSE or not node.is_proof:
                transaction.start(Work.PLAN if node.is_proof else Work.CODE, [node.name])
            elif node.stage is Stage.NEW:
                transaction.start(Work.SCREEN, [node.name])
            else:
                for model in self.prover_models:
                    transaction.start(Work.PROVE, [node.name], model=model)

    def queue(self, transaction: Transaction) -> list[Node]:
        """The nodes that will get a worker without anyone's asking."""
        workspace, aim = transaction.workspace, self.state.task.aim
        busy = {name for job in transaction.jobs.values() for name in job.nodes}
        return [
            node
            for node in map(workspace.__getitem__, workspace.needed)
            if node.stage is not Stage.WAITING and not node.text and node.name not in busy
            if (aim is Aim.REPAIR or not node.is_refuted) and (aim is not Aim.DECOMPOSE or node.targets)
        ]

    @property
    def prover_models(self) -> list[str]:
        """Empty stands for the prover's own, which a resumed run may have changed."""
        own, _ = self.models.choice("prover")
        return ["", *(model for model in dict.fromkeys(self.models.settings.race) if model != own)]

    async def keep_helpers(self, transaction: Transaction, job: str) -> list[str]:
        """Saves what is proved in a prover's draft."""
        bench, running = self.benches.get(job), self.state.running.get(job)
        if bench is None or running is None:
            return []
        found = await self.checker.salvage(running.workspace, bench.goal, bench.draft.helpers)
        return await self.keep(transaction, found)

    async def keep(self, transaction: Transaction, lemmas: Contribution) -> list[str]:
        before = transaction.workspace
        if not lemmas or before[lemmas[0].home].landed:
            return []
        names = [node.name for node in transaction.add(lemmas)]
        if not isinstance(await self.checker.lemmas(transaction.workspace, names), Accepted):
            transaction.workspace = before
            return []
        for name in names:
            if name not in before.nodes:
                transaction.note(Topic.KEPT, name, "Proved as a helper, and kept for every prover.")
        return names


def refuse_cycles(workspace: Workspace) -> None:
    try:
        TopologicalSorter({name: workspace.children(name) for name in workspace.nodes}).prepare()
    except CycleError as error:
        raise Refused(f"The lemmas would rest on each other: {' → '.join(error.args[1])}.") from None
