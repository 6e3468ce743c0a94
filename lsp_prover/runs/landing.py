"""The one way by which an edit reaches the user's text: rebased onto it, gated on it, then applied."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path
from typing import Protocol

from lsp_prover.core.candidate import Accepted, Change, Permit, Rejected, Unknown, Verdict
from lsp_prover.core.obligation import Obligation
from lsp_prover.core.outcome import Outcome
from lsp_prover.core.text import Edit, Snapshot
from lsp_prover.core.verifier import Verifier
from lsp_prover.runs.rebase import Rebase


class Delivery(Enum):
    APPLIED = auto()
    STALE = auto()
    """The text moved on meanwhile, and nothing was changed."""
    DECLINED = auto()


class Destination(Protocol):
    """The text that results go into: an editor's buffers, or a command's copy of the files."""

    def snapshot(self) -> Snapshot: ...

    async def apply(self, before: Snapshot, outcomes: Sequence[Outcome]) -> Delivery:
        """Applies all the outcomes' edits as one, if the text is still `before`."""


@dataclass(frozen=True)
class Rehearsal:
    """A destination that takes every edit and keeps none, for work that nobody has asked to apply."""

    text: Snapshot

    def snapshot(self) -> Snapshot:
        return self.text

    async def apply(self, before: Snapshot, outcomes: Sequence[Outcome]) -> Delivery:
        return Delivery.APPLIED


class Obstacle(Enum):
    GONE = auto()
    MEANING_CHANGED = auto()
    DECLINED = auto()
    FALSE_LEMMA = auto()
    REJECTED = auto()
    UNCHECKED = auto()


@dataclass(frozen=True)
class Refusal:
    obstacle: Obstacle
    reason: str


Landed = Outcome | Refusal
FalseAmong = Callable[[Sequence[str]], Awaitable[frozenset[str]]]


class Lander:
    """Lands outcomes one batch at a time. Proofs that wait together are gated together, so that a file
    with many holes is not checked once for each."""

    def __init__(self, verifier: Verifier, destination: Destination, false_among: FalseAmong | None = None):
        self._verifier, self._destination, self._false_among = verifier, destination, false_among
        self._waiting: list[tuple[Outcome, asyncio.Future[Landed]]] = []
        self._turn = asyncio.Lock()

    async def land(self, outcome: Outcome) -> Landed:
        """The outcome as it was applied, or why it was not."""
        result: asyncio.Future[Landed] = asyncio.get_running_loop().create_future()
        self._waiting.append((outcome, result))
        async with self._turn:
            while not result.done():
                batch = self._next_batch()
                answers = await self._land_batch([waiting for waiting, _ in batch])
                for (_, future), answer in zip(batch, answers, strict=True):
                    if answer is not None:
                        future.set_result(answer)
                self._waiting = [entry for entry in self._waiting if not entry[1].done()]
        return result.result()

    def _next_batch(self) -> list[tuple[Outcome, asyncio.Future[Landed]]]:
        if self._waiting[0][0].change is not Change.PROOF:
            return self._waiting[:1]
        return [entry for entry in self._waiting if entry[0].change is Change.PROOF]

    async def _land_batch(self, outcomes: list[Outcome]) -> list[Landed | None]:
        """None for each outcome that must try again. Some outcome gets an answer unless the text moved."""
        live = self._destination.snapshot()
        answers: list[Landed | None] = [*await _rebase_all(self._verifier, outcomes, live)]
        chosen = [index for index, answer in enumerate(answers) if isinstance(answer, Outcome)]
        ready = {index: answer for index in chosen if isinstance(answer := answers[index], Outcome)}
        for index in chosen:
            answers[index] = None
        while chosen:
            batch = [ready[index] for index in chosen]
            verdict = await self._gate(live, batch)
            if isinstance(verdict, Accepted):
                break
            if len(chosen) == 1:
                obstacle = Obstacle.UNCHECKED if isinstance(verdict, Unknown) else Obstacle.REJECTED
                answers[chosen[0]] = Refusal(obstacle, verdict.reason)
            chosen = chosen[: len(chosen) // 2]
        else:
            return answers
        batch = [replace(o, assumes=verdict.assumed_by(o.target.declaration.name)) for o in batch]
        for index, answer in zip(chosen, await self._deliver(live, batch), strict=True):
            answers[index] = answer
        return answers

    async def _gate(self, live: Snapshot, batch: list[Outcome]) -> Verdict:
        try:
            after = live.apply(edits_of(batch))
        except ValueError:
            return Rejected("overlap", "Its edits overlap.")
        permit = Permit(batch[0].change, tuple(o.target for o in batch), batch[0].names, may_assume=True)
        return await self._verifier.gate(live, after, permit)

    async def _deliver(self, live: Snapshot, batch: list[Outcome]) -> list[Landed | None]:
        assumed = sorted({name for outcome in batch for name in outcome.assumes})
        false = await self._false_among(assumed) if assumed and self._false_among else frozenset()
        if false:
            return [
                Refusal(Obstacle.FALSE_LEMMA, f"It leans on {', '.join(sorted(used))}, which is false.")
                if (used := false.intersection(outcome.assumes))
                else None
                for outcome in batch
            ]
        match await self._destination.apply(live, batch):
            case Delivery.APPLIED:
                return list(batch)
            case Delivery.STALE:
                return [None] * len(batch)
            case Delivery.DECLINED:
                return [Refusal(Obstacle.DECLINED, "It stays on offer, as a quick fix.")] * len(batch)


def edits_of(outcomes: Sequence[Outcome]) -> tuple[Edit, ...]:
    """Two proofs that bring the same helper to the same place bring it once."""
    seen: set[Edit] = set()
    edits: list[Edit] = []
    for outcome in outcomes:
        own = outcome.candidate.edits if outcome.candidate else ()
        edits += [edit for edit in own if edit not in seen]
        seen.update(own)
    return tuple(edits)


async def relocate(
    verifier: Verifier, snapshot: Snapshot, targets: Sequence[Obligation], live: Snapshot
) -> list[Obligation | None]:
    """Each target as the verifier confirms it in `live`, or None if it is gone."""
    if snapshot == live:
        return list(targets)
    return await _relocate(verifier, Rebase(verifier, snapshot, live), targets, live)


async def rebase(verifier: Verifier, outcome: Outcome, live: Snapshot) -> Landed:
    """The outcome against `live`, whatever its target means now. It has not been gated there."""
    return (await _rebase_all(verifier, [outcome], live, same_meaning=False))[0]


async def _relocate(
    verifier: Verifier, way: Rebase, targets: Sequence[Obligation], live: Snapshot
) -> list[Obligation | None]:
    found: dict[Path, Sequence[Obligation]] = {}
    for path in {target.path for target in targets}:
        found[path] = (await verifier.obligations(live, path)).obligations if path in live.files else ()
    return await asyncio.to_thread(lambda: [way.obligation(target, found[target.path]) for target in targets])


async def _rebase_all(
    verifier: Verifier, outcomes: list[Outcome], live: Snapshot, *, same_meaning: bool = True
) -> list[Landed]:
    answers: dict[int, Landed] = {}
    for snapshot in {id(outcome.snapshot): outcome.snapshot for outcome in outcomes}.values():
        indices = [index for index, outcome in enumerate(outcomes) if outcome.snapshot is snapshot]
        if snapshot == live:
            answers.update((index, outcomes[index]) for index in indices)
            continue
        way = Rebase(verifier, snapshot, live)
        targets = await _relocate(verifier, way, [outcomes[index].target for index in indices], live)
        for index, target in zip(indices, targets, strict=True):
            answers[index] = _moved(outcomes[index], target, way, live, same_meaning)
    return [answers[index] for index in range(len(outcomes))]


def _moved(
    outcome: Outcome, target: Obligation | None, way: Rebase, live: Snapshot, same_meaning: bool
) -> Landed:
    candidate = outcome.candidate and way.candidate(outcome.candidate)
    if target is None or candidate is None:
        return Refusal(Obstacle.GONE, "The text that it would replace was edited or removed meanwhile.")
    if same_meaning and target.fingerprint != outcome.target.fingerprint:
        return Refusal(Obstacle.MEANING_CHANGED, "The goal changed meanwhile.")
    return replace(outcome, snapshot=live, target=target, candidate=candidate)
