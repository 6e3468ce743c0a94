"""Tries candidates, each on its whole declaration and from the state just above it.

The user's file is elaborated once, however many candidates there are. A candidate runs only as far as it is
plain proof. One that hangs or crashes Lean costs the others some time, and no more.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lsp_prover.core.candidate import Candidate, Feedback
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.obligation import Obligation
from lsp_prover.core.positions import LineIndex
from lsp_prover.core.text import Edit, Snapshot, Span, apply_edits, line_end, line_start
from lsp_prover.lean.allow_list import Fact, Policy, open_policy, proof_policy, refusal_in
from lsp_prover.lean.commands import commands
from lsp_prover.lean.errors import Crashed, LeanFailure, ProbeFailed, TimedOut
from lsp_prover.lean.pool import Pool
from lsp_prover.lean.scanner import block_of
from lsp_prover.lean.tokens import read_tokens
from lsp_prover.lean.worker import Document

_PATIENCE_SECONDS = 1.0
"""After this a candidate goes on running, but no longer holds up the next."""
_LONGEST_MESSAGE = 3000
_UNSOLVED = "unsolved goals\n"


@dataclass(frozen=True)
class Said:
    offset: int
    text: str


@dataclass(frozen=True)
class Ran:
    """What some commands showed. Offsets are in their own text."""

    errors: tuple[Said, ...]
    remarks: tuple[Said, ...]
    goals: tuple[Said, ...]
    """Those of the placeholders."""
    facts: tuple[Fact, ...]


async def attempt(
    pool: Pool, snapshot: Snapshot, target: Obligation, candidates: Sequence[Candidate], deadline: Deadline
) -> list[Feedback]:
    text = snapshot[target.path]
    block = await asyncio.to_thread(block_of, text, target.declaration)
    results: dict[int, Feedback] = {}

    async def try_all(indices: Sequence[int], lanes: int) -> None:
        async with pool.open(target.path, text, deadline, upto=block.end) as document:
            trials, free = _Trials(document, text, target, deadline), asyncio.Semaphore(lanes)

            async def try_one(index: int) -> None:
                async with free:
                    task = group.create_task(trials.feedback(candidates[index]))
                    await asyncio.wait([task], timeout=_PATIENCE_SECONDS)
                feedback = await task
                if not document.connection.ended or len(indices) == 1:
                    results[index] = feedback

            await document.ready(block.start, deadline)
            async with asyncio.TaskGroup() as group:
                for index in indices:
                    group.create_task(try_one(index))

    async def settle(indices: Sequence[int]) -> None:
        """After a crash, halves what is left until the culprit is alone."""
        try:
            await try_all(indices, pool.settings.workers + 1)
        except LeanFailure as failure:
            results.update(dict.fromkeys(indices, Feedback(False, (str(failure),))))
        left = [index for index in indices if index not in results]
        for half in filter(None, (left[: len(left) // 2], left[len(left) // 2 :])):
            await settle(half)

    if candidates:
        await settle(range(len(candidates)))
    return [results[index] for index in range(len(candidates))]


async def run_commands(document: Document, offset: int, text: str, policy: Policy, deadline: Deadline) -> Ran:
    """Raises `ProbeFailed`, for `refusal_in` to read, at a command that the policy does not let through."""
    answer = await document.at_command(offset, "attempt.run", {"text": text, "policy": policy}, deadline)
    lines = LineIndex(text)

    def said(item: dict[str, Any]) -> Said:
        return Said(lines.offset(item["position"]["line"] - 1, item["position"]["column"]), item["text"])

    return Ran(
        tuple(said(message) for message in answer["messages"] if message["severity"] == "error"),
        tuple(said(message) for message in answer["messages"] if message["severity"] != "error"),
        tuple(map(said, answer["goals"])),
        tuple(Fact(**fact) for fact in answer["facts"]),
    )


def explained(failure: LeanFailure) -> str:
    refused = refusal_in(str(failure))
    return f"Not run: {refused.reason}" if refused else str(failure)


class _Trials:
    def __init__(self, document: Document, text: str, target: Obligation, deadline: Deadline) -> None:
        self._document, self._text, self._target, self._deadline = document, text, target, deadline
        self._block = block_of(text, target.declaration)
        self._originals: dict[Span, Ran] = {}

    async def feedback(self, candidate: Candidate) -> Feedback:
        if any(edit.path != self._target.path for edit in candidate.edits):
            return Feedback(False, ("Not run: a proof may change only the file of its goal.",))
        if not all(_ends_cleanly(edit.text) for edit in candidate.edits):
            return Feedback(False, ("Not run: a comment, string or quoted name is not closed.",))
        try:
            return await self._feedback(sorted(candidate.edits, key=lambda edit: edit.span))
        except TimedOut:
            return Feedback(False, ("Lean did not finish this in time, which says nothing about the proof.",))
        except (Crashed, ProbeFailed) as failure:
            return Feedback(False, (explained(failure),))

    async def _feedback(self, edits: Sequence[Edit]) -> Feedback:
        region = self._region(edits)
        text, added = self._excerpt(region, edits)
        try:
            ran = await self._run(region, text, proof_policy())
        except ProbeFailed:
            # What the user wrote in the declaration may be what was refused.
            ran = await self._run(region, text, proof_policy((await self._original(region)).facts))

        def is_added(said: Said) -> bool:
            return any(span.start <= said.offset <= span.end for span in added)

        errors = list(ran.errors)
        if not all(map(is_added, errors)):
            known = {error.text for error in (await self._original(region)).errors}
            new = [error for error in errors if is_added(error) or error.text not in known]
            errors = new or errors  # An old error may be what kept Lean from reaching the hole.
        goals = [goal.text for goal in ran.goals if is_added(goal)]
        for error in errors:
            if error.text.startswith(_UNSOLVED):
                goals += error.text.removeprefix(_UNSOLVED).split("\n\n")
        messages = [_located(text, error) for error in errors]
        if not any(edit.span.contains(self._target.span) for edit in edits):
            goals.append(self._target.goal)
        elif not (errors or ran.goals) and any("declaration uses" in each.text for each in ran.remarks):
            messages.append("The proof is unfinished: one of its tactics or terms admits the goal.")
        return Feedback(not (messages or goals), tuple(messages), tuple(filter(None, dict.fromkeys(goals))))

    def _region(self, edits: Sequence[Edit]) -> Span:
        """The target's block, with any other command that the edits touch and all between."""
        start = min([self._block.start, *(edit.span.start for edit in edits)])
        end = max([self._block.end, *(edit.span.end for edit in edits)])
        if Span(start, end) != self._block:
            for command in commands(self._text):
                if command.span.start < end and start < command.span.end:
                    start, end = min(start, command.span.start), max(end, command.span.end)
        return Span(start, end)

    def _excerpt(self, region: Span, edits: Sequence[Edit]) -> tuple[str, list[Span]]:
        """The region with the edits made, in its own columns, and where the edits are in it."""
        margin = " " * (region.start - line_start(self._text, region.start))
        shift, added = len(margin) - region.start, []
        moved = [Edit(edit.path, edit.span.shifted(shift), edit.text) for edit in edits]
        for edit in edits:
            added.append(Span(edit.span.start, edit.span.start + len(edit.text)).shifted(shift))
            shift += len(edit.text) - (edit.span.end - edit.span.start)
        return apply_edits(margin + region.of(self._text), moved), added

    async def _original(self, region: Span) -> Ran:
        if region not in self._originals:
            self._originals[region] = await self._run(region, self._excerpt(region, ())[0], open_policy())
        return self._originals[region]

    async def _run(self, region: Span, text: str, policy: Policy) -> Ran:
        return await run_commands(self._document, region.start, text, policy, self._deadline)


def _ends_cleanly(text: str) -> bool:
    *_, last = [None, *read_tokens(f"{text}\n.")]
    return last is not None and last.start > len(text)


def _located(text: str, error: Said) -> str:
    line = text[line_start(text, error.offset) : line_end(text, error.offset)].strip()
    message = error.text if len(error.text) <= _LONGEST_MESSAGE else f"{error.text[:_LONGEST_MESSAGE]} …"
    return f"At `{line[:120]}`:\n{message}"
