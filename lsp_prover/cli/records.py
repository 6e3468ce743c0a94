"""The commands on run records: runs, report and resume."""

from dataclasses import asdict
from pathlib import Path

from lsp_prover.cli.command import Command
from lsp_prover.cli.files import Files
from lsp_prover.cli.obligations import Ledger
from lsp_prover.cli.output import shown
from lsp_prover.cli.prose import resume_sketch
from lsp_prover.runs.actions import resume
from lsp_prover.runs.report import report_html
from lsp_prover.runs.run import list_runs
from lsp_prover.system.files import write_atomically


async def show_runs(command: Command) -> None:
    runs = list_runs()
    command.output.extra["runs"] = [asdict(run) for run in runs]
    command.output.nothing = "" if runs else "No run has used a model yet."
    for run in runs:
        command.output.say(f"{run.id}  {run.state:<11}  ${run.cost_usd:<6.2f}  {run.title}")


async def write_report(command: Command, run_id: str, output: Path | None) -> None:
    page = report_html(run_id)
    path = (output or Path(f"{run_id}.html")).resolve()
    write_atomically(path, page)
    command.output.extra["report"] = command.output.nothing = shown(path)


async def resume_run(command: Command, run_id: str) -> None:
    run = command.job.resume(run_id)
    if run.kind == "sketch":
        await resume_sketch(command, run)
        return
    files, ledger = Files(run.snapshot.files, write=command.write), Ledger(command)
    # A run begins with one project's files, and a folder can hold many.
    files.include(run.crew.record.history.latest.files)
    try:
        await resume(run, command.app.verifier, files, ledger.note)
    finally:
        ledger.close(files)
