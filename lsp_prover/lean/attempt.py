"""Tries candidates from states that Lean has saved, so that the user's file is elaborated only once.

A candidate that only fills the hole runs on the hole's goal. Any other runs with its whole declaration, from
the state just above it. Either runs only as far as it is plain proof. One that hangs or crashes Lean costs
the others some time, and no more.
"""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lsp_prover.core.candidate import Candidate, Feedback
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.obligation import Obligation, Role
from lsp_prover.core.positions import LineIndex
from lsp_prover.core.text import Edit, Snapshot, Span, apply_edits, line_at, line_start
from lsp_prover.lean.allow_list import Fact, Policy, open_policy, proof_policy, refusal_in
from lsp_prover.lean.commands import commands
from lsp_prover.lean.errors import Crashed, LeanFailure, ProbeFailed, TimedOut
from lsp_prover.lean.layout import tactic_starts
from lsp_prover.lean.pool import Pool
from lsp_prover.lean.scanner import block_of, declarations, written_at
from lsp_prover.lean.tokens import read_tokens
from lsp_prover.lean.worker import Document

_PATIENCE_SECONDS = 1.0
"""After this a candidate goes on running, but no longer holds up the next."""
_LARGEST_BATCH = 16
_LONGEST_MESSAGE = 3000
_UNSOLVED = "unsolved goals\n"
_PLACEHOLDER = re.compile(r"\b(sorry|admit|stop)\b")
_POLICY = proof_policy()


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
            # This waits for the text above, and raises what would stop every candidate.
            await run_commands(document, block.start, "", _POLICY, deadline)
            trials = _Trials(document, text, target, deadline, lanes)

            async def try_whole(index: int) -> None:
                feedback = await trials.with_declaration(candidates[index])
                if not document.connection.ended or len(indices) == 1:
                    results[index] = feedback

            async def try_batch(batch: Sequence[int]) -> None:
                known = await trials.at_hole({index: candidates[index] for index in batch})
                results.update(known)
                for index in (index for index in batch if index not in known):
                    group.create_task(try_whole(index))

            size = min(_LARGEST_BATCH, -(-len(indices) // lanes))
            async with asyncio.TaskGroup() as group:
                for start in range(0, len(indices), size):
                    group.create_task(try_batch(indices[start : start + size]))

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
    return _ran(text, answer)


def _ran(text: str, answer: dict[str, Any]) -> Ran:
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
    def __init__(
        self, document: Document, text: str, target: Obligation, deadline: Deadline, lanes: int
    ) -> None:
        self._lanes = asyncio.Semaphore(lanes)
        self._document, self._text, self._target, self._deadline = document, text, target, deadline
        self._block = block_of(text, target.declaration)
        command = written_at(target.path, text, target.span.start).command
        self._is_tactic = target.span.start in (
            command.tokens[index].start for index in tactic_starts(command)
        )
        self._originals: dict[Span, Ran] = {}

    async def at_hole(self, candidates: Mapping[int, Candidate]) -> dict[int, Feedback]:
        """Leaves out those of which the goal alone does not tell, and all of them if one takes too long."""
        async with self._lane():
            proofs = {}
            for index, candidate in candidates.items():
                if self._target.role is Role.PROOF and self._only_fills_hole(candidate):
                    declaration, (added,) = self._excerpt(self._block, candidate.edits)
                    margin = " " * (added.start - line_start(declaration, added.start))
                    proofs[index] = {"text": margin + added.of(declaration), "declaration": declaration}
            if not proofs:
                return {}
            request = {"proofs": list(proofs.values()), "isTactic": self._is_tactic, "policy": _POLICY}
            limit = self._deadline.within(self._deadline.remaining / (3 if len(proofs) > 1 else 1))
            try:
                by_goal = await self._document.at_each_goal(
                    self._target.span.start, "attempt.hole", request, limit
                )
            except LeanFailure:
                return {}
        found = {}
        for (index, proof), answers in zip(proofs.items(), zip(*by_goal, strict=True), strict=True):
            if None not in answers:
                errors = [error for answer in answers for error in _ran(proof["text"], answer).errors]
                messages = tuple(_located(proof["text"], error) for error in errors)
                found[index] = Feedback(not errors, messages, tuple(_unsolved(errors)))
        return found

    async def with_declaration(self, candidate: Candidate) -> Feedback:
        if any(edit.path != self._target.path for edit in candidate.edits):
            return Feedback(False, ("Not run: a proof may change only the file of its goal.",))
        if not all(_ends_cleanly(edit.text) for edit in candidate.edits):
            return Feedback(False, ("Not run: a comment, string or quoted name is not closed.",))
        try:
            async with self._lane():
                return await self._feedback(sorted(candidate.edits, key=lambda edit: edit.span))
        except TimedOut:
            return Feedback(False, ("Lean did not finish this in time, which says nothing about the proof.",))
        except (Crashed, ProbeFailed) as failure:
            return Feedback(False, (explained(failure),))

    async def _feedback(self, edits: Sequence[Edit]) -> Feedback:
        region = self._region(edits)
        text, added = self._excerpt(region, edits)
        try:
            ran = await self._run(region, text, _POLICY)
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
        goals = [self._placed(text, goal) for goal in ran.goals if is_added(goal)] + _unsolved(errors)
        messages = [_located(text, error) for error in errors]
        if not any(edit.span.contains(self._target.span) for edit in edits):
            goals.append(self._target.goal)
        elif not (errors or ran.goals) and any("declaration uses" in each.text for each in ran.remarks):
            messages.append("The proof is unfinished: one of its tactics or terms admits the goal.")
        return Feedback(not (messages or goals), tuple(messages), tuple(filter(None, dict.fromkeys(goals))))

    @contextlib.asynccontextmanager
    async def _lane(self) -> AsyncIterator[None]:
        await self._lanes.acquire()
        with contextlib.ExitStack() as held:
            held.callback(self._lanes.release)
            held.callback(asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, held.close).cancel)
            yield

    def _only_fills_hole(self, candidate: Candidate) -> bool:
        hole, edits = self._target.span, candidate.edits
        return (
            [(edit.path, edit.span.end) for edit in edits] == [(self._target.path, hole.end)]
            and edits[0].span.of(self._text).strip() == hole.of(self._text)
            and not _PLACEHOLDER.search(edits[0].text)
        )

    def _placed(self, text: str, goal: Said) -> str:
        """A goal, under the name of the helper that it is in, if it is in one."""
        helpers = declarations(self._target.path, text)[:-1]
        owner = next((each for each in helpers if each.span.end > goal.offset), None)
        return f"-- In `{owner.name}`:\n{goal.text}" if owner else goal.text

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


def _unsolved(errors: Sequence[Said]) -> list[str]:
    lists = (error.text.removeprefix(_UNSOLVED) for error in errors if error.text.startswith(_UNSOLVED))
    return [goal for goals in lists for goal in goals.split("\n\n")]


def _ends_cleanly(text: str) -> bool:
    *_, last = [None, *read_tokens(f"{text}\n.")]
    return last is not None and last.start > len(text)


def _located(text: str, error: Said) -> str:
    line = line_at(text, error.offset).strip()
    message = error.text if len(error.text) <= _LONGEST_MESSAGE else f"{error.text[:_LONGEST_MESSAGE]} …"
    place = "At the end of the proof that begins" if error.text.startswith(_UNSOLVED) else "At"
    return f"{place} `{line[:120]}`:\n{message}"
