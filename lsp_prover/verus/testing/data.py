"""Compiles what builds data, takes it apart, or changes a part of it."""

import re
from collections.abc import Callable

from lsp_prover.verus import syntax as s
from lsp_prover.verus.report import Kind
from lsp_prover.verus.testing.library import element, given
from lsp_prover.verus.testing.machine import UNKNOWN, Compiled, Env, Scope, compile_node
from lsp_prover.verus.testing.operators import operation
from lsp_prover.verus.testing.types import MAPS, Type, unify
from lsp_prover.verus.testing.values import LONGEST_SEQUENCE, UNIT, Map, Record, Value, pack, updated

Store = Callable[[Env, Value], object]
Binder = Callable[[Env, Value], bool]
"""Says whether the value matches, and if so puts the pattern's variables into the `Env`."""

_COLLECTIONS = {"vec": "Vec", "seq": "Seq", "set": "Set", "map": "Map"}
PANICS = ("panic", "unreachable")


def compile_pattern(pattern: s.Pattern, type_: Type, scope: Scope) -> Binder:
    """Declares its variables in `scope`."""
    name = s.path_names(pattern.text)[-1]
    parts = [part for part in pattern.parts if part.text != ".."]
    match pattern.kind:
        case "name":
            slot = scope.declare(pattern.text, type_)
            inner = [compile_pattern(part, type_, scope) for part in parts]
            return lambda env, value: env.update({slot: value}) or all(each(env, value) for each in inner)
        case "constant" if pattern.text in ("_", ".."):
            return lambda env, value: True
        case "constant":
            bound = re.fullmatch(r"(.*?)\s*\.\.(=?)\s*(.*)", pattern.text)
            low, high = (
                compile_node(s.parse_expression(text), scope)[0]
                for text in (bound.group(1, 3) if bound else (pattern.text,) * 2)
            )
            if not bound:
                return lambda env, value: bool(low(env) == value)
            return lambda env, value: low(env) <= value < high(env) or (bool(bound[2]) and value == high(env))
        case "reference":
            return compile_pattern(parts[0], type_, scope)
        case "or" if not s.bound_names(pattern):
            choices = [compile_pattern(part, type_, scope) for part in parts]
            return lambda env, value: any(each(env, value) for each in choices)
        case "tuple" | "call" | "struct" if pattern.parts[: len(parts)] == tuple(parts):
            fields = [field for field in pattern.fields if field] or [str(at) for at in range(len(parts))]
            variant = (
                scope.definition.declared.owner.name
                if name == "Self" and scope.definition.declared.owner
                else name
            )
            binders = [
                (field, compile_pattern(part, field_type(type_, field, scope, variant), scope))
                for field, part in zip(fields, parts, strict=False)
            ]
            return lambda env, value: (
                value.variant == variant and all(each(env, value.get(field)) for field, each in binders)
            )
    for variable in s.bound_names(pattern):
        scope.declare(variable, Type())
    return lambda env, value: bool(given(False))


def compile_store(place: s.Expression, scope: Scope) -> Store:
    """A temporary takes any value, and forgets it."""
    match place:
        case s.Name(name) if name in scope.variables:
            slot = scope.variables[name][0]
            return lambda env, value: env.update({slot: value})
        case s.Unary("*" | "&mut", inner) | s.MethodCall(inner, "as_mut_slice"):
            return compile_store(inner, scope)
        case s.Postfix("@", inner) | s.Field(inner):
            whole, store, name = (
                compile_node(inner, scope)[0],
                compile_store(inner, scope),
                getattr(place, "name", "0"),
            )
            return lambda env, value: store(env, whole(env).set(name, value))
        case s.Index(inner, index):
            whole, store, at = (
                compile_node(inner, scope)[0],
                compile_store(inner, scope),
                compile_node(index, scope)[0],
            )
            return lambda env, value: store(env, updated(whole(env), at(env), value))
        case s.Tuple(places):
            stores = [compile_store(each, scope) for each in places]
            return lambda env, value: [
                each(env, part) for each, part in zip(stores, value.values, strict=True)
            ]
    return lambda env, value: None


def assigned_names(node: s.Node) -> set[str]:
    """The variables that it may change: by assignment, through a borrow, or as the receiver of a method."""
    places = [each.target for each in s.find(node, s.Assign)]
    places += [each.operand for each in s.find(node, s.Unary) if each.operator == "&mut"]
    places += [each.receiver for each in s.find(node, s.MethodCall) if each.method not in ("len", "view")]
    return {root for place in places for root in _roots(place)}


def field_type(whole: Type, name: str, scope: Scope, variant_name: str = "") -> Type:
    program = scope.machine.program
    if not (datatype := program.item(whole.known.head, s.Datatype)):
        return whole.argument(int(name) + (variant_name == "Err")) if name.isdigit() else Type()
    for variant in datatype.variants:
        for member, type_ in zip(variant.members, program.members(whole, variant), strict=True):
            if member.name == name and variant_name in ("", variant.name):
                return type_
    return Type()


def new_datatype(datatype: s.Datatype) -> Type:
    return Type(datatype.name, tuple(Type() for name in datatype.generics.names if name[0] != "'"))


def _roots(place: s.Expression) -> list[str]:
    match place:
        case s.Name(name):
            return [name]
        case s.Tuple(places):
            return [root for each in places for root in _roots(each)]
        case s.Unary(_, inner) | s.Postfix(_, inner) | s.Field(inner) | s.Index(inner):
            return _roots(inner)
    return []


@compile_node.register
def _assign(node: s.Assign, scope: Scope) -> Compiled:
    (read, type_), (value, value_type) = compile_node(node.target, scope), compile_node(node.value, scope)
    store, symbol = compile_store(node.target, scope), node.operator[:-1]
    apply = symbol and operation(symbol, node, (node.target, node.value), type_, scope)
    if symbol not in ("<<", ">>") and not (scope.is_ghost and symbol):
        unify(type_, value_type)
    is_checked = bool(s.find(node.target, s.Index))

    def assign(env: Env) -> Value:
        new = value(env)
        if apply:
            new = apply(read(env), new, env)
        elif is_checked:
            read(env)
        store(env, new)
        return UNIT

    return assign, Type()


@compile_node.register
def _field(node: s.Field, scope: Scope) -> Compiled:
    whole, type_ = compile_node(node.operand, scope)

    def read(env: Env) -> Value:
        record = whole(env)
        return record.get(
            node.name.removeprefix(f"{record.variant}_") if node.operator == "->" else node.name
        )

    return read, field_type(type_, node.name, scope)


@compile_node.register
def _index(node: s.Index, scope: Scope) -> Compiled:
    (whole, type_), (index, index_type) = compile_node(node.operand, scope), compile_node(node.index, scope)
    if scope.is_ghost:
        return lambda env: element(whole(env), index(env)), type_.argument(type_.known.head in MAPS)
    unify(index_type, Type("usize"))
    claim = s.Binary("<", node.index, s.MethodCall(s.Postfix("@", node.operand), "len"))
    here = scope.child()

    def read(env: Env) -> Value:
        elements, at = whole(env), index(env)
        if at >= len(elements):
            here.fail(Kind.PRECONDITION, node, claim, env)
        return elements[at]

    return read, type_.argument()


@compile_node.register
def _tuple(node: s.Tuple, scope: Scope) -> Compiled:
    parts = [compile_node(each, scope) for each in node.elements]
    return lambda env: pack(*(code(env) for code, _ in parts)), Type("()", tuple(type_ for _, type_ in parts))


@compile_node.register
def _array(node: s.Array, scope: Scope) -> Compiled:
    parts, member = [compile_node(each, scope) for each in node.elements], Type()
    for _, type_ in parts[:1] if node.repeated else parts:
        unify(member, type_)

    def build(env: Env) -> Value:
        values = tuple(code(env) for code, _ in parts)
        return values[:1] * given(values[1] <= LONGEST_SEQUENCE, values[1]) if node.repeated else values

    return build, Type("Vec", (member,))


@compile_node.register
def _macro(node: s.Macro, scope: Scope) -> Compiled:
    name = s.path_names(node.name)[-1]
    if name == "matches" and "," in node.tokens:
        test = f"match {s.join_tokens(node.tokens).replace(',', ' {', 1)} => true, _ => false }}"
        return compile_node(s.parse_expression(test), scope)
    if name in PANICS and not scope.is_ghost:
        here = scope.child()
        return lambda env: here.fail(Kind.PRECONDITION, node, s.Literal("false"), env), Type()
    if name not in _COLLECTIONS:
        return UNKNOWN
    elements, type_ = _array(s.Array(node.arguments, node.separators[:1] == (";",)), scope)
    if name == "map":
        return lambda env: Map(zip(elements(env)[::2], elements(env)[1::2], strict=True)), Type("Map")
    return (lambda env: frozenset(elements(env))) if name == "set" else elements, Type(
        _COLLECTIONS[name], type_.arguments
    )


@compile_node.register
def _struct(node: s.Struct, scope: Scope) -> Compiled:
    if not (found := scope.machine.program.variant(node.path, scope.definition)):
        return UNKNOWN
    datatype, variant = found
    type_, names = new_datatype(datatype), tuple(member.name for member in variant.members)
    parts = {name: compile_node(value, scope) for name, value in zip(node.fields, node.values, strict=True)}
    for name, (_, part_type) in parts.items():
        unify(part_type, field_type(type_, name, scope, variant.name))
    base = compile_node(node.base, scope)[0] if node.base else UNKNOWN[0]

    def build(env: Env) -> Value:
        values = {name: code(env) for name, (code, _) in parts.items()}
        ordered = tuple(values[name] if name in values else base(env).get(name) for name in names)
        return Record(datatype.name, variant.name, names, ordered)

    return build, type_


@compile_node.register
def _is(node: s.Is, scope: Scope) -> Compiled:
    operand = compile_node(node.operand, scope)[0]
    return lambda env: (operand(env).variant == node.variant) != node.negated, Type("bool")


@compile_node.register
def _test(node: s.Matches | s.LetCondition, scope: Scope) -> Compiled:
    value, type_ = compile_node(node.operand if isinstance(node, s.Matches) else node.value, scope)
    bind = compile_pattern(node.pattern, type_, scope if getattr(node, "binds", True) else scope.child())
    return lambda env: bind(env, value(env)), Type("bool")
