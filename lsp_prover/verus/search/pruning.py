"""From many guesses to those that hold together (Houdini), and from those to the few that are needed."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from lsp_prover.core.deadline import Deadline
from lsp_prover.verus.search.additions import Addition, Part, with_descendants
from lsp_prover.verus.search.replay import Check, Query, Solver

# A twentieth of what Verus allows by default, so that what is found is not about to break.
_EFFORT_ALONE = 1_500_000
# Checks that are too much for the solver together are taken in a few pieces.
_EFFORT_TOGETHER = 600_000
_PIECES = 6

Selection = frozenset[Addition]


@dataclass(frozen=True)
class Pruned:
    kept: Selection
    open: tuple[Check, ...]
    """The function's own checks that still fail."""
    gave_up: bool = False
    """Whether the solver ran out of effort on some check."""


@dataclass
class Pruner:
    solver: Solver
    queries: Sequence[Query]
    numbers: Mapping[Addition, int]
    deadline: Deadline
    _by_number: dict[int, Addition] = field(init=False)

    def __post_init__(self) -> None:
        self._by_number = {number: each for each, number in self.numbers.items()}

    async def prune(self, chosen: Iterable[Addition], *, must_close: bool = False) -> Pruned:
        """Drops whatever cannot be proved from the rest, until all that is left can."""
        kept, unproved, undecided = set(chosen), list[Check](), list[Check]()

        async def sweep(query: Query, checks: Sequence[Check]) -> None:
            while not (must_close and unproved):
                on = {self.numbers[each] for each in kept}
                checks = [each for each in checks if each not in unproved and self._is_live(each, on)]
                if not checks:
                    return
                effort = _EFFORT_ALONE if len(checks) == 1 else _EFFORT_TOGETHER
                answer = await self.solver.ask(
                    query, on, checks, effort, max(1, self.deadline.remaining / 10)
                )
                if answer.gave_up and len(checks) > 1:
                    size = math.ceil(len(checks) / _PIECES)
                    for start in range(0, len(checks), size):
                        await sweep(query, checks[start : start + size])
                    return
                failed = next(
                    (each for each in checks if answer.gave_up or each.label == answer.failed), None
                )
                if not failed:
                    return
                undecided.extend(checks if answer.gave_up else ())
                if owner := self._owner(failed, kept):
                    kept.difference_update(with_descendants([owner]))
                else:
                    unproved.append(failed)

        count = None
        while count != len(kept):
            count = len(kept)
            for query in sorted(self.queries, key=lambda each: not each.is_nonlinear):
                await sweep(query, query.checks)
        return Pruned(frozenset(kept), tuple(unproved), bool(undecided))

    async def minimise(self, proof: Selection, on_progress: Callable[[Selection], None]) -> Selection:
        """Tries to do without the dearest first, many at a time where that works."""
        measures = sorted((each for each in proof if each.part is Part.MEASURE), key=self.numbers.__getitem__)
        proof -= {
            each
            for position, each in enumerate(measures)
            if any(one.at == each.at for one in measures[:position])
        }
        children = {child for each in proof for child in each.children}

        def priority(each: Addition) -> tuple[bool, int, float, int]:
            return each in children, -each.level, -each.cost, self.numbers[each]

        order = sorted(proof.difference(measures), key=priority)
        batch, doubted = max(1, len(order) // 2), list[Addition]()
        while order := [each for each in order if each in proof]:
            # What was needed only by the ones dropped goes with them.
            pruned = await self.prune(proof.difference(with_descendants(order[:batch])), must_close=True)
            if not pruned.open:
                proof, batch = pruned.kept, batch * 2 if batch == 1 else batch
                on_progress(proof)
            elif batch > 1:
                batch = (min(batch, len(order)) + 1) // 2
            else:
                first = order.pop(0)
                # The solver may only have been swamped, so it gets one more look when less is left.
                if pruned.gave_up and order and first not in doubted:
                    doubted.append(first)
                    order.append(first)
        return proof

    def _is_live(self, check: Check, on: set[int]) -> bool:
        return on.issuperset(check.within) and (self._is_own(check) or not on.isdisjoint(check.switches))

    def _is_own(self, check: Check) -> bool:
        """Termination must be shown even when no measure is left."""
        return not check.switches or self._by_number[check.switches[0]].part is Part.MEASURE

    def _owner(self, check: Check, kept: set[Addition]) -> Addition | None:
        """A measure is not to blame for a recursive call that the search made up."""
        own = () if check.within and self._is_own(check) else check.switches
        suspects = (self._by_number[number] for number in (*own, *reversed(check.within)))
        return next((each for each in suspects if each in kept and each.part is not Part.GUARD), None)
