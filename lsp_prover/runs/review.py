"""Asks whether statements say what their authors meant: the verifier first, and a model if there is one."""

from collections.abc import Callable, Sequence

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.obligation import Declaration
from lsp_prover.core.outcome import Finding
from lsp_prover.core.tasks import together
from lsp_prover.core.text import Snapshot
from lsp_prover.core.verifier import Verifier
from lsp_prover.runs.job import Job


async def review(
    job: Job,
    verifier: Verifier,
    snapshot: Snapshot,
    declarations: Sequence[Declaration],
    on_finding: Callable[[Finding], None],
) -> None:
    async def by_verifier(declaration: Declaration) -> None:
        async with job.slots:
            job.say(f"Reviewing {declaration.name}")
            for finding in await verifier.review(snapshot, declaration, Deadline.after(job.settings.timeout)):
                on_finding(finding)

    async def by_model(declaration: Declaration) -> None:
        from lsp_prover.runs.prose import review_by_model

        async with job.slots:
            for finding in await review_by_model(job, verifier, snapshot, declaration):
                on_finding(finding)

    await together(map(by_verifier, declarations))
    if job.settings.model:
        await together(map(by_model, declarations))
