"""Tests guessed invariants and lemmas on concrete values, which is far cheaper than asking the solver."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from lsp_prover.core.text import Snapshot, Span, apply_edits
from lsp_prover.verus import syntax as s
from lsp_prover.verus.compose import above
from lsp_prover.verus.scanner import function_named
from lsp_prover.verus.search.layout import Layout
from lsp_prover.verus.testing import State, loop_states, trials

_MOST_STATES = 60


@dataclass
class Screen:
    snapshot: Snapshot
    layout: Layout
    _verdicts: dict[tuple[Span, str], set[bool | None]] = field(default_factory=dict)

    def verdicts(self, loop: s.Loop, claim: str) -> set[bool | None]:
        """What the claim came to at the head of the loop. None is no value, as with an index out of range."""
        if (loop.span, claim) not in self._verdicts:
            parsed, found = s.parse_expression(claim), Counter[bool | None]()
            for state in self._states[loop.span]:
                found[state.holds(parsed)] += 1
                if found[False] or (found[None] > 8 and not found[True]):
                    break
            # Now and then the interpreter just runs out of steps.
            is_rare = found[None] * 2 < found[True]
            self._verdicts[loop.span, claim] = found.keys() - ({None} if is_rare else set())
        return self._verdicts[loop.span, claim]

    def refutes(self, lemma: str) -> bool:
        """Whether some input meets the `requires` of this new `proof fn` and breaks its `ensures`."""
        layout, declared = self.layout, self.layout.subject.definition.declared
        text = apply_edits(layout.text, [edit := above(layout.path, layout.text, declared, lemma)])
        added = next(each for each in s.functions(text) if each.item.span.start >= edit.span.start)
        subject = trials.Subject(self.snapshot.with_text(layout.path, text), layout.path, added.name)
        for arguments in filter(subject.surely_admits, subject.inputs(60, 20_000)):
            subject.run(trial := trials.Trial(arguments))
            if trial.violations:
                return True
        return False

    @cached_property
    def _states(self) -> dict[Span, list[State]]:
        path, subject, text = self.layout.path, self.layout.subject, self.layout.with_every_ghost()
        name = subject.definition.declared.name
        states = loop_states(self.snapshot.with_text(path, text), path, name, _MOST_STATES)
        moved = s.find(function_named(text, name).item, s.Loop)
        return {
            loop.span: states.get(now.span.start, []) for loop, now in zip(subject.loops, moved, strict=True)
        }
