"""Finds the clause that a callee's contract lacks: true of every run of the callee, and false of each outcome
that breaks its caller."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lsp_prover.core.candidate import Accepted, Candidate, Change, Permit
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.obligation import Obligation
from lsp_prover.core.text import Edit, Snapshot, Span, indentation_at, line_start
from lsp_prover.verus import syntax as s
from lsp_prover.verus.edited import Edited
from lsp_prover.verus.gate import gate
from lsp_prover.verus.refuting.weakness import Gap
from lsp_prover.verus.runner import Runner
from lsp_prover.verus.testing.machine import State
from lsp_prover.verus.testing.program import RESULT, Definition
from lsp_prover.verus.testing.trials import Subject
from lsp_prover.verus.testing.values import Record

_MOST_OFFERS = 4
_MOST_CLAUSES = 3


def missing_clauses(snapshot: Snapshot, callee: Definition, gaps: Sequence[Gap]) -> list[list[s.Expression]]:
    """Some sets of clauses, each of which closes every gap. The likeliest comes first."""
    subject = Subject(snapshot, callee.path, callee.declared.name)
    runs = (subject.bounded(lambda: subject.routine.run(list(each))) for each in subject.inputs(120, 6_000))  # noqa: B023
    real: list[State] = [state for state in runs if state]
    closes: dict[s.Expression, frozenset[int]] = {}
    for clause in dict.fromkeys(_conjectures(callee, gaps[0], subject.generator.constants)):
        closed = frozenset(at for at, gap in enumerate(gaps) if gap.state.holds(clause) is False)
        if real and closed and all(state.holds(clause) for state in real):
            closes[clause] = closed
    offers = [[clause] for clause, closed in closes.items() if len(closed) == len(gaps)]
    chosen: list[s.Expression] = []
    left = frozenset(range(len(gaps)))
    while closes and left and not offers and len(chosen) < _MOST_CLAUSES:
        chosen.append(max(closes, key=lambda clause: len(closes[clause] & left)))
        left -= closes[chosen[-1]]
    return offers[:_MOST_OFFERS] if left else [chosen]


async def strengthened(
    runner: Runner,
    snapshot: Snapshot,
    target: Obligation,
    callee: Definition,
    clauses: Sequence[s.Expression],
    deadline: Deadline,
) -> Candidate | None:
    """The edit, if the callee keeps the new promise and the target's failure is then gone."""
    if callee.path not in snapshot.files:
        return None
    edits = await asyncio.to_thread(_edits, snapshot[callee.path], callee, clauses)
    after = snapshot.apply(edits)
    report = await runner.run(after, target.path, deadline)
    moved = Edited(snapshot[target.path], [each for each in edits if each.path == target.path]).forward(
        target.span
    )
    name = target.declaration.name
    if name not in report.checked or any(
        each.span == moved and each.kind == target.kind for each in report.failures_of(name)
    ):
        return None
    verdict = await gate(
        runner, snapshot, after, Permit(Change.CONTRACT, (target,), frozenset({callee.declared.name}))
    )
    return Candidate(edits, f"ensures {written(callee, clauses)}") if isinstance(verdict, Accepted) else None


def written(callee: Definition, clauses: Sequence[s.Expression], separator: str = ", ") -> str:
    return separator.join(
        s.show(s.substitute(each, {RESULT: s.Name(_result_name(callee))})) for each in clauses
    )


def _result_name(callee: Definition) -> str:
    result = callee.declared.item.result
    return (result and result.name) or s.fresh_name(
        "result", {*callee.names, *s.free_variables(callee.function)}
    )


def _edits(text: str, callee: Definition, clauses: Sequence[s.Expression]) -> tuple[Edit, ...]:
    function, edits = callee.declared.item, []
    margin = indentation_at(text, function.header.start)
    step = "\t" if "\n\t" in function.span.of(text) else s.STEP

    def insert(at: int, addition: str) -> None:
        edits.append(Edit(callee.path, Span(at, at), addition))

    if (
        function.result
        and not function.result.name
        and any(RESULT in s.free_variables(each) for each in clauses)
    ):
        insert(function.result.span.start, f"({_result_name(callee)}: ")
        insert(function.result.span.end, ")")
    if ensures := [each for each in function.clauses if each.keyword == "ensures" and each.expressions]:
        last, end = ensures[-1].expressions[-1], ensures[-1].span.end
        starts_line = not text[line_start(text, last.span.start) : last.span.start].strip(" \t(")
        gap = f"\n{indentation_at(text, last.span.start)}" if starts_line else " "
        addition = gap + written(callee, clauses, f",{gap}")
        insert(end, f"{addition}," if text[end - 1] == "," else f",{addition}")
    else:
        earlier = [each.span.end for each in function.clauses if each.keyword in ("requires", "recommends")]
        gap = f"\n{margin}{step * 2}"
        insert(
            max([function.signature.end, *earlier]),
            f"\n{margin}{step}ensures{gap}{written(callee, clauses, f',{gap}')},",
        )
        if function.body and "\n" not in text[function.header.end : function.body.span.start]:
            edits.append(
                Edit(callee.path, Span(function.header.end, function.body.span.start), f"\n{margin}")
            )
    return tuple(edits)


def _conjectures(callee: Definition, gap: Gap, constants: list[int]) -> Iterator[s.Expression]:
    result = s.Name(callee.result_name)
    yield from _from_caller(callee, gap)
    body = callee.function.body
    if body and body.tail and len(body.statements) == 1 and not callee.borrowed:
        yield s.Binary("==", result, s.rewrite(body.tail, _with_int_index))
    after: list[s.Expression] = [result] if callee.function.result else []
    after += [s.Call(s.Name("final"), (s.Name(name),)) for name in callee.borrowed]
    before = [
        s.Call(s.Name("old"), (s.Name(name),)) if name in callee.borrowed else s.Name(name)
        for name in callee.names
    ]
    outputs = [view for each in after for view in _views(each, gap.state)]
    inputs = [view for each in before for view in _views(each, gap.state)]
    numbers = [each for each in inputs if type(gap.state.value(each)) is int]
    inputs += [s.Binary(sign, each, s.Literal("1")) for each in numbers for sign in "+-"]
    inputs += [s.Binary(sign, a, b) for a in numbers for b in numbers if a is not b for sign in "+-"]
    inputs += [s.MethodCall(a, "push", (b,)) for a in inputs if isinstance(a, s.Postfix) for b in numbers]
    inputs += [s.Literal(str(each)) for each in sorted({0, *constants})]
    for symbol in ("==", "<", "<=", ">", ">="):
        for output in outputs:
            kind = type(gap.state.value(output))
            if kind is bool and symbol == "==":
                yield output
            if symbol == "==" or kind is int:
                yield from (
                    s.Binary(symbol, output, each) for each in inputs if type(gap.state.value(each)) is kind
                )


def _from_caller(callee: Definition, gap: Gap) -> Iterator[s.Expression]:
    """The claim that fails, said of the callee's parameters and result."""
    call = gap.node
    arguments = (
        [call.receiver, *call.arguments]
        if isinstance(call, s.MethodCall)
        else list(getattr(call, "arguments", ()))
    )
    names: dict[s.Expression, s.Expression] = {call: s.Name(callee.result_name)}
    for name, argument in zip(callee.names, arguments, strict=False):
        place = (
            argument.operand
            if isinstance(argument, s.Unary) and argument.operator.startswith("&")
            else argument
        )
        moments = {moment: s.Call(s.Name(moment), (s.Name(name),)) for moment in ("old", "final")}
        if name in callee.borrowed:
            names |= {s.Call(s.Name(moment), (place,)): each for moment, each in moments.items()} | {
                place: moments["final"]
            }
        elif not isinstance(place, s.Literal):
            names[place] = s.Name(name)
    for part in s.conjuncts(gap.violation.claim):
        strangers = (s.free_variables(part) & set(gap.violation.state.variables)) - {
            each.text for each in names if isinstance(each, s.Name)
        }
        if len(strangers) <= 1:
            yield s.replace(part, names | {s.Name(name): s.Name(callee.result_name) for name in strangers})


def _views(term: s.Expression, state: State) -> Iterator[s.Expression]:
    """What a contract can say of a value: its abstract views before its fields."""
    value = state.value(term)
    if isinstance(value, Record):
        program = state.scope.machine.program
        for name in program.observers(value.type):
            observed = s.Postfix("@", term) if name == "view" else s.MethodCall(term, name)
            yield observed
            if type(state.value(observed)) is tuple:
                yield s.MethodCall(observed, "len")
        for name in value.names if value.type == value.variant else ():
            yield from _views(s.Field(term, name), state)
    elif type(value) is tuple:
        yield from (s.MethodCall(term, "len"), s.Postfix("@", term))
    elif value is not None:
        yield s.Unary("*", term) if s.callee(term) in ("old", "final") else term


def _with_int_index(node: s.Node) -> s.Node:
    is_code = isinstance(node, s.Index) and not isinstance(node.index, s.Literal | s.Binary)
    return (
        replace(node, index=s.Cast(node.index, s.parse_type("int")))
        if isinstance(node, s.Index) and is_code
        else node
    )
