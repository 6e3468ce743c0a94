"""The implementer: a coder writes or repairs code, which must pass the gate, the tests and then a judge."""

import asyncio
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import Field

from lsp_prover.agents.conversation import Allowance, Arguments, Conversation, Done, Tool, answer_tool
from lsp_prover.agents.goal import Goal
from lsp_prover.agents.lookups import described, lookups, refusal, refute_each, tested
from lsp_prover.agents.prompting import prompt
from lsp_prover.agents.reports import GiveUp
from lsp_prover.core.candidate import Accepted, Change, Draft, Permit
from lsp_prover.core.obligation import Obligation, Role, reached
from lsp_prover.core.outcome import Counterexample, Subject
from lsp_prover.core.text import Edit, Snapshot
from lsp_prover.models.calls import Models

_ALLOWANCE = Allowance(turns=14, share=0.3)
_MOST_ORACLES = 8


class WriteCode(Arguments):
    """Fills the hole. The code is compiled, tested against what is stated about it, and judged."""

    code: str = Field(min_length=1)
    """What the language guide says a draft's `proof` is, but for code."""
    helpers: str = ""
    """New definitions, to stand above."""


class Rewritten(Arguments):
    name: str
    source: str
    """The whole declaration from its keyword on, with its signature and contract unchanged."""


class Rewrite(Arguments):
    """Replaces declarations. The code is compiled, tested against what is stated about it, and judged."""

    declarations: tuple[Rewritten, ...] = Field(min_length=1)


class CodeVerdict(Arguments):
    """Gives your verdict."""

    accept: bool
    reason: str
    """If you reject: the input that goes wrong, or the requirement that is missed."""


@dataclass(frozen=True)
class Code:
    after: Snapshot
    permit: Permit
    """The one under which it passed the gate."""
    obligations: tuple[Obligation, ...]
    """What is now left to prove about it."""
    verdict: str


async def write_code(models: Models, name: str, goal: Goal) -> Code | GiveUp:
    permit = Permit(Change.CODE, goal.targets, frozenset({goal.target.declaration.name}))

    async def write(given: WriteCode) -> str | Done[Code]:
        candidate = goal.verifier.compose(goal.snapshot, goal.target, Draft(given.code, given.helpers))
        return await _examine(models, name, goal, goal.snapshot.apply(candidate.edits), permit)

    return await _code(models, name, goal, Tool("write_code", WriteCode, write), permit, "")


async def repair_code(
    models: Models, name: str, goal: Goal, example: Counterexample, guidance: str = ""
) -> Code | GiveUp:
    permit = Permit(Change.REPAIR, goal.targets, frozenset(example.code))
    declarations = {declaration.name: declaration for declaration in goal.declarations()}

    async def rewrite(given: Rewrite) -> str | Done[Code]:
        edits = []
        for named, source in {new.name: new.source for new in given.declarations}.items():
            if (old := declarations.get(named)) is None:
                return f"The file has no `{named}`. You may change: {', '.join(example.code)}."
            edits.append(Edit(old.path, replace(old.span, start=old.statement.start), source.strip()))
        return await _examine(models, name, goal, goal.snapshot.apply(edits), permit)

    fault = "\n".join(filter(None, [f"In `{goal.name}`, {described(example)}", example.claim, guidance]))
    return await _code(models, name, goal, Tool("rewrite", Rewrite, rewrite), permit, fault)


async def _code(
    models: Models, name: str, goal: Goal, tool: Tool[Any, Code], permit: Permit, fault: str
) -> Code | GiveUp:
    tools: list[Tool[Any, Any]] = [tool, *lookups(goal)[:3], answer_tool("give_up", GiveUp)]
    coder: Conversation[Code | GiveUp] = Conversation(
        models, f"{name}/coder", "implementer", goal.instructions("coder"), tools, subject=goal.name
    )
    brief = await asyncio.to_thread(_with_users(goal, permit).brief)
    task = prompt("coder_task", brief=brief, fault=fault, names=sorted(permit.names))
    return await coder.ask(task, _ALLOWANCE)


async def _examine(
    models: Models, name: str, goal: Goal, after: Snapshot, permit: Permit
) -> str | Done[Code]:
    path = goal.target.declaration.path
    if not isinstance(verdict := await goal.verifier.gate(goal.snapshot, after, permit), Accepted):
        return refusal(verdict)
    declarations = goal.declarations(after)
    about = [
        hole
        for hole in (await goal.verifier.obligations(after, path)).obligations
        if hole.role is Role.PROOF and permit.names & reached(declarations, [hole.declaration.name])
    ]
    tests = list(zip(about, await refute_each(goal, after, about[:_MOST_ORACLES]), strict=False))
    results = [f"`{hole.declaration.name}`: {tested(found)}" for hole, found in tests]
    if any(_blames_code(found.counterexample) for _, found in tests):
        return "The code fails a test.\n" + "\n".join(results)
    written = [d for d in declarations if d.name in permit.names]
    source = "\n\n".join(d.span.of(after[path]) for d in [*goal.added_in(after), *written])
    # Terms are evaluated where the last obligation stands, since the code is in scope there.
    tools = lookups(replace(goal, snapshot=after, targets=tuple(about[-1:])))[1:3] if about else []
    judge: Conversation[CodeVerdict] = Conversation(
        models,
        f"{name}/judge-{hashlib.sha256(source.encode()).hexdigest()[:8]}",
        "judge",
        goal.instructions("code_judge"),
        [answer_tool("verdict", CodeVerdict), *tools],
        subject=goal.name,
    )
    brief = await asyncio.to_thread(_with_users(goal, permit).brief)
    ruling = await judge.ask(
        prompt(
            "code_judge_task",
            name=", ".join(sorted(permit.names)),
            brief=brief,
            source=source,
            results=results,
        )
    )
    if not ruling.accept:
        return f"The judge rejects the code: {ruling.reason}"
    return Done(Code(after, permit, tuple(about), ruling.reason))


def _blames_code(example: Counterexample | None) -> bool:
    return example is not None and example.confirmed and example.subject is Subject.STATEMENT


def _with_users(goal: Goal, permit: Permit) -> Goal:
    """What is stated about the code is its specification, so the excerpt must hold it."""
    users: Sequence[str] = [d.name for d in goal.declarations() if d.mentions & permit.names]
    return replace(goal, also=(*permit.names, *users[:_MOST_ORACLES]))
