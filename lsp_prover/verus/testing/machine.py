"""What the parts of the interpreter share.

Each node is compiled once into a Python closure over a dictionary of variables. No code of the user's is ever
executed: what is external, unsafe or unknown makes the interpreter `Unsure`.
"""

import functools
import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NoReturn, TypeVar

from lsp_prover.verus import syntax as s
from lsp_prover.verus.report import Kind
from lsp_prover.verus.testing.program import Definition, Program
from lsp_prover.verus.testing.types import Type
from lsp_prover.verus.testing.values import UNSURE, Unsure, Value

T = TypeVar("T")
Env = dict[str, Value]
Code = Callable[[Env], Value]
Compiled = tuple[Code, Type]

_slots = itertools.count()


class Exhausted(Exception):
    """The run took too many steps."""


class Discarded(Exception):
    """The run says nothing of the function under test: it broke an assumption, or a callee did."""


@dataclass(frozen=True)
class State:
    """The variables that some place can see. A `&mut` parameter's value on entry is under `old x`."""

    variables: Mapping[str, Value]
    scope: "Scope"

    def value(self, expression: s.Expression) -> Value:
        """The value of a specification, or None if the interpreter cannot tell."""
        try:
            return self.scope.specification(expression)(dict(self.variables))
        except (*UNSURE, Discarded):
            return None

    def holds(self, claim: s.Expression) -> bool | None:
        """As `value`, but with a fresh allowance of steps."""
        self.scope.machine.steps = 5_000
        try:
            value = self.value(claim)
        except Exhausted:
            return None
        return value if isinstance(value, bool) else None


@dataclass(eq=False)
class Violation(Exception):
    """A claim that is false in a run."""

    kind: Kind
    node: s.Expression
    """The clause, assertion, operation or call."""
    claim: s.Expression
    state: State
    is_step: bool = False
    """Whether it is part of the proof, and so no fault of the code or contract."""


class Watcher:
    """Is told of what a run does, and may change it."""

    def enter(self, definition: Definition, arguments: list[Value]) -> None:
        pass

    def leave(self, call: s.Expression | None, definition: Definition, state: Env) -> None:
        """`state` is what its `ensures` sees. A change to it changes the outcome of the call."""

    def head(self, loop: s.Loop, scope: "Scope", env: Env) -> None:
        pass

    def iterate(self) -> None:
        pass

    def violate(self, violation: Violation) -> None:
        """A false step does not end the run."""

    def call(self, call: s.Expression) -> None:
        pass

    def compute(self, operator: str, left: int, right: int, result: int, head: str) -> None:
        """For the operations that a solver does not do by itself."""


@dataclass
class Machine:
    program: Program
    steps: int = 0
    """How many are left."""
    depth: int = 0
    """Of calls. The function under test is at 1."""
    unfoldings: int = 0
    """The depth of calls within a specification."""
    watcher: Watcher = field(default_factory=Watcher)
    compiled: dict[object, Value] = field(default_factory=dict)
    results: dict[tuple[Value, ...], Value] = field(default_factory=dict)
    """Of specification functions."""
    let_types: dict[int, Type] = field(default_factory=dict)
    """By the offset of the statement."""

    def tick(self) -> None:
        self.steps -= 1
        if self.steps < 0:
            raise Exhausted


@dataclass
class Scope:
    machine: Machine
    definition: Definition
    is_ghost: bool
    type_names: dict[str, Type]
    variables: dict[str, tuple[str, Type]] = field(default_factory=dict)
    """Each with its key in the `Env`."""
    result: Type = field(default_factory=Type)
    _made: dict[tuple[int, str], tuple[Value, s.Node]] = field(default_factory=dict, init=False)

    def child(self, *, is_ghost: bool = False) -> "Scope":
        return replace(self, variables=dict(self.variables), is_ghost=self.is_ghost or is_ghost)

    def declare(self, name: str, type_: Type) -> str:
        self.variables[name] = (f"{name}#{next(_slots)}", type_)
        return self.variables[name][0]

    def type(self, written: s.Type | None) -> Type:
        return self.machine.program.resolve(written, self.type_names)

    def state(self, env: Env) -> State:
        return State({name: env[slot] for name, (slot, _) in self.variables.items() if slot in env}, self)

    def specification(self, expression: s.Expression) -> Code:
        """Compiled to run on a `State`'s variables, which go by their plain names."""
        return self.once(expression, "code", lambda: compile_node(expression, self.plain())[0])

    def plain(self) -> "Scope":
        variables = {name: (name, type_) for name, (_, type_) in self.variables.items()}
        return replace(self, variables=variables, is_ghost=True)

    def type_of(self, term: s.Expression) -> Type:
        return self.once(term, "type", lambda: compile_node(term, self.plain())[1])

    def once(self, node: s.Node, purpose: str, make: Callable[[], T]) -> T:
        """Remembers what is worked out from a node. Hashing a whole tree would cost as much as running it."""
        key = (id(node), purpose)
        if key not in self._made:
            self._made[key] = (make(), node)  # Keeping the node keeps its id from being used again.
        made: T = self._made[key][0]
        return made

    def fail(self, kind: Kind, node: s.Expression, claim: s.Expression, env: Env) -> NoReturn:
        """Executable code cannot go on."""
        if self.machine.depth > 1:
            raise Discarded
        raise Violation(kind, node, claim, self.state(env))


@functools.singledispatch
def compile_node(node: s.Node, scope: Scope) -> Compiled:
    """The modules beside this one register the kinds of node that they know."""
    return UNKNOWN[0], Type()


def _unknown(env: Env) -> NoReturn:
    raise Unsure


UNKNOWN: Compiled = (_unknown, Type("?"))


def truth(code: Code, env: Env) -> bool | None:
    try:
        return bool(code(env))
    except UNSURE:
        return None
