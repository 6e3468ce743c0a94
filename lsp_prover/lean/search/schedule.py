"""Best-first scheduling for strategies that are written as plain generators.

A strategy yields what it wants: an answer from Lean, or a race between other strategies. The runners of a
race divide its work by their weights, and the one that has had least for its weight goes next. Work is
counted in thousands of heartbeats, so the order does not depend on the speed of the machine.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from lsp_prover.core.deadline import Deadline

T = TypeVar("T")


@dataclass(frozen=True)
class Ask:
    handler: str
    request: Mapping[str, object]
    expected: float = 0
    """The work it will probably take."""


@dataclass(frozen=True)
class Pause:
    """Lets better lanes go first, before about this much work is done in Python."""

    work: float
    is_spent: bool = True


@dataclass(frozen=True)
class Race:
    runners: Sequence[tuple[float, "Job[Any]"]]
    """Each with its weight."""
    limit: float


Job = Generator[Ask | Pause | Race, Any, T]
Send = Callable[[Ask], Awaitable[tuple[Any, float]]]
"""Gives the answer and the work it took."""

_START = 100
"""What a runner is expected to cost before it has said anything."""
_REFUND = 0.7
"""The part of a race's work that is forgiven once it is won, so that a branch that gets on goes on."""


def first(runners: Sequence[tuple[float, Job[T | None]]], limit: float = float("inf")) -> Job[T | None]:
    """The first result that is not None. Gives up once the runners have done `limit` work together."""
    result: T | None = (yield Race(runners, limit)) if runners else None
    return result


async def drive(job: Job[T], send: Send, width: Callable[[], int], deadline: Deadline) -> T | None:
    """Runs a job with up to `width()` requests at once. Gives None if the deadline comes first."""
    lanes = _Lanes(job)
    running: dict[asyncio.Future[tuple[Any, float]], _Lane] = {}

    async def resume(lane: _Lane, answer: object, work: float) -> None:
        # A strategy may compute for a good part of a second, and the event loop is the editor's.
        await asyncio.wait_for(asyncio.to_thread(lanes.resume, lane, answer, work), deadline.remaining)

    try:
        while not lanes.finished and not deadline.passed:
            for task, lane in list(running.items()):
                if lane.is_over:
                    task.cancel()
                    del running[task]
            if len(running) < width() and (waiting := lanes.pop()):
                lane, wish = waiting
                if isinstance(wish, Ask):
                    running[asyncio.ensure_future(send(wish))] = lane
                else:
                    await resume(lane, None, wish.work * wish.is_spent)
                continue
            done, _ = await asyncio.wait(running, timeout=deadline.remaining, return_when="FIRST_COMPLETED")
            for task in done:
                await resume(running.pop(task), *task.result())
    except TimeoutError:
        return None
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
    result: T | None = lanes.result
    return result


@dataclass(eq=False)
class _Lane:
    job: Job[Any]
    parent: "_Lane | None" = None
    weight: float = 1
    wish: Ask | Pause | None = Pause(_START, is_spent=False)
    """None while it waits for Lean or for its runners."""
    work: float = 0
    """With that of its runners."""
    runners: list["_Lane"] = field(default_factory=list)
    work_before_race: float = 0
    allowance: float = float("inf")
    """The work that is left to its runners."""
    is_over: bool = False

    def and_above(self) -> Iterator["_Lane"]:
        lane: _Lane | None = self
        while lane:
            yield lane
            lane = lane.parent

    def next_in_turn(self) -> tuple[float, "_Lane"] | None:
        """The lane at or below this one that should go next, and the work that it expects."""
        if self.wish:
            return self.wish.expected if isinstance(self.wish, Ask) else self.wish.work, self
        turns = ((runner, turn) for runner in self.runners if (turn := runner.next_in_turn()))
        best = min(turns, key=lambda each: (each[0].work + each[1][0]) / each[0].weight, default=None)
        return best and best[1]


class _Lanes:
    def __init__(self, job: Job[Any]) -> None:
        self.result = None
        self._root = _Lane(job)

    @property
    def finished(self) -> bool:
        return self._root.is_over

    def pop(self) -> tuple[_Lane, Ask | Pause] | None:
        if (turn := self._root.next_in_turn()) is None:
            return None
        lane = turn[1]
        wish, lane.wish = lane.wish, None
        return (lane, wish) if wish else None

    def resume(self, lane: _Lane, answer: object, work: float) -> None:
        if lane.is_over:
            return
        for each in lane.and_above():
            each.work += work
            each.allowance -= work
        self._advance(lane, answer)
        for each in lane.and_above():
            if not each.is_over and each.runners and each.allowance < 0:
                self._advance(each, None)

    def _advance(self, lane: _Lane, answer: Any) -> None:
        while True:
            self._end_race(lane)
            try:
                wish = lane.job.send(answer)
                break
            except StopIteration as stop:
                lane.is_over, answer = True, stop.value
            except (LookupError, ValueError, RecursionError):
                # Users write terms of shapes that no strategy foresaw. The other strategies may still do.
                logging.getLogger(__name__).debug("A strategy failed.", exc_info=True)
                lane.is_over, answer = True, None
            if (parent := lane.parent) is None:
                self.result = answer
                return
            parent.runners.remove(lane)
            if answer is None and parent.runners:
                return
            refund = 0 if answer is None else _REFUND * max(0, parent.work - parent.work_before_race)
            for each in parent.and_above():
                each.work -= refund
            lane = parent
        if isinstance(wish, Race):
            lane.allowance, lane.work_before_race = wish.limit, lane.work
            lane.runners = [_Lane(job, lane, weight) for weight, job in wish.runners]
        else:
            lane.wish = wish

    def _end_race(self, lane: _Lane) -> None:
        losers, lane.runners = lane.runners, []
        while losers:
            loser = losers.pop()
            loser.is_over = True
            losers += loser.runners
