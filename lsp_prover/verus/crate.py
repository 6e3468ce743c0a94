"""Finds the crate that a file belongs to, and its module tree, as rustc would. No process."""

import functools
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from lsp_prover.core.errors import CannotRun
from lsp_prover.core.text import Snapshot
from lsp_prover.system.files import read_source
from lsp_prover.verus import syntax as s
from lsp_prover.verus.manifest import MANIFEST, Package, package_of

_MODULE_FILE = re.compile(r"\bmod\s+(?:r#)?(\w+)\s*;")
_MAIN = re.compile(r"\bfn\s+main\s*\(")


@dataclass(frozen=True)
class Crate:
    root: Path
    modules: Mapping[Path, str]
    """Each file's module, such as `a::b`. The root's is empty."""
    sources: Snapshot
    package: Package | None
    """None unless the root is one of a Cargo package's targets."""

    @property
    def has_main(self) -> bool:
        return bool(_MAIN.search(self.sources[self.root]))


def crate_of(snapshot: Snapshot, path: Path) -> Crate:
    """A file that no module tree holds is a crate of its own."""
    package = package_of(path)
    targets = package.targets() if package else {}
    text = text_of(snapshot, path)
    is_root = path in targets or _MAIN.search(text)
    for root in () if is_root else _possible_roots(snapshot, path, list(targets)):
        crate = _crate_at(snapshot, root, package if root in targets else None)
        if path in crate.modules:
            return crate
    return _crate_at(snapshot, path, package if path in targets else None)


def project_root(path: Path) -> Path:
    if package := package_of(path):
        return package.workspace
    return crate_of(Snapshot(), path).root.parent if path.is_file() else path.parent


def is_lone(path: Path) -> bool:
    if not path.is_file():
        return package_of(path) is None
    crate = crate_of(Snapshot(), path)
    return crate.package is None and len(crate.modules) == 1


def import_order(snapshot: Snapshot) -> list[Path]:
    """A file comes after the modules that it names. Rust allows cycles, which are cut anywhere."""
    by_name: dict[str, list[Path]] = {}
    for path in sorted(snapshot.files):
        by_name.setdefault(_module_name(path), []).append(path)
    needs = {
        path: {other for name in re.findall(r"(\w+)::", text) for other in by_name.get(name, ())} - {path}
        for path, text in sorted(snapshot.files.items())
    }
    while True:
        try:
            return list(
                TopologicalSorter({path: sorted(some) for path, some in needs.items()}).static_order()
            )
        except CycleError as error:
            needed, needing = error.args[1][:2]
            needs[needing].discard(needed)


def text_of(snapshot: Snapshot, path: Path) -> str:
    return snapshot[path] if path in snapshot.files else read_source(path)


def _module_name(path: Path) -> str:
    return path.parent.name if path.name == "mod.rs" else path.stem


def _possible_roots(snapshot: Snapshot, path: Path, targets: list[Path]) -> Iterator[Path]:
    folders = []
    for folder in path.parents:
        folders.append(folder)
        if (folder / MANIFEST).exists() or (folder / ".git").exists():
            break
    usual = [folder / name for folder in folders for name in ("lib.rs", "main.rs")]
    yield from (root for root in dict.fromkeys([*targets, *usual]) if _exists(snapshot, root))
    # A root may have any name. The outermost goes first, since a file further in may be a mere parent module.
    for folder in reversed(folders):
        child = path.relative_to(folder).parts[0].removesuffix(".rs")
        for root in sorted(folder.glob("*.rs")):
            if root != path and root.name != "mod.rs" and _may_declare(snapshot, root, child):
                yield root


def _may_declare(snapshot: Snapshot, root: Path, child: str) -> bool:
    try:
        text = text_of(snapshot, root)
    except CannotRun:
        return False
    return child in text and (child in _MODULE_FILE.findall(text) or "#[path" in text)


def _exists(snapshot: Snapshot, path: Path) -> bool:
    return path in snapshot.files or os.path.isfile(path)  # noqa: PTH113 (`Path.is_file` can raise)


def _crate_at(snapshot: Snapshot, root: Path, package: Package | None) -> Crate:
    modules: dict[Path, str] = {}
    sources: dict[Path, str] = {}
    queue: list[tuple[Path, tuple[str, ...], Path]] = [(root, (), root.parent)]
    for path, module, folder in queue:
        if path in modules:
            continue
        modules[path], sources[path] = "::".join(module), text_of(snapshot, path)
        for child in _children(sources[path]) if _MODULE_FILE.search(sources[path]) else ():
            inside = folder.joinpath(*child.folders)
            if child.path:
                file = Path(os.path.normpath((inside if child.folders else path.parent) / child.path))
                choices = [(file, file.parent)]
            else:
                own = inside / child.module[-1]
                choices = [(own.with_suffix(".rs"), own), (own / "mod.rs", own)]
            queue += [(file, module + child.module, own) for file, own in choices if _exists(snapshot, file)]
    return Crate(root, modules, Snapshot(sources), package)


@dataclass(frozen=True)
class _Child:
    module: tuple[str, ...]
    folders: tuple[str, ...]
    """Those of the inline modules around it."""
    path: str
    """What its `#[path]` says."""


@functools.lru_cache(256)
def _children(text: str) -> tuple[_Child, ...]:
    """Read from tokens, so that a `mod` inside a macro such as `cfg_if!` counts."""
    tokens = s.tokenize(text)
    texts, found, written = tokens.texts, [], ""
    around: list[tuple[str, str, int]] = []
    for at, token in enumerate(texts[:-2]):
        if token == "path" and texts[at + 1] == "=" and texts[at + 2].startswith('"'):
            written = texts[at + 2].strip('"')
        elif token == "mod" and texts[at + 2] in (";", "{"):
            around = [entry for entry in around if entry[2] > at]
            name = texts[at + 1].removeprefix("r#")
            if texts[at + 2] == "{":
                around.append((name, written or name, tokens.partner[at + 2]))
            else:
                module = (*(entry[0] for entry in around), name)
                found.append(_Child(module, tuple(entry[1] for entry in around), written))
            written = ""
        elif token in (";", "}"):
            written = ""
    return tuple(found)
