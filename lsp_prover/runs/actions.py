"""The actions other than proving. Each has the shape of `ladder.prove`, so front ends treat them alike."""

import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from lsp_prover.core.candidate import Change
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.obligation import Obligation, Role
from lsp_prover.core.outcome import Diagnosis, Outcome, Status
from lsp_prover.core.tasks import together
from lsp_prover.core.text import Snapshot
from lsp_prover.core.verifier import Verifier
from lsp_prover.runs.job import Job, OnResult, Result
from lsp_prover.runs.ladder import deliver_if_finished, refuted
from lsp_prover.runs.landing import Destination, Lander

if TYPE_CHECKING:
    from lsp_prover.runs.run import Run

Action = Callable[[Job, Verifier, Destination, Snapshot, Sequence[Obligation], OnResult], Awaitable[None]]


async def refute(
    job: Job,
    verifier: Verifier,
    destination: Destination,
    snapshot: Snapshot,
    targets: Sequence[Obligation],
    on_result: OnResult,
) -> None:
    async def one(target: Obligation) -> None:
        on_result(Result(target, await _refutation(job, verifier, snapshot, target)))

    await together(one(target) for target in targets if target.role is Role.PROOF)


async def decompose(
    job: Job,
    verifier: Verifier,
    destination: Destination,
    snapshot: Snapshot,
    targets: Sequence[Obligation],
    on_result: OnResult,
) -> None:
    """Splits the first target: by a model's plan if there is a model, else by its structure."""
    target = _reached(targets[0])
    if job.settings.model:
        from lsp_prover.runs.run import decompose_with_agents

        run = job.paid_run("decompose", snapshot)
        outcome = await decompose_with_agents(run, verifier, snapshot, target, job.hint)
    else:
        outcome = (await splits(job, verifier, snapshot, target))[0]
    on_result(await deliver_if_finished(Lander(verifier, destination), target, outcome))


async def splits(job: Job, verifier: Verifier, snapshot: Snapshot, target: Obligation) -> list[Outcome]:
    """Every way to split with no model, the best first; or one outcome that says there is none."""
    job.say(f"Splitting {target.declaration.name}")
    found = await verifier.split(snapshot, target, Deadline.after(job.settings.check_timeout))
    none = Diagnosis(
        "This goal has no structure to split on. With a model, Decompose can plan lemmas for it."
    )
    return [
        Outcome(snapshot, target, Status.OPEN, split.candidate, Change.SCAFFOLD, split.open, source="search")
        for split in found
    ] or [Outcome(snapshot, target, Status.UNKNOWN, diagnosis=none)]


async def implement(
    job: Job,
    verifier: Verifier,
    destination: Destination,
    snapshot: Snapshot,
    targets: Sequence[Obligation],
    on_result: OnResult,
) -> None:
    from lsp_prover.runs.run import implement as implement_with_agents

    target = next((target for target in targets if target.role is Role.CODE), None)
    if target is None:
        raise CannotRun("not-code", "No hole here stands for code. For a proof, use Prove.")
    _reached(target)
    lander, run = Lander(verifier, destination), job.paid_run("implement", snapshot)
    async with aclosing(implement_with_agents(run, verifier, snapshot, target, job.hint)) as outcomes:
        async for outcome in outcomes:
            asked = target if outcome.target.role is Role.CODE else outcome.target
            on_result(await deliver_if_finished(lander, asked, outcome))


async def repair(
    job: Job,
    verifier: Verifier,
    destination: Destination,
    snapshot: Snapshot,
    targets: Sequence[Obligation],
    on_result: OnResult,
) -> None:
    """Has a model change the code that a confirmed counterexample runs."""
    from lsp_prover.runs.run import repair as repair_with_agents

    run = job.paid_run("repair", snapshot)
    for target in targets:
        example = (await _refutation(job, verifier, snapshot, target)).counterexample
        if example and example.confirmed and example.code:
            outcome = await repair_with_agents(run, verifier, snapshot, target, example)
            on_result(await deliver_if_finished(Lander(verifier, destination), target, outcome))
            return
    raise CannotRun("nothing-to-repair", "No counterexample blames any code here, so nothing was changed.")


async def resume(
    run: "Run", verifier_for: Callable[[Path], Verifier], destination: Destination, on_result: OnResult
) -> None:
    from lsp_prover.runs.run import resume_with_agents

    async with aclosing(resume_with_agents(run, verifier_for)) as outcomes:
        async for outcome in outcomes:
            verifier = verifier_for(outcome.target.path)
            if not await _is_done_with(verifier, outcome, destination.snapshot()):
                on_result(await deliver_if_finished(Lander(verifier, destination), outcome.target, outcome))


def _reached(target: Obligation) -> Obligation:
    """A hole that an error hides from the verifier has no goal to work on, or to pay for."""
    if not target.fingerprint:
        raise CannotRun("not-reached", target.explanation or "The verifier does not reach this hole.")
    return target


async def _is_done_with(verifier: Verifier, outcome: Outcome, live: Snapshot) -> bool:
    """A resumed run gives its finished proofs again, and they may have gone in the first time."""
    path, name = outcome.target.path, outcome.target.declaration.name
    if outcome.status is not Status.PROVED or outcome.assumes or path not in live.files:
        return False
    survey = await verifier.obligations(live, path)
    return not survey.problems and all(hole.declaration.name != name for hole in survey.obligations)


async def _refutation(job: Job, verifier: Verifier, snapshot: Snapshot, target: Obligation) -> Outcome:
    async with job.slots:
        job.say(f"Testing {target.declaration.name}")
        started = time.monotonic()
        found = await verifier.refute(snapshot, target, Deadline.after(job.settings.timeout))
    return replace(refuted(snapshot, target, found), seconds=time.monotonic() - started)
