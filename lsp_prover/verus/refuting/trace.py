"""A record of one run up to a violation: each call with its outcome, and the state at each head of a loop."""

from dataclasses import dataclass, field, replace

from lsp_prover.verus import syntax as s
from lsp_prover.verus.report import Kind
from lsp_prover.verus.testing.machine import Env, Scope, State, Violation
from lsp_prover.verus.testing.program import Definition
from lsp_prover.verus.testing.trials import Site, Trial
from lsp_prover.verus.testing.values import Value

HERE = s.Assert(s.Literal("true"), "here")
"""Marks the place just before the operation that fails."""

Operation = tuple[str, int, int, int, str]
"""An operator, its operands, its result and their type."""


@dataclass
class Activation:
    definition: Definition
    arguments: list[Value]
    step: int = 0
    """How many times it has begun the body of a loop."""
    heads: dict[int, list[tuple[int, State]]] = field(default_factory=dict)
    """By the `id` of the loop, each with its step."""
    outcome: Env | None = None


@dataclass
class Trace(Trial):
    finished: list[Activation] = field(default_factory=list)
    """In the order in which they ended."""
    callees: dict[int, Definition | None] = field(default_factory=dict)
    """By the `id` of each call that was made. None for one of a library."""
    operations: dict[Operation, None] = field(default_factory=dict)
    _open: list[Activation] = field(default_factory=list)

    @property
    def activations(self) -> list[Activation]:
        """That of the function under test comes last, and a callee's before its caller's."""
        return self.finished + self._open[::-1]

    def enter(self, definition: Definition, arguments: list[Value]) -> None:
        self._open.append(Activation(definition, arguments))

    def leave(self, call: s.Expression | None, definition: Definition, state: Env) -> None:
        self.finished.append(replace(self._open.pop(), outcome=state))
        self.callees[id(call)] = definition

    def head(self, loop: s.Loop, scope: Scope, env: Env) -> None:
        self._open[-1].heads.setdefault(id(loop), []).append((self._open[-1].step, scope.state(env)))

    def iterate(self) -> None:
        self._open[-1].step += 1

    def call(self, call: s.Expression) -> None:
        self.callees[id(call)] = None

    def compute(self, operator: str, left: int, right: int, result: int, head: str) -> None:
        self.operations[operator, left, right, result, head] = None


def with_named_operands(function: s.Function, site: Site, violation: Violation) -> s.Function:
    """Gives the operands of the failing operation names, so that ghost code can speak of them."""
    if violation.is_step or site[0] is Kind.POSTCONDITION:
        return function
    lets: list[s.Statement] = []

    def named(operand: s.Node) -> s.Node:
        match operand:
            case s.Name() | s.Type():
                return operand
            case s.Field() | s.Unary("&" | "&mut" | "*"):
                return s.map_children(operand, named)
            case s.Index(base, index):
                return s.Index(named(base), value(index), span=operand.span)  # type: ignore[arg-type]
        return value(operand) if isinstance(operand, s.Expression) else operand

    def value(operand: s.Expression) -> s.Expression:
        lets.append(s.Let(s.Pattern("name", f"operand_{len(lets)}"), None, operand))
        return s.Name(f"operand_{len(lets) - 1}")

    def is_site(node: s.Node) -> bool:
        """An element is a place, so the names go before all that reads, borrows or sets it."""
        match node:
            case _ if node.span == site[1] and type(node) is type(violation.node):
                return True
            case (
                s.Field(inner) | s.Index(inner) | s.Unary(_, inner) | s.MethodCall(inner) | s.Assign(_, inner)
            ):
                return (
                    isinstance(violation.node, s.Index)
                    and isinstance(inner, s.Field | s.Index)
                    and is_site(inner)
                )
        return False

    def change(node: s.Node) -> s.Node:
        if not is_site(node) or lets:
            return s.map_children(node, change)
        match node:
            case s.Binary(symbol, left, right):
                node = s.Binary(symbol, value(left), value(right), span=node.span)
            case s.Index():
                node = named(node)
            case _:
                node = s.map_children(node, named)
        assert isinstance(node, s.Expression)
        return s.Block((*lets, s.Do(HERE), s.Do(node, False)))

    return s.map_children(function, change)
