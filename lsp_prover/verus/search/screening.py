"""Tests guessed invariants on runs of the function, which is far cheaper than asking the solver."""

from dataclasses import dataclass, field
from functools import cached_property

from lsp_prover.core.text import Snapshot, Span
from lsp_prover.verus import syntax as s
from lsp_prover.verus.scanner import function_named
from lsp_prover.verus.search.layout import Layout
from lsp_prover.verus.testing import State, loop_states

_MOST_STATES = 60


@dataclass
class Screen:
    snapshot: Snapshot
    layout: Layout
    _verdicts: dict[tuple[Span, str], set[bool | None]] = field(default_factory=dict)

    def verdicts(self, loop: s.Loop, claim: str) -> set[bool | None]:
        """What the claim came to at the head of the loop. None is no value, as with an index out of range."""
        if (loop.span, claim) not in self._verdicts:
            parsed, found = s.parse_expression(claim), set[bool | None]()
            for state in self._states[loop.span]:
                found.add(state.holds(parsed))
                if False in found:
                    break
            self._verdicts[loop.span, claim] = found
        return self._verdicts[loop.span, claim]

    @cached_property
    def _states(self) -> dict[Span, list[State]]:
        path, subject, text = self.layout.path, self.layout.subject, self.layout.with_every_ghost()
        name = subject.definition.declared.name
        states = loop_states(self.snapshot.with_text(path, text), path, name, _MOST_STATES)
        moved = s.find(function_named(text, name).item, s.Loop)
        return {
            loop.span: states.get(now.span.start, []) for loop, now in zip(subject.loops, moved, strict=True)
        }
