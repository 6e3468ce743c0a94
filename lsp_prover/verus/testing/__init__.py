"""An interpreter for Verus, which tests claims on concrete values. Only Verus can confirm what it finds.

`machine` holds what its parts share; `operators`, `data`, `control`, `quantifiers` and `calls` compile the
syntax; `inputs` and `repair` make values that meet a `requires`; `trials` runs a function on them.
"""

from dataclasses import dataclass, field
from pathlib import Path

from lsp_prover.core.text import Snapshot
from lsp_prover.verus import syntax as s
from lsp_prover.verus.testing.machine import Env, Scope, State
from lsp_prover.verus.testing.trials import Subject, Trial
from lsp_prover.verus.testing.values import shown

__all__ = ["State", "evaluate", "loop_states", "variable_types"]


def evaluate(snapshot: Snapshot, path: Path, function: str, term: str) -> str | None:
    """The value of a closed term, with names read as in that function. None if it cannot be computed."""
    subject = Subject(snapshot, path, function)
    scope = subject.routine.contract.child()
    scope.variables = {}

    def compute() -> object:
        subject.machine.steps *= 100
        return State({}, scope).value(s.parse_expression(term))

    value = subject.bounded(compute)
    return None if value is None else shown(value)


def loop_states(snapshot: Snapshot, path: Path, function: str, limit: int = 200) -> dict[int, list[State]]:
    """States seen at the head of each loop, by the start of its span, on inputs that meet `requires`."""
    subject = Subject(snapshot, path, function)
    found: dict[int, list[State]] = {}
    for arguments in subject.inputs(80, 20_000):
        if subject.surely_admits(arguments):
            trial = _Heads(arguments, subject=subject)
            subject.run(trial)
            for start, states in trial.states.items():
                found.setdefault(start, []).extend(states if len(states) < 12 else states[:6] + states[-6:])
    return {start: states[:: -(-len(states) // limit)] for start, states in found.items()}


def variable_types(snapshot: Snapshot, path: Path, function: str) -> dict[int, str]:
    """The inferred type of each `let`, by the start of its span, with references left out."""
    types = Subject(snapshot, path, function).machine.let_types
    return {
        start: str(type_) for start, type_ in types.items() if start and type_.known.head not in ("", "?")
    }


@dataclass
class _Heads(Trial):
    subject: Subject = field(kw_only=True)
    states: dict[int, list[State]] = field(default_factory=dict)

    def head(self, loop: s.Loop, scope: Scope, env: Env) -> None:
        if self.subject.machine.depth == 1:
            self.states.setdefault(loop.span.start, []).append(scope.state(env))
