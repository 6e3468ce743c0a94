"""The private copy that Verus reads, with the unsaved buffers in it. The user's project is only read."""

import asyncio
import contextlib
import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from filelock import AsyncFileLock

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.text import Snapshot
from lsp_prover.system.folders import cache_folder
from lsp_prover.verus.crate import Crate, text_of
from lsp_prover.verus.manifest import MANIFEST, Package, package_of, path_dependencies

_INCLUDE = re.compile(r'\binclude(?:_str|_bytes)?!\s*\(\s*"([^"]+)"')
_LARGEST_ASSET = 32_000_000


@dataclass(frozen=True)
class Contents:
    """What a shadow holds, by the paths of the originals."""

    base: Path
    """The folder that the shadow stands for."""
    texts: Mapping[Path, str]
    assets: tuple[Path, ...]
    """Files that are copied from disk as they are."""

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.base).as_posix()


def contents_of(snapshot: Snapshot, crate: Crate) -> Contents:
    if crate.package and crate.package.needs_cargo:
        return _workspace_contents(snapshot, crate, crate.package)
    texts = crate.sources.files
    included = {
        Path(os.path.normpath(path.parent / name))
        for path, text in texts.items()
        for name in _INCLUDE.findall(text)
        if not Path(name).is_absolute()
    }
    assets = tuple(sorted(path for path in included if path.is_file() and path not in texts))
    return Contents(Path(os.path.commonpath([path.parent for path in (*texts, *assets)])), texts, assets)


def encoded(text: str) -> bytes:
    """A text as the shadow holds it, which is what Verus's byte offsets count."""
    return text.encode(errors="replace")


@contextlib.asynccontextmanager
async def passing_shadow(contents: Contents) -> AsyncIterator[Path]:
    with (
        _explained(),
        tempfile.TemporaryDirectory(prefix="lsp-prover-", ignore_cleanup_errors=True) as folder,
    ):
        await asyncio.to_thread(_fill, Path(folder), contents)
        yield Path(folder).resolve()


@contextlib.asynccontextmanager
async def lasting_shadow(contents: Contents, root: Path, deadline: Deadline) -> AsyncIterator[Path]:
    """One that cargo has seen before, for one run at a time. Raises `TimeoutError` if it stays busy."""
    home = cache_folder() / "verus" / "shadows-1" / hashlib.sha256(bytes(contents.base)).hexdigest()[:16]
    with _explained():
        home.mkdir(parents=True, exist_ok=True)
        async with AsyncFileLock(home / "lock", timeout=deadline.remaining):
            # In one step, so that a cancelled job cannot go on writing after the lock is gone.
            filling = asyncio.ensure_future(asyncio.to_thread(_refill, home, contents, root))
            try:
                await asyncio.shield(filling)
            finally:
                await asyncio.wait([filling])
            yield (home / "files").resolve()


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise
    except OSError as error:
        message = (
            f"Cannot make a private copy of the crate ({error}). Free some disk space, or fix that path."
        )
        raise CannotRun("unwritable", message) from error


def _refill(home: Path, contents: Contents, root: Path) -> None:
    folder, listing = home / "files", home / "listing"
    names = {contents.name_of(path) for path in (*contents.texts, *contents.assets)}
    if listing.exists():
        for gone in set(listing.read_text("utf-8", "replace").splitlines()) - names:
            if (folder / gone).resolve().is_relative_to(folder.resolve()) and (folder / gone).is_file():
                (folder / gone).unlink()
    listing.write_text("\n".join(names), "utf-8", "replace")
    _fill(folder, contents)
    # Cargo says nothing at all about a crate that it thinks is fresh.
    (folder / contents.name_of(root)).touch()


def _fill(folder: Path, contents: Contents) -> None:
    """Leaves alone what is up to date, since cargo goes by the time of change."""
    for path in (*contents.texts, *contents.assets):
        copy = folder / contents.name_of(path)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if path in contents.texts:
            wanted = encoded(contents.texts[path])
            if not copy.exists() or copy.read_bytes() != wanted:
                copy.write_bytes(wanted)
        elif not copy.exists() or copy.stat().st_mtime_ns < path.stat().st_ctime_ns:
            copy.unlink(missing_ok=True)
            shutil.copy(path, copy)


def _workspace_contents(snapshot: Snapshot, crate: Crate, package: Package) -> Contents:
    folders = [package.workspace]
    texts: dict[Path, str] = {}
    assets: set[Path] = set()
    for folder in folders:
        for path in (*_files_under(folder), *(path for path in snapshot.files if folder in path.parents)):
            if path.name == MANIFEST:
                with contextlib.suppress(CannotRun):  # A broken manifest matters only if cargo reads it.
                    texts[path] = text_of(snapshot, path)
                    texts[path] = _redirected(path, texts[path])
                    for dependency in path_dependencies(path.parent):
                        other = None if dependency.is_library else package_of(dependency.folder / MANIFEST)
                        if other and not any(other.workspace.is_relative_to(known) for known in folders):
                            folders.append(other.workspace)
            elif path.suffix == ".rs":
                with contextlib.suppress(CannotRun):
                    texts[path] = text_of(snapshot, path)
            else:
                assets.add(path)
    texts |= crate.sources.files
    base = Path(os.path.commonpath([*folders, *(path.parent for path in crate.modules)]))
    return Contents(base, texts, tuple(sorted(path for path in assets if path.is_file())))


def _redirected(manifest: Path, text: str) -> str:
    """The user's crates are found in the shadow, and Verus's own where they stand."""
    for dependency in path_dependencies(manifest.parent):
        inside = Path(os.path.relpath(dependency.folder, manifest.parent))
        wanted = json.dumps(
            (dependency.folder if dependency.is_library else inside).as_posix(), ensure_ascii=False
        )
        for written in (json.dumps(dependency.written, ensure_ascii=False), f"'{dependency.written}'"):
            text = re.sub(
                rf"(?<=\bpath)\s*=\s*{re.escape(written)}", " = " + wanted.replace("\\", r"\\"), text
            )
    return text


def _files_under(folder: Path) -> Iterator[Path]:
    for here, folders, files in os.walk(folder):
        folders[:] = [
            name
            for name in folders
            if (name == ".cargo" or not name.startswith("."))
            and name != "node_modules"
            and not (name == "target" and MANIFEST in files)
            and not Path(here, name, "CACHEDIR.TAG").exists()
        ]
        paths = (Path(here, name) for name in files if not name.startswith("."))
        yield from (path for path in paths if path.is_file() and path.stat().st_size <= _LARGEST_ASSET)
