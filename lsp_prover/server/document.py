"""One open file: its text as the editor has it, and everything that there is to say about it."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from lsprotocol import types

from lsp_prover.core.assumptions import still_assumed
from lsp_prover.core.candidate import Change
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.meaning import Difference
from lsp_prover.core.obligation import Declaration, Survey
from lsp_prover.core.outcome import Outcome
from lsp_prover.core.positions import Encoding, LineIndex
from lsp_prover.core.prose import Sketch
from lsp_prover.core.text import Span, newline_of, normalise_newlines
from lsp_prover.core.verifier import Verifier
from lsp_prover.diagnostics.notice import Notice
from lsp_prover.server.view import GoalKey, Item, View, confirm, follow, goal_key
from lsp_prover.system.files import refuse_oversize


@dataclass(frozen=True)
class Remark:
    """A notice on a declaration. It goes when the declaration's text is no longer `about`."""

    declaration: str
    notice: Notice
    about: str | None = None
    """None: it stays, on the declaration's name, for as long as the declaration does."""
    within: Span | None = None
    """From the start of the declaration. None: on its name."""

    @classmethod
    def at(cls, text: str, declaration: Declaration, span: Span | None, notice: Notice) -> "Remark":
        within = span.shifted(-declaration.span.start) if span and declaration.span.contains(span) else None
        return cls(declaration.name, notice, declaration.span.of(text), within)


class Positions:
    """The one place where offsets and an editor's positions meet."""

    def __init__(self, text: str, encoding: Encoding) -> None:
        self._index = LineIndex(text, encoding, lone_cr_ends_line=True)

    def range(self, span: Span) -> types.Range:
        return types.Range(*(types.Position(*self._index.position(at)) for at in (span.start, span.end)))

    def span(self, start: types.Position, end: types.Position) -> Span:
        return Span(*(self._index.offset(at.line, at.character) for at in (start, end)))


class Document:
    def __init__(self, uri: str, path: Path, encoding: Encoding) -> None:
        self.uri, self.path, self._encoding = uri, path, encoding
        self.text, self.newline, self.version, self.changed_at = "", "\n", 0, 0.0
        self.view, self.positions = View(), Positions("", encoding)
        self.handled = False
        """False for ordinary Rust, and for a file past the limits."""
        self.outcomes: dict[GoalKey, Outcome] = {}
        self.remarks: dict[object, tuple[Remark, ...]] = {}
        """By where they came from, so that a new answer replaces the last."""
        self.assumptions: dict[str, tuple[str, ...]] = {}
        self.offers: dict[tuple[str, Change], Outcome] = {}
        """Edits that wait for the user's word, by declaration."""
        self.sketches: dict[str, Sketch] = {}
        self.differences: list[Difference] = []
        self.is_frozen = False
        self.is_excluded = False
        self.trouble: CannotRun | None = None
        """Why the file could not be checked, the last time that was tried."""
        self._changed = asyncio.Event()
        self._following = asyncio.Lock()

    def change(self, text: str, version: int) -> None:
        self.text, self.newline = normalise_newlines(text), newline_of(text)
        self.version, self.changed_at = version, time.monotonic()
        self._changed.set()
        self._changed = asyncio.Event()

    async def next_change(self) -> None:
        await self._changed.wait()

    async def current_view(self, verifier: Verifier) -> View:
        """Keystrokes that arrive together are followed once, and off the event loop."""
        async with self._following:
            while self.view.text != self.text:
                await self._follow(verifier, self.view)
        return self.view

    async def confirm(self, verifier: Verifier, surveyed: View, survey: Survey) -> View:
        """Takes in the verifier's answer for `surveyed`, although the text may have moved on."""
        confirmed = await asyncio.to_thread(confirm, verifier, self.path, surveyed, survey)
        async with self._following:
            if confirmed.text == self.view.text:
                self.view = confirmed
            elif not self.view.confirmed:
                await self._follow(verifier, confirmed)
        self.trouble = None
        if self.view is confirmed and not survey.problems:
            self._forget_all_but(confirmed.items)
        return confirmed

    def still_assumed(self, name: str) -> list[str]:
        """The open lemmas behind a proof that was applied here."""

        def proved_from(lemma: str) -> tuple[str, ...] | None:
            unfinished = any(item.obligation.declaration.name == lemma for item in self.view.items)
            return (
                self.assumptions.get(lemma, ())
                if lemma in self.view.declarations and not unfinished
                else None
            )

        return sorted(still_assumed(self.assumptions.get(name, ()), proved_from))

    def sketch_of(self, name: str) -> Sketch | None:
        """None once the statement is no longer the one that was sketched."""
        sketch, declaration = self.sketches.get(name), self.view.declarations.get(name)
        stated = declaration.statement.of(self.view.text).split() if declaration else None
        return sketch if sketch and stated in (None, sketch.topic.statement.split()) else None

    def doubt(self) -> None:
        """Something that the file depends on has changed."""
        self.view = replace(self.view, confirmed=False)

    async def _follow(self, verifier: Verifier, view: View) -> None:
        text = self.text

        def work() -> tuple[bool, View, Positions]:
            refuse_oversize(self.path, text)
            if not verifier.handles(self.path, text):
                return False, View(text), Positions("", self._encoding)
            return True, follow(verifier, self.path, view, text), Positions(text, self._encoding)

        try:
            was_handled = self.handled
            self.handled, self.view, self.positions = await asyncio.to_thread(work)
            self.trouble = self.trouble if was_handled and self.handled else None
        except CannotRun as error:
            self.handled, self.view, self.trouble = False, View(text), error

    def _forget_all_but(self, items: Iterable[Item]) -> None:
        keys = {goal_key(item.obligation) for item in items}
        names = {name for name, *_ in keys}
        for key in self.outcomes.keys() - keys:
            del self.outcomes[key]
            self.remarks.pop(key, None)
        self.offers = {key: offer for key, offer in self.offers.items() if key[0] in names}
        self.sketches = {name: sketch for name, sketch in self.sketches.items() if name in names}
        for origin, remarks in list(self.remarks.items()):
            if not any(
                r.declaration in (names if r.about is None else self.view.declarations) for r in remarks
            ):
                del self.remarks[origin]
