"""Reads expressions as terms, and unfolds the spec functions in them."""

import re
from dataclasses import replace
from functools import reduce

from lsp_prover.verus import syntax as s
from lsp_prover.verus.search import terms as t
from lsp_prover.verus.search.scope import (
    BITWISE,
    UNKNOWN,
    Scope,
    bare,
    is_integer,
    is_sequence,
)
from lsp_prover.verus.search.simplifying import simplified
from lsp_prover.verus.search.terms import Choice, Term
from lsp_prover.verus.search.theory import Definition

NOT_UNDERSTOOD = s.Name("?")
Bindings = dict[str, Term]

_EQUALITIES = frozenset({"==", "===", "=~=", "=~~=", "<==>"})
_NUMBER = re.compile(r"(0x[0-9a-fA-F_]+|0b[01_]+|0o[0-7_]+|[0-9_]+)(int|nat|[iu](\d+|size))?")
_SAME_VALUE = frozenset({"clone", "as_slice", "as_str", "as_ref", "to_vec", "deref"})


def normal(expression: s.Expression, scope: Scope, bindings: Bindings | None = None) -> Term:
    """What is not a pure expression becomes `NOT_UNDERSTOOD`."""
    bound = bindings or {}

    def inner(each: s.Expression) -> Term:
        return normal(each, scope, bound)

    match expression:
        case s.Name(text):
            return bound.get(text, expression)
        case s.Literal(text):
            digits = _NUMBER.fullmatch(text)
            written = digits[1].replace("_", "") if digits else ""
            return t.number(int(written, 10 if written.isdigit() else 0)) if digits else expression
        case (
            s.Attributed(_, operand)
            | s.Unary("*" | "&" | "&mut", operand)
            | s.Call(s.Name("final"), (operand,))
        ):
            return inner(operand)
        case s.Postfix("@", operand) | s.MethodCall(operand, "view", ()):
            viewed = inner(operand)
            return viewed if scope.is_sequence(viewed) or scope.is_integer(viewed) else s.Postfix("@", viewed)
        case s.Cast(operand, type):
            value = inner(operand)
            truncates = (
                isinstance(value, s.Binary) and value.operator in BITWISE and type.text not in ("int", "nat")
            )
            source = scope.type_of(value)
            between_integers = is_integer(type) and (is_integer(source) or source == UNKNOWN)
            return value if between_integers and not truncates else s.Cast(value, type)
        case s.Binary("&&" | "==>" as sign, s.Matches() | s.LetCondition() as left, right):
            test, added = condition_of(left, scope, bound)
            return s.Binary(sign, test, normal(right, scope, added))
        case s.Binary():
            return _operation(expression, scope, bound)
        case s.Chain():
            return t.all_of(map(inner, s.conjuncts(expression)))
        case s.Bullets(sign, operands):
            return inner(reduce(lambda rest, each: s.Binary(sign[:2], each, rest), reversed(operands)))
        case s.Matches() | s.LetCondition():
            return condition_of(expression, scope, bound)[0]
        case s.If(condition, then, s.Expression() as otherwise):
            test, added = condition_of(condition, scope, bound)
            return Choice(test, normal(then, scope, added), inner(otherwise))
        case s.Match(subject, arms) if arms:
            return _match(inner(subject), arms, scope, bound)
        case s.Block():
            return _block(expression, scope, bound)
        case s.Quantifier() | s.Closure():
            return _binder(expression, scope, bound)
        case s.MethodCall(receiver, name, arguments, turbofish):
            call = s.MethodCall(inner(receiver), name, tuple(map(inner, arguments)), turbofish)
            return _method(_with_casts(call, (receiver, *arguments), scope), scope)
        case s.Call(s.Name(path) as function, arguments):
            return _call(path, inner(function), arguments, tuple(map(inner, arguments)), scope)
        case s.Macro("seq" | "vec", _, elements, separators):
            if ";" in separators and len(elements) == 2:
                return t.table(inner(elements[1]), inner(elements[0]))
            return reduce(lambda rest, each: t.method(rest, "push", inner(each)), elements, _as_term(t.EMPTY))
        case (
            s.Unary()
            | s.Index()
            | s.Field()
            | s.Is()
            | s.Tuple()
            | s.Struct()
            | s.Call()
            | s.Macro("set" | "map")
        ):
            return s.map_children(
                expression, lambda each: inner(each) if isinstance(each, s.Expression) else each
            )
    return NOT_UNDERSTOOD


def condition_of(condition: s.Expression, scope: Scope, bindings: Bindings) -> tuple[Term, Bindings]:
    """The test that an `if` makes, and the bindings within its first branch."""
    match condition:
        case s.LetCondition(pattern, subject) | s.Matches(subject, pattern):
            test, added = pattern_test(pattern, normal(subject, scope, bindings))
            return test, {**bindings, **added}
    return normal(condition, scope, bindings), bindings


def pattern_test(pattern: s.Pattern, subject: Term) -> tuple[Term, Bindings]:
    """When the subject matches, and what each variable of the pattern then stands for."""
    variant = s.path_names(pattern.text)[-1]
    tests: list[Term] = []
    bindings: Bindings = {}
    parts: list[Term] = [subject] * len(pattern.parts)
    match pattern.kind:
        case "name":
            bindings[pattern.text] = subject
        case "or":
            return t.any_of(pattern_test(each, subject)[0] for each in pattern.parts), {}
        case "tuple":
            parts = [s.Field(subject, str(index)) for index in range(len(parts))]
        case "struct" if "::" not in pattern.text:
            parts = [s.Field(subject, name) for name in pattern.fields]
        case "call" | "struct":
            tests.append(s.Is(subject, variant))
            names = pattern.fields or map(str, range(len(parts)))
            parts = [s.Field(subject, f"{variant}_{name}", "->") for name in names]
        case "constant" if pattern.text not in ("_", ".."):
            is_variant = variant[:1].isupper() and not variant.isupper()
            value = NOT_UNDERSTOOD if ".." in pattern.text else s.parse_expression(pattern.text)
            tests.append(s.Is(subject, variant) if is_variant else t.equal(subject, value))
        case "slice":
            return NOT_UNDERSTOOD, dict.fromkeys(s.bound_names(pattern), NOT_UNDERSTOOD)
    for each, value in zip(pattern.parts, parts, strict=False):
        test, added = pattern_test(each, value)
        tests.append(test)
        bindings |= added
    return t.all_of(tests), bindings


def scope_within(definition: Definition, outer: Scope) -> Scope:
    function = definition.function
    result = [function.result] if function.result and function.result.name else []
    return Scope(outer.theory, {}, definition.owner).extended([*function.parameters, *result])


def contract_of(definition: Definition, keyword: str, outer: Scope) -> list[Term]:
    """The conjuncts of its `requires` or `ensures`, in terms of its own parameters."""
    scope = scope_within(definition, outer)
    clauses = s.clause_expressions(definition.function, keyword)
    return [part for each in clauses for part in s.conjuncts(normal(each, scope))]


def values_at(call: Term, definition: Definition) -> Bindings:
    names = (each.name for each in definition.function.parameters)
    return dict(zip(names, s.arguments_of(call), strict=False))


def unfolded(call: Term, scope: Scope) -> Term | None:
    """The body of the spec function that the term calls, if the function being proved can see it."""
    definition = scope.definition_of(call)
    if not definition or not definition.function.body or not scope.theory.shows_body_of(definition):
        return None
    bodies = scope.theory.bodies
    if definition not in bodies:
        bodies[definition] = normal(definition.function.body, scope_within(definition, scope))
    return simplified(s.substitute(bodies[definition], values_at(call, definition)))


def opened(term: Term, scope: Scope, depth: int = 3, *, library: bool = False) -> Term:
    """Unfolds the spec functions that are not recursive: the user's, and with `library` vstd's too."""

    def visit(node: s.Node, scope: Scope) -> s.Node:
        if isinstance(node, s.Quantifier | s.Closure):
            inner = scope.extended(node.parameters)
            return (
                node if isinstance(node, s.Closure) else s.map_children(node, lambda each: visit(each, inner))
            )
        node = s.map_children(node, lambda each: visit(each, scope))
        if isinstance(node, s.Call | s.MethodCall | s.Postfix) and (definition := scope.definition_of(node)):
            wanted = not definition.is_recursive and (library or definition.module is not None)
            if wanted and (body := unfolded(node, scope)) and t.size(body) < 200:
                return opened(body, scope, depth - 1, library=library)
        return node

    return simplified(_as_term(visit(term, scope))) if depth else term


def _as_term(node: s.Node) -> Term:
    assert isinstance(node, s.Expression)
    return node


def _operation(operation: s.Binary, scope: Scope, bindings: Bindings) -> Term:
    sign = operation.operator
    left, right = normal(operation.left, scope, bindings), normal(operation.right, scope, bindings)
    if sign in BITWISE:
        return s.Binary(sign, _cast_as(operation.left, left), _cast_as(operation.right, right))
    if sign in _EQUALITIES:
        sides = (bare(scope.type_of(each)) for each in (operation.left, operation.right))
        # Two vectors with one view need not be equal, and a term does not show which was meant.
        return s.Binary(
            "===" if all(is_sequence(each) and each.head != "Seq" for each in sides) else "==", left, right
        )
    if sign == "+" and (scope.is_collection(left) or scope.is_collection(right)):
        return t.method(left, "union" if bare(scope.type_of(left)).head == "Set" else "add", right)
    if sign == "<==":
        return s.Binary("==>", right, left)
    return s.Binary("!=" if sign == "!==" else sign, left, right)


def _cast_as(source: s.Expression, term: Term) -> Term:
    return s.Cast(term, source.type) if isinstance(source, s.Cast) and not isinstance(term, s.Cast) else term


def _with_casts(call: s.MethodCall, sources: tuple[s.Expression, ...], scope: Scope) -> s.MethodCall:
    """Casts can be put back only where the types of the parameters are known."""
    if scope.is_sequence(call.receiver) or scope.definition_of(call):
        return call
    return replace(call, arguments=tuple(map(_cast_as, sources[1:], call.arguments)))


def _call(
    path: str, function: Term, sources: tuple[s.Expression, ...], arguments: tuple[Term, ...], scope: Scope
) -> Term:
    call = s.Call(function, arguments)
    match s.path_names(path)[-2:]:
        case ("Seq", "empty") | ("Vec", "new" | "with_capacity") | ("String" | "VecDeque", "new"):
            return t.EMPTY
        case ("Seq", "new"):
            return s.Call(s.Name("Seq::new"), arguments)
        case ("Box" | "Rc" | "Arc", "new") if arguments:
            return arguments[0]
    if definition := scope.definition_of(call):
        return s.Call(s.Name(scope.theory.path_to(definition)), arguments)
    is_constructor = s.path_names(path)[-1][:1].isupper()
    return call if is_constructor else s.Call(function, tuple(map(_cast_as, sources, arguments)))


def _method(call: s.MethodCall, scope: Scope) -> Term:
    whole, name, arguments = call.receiver, call.method, call.arguments
    if name in _SAME_VALUE and not scope.definition_of(call):
        return whole
    if bare(scope.type_of(whole)).head == "Option" and name in ("is_some", "is_none", "unwrap"):
        return s.Field(whole, "Some_0", "->") if name == "unwrap" else s.Is(whole, name[3:].title())
    if not scope.is_sequence(whole):
        return call
    size = t.length(whole)
    match name, arguments:
        case "take", (count,):
            return t.part(whole, t.ZERO, count)
        case "skip", (count,):
            return t.part(whole, count, size)
        case "drop_last", ():
            return t.part(whole, t.ZERO, t.plus(size, -1))
        case "drop_first", ():
            return t.part(whole, t.ONE, size)
        case "last", ():
            return s.Index(whole, t.plus(size, -1))
        case "first", ():
            return s.Index(whole, t.ZERO)
        case "index" | "get_char", (index,):
            return s.Index(whole, index)
        case "unicode_len", ():
            return size
        case "is_empty", ():
            return t.equal(size, t.ZERO)
    return call


def _match(subject: Term, arms: tuple[s.Arm, ...], scope: Scope, bindings: Bindings) -> Term:
    test, added = pattern_test(arms[0].pattern, subject)
    inner = {**bindings, **added}
    value = normal(arms[0].body, scope, inner)
    if len(arms) == 1:
        return value
    guard = normal(arms[0].guard, scope, inner) if arms[0].guard else t.TRUE
    return Choice(t.all_of([test, guard]), value, _match(subject, arms[1:], scope, bindings))


def _block(block: s.Block, scope: Scope, bindings: Bindings) -> Term:
    for statement in block.statements[:-1]:
        match statement:
            case s.Let(pattern, _, s.Expression() as value):
                bindings = {**bindings, **pattern_test(pattern, normal(value, scope, bindings))[1]}
            case s.Do(s.Block(kind="proof")):
                pass
            case _:
                return NOT_UNDERSTOOD
    return normal(block.tail, scope, bindings) if block.tail else NOT_UNDERSTOOD


def _binder(node: s.Quantifier | s.Closure, scope: Scope, bindings: Bindings) -> Term:
    if not all(each.name for each in node.parameters):
        return NOT_UNDERSTOOD
    taken = {name for value in bindings.values() for name in t.variables(value)}
    renamed = {each.name: s.Name(s.fresh_name(f"{each.name}'", taken)) for each in node.parameters}
    parameters = tuple(replace(t.binder(renamed[each.name]), type=each.type) for each in node.parameters)
    # The old names get their types too, since the operands of `==` are typed as they were written.
    body = normal(node.body, scope.extended([*parameters, *node.parameters]), {**bindings, **renamed})
    if isinstance(node, s.Quantifier):
        return s.Quantifier(node.kind, parameters, body)
    closure = s.Closure(parameters, body)
    if not bindings.keys() & s.free_variables(node):
        scope.theory.closures[closure] = node
    return closure
