"""The user's files as a command's destination: on disk with --write, and otherwise a copy in memory."""

import contextlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from lsp_prover.cli.output import shown
from lsp_prover.core.outcome import Outcome
from lsp_prover.core.text import Edit, Snapshot, edit_as_saved, normalise_newlines
from lsp_prover.diagnostics.results import unified_diff
from lsp_prover.runs.landing import Delivery, edits_of
from lsp_prover.system.files import lock_for, read_as_saved, write_atomically


class Files:
    def __init__(self, paths: Iterable[Path], *, write: bool) -> None:
        self._write = write
        self._saved: dict[Path, str] = {}
        self._originals: dict[Path, str] = {}
        self.include(paths)

    def include(self, paths: Iterable[Path]) -> None:
        self._saved.update({path: read_as_saved(path) for path in paths if path not in self._saved})

    def snapshot(self) -> Snapshot:
        """With --write it is read again, since the user may have saved or deleted a file meanwhile."""
        if self._write:
            self._saved = {path: read_as_saved(path) for path in self._saved if path.exists()}
        return Snapshot({path: normalise_newlines(saved) for path, saved in self._saved.items()})

    async def apply(self, before: Snapshot, outcomes: Sequence[Outcome]) -> Delivery:
        return Delivery.APPLIED if self.edit(before, edits_of(outcomes)) else Delivery.STALE

    def edit(self, before: Snapshot, edits: Sequence[Edit]) -> bool:
        """False if the text is no longer `before`."""
        paths = sorted({edit.path for edit in edits})
        with contextlib.ExitStack() as locks:
            for path in paths if self._write else ():
                locks.enter_context(lock_for(path))
            if self.snapshot() != before:
                return False
            for path in paths:
                edited = edit_as_saved(self._saved[path], (edit for edit in edits if edit.path == path))
                if self._write:
                    write_atomically(path, edited)
                self._originals.setdefault(path, self._saved[path])
                self._saved[path] = edited
        return True

    def diff(self) -> str:
        return "".join(
            unified_diff(shown(path).lstrip("/"), original, self._saved.get(path, ""))
            for path, original in self._originals.items()
        )
