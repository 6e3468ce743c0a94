"""Words for a proof in prose. It is never called proved."""

import textwrap

from lsp_prover.core.obligation import Declaration
from lsp_prover.core.prose import LABEL, ProseProof, Reviewed, Sketch, Stage
from lsp_prover.core.text import Edit, Snapshot, Span, indentation_at, line_start
from lsp_prover.core.verifier import Language
from lsp_prover.diagnostics.notice import Notice, Section, Severity, printable

STAGES = {
    Stage.MECHANICAL: "mechanical checks",
    Stage.STRUCTURE: "structural review",
    Stage.STEPS: "step-by-step review",
}
_COMMENT_WIDTH = 92


def standing(sketch: Sketch) -> str:
    best = sketch.best
    if best is None:
        return f"No sketch was written. {sketch.stopped}".strip()
    if sketch.accepted:
        return f"Sketch accepted. {LABEL}."
    if sketch.rounds[-1].verdict == "false":
        return f"The statement is suspected false. {sketch.rounds[-1].reason} {LABEL}."
    why = "it has no verdict in its favour" if best.passed else f"it failed the {STAGES[best.stage]}"
    return f"Sketch not accepted: {why}. {LABEL}. {sketch.stopped}".strip()


def sketch_notice(sketch: Sketch) -> Notice:
    best, sections = sketch.best, []
    if best:
        for step in best.proof.steps:
            sections.append(
                Section(step.id + " (key step)" * step.key, " ".join(f"{step.claim} {step.argument}".split()))
            )
        sections += [
            Section("Cites", "\n".join(_citations(best.proof))),
            Section("Review", "\n".join(_doubts(best))),
        ]
    return Notice("sketch", Severity.INFORMATION, standing(sketch), tuple(sections))


def as_hint(sketch: Sketch) -> str:
    """Short paragraphs, for a comment or for the agents."""
    best = sketch.best
    if best is None:
        return ""
    steps = [
        f"{s.id}{' (key)' * s.key}. {' '.join(f'{s.claim} {s.argument}'.split())}" for s in best.proof.steps
    ]
    return printable("\n".join([standing(sketch), *steps, *_citations(best.proof), *_doubts(best)]))


def comment_edit(sketch: Sketch, snapshot: Snapshot, declaration: Declaration, language: Language) -> Edit:
    """Puts the sketch right above the declaration, where the agents look for an idea."""
    text = snapshot[declaration.path]
    start, indent = line_start(text, declaration.span.start), indentation_at(text, declaration.span.start)
    if start + len(indent) != declaration.span.start:
        start = declaration.span.start
    # Splitting drops every kind of line break, so nothing in the text can end the comment.
    paragraphs = (" ".join(paragraph.split()) for paragraph in as_hint(sketch).split("\n"))
    lines = (line for p in paragraphs for line in textwrap.wrap(p, _COMMENT_WIDTH, subsequent_indent="  "))
    comment = "".join(f"{indent}{language.line_comment} {line}\n" for line in lines)
    return Edit(declaration.path, Span(start, start), comment)


def proof_markdown(sketch: Sketch) -> str:
    topic, best = sketch.topic, sketch.best
    statement = textwrap.indent(topic.statement, "    ") if topic.fence else topic.statement
    blocks = [f"# {topic.title}", f"*{standing(sketch)}*", "## Statement", statement]
    if best:
        blocks.append("## Proof")
        for step in best.proof.steps:
            uses = f" Uses {', '.join(step.uses)}." if step.uses else ""
            blocks += [f"**{step.id}{' (key step)' * step.key}.** {step.claim}{uses}", step.argument]
        if cited := _citations(best.proof):
            blocks += ["## Citations", "\n".join(f"- {line}" for line in cited)]
    return "\n\n".join(blocks) + "\n"


def review_markdown(sketch: Sketch) -> str:
    blocks = [f"# Review of {sketch.topic.title}", f"*{standing(sketch)}*"]
    for round in sketch.rounds:
        blocks.append(f"## {round.name.capitalize()}")
        for index, attempt in enumerate(round.attempts):
            chosen = ", chosen" * (index == round.chosen)
            result = "passed every stage" if attempt.passed else f"failed the {STAGES[attempt.stage]}"
            grades = [f"{j.step}, {j.grade}: {j.reason}" for j in attempt.judgements if j.grade != "fail"]
            blocks.append(f"Proof {index + 1} ({attempt.proof.model}{chosen}) {result}.")
            blocks.append("\n".join(f"- {line}" for line in [*attempt.faults, *grades]))
        blocks.append(f"Verdict: {round.verdict}. {round.reason}")
    return "\n\n".join(filter(None, blocks)) + "\n"


def _citations(proof: ProseProof) -> list[str]:
    return [
        f"{cited.id}. {cited.name} ({'checked' if cited.checked else 'unchecked'}): {cited.statement}"
        for cited in proof.citations
    ]


def _doubts(reviewed: Reviewed) -> list[str]:
    unsure = [
        f"Step {j.step} is uncertain: {j.reason}" for j in reviewed.judgements if j.grade == "uncertain"
    ]
    return [*reviewed.faults, *unsure]
