"""What every command shares: settings from options, the files that paths name, errors and the exit code."""

import asyncio
import contextlib
import logging
import signal
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

import typer
from pydantic import ValidationError

from lsp_prover.app import App, source_files
from lsp_prover.cli.output import Output, shown
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.selection import Selection
from lsp_prover.core.settings import Settings
from lsp_prover.core.tasks import together
from lsp_prover.core.text import Snapshot
from lsp_prover.runs.job import Job
from lsp_prover.system.files import read_source

_INTERRUPTED = 130


class Command:
    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        self.name, self.write = name, bool(options.get("write"))
        self.output = Output(as_json=bool(options.get("json")))
        self.selection = Selection(options.get("line"), options.get("decl"))
        self.app = App(_overrides(options), self.output.warn)
        self.job = Job(
            name.capitalize(), self.app.settings(), self.output.progress, options.get("hint") or ""
        )

    def run(self, work: Callable[["Command"], Awaitable[None]]) -> NoReturn:
        logging.basicConfig(format="warning: %(message)s", level=logging.WARNING)
        try:
            with self.output, self.job:
                asyncio.run(self._run(work))
        except (KeyboardInterrupt, asyncio.CancelledError):
            resume = f" Go on with `lsp-prover resume {self.job.run.id}`." if self.job.run else ""
            self.output.warn(f"Interrupted.{resume}")
            raise typer.Exit(_INTERRUPTED) from None
        if self.job.run:
            self.output.extra.update(run=self.job.run.id, cost_usd=self.job.run.cost_usd)
            self.output.say(f"Run {self.job.run.id} cost ${self.job.run.cost_usd:.2f}.")
        raise typer.Exit(self.output.finish())

    @contextlib.contextmanager
    def reporting_errors(self, path: Path | None = None) -> Iterator[None]:
        """What cannot be done for one file does not stop the others."""
        try:
            yield
        except CannotRun as error:
            self.output.error(error, path)
        except OSError as error:
            self.output.error(
                CannotRun("system", f"{error.strerror or error}: {error.filename or path}"), path
            )

    def sources(self, paths: Sequence[Path], *, with_excluded: bool = False) -> Snapshot:
        """The files that the paths name and a verifier handles. Naming a file overrides `exclude`."""
        files = {}
        for given in paths:
            found = source_files(given.resolve()) if given.is_dir() else [given.resolve()]
            for path in found:
                with self.reporting_errors():
                    if given.is_dir() and not with_excluded and self.app.is_excluded(path):
                        continue
                    text = read_source(path)
                    if self.app.verifier(path).handles(path, text):
                        files[path] = text
        if not files and not self.output.failed:
            self.output.warn(f"There is no Lean or Verus source in {', '.join(map(str, paths))}.")
        return Snapshot(files)

    async def each_project(self, sources: Snapshot, work: Callable[[list[Path]], Awaitable[None]]) -> None:
        """Gives `work` each project's files in import order. A lone file is a project of its own."""
        projects: dict[tuple[Path, str], dict[Path, str]] = {}
        for path, text in sources.files.items():
            verifier = self.app.verifier(path)
            root = path if verifier.is_lone(path) else verifier.root(path)
            projects.setdefault((root, path.suffix), {})[path] = text
        slots = asyncio.Semaphore(self.job.settings.workers)

        async def one(files: dict[Path, str]) -> None:
            async with slots:
                with self.reporting_errors():
                    await work(self.app.verifier(next(iter(files))).import_order(Snapshot(files)))

        await together(map(one, projects.values()))

    async def each_file(self, sources: Snapshot, work: Callable[[Path], Awaitable[None]]) -> None:
        async def project(order: list[Path]) -> None:
            for path in order:
                with self.reporting_errors(path):
                    await work(path)

        await self.each_project(sources, project)

    async def build_if_in_folder(self, path: Path, given: Sequence[Path]) -> None:
        """A folder is worked through module by module, so each needs those before it built."""
        if any(folder.is_dir() and path.is_relative_to(folder.resolve()) for folder in given):
            self.job.say(f"Building the imports of {shown(path)}")
            await self.app.verifier(path).build(path)

    def refuse_empty_selection(self, sources: Snapshot) -> None:
        """A mistyped name must not read as "nothing is open"."""
        selection = self.selection
        if not (selection.is_everything or self.output.failed) and not any(
            selection.declarations(text, self.app.verifier(path).declarations(path, text))
            for path, text in sources.files.items()
        ):
            wanted = [f"named {selection.name}"] * bool(selection.name) + [
                f"on line {selection.line}"
            ] * bool(selection.line)
            raise CannotRun(
                "nothing-selected", f"There is no declaration {' '.join(wanted)}. `check` lists what is open."
            )

    async def _run(self, work: Callable[["Command"], Awaitable[None]]) -> None:
        task = asyncio.current_task()
        assert task is not None
        loop = asyncio.get_running_loop()
        signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(task.cancel))
        try:
            with self.reporting_errors():
                await work(self)
                self.job.raise_failure()
        finally:
            await self.app.close()


def _overrides(options: Mapping[str, Any]) -> dict[str, Any]:
    names = ("model", "timeout", "budget", "jobs")
    overrides = {name: options[name] for name in names if options.get(name) is not None}
    try:
        Settings.model_validate(overrides)
    except ValidationError as errors:
        error = errors.errors()[0]
        name = error["loc"][0]
        reason = "Give it as anthropic:NAME, openai:NAME or local:NAME" if name == "model" else error["msg"]
        raise typer.BadParameter(f"{reason}.", param_hint=f"--{name}") from errors
    if options.get("no_model"):
        overrides["model"] = ""
    if options.get("no_cache"):
        overrides["cache"] = False
    return overrides
