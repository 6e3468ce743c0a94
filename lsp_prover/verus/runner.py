"""Runs Verus on a snapshot and says what failed, where, and what was really checked.

Verus stops at the first loop without `decreases`, term without a trigger or type error. The runner notes
the fault, masks the function that has it and runs again, so that no function hides another's failures.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from weakref import WeakValueDictionary

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.obligation import Problem
from lsp_prover.core.settings import Settings
from lsp_prover.core.text import Edit, Snapshot
from lsp_prover.verus import invocation, masks, placing, variants
from lsp_prover.verus import syntax as s
from lsp_prover.verus.crate import Crate, crate_of
from lsp_prover.verus.edited import Edited
from lsp_prover.verus.invocation import Invocation
from lsp_prover.verus.output import TIMED_OUT, Output, read_output
from lsp_prover.verus.report import Failure, Kind, Report
from lsp_prover.verus.shadow import Contents, contents_of

_REMEMBERED_RUNS = 128


class Runner:
    def __init__(self, settings: Settings, *, background: bool = False) -> None:
        self.settings = settings
        self.background = background
        self._slots = asyncio.Semaphore(settings.workers)
        self._remembered = OrderedDict[str, Output]()
        self._running = WeakValueDictionary[str, asyncio.Lock]()

    async def run(
        self,
        snapshot: Snapshot,
        path: Path,
        deadline: Deadline,
        *,
        only: Collection[str] | None = None,
        masked: Collection[str] = (),
        rlimit: float | None = None,
        errors: int = 16,
        flags: Sequence[str] = (),
    ) -> Report:
        """Checks the modules that `path` holds, reporting at most about `errors` failures for each function.

        The bodies of the functions in `masked` are skipped, and with `only` those of all other proof and
        executable functions of the file. That also hides any cycle of calls through them.
        """
        ours = [f"--multiple-errors={errors}", "--no-auto-recommends-check", "--triggers-mode=silent"]
        ours += [] if rlimit is None else [f"--rlimit={rlimit}"]
        flags = [*invocation.without(ours, flags), *flags]
        job = await asyncio.to_thread(_begin, snapshot, path, only, masked)
        while True:
            planned, digest = await asyncio.to_thread(job.plan, self.settings, flags)
            output = await self._output(planned, digest, deadline)
            if report := await asyncio.to_thread(job.absorb, output, planned.contents):
                return report

    async def run_variants(
        self,
        snapshot: Snapshot,
        path: Path,
        function: str,
        alternatives: Sequence[Sequence[Edit]],
        deadline: Deadline,
        *,
        rlimit: float | None = None,
        errors: int = 16,
    ) -> list[Report]:
        """For each set of edits, the report on `function` and its new helpers, in the offsets of the edited
        text. As many as possible share one process, and one that does not compile sinks no other."""

        async def run(texts: Snapshot, only: Collection[str]) -> Report:
            return await self.run(texts, path, deadline, only=only, rlimit=rlimit, errors=errors)

        return await variants.run_variants(run, snapshot, path, function, alternatives)

    async def _output(self, planned: Invocation, digest: str, deadline: Deadline) -> Output:
        try:
            async with asyncio.timeout(deadline.remaining) as waiting:
                async with self._running.setdefault(digest, asyncio.Lock()):
                    if digest in self._remembered:
                        self._remembered.move_to_end(digest)
                        return self._remembered[digest]
                    async with self._slots:
                        # From here the process minds the deadline, and keeps its output.
                        waiting.reschedule(None)
                        finished = await invocation.invoke(
                            planned, self.settings.verus, deadline, background=self.background
                        )
                    output = await asyncio.to_thread(read_output, finished, planned)
                    if not output.stopped:
                        self._remembered[digest] = output
                    if len(self._remembered) > _REMEMBERED_RUNS:
                        self._remembered.popitem(last=False)
                    return output
        except TimeoutError:
            return Output((), stopped=TIMED_OUT)


@dataclass
class _Job:
    """One question, across the runs that it takes."""

    path: Path
    crate: Crate
    contents: Contents
    masked: dict[tuple[Path, str], s.Function] = field(default_factory=dict)
    relaxed: dict[str, s.Function] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    edited: dict[Path, Edited] = field(default_factory=dict)

    def plan(self, settings: Settings, flags: Sequence[str]) -> tuple[Invocation, str]:
        edits: dict[Path, list[Edit]] = {}
        for (path, _), function in self.masked.items():
            edits.setdefault(path, []).extend(masks.mask(path, function))
        for name, function in self.relaxed.items():
            if (self.path, name) not in self.masked:
                edits.setdefault(self.path, []).extend(masks.relax(self.path, function))
        self.edited = {path: Edited(self.crate.sources[path], some) for path, some in edits.items()}
        texts = {**self.contents.texts, **{path: edited.text for path, edited in self.edited.items()}}
        # A masked body leaves names unused, which a crate may have made an error.
        lints = ["--cap-lints=allow"] if self.masked else []
        contents = Contents(self.contents.base, texts, self.contents.assets)
        planned = invocation.plan(
            settings.verus, self.crate, contents, [*_selectors(self.crate, self.path), *lints, *flags]
        )
        return planned, planned.digest()

    def absorb(self, output: Output, contents: Contents) -> Report | None:
        """The report, or None if something more was masked and another run will see further."""
        sources, again = self.crate.sources, False
        for message in output.errors:
            places = placing.places_of(message, contents, self.edited, sources)
            path, culprit = placing.culprit_of(message, places, sources, self.path) or (self.path, None)
            if message.kind is None:
                self.problems.append(placing.problem_of(message, places, self.path))
            elif path == self.path:
                name = culprit.name if culprit else ""
                self.failures.append(placing.failure_of(message, places, path, sources[path], name))
            if output.is_complete or not culprit or not masks.is_verified(culprit):
                continue
            if message.kind is Kind.MISSING_DECREASES and path == self.path and self._relax(culprit):
                again = True
            elif (path, culprit.name) not in self.masked:
                self.masked[path, culprit.name] = culprit.item
                again = True
        return None if again and not output.stopped else self._report(output)

    def _relax(self, function: s.Declared[s.Function]) -> bool:
        if function.item.mode != "exec" or function.name in self.relaxed:
            return False
        self.relaxed[function.name] = function.item
        return True

    def _report(self, output: Output) -> Report:
        text = self.crate.sources[self.path]
        functions = [
            each
            for each in s.functions(text)
            if masks.is_verified(each) and (self.path, each.name) not in self.masked
        ]
        reported = output.checked if output.is_complete else ()
        checked = placing.checked_among(functions, self.crate.modules[self.path], reported)
        # Verus points at a whole loop, and at only the first of a function's.
        loops = {
            name: list(masks.loops_without_decreases(function)) for name, function in self.relaxed.items()
        }
        failures = [
            f for f in self.failures if f.kind is not Kind.MISSING_DECREASES or not loops.get(f.function)
        ]
        failures += [
            Failure(Kind.MISSING_DECREASES, "loop must have a decreases clause", self.path, loop.header, name)
            for name, some in loops.items()
            if name in checked or any(failure.function == name for failure in self.failures)
            for loop in some
        ]
        blind = self._blinded()
        failures = [failure for failure in dict.fromkeys(failures) if failure.function not in blind]
        stopped = output.stopped
        if not (stopped or output.is_complete or self.problems or failures):
            stopped = f"Verus stopped at a fault in another file: {output.errors[0].text}."
        return Report(
            tuple(sorted(failures, key=lambda failure: failure.span)),
            tuple(dict.fromkeys(self.problems)),
            checked - blind,
            stopped,
        )

    def _blinded(self) -> set[str]:
        """The functions whose result says nothing, because a definition that they reach had to be masked."""
        hidden = {function.name for function in self.masked.values() if function.mode == "spec"}
        blind: set[str] = set()
        text = self.crate.sources[self.path]
        while hidden:
            reached = [
                each
                for each in s.functions(text)
                if each.name not in blind
                and (self.path, each.name) not in self.masked
                and hidden.intersection(s.tokenize(each.item.span.of(text)).texts)
            ]
            blind |= {each.name for each in reached}
            hidden = {each.item.name for each in reached if each.item.mode == "spec"}
        return blind


def _begin(snapshot: Snapshot, path: Path, only: Collection[str] | None, masked: Collection[str]) -> _Job:
    crate = crate_of(snapshot, path)
    job = _Job(path, crate, contents_of(snapshot, crate))
    text = crate.sources[path]
    # Where the crate may have waived `decreases`, only Verus can say whether one is missing.
    waived = any(
        "no_decreases_clause" in source or "assume_termination" in source
        for source in crate.sources.files.values()
    )
    for each in s.functions(text):
        function = each.item
        if function.mode == "spec" or not masks.is_verified(each):
            continue
        if each.name in masked or (only is not None and each.name not in only):
            job.masked[path, each.name] = function
        elif function.mode == "exec" and not waived and any(masks.loops_without_decreases(function)):
            job.relaxed[each.name] = function
    return job


def _selectors(crate: Crate, path: Path) -> list[str]:
    own = crate.modules[path]
    prefix = f"{own}::" if own else ""
    if not any(module.startswith(prefix) and module != own for module in crate.modules.values()):
        return [f"--verify-module={own}"] if own else []
    inline = {
        prefix + "::".join(each.module)
        for each in s.functions(crate.sources[path])
        if each.module
        and masks.is_verified(each)
        and not any(attribute.name == "cfg" for parent in each.parents for attribute in parent.attributes)
    }
    return [
        f"--verify-only-module={module}" if module else "--verify-root" for module in (own, *sorted(inline))
    ]
