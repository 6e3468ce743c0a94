"""Asks Verus, in one run, whether each of many claims holds at some place in a function."""

from collections.abc import Sequence
from pathlib import Path

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.text import Edit, Snapshot, apply_edits
from lsp_prover.verus import syntax as s
from lsp_prover.verus.report import Kind
from lsp_prover.verus.runner import Runner

_OPEN, _CLOSE = "/* asked ( */", "/* ) asked */"
_RLIMIT = 3


def question(claim: s.Expression) -> str:
    """The statement that asks. What follows it need not be checked."""
    return f"{_OPEN} assert({s.show(unmarked(claim))}); {_CLOSE} assume(false);"


async def answers(
    runner: Runner,
    snapshot: Snapshot,
    path: Path,
    function: str,
    alternatives: Sequence[Sequence[Edit]],
    deadline: Deadline,
) -> list[bool | None]:
    """For each set of edits that adds one `question`, whether Verus proves it. None if it does not compile,
    or the solver gave up."""
    if not alternatives:
        return []
    reports = await runner.run_variants(snapshot, path, function, alternatives, deadline, rlimit=_RLIMIT)
    found: list[bool | None] = []
    for edits, report in zip(alternatives, reports, strict=True):
        text, failures = apply_edits(snapshot[path], edits), report.failures_of(function)
        start, end = text.find(_OPEN), text.find(_CLOSE)
        if any(start <= each.span.start < end and each.kind is Kind.ASSERTION for each in failures):
            found.append(False)
        else:
            gave_up = report.stopped or any(each.kind is Kind.RESOURCE_LIMIT for each in failures)
            found.append(None if gave_up or report.problems or function not in report.checked else True)
    return found


def unmarked(claim: s.Expression) -> s.Expression:
    """Without the trigger marks of a quantifier that it has been taken out of."""

    def visit(node: s.Node) -> s.Node:
        if isinstance(node, s.Attributed) and all(
            each.name in s.TRIGGER_ATTRIBUTES for each in node.attributes
        ):
            return visit(node.operand)
        return node if isinstance(node, s.Quantifier) else s.map_children(node, visit)

    return s.map_children(s.Tuple((claim,)), visit).elements[0]


def is_linear(claim: s.Expression) -> bool:
    """The solver decides such claims, so its failure is evidence. Of `pow2(n)` it may lack a lemma."""
    for node in s.walk(claim):
        match node:
            case s.Binary("*", s.Literal(), _) | s.Binary("*" | "/" | "%", _, s.Literal()):
                pass
            case s.Binary("*" | "/" | "%" | "&" | "|" | "^" | "<<" | ">>") | s.Quantifier() | s.Macro():
                return False
            case s.Call() | s.MethodCall() if s.callee(node) not in ("len", "old", "final"):
                return False
    return True
