"""A run: one action or command of the user's that uses a model, with one budget and one record.

Close the iterators that these functions return (`contextlib.aclosing`), since that is what stops the workers.
A provider's failure ends in outcomes that say so, and is also left in `Run.failure`.
"""

import asyncio
import secrets
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from lsp_prover.core.errors import CannotRun
from lsp_prover.core.obligation import Obligation
from lsp_prover.core.outcome import Counterexample, Diagnosis, Outcome
from lsp_prover.core.progress import OnProgress
from lsp_prover.core.settings import Settings
from lsp_prover.core.text import Snapshot
from lsp_prover.core.verifier import Verifier
from lsp_prover.models.calls import Models
from lsp_prover.models.failures import BudgetSpent
from lsp_prover.runs import record as records
from lsp_prover.runs.coordination import carry_out
from lsp_prover.runs.crew import Crew
from lsp_prover.runs.record import Began, Closed, Given, Opened, Record, Remembered, Tasked
from lsp_prover.runs.tasks import Aim, Strategy, Task
from lsp_prover.runs.workspace import Node, Stage, target_nodes

_KEPT_SETTINGS = {"model", "effort", "roles", "race", "budget", "token_budget"}


class Run:
    def __init__(self, record: Record, settings: Settings, on_progress: OnProgress) -> None:
        self.id = record.history.id
        self.kind = record.history.began.kind
        self.title = record.history.began.title
        self.snapshot = record.history.snapshot
        self.settings = settings
        self.models = Models(settings, record)
        self.crew = Crew(self.models, record, on_progress)
        self._record = record
        for charge in record.history.all_charges:
            self.models.budget.charge(charge.usd, charge.usage.tokens)
        record.on_charge = self.crew.announce
        record.append(Opened(settings.model_dump(mode="json", include=_KEPT_SETTINGS)))

    @classmethod
    def start(
        cls, kind: str, settings: Settings, snapshot: Snapshot, on_progress: OnProgress, *, title: str
    ) -> Self:
        run = f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
        record = Record(run, Began(kind, title, tuple(snapshot.files)))
        record.append(Given(snapshot))
        return cls(record, settings, on_progress)

    @classmethod
    def resume(cls, id: str, settings: Settings, on_progress: OnProgress) -> Self:
        """Models and budgets are the run's own unless `settings` sets them. A budget covers the whole run."""
        record = Record(id)
        given = settings.model_dump(exclude_unset=True)
        return cls(record, Settings.model_validate(record.history.settings | given), on_progress)

    @property
    def cost_usd(self) -> float:
        return self.models.budget.spent_usd

    @property
    def failure(self) -> CannotRun | None:
        """What stopped a worker, if that was neither the goal nor the budget, and work is left undone."""
        if (tasks := self._record.history.tasks) and not any(task.workspace.unfinished for task in tasks):
            return None
        return next((stop for stop in self.crew.stops if not isinstance(stop, BudgetSpent)), None)

    def progress(self, message: str) -> None:
        self.crew.announce(message)

    def remember(self, key: str, value: Any) -> None:
        """Keeps a JSON value in the record."""
        self._record.append(Remembered(key, value))

    def recall(self, key: str) -> Any:
        return self._record.history.memory.get(key)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        closed = Closed("finished", self.cost_usd)
        if isinstance(error, asyncio.CancelledError | KeyboardInterrupt | GeneratorExit):
            closed = replace(closed, state="cancelled")
        elif error and not isinstance(error, BudgetSpent):
            closed = replace(closed, state="failed", reason=str(error))
        elif (
            error
            or (self.crew.stops and not self._record.history.tasks)
            or any(task.workspace.unfinished for task in self._record.history.tasks)
        ):
            reason = error or next(iter(self.crew.stops), "")
            closed = replace(closed, state="unfinished", reason=str(reason))
        # A record that cannot be closed reads as interrupted, which is no reason to lose the results.
        with suppress(CannotRun):
            self._record.append(closed)
        self._record.release()

    def _take_on(
        self, verifier: Verifier, snapshot: Snapshot, task: Task, nodes: Sequence[Node]
    ) -> AsyncGenerator[Outcome, None]:
        known = self._record.history.latest.files
        changed = Snapshot({path: text for path, text in snapshot.files.items() if known.get(path) != text})
        self._record.append(Tasked(task, changed, tuple(snapshot.files), tuple(nodes)))
        return carry_out(self.crew, verifier, self._record.history.tasks[-1])


@dataclass(frozen=True)
class RunSummary:
    id: str
    kind: str
    title: str
    started: datetime
    state: str
    """`running`, `finished`, `unfinished`, `cancelled`, `failed`, `interrupted` or `unreadable`."""
    cost_usd: float
    files: tuple[Path, ...]


def list_runs() -> list[RunSummary]:
    """The newest first. A record that cannot be read is listed with the reason as its title."""
    found = [_summary(path) for path in records.runs_folder().glob("*/record.jsonl")]
    return sorted(found, key=lambda summary: summary.started, reverse=True)


async def prove_with_agents(
    run: Run,
    verifier: Verifier,
    snapshot: Snapshot,
    targets: Sequence[tuple[Obligation, Diagnosis | None]],
    hint: str = "",
    *,
    share: float = 1.0,
    strategy: Strategy = Strategy.COORDINATOR,
) -> AsyncGenerator[Outcome, None]:
    """One outcome for each target. Each snapshot holds the edits of the proved outcomes before it.

    Once this call has spent `share` of the budget that was left, no more is asked of the coordinator.
    """
    if targets:
        task = Task(Aim.PROVE, targets[0][0].path, hint, strategy, share)
        nodes = target_nodes(snapshot, targets, Stage.READY)
        async with aclosing(run._take_on(verifier, snapshot, task, nodes)) as outcomes:
            async for outcome in outcomes:
                yield outcome


async def decompose_with_agents(
    run: Run, verifier: Verifier, snapshot: Snapshot, target: Obligation, hint: str = ""
) -> Outcome:
    """`open` with a scaffold, or `unknown` with a diagnosis."""
    nodes = target_nodes(snapshot, [(target, None)], Stage.READY)
    return await _only(run._take_on(verifier, snapshot, Task(Aim.DECOMPOSE, target.path, hint), nodes))


def implement(
    run: Run, verifier: Verifier, snapshot: Snapshot, target: Obligation, hint: str = ""
) -> AsyncGenerator[Outcome, None]:
    """The code (`proved`, with change `CODE`), then an outcome for each obligation about it.

    If one of those is refuted, a repair of the code (`open`, with change `REPAIR`) may come in between.
    """
    (node,) = target_nodes(snapshot, [(target, None)], Stage.READY)
    name = f"{node.name} (code)"
    nodes = [replace(node, name=name, home=name, is_proof=False)]
    return run._take_on(verifier, snapshot, Task(Aim.IMPLEMENT, target.path, hint), nodes)


async def repair(
    run: Run, verifier: Verifier, snapshot: Snapshot, target: Obligation, counterexample: Counterexample
) -> Outcome:
    """`open` with a change to `counterexample.code`, or `unknown` with a diagnosis."""
    if not counterexample.code:
        raise CannotRun(
            "nothing-to-repair", "The claim runs none of your code. Change the statement instead."
        )
    (node,) = target_nodes(snapshot, [(target, None)], Stage.READY)
    nodes = [replace(node, counterexample=counterexample)]
    return await _only(run._take_on(verifier, snapshot, Task(Aim.REPAIR, target.path), nodes))


async def resume_with_agents(
    run: Run, verifier_for: Callable[[Path], Verifier]
) -> AsyncGenerator[Outcome, None]:
    """Every outcome of every task in the record, those that had finished included."""
    for state in run.crew.record.history.tasks:
        async with aclosing(carry_out(run.crew, verifier_for(state.task.path), state)) as outcomes:
            async for outcome in outcomes:
                yield outcome


async def _only(outcomes: AsyncGenerator[Outcome, None]) -> Outcome:
    async with aclosing(outcomes):
        return await anext(outcomes)


def _summary(path: Path) -> RunSummary:
    run = path.parent.name
    try:
        history, cost = records.read_outline(run)
    except CannotRun as error:
        return RunSummary(
            run, "", str(error), datetime.fromtimestamp(path.stat().st_mtime), "unreadable", 0, ()
        )
    began, started = history.began, datetime.fromtimestamp(history.started)
    return RunSummary(run, began.kind, began.title, started, records.state_of(history), cost, began.files)
