"""Reads Cargo manifests: a package's targets, features, workspace and path dependencies. No process."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lsp_prover.core.errors import CannotRun
from lsp_prover.core.graphs import reachable
from lsp_prover.system.files import read_source

MANIFEST = "Cargo.toml"
# Every Verus release brings these.
_LIBRARIES = frozenset(
    prefix + name
    for prefix in ("", "verus_")
    for name in ("builtin", "builtin_macros", "state_machines_macros")
) | {"vstd"}
_DEPENDENCY_TABLES = ("dependencies", "dev-dependencies", "build-dependencies")

Table = Mapping[str, Any]


@dataclass(frozen=True)
class Package:
    folder: Path
    table: Table
    workspace: Path
    """The package's own folder if it is in no workspace."""

    @property
    def name(self) -> str:
        return str(self.table["package"].get("name", self.folder.name))

    @property
    def needs_cargo(self) -> bool:
        """Whether it asks for `cargo verus` and uses more than Verus alone can supply."""
        package = self.table["package"]
        if not package.get("metadata", {}).get("verus", {}).get("verify"):
            return False
        used = {name for table in _scopes(self.table) for name in table.get("dependencies", {})}
        return bool(used - _LIBRARIES or package.get("build", (self.folder / "build.rs").exists()))

    def field(self, name: str, default: str) -> str:
        """A field of `[package]`, which may be inherited."""
        value = self.table["package"].get(name, default)
        if isinstance(value, dict):
            value = _read(self.workspace).get("workspace", {}).get("package", {}).get(name, default)
        return str(value)

    def targets(self) -> dict[Path, tuple[str, ...]]:
        """The files that may be a crate's root, each with the arguments by which cargo picks it."""
        found: dict[Path, tuple[str, ...]] = {
            self.folder / self.table.get("lib", {}).get("path", "src/lib.rs"): ("--lib",)
        }
        for kind, folder in (("bin", "src/bin"), ("example", "examples"), ("test", "tests")):
            for target in self.table.get(kind, ()):
                if "path" in target and "name" in target:
                    found.setdefault(self.folder / target["path"], (f"--{kind}", target["name"]))
            found.setdefault(self.folder / "src/main.rs", ("--bin", self.name))
            for path in sorted(self.folder.glob(f"{folder}/*.rs")):
                found.setdefault(path, (f"--{kind}", path.stem))
            for path in sorted(self.folder.glob(f"{folder}/*/main.rs")):
                found.setdefault(path, (f"--{kind}", path.parent.name))
        return found

    def features(self, asked: Iterable[str]) -> list[str]:
        """Those of its own features that are on by default or asked for, with all that they turn on."""
        table = self.table.get("features", {})
        wanted = ["default", *(name.removeprefix(f"{self.name}/") for name in asked)]
        return sorted(name for name in reachable(wanted, lambda name: table.get(name, ())) if name in table)


@dataclass(frozen=True)
class PathDependency:
    written: str
    folder: Path
    is_library: bool
    """Whether it is one of Verus's own, which is used where it stands."""


def package_of(path: Path) -> Package | None:
    """The nearest package above a file."""
    for folder in path.parents:
        if "package" in (table := _read(folder)):
            return Package(folder, table, _workspace_of(folder))
    return None


def path_dependencies(folder: Path) -> list[PathDependency]:
    """Those that the manifest in this folder names, if there is one."""
    table = _read(folder)
    groups = [scope.get(kind, {}) for scope in _scopes(table) for kind in _DEPENDENCY_TABLES]
    groups += [table.get("workspace", {}).get("dependencies", {}), *table.get("patch", {}).values()]
    return [
        PathDependency(
            entry["path"], (folder / entry["path"]).resolve(), entry.get("package", name) in _LIBRARIES
        )
        for group in groups
        for name, entry in group.items()
        if isinstance(entry, dict) and "path" in entry
    ]


def _workspace_of(package: Path) -> Path:
    for folder in (package, *package.parents):
        workspace = _read(folder).get("workspace")
        excluded = (folder / name for name in (workspace or {}).get("exclude", ()))
        if workspace is not None and not any(map(package.is_relative_to, excluded)):
            return folder
    return package


def _scopes(table: Table) -> Iterator[Table]:
    yield table
    yield from table.get("target", {}).values()


def _read(folder: Path) -> Table:
    path = folder / MANIFEST
    if not path.is_file():
        return {}
    try:
        return tomllib.loads(read_source(path).removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        raise CannotRun("bad-manifest", f"{path} is not valid TOML: {error}. Correct it.") from error
