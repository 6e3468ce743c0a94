"""Compiles the probe's modules into the cache, once for each toolchain and content.

A module's folder is named after its text and that of the modules it imports. One that does not
compile is left out, with those that import it.
"""

import asyncio
import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path

from filelock import AsyncFileLock

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.progress import Progress, listener
from lsp_prover.lean.project import Toolchain
from lsp_prover.system import processes
from lsp_prover.system.files import write_atomically
from lsp_prover.system.folders import cache_folder

SOURCES = Path(__file__).with_name("probe")
_BASE, _LINKER, _PACKED = "ProbeBase", "ProbeLink", "ProbePacked"
_PARTIAL = "partial.olean"
_FORMAT = "1"
_COMPILE_SECONDS = 1200


@dataclass(frozen=True)
class Probe:
    folders: Mapping[str, Path]
    """Where each module that the worker loads is."""
    failures: Mapping[str, str]
    """What Lean said of each module that did not compile."""
    program: Path | None
    """A file that imports them all, for `lean --run`. None if the base does not compile."""


async def compile_probe(toolchain: Toolchain, jobs: int, *, background: bool = False) -> Probe:
    sources = {path.stem: path.read_text("utf-8") for path in sorted(SOURCES.glob("*.lean"))}
    imports = {
        name: [other for other in re.findall(r"^import (\w+)", text, re.MULTILINE) if other in sources]
        for name, text in sources.items()
    }
    folders: dict[str, Path] = {}
    tasks: dict[str, asyncio.Task[str]] = {}
    cores = asyncio.Semaphore(jobs)

    async def build(name: str) -> str:
        for other in imports[name]:
            if await tasks[other]:
                return f"It imports {other}, which does not compile."
        async with cores:
            return await _compile(toolchain, name, sources[name], folders, background)

    try:
        for name in TopologicalSorter(imports).static_order():
            key = _digest(toolchain.version, sources[name], *(folders[other].name for other in imports[name]))
            folders[name] = cache_folder() / "probe" / f"{name}-{key}"
            tasks[name] = asyncio.create_task(build(name))
        await asyncio.gather(*tasks.values())
    except OSError as error:
        raise CannotRun("unwritable", f"Cannot write to {cache_folder()}: {error.strerror}.") from error
    finally:
        for task in tasks.values():
            task.cancel()
    failures = {name: task.result() for name, task in tasks.items() if task.result()}
    compiled = {name: folder for name, folder in folders.items() if name not in failures}
    if _BASE not in compiled:
        return Probe({}, failures, None)
    packed = await _pack(toolchain, compiled, background)
    loaded = {_PACKED: packed} if packed else compiled
    return Probe(loaded, failures, _program(loaded))


def search_path(folders: Mapping[str, Path]) -> str:
    return os.pathsep.join(filter(None, [os.environ.get("LEAN_PATH"), *map(str, folders.values())]))


async def _compile(
    toolchain: Toolchain, name: str, source: str, folders: Mapping[str, Path], background: bool
) -> str:
    """Returns Lean's errors, if any."""
    folder = folders[name]
    compiled, partial, errors = folder / f"{name}.olean", folder / _PARTIAL, folder / "errors.txt"
    if _is_whole(compiled):
        return ""
    folder.mkdir(parents=True, exist_ok=True)
    async with AsyncFileLock(folder / "lock"):
        if _is_whole(compiled):
            return ""
        if errors.exists():
            return errors.read_text("utf-8", "replace") or "It did not compile."
        listener.get()(Progress("Preparing this Lean for first use, which takes about a minute"))
        write_atomically(folder / f"{name}.lean", source)
        finished = await processes.run(
            [toolchain.lean, *([] if name == _PACKED else ["-o", _PARTIAL]), f"{name}.lean"],
            Deadline.after(_COMPILE_SECONDS),
            cwd=folder,
            env={"LEAN_PATH": search_path(folders)},
            background=background,
        )
        if finished.code == 0:
            write_atomically(compiled.with_suffix(".sha256"), _file_digest(partial))
            partial.replace(compiled)
            return ""
        said = (finished.stdout + finished.stderr).strip() or "Lean was stopped."
        # Only a fault in the text is remembered: a full disk or a killed Lean may not happen again.
        if re.search(rf"^{name}\.lean:\d+:\d+: error", said, re.MULTILINE):
            write_atomically(errors, said)
        return said


def _is_whole(compiled: Path) -> bool:
    """Lean maps a compiled module into memory unchecked, and crashes on a damaged one."""
    try:
        return compiled.with_suffix(".sha256").read_bytes() == _file_digest(compiled).encode()
    except FileNotFoundError:
        return False


async def _pack(toolchain: Toolchain, folders: Mapping[str, Path], background: bool) -> Path | None:
    """Returns the folder of one module that holds all the others. probe/ProbeLink.lean says why."""
    if _LINKER not in folders:
        return None
    source = _imports(folders) + f'#eval Probe.Link.link "{_PARTIAL}"\n'
    folder = cache_folder() / "probe" / f"{_PACKED}-{_digest(*(each.name for each in folders.values()))}"
    errors = await _compile(toolchain, _PACKED, source, {**folders, _PACKED: folder}, background)
    return None if errors else folder


def _program(modules: Mapping[str, Path]) -> Path:
    text = "prelude\n" + _imports(modules)
    path = cache_folder() / "probe" / f"Main-{_digest(text)}.lean"
    if not path.exists() or path.read_bytes() != text.encode():
        write_atomically(path, text)
    return path


def _imports(modules: Mapping[str, Path]) -> str:
    return "".join(f"import {name}\n" for name in sorted(modules))


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join([_FORMAT, *parts]).encode()).hexdigest()[:20]


def _file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
