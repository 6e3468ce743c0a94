"""Carries out one task."""

from collections.abc import AsyncGenerator

from lsp_prover.core.outcome import Outcome
from lsp_prover.core.verifier import Verifier
from lsp_prover.runs.crew import Crew
from lsp_prover.runs.tasks import TaskState


def carry_out(crew: Crew, verifier: Verifier, state: TaskState) -> AsyncGenerator[Outcome, None]:
    raise NotImplementedError
