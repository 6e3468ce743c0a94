"""The coordinator: it turns the state of a run and its news into one decision."""

from collections.abc import Awaitable, Callable

from lsp_prover.agents.conversation import Allowance, Conversation, Done, Tool
from lsp_prover.agents.goal import Goal
from lsp_prover.agents.lookups import lookups
from lsp_prover.agents.operations import Decision
from lsp_prover.models.calls import Models


async def decide(
    models: Models, name: str, goal: Goal, briefing: str, carry_out: Callable[[Decision], Awaitable[str]]
) -> None:
    """`carry_out` says why it refused a decision, or nothing. The briefing holds the coordinator's memory."""

    async def run(decision: Decision) -> str | Done[None]:
        refused = await carry_out(decision)
        return f"Refused whole; nothing changed. {refused}" if refused else Done(None)

    tools = [Tool("decide", Decision, run), *lookups(goal)]
    conversation = Conversation(models, name, "coordinator", goal.instructions("coordinator"), tools)
    await conversation.ask(briefing, Allowance(turns=6, share=0.15))
