"""The editor's buffers as a destination. An edit counts only once the text that comes back holds it."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from lsprotocol import types

from lsp_prover.core.candidate import Candidate, Change
from lsp_prover.core.drift import Drift
from lsp_prover.core.outcome import Outcome
from lsp_prover.core.progress import Progress, listener
from lsp_prover.core.text import Edit, Snapshot, Span, apply_edits
from lsp_prover.diagnostics.results import diff_of
from lsp_prover.runs.landing import Delivery, edits_of
from lsp_prover.server.document import Document, Positions
from lsp_prover.server.session import Session
from lsp_prover.system.files import read_source

# Longer than any editor holds keystrokes back before it tells us of them.
_QUIET_SECONDS = 0.5
_ECHO_SECONDS = 10.0


class Buffers:
    def __init__(self, session: Session, document: Document, title: str) -> None:
        self._session, self._document, self._title = session, document, title
        self._closed_files: set[Path] = set()
        self._approved: set[str] = set()

    def include(self, paths: Iterable[Path]) -> None:
        """Files that may be edited although they are not open."""
        self._closed_files.update(paths)

    def snapshot(self) -> Snapshot:
        files = dict(self._session.snapshot(self._document).files)
        return Snapshot({path: read_source(path) for path in self._closed_files - set(files)} | files)

    async def apply(self, before: Snapshot, outcomes: Sequence[Outcome]) -> Delivery:
        edits = edits_of(outcomes)
        if self.snapshot() != before:
            return Delivery.STALE
        if not await self._is_approved(before, outcomes, edits):
            return Delivery.DECLINED
        return await self.edit(before, edits)

    async def edit(self, before: Snapshot, edits: Sequence[Edit]) -> Delivery:
        """Applies edits that need no gate, if the text is still `before`."""
        editor = self._session.editor
        if not editor.can.refuses_stale_edits:
            await asyncio.sleep(self._document.changed_at + _QUIET_SECONDS - time.monotonic())
        async with self._session.editing:
            if self.snapshot() != before:
                return Delivery.STALE
            by_path = {
                path: [edit for edit in edits if edit.path == path] for path in {e.path for e in edits}
            }
            changes = dict(self._change(path, before[path], some) for path, some in by_path.items())
            applied = await editor.edit(changes, self._title)
            document = next(filter(None, map(self._session.documents.get, by_path)), None)
            if document is None:
                return Delivery.APPLIED if applied else Delivery.DECLINED
            return await _echo(document, before[document.path], by_path[document.path], applied)

    def _change(
        self, path: Path, text: str, edits: list[Edit]
    ) -> tuple[str, tuple[int | None, list[types.TextEdit]]]:
        positions, document = (
            Positions(text, self._session.editor.can.encoding),
            self._session.documents.get(path),
        )
        newline = document.newline if document else "\n"
        ordered = sorted(edits, key=lambda edit: edit.span)
        converted = [types.TextEdit(positions.range(e.span), e.text.replace("\n", newline)) for e in ordered]
        return (
            (document.uri, (document.version, converted)) if document else (path.as_uri(), (None, converted))
        )

    async def _is_approved(
        self, before: Snapshot, outcomes: Sequence[Outcome], edits: Sequence[Edit]
    ) -> bool:
        """A change to code is always shown first. A plugin may show whatever reaches past the declaration."""
        editor = self._session.editor
        required = any(outcome.change is Change.REPAIR for outcome in outcomes)
        if all(edit.text in self._approved for edit in edits):
            return True
        if editor.can.preview and (required or any(map(_reaches_out, outcomes))):
            after = before.apply(edits)
            files = [
                {"uri": path.as_uri(), "before": before[path], "after": after[path]}
                for path in sorted({edit.path for edit in edits})
            ]
            listener.get()(Progress("Waiting for your answer"))
            params = {"title": self._title, "required": required, "files": files}
            approved = await editor.request("lsp-prover/preview", params) is True
        elif required:
            question = f"{self._title} would change your code:\n{diff_of(before, Candidate(tuple(edits)))}"
            approved = await editor.ask(question, ["Apply", "Not now"]) == 0
        else:
            approved = True
        if approved:
            self._approved.update(edit.text for edit in edits)
        return approved


def _reaches_out(outcome: Outcome) -> bool:
    declaration = outcome.target.declaration
    inside = Span(declaration.span.start + 1, declaration.span.end)
    return any(e.path != declaration.path or not inside.contains(e.span) for e in edits_of([outcome]))


async def _echo(document: Document, before: str, edits: list[Edit], applied: bool) -> Delivery:
    """Neovim answers "applied" for an edit that it dropped, so only the next text is believed."""
    if applied:
        expected = apply_edits(before, edits)
        dropped_by = time.monotonic() + _ECHO_SECONDS

        def holds_edit() -> bool:
            return document.text == expected or (
                document.text != before and _holds(expected, document.text, edits)
            )

        await _until(document, lambda: document.text != before, dropped_by - time.monotonic())
        if await _until(document, holds_edit, _QUIET_SECONDS):
            return Delivery.APPLIED
    else:
        await _until(document, lambda: document.text != before, 2 * _QUIET_SECONDS)
    return Delivery.DECLINED if document.text == before else Delivery.STALE


def _holds(expected: str, text: str, edits: list[Edit]) -> bool:
    """Whether `text` is `expected` with some typing that left the new pieces alone."""
    drift, shift = Drift(expected, text), 0
    for edit in sorted(edits, key=lambda edit: edit.span):
        start = edit.span.start + shift
        if drift.follow(Span(start, start + len(edit.text))) is None:
            return False
        shift += len(edit.text) - (edit.span.end - edit.span.start)
    return True


async def _until(document: Document, condition: Callable[[], bool], seconds: float) -> bool:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while not condition():
                await document.next_change()
            return True
    return False
