"""Throws out false invariants by running the function, which is far cheaper than asking the solver."""

from dataclasses import dataclass, field
from functools import cached_property

from lsp_prover.core.text import Snapshot
from lsp_prover.verus import syntax as s
from lsp_prover.verus.search.layout import Layout
from lsp_prover.verus.testing import State, loop_states

_MOST_STATES = 60


@dataclass
class Screen:
    snapshot: Snapshot
    layout: Layout
    _verdicts: dict[tuple[int, str], bool] = field(default_factory=dict)

    def may_hold(self, loop: s.Loop, claim: str) -> bool:
        key = (loop.span.start, claim)
        if key not in self._verdicts:
            parsed = s.parse_expression(claim)
            self._verdicts[key] = all(
                each.holds(parsed) is not False for each in self._states.get(key[0], ())
            )
        return self._verdicts[key]

    @cached_property
    def _states(self) -> dict[int, list[State]]:
        return loop_states(
            self.snapshot, self.layout.path, self.layout.subject.definition.declared.name, _MOST_STATES
        )
