"""Compiles literals, names and operators. Arithmetic is exact in ghost code, and checked elsewhere."""

import ast
import operator
import re
from collections.abc import Callable, Sequence

from lsp_prover.verus import syntax as s
from lsp_prover.verus.report import Kind
from lsp_prover.verus.testing.library import METHODS, given
from lsp_prover.verus.testing.machine import UNKNOWN, Code, Compiled, Env, Scope, compile_node, truth
from lsp_prover.verus.testing.types import WIDTHS, Type, bounds, in_bounds, unify, wrapped
from lsp_prover.verus.testing.values import NONE, Unsure, Value, positional

COMPARISONS: dict[str, Callable[[Value, Value], bool]] = {
    **dict.fromkeys(("==", "===", "=~=", "=~~="), operator.eq),
    **dict.fromkeys(("!=", "!==", "!~=", "!~~="), operator.ne),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
TRUNCATING = {"+": "add", "-": "sub", "*": "mul"}
"""Verus's names for the operations that stay within a type."""

_NUMBER = re.compile(r"(0x[0-9a-fA-F_]+|0b[01_]+|0o[0-7_]+|\d[\d_]*)((?:[ui](?:\d+|size)|int|nat)?)")
_PLAIN: dict[str, Callable[[Value, Value], Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}


def literal_value(text: str) -> tuple[Value, Type]:
    """None for a kind of literal that is not known."""
    if text in ("true", "false"):
        return text == "true", Type("bool")
    if number := _NUMBER.fullmatch(text):
        digits = number[1].replace("_", "")
        return int(digits, 10 if digits.isdigit() else 0), Type(number[2])
    if quoted := re.fullmatch(r"""(b?)(['"])(.*)\2""", text):
        inner = re.sub(r"\\u\{(\w+)\}", lambda escape: f"\\U{escape[1]:0>8}", quoted[3])
        try:
            characters = ast.literal_eval(f"{quoted[2]}{inner}{quoted[2]}")
        except (SyntaxError, ValueError):
            return None, Type()
        values, head = (tuple(map(ord, characters)), "u8") if quoted[1] else (tuple(characters), "char")
        if quoted[2] == '"':
            return values, Type("[]", (Type(head),)) if quoted[1] else Type("str")
        return values[0] if values else None, Type(head)
    return None, Type()


def operation(
    symbol: str, node: s.Expression, operands: tuple[s.Expression, s.Expression], type_: Type, scope: Scope
) -> Callable[[Value, Value, Env], Value]:
    """`type_` is that of the left operand, and may become known only later."""
    machine, is_ghost = scope.machine, scope.is_ghost
    is_linear = symbol in "*/%" and any(isinstance(each, s.Literal) for each in operands[symbol != "*" :])

    def apply(left: Value, right: Value, env: Env) -> Value:
        if type(left) is not int:
            return (
                _PLAIN[symbol](left, right)
                if type(left) is bool
                else METHODS[type(left)][TRUNCATING[symbol]](left, right)
            )
        head = type_.known.head or ("int" if is_ghost else "i32")
        if symbol in "/%":
            if right == 0:
                given(not is_ghost)
                scope.fail(Kind.DIVISION_BY_ZERO, node, s.Binary("!=", operands[1], s.Literal("0")), env)
            # Specifications divide as Euclid did, and code rounds towards zero.
            remainder = left % abs(right) if is_ghost or left >= 0 else -(-left % abs(right))
            result = remainder if symbol == "%" else (left - remainder) // right
        elif symbol in ("<<", ">>"):
            if not 0 <= right < WIDTHS[head]:
                given(not is_ghost)
                limit = s.Chain(("<=", "<"), (s.Literal("0"), operands[1], s.Literal(str(WIDTHS[head]))))
                scope.fail(Kind.OVERFLOW, node, limit, env)
            result = wrapped(left << right, head) if symbol == "<<" else left >> right
        else:
            result = _PLAIN[symbol](left, right)
        if symbol not in "+-":
            given(result.bit_length() < 4096)
            if not is_linear:
                machine.watcher.compute(symbol, left, right, result, head)
        if not is_ghost and not in_bounds(result, bounds(head) or (None, None)):
            exact = s.Binary(symbol, *operands)
            scope.fail(
                Kind.OVERFLOW, node, s.Binary("==", exact, s.Call(s.Name(TRUNCATING[symbol]), operands)), env
            )
        return result

    return apply


@compile_node.register
def _literal(node: s.Literal, scope: Scope) -> Compiled:
    value, type_ = literal_value(node.text)
    return UNKNOWN if value is None else (lambda env: value, type_)


@compile_node.register
def _name(node: s.Name, scope: Scope) -> Compiled:
    if node.text in scope.variables:
        slot, type_ = scope.variables[node.text]
        return operator.itemgetter(slot), type_
    program, names = scope.machine.program, s.path_names(node.text)
    if len(names) > 1 and names[-2] in WIDTHS and (limits := bounds(names[-2])):
        limit = {"MIN": limits[0], "MAX": limits[1], "BITS": WIDTHS[names[-2]]}.get(names[-1])
        return (
            UNKNOWN
            if limit is None
            else (lambda env: limit, Type("u32" if names[-1] == "BITS" else names[-2]))
        )
    if names[-1] == "None":
        return lambda env: NONE, Type("Option", (Type(),))
    if (constant := program.item(names[-1], s.Constant)) and (value := constant.value):
        outside = Scope(scope.machine, scope.definition, True, scope.type_names)
        return lambda env: outside.specification(value)({}), scope.type(constant.type)
    if found := program.variant(node.text, scope.definition):
        unit = positional(found[0].name, found[1].name)
        return UNKNOWN if found[1].members else (lambda env: unit, Type(found[0].name))
    return UNKNOWN


@compile_node.register
def _attributed(node: s.Attributed, scope: Scope) -> Compiled:
    return (
        UNKNOWN if any(each.name == "cfg" for each in node.attributes) else compile_node(node.operand, scope)
    )


@compile_node.register
def _unary(node: s.Unary, scope: Scope) -> Compiled:
    operand, type_ = compile_node(node.operand, scope)
    if node.operator == "-" and (scope.is_ghost or isinstance(node.operand, s.Literal)):
        return lambda env: -operand(env), type_
    if node.operator == "-":
        subtract = operation("-", node, (s.Literal("0"), node.operand), type_, scope)
        return lambda env: subtract(0, operand(env), env), type_

    def negate(env: Env) -> Value:
        value = operand(env)
        if type(value) is bool:
            return not value
        result = wrapped(~value, type_.known.head)
        scope.machine.watcher.compute("!", value, value, result, type_.known.head)
        return result

    # A mutable borrow is understood only as an argument.
    return {"!": (negate, type_), "&mut": UNKNOWN}.get(node.operator, (operand, type_))


@compile_node.register
def _cast(node: s.Cast, scope: Scope) -> Compiled:
    (operand, source), target = compile_node(node.operand, scope), scope.type(node.type)
    limits, is_ghost = bounds(target.known.head), scope.is_ghost
    if isinstance(node.operand, s.Literal):
        unify(source, target)
    if limits is None:
        return (lambda env: chr(operand(env)), target) if target.head == "char" else UNKNOWN

    def cast(env: Env) -> Value:
        value = operand(env)
        number = ord(value) if type(value) is str else int(value)
        if in_bounds(number, limits):
            return number
        result = wrapped(number, given(not is_ghost, target.head))
        scope.machine.watcher.compute(f"as {target.head}", number, number, result, source.known.head or "i32")
        return result

    return cast, target


@compile_node.register
def _binary(node: s.Binary, scope: Scope) -> Compiled:
    symbol = node.operator
    if isinstance(node.left, s.Matches):
        scope = scope.child()
    (left, left_type), (right, right_type) = compile_node(node.left, scope), compile_node(node.right, scope)
    if not scope.is_ghost and symbol not in ("<<", ">>"):
        unify(left_type, right_type)
    boolean = Type("bool")
    if compare := COMPARISONS.get("==" if symbol == "<==>" else symbol):
        return lambda env: compare(left(env), right(env)), boolean
    if symbol in ("&&", "||", "==>", "<=="):
        first, second = (right, left) if symbol == "<==" else (left, right)
        operands = [first if symbol in ("&&", "||") else lambda env: not first(env), second]
        return _connective(operands, symbol != "&&", scope), boolean
    if symbol.endswith("has"):
        return lambda env: (right(env) in left(env)) == (symbol == "has"), boolean
    if scope.is_ghost and symbol in "&|^":
        left_type = left_type if left_type.known.head else right_type
    apply = operation(symbol, node, (node.left, node.right), left_type, scope)
    widens = scope.is_ghost and symbol in "+-*" and bounds(left_type.known.head)
    return lambda env: apply(left(env), right(env), env), Type("int") if widens else left_type


@compile_node.register
def _chain(node: s.Chain, scope: Scope) -> Compiled:
    return _connective([compile_node(link, scope)[0] for link in s.conjuncts(node)], False, scope), Type(
        "bool"
    )


@compile_node.register
def _bullets(node: s.Bullets, scope: Scope) -> Compiled:
    inner = scope.child()
    operands = [compile_node(each, inner)[0] for each in node.operands]
    return _connective(operands, node.operator == "|||", scope), Type("bool")


def _connective(operands: Sequence[Code], decisive: bool, scope: Scope) -> Code:
    """In a specification one decisive operand settles it, even if another is unspecified."""
    if not scope.is_ghost:
        return lambda env: decisive if any(each(env) is decisive for each in operands) else not decisive

    def run(env: Env) -> bool:
        is_sure = True
        for each in operands:
            if (value := truth(each, env)) is decisive:
                return decisive
            is_sure &= value is not None
        if not is_sure:
            raise Unsure
        return not decisive

    return run
