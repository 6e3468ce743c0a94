"""The job that asks for a decision, and what the coordinator is shown: the state, its memory and the news."""

import asyncio
from contextlib import suppress
from functools import partial

from lsp_prover.agents import coordinator
from lsp_prover.agents import operations as op
from lsp_prover.agents.conversation import OutOfTurns
from lsp_prover.agents.goal import excerpt
from lsp_prover.agents.prompting import prompt
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.outcome import Status
from lsp_prover.models.budget import dollars
from lsp_prover.runs.crew import costs
from lsp_prover.runs.decisions import carry_out_decision
from lsp_prover.runs.tasks import Running, Strategy, Topic, Work
from lsp_prover.runs.transactions import Board

_EARLIER_NOTES = 24
_LASTING = (Topic.FAILED_ROUTE, Topic.LESSON)
_ITS_OWN = (*_LASTING, Topic.DECISION, Topic.REFUSED)


async def decide(board: Board, running: Running) -> None:
    carry_out = partial(carry_out_decision, board, running)
    workspace = board.state.workspace
    if board.state.task.strategy is Strategy.COORDINATOR:
        last = max(workspace.unfinished, key=lambda node: workspace.place(node.name))
        goal = await board.checker.goal(workspace, last.name)
        briefing = await _briefing(board, running)
        with suppress(OutOfTurns):
            await coordinator.decide(board.models, running.job.id, goal, briefing, carry_out)
            return
    if refused := await carry_out(_by_rule(board)):
        raise CannotRun("no-decision", f"The coordinator found no way to go on. {refused}")


def _by_rule(board: Board) -> op.Decision:
    """What the simpler strategies do, and what is done when the coordinator cannot make up its mind."""
    state, workspace = board.state, board.state.workspace
    busy = {name for running in state.running.values() for name in running.job.nodes}
    operations: list[op.Operation] = []
    for name in workspace.needed:
        node = workspace[name]
        if node.is_refuted:
            ending = op.DeclareFalsified(op="declare_falsified", node=name)
            operations = [
                ending if node.targets else op.Abandon(op="abandon", node=name, reason="It is false.")
            ]
            break
        if not node.text and name not in busy:
            last = next((job.work for job in reversed(state.jobs) if name in job.nodes), None)
            if state.task.strategy is Strategy.DECOMPOSITION and last is Work.PROVE:
                operations.append(op.Decompose(op="decompose", nodes=(name,)))
            elif last is not None:
                operations.append(op.Retry(op="retry", node=name))
    return op.Decision(evidence="A fixed rule, with no model.", operations=tuple(operations))


async def _briefing(board: Board, running: Running) -> str:
    state, workspace, verifier = board.state, board.state.workspace, board.checker.verifier
    budget, comment = board.models.budget, verifier.language.line_comment
    notes, spent = state.notes[: running.notes], costs(board.crew.record.history)
    known = [note for at, note in enumerate(notes) if at < state.read or note.topic in _ITS_OWN]
    nodes = []
    for name in reversed(workspace.below(workspace.nodes, offered=True)):
        node, status = workspace[name], workspace.status(name)
        attempts = sum(job.work is Work.PROVE and name in job.nodes for job in state.jobs)
        facts = ["The user's target." if node.targets else "Generated."]
        if children := workspace.children(name):
            facts.append(f"{'Rests' if node.text else 'May lean'} on {', '.join(children)}.")
        if status is not Status.PROVED:
            cost = spent[str(state.number), name]
            facts.append(f"Provers so far: {attempts}." + f" Spent on it: {dollars(cost)}." * bool(cost))
            facts += [f"Idea: {node.idea}"] if node.idea else []
        source = node.statement if status is Status.PROVED and node.is_proof else node.text or node.stub
        if node.targets and not node.text:
            source = "" if node.targets[0].shares_job else node.targets[0].goal
        shown = "proved from open lemmas" if node.text and status is Status.OPEN else str(status)
        nodes.append({"name": name, "state": shown, "facts": facts, "source": source})
    jobs = [
        {
            "id": job,
            "doing": f"{other.job.work} {', '.join(other.job.nodes)}"
            + (" (paused by infrastructure)" if job in board.parked else ""),
            "bench": board.benches.get(job),
        }
        for job, other in state.running.items()
        if other.job.work is not Work.DECIDE
    ]

    def sources() -> list[str]:
        focus = {node.targets[0].declaration.name for node in workspace.unfinished[:12]}
        paths = sorted({workspace.path(node.name) for node in workspace.unfinished})
        texts = [(path, workspace.base[path]) for path in paths]
        return [excerpt(text, verifier.declarations(path, text), focus, comment) for path, text in texts]

    return prompt(
        "coordinator_task",
        language=verifier.language,
        sources=await asyncio.to_thread(sources),
        hint=state.task.hint,
        nodes=nodes,
        jobs=jobs,
        lasting=[note for note in notes if note.topic in _LASTING],
        earlier=[note for note in known if note.topic not in _LASTING][-_EARLIER_NOTES:],
        news=[note for note in notes[state.read :] if note.topic not in _ITS_OWN],
        used=f"{budget.used:.0%}",
        budget=dollars(budget.usd) if budget.spent_usd else f"{budget.tokens:,} tokens",
    )
