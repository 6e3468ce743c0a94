"""What "Prove this" does: the cache, then search beside a counterexample search, then agents."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import replace

from lsp_prover.core.candidate import Candidate
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.obligation import Declaration, Obligation, Role
from lsp_prover.core.outcome import Diagnosis, Finding, Outcome, Refutation, Status, Subject
from lsp_prover.core.tasks import together
from lsp_prover.core.text import Snapshot
from lsp_prover.core.verifier import Verifier
from lsp_prover.runs import cache
from lsp_prover.runs.job import Job, OnResult, Result
from lsp_prover.runs.landing import Destination, Lander, Obstacle, Refusal, relocate
from lsp_prover.runs.rebase import Rebase, job_key

# Most goals fall to the first tactics, and a counterexample search would only delay them.
_REFUTE_DELAY_SECONDS = 0.7
_GLANCE_SECONDS = 2.0
_SEARCHES_PER_TARGET = 3
_NOT_A_PROOF = {
    Role.CODE: "This hole stands for code, not a proof. Write it, or use Implement.",
    Role.SPECIFICATION: "This hole stands for part of a specification, which only you can write.",
}


async def prove(
    job: Job,
    verifier: Verifier,
    destination: Destination,
    snapshot: Snapshot,
    targets: Sequence[Obligation],
    on_result: OnResult,
) -> None:
    """Reports on every target, as soon as it can. A later result for a target replaces an earlier one."""
    ladder = _Ladder(job, verifier, destination, snapshot, on_result)
    groups: dict[object, list[Obligation]] = {}
    for target in targets:
        groups.setdefault(job_key(target), []).append(target)
    results = await together(ladder.climb(group) for group in groups.values())
    still_open = [(group, r) for group, r in zip(groups.values(), results, strict=True) if r is not None]
    if still_open and job.settings.model:
        await ladder.ask_agents(still_open)


def refuted(snapshot: Snapshot, target: Obligation, refutation: Refutation) -> Outcome:
    """What a counterexample search alone says of a target."""
    example = refutation.counterexample
    status = Status.REFUTED if example and example.confirmed else Status.UNKNOWN
    diagnosis = None if example else Diagnosis(f"No counterexample was found. {refutation.tried}".strip())
    return Outcome(
        snapshot, target, status, counterexample=example, findings=refutation.findings, diagnosis=diagnosis
    )


async def deliver(lander: Lander, asked: Obligation, outcome: Outcome) -> Result:
    """Lands a finished edit. One that cannot land stays on offer, and is never called proved."""
    landed = await lander.land(outcome)
    return _unlanded(asked, outcome, landed) if isinstance(landed, Refusal) else Result(asked, landed, True)


async def deliver_if_finished(lander: Lander, asked: Obligation, outcome: Outcome) -> Result:
    if outcome.candidate and outcome.status in (Status.PROVED, Status.OPEN):
        return await deliver(lander, asked, outcome)
    return Result(asked, outcome)


def _unlanded(asked: Obligation, outcome: Outcome, refusal: Refusal) -> Result:
    on_offer = refusal.obstacle in (Obstacle.MEANING_CHANGED, Obstacle.DECLINED, Obstacle.UNCHECKED)
    summary = f"An edit was found but not applied. {refusal.reason}"
    candidate = outcome.candidate if on_offer else None
    return Result(
        asked, replace(outcome, status=Status.UNKNOWN, candidate=candidate, diagnosis=Diagnosis(summary))
    )


class _Ladder:
    def __init__(
        self, job: Job, verifier: Verifier, destination: Destination, snapshot: Snapshot, on_result: OnResult
    ) -> None:
        self._job, self._verifier, self._destination = job, verifier, destination
        self._snapshot, self._on_result = snapshot, on_result
        self._lander = Lander(verifier, destination, self._false_among)
        self._refutations: dict[Obligation, Refutation] = {}
        self._refuting: dict[Obligation, asyncio.Lock] = {}
        self._false: set[str] = set()
        self._examined: set[Declaration] = set()

    async def climb(self, group: list[Obligation]) -> Diagnosis | None:
        """Rungs 1 and 2 for obligations that share a job. Returns a diagnosis if agents could go on."""
        target = group[0]
        if target.role is not Role.PROOF:
            diagnosis = Diagnosis(_NOT_A_PROOF[target.role])
            self._report(
                group, Result(target, Outcome(self._snapshot, target, Status.OPEN, diagnosis=diagnosis))
            )
            return None
        result = await self._from_cache(target) or await self._from_search(group)
        if result.applied:
            self._report(group, result)
            if finding := await self._vacuity(target.declaration):
                self._report(group, result.with_outcome(findings=(finding,)))
            return None
        refutations = {member: self._refutations.get(member, Refutation()) for member in group}
        for member, refutation in refutations.items():
            outcome = refuted(self._snapshot, member, refutation)
            if outcome.status is not Status.REFUTED:
                outcome = replace(
                    result.outcome, counterexample=outcome.counterexample, findings=outcome.findings
                )
            self._on_result(Result(member, replace(outcome, seconds=result.outcome.seconds)))
        settled = result.outcome.candidate or any(map(_is_confirmed, refutations.values()))
        # A hole that an error hides from the verifier has no goal, so no model could close it.
        return None if settled or not target.fingerprint else result.outcome.diagnosis

    async def ask_agents(self, still_open: list[tuple[list[Obligation], Diagnosis]]) -> None:
        from lsp_prover.runs.run import prove_with_agents

        live = self._destination.snapshot()
        moved = await relocate(self._verifier, self._snapshot, [group[0] for group, _ in still_open], live)
        waiting = {
            now: entry
            for now, entry in zip(moved, still_open, strict=True)
            if now is not None and now.fingerprint == entry[0][0].fingerprint
        }
        if not waiting:
            return
        targets = [(now, diagnosis) for now, (_, diagnosis) in waiting.items()]
        run = self._job.paid_run("prove", live)
        outcomes = prove_with_agents(
            run, self._verifier, live, targets, self._job.hint, share=self._job.share
        )
        async with aclosing(outcomes):
            async for outcome in outcomes:
                way = Rebase(self._verifier, outcome.snapshot, live)
                asked = way.obligation(outcome.target, list(waiting))
                group = waiting[asked][0] if asked else [outcome.target]
                result = await deliver_if_finished(self._lander, group[0], outcome)
                if outcome.status is Status.PROVED:
                    await self._remember(outcome)
                findings = self._refutations.get(group[0], Refutation()).findings
                self._report(group, result if result.applied else result.with_outcome(findings=findings))

    async def _from_cache(self, target: Obligation) -> Result | None:
        started = time.monotonic()
        proof = (
            await asyncio.to_thread(cache.recall, self._snapshot, target)
            if self._job.settings.cache
            else None
        )
        if proof is None:
            return None
        outcome = Outcome(self._snapshot, target, Status.PROVED, proof, source="cache")
        landed = await self._lander.land(outcome)
        if isinstance(landed, Refusal):
            return _unlanded(target, outcome, landed) if landed.obstacle is Obstacle.DECLINED else None
        return Result(target, replace(landed, seconds=time.monotonic() - started), True)

    async def _from_search(self, group: list[Obligation]) -> Result:
        asked, snapshot, target, spent = group[0], self._snapshot, group[0], 0.0
        for _ in range(_SEARCHES_PER_TARGET):
            async with self._job.slots:
                self._job.say(f"Searching for a proof of {target.declaration.name}")
                started = time.monotonic()
                deadline = Deadline.after(self._job.settings.timeout - spent)
                found = await self._search_beside_refute(snapshot, target, group, deadline)
                spent += time.monotonic() - started
            if not isinstance(found, Candidate):
                return Result(
                    asked, Outcome(snapshot, target, Status.UNKNOWN, diagnosis=found, seconds=spent)
                )
            outcome = Outcome(snapshot, target, Status.PROVED, found, source="search", seconds=spent)
            started = time.monotonic()
            landed = await self._lander.land(outcome)
            if not isinstance(landed, Refusal):
                await self._remember(outcome)
                return Result(asked, replace(landed, seconds=spent + time.monotonic() - started), True)
            result = _unlanded(asked, outcome, landed)
            # A sibling's new helper can clash with ours, and a lemma that we used can turn out false.
            live = self._destination.snapshot()
            clashed = landed.obstacle is Obstacle.REJECTED and live != snapshot
            if not (clashed or landed.obstacle is Obstacle.FALSE_LEMMA):
                break
            [now] = await relocate(self._verifier, snapshot, [target], live)
            if now is None or now.fingerprint != target.fingerprint:
                break
            snapshot, target = live, now
        return result

    async def _search_beside_refute(
        self, snapshot: Snapshot, target: Obligation, group: list[Obligation], deadline: Deadline
    ) -> Candidate | Diagnosis | None:
        """None if a counterexample came first."""
        search = asyncio.create_task(
            self._verifier.search(snapshot, target, deadline, frozenset(self._false))
        )

        async def refute_each() -> bool:
            await asyncio.wait([search], timeout=_REFUTE_DELAY_SECONDS)
            for member in group:
                if _is_confirmed(await self._refute(member, max(deadline.remaining, _GLANCE_SECONDS))):
                    return True
            return False

        refuting = asyncio.create_task(refute_each())
        try:
            await asyncio.wait([search, refuting], return_when=asyncio.FIRST_COMPLETED)
            if search.done() and isinstance(search.result(), Candidate):
                return search.result()
            return None if await refuting else await search
        finally:
            search.cancel()
            refuting.cancel()
            await asyncio.gather(search, refuting, return_exceptions=True)

    async def _refute(self, target: Obligation, seconds: float) -> Refutation:
        async with self._refuting.setdefault(target, asyncio.Lock()):
            if target not in self._refutations:
                found = await self._verifier.refute(self._snapshot, target, Deadline.after(seconds))
                self._refutations[target] = found
                if (
                    _is_confirmed(found)
                    and found.counterexample
                    and found.counterexample.subject is Subject.STATEMENT
                ):
                    self._false.add(target.declaration.name)
        return self._refutations[target]

    async def _vacuity(self, declaration: Declaration) -> Finding | None:
        """Asked once for each statement, however many holes its proof has."""
        if declaration in self._examined or not declaration.is_proof:
            return None
        self._examined.add(declaration)
        async with self._job.slots:
            return await self._verifier.vacuity(self._snapshot, declaration, Deadline.after(_GLANCE_SECONDS))

    async def _false_among(self, lemmas: Sequence[str]) -> frozenset[str]:
        """Tests the open lemmas that a proof leans on, so that none is built on a false one."""
        for path, text in self._snapshot.files.items():
            if self._verifier.handles(path, text) and any(
                declaration.name in lemmas for declaration in self._verifier.declarations(path, text)
            ):
                for hole in (await self._verifier.obligations(self._snapshot, path)).obligations:
                    if hole.declaration.name in lemmas and hole.role is Role.PROOF:
                        await self._refute(hole, self._job.settings.timeout)
        return frozenset(self._false.intersection(lemmas))

    async def _remember(self, outcome: Outcome) -> None:
        if self._job.settings.cache and outcome.candidate:
            await asyncio.to_thread(cache.remember, outcome.snapshot, outcome.target, outcome.candidate)

    def _report(self, group: list[Obligation], result: Result) -> None:
        for member in group:
            self._on_result(replace(result, asked=member))


def _is_confirmed(refutation: Refutation) -> bool:
    return refutation.counterexample is not None and refutation.counterexample.confirmed
