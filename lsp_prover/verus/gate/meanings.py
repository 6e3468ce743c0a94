"""What each declaration of a Verus file means, for the freeze and for `audit`."""

import asyncio
from pathlib import Path

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.meaning import Meaning
from lsp_prover.core.text import Snapshot, line_number
from lsp_prover.verus import syntax as s
from lsp_prover.verus.crate import crate_of
from lsp_prover.verus.gate.goals import Goal, goals
from lsp_prover.verus.gate.program import Entry
from lsp_prover.verus.gate.reach import Graph, digest_of
from lsp_prover.verus.gate.reading import Mention
from lsp_prover.verus.gate.standing import Standing, name_of
from lsp_prover.verus.report import Kind, Report
from lsp_prover.verus.runner import Runner

_MOST_FAILURES_LISTED = 16


async def meanings(runner: Runner, snapshot: Snapshot, path: Path) -> list[Meaning]:
    """One for each declaration, each trait impl, and each item that is not read, such as a macro call."""
    graph = await asyncio.to_thread(lambda: Graph(crate_of(snapshot, path)))
    standing, entries = Standing(graph), list(graph.program.files[path].values())
    deadline = Deadline.after(runner.settings.check_timeout)
    report = await standing.check(runner, snapshot, path, deadline)
    _require_compiled(graph, path, report)
    await standing.check_lemmas_of(runner, snapshot, entries, deadline)
    if standing.stopped:
        raise CannotRun("not-checked", f"Verus did not finish {path.name}. {standing.stopped}")
    return await asyncio.to_thread(lambda: [_meaning(standing, entry) for entry in entries])


def _require_compiled(graph: Graph, path: Path, report: Report) -> None:
    """A missing trigger, or an error in the body of a function, is a hole. Any other may hide a meaning."""
    sources = graph.program.crate.sources
    for problem in report.problems:
        text = sources.files.get(problem.path, "")
        function = s.function_at(text, problem.span.start)
        body = function.item.body if function else None
        nodes = s.walk(body, lambda each: not isinstance(each, s.Macro)) if body else ()
        in_body = (
            body
            and body.span.contains(problem.span)
            and not any(isinstance(each, s.Opaque) for each in nodes)
        )
        if not (in_body or (function and "trigger" in problem.message)):
            where = f"{problem.path.name}, line {line_number(text, problem.span.start)}"
            raise CannotRun("does-not-compile", f"{where}: {problem.message.rstrip('.')}. Fix that first.")
    if not report.stopped and not s.tokenize(sources[path]).sound:
        raise CannotRun("does-not-compile", f"In {path.name} a bracket, comment or string is left open.")


def _meaning(standing: Standing, entry: Entry) -> Meaning:
    graph, path = standing.graph, entry.path
    reached, leaned_on = graph.reached(entry), standing.leaned_on(entry)
    trusted = [
        *standing.trusts(entry),
        *(each for other in leaned_on for each in standing.lent_trusts(other)),
    ]
    digests: dict[frozenset[Mention], str] = {}

    def digest(goal: Goal) -> str:
        named = frozenset(
            each for each in goal.mentions if each.methods or any(r.entry for r in each.referents)
        )
        if named not in digests:
            further = graph.reached(entry, also=named) - reached if named else ()
            digests[named] = graph.digest(further)
        return digest_of(goal.identity, digests[named])

    claims = goals(graph, entry)
    # A failure in what a macro made belongs to no function, so it counts against the file's macro calls.
    unplaced = len(standing.reports[path].failures_of("")) if not entry.mode else 0
    return Meaning(
        entry.name,
        graph.digest(reached),
        graph.statement(entry),
        graph.own_digest(entry),
        reaches=tuple(sorted(name_of(each, path) for each in graph.named_by(entry) if each in reached)),
        trusts=tuple(sorted({each.text.replace("`", "") for each in trusted})),
        holes=standing.holes(entry) + (unplaced if _may_own(standing, entry) else 0),
        assumes=tuple(sorted(name_of(each, path) for each in leaned_on if standing.holes(each))),
        stated={digest(goal): goal.text for goal in claims if _is_stated(standing, entry, goal)},
        claims=tuple(sorted({digest(goal) for goal in claims})),
    )


def _may_own(standing: Standing, entry: Entry) -> bool:
    """Whether a failure that is in no function lies in this item, or may come from its expansion."""
    failures = standing.reports[entry.path].failures_of("")
    return entry.kind == "macro" or any(entry.item.span.contains(each.span) for each in failures)


def _is_stated(standing: Standing, entry: Entry, goal: Goal) -> bool:
    """Whether Verus has not shown that it holds. What follows an assumption may hold only by it."""
    report, span = standing.reports[entry.path], goal.claim.span
    if goal.claim.kind == "closure result":
        return True
    failures = report.failures_of(entry.name)
    if len(failures) >= _MOST_FAILURES_LISTED or (
        standing.faults(entry) and entry.name not in report.checked
    ):
        return True
    if any(each.kind in (Kind.RESOURCE_LIMIT, Kind.OTHER) for each in failures):
        return True
    places = [each.span for each in failures]
    places += [
        place.span
        for each in failures
        for place in (each.clause, *each.others)
        if place and place.span and place.path == entry.path
    ]
    assumed = [each.node.span for each in standing.graph.inspection(entry).assumptions]
    assumed += [
        each.span for each in failures if each.kind is Kind.PRECONDITION and _in_proof(entry, each.span.start)
    ]
    return any(span.contains(each) or each == span for each in places) or any(
        each.start < span.end for each in assumed
    )


def _in_proof(entry: Entry, offset: int) -> bool:
    return any(each.span.start <= offset < each.span.end for each in entry.erased.proofs)
