"""Compiles calls, and runs the user's functions."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lsp_prover.verus import syntax as s
from lsp_prover.verus.report import Kind
from lsp_prover.verus.testing import library
from lsp_prover.verus.testing.control import Jumped
from lsp_prover.verus.testing.data import compile_pattern, compile_store, field_type, new_datatype
from lsp_prover.verus.testing.library import given
from lsp_prover.verus.testing.machine import (
    UNKNOWN,
    Code,
    Compiled,
    Env,
    Exhausted,
    Machine,
    Scope,
    State,
    Violation,
    compile_node,
)
from lsp_prover.verus.testing.operators import TRUNCATING
from lsp_prover.verus.testing.program import Definition
from lsp_prover.verus.testing.types import Type, bounds, in_bounds, unify
from lsp_prover.verus.testing.values import UNIT, UNSURE, Record, Unsure, Value, positional

_DEEPEST = 64
_REMEMBERED_RESULTS = 20_000


@dataclass(frozen=True)
class Routine:
    """A compiled function."""

    definition: Definition
    contract: Scope
    """What its clauses see."""
    body: Code
    bind: Callable[[Sequence[Value]], Env]

    def on_entry(self, arguments: Sequence[Value]) -> State:
        return self.contract.state(self.bind(arguments))

    def run(self, arguments: list[Value], call: s.Expression | None = None) -> State:
        """The state that its `ensures` sees."""
        machine, env = self.contract.machine, self.bind(arguments)
        after = dict(self.contract.state(env).variables)
        machine.tick()
        machine.watcher.enter(self.definition, arguments)
        machine.depth += 1
        try:
            given(machine.depth < _DEEPEST)
            result = self.body(env)
        except Jumped as jumped:
            result = jumped.value
        except UNSURE:
            if self.definition.function.mode == "exec" or self.definition.function.result:
                raise
            result = UNIT
        finally:
            machine.depth -= 1
        after |= {name: env[name] for name in self.definition.borrowed} | {
            self.definition.result_name: result
        }
        machine.watcher.leave(call, self.definition, after)
        return State(after, self.contract)


def routine_of(machine: Machine, definition: Definition) -> Routine:
    if definition not in machine.compiled:
        machine.compiled[definition] = _compile_function(machine, definition)
    routine: Routine = machine.compiled[definition]
    return routine


def stand_in(definition: Definition) -> str:
    """The type that is tried for each type parameter."""
    return "u8" if definition.function.mode == "exec" else "int"


def with_arguments(
    claim: s.Expression, definition: Definition, arguments: Sequence[s.Expression]
) -> s.Expression:
    """A part of a function, said of some arguments. Integers keep the type that the function gives them."""
    values: dict[str, s.Expression] = {}
    for name, parameter, argument in zip(
        definition.names, definition.function.parameters, arguments, strict=True
    ):
        if parameter.type and bounds(parameter.type.text) and not isinstance(argument, s.Name | s.Cast):
            argument = s.Cast(argument, parameter.type)
        values[name] = (
            s.Unary("&", argument.operand)
            if isinstance(argument, s.Unary) and argument.operator == "&mut"
            else argument
        )
    olds: dict[s.Expression, s.Expression] = {
        s.Call(s.Name("old"), (s.Name(name),)): s.Name(name) for name in definition.borrowed
    }
    return s.substitute(s.replace(claim, olds), values)


def user_callee(call: s.Expression, state: State) -> tuple[Definition, tuple[s.Expression, ...]] | None:
    """The user's function that a specification calls, with the arguments."""
    program = state.scope.machine.program
    match call:
        case s.Call(s.Name(path), arguments) if path not in state.variables:
            found = program.function(path, state.scope.definition)
        case s.MethodCall(receiver) | s.Postfix("@", receiver):
            arguments = s.arguments_of(call)
            found = program.method(
                getattr(state.value(receiver), "type", "?"), getattr(call, "method", "view")
            )
        case _:
            return None
    return (found, arguments) if found and len(arguments) == len(found.names) else None


def _signature(machine: Machine, definition: Definition, chosen: str = "") -> Scope:
    function, owner = definition.function, definition.declared.owner
    names = {name: Type(chosen) for name in definition.type_parameters}
    scope = Scope(machine, definition, function.mode != "exec", names)
    names["Self"] = scope.type(owner.type if owner else None)
    for name, parameter in zip(definition.names, function.parameters, strict=True):
        scope.variables[name] = (name, scope.type(parameter.type))
    scope.result = scope.type(function.result.type if function.result else None)
    return scope


def _compile_function(machine: Machine, definition: Definition) -> Routine:
    function, scope = definition.function, _signature(machine, definition, stand_in(definition))
    patterns = [
        (name, compile_pattern(parameter.pattern, scope.variables[name][1], scope))
        for name, parameter in zip(definition.names, function.parameters, strict=True)
        if parameter.pattern and not parameter.name
    ]
    for name in definition.borrowed:
        scope.variables[f"old {name}"] = (f"old {name}", scope.variables[name][1])
    body, type_ = UNKNOWN
    if function.body and not definition.is_trusted:
        with contextlib.suppress(RecursionError):
            body, type_ = compile_node(function.body, scope)
    unify(scope.result, type_)
    contract = scope.child(is_ghost=True)
    contract.variables[definition.result_name] = (definition.result_name, scope.result)

    def bind(arguments: Sequence[Value]) -> Env:
        env = dict(zip(definition.names, arguments, strict=True))
        for name, binder in patterns:
            binder(env, env[name])
        for name in definition.borrowed:
            env[f"old {name}"] = env[name]
        return env

    return Routine(definition, contract, body, bind)


def _apply_specification(routine: Routine, values: list[Value]) -> Value:
    machine, key = routine.contract.machine, (routine.definition, *values)
    if key not in machine.results:
        machine.tick()
        for condition in s.clause_expressions(routine.definition.function, "when"):
            given(routine.on_entry(values).value(condition))
        if len(machine.results) > _REMEMBERED_RESULTS:
            machine.results.clear()
        if machine.unfoldings > _DEEPEST:
            raise Exhausted
        machine.unfoldings += 1
        try:
            machine.results[key] = routine.body(routine.bind(values))
        except Jumped as jumped:
            machine.results[key] = jumped.value
        finally:
            machine.unfoldings -= 1
    return machine.results[key]


def _user_call(
    node: s.Expression, callee: Definition, arguments: Sequence[s.Expression], scope: Scope
) -> Compiled:
    machine, here, mode = scope.machine, scope.child(), callee.function.mode
    if len(arguments) != len(callee.names):
        return UNKNOWN
    signature, codes, stores = _signature(machine, callee), [], {}
    for name, argument in zip(callee.names, arguments, strict=True):
        if name in callee.borrowed:
            stores[name] = compile_store(argument, scope)
        code, type_ = compile_node(_unborrowed(argument), scope)
        unify(signature.variables[name][1], type_)
        codes.append(code)
    if mode == "spec":
        return lambda env: _apply_specification(
            routine_of(machine, callee), [code(env) for code in codes]
        ), signature.result

    def call(env: Env) -> Value:
        values, routine = [code(env) for code in codes], routine_of(machine, callee)
        if machine.depth == 1 or mode == "exec":
            before = routine.on_entry(values)
            for clause in (each for each in callee.requires if before.value(each) is False):
                claim = with_arguments(clause, callee, arguments)
                if mode == "exec":
                    here.fail(Kind.PRECONDITION, node, claim, env)
                machine.watcher.violate(
                    Violation(Kind.PRECONDITION, node, claim, here.state(env), is_step=True)
                )
        if mode != "exec":
            return given(not callee.function.result and not stores, UNIT)
        after = routine.run(values, node).variables
        for name, store in stores.items():
            store(env, after[name])
        return after[callee.result_name]

    return call, signature.result


def _unborrowed(argument: s.Expression) -> s.Expression:
    match argument:
        case s.Unary("&mut", place) | s.MethodCall(place, "as_mut_slice"):
            return place
    return argument


@compile_node.register
def _call(node: s.Call, scope: Scope) -> Compiled:
    path = node.function.text if isinstance(node.function, s.Name) else ""
    names, program = s.path_names(path), scope.machine.program
    match node.arguments:
        case [s.Name(name)] if path == "old":
            return compile_node(s.Name(f"old {name}"), scope)
        case [place] if path == "final":
            return compile_node(place, scope)
        case [one, other] if names[-2:] == ("mem", "swap"):
            places = _unborrowed(one), _unborrowed(other)
            return compile_node(s.Assign("=", s.Tuple(places), s.Tuple(places[::-1])), scope)
    is_closure = not path or path in scope.variables
    if not is_closure and (callee := program.function(path, scope.definition)):
        return _user_call(node, callee, node.arguments, scope)
    inner = scope.child(is_ghost=names[-1] in ("Ghost", "Tracked"))
    compiled = [compile_node(each, inner) for each in node.arguments]
    codes, types = [code for code, _ in compiled], [type_ for _, type_ in compiled]
    if is_closure:
        closure, type_ = compile_node(node.function, scope)
        return lambda env: closure(env).call(*(code(env) for code in codes)), type_.argument(len(codes))
    if path in ("admit", "reveal", "reveal_with_fuel", "reveal_strlit", "hide", "use_type_invariant"):
        return lambda env: UNIT, Type()
    if found := program.variant(path, scope.definition):
        datatype, variant, type_ = found[0].name, found[1].name, new_datatype(found[0])
        for at, each in enumerate(types):
            unify(field_type(type_, str(at), scope, variant), each)
        return lambda env: positional(datatype, variant, *(code(env) for code in codes)), type_
    if path in TRUNCATING.values() and len(codes) == 2:
        return _truncating(path, codes, types[0] if types[0].known.head else types[1])
    function = library.FUNCTIONS.get("::".join(names[-2:])) or library.FUNCTIONS.get(names[-1])
    if function is None or (program.named(names[-1], s.Function) and len(names) == 1):
        return UNKNOWN

    def call(env: Env) -> Value:
        scope.machine.watcher.call(node)
        return function(*(code(env) for code in codes))

    return call, library.function_type(names, types)


def _truncating(name: str, codes: list[Code], type_: Type) -> Compiled:
    def run(env: Env) -> Value:
        exact = getattr(codes[0](env), f"__{name}__")(codes[1](env))
        return given(in_bounds(exact, bounds(type_.known.head) or (None, None)), exact)

    return run, type_


@compile_node.register
def _view(node: s.Postfix, scope: Scope) -> Compiled:
    return _method(s.MethodCall(node.operand, "view"), scope) if node.operator == "@" else UNKNOWN


@compile_node.register
def _method(node: s.MethodCall, scope: Scope) -> Compiled:
    machine, name, operands = scope.machine, node.method, s.arguments_of(node)
    receiver, type_ = compile_node(node.receiver, scope)
    if callee := machine.program.method(type_.known.head, name):
        return _user_call(node, callee, operands, scope)
    here, is_ghost, store = scope.child(), scope.is_ghost, compile_store(node.receiver, scope)
    compiled = [compile_node(_unborrowed(each), scope) for each in node.arguments]
    codes, late = [code for code, _ in compiled], dict[Definition, Code]()
    drained = compile_store(node.arguments[0], scope) if name == "append" and node.arguments else None

    def call(env: Env) -> Value:
        this = receiver(env)
        kind = type(this)
        if kind is Record and (found := machine.program.method(this.type, name)):
            if found not in late:
                late[found] = _user_call(node, found, operands, here)[0]
            return late[found](env)
        values = [code(env) for code in codes]
        if kind is int and name not in library.METHODS[int]:
            return library.integer_method(name, type_.known.head or "i32", this, *values)
        if is_ghost:
            return library.METHODS[kind][name](this, *values)
        machine.watcher.call(node)
        change = library.CHANGES.get(kind, {}).get(name)
        function = change or library.CODE_METHODS.get(kind, {}).get(name) or library.METHODS[kind][name]
        try:
            result = function(this, *values)
        except (Unsure, IndexError):
            wanted = library.REQUIREMENTS[name].replace(
                "Some", "Ok" if getattr(this, "type", "") == "Result" else "Some"
            )
            claim = s.parse_expression(wanted.format("this_", "first_", "second_"))
            named = dict(zip(("this_", "first_", "second_"), operands, strict=False))
            here.fail(Kind.PRECONDITION, node, s.substitute(claim, named), env)
        if not change:
            return result
        store(env, result[0])
        if drained:
            drained(env, ())
        return result[1]

    return call, library.method_type(type_, name, [each for _, each in compiled], is_ghost=is_ghost)
