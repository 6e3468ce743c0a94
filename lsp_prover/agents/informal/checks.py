"""The checks on a prose proof that need no model."""

from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Sequence

from lsp_prover.agents.informal.answers import Subgoal, WrittenProof, WrittenStep
from lsp_prover.core.prose import Citation, ProseProof, Reviewed, Stage, Step, Topic
from lsp_prover.core.verifier import Answer, Ask, Question

Library = Callable[[Question], Awaitable[Answer]]


async def check_mechanically(
    topic: Topic, written: WrittenProof, model: str, library: Library | None
) -> Reviewed:
    faults = tree_faults(written.steps, [citation.id for citation in written.citations])
    if written.statement.split() != topic.statement.split():
        faults.insert(0, "The statement proved is not, word for word, the one that was asked.")
    faults += [f"Step {step.id} has no argument." for step in written.steps if not step.argument.strip()]
    citations = []
    for cited in written.citations:
        answer = (
            await library(Question(Ask.CITE, cited.name, cited.statement))
            if library and cited.library
            else None
        )
        if answer and not answer.found:
            faults.append(
                f"The library has no `{cited.name}` with the statement given. {answer.text}".strip()
            )
        citations.append(
            Citation(cited.id, cited.name, cited.statement, checked=bool(answer and answer.found))
        )
    steps = tuple(Step(step.id, step.claim, step.argument, step.uses, step.key) for step in written.steps)
    return Reviewed(ProseProof(model, steps, tuple(citations)), Stage.MECHANICAL, tuple(faults))


def tree_faults(nodes: Sequence[WrittenStep | Subgoal], cited: Collection[str] = ()) -> list[str]:
    """Each node may use only what stands before it, which rules out cycles, and all must serve the last."""
    counts = Counter([*cited, *(node.id for node in nodes)])
    faults = [f"The id {name} is used {count} times." for name, count in counts.items() if count > 1]
    known = set(cited)
    for node in nodes:
        faults += [
            f"{node.id} uses {name}, which does not stand before it."
            for name in node.uses
            if name not in known
        ]
        known.add(node.id)
    needed = {nodes[-1].id}
    for node in reversed(nodes):
        if node.id in needed:
            needed.update(node.uses)
    return faults + [f"The conclusion does not depend on {name}." for name in counts if name not in needed]
