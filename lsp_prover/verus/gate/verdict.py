"""The gate: whether a change to Verus source is what its permit allows, and Verus really checked it."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

from lsp_prover.core.candidate import Accepted, Change, Permit, Rejected, Unknown, Verdict
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.text import Snapshot, line_number
from lsp_prover.verus import syntax as s
from lsp_prover.verus.gate.additions import Revision, revisions
from lsp_prover.verus.gate.program import Entry
from lsp_prover.verus.gate.standing import Standing, name_of
from lsp_prover.verus.gate.trust import is_law, is_measure_proof, is_unwritten, is_verified, placeholders
from lsp_prover.verus.obligations import quoted
from lsp_prover.verus.report import Kind
from lsp_prover.verus.runner import Runner


async def gate(runner: Runner, before: Snapshot, after: Snapshot, permit: Permit) -> Verdict:
    """For every change but a negation. It takes one run of Verus if the runner has seen `before`, and one
    more for each other file whose lemmas are used or whose proofs the change may disturb."""
    found = await asyncio.to_thread(revisions, before, after, permit)
    if isinstance(found, Rejected):
        return found
    deadline = Deadline.after(runner.settings.check_timeout)
    assumes: set[tuple[str, str]] = set()
    for revision in found:
        verdict = await _judge(runner, before, Snapshot({**before.files, **after.files}), revision, deadline)
        if not isinstance(verdict, Accepted):
            return verdict
        assumes.update(verdict.assumes)
    return Accepted(tuple(sorted(assumes)))


async def _judge(
    runner: Runner, before: Snapshot, after: Snapshot, revision: Revision, deadline: Deadline
) -> Verdict:
    old, new = Standing(revision.old), Standing(revision.new)
    files = revision.new.program.files
    for target in revision.permit.targets:
        if (
            target.declaration.path in revision.paths
            and target.declaration.name not in files[target.declaration.path]
        ):
            return Rejected("not-checked", f"`{target.declaration.name}` is not in the file.")
    worked_on = await asyncio.to_thread(_worked_on, revision)
    for path in await asyncio.to_thread(_files_to_check, revision):
        earlier = await old.check(runner, before, path, deadline)
        if earlier.stopped:
            return Unknown(f"Verus did not finish {path.name} as it was before the change. {earlier.stopped}")
        # A function that the solver gave up on would cost as much again, and can only stay open.
        slow = {each.function for each in earlier.failures if each.kind is Kind.RESOURCE_LIMIT}
        report = await new.check(runner, after, path, deadline, slow - {each.name for each in worked_on})
        if report.stopped:
            return Unknown(f"Verus did not finish {path.name}. {report.stopped}")
    if fault := await asyncio.to_thread(lambda: next(_faults(revision, old, new, worked_on), None)):
        return fault
    await new.check_lemmas_of(runner, after, worked_on, deadline)
    if new.stopped:
        return Unknown(f"Verus did not finish the lemmas of another file. {new.stopped}")
    return await asyncio.to_thread(_leaning, revision, old, new, worked_on, runner.settings.verus.axioms)


def _worked_on(revision: Revision) -> list[Entry]:
    entries = (entry for path in revision.paths for entry in revision.new.program.files[path].values())
    return [
        entry
        for entry in entries
        if revision.is_target(entry)
        or (entry.mode and (revision.is_touched(entry) or entry.name in revision.permit.names))
    ]


def _files_to_check(revision: Revision) -> list[Path]:
    """A new trigger or promise in what other files use can break their proofs."""

    def face(item: s.Item) -> s.Node:
        hides_body = isinstance(item, s.Function) and item.mode != "spec"
        return s.Tuple(tuple(s.clause_expressions(item, "requires", "ensures"))) if hides_body else item  # type: ignore[arg-type]

    program = revision.new.program
    names = {
        entry.item.name
        for path in revision.paths
        for entry in program.files[path].values()
        if (was := revision.earlier(entry))
        and revision.is_touched(entry)
        and face(was.item) != face(entry.item)
    }
    users = (
        path for path, text in program.crate.sources.files.items() if any(name in text for name in names)
    )
    return list(dict.fromkeys([*revision.paths, *users]))


def _may_stay_open(revision: Revision, entry: Entry) -> bool:
    if revision.permit.change is Change.CODE:
        return revision.is_target(entry) or (entry.mode == "exec" and not revision.earlier(entry))
    return revision.is_named(entry, Change.SCAFFOLD)


def _must_be_closed(revision: Revision, entry: Entry) -> bool:
    """A stronger contract must be kept, but need not be all that its callers lack."""
    if _may_stay_open(revision, entry):
        return False
    if revision.permit.change is Change.CONTRACT:
        return revision.is_named(entry, Change.CONTRACT) or not revision.earlier(entry)
    return revision.is_target(entry) or revision.is_named(entry, Change.REPAIR) or not revision.earlier(entry)


def _faults(revision: Revision, old: Standing, new: Standing, worked_on: list[Entry]) -> Iterator[Rejected]:
    program = revision.new.program
    for path, report in new.reports.items():
        known = [problem.message for problem in old.reports[path].problems]
        for problem in report.problems:
            is_ours = any(
                each.path == problem.path
                and each.item.span.contains(problem.span)
                and (revision.is_target(each) or not revision.earlier(each))
                for each in worked_on
            )
            if is_ours or problem.message not in known:
                line = line_number(program.crate.sources.files.get(problem.path, ""), problem.span.start)
                yield Rejected("does-not-compile", f"{problem.path.name}, line {line}: {problem.message}")
        if len(report.failures_of("")) > len(old.reports[path].failures_of("")):
            yield Rejected(
                "broke-another", f"Code that a macro made now fails: {report.failures_of('')[0].message}."
            )
    for entry in worked_on:
        report, is_closed = new.reports[entry.path], _must_be_closed(revision, entry)
        is_filled = revision.permit.change is Change.CODE and revision.is_target(entry)
        if (is_closed and placeholders(revision.new, entry)) or (is_filled and is_unwritten(entry)):
            yield Rejected("placeholder-left", f"`{entry.name}` still has a placeholder.")
        if is_closed and (failures := report.failures_of(entry.name)):
            text = program.crate.sources[entry.path]
            span = failures[0].span
            where = f"line {line_number(text, span.start)}, `{quoted(span.of(text))}`"
            yield Rejected("not-proved", f"`{entry.name}` does not verify: {failures[0].message} ({where}).")
        if _is_unheard_of(revision, new, entry) and (is_closed or not report.failures_of(entry.name)):
            why = f" {report.problems[0].message}" if report.problems else ""
            yield Rejected("not-checked", f"Verus did not check `{entry.name}`.{why}")
    for entry in (each for path in new.reports for each in program.files[path].values()):
        was = revision.earlier(entry)
        if (
            was
            and not _may_stay_open(revision, entry)
            and (faults := new.faults(entry))
            and not old.holes(was)
        ):
            yield Rejected("broke-another", f"`{entry.name}` verified before, and now does not: {faults[0]}.")


def _is_unheard_of(revision: Revision, new: Standing, entry: Entry) -> bool:
    report = new.reports[entry.path]
    is_asked_for = (
        revision.is_target(entry) or not revision.earlier(entry) or _must_be_closed(revision, entry)
    )
    if not is_asked_for or entry.name in report.checked or is_law(entry):
        return False
    if entry.mode == "spec" or is_measure_proof(entry):
        return not is_verified(entry) or (revision.is_target(entry) and bool(report.problems))
    return True


def _leaning(
    revision: Revision, old: Standing, new: Standing, worked_on: list[Entry], allowed: tuple[str, ...]
) -> Verdict:
    """Names each open lemma and each newly used axiom. Only what the change brings in needs `may_assume`."""
    assumes = []
    for entry in worked_on:
        was = revision.earlier(entry)
        if was is None:
            continue
        known = {each.key for each in old.leaned_on(was)}
        for other in new.leaned_on(entry):
            is_new, name = other.key not in known, name_of(other, entry.path)
            is_open = new.holes(other) > 0
            is_axiom = is_new and bool(new.lent_trusts(other)) and not {name, other.item.name} & set(allowed)
            if other.mode == "exec" and revision.is_recoded(entry):
                is_axiom = False  # New code may call what the crate trusts, as all its other code does.
            is_child = _may_stay_open(revision, other)
            if is_new and (is_open or is_axiom) and not (is_child or revision.permit.may_assume):
                code, what = (
                    ("open-lemma", "is not proved") if is_open else ("new-trust", "is taken on trust")
                )
                return Rejected(code, f"`{entry.name}` would lean on `{name}`, which {what}. Do without it.")
            if is_open or is_axiom:
                assumes.append((entry.name, name))
    return Accepted(tuple(assumes))
