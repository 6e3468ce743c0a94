"""Compares files with an earlier version of them: the frozen one, another file, or a git commit."""

import hashlib
import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import AsyncFileLock

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.meaning import Meaning
from lsp_prover.core.text import Snapshot
from lsp_prover.core.verifier import Verifier
from lsp_prover.system import processes
from lsp_prover.system.files import read_source
from lsp_prover.system.folders import cache_folder

_GIT_SECONDS = 120


@dataclass(frozen=True)
class Commit:
    """A commit's files, unpacked so that they can be built and measured as they were."""

    repository: Path
    copy: Path
    changed: frozenset[Path]
    """The files of the work tree that differ from it, with those added and deleted."""
    tracked: frozenset[Path]
    """Those of them that are staged or committed, which no `.gitignore` can hide."""

    def then(self, path: Path) -> Path:
        return self.copy / path.relative_to(self.repository)

    def now(self, path: Path) -> Path:
        return self.repository / path.relative_to(self.copy)


async def meanings_of(verifier: Verifier, path: Path, text: str) -> list[Meaning]:
    return await verifier.meanings(Snapshot({path: text}), path) if verifier.handles(path, text) else []


async def meanings_at(verifier: Verifier, commit: Commit, path: Path) -> list[Meaning]:
    """What the file meant in the commit, with its imports as they were then."""
    then = commit.then(path)
    if not then.is_file():
        return []
    sources = {other for other in commit.changed if other.suffix == path.suffix}
    if path.is_file() and ((verifier.is_lone(path) and verifier.is_lone(then)) or sources <= {path}):
        return await meanings_of(verifier, path, read_source(then))
    root = verifier.root(then)
    for folder in verifier.language.dependency_folders:
        downloaded, link = commit.now(root) / folder, root / folder
        if downloaded.is_dir() and not link.exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(downloaded, target_is_directory=True)
    await verifier.build(then)
    return await meanings_of(verifier, then, read_source(then))


def changed_build_files(verifier: Verifier, commit: Commit, path: Path, also: Sequence[str]) -> list[Path]:
    """They can swap a dependency or switch a check off, which no comparison of meanings would show."""
    names, root = {*verifier.language.build_files, *also}, verifier.root(path)
    # Nobody commits the build tool's own folder, except to plant a dependency or compiled code in it.
    private = {root / Path(folder).parts[0] for folder in verifier.language.dependency_folders}
    planted = [folder for folder in private if any(o.is_relative_to(folder) for o in commit.tracked)]

    def applies(other: Path) -> bool:
        # A file in a hidden folder, such as `.cargo`, speaks for the folder above that.
        home = other.parents[other.parent.name.startswith(".")]
        return other.is_relative_to(root) or path.is_relative_to(home)

    # Git lists a folder only for a submodule, which may be any dependency.
    return planted + [o for o in commit.changed if o.is_dir() or (o.name in names and applies(o))]


async def is_commit(ref: str, near: Path) -> bool:
    try:
        await _commit_named(ref, near)
    except CannotRun:
        return False
    return True


@asynccontextmanager
async def unpacked(ref: str, near: Path) -> AsyncIterator[Commit]:
    repository, name = await _commit_named(ref, near)
    home = cache_folder() / "commits" / hashlib.sha256(bytes(repository)).hexdigest()[:16]
    home.parent.mkdir(parents=True, exist_ok=True)
    async with AsyncFileLock(home.with_suffix(".lock")):
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir()
        try:
            # An index of our own leaves the user's alone, and sees past its assume-unchanged marks.
            index, copy, failed = home / "index", home.resolve() / "tree", f"Cannot read {ref}"
            await _git(repository, failed, "read-tree", name, index=index)
            await _git(repository, failed, "checkout-index", "--all", f"--prefix={copy}/", index=index)
            listed = await _git(repository, failed, "diff", "--name-only", "--no-renames", "-z", index=index)
            listed += await _git(
                repository, failed, "ls-files", "--others", "--exclude-standard", "-z", index=index
            )
            staged = await _git(repository, failed, "diff-index", "--cached", "--name-only", "-z", name)
            changed, tracked = (
                frozenset(repository / file for file in files.split("\0") if file)
                for files in (listed + staged, staged)
            )
            yield Commit(repository, copy, changed, tracked)
        finally:
            shutil.rmtree(home, ignore_errors=True)


async def _commit_named(ref: str, near: Path) -> tuple[Path, str]:
    folder = next(parent for parent in (near, *near.parents) if parent.is_dir())
    unknown = f"{ref} is neither a file nor a git commit of {folder}"
    repository = Path((await _git(folder, unknown, "rev-parse", "--show-toplevel")).rstrip("\n")).resolve()
    name = await _git(folder, unknown, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    return repository, name.strip()


async def _git(folder: Path, failure: str, *arguments: str, index: Path | None = None) -> str:
    env = {"GIT_INDEX_FILE": str(index)} if index else {}
    done = await processes.run(["git", *arguments], Deadline.after(_GIT_SECONDS), cwd=folder, env=env)
    if done.code != 0:
        raise CannotRun("git", f"{failure}: {done.stderr.strip() or 'git did not finish'}")
    return done.stdout
