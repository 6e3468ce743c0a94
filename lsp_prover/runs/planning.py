"""The job that plans a decomposition, and the switch to one that is ready."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from lsp_prover.agents.conversation import Allowance
from lsp_prover.agents.goal import Goal
from lsp_prover.agents.lookups import described, refusal, refute_each
from lsp_prover.agents.planner import NoPlan, Situation, make_plan
from lsp_prover.agents.plans import Plan
from lsp_prover.agents.prover import Bench, prove
from lsp_prover.agents.reports import GiveUp
from lsp_prover.core.candidate import Accepted
from lsp_prover.core.outcome import Cause, Diagnosis, Scope
from lsp_prover.runs.checks import Checker, Contribution
from lsp_prover.runs.tasks import Note, Prepared, Running, Topic, Work
from lsp_prover.runs.transactions import Board, Refused, Transaction
from lsp_prover.runs.workspace import Node, Workspace

_TRANSLATOR = Allowance(turns=8, share=0.12)


async def plan(board: Board, running: Running) -> None:
    job, checker, notes = running.job, board.checker, board.state.notes[: running.notes]
    names = sorted(job.nodes, key=running.workspace.place)
    workspace = running.workspace.with_nodes(
        *(replace(running.workspace[name].reopened(), offered=()) for name in names)
    )
    goals = [await checker.goal(workspace, name) for name in names]
    failed = [note for note in notes if note.topic is Topic.FAILED_ROUTE]
    failed += filter(None, (failed_route(running.workspace, name, "It is stuck.") for name in names))

    async def translate(proposal: Plan, lemmas: list[Node], number: int) -> Contribution | GiveUp:
        built = list(lemmas)
        for index, name in enumerate(names):
            offering = replace(workspace[name], offered=tuple(lemma.name for lemma in lemmas))
            private = workspace.with_nodes(*(node for node in built if node.name not in names), offering)
            goal = await checker.goal(private, name, ideas=True)
            bench = Bench(goal, partial(checker.contribution, private, goal))
            conversation = f"{job.id}/translator-{number}-{index}"
            result = await prove(
                board.models,
                conversation,
                bench,
                "translator_task",
                role="translator",
                allowance=_TRANSLATOR,
                plan=proposal,
            )
            if isinstance(result, GiveUp):
                return result
            built += result
        return tuple(built)

    topics = (Topic.DIAGNOSIS, Topic.RULING, *([Topic.ROUTE] if job.guidance else []))
    concerned = set(running.workspace.below(names))
    evidence = [
        f"[{n.topic}, `{n.node}`] {n.text}" for n in notes if n.topic in topics and n.node in concerned
    ]
    ancestors = [workspace[above].statement for above in workspace.above(names[0])]
    situation = Situation(ancestors, [note.text for note in failed], evidence[-8:], job.guidance)
    state = partial(_state, checker, workspace, goals[0], failed)
    result = await make_plan(board.models, job.id, goals, situation, state, translate)
    async with board.transaction(job) as transaction:
        if isinstance(result, NoPlan):
            _fail(transaction, names, result)
            return
        label = result.objection and f"\nIt goes ahead although the judge rejected it: {result.objection}"
        prepared = Prepared(tuple(names), result.built, result.plan.strategy + label)
        provers = [other for name in names for other in transaction.jobs_on(name, Work.PROVE)]
        if any(other.id not in board.parked for other in provers):
            transaction.prepared = (*(p for p in transaction.prepared if p.nodes != prepared.nodes), prepared)
            lemmas = "\n".join(node.statement for node in result.built if node.name not in names)
            said = f"Ready for `switch`: {prepared.strategy}\n{lemmas}"
            transaction.note(Topic.PLAN, names[0], said, wakes=True)
            return
        try:
            await switch_to(transaction, prepared)
        except Refused as refused:
            _fail(transaction, names, NoPlan("publication", str(refused)))


async def switch_to(transaction: Transaction, prepared: Prepared) -> None:
    before = transaction.workspace
    await transaction.install(prepared.nodes, prepared.contribution)
    transaction.prepared = tuple(other for other in transaction.prepared if other != prepared)
    for name in prepared.nodes:
        if route := failed_route(before, name, "Another plan replaced it."):
            transaction.notes.append(route)
        transaction.note(Topic.PLAN, name, prepared.strategy)


def failed_route(workspace: Workspace, name: str, reason: str, culprit: str = "") -> Note | None:
    """The node's present plan as a route not to take again. None if it has no plan."""
    left = [workspace[other] for other in workspace.open_below(name) if other != name]
    stuck = [
        node for node in left if node.name == culprit or node.is_refuted or (node.diagnosis and not culprit)
    ]
    if culprit and not stuck:
        stuck = [workspace[culprit]]
    if not left and not stuck:
        return None
    statements = "\n".join(node.statement for node in stuck or left)
    said = f"For `{name}`, by way of:\n{statements}\n{reason}"
    return Note(Topic.FAILED_ROUTE, name, said, statements=tuple(node.shape for node in stuck))


async def _state(
    checker: Checker, workspace: Workspace, goal: Goal, failed: Sequence[Note], proposal: Plan
) -> list[Node] | str:
    """The plan's lemmas as nodes, or what is wrong with them."""
    planned = proposal.in_order()
    lemmas = await checker.declared(workspace, goal, "\n\n".join(lemma.source for lemma in planned))
    if len(lemmas) != len(planned):
        found = ", ".join(node.name for node in lemmas) or "none"
        return f"Each `source` must hold exactly one new declaration. Found: {found}."
    full = {lemma.name: node.name for lemma, node in zip(planned, lemmas, strict=True)}
    lemmas = [
        replace(node, idea=lemma.idea, offered=tuple(full[name] for name in lemma.depends_on if name in full))
        for lemma, node in zip(planned, lemmas, strict=True)
    ]
    above = {workspace[name].shape: name for name in (goal.name, *workspace.above(goal.name))}
    for node in lemmas:
        if node.shape in above:
            return f"`{node.name}` only says `{above[node.shape]}` again."
        if not proposal.revives and (route := next((n for n in failed if node.shape in n.statements), None)):
            return f"`{node.name}` repeats a failed route. Take another, or fill in `revives`.\n{route.text}"
    private, names = workspace.with_nodes(*lemmas), [node.name for node in lemmas]
    if not isinstance(verdict := await checker.lemmas(private, names), Accepted):
        return f"The statements do not compile as they stand. {refusal(verdict)}"
    snapshot = private.base.apply(await checker.edits(private, private.below(names)))
    survey = await checker.verifier.obligations(snapshot, private.path(goal.name))
    holes = [hole for hole in survey.obligations if hole.declaration.name in names]
    tests = zip(holes, await refute_each(goal, snapshot, holes), strict=True)
    examples = [(hole.declaration.name, found.counterexample) for hole, found in tests]
    return "\n".join(f"`{name}`: {described(x)}" for name, x in examples if x and x.confirmed) or lemmas


def _fail(transaction: Transaction, names: Sequence[str], failure: NoPlan) -> None:
    blame = failure.blame and f" The planner blames `{failure.blame}`."
    said = f"No plan ({failure.failure}): {failure.reason}{blame}"
    for name in names:
        transaction.note(Topic.PLAN_FAILED, name, said, wakes=True)
        if name in transaction.workspace.nodes and transaction.workspace[name].diagnosis is None:
            scope = Scope.GLOBAL if failure.blame not in ("", name) else Scope.UNCERTAIN
            transaction.update(name, diagnosis=Diagnosis(said, Cause.HARD, scope))
