"""How many false mutants of Verus programs `refute` refutes, and how fast.

The data are correct programs *with their proofs*, in which loops may lack `decreases`. Each gets at most one
mutant of each kind that compiles: an off-by-one or a swapped operator in its code or `ensures`, or a dropped
`requires`.

Plain Verus, and not the refuter, sorts the mutants. One whose old proof still passes is known to be true. It
is given a placeholder, so that the refuter looks at it, and must not be refuted. Every other one is taken to
be false. Some of those are true and only need a new proof, so the share refuted is a lower bound.
"""

import argparse
import asyncio
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import common
from benchmarks.mutants import KINDS, both_ways, median_seconds, options, shuffled
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.outcome import Refutation, Subject
from lsp_prover.core.settings import Settings
from lsp_prover.core.text import Edit, Snapshot, Span, apply_edits
from lsp_prover.system import processes
from lsp_prover.verus import masks
from lsp_prover.verus import syntax as s
from lsp_prover.verus.invocation import find_verus
from lsp_prover.verus.verifier import VerusVerifier

_PAIRS = [("<", "<="), (">", ">="), ("+", "-"), ("==", "!="), ("&&", "||"), ("*", "/"), ("+=", "-=")]
_SWAPS = both_ways(_PAIRS)
_TRIES = 3


async def main(arguments: argparse.Namespace) -> None:
    verifier, rows = VerusVerifier(Settings(jobs=1)), list[dict[str, object]]()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "task.rs")
        for task in common.tasks(arguments, ".rs"):
            text = f"#![{masks.NO_DECREASES}]\n{task.read_text('utf-8')}"
            for kind in KINDS if await _judge(path, text) == "true" else ():
                edits = shuffled(mutations(path, text, kind), arguments.seed, task, kind)
                for edit in edits[:_TRIES]:
                    if row := await _measure(verifier, text, edit, arguments.timeout):
                        rows.append({"task": task.stem, "kind": kind, **row})
                        break
    groups = {kind: [row for row in rows if row["kind"] == kind] for kind in KINDS} | {"all": rows}
    common.report(arguments, [_summary(kind, group) for kind, group in groups.items()], rows)


def mutations(path: Path, text: str, kind: str) -> Iterator[Edit]:
    for each in s.functions(text):
        function = each.item
        if function.mode != "exec" or not masks.is_verified(each) or not function.body:
            continue
        if kind == "dropped hypothesis":
            yield from (
                Edit(path, clause.span, "true") for clause in s.clause_expressions(function, "requires")
            )
            continue
        for root in (function.body, *s.clause_expressions(function, "ensures")):
            for node in s.walk(root, into=_is_stated):
                if kind == "off by one" and isinstance(node, s.Literal) and node.text.isdigit():
                    yield Edit(path, node.span, str(int(node.text) + 1))
                elif (
                    kind == "swapped operator"
                    and isinstance(node, s.Binary | s.Assign)
                    and node.operator in _SWAPS
                ):
                    at = text.index(node.operator, s.children(node)[0].span.end)
                    yield Edit(path, Span(at, at + len(node.operator)), _SWAPS[node.operator])


def _is_stated(node: s.Node) -> bool:
    """Whether it is code or contract, and not proof."""
    is_ghost = getattr(node, "kind", "") == "proof" or getattr(node, "mode", "") == "ghost"
    return not (is_ghost or isinstance(node, s.Clause | s.Assert | s.AssertForall | s.Assume | s.Attribute))


async def _measure(
    verifier: VerusVerifier, text: str, edit: Edit, seconds: float
) -> dict[str, object] | None:
    """None if the mutant does not compile."""
    path, mutant = edit.path, apply_edits(text, [edit])
    judged = await _judge(path, mutant)
    function = s.function_at(mutant, edit.span.start)
    if not judged or not function or not function.item.body:
        return None
    if judged == "true":
        start = function.item.body.span.start + 1
        mutant = apply_edits(mutant, [Edit(path, Span(start, start), " proof { admit(); } ")])
    snapshot = Snapshot({path: mutant})
    targets = (await verifier.obligations(snapshot, path)).obligations
    began, answers = time.perf_counter(), list[Refutation]()
    for target in targets:
        answers.append(await verifier.refute(snapshot, target, Deadline.after(seconds)))
        if _result(answers[-1]) == "statement":
            break
    results = {_result(each) for each in answers}
    return {
        "judged": judged,
        "result": next(
            (each for each in ("statement", "unconfirmed", "proof") if each in results), "nothing"
        ),
        "seconds": time.perf_counter() - began,
        "change": f"{edit.span.of(text)} -> {edit.text}",
        "said": [each.tried for each in answers],
        "text": mutant,
    }


def _result(answer: Refutation) -> str:
    if not (found := answer.counterexample):
        return "nothing"
    return (
        "unconfirmed"
        if not found.confirmed
        else "statement"
        if found.subject is Subject.STATEMENT
        else "proof"
    )


async def _judge(path: Path, text: str) -> str:
    """`true` or `false` by plain Verus, or nothing if it did not get as far as solving."""
    path.write_text(text, "utf-8")
    command = [find_verus(Settings().verus), path, "--multiple-errors=0", "--no-auto-recommends-check"]
    finished = await processes.run(command, Deadline.after(120), cwd=path.parent)
    if finished.code == 0:
        return "true"
    return "false" if "verification results" in finished.stdout and " 0 errors" not in finished.stdout else ""


def _summary(kind: str, rows: list[dict[str, object]]) -> common.Row:
    false = [row["result"] for row in rows if row["judged"] == "false"]
    true = [row["result"] for row in rows if row["judged"] == "true"]
    return {
        "kind": kind,
        "taken as false": len(false),
        "refuted": false.count("statement"),
        "only a step refuted": false.count("proof"),
        "unconfirmed": false.count("unconfirmed"),
        "known true": len(true),
        "of those refuted": true.count("statement"),
        "median s, refuted": median_seconds(row for row in rows if row["result"] == "statement"),
        "median s, not": median_seconds(row for row in rows if row["result"] == "nothing"),
    }


if __name__ == "__main__":
    asyncio.run(main(options(__doc__).parse_args()))
