"""Keeps a few Lean workers warm, and lends them out.

Borrowers of one text share a worker. Another text goes to an idle worker with the same imports, or to a
new one. A worker is stopped when it is stuck, stale, long idle or has grown too large.
"""

import asyncio
import contextlib
import re
import time
from collections.abc import AsyncIterator
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.settings import Settings
from lsp_prover.lean.errors import TimedOut
from lsp_prover.lean.header import header_of
from lsp_prover.lean.probes import Probe, compile_probe
from lsp_prover.lean.project import Project, Toolchain, project_of, toolchain_in
from lsp_prover.lean.worker import GRACE_SECONDS, Document

_GROWTH_LIMIT_BYTES = 1 << 30
_NEXT_WORD = re.compile(r"\s*\S*\s?")
_borrowing: ContextVar[bool] = ContextVar("borrowing", default=False)


@dataclass(eq=False)
class _Slot:
    key: tuple[Path, str]
    """The files that share their options, and the text of the header."""
    document: Document
    borrowers: int = 0
    returned_at: float = 0.0
    first_bytes: int = 0
    timer: asyncio.TimerHandle | None = None


class Pool:
    def __init__(self, settings: Settings, *, background: bool = False) -> None:
        self.settings = settings
        self.background = background
        self._slots: list[_Slot] = []
        self._stopping: list[Document] = []
        self._starting = asyncio.Lock()
        self._returned = asyncio.Event()
        self._preparing = asyncio.Lock()
        self._toolchains: dict[tuple[Path, str], Toolchain] = {}
        self._probes: dict[Toolchain, Probe] = {}

    @contextlib.asynccontextmanager
    async def open(
        self, path: Path, text: str, deadline: Deadline, *, upto: int | None = None
    ) -> AsyncIterator[Document]:
        """Lends a document that holds `text`, or at least its commands that end by `upto`."""
        slot = await self._borrow(path, text, len(text) if upto is None else upto, deadline)
        was_borrowing = _borrowing.get()
        _borrowing.set(True)
        try:
            yield slot.document
        finally:
            _borrowing.set(was_borrowing)
            self._give_back(slot)

    async def toolchain(self, project: Project) -> Toolchain:
        pinned = project.root / "lean-toolchain"
        key = project.root, pinned.read_text("utf-8", "replace") if pinned.is_file() else ""
        if key not in self._toolchains:
            self._toolchains[key] = await toolchain_in(project.root, self.settings)
        return self._toolchains[key]

    async def prepare(self, project: Project) -> tuple[Toolchain, Probe]:
        """The first call for a toolchain compiles the probe, which no deadline interrupts."""
        async with self._preparing:
            toolchain = await self.toolchain(project)
            probe = self._probes.get(toolchain)
            if probe is None or not all(folder.is_dir() for folder in probe.folders.values()):
                probe = await compile_probe(toolchain, self.settings.workers, background=self.background)
                self._probes[toolchain] = probe
            return toolchain, probe

    def retire(self, project: Project) -> None:
        """For after a build. Lean names its imports late, so a worker may not know that it is stale."""
        for slot in self._slots:
            slot.document.stuck |= slot.document.project == project

    async def close(self) -> None:
        for slot in list(self._slots):
            self._stop(slot, "Lean was shut down.")
        await asyncio.gather(*(document.connection.wait_closed() for document in self._stopping))

    async def _borrow(self, path: Path, text: str, upto: int, deadline: Deadline) -> _Slot:
        project = project_of(path)
        header = header_of(text)
        upto = max(upto, header.end)
        key = _neighbours(project, path), text[: header.end]
        toolchain, probe = await self.prepare(project)
        while True:
            async with self._starting:
                self._returned.clear()
                slot = self._warm_slot(key, text, upto)
                if slot is None and self._make_room():
                    document = await Document.start(
                        project, path, toolchain, probe, background=self.background
                    )
                    slot = _Slot(key, document)
                    self._slots.append(slot)
                if slot:
                    if not _holds(slot.document, text, upto):
                        slot.document.show(text[:upto])
                    slot.borrowers += 1
                    if slot.timer:
                        slot.timer.cancel()
                    return slot
            try:
                await asyncio.wait_for(self._returned.wait(), deadline.remaining)
            except TimeoutError:
                raise TimedOut from None

    def _warm_slot(self, key: tuple[Path, str], text: str, upto: int) -> _Slot | None:
        fitting = []
        for slot in [slot for slot in self._slots if slot.key == key]:
            if slot.document.usable:
                fitting.append(slot)
            elif not slot.borrowers:
                self._stop(slot, "Lean was restarted.")
        if holding := [slot for slot in fitting if _holds(slot.document, text, upto)]:
            return min(holding, key=lambda slot: slot.borrowers)
        idle = [slot for slot in fitting if not slot.borrowers]
        return max(idle, key=lambda slot: _common_length(slot.document.text, text), default=None)

    def _make_room(self) -> bool:
        idle = sorted((slot for slot in self._slots if not slot.borrowers), key=lambda slot: slot.returned_at)
        while idle and len(self._slots) >= self.settings.workers:
            self._stop(idle.pop(0), "Lean was stopped to make room for another file.")
        # One who already holds a document would wait for ever for its own to come back.
        return len(self._slots) < self.settings.workers or _borrowing.get()

    def _give_back(self, slot: _Slot) -> None:
        slot.borrowers -= 1
        slot.returned_at = time.monotonic()
        self._returned.set()
        document, loop = slot.document, asyncio.get_running_loop()
        if abandoned := document.abandoned_work():
            loop.call_later(GRACE_SECONDS, self._check_stopped, slot, abandoned)
        if slot.borrowers or slot not in self._slots:
            return
        size = document.private_bytes()
        if not slot.first_bytes and not abandoned:
            slot.first_bytes = size
        if document.stuck or document.connection.ended:
            self._stop(slot, "Lean was restarted.")
        elif slot.first_bytes and size > slot.first_bytes + max(slot.first_bytes, _GROWTH_LIMIT_BYTES):
            self._stop(slot, "Lean was restarted to free its memory.")
        else:
            slot.timer = loop.call_later(self.settings.lean.idle_seconds, self._stop, slot, "Lean was idle.")

    def _check_stopped(self, slot: _Slot, abandoned: set[int]) -> None:
        """The watchdog: heartbeats and cancellation do not stop everything."""
        document = slot.document
        if slot not in self._slots or not abandoned & document.abandoned_work():
            return
        # A request that only waited for the text is no reason to load the imports again.
        if document.is_elaborating and (slot.borrowers or document.has_advanced_within(GRACE_SECONDS)):
            asyncio.get_running_loop().call_later(GRACE_SECONDS, self._check_stopped, slot, abandoned)
        else:
            document.stuck = True
            if not slot.borrowers:
                self._stop(slot, "Lean was stuck, and was stopped.")

    def _stop(self, slot: _Slot, reason: str) -> None:
        if slot.timer:
            slot.timer.cancel()
        if slot in self._slots:
            self._slots.remove(slot)
            slot.document.connection.kill(reason)
            self._stopping = [*(each for each in self._stopping if not each.connection.closed), slot.document]
            self._returned.set()


def _neighbours(project: Project, path: Path) -> Path:
    """Lake sets options for each library, and the modules in one of its folders are in one library."""
    in_library_folder = path.parent != project.root and path.parent.name[:1].isupper()
    return path.parent if in_library_folder or not project.uses_lake else path


def _holds(document: Document, text: str, upto: int) -> bool:
    """Whether the commands that end by `upto` are there, and end in the same place."""
    held = document.text
    if not document.version or len(held) < upto:
        return False
    if text.startswith(held):
        return True
    next_word = _NEXT_WORD.match(text, upto)
    assert next_word is not None
    return next_word.end() < len(text) and held.startswith(text[: next_word.end()])


def _common_length(one: str, other: str) -> int:
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if one.startswith(other[low:middle], low) else (low, middle - 1)
    return low
