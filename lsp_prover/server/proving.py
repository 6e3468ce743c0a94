"""The commands that work on obligations."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from lsp_prover.core.candidate import Change
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.obligation import Obligation, Role
from lsp_prover.core.outcome import Status
from lsp_prover.core.text import Snapshot
from lsp_prover.core.verifier import Verifier
from lsp_prover.diagnostics.prose import as_hint
from lsp_prover.diagnostics.results import counted, outcome_notice, tally
from lsp_prover.runs import actions, ladder
from lsp_prover.runs.job import Job, OnResult, Result
from lsp_prover.runs.landing import Destination, Lander, Refusal, rebase
from lsp_prover.runs.rebase import job_key
from lsp_prover.server import checking, jobs, prose
from lsp_prover.server.buffers import Buffers
from lsp_prover.server.commands import Handler, Request
from lsp_prover.server.document import Document
from lsp_prover.server.session import Running, Session
from lsp_prover.server.view import goal_key


def on_obligations(verb: str, action: actions.Action, *, everything: bool = False) -> Handler:
    async def handle(request: Request) -> int:
        session, document = request.session, request.document
        view = document.view
        items = [item for item in view.items if not item.deliberate] if everything else request.items()
        declaration = items[0].obligation.declaration if items else request.declaration()
        if not everything and declaration is None:
            raise CannotRun("no-obligation", "There is no obligation here. Put the cursor on one.")
        title = f"{verb} {document.path.name if everything or not declaration else declaration.name}"

        async def work(running: Running) -> None:
            verifier = session.app.verifier(document.path)
            running.job.say("Checking the file")
            snapshot, confirmed, survey = await checking.survey(session, document, verifier)
            chosen = [i for i in confirmed.items if i.id in running.items]
            if everything:
                chosen = [i for i in confirmed.items if not i.deliberate and i.obligation.role is Role.PROOF]
            elif declaration and not any(
                item.is_placeholder and not item.obligation.shares_job for item in items
            ):
                chosen = [i for i in confirmed.items if i.obligation.declaration.name == declaration.name]
                chosen.sort(key=lambda item: item.id not in running.items)
            reached = set(survey.obligations)
            chosen = [item for item in chosen if item.obligation in reached]
            if not chosen and survey.problems:
                first = survey.problems[0].message.partition("\n")[0]
                raise CannotRun("does-not-compile", f"Fix this error first: {first}")
            if not chosen:
                session.editor.tell("Nothing is open " + ("in this file." if everything else "here."))
                return
            running.items = frozenset(item.id for item in chosen)
            await _carry_out(
                session, running, document, action, snapshot, [item.obligation for item in chosen]
            )

        names = dict.fromkeys(item.obligation.declaration.name for item in items)
        sketches = [
            f"For {name}:\n{as_hint(sketch)}" for name in names if (sketch := document.sketch_of(name))
        ]
        return jobs.start(
            session, title, document, work, items, "\n\n".join([request.place.hint, *sketches]).strip()
        )

    return handle


async def choose_split(request: Request) -> object:
    async def action(
        job: Job,
        verifier: Verifier,
        destination: Destination,
        snapshot: Snapshot,
        targets: Sequence[Obligation],
        on_result: OnResult,
    ) -> None:
        outcomes = await actions.splits(job, verifier, snapshot, targets[0])
        labels = [f"{n}. {o.candidate.label}" for n, o in enumerate(outcomes, 1) if o.candidate]
        choice = await request.session.editor.ask("Split how?", labels) if len(labels) > 1 else 0
        if choice is not None:
            on_result(
                await ladder.deliver_if_finished(Lander(verifier, destination), targets[0], outcomes[choice])
            )

    return await on_obligations("Decompose", action)(request)


async def take_offer(request: Request) -> int:
    session, document, declaration = request.session, request.document, request.declaration()
    name = request.place.declaration or (declaration and declaration.name)
    offer = next(
        (o for (n, c), o in document.offers.items() if n == name and request.place.change in (None, c)), None
    )
    if offer is None:
        raise CannotRun("no-offer", "No edit is on offer here.")

    async def work(running: Running) -> None:
        verifier, buffers = session.app.verifier(document.path), Buffers(session, document, running.job.title)
        buffers.include(offer.snapshot.files)
        status = Status.PROVED if offer.change is Change.PROOF else Status.OPEN
        moved = await rebase(verifier, replace(offer, status=status, diagnosis=None), buffers.snapshot())
        if isinstance(moved, Refusal):
            document.offers.pop((offer.target.declaration.name, offer.change), None)
            raise CannotRun("stale-offer", moved.reason)
        result = await ladder.deliver(Lander(verifier, buffers), moved.target, moved)
        await _conclude(session, running, document, [result], note=True)

    return jobs.start(session, f"Edit {name}", document, work)


async def resume(request: Request) -> int:
    session, document = request.session, request.document

    async def work(running: Running) -> None:
        run, buffers = running.job.resume(request.place.run), Buffers(session, document, running.job.title)
        if document.path not in run.snapshot.files:
            names = ", ".join(path.name for path in run.snapshot.files)
            raise CannotRun("other-file", f"That run worked on {names}. Resume it from there.")
        if run.kind == "sketch":
            await prose.resume_sketch(session, running, document, run)
            return
        buffers.include(run.snapshot.files)
        results: list[Result] = []
        await actions.resume(run, session.app.verifier, buffers, results.append)
        await _conclude(session, running, document, results, note=True)

    return jobs.start(session, f"Resume {request.place.run}", document, work)


async def check(request: Request, *, build: bool = False) -> int:
    session, document = request.session, request.document

    async def work(running: Running) -> None:
        verifier = session.app.verifier(document.path)
        if build:
            await verifier.build(document.path)
        await checking.audit(session, document, verifier)
        _, view, survey = await checking.survey(session, document, verifier)
        errors = f", and {counted(len(survey.problems), 'other error')}" if survey.problems else ""
        session.editor.tell(f"{document.path.name}: {len(view.items)} open{errors}.")

    return jobs.start(session, f"{'Build for' if build else 'Check'} {document.path.name}", document, work)


async def cancel(request: Request) -> None:
    """One job by its id, or all."""
    for running in request.session.jobs.values():
        if request.place.job in (None, running.id):
            running.task.cancel()


async def _carry_out(
    session: Session,
    running: Running,
    document: Document,
    action: actions.Action,
    snapshot: Snapshot,
    targets: list[Obligation],
) -> None:
    buffers, results = Buffers(session, document, running.job.title), dict[Obligation, Result]()
    buffers.include(target.declaration.path for target in targets)
    snapshot = Snapshot({**buffers.snapshot().files, **snapshot.files})
    # Only the verifier could tell that two clicks, on two failures of one function, ask for the same work.
    shared = {goal_key(target) for target in targets if target.shares_job}
    for other in session.jobs.values():
        if other.document is document and other.waiting & shared:
            raise jobs.busy(other)
    running.waiting = {goal_key(target) for target in targets}

    def note(result: Result) -> None:
        results[result.asked] = result
        if result.applied or result.outcome.run:
            running.waiting.discard(goal_key(result.asked))
        checking.note(session, document, result)

    await action(running.job, session.app.verifier(document.path), buffers, snapshot, targets, note)
    await _conclude(session, running, document, list(results.values()))


async def _conclude(
    session: Session, running: Running, document: Document, results: list[Result], *, note: bool = False
) -> None:
    """Says how the job ended, and has the verifier confirm what is left."""
    running.waiting.clear()
    for result in results if note else ():
        checking.note(session, document, result)
    spent = f" (${running.job.run.cost_usd:.2f})" if running.job.run else ""
    if len({job_key(result.asked) for result in results}) > 1:
        states = Counter(
            "proved assuming an open lemma" if _assumes(document, r) else r.outcome.status for r in results
        )
        session.editor.tell(f"{running.job.title}: {tally(states)}{spent}.")
    elif results:
        result = next((r for r in results if r.outcome.status is Status.REFUTED), results[0])
        headline = outcome_notice(result.outcome, applied=result.applied).headline
        session.editor.tell(f"{result.asked.declaration.name}: {headline}{spent}")
    if not document.view.confirmed or document.view.text != document.text:
        await checking.survey(session, document, session.app.verifier(document.path))


def _assumes(document: Document, result: Result) -> bool:
    return result.applied and bool(document.still_assumed(result.asked.declaration.name))
