"""Progress on a terminal: a spinner, a tally, and a run's lemma tree."""

from collections import Counter

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text
from rich.tree import Tree

from lsp_prover.core.outcome import Status
from lsp_prover.core.progress import Lemma, Progress
from lsp_prover.diagnostics.notice import abridged, printable
from lsp_prover.diagnostics.results import tally

_MARKS = {
    Status.PROVED: ("✓", "green"),
    Status.REFUTED: ("✗", "red"),
    Status.UNKNOWN: ("?", "yellow"),
    Status.OPEN: ("○", ""),
}


class LiveProgress:
    def __init__(self) -> None:
        self._latest = Progress("Starting")
        self._counts: Counter[str] = Counter()
        self._spinner = Spinner("dots")
        self._live = Live(console=Console(stderr=True), transient=True, get_renderable=self._render)
        self._live.start()

    def show(self, progress: Progress) -> None:
        self._latest = self._latest.updated(progress)

    def tick(self, status: str) -> None:
        self._counts = self._counts + Counter([status])

    def stop(self) -> None:
        self._live.stop()

    def _render(self) -> RenderableType:
        latest = self._latest
        facts = [tally(self._counts), "" if latest.cost_usd is None else f"${latest.cost_usd:.2f} spent"]
        self._spinner.update(text=Text(" · ".join(filter(None, [printable(latest.message), *facts]))))
        return Group(self._spinner, _tree(latest.lemmas)) if latest.lemmas else self._spinner


def _tree(lemmas: tuple[Lemma, ...]) -> Tree:
    names, placed = {lemma.name for lemma in lemmas}, set[str]()

    def add(branch: Tree, lemma: Lemma) -> None:
        placed.add(lemma.name)
        mark, colour = _MARKS[lemma.status]
        cost = f"${lemma.cost_usd:.2f}" if lemma.cost_usd else ""
        facts = " · ".join(filter(None, [lemma.activity, cost, abridged(lemma.diagnosis)]))
        node = branch.add(
            Text.assemble((mark, colour), f" {printable(lemma.name)} ", (printable(facts), "dim"))
        )
        for child in lemmas:
            if lemma.name in child.parents and child.name not in placed:
                add(node, child)

    root = Tree("", hide_root=True)
    for lemma in lemmas:
        if names.isdisjoint(lemma.parents):
            add(root, lemma)
    return root
