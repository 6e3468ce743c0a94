"""Best-first scheduling for strategies that are written as plain generators.

A strategy yields what it wants: an answer from Lean, or a race between other strategies. Each runs in a lane
with a share of the work, and the lane that has had least for its share goes next. Work is counted in
thousands of heartbeats, so the order does not depend on the speed of the machine.
"""

import asyncio
import heapq
import itertools
from collections.abc import Awaitable, Callable, Generator, Mapping, Sequence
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
    """Lets better lanes go first, as if this much work had been done."""

    work: float


@dataclass(frozen=True)
class Race:
    runners: Sequence[tuple[float, "Job[Any]"]]
    """Each with the part of this lane's share that it gets."""
    limit: float


Job = Generator[Ask | Pause | Race, Any, T]
Send = Callable[[Ask], Awaitable[tuple[Any, float]]]
"""Gives the answer and the work it took."""

_START = 150
"""What a runner is expected to cost before it has said anything."""


def first(runners: Sequence[tuple[float, Job[T | None]]], limit: float = float("inf")) -> Job[T | None]:
    """The first result that is not None. Gives up once the runners have done `limit` work together."""
    result: T | None = (yield Race(runners, limit)) if runners else None
    return result


async def drive(job: Job[T], send: Send, width: Callable[[], int], deadline: Deadline) -> T | None:
    """Runs a job with up to `width()` requests at once. Gives None if the deadline comes first."""
    lanes = _Lanes(job)
    running: dict[asyncio.Future[tuple[Any, float]], _Lane] = {}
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
                    # What follows a pause may compute for long, and the event loop is the editor's.
                    await asyncio.to_thread(lanes.resume, lane, None, wish.work)
                continue
            done, _ = await asyncio.wait(running, timeout=deadline.remaining, return_when="FIRST_COMPLETED")
            for task in done:
                await asyncio.to_thread(lanes.resume, running.pop(task), *task.result())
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
    share: float = 1
    clock: float = 0
    runners: set["_Lane"] = field(default_factory=set)
    allowance: float = float("inf")
    """The work that is left to its runners."""
    is_over: bool = False


class _Lanes:
    def __init__(self, job: Job[Any]) -> None:
        self.finished, self.result = False, None
        self._waiting: list[tuple[float, int, _Lane, Ask | Pause]] = []
        self._order = itertools.count()
        self._wait(_Lane(job), Pause(0))

    def pop(self) -> tuple[_Lane, Ask | Pause] | None:
        while self._waiting:
            _, _, lane, wish = heapq.heappop(self._waiting)
            if not lane.is_over:
                return lane, wish
        return None

    def resume(self, lane: _Lane, answer: object, work: float) -> None:
        if lane.is_over:
            return
        lane.clock += work / lane.share
        above, exhausted = lane.parent, []
        while above:
            above.allowance -= work
            if above.allowance < 0:
                exhausted.append(above)
            above = above.parent
        self._advance(lane, answer)
        for each in reversed(exhausted):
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
            if lane.parent is None:
                self.finished, self.result = True, answer
                return
            lane.parent.runners.remove(lane)
            if answer is None and lane.parent.runners:
                return
            # The parent's clock stood still, so a branch that has just closed a goal goes straight on.
            lane = lane.parent
        if isinstance(wish, Race):
            lane.allowance = wish.limit
            for part, job in wish.runners:
                lane.runners.add(runner := _Lane(job, lane, lane.share * part, lane.clock))
                self._wait(runner, Pause(0), _START * (1 - part))
        else:
            self._wait(lane, wish, wish.expected if isinstance(wish, Ask) else wish.work)

    def _wait(self, lane: _Lane, wish: Ask | Pause, expected: float = 0) -> None:
        heapq.heappush(self._waiting, (lane.clock + expected / lane.share, next(self._order), lane, wish))

    def _end_race(self, lane: _Lane) -> None:
        losers, lane.runners = list(lane.runners), set()
        while losers:
            loser = losers.pop()
            loser.is_over = True
            losers += loser.runners
