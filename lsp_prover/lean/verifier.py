"""Lean's side of the `Verifier` protocol. Each method hands over to the module that does the work."""

import functools
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from lsp_prover.core.candidate import Candidate, Draft, Feedback, Permit, Split, Verdict
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.meaning import Meaning
from lsp_prover.core.obligation import Declaration, Obligation, Survey
from lsp_prover.core.outcome import Diagnosis, Finding, Refutation
from lsp_prover.core.settings import Settings
from lsp_prover.core.text import Snapshot
from lsp_prover.core.verifier import Answer, Check, Language, Negation, Question
from lsp_prover.lean import (
    attempt,
    compose,
    counterexamples,
    gate,
    lake,
    meanings,
    negation,
    obligations,
    query,
    scanner,
    unprobed,
)
from lsp_prover.lean.errors import LeanFailure, NoProbe
from lsp_prover.lean.pool import Pool
from lsp_prover.lean.project import CONFIGURATION, project_of


class LeanVerifier:
    def __init__(self, settings: Settings, *, background: bool = False) -> None:
        self.pool = Pool(settings, background=background)
        self._surveys = obligations.Surveys()

    @functools.cached_property
    def language(self) -> Language:
        guide = Path(__file__).with_name("guide.md").read_text("utf-8")
        return Language(
            "Lean",
            ".lean",
            "lean",
            "--",
            guide,
            build_files=CONFIGURATION,
            dependency_folders=(".lake/packages",),
        )

    def handles(self, path: Path, text: str) -> bool:
        return path.suffix == ".lean" and path.name != "lakefile.lean"

    def root(self, path: Path) -> Path:
        return project_of(path).root

    def is_lone(self, path: Path) -> bool:
        return not project_of(path).uses_lake

    def import_order(self, snapshot: Snapshot) -> list[Path]:
        return lake.import_order(snapshot)

    def declarations(self, path: Path, text: str) -> list[Declaration]:
        return scanner.declarations(path, text)

    def scan(self, path: Path, text: str) -> list[Obligation]:
        return scanner.scan(path, text)

    def compose(self, snapshot: Snapshot, target: Obligation, draft: Draft) -> Candidate:
        return compose.compose(snapshot, target, draft)

    def retract(self, snapshot: Snapshot, declaration: Declaration) -> Candidate:
        return compose.retract(snapshot, declaration)

    async def build(self, path: Path) -> None:
        await lake.build_imports(self.pool, path)

    async def obligations(self, snapshot: Snapshot, path: Path) -> Survey:
        return await obligations.obligations(self.pool, path, snapshot[path], self._surveys)

    async def gate(self, before: Snapshot, after: Snapshot, permit: Permit) -> Verdict:
        with suppress(NoProbe):
            return await gate.gate(self.pool, before, after, permit)
        return await unprobed.gate(self.pool, before, after, permit)

    async def refute(self, snapshot: Snapshot, target: Obligation, deadline: Deadline) -> Refutation:
        with suppress(NoProbe):
            return await counterexamples.refute(self.pool, snapshot, target, deadline)
        return unprobed.NO_REFUTATION

    async def vacuity(
        self, snapshot: Snapshot, declaration: Declaration, deadline: Deadline
    ) -> Finding | None:
        with suppress(NoProbe, LeanFailure):
            text = snapshot[declaration.path]
            return await counterexamples.contradictory_hypotheses(self.pool, text, declaration, deadline)
        return None

    async def negation(self, snapshot: Snapshot, target: Obligation) -> Negation:
        return await negation.negation(self.pool, snapshot, target)

    async def meanings(self, snapshot: Snapshot, path: Path) -> list[Meaning]:
        return await meanings.meanings(self.pool, path, snapshot[path])

    async def attempt(
        self, snapshot: Snapshot, target: Obligation, candidates: Sequence[Candidate], deadline: Deadline
    ) -> list[Feedback]:
        with suppress(NoProbe):
            return await attempt.attempt(self.pool, snapshot, target, candidates, deadline)
        return await unprobed.attempt(self.pool, snapshot, target, candidates, deadline)

    async def search(
        self, snapshot: Snapshot, target: Obligation, deadline: Deadline, avoid: frozenset[str] = frozenset()
    ) -> Candidate | Diagnosis:
        from lsp_prover.lean.search.entry import search

        with suppress(NoProbe):
            return await search(self.pool, snapshot, target, deadline, avoid)
        return await unprobed.search(self.pool, snapshot, target, deadline)

    async def split(self, snapshot: Snapshot, target: Obligation, deadline: Deadline) -> list[Split]:
        from lsp_prover.lean.split import split

        return await split(self.pool, snapshot, target, deadline)

    async def review(self, snapshot: Snapshot, declaration: Declaration, deadline: Deadline) -> list[Finding]:
        from lsp_prover.lean.review import review

        return await review(self.pool, snapshot, declaration, deadline)

    async def query(
        self, snapshot: Snapshot, target: Obligation, question: Question, deadline: Deadline
    ) -> Answer:
        return await query.query(self.pool, snapshot, target, question, deadline)

    async def doctor(self, folder: Path) -> list[Check]:
        from lsp_prover.lean.doctor import doctor

        return await doctor(self.pool, folder)

    async def close(self) -> None:
        await self.pool.close()
