"""The freeze and audit commands."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from pathlib import Path

from lsp_prover.app import PROJECT_FILE, SUFFIXES, source_files
from lsp_prover.cli.command import Command
from lsp_prover.cli.obligations import open_row
from lsp_prover.cli.output import Row, shown
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.meaning import Meaning, differences
from lsp_prover.core.obligation import Obligation
from lsp_prover.core.positions import LineIndex
from lsp_prover.core.text import Snapshot
from lsp_prover.diagnostics.immutability import difference_notice
from lsp_prover.diagnostics.notice import Notice, Severity
from lsp_prover.diagnostics.results import counted
from lsp_prover.runs import audit, freeze
from lsp_prover.system.files import read_source

Baseline = Callable[[Path], Awaitable[Sequence[Meaning]]]


async def freeze_files(command: Command, paths: Sequence[Path]) -> None:
    sources = command.sources(paths, with_excluded=True)
    command.output.nothing = ""

    async def one(path: Path) -> None:
        verifier = command.app.verifier(path)
        root = verifier.root(path)
        freeze.load(root)
        meanings = await _present_meanings(command, path, sources[path])
        freeze.freeze(root, path, sources[path], meanings)
        what = counted(len(meanings), "declaration")
        command.output.say(f"Froze {what} of {shown(path)} in {shown(root / freeze.FILE_NAME)}.")
        command.output.extra.setdefault("frozen", {})[shown(path)] = [meaning.name for meaning in meanings]

    await command.each_file(sources, one)
    for folder in (path.resolve() for path in paths if path.is_dir()):
        for root in _roots(command, [folder], sources):
            if gone := [
                path for path in freeze.load(root) if path.is_relative_to(folder) and not path.exists()
            ]:
                with freeze.updating(root) as files:
                    for path in gone:
                        files.pop(path, None)


async def audit_files(command: Command, paths: Sequence[Path], against: str | None, complete: bool) -> None:
    command.output.nothing = "Nothing has changed" + (", and nothing is open." if complete else ".")
    sources, given = command.sources(paths, with_excluded=True), [path.resolve() for path in paths]
    if against is None:
        frozen = {p: f for root in _roots(command, given, sources) for p, f in freeze.load(root).items()}
        earlier = _below(given, frozen)
        if not earlier and not command.output.failed:
            message = "Nothing here is frozen. Run `lsp-prover freeze`, or compare with `--against main`."
            raise CannotRun("not-frozen", message)

        async def baseline(path: Path) -> Sequence[Meaning]:
            return frozen[path].meanings if path in frozen else ()

        await _audit(command, sources, earlier, baseline, complete)
    # A commit goes first, or the change under audit could bring its own baseline in a file named `main`.
    elif Path(against).is_file() and not await audit.is_commit(against, given[0]):
        if len(paths) != 1 or paths[0].is_dir():
            raise CannotRun("usage", f"{against} is one file, so it can be compared with only one file.")
        text = read_source(Path(against))
        await _audit(
            command,
            sources,
            given,
            lambda path: audit.meanings_of(command.app.verifier(path), path, text),
            complete,
        )
    else:
        await _audit_commit(command, sources, given, against, complete)


async def _audit_commit(
    command: Command, sources: Snapshot, given: list[Path], ref: str, complete: bool
) -> None:
    async with audit.unpacked(ref, given[0]) as commit:
        if outside := [
            path for path in [*given, *sources.files] if not path.is_relative_to(commit.repository)
        ]:
            raise CannotRun("usage", f"{outside[0]} lies outside the repository that has {ref}.")
        earlier = _below(given, map(commit.now, source_files(commit.copy)))
        builds = {
            changed
            for path in sources.files
            for changed in audit.changed_build_files(command.app.verifier(path), commit, path, [PROJECT_FILE])
        }
        for path in sorted(builds):
            headline = f"This differs from {ref}. It decides what is built and how, so read that change."
            command.output.rows.append(
                Row(path, 1, "", "changed", (Notice("changed-build", Severity.WARNING, headline),))
            )
        if not builds:
            await _audit(
                command,
                sources,
                earlier,
                lambda p: audit.meanings_at(command.app.verifier(p), commit, p),
                complete,
            )


async def _audit(
    command: Command, sources: Snapshot, earlier: Iterable[Path], baseline: Baseline, complete: bool
) -> None:
    async def one(path: Path) -> None:
        verifier, text = command.app.verifier(path), sources.files.get(path, "")
        now = await _present_meanings(command, path, text) if path in sources.files else []
        index = LineIndex(text)
        lines = {d.name: index.position(d.name_span.start)[0] + 1 for d in verifier.declarations(path, text)}
        for difference in differences(await baseline(path), now):
            notices = (difference_notice(difference),)
            command.output.rows.append(
                Row(path, lines.get(difference.name, 1), difference.name, "changed", notices)
            )
        if complete and (unfinished := [meaning for meaning in now if meaning.holes or meaning.assumes]):
            snapshot = Snapshot({path: text})
            # An ordinary check would run the code that `meanings` only noted as trust.
            holes: Sequence[Obligation] = verifier.scan(path, text)
            if not any(meaning.trusts for meaning in now):
                holes = (await verifier.obligations(snapshot, path)).obligations
            command.output.rows += [open_row(snapshot, hole) for hole in holes]
            for meaning in unfinished:
                if all(hole.declaration.name != meaning.name for hole in holes):
                    why = f"assumes {', '.join(meaning.assumes)}" if meaning.assumes else "is not proved"
                    notices = (Notice("unfinished", Severity.WARNING, f"`{meaning.name}` {why}."),)
                    command.output.rows.append(
                        Row(path, lines.get(meaning.name, 1), meaning.name, "open", notices)
                    )

    await command.each_file(sources, one)
    for path in earlier:
        if path not in sources.files and path.suffix in SUFFIXES and not command.output.failed:
            await one(path)


async def _present_meanings(command: Command, path: Path, text: str) -> list[Meaning]:
    command.job.say(f"Reading {shown(path)}")
    verifier = command.app.verifier(path)
    await verifier.build(path)
    return await audit.meanings_of(verifier, path, text)


def _roots(command: Command, given: Iterable[Path], sources: Snapshot) -> set[Path]:
    """The folders whose freeze file could speak of these paths, even if every source there is gone."""
    roots = {command.app.verifier(path).root(path) for path in sources.files}
    for path in given:
        roots.update(file.parent for file in source_files(path, (freeze.FILE_NAME,)))
        roots.update(parent for parent in path.parents if (parent / freeze.FILE_NAME).exists())
    return roots


def _below(given: Sequence[Path], paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if any(path.is_relative_to(folder) for folder in given)]
