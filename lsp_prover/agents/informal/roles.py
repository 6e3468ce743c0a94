"""One call for each role. A reviewer starts in a fresh context, from statement and proof alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from pydantic import BaseModel

from lsp_prover.agents.conversation import Arguments, Conversation, Done, Tool, answer_tool
from lsp_prover.agents.informal import answers
from lsp_prover.agents.informal.checks import Library, check_mechanically, tree_faults
from lsp_prover.agents.prompting import prompt
from lsp_prover.core.prose import Judgement, Reviewed, Round, Stage, Topic
from lsp_prover.core.settings import AgentRole
from lsp_prover.core.verifier import Ask, Question
from lsp_prover.models.calls import Models

A = TypeVar("A", bound=BaseModel)


class _Lookup(Arguments):
    """Search the formal library and the project, by name or by the shape of a statement."""

    query: str


@dataclass(frozen=True)
class Panel:
    """The roles at work on one topic. A `name` says which conversation of the run a call is."""

    models: Models
    topic: Topic
    library: Library | None = None

    async def plan(self, name: str, previous: str, failed: Sequence[Round]) -> str:
        """With `previous`, a revision of that plan. Without it, a strategy unlike those that failed."""

        async def submit(plan: answers.WrittenPlan) -> str | Done[answers.WrittenPlan]:
            return "\n".join(tree_faults(plan.subgoals)) or Done(plan)

        tools = [Tool("submit_plan", answers.WrittenPlan, submit)]
        plan: answers.WrittenPlan = await self._ask(
            name, "planner", "planner", tools, previous=previous, failed=failed
        )
        return prompt("informal/plan", plan=plan)

    async def prove(self, name: str, model: str, plan: str, last: Round | None) -> Reviewed:
        tools: list[Tool[Any, Any]] = [answer_tool("submit_proof", answers.WrittenProof)]
        if library := self.library:

            async def search(lookup: _Lookup) -> str:
                return (await library(Question(Ask.SEARCH, lookup.query))).text

            tools.append(Tool("search_library", _Lookup, search))
        written = await self._ask(name, "prover", "prover", tools, model=model, plan=plan, last=last)
        return await check_mechanically(self.topic, written, model, self.library)

    async def review(self, name: str, checked: Reviewed) -> Reviewed:
        """A proof goes on to a costlier stage only when it has passed the one before."""
        if checked.faults:
            return checked
        proof = checked.proof
        report = await self._answer(f"{name}/structure", "structure", answers.StructuralReport, proof=proof)
        if report.faults:
            return Reviewed(
                proof, Stage.STRUCTURE, tuple(f"{f.check.capitalize()}: {f.detail}" for f in report.faults)
            )
        ids = [step.id for step in proof.steps]

        async def submit(steps: answers.StepReport) -> str | Done[answers.StepReport]:
            complete = sorted(grade.step for grade in steps.grades) == sorted(ids)
            return Done(steps) if complete else f"Give exactly one grade for each of: {', '.join(ids)}."

        tools = [Tool("submit_review", answers.StepReport, submit)]
        steps: answers.StepReport = await self._ask(f"{name}/steps", "reviewer", "steps", tools, proof=proof)
        faults = [
            f"Step {grade.step} fails: {grade.reason}" for grade in steps.grades if grade.grade == "fail"
        ]
        faults += [f"Step {step} is hard, but not marked as a key step." for step in steps.unmarked_key_steps]
        judgements = tuple(Judgement(grade.step, grade.grade, grade.reason) for grade in steps.grades)
        return replace(checked, stage=Stage.STEPS, faults=tuple(faults), judgements=judgements)

    async def select(self, name: str, attempts: Sequence[Reviewed]) -> int:
        best = max(attempt.standing for attempt in attempts)
        tied = [index for index, attempt in enumerate(attempts) if attempt.standing == best]
        if len(tied) == 1 or best[1] is Stage.MECHANICAL:
            return tied[0]

        async def submit(choice: answers.Choice) -> str | Done[int]:
            return (
                Done(tied[choice.proof - 1])
                if 1 <= choice.proof <= len(tied)
                else f"Choose 1 to {len(tied)}."
            )

        tools = [Tool("choose", answers.Choice, submit)]
        chosen: int = await self._ask(name, "judge", "selector", tools, attempts=[attempts[i] for i in tied])
        return chosen

    async def rule(self, name: str, plan: str, reviewed: Reviewed) -> answers.Ruling:
        """Whatever the model says, a proof that failed its review is not accepted."""
        if reviewed.stage is Stage.MECHANICAL:
            return answers.Ruling(verdict="proof", reason="It failed the mechanical checks.")
        ruling = await self._answer(name, "verdict", answers.Ruling, "judge", plan=plan, reviewed=reviewed)
        if ruling.verdict == "accept" and not reviewed.passed:
            return answers.Ruling(verdict="proof", reason="It failed its review.")
        return ruling

    async def find_slips(self, name: str) -> tuple[answers.Slip, ...]:
        return (await self._answer(name, "statement", answers.Slips)).slips

    async def _answer(
        self, name: str, part: str, shape: type[A], role: AgentRole = "reviewer", **values: object
    ) -> A:
        tool = answer_tool("submit_review" if role == "reviewer" else "submit_verdict", shape)
        answer: A = await self._ask(name, role, part, [tool], **values)
        return answer

    async def _ask(
        self, name: str, role: AgentRole, part: str, tools: Sequence[Tool[Any, Any]], **values: Any
    ) -> Any:
        system = prompt(f"informal/{part}", topic=self.topic)
        model, subject = values.pop("model", ""), self.topic.title
        talk: Conversation[Any] = Conversation(
            self.models, name, role, system, tools, subject=subject, model=model
        )
        return await talk.ask(prompt("informal/task", topic=self.topic, part=part, **values))
