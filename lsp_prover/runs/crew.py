"""What the tasks of one run share: its models, its record, and its line to the user."""

from collections import Counter

from lsp_prover.core.errors import CannotRun
from lsp_prover.core.outcome import Status
from lsp_prover.core.progress import Lemma, OnProgress, Progress
from lsp_prover.models.calls import Models
from lsp_prover.runs.record import History, Record
from lsp_prover.runs.tasks import TaskState
from lsp_prover.runs.workspace import Workspace


class Crew:
    def __init__(self, models: Models, record: Record, on_progress: OnProgress) -> None:
        self.models = models
        self.record = record
        self.stops: list[CannotRun] = []
        """What has stopped workers, other than their goals."""
        self.activities: dict[str, str] = {}
        """What each live job is doing."""
        self._on_progress = on_progress
        self._message = ""

    def announce(self, message: str = "") -> None:
        self._message = message or self._message
        history = self.record.history
        spent = costs(history)
        lemmas = tuple(lemma for state in history.tasks for lemma in self._tree(state, spent))
        self._on_progress(Progress(self._message, history.id, self.models.budget.spent_usd, lemmas or None))

    def _tree(self, state: TaskState, spent: Counter[tuple[str, str]]) -> list[Lemma]:
        workspace = state.workspace
        doing = {
            name: self.activities[job]
            for job, running in state.running.items()
            if job in self.activities
            for name in running.job.nodes
        }
        return [
            Lemma(
                name,
                tuple(workspace.parents[name]),
                workspace.status(name),
                doing.get(name, ""),
                node.statement,
                remark(workspace, name),
                spent[str(state.number), name],
            )
            for name, node in workspace.nodes.items()
        ]


def remark(workspace: Workspace, name: str) -> str:
    """What a proved node assumes, or why another is still open."""
    if workspace.status(name) is Status.PROVED:
        return f"assuming {', '.join(assumed)}" if (assumed := workspace.assumptions(name)) else ""
    return diagnosis.summary if (diagnosis := workspace[name].diagnosis) else ""


def costs(history: History) -> Counter[tuple[str, str]]:
    """Dollars by task number and node."""
    spent: Counter[tuple[str, str]] = Counter()
    for charge in history.all_charges:
        task = charge.speaker.conversation.partition("/")[0]
        spent[task, charge.speaker.subject] += charge.usd or 0.0  # type: ignore[assignment]
    return spent
