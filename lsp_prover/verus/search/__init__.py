"""Proves a function with no model.

It proposes many invariants, measures and hints (`proposals`), has Verus encode them all in one run
(`experiments`), finds with Z3 those that hold and are needed (`pruning`), and has Verus confirm the result.
"""

import asyncio
import contextlib
from collections.abc import Sequence
from pathlib import Path

from lsp_prover.core.candidate import Candidate
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.obligation import Obligation
from lsp_prover.core.outcome import Diagnosis
from lsp_prover.core.text import Snapshot, Span
from lsp_prover.verus import syntax as s
from lsp_prover.verus.crate import crate_of, text_of
from lsp_prover.verus.invocation import find_z3
from lsp_prover.verus.obligations import obligations
from lsp_prover.verus.runner import Runner
from lsp_prover.verus.scanner import function_named, placeholders
from lsp_prover.verus.search.diagnosis import diagnosis_of
from lsp_prover.verus.search.layout import Layout
from lsp_prover.verus.search.premises import Premises
from lsp_prover.verus.search.proposals import Proposer
from lsp_prover.verus.search.replay import Solver
from lsp_prover.verus.search.rounds import Progress, Search
from lsp_prover.verus.search.screening import Screen
from lsp_prover.verus.search.subject import Subject
from lsp_prover.verus.search.theory import Definition, theory_of


async def search(
    runner: Runner,
    snapshot: Snapshot,
    target: Obligation,
    deadline: Deadline,
    avoid: frozenset[str] = frozenset(),
) -> Candidate | Diagnosis:
    """The candidate closes every obligation of the target's function."""
    layout = await asyncio.to_thread(layout_of, snapshot, target.declaration.path, target.declaration.name)
    solver = Solver(find_z3(runner.settings.verus), background=runner.background)
    state: Search | None = None
    try:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(deadline.remaining):
                failures = await _failures(runner, snapshot, layout)
                screen = Screen(snapshot, layout)
                proposer = Proposer(layout.subject, failures, screen.verdicts)
                premises = Premises(runner, snapshot, layout, avoid, deadline)
                state = Search(runner, snapshot, layout, proposer, premises, screen, solver, deadline)
                if proof := await state.run():
                    return proof
    finally:
        await solver.close()
    if state and state.unconfirmed:
        return state.unconfirmed
    return diagnosis_of(state.progress if state else Progress(), target, timed_out=deadline.passed)


def layout_of(snapshot: Snapshot, path: Path, name: str) -> Layout:
    text = text_of(snapshot, path)
    declared = function_named(text, name)
    theory = theory_of(crate_of(snapshot, path), path, declared)
    return Layout(path, text, Subject(Definition(declared, theory.module, path), theory))


async def _failures(runner: Runner, snapshot: Snapshot, layout: Layout) -> Sequence[Span]:
    """Empty where any statement may come to need a hint."""
    subject = layout.subject
    if subject.loops or placeholders(subject.body) or len(s.find(subject.body, s.Statement)) < 2:
        return ()
    survey = await obligations(runner, snapshot, layout.path)
    return [
        each.span for each in survey.obligations if each.declaration.name == subject.definition.declared.name
    ]
