"""Finds a file's project and the Lean that belongs to it."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.settings import Settings
from lsp_prover.system import processes
from lsp_prover.system.folders import toolchain_folder

LAKEFILES = ("lakefile.toml", "lakefile.lean")
CONFIGURATION = (*LAKEFILES, "lake-manifest.json", "lean-toolchain")


@dataclass(frozen=True)
class Project:
    root: Path
    uses_lake: bool


@dataclass(frozen=True)
class Toolchain:
    lean: Path
    """The program itself, and not elan's proxy, so that it is the same in every folder."""
    lake: Path
    version: str
    """The line that `lean --version` prints, which holds the commit."""


def project_of(path: Path) -> Project:
    """A file of a dependency belongs to the project that fetched it."""
    folders = list(path.parents)
    outside = max((index + 1 for index, folder in enumerate(folders) if folder.name == ".lake"), default=0)
    for folder in folders[outside:]:
        if any((folder / name).is_file() for name in LAKEFILES):
            return Project(folder, uses_lake=True)
    return Project(path.parent, uses_lake=False)


def installed_lean() -> Path:
    """Where `setup lean` puts the program."""
    prefix = toolchain_folder() / "lean"
    return prefix / "Library/bin/lean.exe" if os.name == "nt" else prefix / "bin/lean"


def installed_mark() -> Path:
    """Written last, so that half an installation is never used."""
    return toolchain_folder() / "lean" / "installed"


def lean_program(settings: Settings) -> Path:
    if settings.lean.lean:
        return _named_program(settings.lean.lean, "lean.lean")
    found = shutil.which("lean") or (installed_mark().exists() and shutil.which(installed_lean()))
    if not found:
        raise CannotRun(
            "no-lean", "Lean was not found on PATH. Run `lsp-prover setup lean`, or set `lean.lean`."
        )
    return Path(found)


async def toolchain_in(folder: Path, settings: Settings) -> Toolchain:
    """Asks from inside the folder, so that elan picks the toolchain that the project names."""
    program = lean_program(settings)
    prefix = Path(await _ask(program, "--print-prefix", folder, settings))
    lean = Path(shutil.which(prefix / "bin/lean") or program)
    lake = settings.lean.lake and _named_program(settings.lean.lake, "lean.lake")
    version = await _ask(lean, "--version", folder, settings)
    return Toolchain(lean, lake or lean.with_stem("lake"), version)


def existing_folder(folder: Path) -> Path:
    """An unsaved file may be in a folder that is not there."""
    return next(each for each in (folder, *folder.parents) if each.is_dir())


def _named_program(name: str, setting: str) -> Path:
    found = shutil.which(Path(name).expanduser())
    if not found:
        raise CannotRun(
            "no-lean", f"The setting `{setting}` names {name}, which is not a program. Correct it."
        )
    return Path(found).absolute()


async def _ask(program: Path, question: str, folder: Path, settings: Settings) -> str:
    finished = await processes.run(
        [program, question], Deadline.after(settings.check_timeout), cwd=existing_folder(folder)
    )
    if finished.code != 0 or not finished.stdout.strip():
        said = finished.stderr.strip()[-500:] or "it gave no answer"
        raise CannotRun("no-lean", f"`{program} {question}` failed in {folder}: {said}. Repair that Lean.")
    return finished.stdout.strip()
