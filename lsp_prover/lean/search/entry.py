"""Runs one search from start to end: proves each goal of the hole, shortens the proof, and writes it out."""

import asyncio
import contextlib
import re
import textwrap
import time
import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from lsp_prover.core.candidate import Candidate, Draft
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.obligation import Obligation, Role
from lsp_prover.core.outcome import Cause, Diagnosis, Need, Route
from lsp_prover.core.text import Snapshot
from lsp_prover.lean.compose import compose
from lsp_prover.lean.errors import LeanFailure, NotReached, ProbeFailed, TimedOut
from lsp_prover.lean.pool import Pool
from lsp_prover.lean.scanner import written_at
from lsp_prover.lean.search import proofs
from lsp_prover.lean.search.automation import OPTIONAL
from lsp_prover.lean.search.context import Attempt, Scope, Search
from lsp_prover.lean.search.goals import Goal, Session, View, decode_goal
from lsp_prover.lean.search.premises import Premises
from lsp_prover.lean.search.proofs import Proof
from lsp_prover.lean.search.prover import prove
from lsp_prover.lean.search.schedule import Ask, Job, T, drive, first
from lsp_prover.lean.search.shorten import Shortener
from lsp_prover.lean.search.terms import tree
from lsp_prover.lean.search.terms.definitions import Definition, Local
from lsp_prover.lean.search.terms.tree import Term
from lsp_prover.lean.worker import Document

_LIBRARIES = (
    "Init",
    "Std",
    "Lean",
    "Lake",
    "Batteries",
    "Mathlib",
    "Aesop",
    "Qq",
    "Plausible",
    "ProofWidgets",
)
_RESERVE_SECONDS = 0.4
_WORK_WITHOUT_OPEN_LEMMAS = 12_000
_searching = Counter[Pool]()


async def search(
    pool: Pool,
    snapshot: Snapshot,
    target: Obligation,
    deadline: Deadline,
    avoid: frozenset[str] = frozenset(),
) -> Candidate | Diagnosis:
    if target.role is not Role.PROOF:
        return Diagnosis(
            "This hole stands for code or a statement, which search does not write.", Cause.BLOCKED
        )
    text = snapshot[target.path]
    _searching[pool] += 1
    try:
        upto = written_at(target.path, text, target.span.start).block.end
        async with pool.open(target.path, text, deadline, upto=upto) as document:
            link = _Link(pool, document, target, deadline)
            try:
                found = await _search(link, text, avoid)
            finally:
                await link.close()
    except TimedOut:
        return Diagnosis("Lean did not reach this goal in time. Allow a longer time-out.", Cause.BLOCKED)
    except LeanFailure as failure:
        return Diagnosis(str(failure), Cause.BLOCKED)
    finally:
        _searching[pool] -= 1
        if not _searching[pool]:
            del _searching[pool]
    return found if isinstance(found, Diagnosis) else compose(snapshot, target, found)


@dataclass
class _Link:
    """Carries one search's requests to the probe."""

    pool: Pool
    document: Document
    target: Obligation
    deadline: Deadline
    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    namespace: str = ""

    async def ask(self, handler: str, request: dict[str, object], deadline: Deadline) -> Any:
        return await self.document.at_hole(self.target.span.start, handler, self._whole(request), deadline)

    async def open(self) -> list[Any]:
        request = self._whole({"tactics": list(OPTIONAL)})
        return await self.document.at_each_goal(self.target.span.start, "search.open", request, self.deadline)

    async def close(self) -> None:
        with contextlib.suppress(LeanFailure):
            await asyncio.shield(self.ask("search.close", {}, Deadline.after(_RESERVE_SECONDS / 2)))

    async def drive(self, job: Job[T], until: Deadline) -> T | None:
        async def send(wish: Ask) -> tuple[Any, float]:
            try:
                answer = await self.ask(wish.handler, dict(wish.request), self.deadline)
            except ProbeFailed as failure:
                if wish.handler != "search.state" or isinstance(failure, NotReached):
                    raise
                answer = None  # We printed a statement that Lean does not take.
            return answer, 20 + (
                sum(12 + each["cost"] for each in answer) if wish.handler == "search.run" else 50
            )

        def width() -> int:
            return 1 if self.pool.background else max(1, self.pool.settings.workers // _searching[self.pool])

        with contextlib.suppress(TimedOut):
            return await drive(job, send, width, until)
        return None

    def _whole(self, request: dict[str, object]) -> dict[str, object]:
        own = self.target.path.relative_to(self.document.project.root).parts[:1]
        library = [name for name in _LIBRARIES if not (self.document.project.uses_lake and name in own)]
        return {"search": self.name, "namespace": self.namespace, "library": library, **request}


async def _search(link: _Link, text: str, avoid: frozenset[str]) -> Draft | Diagnosis:
    link.namespace = written_at(link.target.path, text, link.target.span.start).namespace
    opened = await link.open()
    session = Session(link.namespace, opened[0]["tactics"])
    search = Search(session, Premises(session, avoid), prove, lambda name: not _mentions(text, name))
    until, started = Deadline(link.deadline.at - _RESERVE_SECONDS), time.monotonic()
    found = []
    for goal in map(decode_goal, opened):
        proof = None
        try:
            proof = await link.drive(_prove_hole(search, goal), until)
        finally:
            session.evaluator.is_stopped = proof is None
        if proof is None:
            return await _diagnosis(link, search, goal, timed_out=until.passed)
        found.append(proof)
    # Tidying may take a little longer than the search did, and half of what is left is for the last check.
    allowance = min(until.remaining / 2, 0.5 + 1.5 * (time.monotonic() - started))
    shortened = []
    for proof in found:
        shortener = Shortener(search, proof, await link.drive(_leans(search, proof), until) or False)
        await link.drive(shortener.run(), until.within(allowance / len(found)))
        shortened.append(shortener.proof)
    misread = set[Goal]()
    await link.drive(_find_misread(search, shortened, misread), until)
    return _draft(shortened, misread)


def _prove_hole(search: Search, goal: Goal) -> Attempt:
    view = yield from search.session.view(goal)
    yield from search.premises.gather(view)
    if search.premises.own:
        yield from search.session.learn([], view.of_kind("definition", "reducible", "recursive", "predicate"))
    names = [premise.name for premise in (yield from search.premises.nearby(view, 12, may_lean=True))]
    if not (unfinished := (yield from search.premises.barred(names, may_lean=False))):
        return (yield from prove(search, goal, Scope()))
    # A guessed lemma would only say again what an open one says.
    alone = prove(search, goal, Scope(spent=frozenset({"conjectures"})))
    if proof := (yield from first([(1, alone)], _WORK_WITHOUT_OPEN_LEMMAS)):
        return proof
    yield from search.session.learn([], unfinished)
    for name in unfinished:
        statement = search.session.definitions.get(name, Definition()).statement
        if statement and (yield from search.seems_false(_as_goal(statement))):
            search.premises.forbid(name)
    return (yield from prove(search, goal, Scope(may_lean=True)))


def _as_goal(statement: Term) -> View:
    context: list[Local] = []
    while statement.head in ("%forall", "%implies"):
        if statement.head == "%implies":
            context.append(Local("_", statement.args[0], is_hypothesis=True))
            statement = statement.args[1]
            continue
        parameter, statement = tree.opened(statement.args[0], [each.name for each in context])
        if parameter.type and tree.contains(statement, parameter):
            context.append(Local(parameter.data, parameter.type))
    return View(tuple(context), statement, (), {})


def _leans(search: Search, proof: Proof) -> Job[bool]:
    used = {name for step in proofs.all_steps(proof) for name in step.result.used}
    return bool((yield from search.premises.barred(used, may_lean=False)))


def _find_misread(search: Search, found: Sequence[Proof], misread: set[Goal]) -> Job[None]:
    """Notes the proofs whose terse text Lean may misread: leaving out names can shift others."""
    helpers = [helper.proof for proof in found for helper in proofs.helpers_of(proof)]
    doubtful = [
        each for each in (*found, *helpers) if isinstance(each, Proof) and proofs.cites_new_names(each)
    ]
    misread.update(proof.goal for proof in doubtful)
    for proof in doubtful:
        limit = 2 * int(sum(step.result.work for step in proofs.steps(proof))) + 2000
        goal = yield from search.assume(proof.goal, proofs.helpers_of(proof))
        results = yield from search.session.run_each(
            goal or proof.goal, [proofs.script(proof)], limit, rename=False
        )
        if any(not result.goals for result in results.values()):
            misread.remove(proof.goal)


def _draft(found: Sequence[Proof], misread: set[Goal]) -> Draft:
    def text(proof: Proof | str) -> str:
        return proof if isinstance(proof, str) else proofs.script(proof, terse=proof.goal not in misread)

    helpers = {helper.name: helper for proof in found for helper in proofs.helpers_of(proof)}
    declarations = "\n\n".join(proofs.declaration(each, text(each.proof)) for each in helpers.values())
    bodies = list(dict.fromkeys(map(text, found)))
    if len(bodies) == 1:
        return Draft(bodies[0], declarations)
    if not any("\n" in body for body in bodies):
        return Draft(" | ".join(["solve", *bodies]), declarations)
    return Draft("\n".join(["solve", *("| " + textwrap.indent(b, "  ")[2:] for b in bodies)]), declarations)


async def _diagnosis(link: _Link, search: Search, goal: Goal, *, timed_out: bool) -> Diagnosis:
    furthest = sorted(search.stuck, key=lambda each: -search.stuck[each])[:2] or [goal]
    shown = []
    with contextlib.suppress(TimedOut):
        for each in furthest:
            shown.append(await link.ask("search.show", {"goal": each.number}, link.deadline))
    summary = "Search ran out of time." if timed_out else "Search tried every route that it knows."
    is_recursive = any(kind.startswith(("induction", "an invariant")) for kind in search.routes)
    return Diagnosis(
        summary,
        routes=tuple(Route(kind, end) for kind, end in list(search.routes.items())[:12]),
        goals=tuple(shown),
        near_lemmas=search.session.spell(list(search.premises.near)[:5]),
        need=Need.LEMMA if is_recursive else None,
    )


def _mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w']){re.escape(name)}(?![\w'])", text))
