"""The Freeze, Restore and Accept commands."""

import asyncio

from lsp_prover.core.errors import CannotRun
from lsp_prover.diagnostics.results import counted
from lsp_prover.runs import freeze
from lsp_prover.runs.landing import Delivery
from lsp_prover.runs.restore import restoration
from lsp_prover.server import checking, jobs
from lsp_prover.server.buffers import Buffers
from lsp_prover.server.commands import Request
from lsp_prover.server.session import Running


async def freeze_file(request: Request) -> int:
    session, document = request.session, request.document

    async def work(running: Running) -> None:
        verifier, snapshot = session.app.verifier(document.path), session.snapshot(document)
        meanings = await verifier.meanings(snapshot, document.path)
        root = verifier.root(document.path)
        await asyncio.to_thread(freeze.freeze, root, document.path, snapshot[document.path], meanings)
        await checking.audit(session, document, verifier)
        session.editor.tell(
            f"Froze {counted(len(meanings), 'declaration')}. Commit {freeze.FILE_NAME} to share that."
        )

    return jobs.start(session, f"Freeze {document.path.name}", document, work)


async def restore(request: Request) -> int:
    session, document, name = request.session, request.document, _warned_name(request)

    async def work(running: Running) -> None:
        verifier, buffers = session.app.verifier(document.path), Buffers(session, document, running.job.title)
        baselines, delivery = await checking.frozen_state(document, verifier), Delivery.STALE
        frozen = baselines.get(name) or baselines.get(None)
        while frozen and delivery is Delivery.STALE:
            snapshot = buffers.snapshot()
            edits = await restoration(verifier, snapshot, document.path, frozen.text, frozen.meanings, name)
            delivery = await buffers.edit(snapshot, edits) if edits else Delivery.APPLIED
        await checking.audit(session, document, verifier)
        await checking.survey(session, document, verifier)

    return jobs.start(session, f"Restore {name}", document, work)


async def accept(request: Request) -> int:
    session, document, name = request.session, request.document, _warned_name(request)

    async def work(running: Running) -> None:
        verifier, snapshot = session.app.verifier(document.path), session.snapshot(document)
        if name in await checking.frozen_state(document, verifier):
            from lsp_prover.runs.run_freezes import release

            release(document.path, name)
        else:
            meanings, text = await verifier.meanings(snapshot, document.path), snapshot[document.path]
            await asyncio.to_thread(freeze.accept, verifier, document.path, text, meanings, name)
        await checking.audit(session, document, verifier)

    return jobs.start(session, f"Accept {name}", document, work)


def _warned_name(request: Request) -> str:
    """The declaration asked for or under the cursor; else the only one that has a warning."""
    warned, here = [difference.name for difference in request.document.differences], request.declaration()
    for name in (request.place.declaration, here and here.name):
        if name and name in warned:
            return name
    if len(warned) == 1 and request.place.declaration is None:
        return warned[0]
    raise CannotRun("no-warning", "There is no immutability warning here.")
