"""Taking propositions apart and putting them together."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce

from lsp_prover.verus.syntax import nodes as n
from lsp_prover.verus.syntax.trees import N, rewrite

TRIGGER_ATTRIBUTES = frozenset({"trigger", "auto", "all_triggers"})


def clause_expressions(
    owner: n.Function | n.Loop | n.Closure | n.Assert | n.Constant, *keywords: str
) -> list[n.Expression]:
    return [each for clause in owner.clauses if clause.keyword in keywords for each in clause.expressions]


def conjuncts(claim: n.Expression) -> list[n.Expression]:
    """Splits `&&`, `&&&` and chains, but never parts `matches` from the uses of its names."""
    match claim:
        case n.Binary("&&", left, right) if not binds(left):
            return conjuncts(left) + conjuncts(right)
        case n.Bullets("&&&", operands):
            stop = next((index for index, each in enumerate(operands) if binds(each)), len(operands))
            rest = [n.Bullets("&&&", operands[stop:], span=claim.span)] if operands[stop:] else []
            return [part for each in operands[:stop] for part in conjuncts(each)] + rest
        case n.Chain(operators, operands):
            links = zip(operators, operands, operands[1:], strict=False)
            return [n.Binary(*link, span=claim.span) for link in links]
        case n.Block((n.Do(inner, False),), "", ()):
            return conjuncts(inner)
    return [claim]


def binds(claim: n.Expression) -> bool:
    """Whether it is a `matches` whose names the claims after it may use."""
    return isinstance(claim, n.Matches) and claim.binds


def conjunction(claims: Iterable[n.Expression]) -> n.Expression:
    return reduce(lambda a, b: n.Binary("&&", a, b), list(claims) or [n.Literal("true")])


def negated(claim: n.Expression) -> n.Expression:
    """Comparisons are turned round, which is right for the integers."""
    match claim:
        case n.Unary("!", operand):
            return operand
        case n.Literal("true" | "false" as value):
            return n.Literal("false" if value == "true" else "true")
        case n.Binary(operator, left, right) if operator in _OPPOSITE:
            return n.Binary(_OPPOSITE[operator], left, right)
    return n.Unary("!", claim)


def without_triggers(node: N) -> N:
    def strip(each: n.Node) -> n.Node:
        if not isinstance(each, n.Attributed | n.Quantifier | n.AssertForall) or not each.attributes:
            return each
        kept = tuple(attribute for attribute in each.attributes if attribute.name not in TRIGGER_ATTRIBUTES)
        return each.operand if isinstance(each, n.Attributed) and not kept else replace(each, attributes=kept)

    return rewrite(node, strip)


def callee(node: n.Node) -> str:
    """The last name of the function or method that it calls, or empty if it is no such call."""
    match node:
        case n.MethodCall():
            return node.method
        case n.Call(n.Name(path)):
            return path_names(path)[-1]
    return ""


def arguments_of(call: n.Node) -> tuple[n.Expression, ...]:
    """With the receiver first, if there is one."""
    match call:
        case n.MethodCall(receiver, _, arguments):
            return (receiver, *arguments)
        case n.Postfix(_, operand):
            return (operand,)
    return call.arguments if isinstance(call, n.Call) else ()


def path_names(path: str) -> tuple[str, ...]:
    """`Seq::<int>::empty` gives `Seq`, `empty`. A leading `::` or `<T as Trait>` gives an empty name."""
    if "<" not in path:
        return tuple(path.split("::"))
    depth, outside = 0, []
    for character in path.replace("->", "").replace("::<", "<"):
        depth += (character == "<") - (character == ">")
        if depth == 0 and character != ">":
            outside.append(character)
    return tuple("".join(outside).split("::"))


_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
