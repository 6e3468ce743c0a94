"""How many false mutants of Lean tasks `refute` refutes, and how fast.

Each task is a program, a precondition, a postcondition and one theorem that ties them together. It gets
at most one mutant of each kind that compiles: an off-by-one, a swapped operator, a dropped hypothesis.

Which mutants are false is judged without the refuter, by plain `lean` running lean_mutants.lean: random
inputs, and Lean's own `Decidable` instances. A mutant is known to be false if an input fails there and none
fails for its task. That judge misses some false mutants, so plain `lean` also checks every certificate,
and a refutation is counted as wrong if it rejects one or finds an unusual axiom in it.
"""

import argparse
import asyncio
import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import common
from benchmarks.mutants import KINDS, both_ways, median_seconds, options, shuffled
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.settings import Settings
from lsp_prover.core.text import Snapshot, line_at
from lsp_prover.lean.project import lean_program
from lsp_prover.lean.scanner import declarations
from lsp_prover.lean.tokens import Kind, tokens
from lsp_prover.lean.verifier import LeanVerifier
from lsp_prover.system import processes

_PAIRS = [("<", "≤"), (">", "≥"), ("+", "-"), ("∧", "∨"), ("max", "min"), ("*", "/"), ("true", "false")]
_SWAPS = {"≠": "=", **both_ways(_PAIRS)}
_TRIES = 4
_JUDGE = Path(__file__).with_suffix(".lean")


async def main(arguments: argparse.Namespace) -> None:
    verifier = LeanVerifier(Settings(jobs=1))
    rows: list[dict[str, object]] = []
    try:
        with tempfile.TemporaryDirectory() as folder:
            for task in common.tasks(arguments, ".lean"):
                rows += await _task(verifier, Path(folder, "Task.lean"), task, arguments)
    finally:
        await verifier.close()
    groups = {kind: [row for row in rows if row["kind"] == kind] for kind in ("original", *KINDS)}
    groups["all mutants"] = [row for row in rows if row["kind"] != "original"]
    common.report(arguments, [_summary(kind, group) for kind, group in groups.items()], rows)


def mutants(path: Path, text: str, kind: str) -> Iterator[tuple[str, str]]:
    """Each with the line that it changes."""
    *definitions, theorem = declarations(path, text)
    if kind == "dropped hypothesis":
        for each in (each for each in definitions if each.name in re.findall(r"\(h\w* *: *(\S+)", text)):
            body = text[each.statement.end : each.span.end].removeprefix(" :=")
            parts = re.split(r"∧(?![^(]*\))", body)
            for index, part in enumerate(parts):
                if part.strip() != "True":
                    weaker = "∧".join([*parts[:index], " True ", *parts[index + 1 :]])
                    yield f"{text[: each.statement.end]} :={weaker}{text[each.span.end :]}", part.strip()
        return
    for token in tokens(text[: theorem.span.start]):
        new = _SWAPS.get(token.text)
        if kind == "off by one":
            is_number = token.kind is Kind.NUMBER and token.text.isdigit() and text[token.start - 1] != "."
            new = str(int(token.text) + 1) if is_number else None
        if new:
            mutant = text[: token.start] + new + text[token.end :]
            yield mutant, line_at(mutant, token.start).strip()


async def _task(
    verifier: LeanVerifier, path: Path, task: Path, arguments: argparse.Namespace
) -> list[dict[str, object]]:
    text = task.read_text("utf-8")
    original = await _measure(verifier, path, text, arguments.timeout)
    if original is None:
        return []
    rows = [{"task": task.stem, "kind": "original", **original}]
    for kind in KINDS if original["judged"] != "false" and not original["refuted"] else ():
        candidates = shuffled(mutants(path, text, kind), arguments.seed, task, kind)
        for mutant, line in candidates[:_TRIES]:
            if row := await _measure(verifier, path, mutant, arguments.timeout):
                rows.append({"task": task.stem, "kind": kind, "line": line, **row, "text": mutant})
                break
    return rows


async def _measure(verifier: LeanVerifier, path: Path, text: str, seconds: float) -> dict[str, object] | None:
    """None if the text does not compile."""
    snapshot = Snapshot({path: text})
    survey = await verifier.obligations(snapshot, path)
    if survey.problems or len(survey.obligations) != 1:
        return None
    began = time.perf_counter()
    refutation = await verifier.refute(snapshot, survey.obligations[0], Deadline.after(seconds))
    took = time.perf_counter() - began
    found = refutation.counterexample
    certificate = found.certificate if found and found.confirmed else ""
    return {
        "judged": await _judge(path, text),
        "refuted": bool(certificate),
        "unconfirmed": bool(found and not certificate),
        "wrong": bool(certificate) and not await _is_accepted(path, text, certificate),
        "seconds": took,
        "said": found.witness if found else refutation.tried,
    }


async def _judge(path: Path, text: str) -> str:
    """Whether the theorem holds on random inputs: `true`, `false` or `unknown`."""
    theorem = declarations(path, text)[-1]
    signature = text[theorem.name_span.end : theorem.statement.end]
    binders = re.match(r"((?:\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))*)\s*:(.*)", signature, re.DOTALL)
    assert binders, f"{theorem.name} has binders of a form that the judge cannot read."
    predicates = " ".join(each.name for each in declarations(path, text) if re.search(r"cond$", each.name))
    variables, claim = binders[1], binders[2]
    hypothesis = re.search(r"\((h\w*) *: *(.*)\)\s*$", binders[1], re.DOTALL)
    if hypothesis:
        variables, claim = variables[: hypothesis.start()], f"∀ {hypothesis[1]} : {hypothesis[2]}, {claim}"
    call = f"#eval! judge fun {variables} => @decide ({claim}) (by decidable {predicates})"
    finished = await _plain_lean(path, f"{text}\n{_JUDGE.read_text('utf-8')}\n{call}\n")
    verdict = re.search(r"^judged (\w+)", finished.stdout, re.MULTILINE)
    return verdict[1] if verdict else "unknown"


async def _is_accepted(path: Path, text: str, certificate: str) -> bool:
    """Whether plain `lean` takes the certificate for the theorem's negation, with no unusual axiom."""
    theorem, name = declarations(path, text)[-1].name, declarations(path, certificate)[-1].name
    check = f"theorem both : False := {name} @{theorem}\n#print axioms {name}\n"
    finished = await _plain_lean(path, f"{text}\n{certificate}\n{check}")
    axioms = re.findall(r"[\w.]+", finished.stdout.partition("depends on axioms:")[2])
    return finished.code == 0 and set(axioms) <= {"propext", "Classical.choice", "Quot.sound"}


async def _plain_lean(path: Path, text: str) -> processes.Finished:
    path.write_text(text, "utf-8")
    return await processes.run([lean_program(Settings()), path], Deadline.after(60))


def _summary(kind: str, rows: list[dict[str, object]]) -> common.Row:
    known = [row for row in rows if row["judged"] == "false"]
    return {
        "kind": kind,
        "tried": len(rows),
        "known false": len(known),
        "of those refuted": sum(bool(row["refuted"]) for row in known),
        "unconfirmed": sum(bool(row["unconfirmed"]) for row in known),
        "others refuted": sum(bool(row["refuted"]) for row in rows if row["judged"] != "false"),
        "wrong": sum(bool(row["wrong"]) for row in rows),
        "median s, refuted": median_seconds(row for row in rows if row["refuted"]),
        "median s, not": median_seconds(row for row in rows if not row["refuted"]),
    }


if __name__ == "__main__":
    asyncio.run(main(options(__doc__).parse_args()))
