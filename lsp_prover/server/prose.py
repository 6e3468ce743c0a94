"""The Sketch and Review commands."""

from typing import TYPE_CHECKING

from lsp_prover.core.errors import CannotRun
from lsp_prover.core.outcome import Finding
from lsp_prover.core.prose import Sketch
from lsp_prover.core.text import Snapshot
from lsp_prover.diagnostics.prose import comment_edit, standing
from lsp_prover.runs.landing import Delivery
from lsp_prover.runs.review import review as review_declarations
from lsp_prover.server import checking, jobs
from lsp_prover.server.buffers import Buffers
from lsp_prover.server.commands import Request
from lsp_prover.server.document import Document
from lsp_prover.server.session import Running, Session

if TYPE_CHECKING:
    from lsp_prover.runs.run import Run


async def sketch(request: Request) -> int:
    session, document, items = request.session, request.document, request.items()
    if not items:
        raise CannotRun("no-obligation", "There is no obligation here. Put the cursor on one.")
    name = items[0].obligation.declaration.name

    async def work(running: Running) -> None:
        from lsp_prover.runs.prose import sketch_obligation

        verifier, buffers = session.app.verifier(document.path), Buffers(session, document, running.job.title)
        snapshot, view, _ = await checking.survey(session, document, verifier)
        here = [item for item in view.items if item.obligation.declaration.name == name]
        if not here:
            raise CannotRun("no-obligation", "Nothing is open here.")
        target = next((item for item in here if item.id in running.items), here[0]).obligation
        buffers.include([target.declaration.path])
        snapshot = Snapshot({**buffers.snapshot().files, **snapshot.files})
        _keep(session, document, await sketch_obligation(running.job, verifier, snapshot, target, ""))

    return jobs.start(session, f"Sketch {name}", document, work, items, request.place.hint)


async def resume_sketch(session: Session, running: Running, document: Document, run: "Run") -> None:
    from lsp_prover.runs import prose

    _keep(session, document, await prose.resume_sketch(running.job, run, session.app.verifier(document.path)))


async def insert_sketch(request: Request) -> int:
    session, document, here = request.session, request.document, request.declaration()
    if here is None or here.name not in document.sketches:
        raise CannotRun("no-sketch", "There is no sketch here. Run Sketch first.")

    async def work(running: Running) -> None:
        buffers, delivery = Buffers(session, document, running.job.title), Delivery.STALE
        language, written = session.app.verifier(document.path).language, document.sketches[here.name]
        while delivery is Delivery.STALE and (
            now := (await session.view(document)).declarations.get(here.name)
        ):
            snapshot = buffers.snapshot()
            delivery = await buffers.edit(snapshot, [comment_edit(written, snapshot, now, language)])
        if delivery is Delivery.APPLIED:
            document.sketches.pop(here.name, None)

    return jobs.start(session, f"Insert the sketch of {here.name}", document, work)


async def review(request: Request) -> int:
    """The declaration at the cursor, or else the whole file."""
    session, document, here = request.session, request.document, request.declaration()

    async def work(running: Running) -> None:
        verifier, found = session.app.verifier(document.path), list[Finding]()
        snapshot, view, _ = await checking.survey(session, document, verifier)
        chosen = [d for d in view.declarations.values() if here is None or d.name == here.name]
        try:
            await review_declarations(running.job, verifier, snapshot, chosen, found.append)
        finally:
            for declaration in chosen:
                own = tuple(finding for finding in found if finding.declaration == declaration.name)
                document.remarks["review", declaration.name] = checking.remarks_for(verifier, snapshot, own)
        summary = f"{len(found)} points look suspect." if len(found) > 1 else "Nothing looks suspect."
        session.editor.tell(f"{running.job.title}: {found[0].message if len(found) == 1 else summary}")

    return jobs.start(session, f"Review {here.name if here else document.path.name}", document, work)


def _keep(session: Session, document: Document, written: Sketch) -> None:
    if written.best:
        document.sketches[written.topic.title] = written
    session.editor.tell(f"{written.topic.title}: {standing(written)}")
