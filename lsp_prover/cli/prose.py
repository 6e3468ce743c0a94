"""The sketch and review commands."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lsp_prover.cli.command import Command
from lsp_prover.cli.files import Files
from lsp_prover.cli.obligations import survey_file
from lsp_prover.cli.output import Row, shown
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.obligation import Obligation
from lsp_prover.core.outcome import Finding
from lsp_prover.core.prose import Sketch
from lsp_prover.core.text import Snapshot, line_number
from lsp_prover.core.topics import PROSE_SUFFIXES, prose_topic
from lsp_prover.diagnostics.prose import comment_edit, proof_markdown, review_markdown, sketch_notice
from lsp_prover.diagnostics.results import finding_notice
from lsp_prover.runs.review import review
from lsp_prover.system.files import read_source, write_atomically

if TYPE_CHECKING:
    from lsp_prover.runs.run import Run


async def sketch_path(command: Command, given: Path, rules_file: Path | None, output: Path | None) -> None:
    from lsp_prover.runs import prose

    path, rules = given.resolve(), read_source(rules_file) if rules_file else ""
    snapshot, target = Snapshot({path: read_source(path)}), None
    command.job.title = f"Sketch {path.name}"
    if path.suffix in PROSE_SUFFIXES:
        topic = prose_topic(path, snapshot[path], command.selection.line)
        sketch = await prose.sketch_problem(command.job, snapshot, topic, rules)
    else:
        verifier, survey = command.app.verifier(path), await survey_file(command, snapshot, path)
        targets = command.selection.obligations(snapshot, survey.obligations, verifier.language)
        if len({target.declaration for target in targets}) != 1:
            raise CannotRun(
                "ambiguous", f"{len(targets)} obligations match in {given}. Choose one with --line."
            )
        target = targets[0]
        snapshot = Files([path, target.declaration.path], write=False).snapshot()
        sketch = await prose.sketch_obligation(command.job, verifier, snapshot, target, rules)
    _hand_over(command, sketch, target, output)


async def resume_sketch(command: Command, run: "Run") -> None:
    from lsp_prover.runs import prose

    target = prose.target_of(run)
    verifier = command.app.verifier(target.path) if target else None
    _hand_over(command, await prose.resume_sketch(command.job, run, verifier), target, None)


async def review_paths(command: Command, paths: Sequence[Path]) -> None:
    sources = command.sources(paths)
    command.output.nothing = "No statement looks suspect."

    def note(finding: Finding) -> None:
        line, notices = line_number(sources[finding.path], finding.span.start), (finding_notice(finding),)
        details = {"evidence": finding.evidence}
        command.output.rows.append(
            Row(finding.path, line, finding.declaration, "suspect", notices, False, details)
        )

    async def one(path: Path) -> None:
        verifier, snapshot = command.app.verifier(path), Snapshot({path: sources[path]})
        await command.build_if_in_folder(path, paths)
        await survey_file(command, snapshot, path)
        chosen = command.selection.declarations(sources[path], verifier.declarations(path, sources[path]))
        await review(command.job, verifier, snapshot, chosen, note)

    command.refuse_empty_selection(sources)
    await command.each_file(sources, one)


def _hand_over(command: Command, sketch: Sketch, target: Obligation | None, output: Path | None) -> None:
    from lsp_prover.runs.report import report_html

    run = command.job.run
    assert run is not None
    path = target.path if target else next(iter(run.snapshot.files))
    line = line_number(run.snapshot[path], target.span.start) if target else command.selection.line or 1
    details: dict[str, object] = {"accepted": sketch.accepted}
    if sketch.best:
        folder = (output or Path(f"sketch-{run.id}")).resolve()
        pages = {"proof.md": proof_markdown(sketch), "review.md": review_markdown(sketch)}
        for name, text in (pages | {"report.html": report_html(run.id)}).items():
            write_atomically(folder / name, text)
            details[name.partition(".")[0]] = shown(folder / name)
        command.output.say(f"The proof, its review and report.html are in {shown(folder)}.")
    if sketch.best and target and command.write:
        files = Files(run.snapshot.files, write=True)
        language = command.app.verifier(path).language
        if not files.edit(run.snapshot, [comment_edit(sketch, run.snapshot, target.declaration, language)]):
            command.output.warn(f"{shown(path)} has changed meanwhile, so the sketch was not inserted.")
        command.output.diff = files.diff()
    status = "reviewed" if sketch.accepted else "unknown"
    row = Row(path, line, sketch.topic.title, status, (sketch_notice(sketch),), sketch.accepted, details)
    command.output.rows.append(row)
