"""Carries out a decision of the coordinator's as one transaction, or refuses all of it."""

from dataclasses import replace

from lsp_prover.agents import operations as op
from lsp_prover.agents.lookups import refusal
from lsp_prover.core.candidate import Accepted, Draft
from lsp_prover.core.outcome import Status
from lsp_prover.runs.coding import written_code
from lsp_prover.runs.outcomes import refuted_outcome
from lsp_prover.runs.planning import failed_route, switch_to
from lsp_prover.runs.tasks import Job, Note, Running, Topic, Work
from lsp_prover.runs.transactions import Board, Refused, Transaction, refuse_cycles
from lsp_prover.runs.workspace import Node, Stage

_GUIDED_IN_A_ROW = 2
_LARGEST_SIZE = 8


async def carry_out_decision(board: Board, running: Running, decision: op.Decision) -> str:
    """Says why the decision was refused, or nothing."""
    summary = "\n".join(map(_summary, decision.operations)) or "continue"
    try:
        async with board.transaction(running.job) as transaction:
            transaction.note(Topic.DECISION, "", summary, evidence=decision.evidence)
            if decision.lesson:
                transaction.note(Topic.LESSON, "", decision.lesson)
            for number, operation in enumerate(decision.operations, 1):
                try:
                    await _apply(board, transaction, operation)
                except Refused as refused:
                    raise Refused(f"Operation {number} ({operation.op}): {refused}") from None
            refuse_cycles(transaction.workspace)
            board.settle(transaction)
            workspace = transaction.workspace
            is_stuck = all(workspace.status(node.name) is not Status.PROVED for node in workspace.unfinished)
            has_news = any(note.wakes for note in board.state.notes[running.notes :])
            if workspace.unfinished and is_stuck and not (transaction.jobs or has_news):
                raise Refused("It would leave nothing running while a target is open.")
            for job in [job for job in board.benches if job not in transaction.jobs]:
                await board.keep_helpers(transaction, job)
            transaction.read = running.notes
    except Refused as refused:
        async with board.transaction() as transaction:
            transaction.note(Topic.REFUSED, "", f"{summary}\n{refused}", evidence=decision.evidence)
        return str(refused)
    return ""


async def _apply(board: Board, transaction: Transaction, operation: op.Operation) -> None:
    workspace = transaction.workspace
    match operation:
        case op.Retry():
            if node := _unfinished(transaction, operation.node):
                _retry(board, transaction, node, operation)
        case op.Decompose():
            names = [name for name in dict.fromkeys(operation.nodes) if _unfinished(transaction, name)]
            if len({workspace.path(name) for name in names}) > 1:
                raise Refused("Nodes in different files cannot be planned jointly.")
            if nested := [name for name in names if set(workspace.above(name)) & set(names)]:
                raise Refused(f"`{nested[0]}` lies below another of these nodes. Plan only the upper one.")
            transaction.stop([job for name in names for job in transaction.jobs_on(name, Work.PLAN)])
            if names:
                transaction.start(Work.PLAN, names, guidance=operation.guidance)
        case op.Switch():
            if _unfinished(transaction, operation.node):
                plans = [plan for plan in transaction.prepared if operation.node in plan.nodes]
                if not plans:
                    raise Refused(f"No plan is ready for `{operation.node}`. `decompose` prepares one.")
                await switch_to(transaction, plans[-1])
        case op.Explore():
            if _unfinished(transaction, operation.node):
                transaction.start(Work.EXPLORE, [operation.node], size=operation.count)
        case op.AddHelper():
            await _add_helper(transaction, operation)
        case op.Restate():
            await _restate(transaction, _generated(transaction, operation.node), operation)
        case op.InstallProof():
            if _unfinished(transaction, operation.node):
                await _install(transaction, operation)
        case op.Retract():
            node = _node(transaction, operation.node)
            if node.landed or not node.text or not node.is_proof:
                raise Refused(f"`{node.name}` has no proof of this run's that could be taken back.")
            _reopen(transaction, node.name, "The coordinator took its proof back.")
        case op.Abandon():
            _abandon(transaction, _generated(transaction, operation.node), operation)
        case op.BlameCode():
            node = _certified(transaction, operation.node)
            if not (code := written_code(workspace)):
                raise Refused("The code is the user's, and so frozen. Only they can ask for a repair.")
            assert node.counterexample is not None
            transaction.stop(transaction.jobs.values())
            example = replace(node.counterexample, code=code)
            transaction.start(Work.REPAIR, [node.name], counterexample=example, guidance=operation.guidance)
        case op.DeclareFalsified():
            node = _certified(transaction, operation.node)
            transaction.land(refuted_outcome(workspace, node.name), [node.name])
        case op.Interrupt():
            if all(job.id != operation.job for job in board.state.jobs):
                raise Refused(f"There is no job `{operation.job}`.")
            transaction.stop([job for job in transaction.jobs.values() if job.id == operation.job])
        case op.Hold():
            if _unfinished(transaction, operation.node):
                transaction.stop(transaction.jobs_on(operation.node))
                transaction.update(operation.node, stage=Stage.WAITING)


def _retry(board: Board, transaction: Transaction, node: Node, retry: op.Retry) -> None:
    if node.text:
        raise Refused(f"`{node.name}` has a proof from open lemmas. Work on those, or `retract` it first.")
    transaction.stop(transaction.jobs_on(node.name, Work.PROVE, Work.SCREEN))
    for model in board.prover_models:
        kind = Work.PROVE, (node.name,), model
        earlier: list[Job] = [job for job in board.state.jobs if (job.work, job.nodes, job.model) == kind]
        recent = earlier[-_GUIDED_IN_A_ROW:]
        guidance = "" if sum(bool(job.guidance) for job in recent) == _GUIDED_IN_A_ROW else retry.guidance
        size = min(_LARGEST_SIZE, 2 * earlier[-1].size if earlier else 2) if retry.double_budget else 1
        continues = (*earlier[-1].continues, earlier[-1].id) if guidance and earlier else ()
        transaction.start(
            Work.PROVE, [node.name], guidance=guidance, model=model, continues=continues, size=size
        )


async def _add_helper(transaction: Transaction, add: op.AddHelper) -> None:
    workspace, checker = transaction.workspace, transaction.checker
    users = [name for name in add.users if _unfinished(transaction, name)]
    if not users:
        return
    if len({workspace.path(name) for name in users}) > 1:
        raise Refused("Nodes in different files cannot share a helper.")
    goal = await checker.goal(workspace, min(users, key=workspace.place))
    if not (helpers := await checker.declared(workspace, goal, add.source)):
        raise Refused("`source` holds no new declaration.")
    helpers[-1] = replace(helpers[-1], idea=add.idea)
    names = [node.name for node in transaction.add(helpers)]
    await _must_compile(transaction, names)
    for name in users:
        node = transaction.workspace[name]
        transaction.update(name, offered=tuple(dict.fromkeys([*node.offered, *names])), stage=Stage.READY)


async def _restate(transaction: Transaction, old: Node, restate: op.Restate) -> None:
    workspace, checker = transaction.workspace, transaction.checker
    above = [name for name in workspace.below(workspace.above(old.name)) if name in workspace.above(old.name)]
    # The new statement is read where the target stands, without the old one and what rests on it.
    scene = workspace.without(name for name in (old.name, *above) if not workspace[name].targets)
    scene = scene.with_nodes(replace(scene[old.home].reopened(), offered=(*old.stated_with, *old.offered)))
    declared = await checker.declared(scene, await checker.goal(scene, old.home), restate.source)
    if [node.name for node in declared] != [old.name]:
        raise Refused(f"`source` must hold exactly one declaration, named `{old.short_name}`.")
    new = replace(declared[0], idea=restate.idea or old.idea, offered=old.offered)
    if old.is_refuted:
        if new.shape == old.shape:
            raise Refused("That is the statement that was refuted.")
        said = f"This is false:\n{old.statement}"
        transaction.notes.append(Note(Topic.FAILED_ROUTE, old.name, said, statements=(old.shape,)))
    transaction.workspace = workspace.with_nodes(new)
    transaction.stop(transaction.jobs_on(old.name))
    await _must_compile(transaction, [old.name])
    for name in above:
        node = transaction.workspace[name]
        if (
            node.text
            and node.is_proof
            and not isinstance(await checker.proof(transaction.workspace, name), Accepted)
        ):
            _reopen(transaction, name, f"Its proof does not survive the new `{old.name}`.")
        if node.stated_with and not node.targets:
            await _must_compile(transaction, [name])


async def _install(transaction: Transaction, install: op.InstallProof) -> None:
    workspace, checker = transaction.workspace, transaction.checker
    node = workspace[install.node]
    others = [
        name
        for name in workspace.needed
        if not workspace[name].targets and workspace.can_see(node.name, name)
    ]
    private = workspace.with_nodes(replace(node, offered=tuple(others)))
    goal = await checker.goal(private, node.name)
    edits = checker.verifier.compose(goal.snapshot, goal.target, Draft(install.proof, install.helpers)).edits
    found = await checker.contribution(private, goal, goal.snapshot.apply(edits))
    if not isinstance(found, tuple):
        raise Refused(refusal(found))
    await transaction.install([node.name], found)
    transaction.note(Topic.PROVED, node.name, "By the coordinator.")


def _abandon(transaction: Transaction, node: Node, abandon: op.Abandon) -> None:
    workspace = transaction.workspace
    gone = [node.name, *(_generated(transaction, name).name for name in abandon.drop)]
    for name in gone:
        # What is stated in terms of a definition cannot outlive it.
        gone += [o for o in workspace.parents[name] if name in workspace[o].stated_with and o not in gone]
    for parent in workspace.parents[node.name][:1]:
        if route := failed_route(workspace, parent, abandon.reason, node.name):
            transaction.notes.append(route)
    for user in {parent for name in gone for parent in workspace.parents[name]} - set(gone):
        transaction.stop(transaction.jobs_on(user, Work.PROVE, Work.SCREEN))
        offered = () if workspace[user].text else tuple(n for n in workspace[user].offered if n not in gone)
        transaction.update(user, text="", uses=(), offered=offered, stage=Stage.READY)
        transaction.note(Topic.RETRACTED, user, f"It rested on `{node.name}`, which was abandoned.")
    transaction.workspace = transaction.workspace.without(gone)


def _reopen(transaction: Transaction, name: str, reason: str) -> None:
    node = transaction.workspace[name]
    transaction.workspace = transaction.workspace.with_nodes(replace(node.reopened(), offered=node.uses))
    transaction.note(Topic.RETRACTED, name, reason)


async def _must_compile(transaction: Transaction, names: list[str]) -> None:
    if not isinstance(verdict := await transaction.checker.lemmas(transaction.workspace, names), Accepted):
        raise Refused(refusal(verdict))


def _node(transaction: Transaction, name: str) -> Node:
    if name not in transaction.workspace.nodes:
        known = ", ".join(transaction.workspace.needed)
        raise Refused(f"`{name}` is not a node, and all else in the file is frozen. The nodes are: {known}.")
    return transaction.workspace[name]


def _unfinished(transaction: Transaction, name: str) -> Node | None:
    """None for a node that was proved while the coordinator was thinking, which is no fault of its own."""
    node = _node(transaction, name)
    if node.landed or transaction.workspace.status(name) is Status.PROVED:
        return None
    if node.is_refuted:
        raise Refused(f"`{name}` is certified false, so no work on it can succeed.")
    return node


def _generated(transaction: Transaction, name: str) -> Node:
    node = _node(transaction, name)
    if node.targets or node.landed:
        raise Refused(f"`{name}` is the user's, and so frozen.")
    return node


def _certified(transaction: Transaction, name: str) -> Node:
    node = _node(transaction, name)
    if not node.is_refuted or node.landed:
        raise Refused(f"There is no certified counterexample to `{name}`.")
    if not node.targets:
        raise Refused(f"`{name}` is a generated lemma. `restate` or `abandon` it.")
    return node


def _summary(operation: op.Operation) -> str:
    given = operation.model_dump(exclude_defaults=True, exclude={"op"})
    values = {key: ", ".join(value) if isinstance(value, tuple) else value for key, value in given.items()}
    subject = values.pop("node", "") or values.pop("nodes", "")
    return f"{operation.op} {subject}".strip() + "".join(f"; {key}: {value}" for key, value in values.items())
