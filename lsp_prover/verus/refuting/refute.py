"""Answers one obligation with a counterexample, a finding, or a word on what was tested."""

import asyncio
import contextlib
import itertools
from collections import OrderedDict
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.obligation import Obligation, Role
from lsp_prover.core.outcome import Counterexample, Finding, Refutation
from lsp_prover.core.text import Snapshot
from lsp_prover.verus import scanner
from lsp_prover.verus import syntax as s
from lsp_prover.verus.crate import crate_of
from lsp_prover.verus.obligations import obligations, quoted
from lsp_prover.verus.refuting import contracts, weakness, witnesses
from lsp_prover.verus.refuting.certificate import confirm
from lsp_prover.verus.refuting.trace import Trace
from lsp_prover.verus.refuting.weakness import Gap
from lsp_prover.verus.refuting.witnesses import Exploration
from lsp_prover.verus.report import Kind
from lsp_prover.verus.runner import Runner
from lsp_prover.verus.testing.machine import Violation
from lsp_prover.verus.testing.trials import Arguments, Subject, site_of
from lsp_prover.verus.testing.values import shown

_REMEMBERED_FUNCTIONS = 8
_MOST_CERTIFICATES = 3
_UNTESTED = (
    Kind.TERMINATION,
    Kind.MISSING_DECREASES,
    Kind.TYPE_INVARIANT,
    Kind.INVARIANT_AT_EXIT,
    Kind.OTHER,
)


@dataclass
class _Tested:
    """What is known of one function. Its obligations share it, one at a time."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    subject: Subject | None = None
    exploration: Exploration = field(default_factory=Exploration)


class Refuter:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._tested = OrderedDict[object, _Tested]()

    async def refute(self, snapshot: Snapshot, target: Obligation, deadline: Deadline) -> Refutation:
        path, name = target.declaration.path, target.declaration.name
        function = (await asyncio.to_thread(scanner.function_named, snapshot[path], name)).item
        if function.mode == "spec" or target.role is not Role.PROOF:
            return Refutation(tried=f"`{name}` makes no claim that a run could break.")
        try:
            async with self._explored(snapshot, target, deadline) as (subject, exploration):
                refutation = await self._witnessed(snapshot, target, subject, exploration, deadline)
                return refutation or await self._unbroken(snapshot, target, subject, exploration, deadline)
        except RecursionError:
            return Refutation(tried=f"Nothing was tested: `{name}` is nested too deeply.")

    async def _witnessed(
        self,
        snapshot: Snapshot,
        target: Obligation,
        subject: Subject,
        exploration: Exploration,
        deadline: Deadline,
    ) -> Refutation | None:
        """A confirmed witness, or else the first guess that surely meets the precondition."""
        others: list[Obligation] = []
        if exploration.found:
            with contextlib.suppress(TimeoutError):
                survey = await asyncio.wait_for(
                    obligations(self._runner, snapshot, target.path), deadline.remaining
                )
                others = [each for each in survey.obligations if each.declaration == target.declaration]
        # The best witness of each site goes first. Larger ones follow, in case it cannot be confirmed.
        queue = [(site, 0) for site in witnesses.sites_for(exploration, target, others)]
        guess = None
        for site, rank in itertools.islice(queue, _MOST_CERTIFICATES):
            arguments, violation = exploration.found[site][rank]
            if rank == 0:
                arguments, violation = await asyncio.to_thread(
                    witnesses.smallest, subject, arguments, violation
                )
            found = await asyncio.to_thread(_described, subject, arguments, violation, target)
            certificate, doubt = await confirm(
                self._runner, snapshot, subject.definition, arguments, violation, deadline
            )
            if certificate:
                tried = f"Verus confirmed a witness found among {_inputs(exploration.drawn)}."
                return Refutation(replace(found, confirmed=True, certificate=certificate), tried=tried)
            if subject.surely_admits(arguments):
                guess = guess or Refutation(found, tried=f"A test found this witness, but {doubt}.")
                queue += [(site, rank + 1)] * (rank + 1 < len(exploration.found[site]))
        return guess

    async def _unbroken(
        self,
        snapshot: Snapshot,
        target: Obligation,
        subject: Subject,
        exploration: Exploration,
        deadline: Deadline,
    ) -> Refutation:
        if not exploration.admitted:
            return Refutation(tried=_why_untested(exploration, deadline))
        if target.kind in _UNTESTED:
            return Refutation(tried="This kind of claim is not tested.")
        tried = f"No run on {_inputs(len(exploration.admitted))} broke it."
        best = (each[0] for each in exploration.found.values())
        if any(not violation.is_step and subject.surely_admits(given) for given, violation in best):
            return Refutation(tried=f"{tried} Another claim of `{target.declaration.name}` fails.")
        gaps = await asyncio.to_thread(weakness.gaps, subject, exploration.admitted, target)
        return Refutation(findings=await self._findings(snapshot, target, gaps, tried, deadline), tried=tried)

    @contextlib.asynccontextmanager
    async def _explored(
        self, snapshot: Snapshot, target: Obligation, deadline: Deadline
    ) -> AsyncIterator[tuple[Subject, Exploration]]:
        path, name = target.declaration.path, target.declaration.name
        crate = await asyncio.to_thread(crate_of, snapshot, path)
        key = (path, name, *crate.sources.files.values())
        tested = self._tested.setdefault(key, _Tested())
        if len(self._tested) > _REMEMBERED_FUNCTIONS:
            self._tested.popitem(last=False)
        async with tested.lock:
            # Taken out while in use: after a cancellation a thread may still be winding down in it.
            subject, tested.subject = tested.subject, None
            is_new, is_left = subject is None, False
            subject = subject or await asyncio.to_thread(Subject, snapshot, path, name)
            subject.should_stop = lambda: is_left or deadline.passed
            try:
                if is_new:
                    tested.exploration = await asyncio.to_thread(witnesses.explore, subject)
                is_whole = not (is_new and deadline.passed)
                yield subject, tested.exploration
            finally:
                is_left = True
            tested.subject = subject if is_whole else None

    async def _findings(
        self, snapshot: Snapshot, target: Obligation, gaps: list[Gap], tried: str, deadline: Deadline
    ) -> tuple[Finding, ...]:
        findings = []
        if loop := next((gap for gap in gaps if isinstance(gap.node, s.Loop)), None):
            findings.append(_weak_invariant(target, loop, tried))
        first = next((gap for gap in gaps if gap.callee), None)
        if first and (callee := first.callee):
            own = [gap for gap in gaps if gap.callee is callee]
            offers = await asyncio.to_thread(contracts.missing_clauses, snapshot, callee, own)
            clauses, fix = offers[0] if offers else [], None
            for offer in offers:
                if fix := await contracts.strengthened(
                    self._runner, snapshot, target, callee, offer, deadline
                ):
                    clauses = offer
                    break
            message = f"The contract of `{callee.declared.name}` says too little to show {_wanted(target)}."
            if clauses:
                message += (
                    f" {'Add' if fix else 'It may need'} `ensures {contracts.written(callee, clauses)}`."
                )
            evidence = f"{tried} But that contract also allows {_state(first)}, and then it fails."
            findings.append(
                Finding(
                    target.path,
                    first.node.span,
                    target.declaration.name,
                    "weak-contract",
                    message,
                    evidence,
                    fix,
                )
            )
        return tuple(findings)


def _described(
    subject: Subject, arguments: Arguments, violation: Violation, target: Obligation
) -> Counterexample:
    trace = Trace(arguments, site_of(violation))
    subject.run(trace)
    ran = (each.definition for each in reversed(trace.activations))
    code = dict.fromkeys(
        each.declared.name for each in ran if each.function.mode == "exec" and each.path == target.path
    )
    return witnesses.described(subject, arguments, violation, target, tuple(code))


def _weak_invariant(target: Obligation, gap: Gap, tried: str) -> Finding:
    assert isinstance(gap.node, s.Loop)
    has_some = any(clause.keyword.startswith("invariant") for clause in gap.node.clauses)
    fault = "The invariants of this loop are too weak" if has_some else "This loop needs an invariant"
    message = f"{fault} to show {_wanted(target)}."
    evidence = (
        f"{tried} But Verus cannot rule out {_state(gap)} at the head of the loop, and from there it fails."
    )
    return Finding(target.path, gap.node.header, target.declaration.name, "weak-invariant", message, evidence)


def _wanted(target: Obligation) -> str:
    """Where Verus names no clause, the goal is the operation itself."""
    is_operation = target.kind in (Kind.OVERFLOW, Kind.DIVISION_BY_ZERO) or (
        target.kind == Kind.PRECONDITION and not target.notes
    )
    return f"that `{quoted(target.goal)}` is safe" if is_operation else f"`{quoted(target.goal)}`"


def _state(gap: Gap) -> str:
    borrowed = gap.callee.borrowed if gap.callee else []
    named = {
        f"old({name[4:]})"
        if name[4:] in borrowed and name.startswith("old ")
        else f"final({name})"
        if name in borrowed
        else name: value
        for name, value in gap.state.variables.items()
    }
    return ", ".join(
        f"`{name.removesuffix('_')} = {shown(value)}`"
        for name, value in named.items()
        if not witnesses.is_hidden(name)
    )


def _why_untested(exploration: Exploration, deadline: Deadline) -> str:
    if deadline.passed:
        return "Time ran out before anything was tested."
    if not exploration.drawn:
        return "Nothing was tested: no input of these types was found that meets the precondition."
    return (
        "Nothing was tested: it uses external, unsafe or uninterpreted code, or a claim cannot be computed."
    )


def _inputs(count: int) -> str:
    return "one input" if count == 1 else f"{count} inputs"
