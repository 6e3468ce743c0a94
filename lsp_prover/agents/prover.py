"""The prover: it works on one draft until the caller accepts it, or ends with a diagnosis.

The translator and the falsifier are this same loop, with other instructions and another test for acceptance.
"""

import asyncio
import difflib
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import Field

from lsp_prover.agents.conversation import Allowance, Arguments, Conversation, Done, Tool, answer_tool
from lsp_prover.agents.goal import Goal
from lsp_prover.agents.lookups import lookups, refusal, vet_scaffold
from lsp_prover.agents.prompting import clipped, fenced, prompt
from lsp_prover.agents.reports import GiveUp, Report
from lsp_prover.core.candidate import Accepted, Candidate, Draft, Feedback, Rejected, Unknown
from lsp_prover.core.drift import Drift
from lsp_prover.core.obligation import Obligation
from lsp_prover.core.outcome import Cause, Diagnosis, Scope
from lsp_prover.core.settings import AgentRole
from lsp_prover.core.text import Snapshot
from lsp_prover.models.calls import Models
from lsp_prover.models.failures import Unusable

T = TypeVar("T")

ALLOWANCE = Allowance(turns=24, share=0.3)
_MOST_SEARCHES = 6
_EMPTY = Draft("")


class Submit(Arguments):
    """Makes this your draft and shows its errors and open goals. A finished proof ends the task."""

    proof: str | None = None
    helpers: str | None = None
    """New declarations, to stand above the target. Leave either field out to keep the draft's."""


class EditDraft(Arguments):
    """Replaces one piece of the draft's proof or helpers, and checks the result as `submit` does."""

    old: str = Field(min_length=1)
    """Must occur exactly once."""
    new: str


class Check(Arguments):
    """Tries several proofs with the draft's helpers, and keeps the draft. One that works ends the task."""

    proofs: tuple[str, ...] = Field(min_length=1, max_length=12)


class Automate(Submit):
    """Makes this your draft, and runs the automatic search on each goal that it leaves open, in helpers too.
    It unfolds, splits cases, tries induction and finds lemmas. If it closes all, the task ends."""


@dataclass
class Bench(Generic[T]):
    """One attempt, which others may look at while it runs."""

    goal: Goal
    accept: Callable[[Snapshot], Awaitable[T | Rejected | Unknown]]
    lemmas_only: bool = False
    """Whether the task is to write helpers, and leave the target open."""
    on_report: Callable[[Report], Awaitable[str]] | None = None
    draft: Draft = _EMPTY
    goals: tuple[str, ...] = ()
    """What the draft left open when it was last checked."""

    def take(self, given: Submit) -> None:
        proof = self.draft.proof if given.proof is None else given.proof
        helpers = self.draft.helpers if given.helpers is None else given.helpers
        self.draft = Draft("" if self.lemmas_only else proof, helpers)

    def change(self, given: EditDraft) -> str:
        """Says what is wrong, if the edit cannot be made."""
        parts = self.draft.proof, self.draft.helpers
        if (count := sum(part.count(given.old) for part in parts)) != 1:
            return f"`old` occurs {count} times in the draft, which is:\n{self.shown()}"
        self.draft = Draft(*(part.replace(given.old, given.new) for part in parts))
        return ""

    def shown(self) -> str:
        parts = {"helpers": self.draft.helpers, "proof": self.draft.proof}
        return "\n".join(f"{name}:\n{fenced(text)}" for name, text in parts.items() if text) or "(empty)"

    def compose(self, draft: Draft) -> Candidate:
        return self.goal.verifier.compose(self.goal.snapshot, self.goal.target, draft)

    async def submit(self, given: Submit) -> str | Done[T]:
        self.take(given)
        return await self._try([self.draft])

    async def edit(self, given: EditDraft) -> str | Done[T]:
        return self.change(given) or await self._try([self.draft])

    async def check(self, given: Check) -> str | Done[T]:
        return await self._try([Draft(proof, self.draft.helpers) for proof in given.proofs])

    async def read_words(self, text: str) -> str | Done[T] | None:
        """Small models often write the proof in their reply instead of calling a tool."""
        blocks = re.findall(r"```[^\n]*\n(.*?)```", text, re.DOTALL)
        return await self.submit(Submit(proof=blocks[-1])) if blocks else None

    async def automate(self, given: Automate) -> str | Done[T]:
        self.take(given)
        goal, path = self.goal, self.goal.target.declaration.path
        drafted = goal.snapshot.apply(self.compose(self.draft).edits)
        if not isinstance(verdict := await vet_scaffold(goal, drafted), Accepted):
            return f"The search needs a draft with open goals and no other error. {refusal(verdict)}"
        holes = await self._own_holes(drafted)
        said, edits = [], []
        for hole in holes[:_MOST_SEARCHES]:
            found = await goal.verifier.search(drafted, hole, goal.search_deadline, frozenset())
            place = f"In `{hole.declaration.name}`"
            place += "," if hole.shares_job else f", for\n{fenced(clipped(hole.goal, 1000))}"
            if isinstance(found, Diagnosis):
                said.append(
                    f"{place}\nnothing was found. {prompt('prover_search', d=found, known=[hole.goal])}"
                )
                continue
            edits.append(found.edits)
            old, new = (text.split("\n") for text in (drafted[path], drafted.apply(found.edits)[path]))
            diff = "\n".join(list(difflib.unified_diff(old, new, n=0, lineterm=""))[3:])
            said.append(f"{place}\nthis works:\n{fenced(diff, 'diff')}")
        if len(edits) == len(holes):
            result = await self._finish(drafted.apply(edit for some in edits for edit in some))
            if isinstance(result, Done):
                return result
            said.append(result)
        elif edits:
            said.append("The draft is unchanged. No need to copy these in: `automate` will find them again.")
        if untried := len(holes[_MOST_SEARCHES:]):
            said.append(f"{untried} more goals were not tried.")
        return "\n\n".join(said)

    async def _own_holes(self, drafted: Snapshot) -> list[Obligation]:
        """What the draft leaves open, one for each job, without the user's other holes."""
        goal, path = self.goal, self.goal.target.declaration.path
        drift = await asyncio.to_thread(Drift, goal.text, drafted[path])
        holes = goal.verifier.scan(path, goal.text)
        others = {drift.follow(hole.span) for hole in holes if hole.span != goal.target.span}
        names = {added.name for added in goal.added_in(drafted)}
        names |= set() if self.lemmas_only else {goal.target.declaration.name}
        own: dict[object, Obligation] = {}
        for hole in (await goal.verifier.obligations(drafted, path)).obligations:
            if hole.declaration.name in names and (hole.shares_job or hole.span not in others):
                own.setdefault(hole.declaration.name if hole.shares_job else hole.span, hole)
        return list(own.values())

    async def _try(self, drafts: Sequence[Draft]) -> str | Done[T]:
        goal, candidates = self.goal, await asyncio.to_thread(list, map(self.compose, drafts))
        if self.lemmas_only:
            return await self._finish(goal.snapshot.apply(candidates[0].edits))
        feedbacks = await goal.verifier.attempt(goal.snapshot, goal.target, candidates, goal.check_deadline)
        said: list[str] = []
        for draft, candidate, feedback in zip(drafts, candidates, feedbacks, strict=True):
            if draft is self.draft:
                self.goals = feedback.goals
            if feedback.closed:
                result = await self._finish(goal.snapshot.apply(candidate.edits))
            else:
                result = _feedback_text(feedback, 9_000 // len(drafts))
            if isinstance(result, Done):
                self.draft = draft
                return result
            said.append(f"## Proof {len(said) + 1}\n{result}" if len(drafts) > 1 else result)
        return "\n\n".join(said)

    async def _finish(self, after: Snapshot) -> str | Done[T]:
        result = await self.accept(after)
        return refusal(result) if isinstance(result, Rejected | Unknown) else Done(result)


async def prove(
    models: Models,
    name: str,
    bench: Bench[T],
    task: str,
    *,
    role: AgentRole = "prover",
    allowance: Allowance = ALLOWANCE,
    model: str = "",
    continues: Sequence[str] = (),
    **values: object,
) -> T | GiveUp:
    """`task` names the prompt that sets the task, which gets `values` and the goal's brief."""
    goal = bench.goal
    tools: list[Tool[Any, Any]] = [
        Tool("submit", Submit, bench.submit, bench.take),
        Tool("edit", EditDraft, bench.edit, bench.change),
        *([] if bench.lemmas_only else [Tool("check", Check, bench.check)]),
        Tool("automate", Automate, bench.automate, bench.take),
        *lookups(goal),
        *([Tool("report_progress", Report, bench.on_report)] if bench.on_report else []),
        answer_tool("give_up", GiveUp),
    ]
    conversation: Conversation[T | GiveUp] = Conversation(
        models,
        name,
        role,
        goal.instructions(role),
        tools,
        subject=goal.name,
        model=model,
        continues=continues,
    )
    brief = await asyncio.to_thread(goal.brief)
    if conversation.has_seen(brief):
        brief = ""
    else:
        # Helpers that were kept now stand in the file, and would be declared twice.
        bench.draft = Draft(bench.draft.proof)
    text = prompt(task, name=goal.name, brief=brief, known=[t.goal for t in goal.targets], **values)
    try:
        return await conversation.ask(text, allowance, bench.read_words)
    except Unusable as error:
        # A first request that is too long is a fault of the setup, and not a long attempt.
        if error.code != "out-of-turns" and not (error.code == "too-long" and bench.draft != _EMPTY):
            raise
        said = f"The {role} used up its allowance without a proof or a diagnosis."
        return GiveUp(summary=said, outcome=Cause.HARD, scope=Scope.UNCERTAIN)


def _feedback_text(feedback: Feedback, room: int) -> str:
    errors = feedback.errors[:6]
    goals = [goal for goal in feedback.goals if not any(goal.strip() in error for error in errors)]
    each = max(400, room // max(1, len(errors) + len(goals[:4])))
    return prompt("feedback", errors=errors, more=len(feedback.errors[6:]), goals=goals, each=each)
