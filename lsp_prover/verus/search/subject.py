"""The function being proved: its contract as terms, and what can be named at each place in it."""

from dataclasses import dataclass
from functools import cached_property

from lsp_prover.core.text import Span
from lsp_prover.verus import syntax as s
from lsp_prover.verus.search import terms as t
from lsp_prover.verus.search.normalising import contract_of, normal, pattern_test, scope_within
from lsp_prover.verus.search.scope import (
    ARITHMETIC,
    SOME_INTEGER,
    UNKNOWN,
    Scope,
    bare,
    element_type,
    is_integer,
    is_machine_integer,
    is_sequence,
    named,
    viewed,
)
from lsp_prover.verus.search.terms import INT, Term
from lsp_prover.verus.search.theory import Definition, Theory


@dataclass(frozen=True)
class Ghost:
    """A name for the value that a variable has at the start of a region. It is declared only if used."""

    name: str
    variable: str
    region: Span
    type: s.Type


@dataclass(frozen=True)
class Sweep:
    """A `for` loop as a counter that rises by one."""

    counter: s.Name
    start: Term
    stop: Term
    item: Term
    iterator: str = ""
    """The name that the iterator needs, if the counter is its index."""


class Subject:
    def __init__(self, definition: Definition, theory: Theory) -> None:
        self.definition, self.function = definition, definition.function
        self.body = self.function.body or s.Block()
        self.loops = s.find(self.body, s.Loop)
        self._blocks = s.find(self.body, s.Block)
        self.scope = scope_within(definition, Scope(theory, {}))
        self._words = {each.text for each in s.walk(self.function) if isinstance(each, s.Name | s.Pattern)}
        self._scopes: dict[int, Scope] = {}
        self._types: dict[tuple[Span, str], s.Type] = {}

    @cached_property
    def initial_values(self) -> dict[str, Term]:
        """For each parameter that may change or be shadowed, the term for its value on entry."""
        rebound = {name for let in s.find(self.body, s.Let) for name in s.bound_names(let.pattern)}
        return {
            each.name: t.old(each.name) if _is_borrowed(each.type) else s.Name(self.name_on_entry(each.name))
            for each in self.function.parameters
            if each.name and (_is_mutable(each) or each.name in rebound)
        }

    def name_on_entry(self, parameter: str) -> str:
        return self._fresh(f"old_{parameter}")

    @cached_property
    def requires(self) -> list[Term]:
        values: dict[Term, Term] = {s.Name(name): value for name, value in self.initial_values.items()}
        return [t.replaced(each, values) for each in self._contract("requires")]

    @cached_property
    def ensures(self) -> list[Term]:
        """The result is `RESULT`, and a `&mut` parameter stands for its last value."""
        values: dict[Term, Term] = {
            s.Name(name): value for name, value in self.initial_values.items() if not t.is_old(value)
        }
        if self.function.result and self.function.result.pattern:
            values |= {
                s.Name(name): value
                for name, value in pattern_test(self.function.result.pattern, RESULT)[1].items()
            }
        return [t.replaced(each, values) for each in self._contract("ensures")]

    @cached_property
    def ghosts(self) -> list[Ghost]:
        inside = Span(self.body.span.start + 1, self.body.span.end)
        found = [
            Ghost(self.name_on_entry(name), name, inside, _as_ghost(self.scope.types[name]))
            for name in self.initial_values
        ]
        for loop in self.loops:
            statement, block = self.statement_at(loop.span)
            region = Span(statement.span.start, block.span.end)
            for name, binder in s.bindings_at(self.function, region.start).items():
                if _is_mutable(binder):
                    found.append(
                        Ghost(
                            self.name_before(loop, name), name, region, _as_ghost(self._type_of(name, binder))
                        )
                    )
        return found

    @cached_property
    def is_recursive(self) -> bool:
        calls = (each for each in s.find(self.body, s.Expression) if s.callee(each) == self.function.name)
        callees = (self.scope_at(each.span.start).definition_of(each) for each in calls)
        return any(each and each.function is self.function for each in callees)

    def name_before(self, loop: s.Loop, variable: str) -> str:
        number = [each.span for each in self.loops].index(loop.span) + 1
        return self._fresh(f"{variable}_before" + (f"_loop{number}" if len(self.loops) > 1 else ""))

    def statement_at(self, span: Span) -> tuple[s.Statement, s.Block]:
        """The innermost statement that holds the span, with its block."""
        path = s.path_to(self.body, span)
        pairs = zip(path[1:], path, strict=False)
        return [
            (one, block)
            for one, block in pairs
            if isinstance(one, s.Statement) and isinstance(block, s.Block)
        ][-1]

    def block_at(self, offset: int) -> s.Block:
        return [each for each in self._blocks if each.span.start < offset < each.span.end][-1]

    def slot_at(self, offset: int) -> int:
        """The end of the statement before the offset, or else the place just inside the brace."""
        block = self.block_at(offset)
        ends = (each.span.end for each in block.statements if each.span.end <= offset)
        return max(ends, default=block.span.start + 1)

    def is_mutable(self, name: str, offset: int) -> bool:
        binder = s.bindings_at(self.function, offset).get(name)
        return binder is None or _is_mutable(binder)

    def scope_at(self, offset: int) -> Scope:
        if offset not in self._scopes:
            plain = self._plain_scope(offset)
            types = {
                ghost.name: ghost.type for ghost in self.ghosts if ghost.region.contains(Span(offset, offset))
            }
            for loop in self.loops:
                if loop.body.span.contains(Span(offset, offset)) and (sweep := self.sweep_of(loop)):
                    types[sweep.counter.text] = INT
            self._scopes[offset] = Scope(plain.theory, {**types, **plain.types}, plain.own_type, plain.late)
        return self._scopes[offset]

    def scope_after(self, statement: s.Statement) -> Scope:
        block = self.statement_at(statement.span)[1]
        later = (each.span.start for each in block.statements if each.span.start >= statement.span.end)
        return self.scope_at(next(later, block.span.end - 1))

    def sweep_of(self, loop: s.Loop) -> Sweep | None:
        if not loop.pattern or not loop.subject:
            return None
        scope, source, backwards = self._plain_scope(loop.span.start), loop.subject, False
        while isinstance(source, s.MethodCall) and source.method in ("iter", "into_iter", "chars", "rev"):
            backwards ^= source.method == "rev"
            source = source.receiver
        iterator = loop.iterator or self._fresh(
            "iter" if len(self.loops) == 1 else f"iter{self.loops.index(loop) + 1}"
        )
        index = s.Name(f"{iterator}.index@")
        if isinstance(source, s.Range) and source.low and source.high:
            low, high = (
                normal(source.low, scope),
                t.plus(normal(source.high, scope), source.operator == "..="),
            )
            if loop.pattern.kind == "name" and not backwards:
                return Sweep(s.Name(loop.pattern.text), low, high, s.Name(loop.pattern.text))
            item = t.minus(t.plus(high, -1), index) if backwards else t.plus(low, index)
            return Sweep(index, t.ZERO, t.minus(high, low), item, iterator)
        whole = normal(source, scope)
        if not scope.is_sequence(whole):
            return None
        place = t.minus(t.plus(t.length(whole), -1), index) if backwards else index
        return Sweep(index, t.ZERO, t.length(whole), s.Index(whole, place), iterator)

    def _contract(self, keyword: str) -> list[Term]:
        """A method of a trait's impl also has the contract that the trait gives it."""
        owner = self.definition.declared.owner
        trait = owner.trait.head if owner and owner.trait else None
        namesakes = self.scope.theory.functions.get(self.function.name, ())
        inherited = [
            each
            for each in namesakes
            if each.declared.owner
            and each.declared.owner.kind == "trait"
            and each.declared.owner.name == trait
        ]
        return [
            claim
            for each in (*inherited, self.definition)
            for claim in contract_of(each, keyword, self.scope)
        ]

    def _fresh(self, name: str) -> str:
        return s.fresh_name(name, self._words)

    def _plain_scope(self, offset: int) -> Scope:
        bindings = s.bindings_at(self.function, offset)
        types = {name: self._type_of(name, binder) for name, binder in bindings.items()}
        late = frozenset(name for name, binder in bindings.items() if is_late(binder))
        return Scope(self.scope.theory, types, self.scope.own_type, late)

    def _type_of(self, name: str, binder: s.Node) -> s.Type:
        key = (binder.span, name)
        if key not in self._types:
            self._types[key] = self._declared_type(name, binder)
            # Uses are typed in scopes that hold this very variable, so a first answer must be there already.
            self._types[key] = self._refined_type(name, binder, self._types[key])
        return self._types[key]

    def _declared_type(self, name: str, binder: s.Node) -> s.Type:
        pattern = getattr(binder, "pattern", None)
        match binder:
            case s.Parameter(_, s.Type() as type) | s.Let(_, s.Type() as type):
                whole = self.scope.resolved(type)
            case s.Let(value=s.Expression() as value, mode=mode):
                scope = self._plain_scope(binder.span.start)
                is_ghost = bool(mode) or self.function.mode != "exec"
                whole = scope.type_of(value) if is_ghost else executable_type(value, scope)
            case s.LetCondition(_, value) | s.Matches(value):
                whole = self._plain_scope(binder.span.start).type_of(value)
            case s.Arm():
                around = [
                    each for each in s.path_to(self.function, binder.span) if isinstance(each, s.Match)
                ][-1]
                whole = self._plain_scope(around.span.start).type_of(around.subject)
            case s.Loop() if sweep := self.sweep_of(binder):
                scope = self._plain_scope(binder.span.start)
                whole = scope.type_of(sweep.item) if isinstance(sweep.item, s.Index) else named("usize")
                whole = (
                    named("&", whole)
                    if isinstance(sweep.item, s.Index) and s.callee(binder.subject or t.ZERO) != "chars"
                    else whole
                )
            case _:
                return UNKNOWN
        place = pattern_test(pattern, RESULT)[1].get(name, t.ZERO) if pattern else RESULT
        return Scope(self.scope.theory, {RESULT.text: whole}).type_of(place)

    def _refined_type(self, name: str, binder: s.Node, type: s.Type) -> s.Type:
        variable = s.Name(name)
        if type == SOME_INTEGER:
            # The condition of a loop is typed before its invariants are.
            first = next((loop for loop in self.loops if loop.span.start > binder.span.start), None)
            for test in s.find(first.subject, s.Binary) if first and first.subject else ():
                if test.operator in t.COMPARISONS and variable in (test.left, test.right):
                    other = executable_type(
                        test.right if test.left == variable else test.left, self._plain_scope(test.span.start)
                    )
                    return other if is_machine_integer(other) else type
        if not is_late(binder):
            return type
        returned = self.function.result.type if self.function.result else None
        if self.body.tail == variable and returned and is_sequence(returned):
            return returned
        for call in s.find(self.body, s.MethodCall):
            if call.receiver == variable and call.method == "push" and call.span.start > binder.span.start:
                pushed = executable_type(call.arguments[0], self._plain_scope(call.span.start))
                return (
                    named("Vec", pushed)
                    if pushed not in (UNKNOWN, SOME_INTEGER) or element_type(type) == UNKNOWN
                    else type
                )
        return type


RESULT = s.Name("?result")


def executable_type(expression: s.Expression, scope: Scope) -> s.Type:
    """In code, unlike in a specification, arithmetic has the type of its operands."""
    match expression:
        case s.Binary(sign, left, right) if sign in ARITHMETIC:
            first = bare(executable_type(left, scope))
            return bare(executable_type(right, scope)) if first in (SOME_INTEGER, UNKNOWN) else first
        case s.Unary("-", operand):
            return executable_type(operand, scope)
        case s.If(_, then) | (s.Block() as then) if then.tail:
            return executable_type(then.tail, scope)
    return scope.type_of(expression)


def is_late(binder: s.Node) -> bool:
    """Whether it is a `let` of a new vector that does not say what the vector holds."""
    match binder:
        case s.Let(_, None, s.Call(s.Name("Vec::new" | "Vec::with_capacity")) | s.Macro("vec", _, ())):
            return True
    return False


def _is_borrowed(type: s.Type | None) -> bool:
    return type is not None and type.head == "&mut"


def _is_mutable(binder: s.Node) -> bool:
    if not isinstance(binder, s.Let | s.Parameter) or not binder.pattern:
        return False
    unset = isinstance(binder, s.Let) and binder.value is None
    return (
        unset
        or _is_borrowed(binder.type)
        or any("mut" in each.modifiers for each in s.find(binder.pattern, s.Pattern))
    )


def _as_ghost(type: s.Type) -> s.Type:
    return viewed(type) if is_sequence(type) else INT if is_integer(type) else bare(type)
