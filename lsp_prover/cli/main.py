"""The commands and their options. Each imports its work only when it runs, so that start-up is quick."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lsp_prover import __version__

if TYPE_CHECKING:
    from lsp_prover.cli.command import Command

app = typer.Typer(
    help="Prove Lean sorries and failing Verus obligations, or learn why not.\n\n"
    "Exit 0: nothing is left open, assumed, false or changed. 1: something is. 2: could not run.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
setup = typer.Typer(help="Install a verifier.", no_args_is_help=True, rich_markup_mode=None)

Paths = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files or folders.")]
File = Annotated[Path, typer.Argument(metavar="PATH")]
RunId = Annotated[str, typer.Argument(metavar="RUN", help="An id from `lsp-prover runs`.")]
Line = Annotated[int | None, typer.Option(min=1, metavar="N", help="Only what stands on this line.")]
Decl = Annotated[str | None, typer.Option(metavar="NAME", help="Only this declaration.")]
NoModel = Annotated[bool, typer.Option("--no-model", help="Use no model, whatever your settings say.")]
Model = Annotated[
    str | None, typer.Option(metavar="PROVIDER:NAME", help="Provider: anthropic, openai or local.")
]
Timeout = Annotated[float | None, typer.Option(metavar="SECONDS", help="Search time for each obligation.")]
Budget = Annotated[float | None, typer.Option(metavar="USD", help="The most that this command may spend.")]
Jobs = Annotated[int | None, typer.Option(min=1, metavar="N", help="Obligations to work on at once.")]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Neither use nor store remembered proofs.")]
Write = Annotated[bool, typer.Option("--write", help="Apply the diff.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Hint = Annotated[str, typer.Option(metavar="TEXT", help="A proof idea for the model.", show_default=False)]


def main() -> None:
    app(prog_name="lsp-prover")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"lsp-prover {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def _command(context: typer.Context) -> "Command":
    from lsp_prover.cli.command import Command

    return Command(context.info_name or "", context.params)


def _on_obligations(
    context: typer.Context,
    paths: Paths,
    line: Line = None,
    decl: Decl = None,
    no_model: NoModel = False,
    model: Model = None,
    timeout: Timeout = None,
    budget: Budget = None,
    jobs: Jobs = None,
    no_cache: NoCache = False,
    hint: Hint = "",
    write: Write = False,
    json: Json = False,
) -> None:
    from lsp_prover.cli.obligations import work_on

    _command(context).run(lambda command: work_on(command, paths))


for _name, _help in {
    "check": "List the open obligations.",
    "prove": "Prove what is open: print a diff, and a diagnosis for the rest.",
    "refute": "Look for counterexamples only.",
    "decompose": "Split one obligation into lemmas.",
    "implement": "Have a model fill a hole that stands for code.",
    "repair": "Have a model change the code that a counterexample blames.",
}.items():
    app.command(_name, help=_help)(_on_obligations)


@app.command()
def freeze(
    context: typer.Context,
    paths: Paths,
    no_model: NoModel = False,
    timeout: Timeout = None,
    jobs: Jobs = None,
    json: Json = False,
) -> None:
    """Record what each declaration means now."""
    from lsp_prover.cli.immutability import freeze_files

    _command(context).run(lambda command: freeze_files(command, paths))


@app.command()
def audit(
    context: typer.Context,
    paths: Paths,
    against: Annotated[
        str | None,
        typer.Option(metavar="FILE_OR_GIT_REF", help="Compare with this, not with what was frozen."),
    ] = None,
    complete: Annotated[bool, typer.Option("--complete", help="Also fail on any hole that is left.")] = False,
    no_model: NoModel = False,
    timeout: Timeout = None,
    jobs: Jobs = None,
    no_cache: NoCache = False,
    json: Json = False,
) -> None:
    """Check that no statement has changed and nothing new is trusted."""
    from lsp_prover.cli.immutability import audit_files

    _command(context).run(lambda command: audit_files(command, paths, against, complete))


@app.command()
def sketch(
    context: typer.Context,
    path: File,
    line: Line = None,
    decl: Decl = None,
    no_model: NoModel = False,
    model: Model = None,
    timeout: Timeout = None,
    budget: Budget = None,
    jobs: Jobs = None,
    no_cache: NoCache = False,
    hint: Hint = "",
    rules: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Rules that the proof must keep.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A folder. Default: sketch-RUN.")
    ] = None,
    write: Annotated[bool, typer.Option("--write", help="Insert it as a comment.")] = False,
    json: Json = False,
) -> None:
    """Have a model write and review a proof in prose."""
    from lsp_prover.cli.prose import sketch_path

    _command(context).run(lambda command: sketch_path(command, path, rules, output))


@app.command()
def review(
    context: typer.Context,
    paths: Paths,
    line: Line = None,
    decl: Decl = None,
    no_model: NoModel = False,
    model: Model = None,
    timeout: Timeout = None,
    budget: Budget = None,
    jobs: Jobs = None,
    no_cache: NoCache = False,
    json: Json = False,
) -> None:
    """Ask whether statements say what their authors meant."""
    from lsp_prover.cli.prose import review_paths

    _command(context).run(lambda command: review_paths(command, paths))


@app.command()
def runs(context: typer.Context, json: Json = False) -> None:
    """List the runs that used a model."""
    from lsp_prover.cli.records import show_runs

    _command(context).run(show_runs)


@app.command()
def report(
    context: typer.Context,
    run: RunId,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: RUN.html here.")] = None,
    json: Json = False,
) -> None:
    """Write a run's report as one HTML page."""
    from lsp_prover.cli.records import write_report

    _command(context).run(lambda command: write_report(command, run, output))


@app.command()
def resume(
    context: typer.Context,
    run: RunId,
    model: Model = None,
    timeout: Timeout = None,
    budget: Budget = None,
    jobs: Jobs = None,
    write: Write = False,
    json: Json = False,
) -> None:
    """Go on with a run that was stopped, or ran out of budget."""
    from lsp_prover.cli.records import resume_run

    _command(context).run(lambda command: resume_run(command, run))


@app.command()
def serve(
    stdio: Annotated[bool, typer.Option("--stdio", help="The only transport, and the default.")] = True,
) -> None:
    """Run the language server."""
    from lsp_prover.server.main import serve as serve_stdio

    serve_stdio()


@app.command()
def doctor(context: typer.Context, json: Json = False) -> None:
    """Say what is installed, and what is missing."""
    from lsp_prover.cli.doctor import examine

    _command(context).run(examine)


@setup.command("lean")
def setup_lean(context: typer.Context, json: Json = False) -> None:
    """Install Lean from conda-forge, if there is none."""
    from lsp_prover.cli.doctor import set_up_lean

    _command(context).run(set_up_lean)


app.add_typer(setup, name="setup")
