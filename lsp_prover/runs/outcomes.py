"""Turns a target's part of the workspace into an outcome. Whatever it offers has passed the gate."""

from contextlib import suppress
from dataclasses import replace

from lsp_prover.agents.lookups import refusal
from lsp_prover.core.candidate import Accepted, Candidate, Change, Permit
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.outcome import Cause, Diagnosis, Outcome, Status
from lsp_prover.models.failures import BudgetSpent
from lsp_prover.runs.checks import Checker
from lsp_prover.runs.tasks import Topic, Work
from lsp_prover.runs.transactions import Board, Refused
from lsp_prover.runs.workspace import Workspace


async def written_outcome(checker: Checker, workspace: Workspace, name: str) -> Outcome:
    """The target's proof, or its scaffold if lemmas are open. Raises `Refused` if the gate does."""
    names = workspace.below([name], offered=True)
    left = frozenset(other for other in names if not workspace[other].text)
    change = Change.SCAFFOLD if left else Change.PROOF
    outcome = await _gated(
        checker, workspace, name, names, Permit(change, workspace[name].targets, left, True)
    )
    label = _count(len(left), "open lemma") if left else _count(len(names) - 1, "new lemma")
    assert outcome.candidate is not None
    status = Status.OPEN if left else Status.PROVED
    return replace(outcome, status=status, candidate=replace(outcome.candidate, label=label))


def refuted_outcome(workspace: Workspace, name: str) -> Outcome:
    node = workspace[name]
    return Outcome(
        workspace.base,
        node.targets[0],
        Status.REFUTED,
        counterexample=node.counterexample,
        diagnosis=node.diagnosis,
    )


async def unfinished_outcome(board: Board, name: str) -> Outcome:
    """Says which lemma blocks and why, and offers what was proved."""
    workspace = board.state.workspace
    node = workspace[name]
    if node.is_refuted and board.state.jobs[0].work is not Work.REPAIR:
        return refuted_outcome(workspace, name)
    outcome = Outcome(workspace.base, node.targets[0], Status.UNKNOWN)
    with suppress(Refused, CannotRun):  # The diagnosis is worth having without an offer.
        outcome = await _offer(board.checker, workspace, name) or outcome
    guess = None if node.is_refuted else node.counterexample
    return replace(outcome, status=Status.UNKNOWN, counterexample=guess, diagnosis=_diagnosis(board, name))


async def _offer(checker: Checker, workspace: Workspace, name: str) -> Outcome | None:
    below = workspace.below([name], offered=True)
    if workspace[name].text and not any(workspace[other].is_refuted for other in below):
        return await written_outcome(checker, workspace, name)
    proved = [
        other
        for other, node in workspace.nodes.items()
        if node.home == name
        and node.is_proof
        and not node.landed
        and workspace.status(other) is Status.PROVED
        if not workspace.assumptions(other)
    ]
    if not proved:
        return None
    names = workspace.below(proved)
    outcome = await _gated(checker, workspace, name, names, checker.scaffold_permit(workspace, names, name))
    assert outcome.candidate is not None
    return replace(outcome, candidate=replace(outcome.candidate, label=_count(len(proved), "proved lemma")))


async def _gated(
    checker: Checker, workspace: Workspace, name: str, names: list[str], permit: Permit
) -> Outcome:
    target = workspace[name].targets[0]
    for ideas in (True, False):
        edits = await checker.edits(workspace, names, ideas=ideas)
        verdict = await checker.gate(workspace.base, workspace.base.apply(edits), permit)
        if isinstance(verdict, Accepted):
            assumes = verdict.assumed_by(target.declaration.name)
            candidate = Candidate(tuple(edits))
            return Outcome(
                workspace.base, target, Status.OPEN, candidate, permit.change, permit.names, assumes
            )
        reason = refusal(verdict)
    raise Refused(reason)


def _diagnosis(board: Board, name: str) -> Diagnosis:
    state, workspace = board.state, board.state.workspace
    topics = (Topic.DIAGNOSIS, Topic.REFUTED, Topic.PLAN_FAILED)
    diagnosed = {note.node for note in state.notes if note.topic in topics}
    left = workspace.open_below(name) or [name]
    blocker = min(left, key=lambda other: (not workspace[other].is_refuted, other not in diagnosed))
    node = workspace[blocker]
    diagnosis = node.diagnosis or Diagnosis("")
    for job, bench in board.benches.items():
        if job in state.running and blocker in state.running[job].job.nodes and bench.goals:
            diagnosis = replace(diagnosis, goals=bench.goals)
    if node.targets and not diagnosis.goals and node.targets[0].goal:
        diagnosis = replace(diagnosis, goals=(node.targets[0].goal,))
    said = [diagnosis.summary] if blocker in diagnosed else []
    if blocker != name:
        more = f" (one of {len(left)} that are open)" if len(left) > 1 else ""
        said.insert(
            0, f"The lemma `{blocker}`{more} {'is false' if node.is_refuted else 'blocks the proof'}."
        )
        diagnosis = replace(diagnosis, goals=diagnosis.goals or (node.statement,))
        if diagnosis.cause is not Cause.BLOCKED:
            # A generated lemma that is false or too weak says nothing of the user's statement.
            diagnosis = replace(diagnosis, cause=Cause.HARD, witness="")
    resuming = f"`lsp-prover resume {board.crew.record.history.id}` continues the run."
    own = [stop for job, stop in board.parked.items() if job in state.running and _concerns(board, job, left)]
    if stop := next(iter(own or board.parked.values()), None):
        said.append(f"{stop} {resuming}")
        if blocker not in diagnosed and not isinstance(stop, BudgetSpent):
            diagnosis = replace(diagnosis, cause=Cause.BLOCKED)
    elif state.task.share < 1:
        said.append(f"This file's share of the budget is spent. {resuming}")
    return replace(diagnosis, summary=" ".join(said) or diagnosis.summary or "The run ended before a proof.")


def _concerns(board: Board, job: str, names: list[str]) -> bool:
    return not set(board.state.running[job].job.nodes).isdisjoint(names)


def _count(number: int, thing: str) -> str:
    return f"{number} {thing}{'' if number == 1 else 's'}" if number else ""
