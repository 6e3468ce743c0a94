"""Slips in a contract that Verus can give evidence for.

Each is a question asked in place of the body, where the preconditions hold and the result is unknown.
"""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.obligation import Declaration
from lsp_prover.core.outcome import Finding
from lsp_prover.core.text import Edit, Snapshot, Span
from lsp_prover.verus import masks, probing
from lsp_prover.verus import syntax as s
from lsp_prover.verus.runner import Runner

_FALSE, _ZERO = s.Literal("false"), s.Literal("0")
Context = tuple[s.Parameter | s.Expression, ...]
"""The variables that a part of a clause stands under, and the conditions under which it matters."""


@dataclass(frozen=True)
class _Doubt:
    context: Context
    claim: s.Expression
    if_proved: bool
    """Whether the slip is there if Verus proves the claim, or if it cannot."""
    span: Span
    code: str
    message: str
    evidence: str


async def review(
    runner: Runner, snapshot: Snapshot, declaration: Declaration, deadline: Deadline
) -> list[Finding]:
    path, name = declaration.path, declaration.name
    functions = await asyncio.to_thread(s.functions, snapshot[path])
    declared = next((each for each in functions if each.name == name), None)
    if (
        not declared
        or not declared.item.body
        or declared.item.mode == "spec"
        or not masks.is_verified(declared)
    ):
        return []
    doubts, body = list(_doubts(declared.item)), declared.item.body
    edits = [[Edit(path, body.span, _asking(declared, each))] for each in doubts]
    answers = await probing.answers(runner, snapshot, path, name, edits, deadline)
    slips = [doubt for doubt, answer in zip(doubts, answers, strict=True) if answer is doubt.if_proved]
    # From a contradiction everything follows.
    slips = [each for each in slips if each.code == "contradictory-hypotheses"] or slips
    unique = {(each.span, each.code): each for each in reversed(slips)}
    return [
        Finding(path, each.span, name, each.code, each.message, each.evidence)
        for each in sorted(unique.values(), key=lambda each: each.span)
    ]


def _asking(declared: s.Declared[s.Function], doubt: _Doubt) -> str:
    """A body in which the result, and what `&mut` parameters end as, may be anything."""
    function = declared.item
    borrowed = {
        each.name: each.type.arguments[0]
        for each in function.parameters
        if each.type and each.type.head == "&mut"
    }
    finals: dict[s.Expression, s.Expression] = {
        s.Call(s.Name("final"), (s.Name(name),)): s.Name(f"final_{name}") for name in borrowed
    }
    unknown = [
        s.Parameter(s.Pattern("name", f"final_{name}"), s.Type(f"&{type_.text}"))
        for name, type_ in borrowed.items()
    ]
    unknown += [function.result] if function.result and function.result.pattern else []
    proof = probing.question(s.replace(doubt.claim, finals))
    for index, each in reversed(list(enumerate((*unknown, *doubt.context)))):
        if isinstance(each, s.Expression):
            proof = f"if {s.show(probing.unmarked(s.replace(each, finals)))} {{ {proof} }}"
        elif each.pattern:
            # Two calls of `arbitrary()` at one type are equal, so each takes its own element of a sequence.
            written = each.type.text if each.type else "int"
            value = f"vstd::pervasive::arbitrary::<vstd::seq::Seq<{written}>>()[{index}]"
            proof = f"let {s.show(each.pattern)} = {value}; {proof}"
    if function.mode == "proof":
        return f"{{ {proof} admit(); vstd::pervasive::proof_from_false() }}"
    return (
        f"{{ proof{'' if declared.in_verus else '!'} {{ {proof} admit(); }} vstd::pervasive::unreached() }}"
    )


def _doubts(function: s.Function) -> Iterator[_Doubt]:
    requires, ensures = (s.clause_expressions(function, each) for each in ("requires", "ensures"))
    if requires and _FALSE not in requires and _FALSE not in ensures:
        span = Span(requires[0].span.start, requires[-1].span.end)
        message = f"The preconditions of `{function.name}` contradict each other, so nothing can call it."
        evidence = "Verus proves `false` from them alone."
        yield _Doubt((), _FALSE, True, span, "contradictory-hypotheses", message, evidence)
    for clause in ensures:
        yield from _trivialities(function, clause, requires)
    for clause in (*requires, *ensures):
        others = tuple(each for each in ensures if each is not clause) if clause in ensures else ()
        for node, context in _with_contexts(clause, others):
            yield from _partialities(node, context)


def _trivialities(
    function: s.Function, clause: s.Expression, requires: list[s.Expression]
) -> Iterator[_Doubt]:
    def doubt(context: Context, claim: s.Expression, message: str, evidence: str) -> _Doubt:
        return _Doubt(
            context, claim, True, clause.span, "trivial-conclusion", f"`{s.show(clause)}` {message}", evidence
        )

    context: Context = ()
    inner = probing.unmarked(clause)
    if isinstance(inner, s.Quantifier) and inner.kind == "forall":
        context, inner = inner.parameters, inner.body
    # A contract may well list cases that a precondition rules out, but hardly an empty range.
    if isinstance(inner, s.Binary) and inner.operator == "==>" and context:
        evidence = f"Verus proves that `{s.show(probing.unmarked(inner.left))}` never holds."
        yield doubt(
            context, s.Unary("!", inner.left), "says nothing: no value meets its condition.", evidence
        )
    outputs = {"final", *s.bound_names(function.result.pattern if function.result else None)}
    if function.mode == "exec" and outputs & s.free_variables(clause):
        evidence = "Verus proves it for any result, without the body."
        yield doubt((), clause, f"holds whatever `{function.name}` does.", evidence)
    is_reflexive = isinstance(inner, s.Binary) and inner.left == inner.right
    is_given = (
        function.mode == "proof"
        and s.clause_expressions(function, "ensures") == [clause]
        and clause in requires
    )
    if is_reflexive or is_given or inner == s.Literal("true"):
        message = "only repeats a precondition." if is_given else "is true whatever its terms mean."
        yield doubt((), clause, message, "Verus proves it with no proof.")


def _partialities(node: s.Node, context: Context) -> Iterator[_Doubt]:
    match node:
        case s.Binary("/" | "%", _, divisor) if probing.is_linear(divisor) and (
            divisor == _ZERO or not isinstance(divisor, s.Literal)
        ):
            claim = s.Binary("!=", divisor, _ZERO)
            code, message = (
                "division-by-zero",
                "may divide by zero, which gives an unknown value and no error.",
            )
        case s.Cast(operand, s.Type("nat")) if probing.is_linear(operand) and not isinstance(
            operand, s.Literal
        ):
            claim = s.Binary(">=", operand, _ZERO)
            code, message = (
                "truncated-subtraction",
                "may cast a negative number, which gives an unknown value.",
            )
        case _:
            return
    evidence = f"Verus cannot show `{s.show(s.without_triggers(claim))}` from the rest of the contract."
    yield _Doubt(
        context, claim, False, node.span, code, f"`{s.show(s.without_triggers(node))}` {message}", evidence
    )


def _with_contexts(node: s.Node, context: Context) -> Iterator[tuple[s.Node, Context]]:
    yield node, context
    guarded: list[tuple[s.Node, Context]]
    match node:
        case s.Binary("&&", left, right):
            guarded = [(left, (right,)), (right, (left,))]
        case s.Binary("==>", left, right) | s.Binary("<==", right, left) if isinstance(left, s.Expression):
            guarded = [(left, ()), (right, (left,))]
        case s.Binary("||", left, right):
            guarded = [(left, (s.Unary("!", right),)), (right, (s.Unary("!", left),))]
        case s.Bullets(operator, operands):
            tests = operands if operator == "&&&" else tuple(s.Unary("!", each) for each in operands)
            guarded = [(each, tests[:at] + tests[at + 1 :]) for at, each in enumerate(operands)]
        case s.If(condition, then, s.Expression() as otherwise):
            guarded = [(condition, ()), (then, (condition,)), (otherwise, (s.Unary("!", condition),))]
        case s.Quantifier(_, parameters, body):
            guarded = [(body, parameters)]
        case s.Closure() | s.Match() | s.Block((s.Let(), *_)):
            guarded = []  # What their variables range over is not known here.
        case _:
            guarded = [(child, ()) for child in s.children(node)]
    for child, more in guarded:
        yield from _with_contexts(child, context + more)
