"""The lemmas that a proof may call, and which of them are not proved themselves."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.text import Snapshot
from lsp_prover.verus import syntax as s
from lsp_prover.verus.lemmas import Lemma, library_lemmas, project_lemmas
from lsp_prover.verus.runner import Runner
from lsp_prover.verus.search.layout import Layout
from lsp_prover.verus.search.lemma_calls import Callable
from lsp_prover.verus.search.theory import Definition


@dataclass
class Premises:
    runner: Runner
    snapshot: Snapshot
    layout: Layout
    avoid: frozenset[str]
    deadline: Deadline
    _project: list[Lemma] | None = None

    async def lemmas(self, *, library: bool) -> list[Callable]:
        if self._project is None:
            barred = await asyncio.to_thread(self._barred)
            project = await asyncio.to_thread(project_lemmas, self.snapshot, self.layout.path)
            self._project = [each for each in project if each.name not in barred]
        more = (
            [each for each in await library_lemmas(self.runner) if "axiom_" not in each.name]
            if library
            else []
        )
        return [Callable(each, self.layout.subject.scope) for each in (*self._project, *more)]

    async def unverified(self, names: Collection[str]) -> set[str]:
        """Those of the named lemmas that have a placeholder, or that Verus does not accept."""
        found = {each.name for each in self._project or () if each.is_open and each.name in names}
        called = [
            each
            for each in self._definitions()
            if each.declared.name in set(names) - found and each.function.body
        ]
        for path in {each.path for each in called if each.path}:
            own = [each.declared.name for each in called if each.path == path]
            report = await self.runner.run(self.snapshot, path, self.deadline, only=own, errors=1)
            found |= {each.function for each in report.failures if each.function in own}
        return found

    def _definitions(self) -> list[Definition]:
        functions = self.layout.subject.scope.theory.functions
        return [each for some in functions.values() for each in some if each.function.mode == "proof"]

    def _barred(self) -> set[str]:
        """Those that lean on the target, which would make a circle, or on one that is to be avoided."""
        barred, definitions = {self.layout.subject.definition.declared.name, *self.avoid}, self._definitions()
        # One of another file is named by its path.
        barred |= {
            each.declared.name
            for each in definitions
            if any(name.endswith(f"::{each.declared.name}") for name in self.avoid)
        }
        calls = {each: set(map(s.callee, s.walk(each.function))) for each in definitions}
        words = {each.rpartition("::")[2] for each in barred}
        while reached := [
            each for each in definitions if each.declared.name not in barred and calls[each] & words
        ]:
            barred |= {each.declared.name for each in reached}
            words = {each.function.name for each in reached}
        return barred
