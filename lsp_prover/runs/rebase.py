"""Carries obligations and edits from the text that they were made for to a later one."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

from lsp_prover.core.candidate import Candidate
from lsp_prover.core.drift import Drift
from lsp_prover.core.obligation import Declaration, Obligation
from lsp_prover.core.text import Snapshot, Span
from lsp_prover.core.verifier import Verifier


class Rebase:
    """The way from `old` to `new`. A file that `new` does not hold counts as unchanged."""

    def __init__(self, verifier: Verifier, old: Snapshot, new: Snapshot) -> None:
        self._verifier, self._old, self._new = verifier, old, new
        self._drifts: dict[Path, Drift] = {}

    def drift(self, path: Path) -> Drift:
        if path not in self._drifts:
            old = self._old.files.get(path, "")
            new = self._new.files.get(path, old) if path in self._old.files else old
            self._drifts[path] = Drift(old, new, self._anchors(path, old, new) if old != new else ())
        return self._drifts[path]

    def candidate(self, candidate: Candidate) -> Candidate | None:
        """None if the user has changed any text that it would replace."""
        edits = []
        for edit in candidate.edits:
            if (span := self.drift(edit.path).follow(edit.span)) is None:
                return None
            edits.append(replace(edit, span=span))
        return replace(candidate, edits=tuple(edits))

    def obligation(self, target: Obligation, among: Sequence[Obligation]) -> Obligation | None:
        """The obligation of the new text that `target` has become, whether or not it still means the same."""
        span = self.drift(target.path).follow(target.span)
        here = [other for other in among if other.span == span and other.kind == target.kind]
        if here:
            return next(
                (other for other in here if other.declaration.name == target.declaration.name), here[0]
            )
        if target.shares_job:
            return next((other for other in among if same_job(target, other)), None)
        return None

    def span(self, path: Path, span: Span) -> Span:
        return self.drift(path).around(span)

    def _anchors(self, path: Path, old: str, new: str) -> list[tuple[int, int]]:
        pairs = pair_declarations(
            self._verifier.declarations(path, old), self._verifier.declarations(path, new)
        )
        # A name shifts when an unnamed declaration is added above it; an unchanged statement does not.
        return [
            (was.statement.start, now.statement.start)
            for was, now in pairs
            if was.name_span.of(old) == was.name.rpartition(".")[2].rpartition("::")[2]
            or was.statement.of(old) == now.statement.of(new)
        ]


def pair_declarations(
    old: Sequence[Declaration], new: Sequence[Declaration]
) -> list[tuple[Declaration, Declaration]]:
    """The declarations that two versions share by name, and in the same order."""
    matcher = SequenceMatcher(None, [d.name for d in old], [d.name for d in new], autojunk=False)
    return [(old[i + n], new[j + n]) for i, j, size in matcher.get_matching_blocks() for n in range(size)]


def same_job(one: Obligation, other: Obligation) -> bool:
    """Whether one piece of work closes both."""
    return job_key(one) == job_key(other)


def job_key(obligation: Obligation) -> tuple[Path, str, Span | None]:
    declaration = obligation.declaration
    return declaration.path, declaration.name, None if obligation.shares_job else obligation.span
