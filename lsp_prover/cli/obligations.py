"""The commands that work on obligations: check, prove, refute, decompose, implement and repair."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lsp_prover.cli.command import Command
from lsp_prover.cli.files import Files
from lsp_prover.cli.output import Row, shown
from lsp_prover.core.assumptions import still_assumed
from lsp_prover.core.candidate import Change
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.obligation import Obligation, Survey
from lsp_prover.core.outcome import Outcome, Status
from lsp_prover.core.text import Snapshot, line_number
from lsp_prover.diagnostics.results import (
    finding_notice,
    obligation_notice,
    outcome_notice,
    problem_notice,
)
from lsp_prover.runs import actions, ladder
from lsp_prover.runs.job import Result
from lsp_prover.runs.rebase import job_key

_ACTIONS: dict[str, actions.Action] = {
    "prove": ladder.prove,
    "refute": actions.refute,
    "decompose": actions.decompose,
    "implement": actions.implement,
    "repair": actions.repair,
}

Key = tuple[Path, str]


async def work_on(command: Command, paths: Sequence[Path]) -> None:
    sources = command.sources(paths)
    command.job.title = f"{command.job.title} {', '.join(path.name or str(path) for path in paths)}"
    waiting = set(sources.files)

    async def project(order: list[Path]) -> None:
        files, ledger = Files(order, write=command.write), Ledger(command)
        try:
            for path in order:
                command.job.share = 1 / len(waiting)
                waiting.remove(path)
                with command.reporting_errors(path):
                    await command.build_if_in_folder(path, paths)
                    await _work_on_file(command, files, ledger, path)
        finally:
            ledger.close(files)

    await command.each_project(sources, project)
    if not command.output.rows:
        command.refuse_empty_selection(sources)


async def survey_file(command: Command, snapshot: Snapshot, path: Path) -> Survey:
    """Asks the verifier, and reports the errors that are not obligations."""
    command.job.say(f"Checking {shown(path)}")
    survey = await command.app.verifier(path).obligations(snapshot, path)
    for problem in survey.problems:
        line = line_number(snapshot.files.get(problem.path, ""), problem.span.start)
        command.output.problems.append(Row(problem.path, line, "", "error", (problem_notice(problem),)))
    if survey.problems and not survey.obligations:
        first = survey.problems[0].message.partition("\n")[0]
        raise CannotRun("does-not-compile", f"{shown(path)} does not compile: {first}. Fix that first.")
    return survey


def open_row(snapshot: Snapshot, target: Obligation) -> Row:
    line = line_number(snapshot[target.path], target.span.start)
    details = {"kind": target.kind, "role": target.role, "goal": target.goal}
    return Row(
        target.path, line, target.declaration.name, Status.OPEN, (obligation_notice(target),), False, details
    )


class Ledger:
    """The results for one project, kept until its end: a later proof can discharge an earlier assumption."""

    def __init__(self, command: Command) -> None:
        self._command = command
        self._rows: dict[Obligation, Row] = {}
        self._results: dict[Obligation, Result] = {}
        self._holes: dict[Key, list[Obligation]] = {}

    def expect(self, snapshot: Snapshot, targets: Sequence[Obligation], among: Sequence[Obligation]) -> None:
        self._rows.update((target, open_row(snapshot, target)) for target in targets)
        for hole in among:
            self._holes.setdefault((hole.declaration.path, hole.declaration.name), []).append(hole)

    def note(self, result: Result) -> None:
        if result.asked not in self._results:
            self._command.output.tick(result.outcome.status)
        if result.asked not in self._rows:
            self._rows[result.asked] = open_row(result.outcome.snapshot, result.outcome.target)
        self._results[result.asked] = result

    def close(self, files: Files) -> None:
        for target, row in self._rows.items():
            result = self._results.get(target)
            self._command.output.rows.append(_result_row(row, self._settled(result)) if result else row)
        self._command.output.diff += files.diff()

    def _settled(self, result: Result) -> Result:
        still_open = still_assumed(self._keys(result), self._proved_from)
        return result.with_outcome(assumes=tuple(sorted(name for _, name in still_open)))

    def _keys(self, result: Result) -> list[Key]:
        path, keys = result.asked.declaration.path, []
        for name in result.outcome.assumes:
            elsewhere = [key for key in self._holes if key[1] == name]
            keys.append(elsewhere[0] if len(elsewhere) == 1 else (path, name))
        return keys

    def _proved_from(self, key: Key) -> list[Key] | None:
        results = [self._results.get(hole) for hole in self._holes.get(key, ())]
        proofs = [r for r in results if r and r.applied and r.outcome.status is Status.PROVED]
        return [k for proof in proofs for k in self._keys(proof)] if proofs and proofs == results else None


async def _work_on_file(command: Command, files: Files, ledger: Ledger, path: Path) -> None:
    verifier, snapshot = command.app.verifier(path), files.snapshot()
    if path not in snapshot.files:
        raise CannotRun("unreadable", f"{shown(path)} was deleted or renamed meanwhile.")
    survey = await survey_file(command, snapshot, path)
    if elsewhere := {o.declaration.path for o in survey.obligations} - set(snapshot.files):
        files.include(elsewhere)
        snapshot = Snapshot({**files.snapshot().files, **snapshot.files})
    targets = command.selection.obligations(snapshot, survey.obligations, verifier.language)
    if command.name == "decompose" and command.selection.line is None and len(set(map(job_key, targets))) > 1:
        raise CannotRun("ambiguous", f"{shown(path)} has {len(targets)} obligations. Choose one with --line.")
    ledger.expect(snapshot, targets, survey.obligations)
    if targets and (action := _ACTIONS.get(command.name)):
        await action(command.job, verifier, files, snapshot, targets, ledger.note)


def _result_row(row: Row, result: Result) -> Row:
    outcome = result.outcome
    notice = outcome_notice(outcome, applied=result.applied)
    settled = outcome.status is Status.PROVED and result.applied and not outcome.assumes
    notices = (notice, *map(finding_notice, outcome.findings))
    return Row(
        row.path, row.line, row.declaration, outcome.status, notices, settled, row.details | _details(outcome)
    )


def _details(outcome: Outcome) -> dict[str, Any]:
    details: dict[str, Any] = {"seconds": round(outcome.seconds, 3)}
    if outcome.status is Status.PROVED:
        details |= {"assumes": outcome.assumes, "source": outcome.source}
    if outcome.candidate:
        details["edits"] = [edit.text for edit in outcome.candidate.edits]
    if outcome.change is Change.SCAFFOLD:
        details["lemmas"] = sorted(outcome.names)
    if example := outcome.counterexample:
        details |= {
            "subject": example.subject,
            "witness": dict(example.witness),
            "confirmed": example.confirmed,
        }
        details |= {"values": dict(example.values), "certificate": example.certificate}
    if outcome.diagnosis:
        details["diagnosis"] = asdict(outcome.diagnosis)
    if outcome.findings:
        details["warnings"] = [{"code": f.code, "message": f.message} for f in outcome.findings]
    return details
