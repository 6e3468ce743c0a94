"""The jobs that write and repair code. It goes out at once, and its obligations become the targets."""

from dataclasses import replace

from lsp_prover.agents.conversation import OutOfTurns
from lsp_prover.agents.implementer import Code, repair_code, write_code
from lsp_prover.agents.reports import GiveUp, diagnosis_text
from lsp_prover.core.candidate import Accepted, Candidate
from lsp_prover.core.drift import Drift
from lsp_prover.core.outcome import Cause, Outcome, Scope, Status
from lsp_prover.runs.tasks import Aim, Running, Topic, Work
from lsp_prover.runs.transactions import Board, Transaction
from lsp_prover.runs.workspace import Stage, Workspace, target_nodes


async def code(board: Board, running: Running) -> None:
    job, workspace = running.job, running.workspace
    (name,) = job.nodes
    generated = [other for other, node in workspace.nodes.items() if not node.targets]
    goal = await board.checker.goal(workspace.without(generated), name)
    try:
        if job.counterexample:
            result = await repair_code(board.models, job.id, goal, job.counterexample, job.guidance)
        else:
            result = await write_code(board.models, job.id, goal)
    except OutOfTurns as error:
        result = GiveUp(summary=str(error), outcome=Cause.HARD, scope=Scope.UNCERTAIN)
    async with board.transaction(job) as transaction:
        if isinstance(result, GiveUp):
            transaction.update(name, diagnosis=result.diagnosis())
            transaction.note(Topic.DIAGNOSIS, name, diagnosis_text(result.diagnosis()), wakes=True)
            return
        is_new, path = job.work is Work.CODE, workspace.path(name)
        edits = Drift(workspace.base[path], result.after[path]).edits(path)
        outcome = Outcome(
            workspace.base,
            workspace[name].targets[0],
            Status.PROVED if is_new else Status.OPEN,
            Candidate(edits, "the code" if is_new else "a repair"),
            result.permit.change,
            result.permit.names,
        )
        is_implementing = board.state.task.aim is Aim.IMPLEMENT
        transaction.land(outcome, [name] if is_new or not is_implementing else [])
        transaction.note(
            Topic.CODE, name, f"The code was {'written' if is_new else 'repaired'}. {result.verdict}"
        )
        if is_implementing:
            await _take_on_proofs(transaction, result)


def written_code(workspace: Workspace) -> tuple[str, ...]:
    """The only code that agents may repair unasked."""
    nodes = workspace.nodes.values()
    return tuple(node.targets[0].declaration.name for node in nodes if node.targets and not node.is_proof)


async def _take_on_proofs(transaction: Transaction, written: Code) -> None:
    """Starts afresh on what is open now, keeping the lemmas that still hold of the new code."""
    old = transaction.workspace
    landed = {name: node for name, node in old.nodes.items() if node.landed}
    fresh = target_nodes(old.base, [(hole, None) for hole in written.obligations], Stage.NEW, landed)
    workspace = Workspace(old.base, landed).with_nodes(*fresh)
    homes = {node.name for node in fresh}
    for name in old.below(name for name, node in old.nodes.items() if not node.targets):
        if old.status(name) is Status.PROVED and old[name].home in homes:
            trial = workspace.with_nodes(replace(old[name], offered=()))
            if isinstance(await transaction.checker.lemmas(trial, [name]), Accepted):
                workspace = trial
    transaction.workspace = workspace
