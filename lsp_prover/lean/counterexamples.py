"""Looks for values on which a statement, or one step of its proof, is false.

The probe tests the goal as compiled code and writes a proof of its negation: see probe/ProbeRefute.lean.
A witness counts as confirmed only once that proof has passed the gate.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from lsp_prover.core.candidate import Accepted, Change, Permit
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.obligation import Declaration, Obligation, Role
from lsp_prover.core.outcome import Counterexample, Finding, Refutation, Subject
from lsp_prover.core.text import Snapshot
from lsp_prover.lean.errors import LeanFailure
from lsp_prover.lean.gate import gate
from lsp_prover.lean.meanings import Analysis
from lsp_prover.lean.negation import (
    Stated,
    included_variables,
    last_declaration,
    negating_theorem,
    read_declaration,
    statement_by_name,
)
from lsp_prover.lean.pool import Pool
from lsp_prover.lean.project import project_of
from lsp_prover.lean.reading import Constant, package_folder, reader
from lsp_prover.lean.scanner import block_of
from lsp_prover.lean.tokens import read_tokens

Report = Mapping[str, Any]
"""What `examine` in probe/ProbeRefute.lean says."""

# The probe's units, of which 100 take about a fifth of a second.
_USUAL_EFFORT = 100
_MOST_EFFORT = 5000
_USUAL_SECONDS = 15


async def refute(pool: Pool, snapshot: Snapshot, target: Obligation, deadline: Deadline) -> Refutation:
    if target.role is not Role.PROOF:
        return Refutation(tried="This hole stands for a definition, which cannot be false.")
    await pool.prepare(project_of(target.path))
    try:
        return await _refute(pool, snapshot[target.path], target, deadline)
    except LeanFailure as failure:
        return Refutation(tried=f"Nothing was found. {failure}")


async def contradictory_hypotheses(
    pool: Pool, text: str, declaration: Declaration, deadline: Deadline
) -> Finding | None:
    """May raise `LeanFailure`."""
    async with reader(pool, declaration.path, text, deadline, declaration.name_span.end + 1) as source:
        stated = await read_declaration(source, text, declaration)
        tactic = await stated.ask("refute.hypotheses") if stated.is_theorem else None
    return _vacuous(declaration, str(tactic)) if tactic else None


async def _refute(pool: Pool, text: str, target: Obligation, deadline: Deadline) -> Refutation:
    path, declaration = target.path, target.declaration
    spare = deadline.remaining / _USUAL_SECONDS
    effort = min(_MOST_EFFORT, round(_USUAL_EFFORT * max(1, spare) ** 2))
    request = {"effort": effort, "package": package_folder(project_of(path))}
    step: Report | None = None
    if not _is_whole_proof(text, target):
        async with pool.open(path, text, deadline, upto=block_of(text, declaration).end) as document:
            steps = await document.at_each_goal(target.span.start, "refute.step", request, deadline)
        step = min(steps, key=lambda each: (not each.get("proof"), "witness" not in each, each.get("met", 0)))
        if "witness" not in step and (step.get("met") or not declaration.is_proof):
            return Refutation(tried=_tried(step))
    async with reader(pool, path, text, deadline, declaration.name_span.end + 1) as source:
        stated = await read_declaration(source, text, declaration)
        whole: Any = await stated.ask("refute.statement", **request) if stated.is_theorem else {}
        has_witness = "witness" in whole or "witness" in (step or {})
        included = await included_variables(source, text) if has_witness else []
    found = None
    if "witness" in whole:
        found = await _confirmed(pool, stated, target, whole, included, Subject.STATEMENT, deadline)
    if step and "witness" in step:
        if found and found.confirmed:
            return Refutation(found, tried="This goal is false, and so is the whole statement.")
        found = await _confirmed(pool, stated, target, step, included, Subject.STEP, deadline)
        if whole.get("met") and "witness" not in whole:
            return Refutation(found, tried=f"The statement itself held on {whole['met']:,} inputs.")
    if found:
        reason = (
            "" if found.confirmed else "Running the code gives this witness, but Lean could not prove it."
        )
        return Refutation(found, tried=reason)
    if tactic := whole.get("contradiction"):
        return Refutation(None, (_vacuous(declaration, tactic),), "No input can meet the hypotheses.")
    return Refutation(tried=_tried(whole or step or {"untested": "it is not a proposition, or has an error"}))


def _is_whole_proof(text: str, target: Obligation) -> bool:
    declaration = target.declaration
    words = [token.text for token in read_tokens(text[declaration.statement.end : declaration.span.end])]
    return declaration.is_proof and words[:-1] in ([":="], [":=", "by"])


async def _confirmed(
    pool: Pool,
    stated: Stated,
    target: Obligation,
    report: Report,
    included: list[str],
    subject: Subject,
    deadline: Deadline,
) -> Counterexample:
    path, declaration = target.path, target.declaration
    guess = Counterexample(
        subject,
        confirmed=False,
        witness=tuple(map(tuple, report["witness"])),
        values=tuple(map(tuple, report["values"])),
        claim=report["claim"],
        code=_code(stated.analysis, report),
    )
    is_whole = subject is Subject.STATEMENT
    statement = report["statement"] or (is_whole and statement_by_name(declaration))
    if not report["proof"] or not statement:
        return guess
    # What follows the certificate has no bearing on it, and is left out.
    before = stated.text if is_whole else stated.text[: block_of(stated.text, declaration).start]
    certificate = negating_theorem(stated.text, declaration, statement, report["proof"], included)
    after = f"{before}\n\n{certificate}\n"
    # A step has no constant for the gate to compare with. The probe had the kernel check this proof
    # against the goal itself, and saw that it rests on nothing open.
    permit = Permit(Change.PROOF, ())
    if is_whole:
        permit = Permit(Change.NEGATION, (target,), frozenset([last_declaration(path, after)]))
    verdict = await gate(pool, Snapshot({path: before}), Snapshot({path: after}), permit, deadline)
    return replace(guess, confirmed=True, certificate=certificate) if isinstance(verdict, Accepted) else guess


def _code(analysis: Analysis, report: Report) -> tuple[str, ...]:
    """The definitions of this file that the conclusion runs, and that no hypothesis or predicate reaches."""
    constants = analysis.reading.constants

    def reached(names: Iterable[str], *, only_code: bool) -> dict[str, Constant]:
        def enters(constant: Constant) -> bool:
            return not (only_code and constant.is_specification)

        roots = [constants[name] for name in names if name in constants and enters(constants[name])]
        return {each.name: each for root in roots for each in analysis.digests.closure(root, enters)[1]}

    predicates = [name for name in report["code"] if name in constants and constants[name].is_specification]
    fixed = reached([*predicates, *report["given"]], only_code=False)
    running = [each for name, each in reached(report["code"], only_code=True).items() if name not in fixed]
    is_code = [
        each for each in running if each.kind == "def" and not (each.generated or each.is_specification)
    ]
    names = dict.fromkeys(analysis.owner_name(each) for each in is_code if each.offset is not None)
    types = {analysis.owner_name(each) for each in constants.values() if each.is_specification}
    return tuple(name for name in names if name not in types)


def _vacuous(declaration: Declaration, tactic: str) -> Finding:
    return Finding(
        declaration.path,
        declaration.name_span,
        declaration.name,
        "contradictory-hypotheses",
        "The hypotheses contradict each other, so this statement holds whatever it concludes.",
        f"`{tactic}` proves `False` from them.",
    )


def _tried(report: Report) -> str:
    if reason := report.get("untested"):
        return f"This could not be tested: {reason.strip().splitlines()[0].rstrip('.')}."
    if report["unknown"]:
        return f"This could be tested only in part, since `{report['unknown'][0]}` cannot be evaluated."
    if not report["met"]:
        return f"None of {report['tried']:,} inputs met the hypotheses."
    return f"No counterexample among {report['met']:,} inputs that meet the hypotheses."
