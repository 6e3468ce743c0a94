"""Explains a claim that holds in every run and yet does not verify.

Verus knows of a loop only its invariants, and of a call only the callee's contract. So the interpreter
forgets what Verus forgets: it swaps in another state that meets them, and sees whether the claim then fails.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from lsp_prover.core.obligation import Obligation
from lsp_prover.verus import syntax as s
from lsp_prover.verus.refuting.witnesses import is_about, is_hidden
from lsp_prover.verus.testing.calls import routine_of
from lsp_prover.verus.testing.control import INVARIANTS
from lsp_prover.verus.testing.data import assigned_names
from lsp_prover.verus.testing.machine import Discarded, Env, Scope, State, Violation
from lsp_prover.verus.testing.program import Definition
from lsp_prover.verus.testing.repair import repair
from lsp_prover.verus.testing.trials import Arguments, Subject, Trial
from lsp_prover.verus.testing.types import Type
from lsp_prover.verus.testing.values import size

_TRIALS = 240
_STEPS = 8_000
_ENOUGH = 24


@dataclass(frozen=True)
class Gap:
    """A state that Verus cannot rule out, and from which the claim fails."""

    node: s.Expression
    """The loop or the call."""
    callee: Definition | None
    state: State
    violation: Violation


def gaps(subject: Subject, inputs: Sequence[Arguments], target: Obligation) -> list[Gap]:
    """The simplest first."""
    found: list[Gap] = []
    limit, small = subject.spent + _STEPS, sorted(inputs, key=size)[: _TRIALS // 4]
    for number in range(_TRIALS):
        if subject.spent > limit or len(found) >= _ENOUGH or subject.should_stop():
            break
        subject.generator.scale, subject.generator.boldness = 1 + number % 4, 0.6 * (number % 5 == 4)
        trial = _Forgetful(small[number % len(small)], subject=subject, target=target)
        subject.run(trial)
        if not trial.has_met_any and number >= len(small):
            break
        for violation in trial.violations.values():
            if trial.swapped and is_about(violation, target):
                found.append(Gap(*trial.swapped, violation))
    return sorted(found, key=lambda gap: size(tuple(gap.state.variables.values())))


@dataclass
class _Forgetful(Trial):
    """Swaps the state once, at a loop or call picked by chance."""

    subject: Subject = field(kw_only=True)
    target: Obligation = field(kw_only=True)
    swapped: tuple[s.Expression, Definition | None, State] | None = None
    has_met_any: bool = False
    _is_over: bool = False

    def head(self, loop: s.Loop, scope: Scope, env: Env) -> None:
        if self.swapped and self.swapped[0] is loop and self.subject.machine.depth == 1:
            self._is_over = True  # Verus too stops here, once the invariants have been checked.
        elif self._is_due():
            state = scope.state(env)
            attributes = (*loop.attributes, *self.subject.definition.function.attributes)
            is_cut_off = loop.span.contains(self.target.span) and not any(
                "loop_isolation" in each.name for each in attributes
            )
            names = set(state.variables) if is_cut_off else assigned_names(loop.body) & set(state.variables)
            free = sorted(name for name in names - set(_counters(loop)) if not is_hidden(name))
            after = self._swapped(state, free, s.clause_expressions(loop, *INVARIANTS))
            env |= {scope.variables[name][0]: after.variables[name] for name in free}
            self.swapped = (loop, None, after)

    def iterate(self) -> None:
        if self._is_over:
            raise Discarded

    def violate(self, violation: Violation) -> None:
        if not self._is_over or (violation.is_step and not isinstance(violation.node, s.Assert)):
            super().violate(violation)

    def leave(self, call: s.Expression | None, definition: Definition, state: Env) -> None:
        free = [*definition.borrowed, *([definition.result_name] if definition.function.result else [])]
        if call and free and self._is_due():
            contract = routine_of(self.subject.machine, definition).contract
            after = self._swapped(State(state, contract), free, definition.ensures)
            state |= after.variables
            self.swapped = (call, definition, after)

    def _is_due(self) -> bool:
        if self.swapped or self.subject.machine.depth != 1:
            return False
        self.has_met_any = True
        return self.subject.generator.random.random() < 0.5

    def _swapped(self, state: State, free: list[str], claims: list[s.Expression]) -> State:
        generator, variables = self.subject.generator, dict(state.variables)
        types = {name: state.scope.variables[name][1] for name in free}
        types |= {
            name: Type("i32") for name in free if not types[name].known.head and type(variables[name]) is int
        }
        for name in generator.random.sample(
            free, generator.random.randint(min(1, len(free)), min(2, len(free)))
        ):
            variables[name] = generator.nearby(variables[name], types[name])
        repair(generator, claims, state.scope, variables, free)
        after = State(variables, state.scope)
        if not all(after.value(claim) for claim in claims) or not all(
            generator.fits(variables[name], types[name]) for name in free
        ):
            raise Discarded
        return after


def _counters(loop: s.Loop) -> Iterator[str]:
    """Verus knows by itself where a `for` loop stands."""
    if any(isinstance(each, s.Let) and each.pattern.text == "now_" for each in loop.body.statements):
        yield from s.free_variables(loop.subject or s.Tuple())
