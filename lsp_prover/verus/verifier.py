"""Verus's side of the `Verifier` protocol. Each method hands over to the module that does the work."""

import asyncio
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lsp_prover.core.candidate import Candidate, Change, Draft, Feedback, Permit, Split, Verdict
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.meaning import Meaning
from lsp_prover.core.obligation import Declaration, Obligation, Survey
from lsp_prover.core.outcome import Diagnosis, Finding, Refutation
from lsp_prover.core.settings import Settings
from lsp_prover.core.text import Snapshot
from lsp_prover.core.verifier import Answer, Check, Language, Negation, Question
from lsp_prover.verus import compose, crate, obligations, scanner
from lsp_prover.verus.runner import Runner

if TYPE_CHECKING:
    from lsp_prover.verus.refuting import Refuter

_BUILD_FILES = (
    "Cargo.toml",
    "Cargo.lock",
    "build.rs",
    "config.toml",
    "config",
    "rust-toolchain.toml",
    "rust-toolchain",
)


class VerusVerifier:
    def __init__(self, settings: Settings, *, background: bool = False) -> None:
        self.runner = Runner(settings, background=background)

    @functools.cached_property
    def _refuter(self) -> "Refuter":
        from lsp_prover.verus.refuting import Refuter

        return Refuter(self.runner)

    @functools.cached_property
    def language(self) -> Language:
        guide = Path(__file__).with_name("guide.md").read_text("utf-8")
        return Language("Verus", ".rs", "rust", "//", guide, scan_is_complete=False, build_files=_BUILD_FILES)

    def handles(self, path: Path, text: str) -> bool:
        return scanner.handles(path, text)

    def root(self, path: Path) -> Path:
        return crate.project_root(path)

    def is_lone(self, path: Path) -> bool:
        return crate.is_lone(path)

    def import_order(self, snapshot: Snapshot) -> list[Path]:
        return crate.import_order(snapshot)

    def declarations(self, path: Path, text: str) -> list[Declaration]:
        return scanner.declarations(path, text)

    def scan(self, path: Path, text: str) -> list[Obligation]:
        return scanner.scan(path, text)

    def compose(self, snapshot: Snapshot, target: Obligation, draft: Draft) -> Candidate:
        return compose.compose(snapshot, target, draft)

    def retract(self, snapshot: Snapshot, declaration: Declaration) -> Candidate:
        return compose.retract(snapshot, declaration)

    async def build(self, path: Path) -> None:
        """There is nothing to do: each run builds what it needs, in the shadow."""

    async def obligations(self, snapshot: Snapshot, path: Path) -> Survey:
        return await obligations.obligations(self.runner, snapshot, path)

    async def attempt(
        self, snapshot: Snapshot, target: Obligation, candidates: Sequence[Candidate], deadline: Deadline
    ) -> list[Feedback]:
        from lsp_prover.verus.attempt import attempt

        return await attempt(self.runner, snapshot, target, candidates, deadline)

    async def gate(self, before: Snapshot, after: Snapshot, permit: Permit) -> Verdict:
        if permit.change is Change.NEGATION:
            from lsp_prover.verus.refuting import check_negation

            return await check_negation(self.runner, before, after, permit)
        from lsp_prover.verus.gate import gate

        return await gate(self.runner, before, after, permit)

    async def split(self, snapshot: Snapshot, target: Obligation, deadline: Deadline) -> list[Split]:
        from lsp_prover.verus.split import split

        return await split(self.runner, snapshot, target, deadline)

    async def review(self, snapshot: Snapshot, declaration: Declaration, deadline: Deadline) -> list[Finding]:
        from lsp_prover.verus.review import review

        return await review(self.runner, snapshot, declaration, deadline)

    async def search(
        self, snapshot: Snapshot, target: Obligation, deadline: Deadline, avoid: frozenset[str] = frozenset()
    ) -> Candidate | Diagnosis:
        from lsp_prover.verus.search import search

        return await search(self.runner, snapshot, target, deadline, avoid)

    async def meanings(self, snapshot: Snapshot, path: Path) -> list[Meaning]:
        from lsp_prover.verus.gate import meanings

        return await meanings(self.runner, snapshot, path)

    async def refute(self, snapshot: Snapshot, target: Obligation, deadline: Deadline) -> Refutation:
        return await self._refuter.refute(snapshot, target, deadline)

    async def vacuity(
        self, snapshot: Snapshot, declaration: Declaration, deadline: Deadline
    ) -> Finding | None:
        """Verus finds no failure under contradictory `requires`, so such a function is left to `review`."""
        return None

    async def negation(self, snapshot: Snapshot, target: Obligation) -> Negation:
        from lsp_prover.verus.refuting import negation

        return await asyncio.to_thread(negation, snapshot, target)

    async def query(
        self, snapshot: Snapshot, target: Obligation, question: Question, deadline: Deadline
    ) -> Answer:
        from lsp_prover.verus.query import query

        return await query(self.runner, snapshot, target, question)

    async def doctor(self, folder: Path) -> list[Check]:
        from lsp_prover.verus.doctor import doctor

        return await doctor(self.runner, folder)

    async def close(self) -> None:
        """There is nothing to end: no process outlives the call that started it."""
