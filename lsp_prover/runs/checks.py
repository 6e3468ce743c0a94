"""Asks the gate about a workspace. Each check renders only what its node rests on."""

import asyncio
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

from lsp_prover.agents.goal import Goal
from lsp_prover.core.candidate import Accepted, Change, Draft, Permit, Rejected, Unknown, Verdict
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.obligation import Obligation
from lsp_prover.core.outcome import Status
from lsp_prover.core.settings import Settings
from lsp_prover.core.text import Edit, Snapshot
from lsp_prover.core.verifier import Verifier
from lsp_prover.runs.rendering import read_back, render
from lsp_prover.runs.workspace import Node, Workspace, moved

Contribution = tuple[Node, ...]
"""New nodes, and existing ones with their new proofs. It holds no position, so it outlives other edits."""

_MOST_PRUNING_CHECKS = 8


class Checker:
    def __init__(self, verifier: Verifier, settings: Settings, hint: str = "") -> None:
        self.verifier = verifier
        self._settings, self._hint = settings, hint
        self._verdicts: dict[bytes, Verdict] = {}

    async def edits(self, workspace: Workspace, names: Iterable[str], *, ideas: bool = False) -> list[Edit]:
        return await asyncio.to_thread(render, self.verifier, workspace, names, ideas=ideas)

    async def gate(self, before: Snapshot, after: Snapshot, permit: Permit) -> Verdict:
        """A proof is checked when it is submitted, committed and sent out, mostly on the very same text."""
        places = [(target.path, target.span) for target in permit.targets]
        key = hashlib.sha256(
            repr((before, after, permit.change, sorted(permit.names), permit.may_assume, places)).encode()
        ).digest()
        verdict = self._verdicts.get(key) or await self.verifier.gate(before, after, permit)
        if not isinstance(verdict, Unknown):
            self._verdicts[key] = verdict
        return verdict

    async def goal(self, workspace: Workspace, name: str, *, ideas: bool = False) -> Goal:
        """The node as a worker sees it: open, below the lemmas that it may use and no others."""
        workspace = workspace.with_nodes(node := workspace[name].reopened())
        usable = workspace.usable_by(name)
        edits = await self.edits(workspace, [*usable, name], ideas=ideas)
        view = workspace.base.apply(edits)
        targets = tuple(moved(target, edits) for target in node.targets)
        if not targets or (targets[0].shares_job and node.is_proof):
            own = targets[0].declaration.name if targets else name
            survey = await self.verifier.obligations(view, workspace.path(name))
            confirmed = tuple(hole for hole in survey.obligations if hole.declaration.name == own)
            targets = confirmed or targets or await self._holes(workspace, view, name)
        proved = tuple(other for other in usable if workspace.status(other) is Status.PROVED)
        serves = "" if node.targets else workspace.anchor(name).declaration.name
        offered = tuple(other for other in usable if other not in proved)
        return Goal(self.verifier, self._settings, view, targets, name, self._hint, serves, proved, offered)

    async def proof(self, workspace: Workspace, name: str) -> Verdict:
        """Whether the node's proof holds, given the open lemmas below it."""
        node, before = workspace[name], workspace.base
        targets, leaning = node.targets, frozenset(workspace.open_below(name))
        if not targets:
            stub = workspace.with_nodes(node.reopened())
            # The gate runs the earlier text on trust, and here a model wrote part of it.
            if not isinstance(verdict := await self.lemmas(stub, [name]), Accepted):
                return verdict
            before = before.apply(await self.edits(stub, stub.below([name])))
            targets = await self._holes(workspace, before, name)
        after = workspace.base.apply(await self.edits(workspace, workspace.below([name])))
        change = Change.SCAFFOLD if leaning else Change.PROOF
        return await self.gate(before, after, Permit(change, targets, leaning, may_assume=True))

    def scaffold_permit(self, workspace: Workspace, names: Sequence[str], home: str) -> Permit:
        """For these nodes as they stand, beside a target that stays open."""
        left = {name for name in names if not workspace[name].text and not workspace[name].targets}
        left.add(workspace.anchor(home).declaration.name)
        return Permit(Change.SCAFFOLD, workspace[home].targets, frozenset(left), may_assume=True)

    async def lemmas(self, workspace: Workspace, names: Sequence[str]) -> Verdict:
        """Whether these generated nodes compile, and those with a proof are proved."""
        below = workspace.below(names)
        after = workspace.base.apply(await self.edits(workspace, below))
        permit = self.scaffold_permit(workspace, below, workspace[names[0]].home)
        return await self.gate(workspace.base, after, permit)

    async def outright(self, workspace: Workspace, name: str) -> Verdict:
        """Whether a helper holds without any open declaration of the user's, such as the target itself."""
        if not workspace[name].is_proof:
            return await self.lemmas(workspace, [name])
        verdict = await self.proof(workspace, name)
        if isinstance(verdict, Accepted) and (assumed := verdict.assumed_by(name)):
            return Rejected("assumes", f"`{name}` leans on {', '.join(assumed)}, which is not proved.")
        return verdict

    async def read(self, workspace: Workspace, goal: Goal, after: Snapshot) -> tuple[Node, list[Node]]:
        return await asyncio.to_thread(read_back, self.verifier, workspace, goal.name, goal.snapshot, after)

    async def declared(self, workspace: Workspace, goal: Goal, source: str) -> list[Node]:
        """The nodes that some helpers make, not yet checked."""
        edits = self.verifier.compose(goal.snapshot, goal.target, Draft("", source)).edits
        return (await self.read(workspace, goal, goal.snapshot.apply(edits)))[1]

    async def contribution(
        self, workspace: Workspace, goal: Goal, after: Snapshot
    ) -> Contribution | Rejected | Unknown:
        """A worker's proof with the helpers that it needs, if it passes the gate."""
        node, helpers = await self.read(workspace, goal, after)
        if unfinished := _unfinished(helpers):
            return unfinished
        if not node.text:
            return Rejected("deleted", f"`{goal.name}` is gone from the file.")

        def using(names: Iterable[str]) -> Workspace:
            return workspace.with_nodes(*helpers, replace(node, uses=tuple(names)))

        uses = list(node.uses)
        verdict = await self.proof(using(uses), goal.name)
        # Automation can use a lemma without naming it. Then start from all of them, and drop what can go.
        named = using(uses).below([goal.name])
        unnamed = [n for n in (*goal.proved, *goal.offered, *(h.name for h in helpers)) if n not in named]
        if isinstance(verdict, Rejected) and unnamed:
            uses = unnamed + uses
            verdict = await self.proof(using(uses), goal.name)
            for spare in unnamed[::-1][:_MOST_PRUNING_CHECKS] if isinstance(verdict, Accepted) else ():
                fewer = [name for name in uses if name != spare]
                uses = fewer if isinstance(await self.proof(using(fewer), goal.name), Accepted) else uses
        if not isinstance(verdict, Accepted):
            return verdict
        final, new = using(uses), {goal.name, *(helper.name for helper in helpers)}
        return tuple(final[name] for name in final.below([goal.name]) if name in new)

    async def finished_lemmas(
        self, workspace: Workspace, goal: Goal, after: Snapshot
    ) -> Contribution | Rejected | Unknown:
        """All the helpers that a worker added, if every one is proved."""
        _, helpers = await self.read(workspace, goal, after)
        if not helpers:
            return Rejected("empty", "`helpers` holds no new declaration.")
        if unfinished := _unfinished(helpers):
            return unfinished
        for helper in helpers:
            verdict = await self.outright(workspace.with_nodes(*helpers), helper.name)
            if not isinstance(verdict, Accepted):
                return verdict
        return tuple(helpers)

    async def salvage(self, workspace: Workspace, goal: Goal, source: str) -> Contribution:
        """Those of a draft's helpers that are proved."""
        helpers = await self.declared(workspace, goal, source) if source.strip() else []
        workspace = workspace.with_nodes(*helpers)
        hopeful = [helper for helper in helpers if not workspace.open_below(helper.name)]
        held = {h.name: isinstance(await self.outright(workspace, h.name), Accepted) for h in hopeful}
        return tuple(h for h in hopeful if all(held.get(name, True) for name in workspace.below([h.name])))

    async def _holes(self, workspace: Workspace, snapshot: Snapshot, name: str) -> tuple[Obligation, ...]:
        path = workspace.path(name)
        found = await asyncio.to_thread(self.verifier.scan, path, snapshot[path])
        if holes := tuple(hole for hole in found if hole.declaration.name == name):
            return holes
        raise CannotRun(
            "lost-lemma", f"The generated lemma `{name}` has no place for a proof. Start a new run."
        )


def _unfinished(helpers: Sequence[Node]) -> Rejected | None:
    names = [helper.name for helper in helpers if not helper.text]
    return Rejected("open-helper", f"Still open: {', '.join(names)}. Prove or remove it.") if names else None
