"""The falsifier: it puts a prover's claim that a goal is false, or lacks a fact, to the verifier."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal, TypeVar

from lsp_prover.agents.conversation import Allowance, Arguments, Conversation, answer_tool
from lsp_prover.agents.goal import Goal
from lsp_prover.agents.prompting import prompt
from lsp_prover.agents.prover import Bench, prove
from lsp_prover.agents.reports import GiveUp, diagnosis_text
from lsp_prover.core.candidate import Accepted, Change, Permit, Rejected, Unknown
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.obligation import reached
from lsp_prover.core.outcome import Cause, Counterexample, Diagnosis, Scope, Subject
from lsp_prover.core.text import Snapshot
from lsp_prover.models.calls import Models

Kept = TypeVar("Kept")

_ALLOWANCE = Allowance(turns=10, share=0.12)


class Ruling(Arguments):
    """Gives your ruling."""

    ruling: Literal["certified", "overturned", "inconclusive"]
    reason: str
    """For the user, in a sentence or two. If certified, name the values at which the statement fails."""
    contradictory_context: bool = False
    """Whether the hypotheses or axioms contradict each other."""
    code_at_fault: tuple[str, ...] = ()
    """Executable definitions of the file that are wrong, if it is they and not the statement."""


_CERTIFIED = Ruling(ruling="certified", reason="The verifier accepted a proof of the negation.")


@dataclass(frozen=True)
class Inquiry(Generic[Kept]):
    ruling: Ruling
    counterexample: Counterexample | None
    """Confirmed only if the gate accepted a proof of the exact negation."""
    fact: Kept | None
    """The missing fact, if it was proved after all."""


async def falsify(
    models: Models,
    name: str,
    goal: Goal,
    claim: Diagnosis,
    opaque_symbols: Sequence[str],
    check_lemmas: Callable[[Snapshot], Awaitable[Kept | Rejected | Unknown]],
) -> Inquiry[Kept]:
    said = diagnosis_text(claim)
    sources: dict[str, str] = {}

    def added(after: Snapshot) -> str:
        names = {*goal.proved, *(declaration.name for declaration in goal.added_in(after))}
        return "\n\n".join(d.span.of(after[d.path]) for d in goal.declarations(after) if d.name in names)

    async def negate() -> str | GiveUp:
        try:
            negation = await goal.verifier.negation(goal.snapshot, goal.target)
        except CannotRun as error:
            return GiveUp(summary=str(error), outcome=Cause.BLOCKED, scope=Scope.LOCAL)
        permit = Permit(Change.NEGATION, goal.targets[:1], frozenset({negation.target.declaration.name}))

        async def accept(after: Snapshot) -> str | Rejected | Unknown:
            verdict = await goal.verifier.gate(goal.snapshot, after, permit)
            return added(after) if isinstance(verdict, Accepted) else verdict

        opposite = replace(goal, snapshot=negation.snapshot, targets=(negation.target,), offered=(), hint="")
        bench, task = Bench(opposite, accept), "falsifier_negation"
        return await prove(
            models, f"{name}/negation", bench, task, role="falsifier", allowance=_ALLOWANCE, claim=said
        )

    async def write(kind: str) -> Kept | GiveUp:
        async def accept(after: Snapshot) -> Kept | Rejected | Unknown:
            sources[kind] = added(after)
            return await check_lemmas(after)

        bench, task = Bench(goal, accept, lemmas_only=True), f"falsifier_{kind}"
        values: dict[str, Any] = {"claim": said, "symbols": opaque_symbols}
        return await prove(
            models, f"{name}/{kind}", bench, task, role="falsifier", allowance=_ALLOWANCE, **values
        )

    lines: dict[str, Awaitable[object]] = {}
    if claim.cause is Cause.SUSPECTED_FALSE or claim.witness:
        lines["negation"] = negate()
        if opaque_symbols:
            lines["countermodel"] = write("countermodel")
    if claim.cause is not Cause.SUSPECTED_FALSE:
        lines["fact"] = write("fact")
    ends = dict(zip(lines, await asyncio.gather(*lines.values(), return_exceptions=True), strict=True))
    certificate = end if isinstance(end := ends.get("negation"), str) else ""
    for end in ends.values():
        # A certificate stands even if the budget or the provider cut the other lines short.
        if isinstance(end, BaseException) and not (certificate and isinstance(end, CannotRun)):
            raise end
    failures = {kind: _failure(end) for kind, end in ends.items() if isinstance(end, GiveUp | BaseException)}
    checked = {kind: sources.get(kind, certificate) for kind in ends if kind not in failures}
    try:
        ruling = await _rule(models, f"{name}/judge", goal, said, checked, failures)
    except CannotRun:
        if not certificate:
            raise
        ruling = _CERTIFIED
    # Only the gate certifies, and no model overrules it.
    if bool(certificate) != (ruling.ruling == "certified"):
        ruling = _CERTIFIED if certificate else ruling.model_copy(update={"ruling": "inconclusive"})
    example = None
    if certificate or ("countermodel" in checked and ruling.ruling != "overturned"):
        declarations, own = goal.declarations(), goal.target.declaration
        code = {d.name for d in declarations if not d.is_proof} & reached(declarations, [own.name])
        example = Counterexample(
            Subject.STATEMENT,
            bool(certificate),
            (),
            claim=own.statement.of(goal.text),
            code=tuple(name for name in ruling.code_at_fault if name in code),
            certificate=certificate or checked["countermodel"],
        )
    return Inquiry(ruling, example, ends["fact"] if "fact" in checked else None)  # type: ignore[arg-type]


def _failure(end: GiveUp | BaseException) -> str:
    return diagnosis_text(end.diagnosis()) if isinstance(end, GiveUp) else str(end)


async def _rule(
    models: Models, name: str, goal: Goal, claim: str, checked: dict[str, str], failures: dict[str, str]
) -> Ruling:
    tools = [answer_tool("rule", Ruling)]
    judge = Conversation(models, name, "judge", goal.instructions("falsity_judge"), tools, subject=goal.name)
    brief = await asyncio.to_thread(goal.brief)
    return await judge.ask(
        prompt(
            "falsity_judge_task", name=goal.name, brief=brief, claim=claim, checked=checked, failures=failures
        )
    )
