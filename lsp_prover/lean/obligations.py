"""Asks Lean what each placeholder stands for, and what else is wrong with the file."""

import asyncio
import re
from bisect import bisect_left
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.obligation import Obligation, Problem, Role, Survey
from lsp_prover.core.text import Span, line_number
from lsp_prover.lean.digests import digest
from lsp_prover.lean.errors import Crashed, NotReached, ProbeFailed, TimedOut
from lsp_prover.lean.pool import Pool
from lsp_prover.lean.project import project_of
from lsp_prover.lean.scanner import SUMMARIES, block_of, scan
from lsp_prover.lean.worker import Document, Message

Surveys = OrderedDict[tuple[Path, str], tuple[Survey, Document]]
"""The latest results, each with the worker that knows whether its imports have changed since."""

_REMEMBERED = 8
_USES_SORRY = re.compile(r"declaration uses .sorry")


async def obligations(pool: Pool, path: Path, text: str, remembered: Surveys) -> Survey:
    if (known := remembered.get((path, text))) and known[1].has_fresh_imports:
        return known[0]
    holes = await asyncio.to_thread(scan, path, text)
    seconds = pool.settings.check_timeout
    await pool.prepare(project_of(path))
    for is_last_try in (False, True):
        try:
            deadline = Deadline.after(seconds)
            async with pool.open(path, text, deadline) as document:
                survey = await _survey(document, path, holes, deadline)
            break
        except TimedOut:
            advice = "Look for a proof that does not end, or raise `check_timeout`."
            raise CannotRun(
                "timeout", f"Lean did not finish {path} in {seconds:g} seconds. {advice}"
            ) from None
        except Crashed as crash:
            # A warm worker may have died of something other than this text.
            if is_last_try or document.version == 1:
                raise CannotRun("crashed", f"{path} was not checked. {crash}") from None
    remembered[path, text] = survey, document
    if len(remembered) > _REMEMBERED:
        remembered.popitem(last=False)
    return survey


def why_not_reached(text: str, hole: Obligation, messages: Sequence[Message]) -> str:
    block = block_of(text, hole.declaration)
    errors = [m for m in messages if m.severity == "error" and m.span.start <= block.end]
    # Unsolved goals are what an error leaves behind, and not its cause.
    own = sorted((m for m in errors if m.span.end >= block.start), key=lambda m: "unsolved goals" in m.text)
    culprit = next(iter(own or errors[-1:]), None)
    if culprit is None:
        return "Lean gives no goal for this placeholder. Put it where a tactic or a term can stand."
    line, summary = line_number(text, culprit.span.start), culprit.text.strip().partition("\n")[0]
    return f"Lean does not reach this hole. Fix the error on line {line} first: {summary}"


async def _survey(document: Document, path: Path, holes: Sequence[Obligation], deadline: Deadline) -> Survey:
    text, messages = document.text, await document.messages(deadline)
    errors = [message for message in messages if message.severity == "error"]
    warnings = [message for message in messages if _USES_SORRY.match(message.text)]
    described = [await _described(document, hole, deadline) for hole in holes]
    with_goals = {hole.declaration.name for hole in described if hole}
    found = []
    for hole, confirmed in zip(holes, described, strict=True):
        block = block_of(text, hole.declaration)
        is_unexplained = hole.declaration.name not in with_goals and (
            _any_within(warnings, block) or "warn.sorry" in text
        )
        if confirmed:
            found.append(confirmed)
        elif (
            is_unexplained
            or any(error.span.touches(block) for error in errors)
            or _is_swallowed(errors, hole)
        ):
            found.append(replace(hole, explanation=why_not_reached(text, hole, messages)))
        # Otherwise the placeholder is never run, as in `first | omega | sorry`.
    problems = [Problem(path, error.span, error.text) for error in errors]
    problems += _hidden_sorries(path, text, found, errors, warnings)
    return Survey(tuple(found), tuple(sorted(problems, key=lambda problem: problem.span)))


async def _described(document: Document, hole: Obligation, deadline: Deadline) -> Obligation | None:
    try:
        goals = await document.at_each_goal(hole.span.start, "hole.describe", {}, deadline)
    except NotReached:
        return None
    except (ProbeFailed, CannotRun):
        return await _described_without_probe(document, hole, deadline)
    role = next((Role(goal["role"]) for goal in goals if goal["role"] != "proof"), Role.PROOF)
    if role is Role.CODE and hole.role is Role.SPECIFICATION:
        role = Role.SPECIFICATION
    shown = "\n\n".join(dict.fromkeys(goal["goal"] for goal in goals))
    fingerprint = digest(*(goal["meaning"] for goal in goals))
    return replace(hole, role=role, summary=SUMMARIES[role], goal=shown, fingerprint=fingerprint)


async def _described_without_probe(
    document: Document, hole: Obligation, deadline: Deadline
) -> Obligation | None:
    goal = await document.plain_goal(hole.span.start, deadline)
    return replace(hole, goal=goal, fingerprint=digest(*goal.split())) if goal else None


def _is_swallowed(errors: Sequence[Message], hole: Obligation) -> bool:
    """After a syntax error Lean skips text until it finds a command that it can read."""
    return any(error.span.start < hole.span.start and "expected" in error.text for error in errors)


def _hidden_sorries(
    path: Path, text: str, holes: Sequence[Obligation], errors: Sequence[Message], warnings: Sequence[Message]
) -> list[Problem]:
    """Lean's warnings for declarations with no placeholder, which use `stop`, `sorryAx` or a macro."""
    blocks = sorted({block_of(text, hole.declaration) for hole in holes})
    hidden = []
    for warning in warnings:
        at = bisect_left(blocks, warning.span.start, key=lambda block: block.end)
        # An error leaves a `sorry` behind, which can show up in the declarations that follow.
        if not (at < len(blocks) and blocks[at].touches(warning.span)) and not errors:
            said = (
                "This declaration is unfinished, but has no `sorry` in its text. Write one where the gap is."
            )
            hidden.append(Problem(path, warning.span, said))
    return hidden


def _any_within(messages: Sequence[Message], span: Span) -> bool:
    at = bisect_left(messages, span.start, key=lambda message: message.span.start)
    return at < len(messages) and messages[at].span.start <= span.end
