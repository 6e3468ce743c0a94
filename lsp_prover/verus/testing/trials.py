"""Runs one function on many inputs that meet its `requires`, and shrinks those on which a claim fails."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from lsp_prover.core.text import Snapshot, Span
from lsp_prover.verus import syntax as s
from lsp_prover.verus.crate import crate_of
from lsp_prover.verus.report import Kind
from lsp_prover.verus.scanner import function_named
from lsp_prover.verus.testing import quantifiers  # noqa: F401 (it registers its part of the compiler)
from lsp_prover.verus.testing.calls import Routine, routine_of
from lsp_prover.verus.testing.inputs import Generator, smaller
from lsp_prover.verus.testing.machine import Discarded, Exhausted, Machine, Violation, Watcher
from lsp_prover.verus.testing.operators import literal_value
from lsp_prover.verus.testing.program import Definition, Program
from lsp_prover.verus.testing.repair import repair
from lsp_prover.verus.testing.types import Type
from lsp_prover.verus.testing.values import UNSURE, Value, size

Arguments = tuple[Value, ...]
Site = tuple[Kind, Span]

STEPS_IN_A_RUN = 3_000
# Now and then every sequence is long enough to overflow a counter of one byte.
_LONG, _LONG_EVERY = 256, 70
_STEPS_TO_SHRINK = 60_000
# The scale and boldness of successive inputs, over and over.
_SCHEDULE = (
    [(1, 0.0)] * 4
    + [(2, 0.0)] * 6
    + [(3, 0.0), (2, 0.4), (4, 0.1), (1, 0.9), (6, 0.0), (3, 0.6), (5, 0.3)] * 4
    + [(12, 0.05)]
)


@dataclass
class Trial(Watcher):
    """One run. It keeps the first violation at each site."""

    arguments: Arguments
    until: Site | None = None
    """The run ends at the first violation here."""
    violations: dict[Site, Violation] = field(default_factory=dict)
    is_complete: bool = False
    """Whether it reached the end or a failure, and every postcondition had a value."""

    def violate(self, violation: Violation) -> None:
        # A loop's clause that was false on entry is not blamed on the body too.
        if (Kind.INVARIANT_ON_ENTRY, violation.node.span) not in self.violations:
            self.violations.setdefault(site_of(violation), violation)
        if self.until in self.violations:
            raise Discarded


class Subject:
    """A function under test. The same text always gives the same inputs."""

    def __init__(
        self,
        snapshot: Snapshot,
        path: Path,
        name: str,
        should_stop: Callable[[], bool] = bool,
        change: Callable[[s.Function], s.Function] | None = None,
    ) -> None:
        crate = crate_of(snapshot, path)
        program, self.modules = Program(crate.sources), crate.modules
        self.definition = program.definition(path, function_named(program.sources[path], name), change)
        self.machine = Machine(program)
        self.routine: Routine = routine_of(self.machine, self.definition)
        self.generator = Generator(
            self.routine.contract, _constants(program, self.definition), random.Random(0)
        )
        self.types: list[Type] = [self.routine.contract.variables[each][1] for each in self.definition.names]
        self.should_stop = should_stop
        self.spent = 0
        """Steps, in all."""
        self._requirements = [*self.definition.requires, *self._type_invariants()]
        self._failure = s.Unary("!", s.conjunction(self.definition.ensures))

    def inputs(self, count: int, steps: int) -> Iterator[Arguments]:
        """Distinct ones, until either allowance is used up."""
        seen, limit, generator = set[int](), self.spent + steps, self.generator
        is_lemma = self.definition.function.mode != "exec" and not self.definition.function.result
        for number in range(count if self.types else 1):
            if self.spent > limit or self.should_stop():
                return
            generator.scale, generator.boldness = _SCHEDULE[number % len(_SCHEDULE)]
            drawn = self.bounded(lambda: tuple(map(generator.value, self.types)))
            if drawn and number % _LONG_EVERY == _LONG_EVERY - 1 and not is_lemma:
                drawn = tuple(each[:1] * _LONG if type(each) is tuple else each for each in drawn)
            # A lemma can be aimed at directly: its conclusion is one more claim to mend.
            aim: list[s.Expression] = [self._failure] if is_lemma and number % 3 == 2 else []
            found = None if drawn is None else self._admitted(drawn, aim)
            if found is not None and hash(found) not in seen:
                seen.add(hash(found))
                yield found

    def run(self, trial: Trial) -> Trial:
        def attempt() -> None:
            try:
                state = self.routine.run(list(trial.arguments))
            except Violation as violation:
                trial.violate(violation)
                trial.is_complete = True
                return
            verdicts = [state.value(clause) for clause in self.definition.ensures]
            for clause, verdict in zip(self.definition.ensures, verdicts, strict=True):
                if verdict is False:
                    trial.violate(Violation(Kind.POSTCONDITION, clause, clause, state))
            trial.is_complete = None not in verdicts

        self.machine.watcher = trial
        self.bounded(attempt)
        self.machine.watcher = Watcher()
        return trial

    def shrunk(self, arguments: Arguments, site: Site) -> Arguments:
        limit, seen = self.spent + _STEPS_TO_SHRINK, {hash(arguments)}
        self.generator.scale, self.generator.boldness = 1, 0.0
        while True:
            for at, value in ((at, each) for at, old in enumerate(arguments) for each in smaller(old)):
                if self.spent > limit or self.should_stop():
                    return arguments
                # The others may have to follow, as a length follows its bound.
                found = self._admitted((*arguments[:at], value, *arguments[at + 1 :]), [], fixed=at)
                if found is None or hash(found) in seen or size(found) >= size(arguments):
                    continue
                seen.add(hash(found))
                if site in self.run(Trial(found, site)).violations:
                    arguments = found
                    break
            else:
                return arguments

    def surely_admits(self, arguments: Arguments) -> bool:
        state = self.routine.on_entry(arguments)
        return all(state.holds(each) for each in self.definition.requires)

    def bounded(self, work: Callable[[], Value]) -> Value:
        """None if it cannot be done within one run's steps."""
        self.machine.steps = STEPS_IN_A_RUN
        try:
            return work()
        except (*UNSURE, Exhausted, Discarded):
            return None
        finally:
            self.spent += 10 + STEPS_IN_A_RUN - self.machine.steps

    def _admitted(
        self, arguments: Arguments, aim: list[s.Expression], fixed: int | None = None
    ) -> Arguments | None:
        names = self.definition.names
        free = [name for at, name in enumerate(names) if at != fixed]
        free += [f"old {name}" for name in self.definition.borrowed if name in free]

        def mended() -> Arguments | None:
            variables = dict(self.routine.on_entry(arguments).variables)
            if aim:
                repair(self.generator, [*self._requirements, *aim], self.routine.contract, variables, free)
            if not repair(self.generator, self._requirements, self.routine.contract, variables, free):
                return None
            values = tuple(variables.get(f"old {name}", variables[name]) for name in names)
            return values if all(map(self.generator.fits, values, self.types)) else None

        found: Arguments | None = self.bounded(mended)
        return found

    def _type_invariants(self) -> Iterator[s.Expression]:
        for name, type_ in zip(self.definition.names, self.types, strict=True):
            if invariant := self.machine.program.type_invariant(type_.known.head):
                this = (
                    s.Call(s.Name("old"), (s.Name(name),))
                    if name in self.definition.borrowed
                    else s.Name(name)
                )
                yield s.MethodCall(this, invariant.function.name)


def site_of(violation: Violation) -> Site:
    return violation.kind, violation.node.span


def _constants(program: Program, definition: Definition) -> list[int]:
    """Those of the function, and of the functions and constants that it names."""
    found, items, seen = set[int](), list[s.Item]([definition.function]), {definition.function.name}
    for item in items:
        for node in s.walk(item):
            if isinstance(node, s.Literal) and type(value := literal_value(node.text)[0]) is int:
                found.add(value)
            name = s.path_names(node.text)[-1] if isinstance(node, s.Name) else s.callee(node)
            if name and name not in seen and len(items) < 20:
                seen.add(name)
                items += [
                    each.item
                    for kind in (s.Function, s.Constant)
                    for _, each in program.named(name, kind)[:1]
                ]
    return sorted(found)
