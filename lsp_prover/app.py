"""The one place that reads settings and builds verifiers from them."""

import asyncio
import contextlib
import copy
import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from lsp_prover.core.errors import CannotRun
from lsp_prover.core.settings import PROJECT, Settings
from lsp_prover.core.verifier import Verifier
from lsp_prover.system.folders import config_folder

PROJECT_FILE = "lsp-prover.toml"
SUFFIXES = (".lean", ".rs")

Warn = Callable[[str], None]
Table = dict[str, Any]


class App:
    """Settings are the user's file, then the project's, then `overrides` (an editor's or a command's).

    `warn` hears of each bad setting, which then falls back to its default.
    """

    def __init__(self, overrides: Mapping[str, Any], warn: Warn) -> None:
        self._overrides, self._warn = overrides, warn
        self._verifiers: dict[tuple[str, bool, str], Verifier] = {}
        self._settings: dict[Path | None, Settings] = {}
        self._roots: dict[Path, Path] = {}

    def configure(self, overrides: Mapping[str, Any] | None = None) -> None:
        """Reads the settings files again. Work in hand keeps the settings that it began with."""
        self._overrides = self._overrides if overrides is None else overrides
        self._settings.clear()
        self._roots.clear()

    def settings(self, path: Path | None = None) -> Settings:
        if path and path not in self._roots:
            verifier = self._verifier(path.suffix, self.settings())
            # A broken manifest is reported when the verifier needs it, which for ordinary Rust is never.
            with contextlib.suppress(CannotRun):
                self._roots[path] = verifier.root(path)
        root = self._roots.get(path) if path else None
        if root not in self._settings:
            project = _only_project_settings(root / PROJECT_FILE, self._warn) if root else {}
            layers = [_read(config_folder() / "config.toml", self._warn), project, self._overrides]
            self._settings[root] = _validated(_merged(layers), self._warn)
        return self._settings[root]

    def verifier(self, path: Path, *, background: bool = False) -> Verifier:
        return self._verifier(path.suffix, self.settings(path), background)

    def verifiers(self) -> list[Verifier]:
        return [self._verifier(suffix, self.settings()) for suffix in SUFFIXES]

    def is_excluded(self, path: Path) -> bool:
        """Whether the file is a dependency's, or its holes are deliberate."""
        verifier = self.verifier(path)
        if any(f"/{folder}/" in path.as_posix() for folder in verifier.language.dependency_folders):
            return True
        if not (patterns := self.settings(path).exclude):
            return False
        import pathspec  # Slow to import, and seldom needed.

        try:
            spec = pathspec.GitIgnoreSpec.from_lines(patterns)
        except (ValueError, re.error) as error:
            self._warn(f"The setting `exclude` is not used. {error}.")
            return False
        return spec.match_file(os.path.relpath(path, verifier.root(path)))

    async def close(self, *, only_background: bool = False) -> None:
        chosen = [v for (_, background, _), v in self._verifiers.items() if background or not only_background]
        await asyncio.gather(*(verifier.close() for verifier in chosen))

    def _verifier(self, suffix: str, settings: Settings, background: bool = False) -> Verifier:
        # Warm workers outlive a change to any setting that they do not read.
        key = (
            suffix,
            background,
            settings.model_dump_json(include={"lean", "verus", "jobs", "check_timeout"}),
        )
        if key not in self._verifiers:
            self._verifiers[key] = _build(suffix, settings, background)
        return self._verifiers[key]


def source_files(folder: Path, endings: tuple[str, ...] = SUFFIXES) -> Iterator[Path]:
    """The files below a folder that a verifier might handle, without hidden and built ones."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(
            f for f in folders if f[0] != "." and not Path(parent, f, "CACHEDIR.TAG").exists()
        )
        # Emacs's locks and macOS's resource forks take the name of the file that they stand beside.
        yield from (
            Path(parent, name)
            for name in sorted(names)
            if name.endswith(endings) and not name.startswith((".#", "._"))
        )


def _build(suffix: str, settings: Settings, background: bool) -> Verifier:
    if suffix == ".lean":
        from lsp_prover.lean.verifier import LeanVerifier

        return LeanVerifier(settings, background=background)
    if suffix == ".rs":
        from lsp_prover.verus.verifier import VerusVerifier

        return VerusVerifier(settings, background=background)
    raise CannotRun(
        "unknown-language", f"Only Lean (.lean) and Verus (.rs) files can be checked, not '{suffix}'."
    )


async def install_lean(on_message: Callable[[str], None]) -> Path:
    from lsp_prover.lean.setup import install_lean

    return await install_lean(on_message)


def _read(path: Path, warn: Warn) -> Table:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        warn(f"Cannot read {path}: {error}. Its settings are not used.")
        return {}


def _only_project_settings(path: Path, warn: Warn) -> Table:
    def keep(table: Table, model: type[BaseModel], prefix: str) -> Table:
        kept = {}
        for name, value in table.items():
            field = model.model_fields.get(name)
            if field and isinstance(field.default, BaseModel) and isinstance(value, dict):
                kept[name] = keep(value, type(field.default), f"{name}.")
            elif field and field.json_schema_extra == PROJECT:
                kept[name] = value
            else:
                reason = "Only your own settings can." if field else "There is no such setting."
                warn(f"{path} cannot set `{prefix}{name}`. {reason}")
        return kept

    return keep(_read(path, warn), Settings, "")


def _merged(layers: list[Mapping[str, Any]]) -> Table:
    merged: Table = {}
    for layer in layers:
        for name, value in layer.items():
            if isinstance(value, Mapping):
                below = merged.get(name)
                merged[name] = _merged([below if isinstance(below, Mapping) else {}, value])
            elif value is not None:
                merged[name] = copy.deepcopy(value)
    return merged


def _validated(table: Table, warn: Warn) -> Settings:
    while True:
        try:
            return Settings.model_validate(table)
        except ValidationError as errors:
            error = errors.errors()[0]
        holder, names = table, [str(error["loc"][0])]
        for name in error["loc"][1:]:
            if not isinstance(holder[names[-1]], dict) or name not in holder[names[-1]]:
                break
            holder, names = holder[names[-1]], [*names, str(name)]
        del holder[names[-1]]
        if names[0] in ("budget", "token_budget"):
            # The default could be more than the user meant to allow.
            table[names[0]] = 0
        reason = "There is no such setting" if error["type"] == "extra_forbidden" else error["msg"]
        warn(f"The setting `{'.'.join(names)}` is not used. {reason}.")
