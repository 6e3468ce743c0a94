"""Which functions are open, by Verus's word and their text, and what each proof leans on."""

import asyncio
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.text import Snapshot
from lsp_prover.verus.gate.program import Entry
from lsp_prover.verus.gate.reach import Graph
from lsp_prover.verus.gate.trust import (
    Trust,
    is_unwritten,
    is_verified,
    must_be_checked,
    placeholders,
    trusts,
)
from lsp_prover.verus.report import Report
from lsp_prover.verus.runner import Runner


@dataclass
class Standing:
    graph: Graph
    reports: dict[Path, Report] = field(default_factory=dict)
    _trusts: dict[Entry, list[Trust]] = field(default_factory=dict)
    _holes: dict[Entry, int] = field(default_factory=dict)
    _leaned_on: dict[Entry, list[Entry]] = field(default_factory=dict)
    _asked: dict[Path, Collection[str]] = field(default_factory=dict)

    async def check(
        self, runner: Runner, snapshot: Snapshot, path: Path, deadline: Deadline, masked: Iterable[str] = ()
    ) -> Report:
        """With nothing masked, this is the run that lists the obligations, which the runner remembers."""
        unwritten = {name for name, entry in self.graph.program.files[path].items() if is_unwritten(entry)}
        self.reports[path] = await runner.run(snapshot, path, deadline, masked=unwritten.union(masked))
        return self.reports[path]

    async def check_lemmas_of(
        self, runner: Runner, snapshot: Snapshot, users: Iterable[Entry], deadline: Deadline
    ) -> None:
        """A call to a failing lemma verifies, so those in other files are checked too."""
        wanted = await asyncio.to_thread(self._lemmas_elsewhere, users)
        for path, names in sorted(wanted.items()):
            # Masking the rest of a file would hide a cycle of calls, but not one among all that is leaned on.
            self.reports[path] = await runner.run(snapshot, path, deadline, only=names)
            self._asked[path] = names

    def _lemmas_elsewhere(self, users: Iterable[Entry]) -> dict[Path, set[str]]:
        """With the recursive definitions, which prove anything if they do not terminate."""
        graph, wanted = self.graph, dict[Path, set[str]]()
        for entry in {each for user in users for each in self.leaned_on(user)}:
            if entry.path in self.reports or not is_verified(entry) or entry.mode == "exec":
                continue
            if entry.mode == "proof" or entry in graph.reached_from(graph.reading(entry).stated):
                wanted.setdefault(entry.path, set()).add(entry.name)
        return wanted

    @property
    def stopped(self) -> str:
        return next((report.stopped for report in self.reports.values() if report.stopped), "")

    def faults(self, entry: Entry) -> list[str]:
        """Why Verus has not accepted it, as far as it was asked."""
        report = self.reports.get(entry.path)
        if report is None or entry.name not in self._asked.get(entry.path, (entry.name,)):
            return []
        found = [failure.message for failure in report.failures_of(entry.name)]
        found += [
            each.message
            for each in report.problems
            if each.path == entry.path and entry.item.span.contains(each.span)
        ]
        if not found and entry.name not in report.checked and must_be_checked(self.graph, entry):
            return ["Verus did not check it"]
        return found

    def holes(self, entry: Entry) -> int:
        if entry not in self._holes:
            failing = 0 if is_unwritten(entry) else len(self.faults(entry))
            self._holes[entry] = placeholders(self.graph, entry) + failing
        return self._holes[entry]

    def trusts(self, entry: Entry) -> list[Trust]:
        if entry not in self._trusts:
            self._trusts[entry] = trusts(self.graph, entry)
        return self._trusts[entry]

    def lent_trusts(self, entry: Entry) -> list[Trust]:
        return [each for each in self.trusts(entry) if each.is_lent]

    def leaned_on(self, entry: Entry) -> list[Entry]:
        if entry not in self._leaned_on:
            others = self.graph.reached(entry, proofs=True) - {entry}
            self._leaned_on[entry] = sorted(others, key=lambda each: each.key)
        return self._leaned_on[entry]


def name_of(entry: Entry, path: Path) -> str:
    """As seen from a file: a declaration of another one has its module's path."""
    return entry.name if entry.path == path else entry.key
