"""The planner: a proposer and a judge in separate contexts, with mechanical checks between them."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from lsp_prover.agents.conversation import Arguments, Conversation, Done, OutOfTurns, Tool, answer_tool
from lsp_prover.agents.goal import Goal
from lsp_prover.agents.lookups import lookups
from lsp_prover.agents.plans import Plan, graph_fault
from lsp_prover.agents.prompting import prompt
from lsp_prover.agents.reports import GiveUp, diagnosis_text
from lsp_prover.core.verifier import Ask, Question
from lsp_prover.models.calls import Models

Stated = TypeVar("Stated")
Built = TypeVar("Built")

ROUNDS = 6
_TRANSLATIONS = 2


class NoSplit(Arguments):
    """Says that no split helps at this level, because the target is false or the fault lies above it."""

    reason: str
    blame: str
    """The ancestor whose plan or statement is at fault, or the target itself."""


class Judgement(Arguments):
    """Gives your verdict."""

    finding: Literal["pass", "direction", "layering", "false goal", "wrong level"]
    """`direction` or `layering`: the gate that the plan fails. `false goal`: the target itself is false.
    `wrong level`: no split of this target helps."""
    feedback: str
    """What is wrong, concretely enough to fix. For a pass, one line."""
    blame: str = ""
    """For `wrong level`: the ancestor at fault."""


@dataclass(frozen=True)
class Situation:
    """What the run knows that bears on a plan."""

    ancestors: Sequence[str] = ()
    failed_routes: Sequence[str] = ()
    evidence: Sequence[str] = ()
    """Diagnoses and explorers' routes, for the proposer alone."""
    guidance: str = ""


@dataclass(frozen=True)
class Planned(Generic[Built]):
    plan: Plan
    built: Built
    objection: str = ""
    """The judge's, if the plan went ahead in spite of it."""


@dataclass(frozen=True)
class NoPlan:
    failure: Literal["mathematical", "translation", "publication"]
    reason: str
    blame: str = ""


async def make_plan(
    models: Models,
    name: str,
    goals: Sequence[Goal],
    situation: Situation,
    state: Callable[[Plan], Awaitable[Stated | str]],
    translate: Callable[[Plan, Stated, int], Awaitable[Built | GiveUp]],
) -> Planned[Built] | NoPlan:
    """`state` puts a plan's statements to the verifier, and says what is wrong with them if anything is."""
    goal = goals[0]

    async def propose(plan: Plan) -> str | Done[tuple[Plan, Stated]]:
        existing = [part for d in goal.declarations() for part in (d.name, re.split(r"\.|::", d.name)[-1])]
        stated = graph_fault(plan, existing) or await _citation_fault(goal, plan) or await state(plan)
        return stated if isinstance(stated, str) else Done((plan, stated))

    tools: list[Tool[Any, Any]] = [Tool("propose", Plan, propose), answer_tool("no_split", NoSplit)]
    proposer: Conversation[tuple[Plan, Stated] | NoSplit] = Conversation(
        models,
        f"{name}/proposer",
        "planner",
        goal.instructions("planner"),
        [*tools, *lookups(goal)],
        subject=goal.name,
    )
    judge: Conversation[Judgement] = Conversation(
        models,
        f"{name}/judge",
        "judge",
        goal.instructions("plan_judge"),
        [answer_tool("verdict", Judgement), *lookups(goal)],
        subject=goal.name,
    )
    briefs = await asyncio.to_thread(lambda: [each.brief(source=_is_new(each, goal)) for each in goals])
    problem = {"names": [each.name for each in goals], "briefs": briefs, "situation": situation}
    message, translations = prompt("planner_task", **problem), 0
    for number in range(1, ROUNDS + 1):
        try:
            proposal = await proposer.ask(message)
            shown = (
                {"plan": None, "no_split": proposal}
                if isinstance(proposal, NoSplit)
                else {"plan": proposal[0]}
            )
            verdict = await judge.ask(
                prompt(
                    "plan_judge_task", first=number == 1, language=goal.verifier.language, **problem, **shown
                )
            )
        except OutOfTurns as error:
            return NoPlan("mathematical", str(error))
        is_fatal = verdict.finding in ("false goal", "wrong level")
        message = prompt("planner_revision", verdict=verdict, diagnosis="")
        if isinstance(proposal, NoSplit):
            if is_fatal or verdict.finding == "pass":
                return NoPlan(
                    "mathematical", f"{proposal.reason} {verdict.feedback}", verdict.blame or proposal.blame
                )
        elif verdict.finding == "pass" or (number == ROUNDS and not is_fatal):
            built = await translate(*proposal, number)
            if not isinstance(built, GiveUp):
                return Planned(proposal[0], built, "" if verdict.finding == "pass" else verdict.feedback)
            translations += 1
            if translations == _TRANSLATIONS or number == ROUNDS:
                return NoPlan("translation", f"The target did not follow from the lemmas: {built.summary}")
            message = prompt("planner_revision", verdict=None, diagnosis=diagnosis_text(built.diagnosis()))
    return NoPlan("mathematical", f"{verdict.finding}: {verdict.feedback}", verdict.blame)


def _is_new(goal: Goal, first: Goal) -> bool:
    """Whether a goal's source shows anything that the first one's does not."""
    return goal is first or goal.serves != first.serves or goal.text != first.text


async def _citation_fault(goal: Goal, plan: Plan) -> str:
    faults = []
    for citation in plan.citations:
        question = Question(Ask.CITE, citation.name, citation.signature)
        answer = await goal.verifier.query(goal.snapshot, goal.target, question, goal.check_deadline)
        faults += [] if answer.found else [f"The citation `{citation.name}` does not hold: {answer.text}"]
    return "\n".join(faults)
