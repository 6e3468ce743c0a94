"""The explorer: it looks for another route, unguided, and publishes nothing."""

import asyncio
from collections.abc import Sequence
from typing import Any

from lsp_prover.agents.conversation import Allowance, Arguments, Conversation, Tool, answer_tool
from lsp_prover.agents.goal import Goal
from lsp_prover.agents.lookups import lookups
from lsp_prover.agents.prompting import prompt
from lsp_prover.agents.prover import Automate, Bench, Submit
from lsp_prover.core.candidate import Rejected
from lsp_prover.core.text import Snapshot
from lsp_prover.models.calls import Models

MOST_EXPLORERS = 15


class OtherRoute(Arguments):
    """Reports a route that you think better than the present plan."""

    route: str
    """How the target is reached."""
    lemmas: tuple[str, ...]
    """Exact statements."""
    evidence: str
    """What the verifier confirmed, kept apart from what you only believe."""
    risk: str
    """The likeliest way in which it fails."""

    def __str__(self) -> str:
        return "\n".join([self.route, *self.lemmas, f"Evidence: {self.evidence}", f"Main risk: {self.risk}"])


class KeepPlan(Arguments):
    """Reports that you found nothing better than the present plan."""

    reason: str

    def __str__(self) -> str:
        return f"Keep the plan. {self.reason}"


async def explore(models: Models, name: str, goal: Goal, plan: Sequence[str], number: int, count: int) -> str:
    """`plan` holds the statements that the target now rests on, without any notes."""
    worked: list[str] = []

    async def accept(after: Snapshot) -> Rejected:
        worked.append(bench.shown())
        return Rejected(
            "exploring", "No goal is left in this draft. Explorers publish nothing: report the route."
        )

    bench: Bench[None] = Bench(goal, accept)
    tools: list[Tool[Any, Any]] = [
        Tool("submit", Submit, bench.submit, bench.take),
        Tool("automate", Automate, bench.automate, bench.take),
        *lookups(goal),
        answer_tool("route", OtherRoute),
        answer_tool("keep_plan", KeepPlan),
    ]
    conversation: Conversation[OtherRoute | KeepPlan] = Conversation(
        models, name, "explorer", goal.instructions("explorer"), tools, subject=goal.name
    )
    brief = await asyncio.to_thread(goal.brief)
    task = prompt("explorer_task", name=goal.name, brief=brief, plan=plan, number=number, count=count)
    found = await conversation.ask(task, Allowance(turns=10, share=0.3 / count))
    return f"{found}\nIn this draft the verifier found no goal left:\n{worked[-1]}" if worked else str(found)
