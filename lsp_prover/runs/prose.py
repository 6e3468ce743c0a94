"""Carries out Sketch and Review. A sketch keeps what it needs in the run record, so it can be resumed."""

from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from lsp_prover.agents.informal.checks import Library
from lsp_prover.agents.informal.retries import write_sketch
from lsp_prover.agents.informal.roles import Panel
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.obligation import Declaration, Obligation
from lsp_prover.core.outcome import Finding
from lsp_prover.core.prose import LABEL, Sketch, Topic
from lsp_prover.core.text import Snapshot
from lsp_prover.core.topics import comment_above, formal_topic, goal_context
from lsp_prover.core.verifier import Answer, Question, Verifier
from lsp_prover.runs.job import Job

if TYPE_CHECKING:
    from lsp_prover.runs.run import Run

KIND = "sketch"
STORED = TypeAdapter(Sketch)
_TARGET = TypeAdapter(Obligation)


async def sketch_obligation(
    job: Job, verifier: Verifier, snapshot: Snapshot, target: Obligation, rules: str
) -> Sketch:
    declaration, language = target.declaration, verifier.language
    text = snapshot[declaration.path]
    topic = formal_topic(text, verifier.declarations(declaration.path, text), declaration, language)
    hint = "\n\n".join(filter(None, [comment_above(text, declaration, language), job.hint]))
    topic = replace(
        topic, context=f"{topic.context}\n\n{goal_context(text, target)}".strip(), hint=hint, rules=rules
    )
    run = job.paid_run(KIND, snapshot)
    run.remember("target", _TARGET.dump_python(target, mode="json"))
    return await _sketch(run, topic, _library(job, verifier, snapshot, target))


async def sketch_problem(job: Job, snapshot: Snapshot, topic: Topic, rules: str) -> Sketch:
    return await _sketch(job.paid_run(KIND, snapshot), replace(topic, hint=job.hint, rules=rules), None)


def target_of(run: "Run") -> Obligation | None:
    """None for a problem that was stated in prose."""
    stored = run.recall("target")
    return _TARGET.validate_python(stored) if stored else None


async def resume_sketch(job: Job, run: "Run", verifier: Verifier | None) -> Sketch:
    """Runs it again from the start. The calls that had finished are played back from the record."""
    target = target_of(run)
    library = _library(job, verifier, run.snapshot, target) if verifier and target else None
    return await _sketch(run, STORED.validate_python(run.recall(KIND)).topic, library)


async def review_by_model(
    job: Job, verifier: Verifier, snapshot: Snapshot, declaration: Declaration
) -> list[Finding]:
    """Only a statement with a comment says what its author meant, so no other is sent."""
    text = snapshot[declaration.path]
    if not (comment := comment_above(text, declaration, verifier.language)):
        return []
    topic = formal_topic(text, verifier.declarations(declaration.path, text), declaration, verifier.language)
    topic = replace(topic, statement=f"{comment}\n{topic.statement}")
    panel = Panel(job.paid_run("review", snapshot).models, topic)
    return [
        Finding(
            declaration.path,
            declaration.name_span,
            declaration.name,
            "model-review",
            f"{slip.problem} ({LABEL}.)",
            slip.example,
        )
        for slip in await panel.find_slips(f"review/{declaration.path}/{declaration.name}")
    ]


async def _sketch(run: "Run", topic: Topic, library: Library | None) -> Sketch:
    def keep(sketch: Sketch) -> None:
        run.remember(KIND, STORED.dump_python(sketch, mode="json"))

    if run.recall(KIND) is None:
        keep(Sketch(topic))
    sketch, stop = await write_sketch(Panel(run.models, topic, library), run.progress, keep)
    keep(sketch)
    if stop:
        run.crew.stops.append(stop)
    return sketch


def _library(job: Job, verifier: Verifier, snapshot: Snapshot, target: Obligation) -> Library:
    async def ask(question: Question) -> Answer:
        return await verifier.query(snapshot, target, question, Deadline.after(job.settings.check_timeout))

    return ask
