"""A run as one HTML page that needs no network and runs no script."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import jinja2

from lsp_prover.models.budget import dollars
from lsp_prover.models.calls import Charge
from lsp_prover.runs.crew import costs, remark
from lsp_prover.runs.record import Closed, History, Line, Opened, Stepped, read_history, state_of
from lsp_prover.runs.report_graph import BOX_HEIGHT, draw
from lsp_prover.runs.tasks import Job, Note, TaskState, Topic


@dataclass
class _Bar:
    job: Job
    start: float
    end: float | None = None


class _Timeline:
    """Times count only while a process held the run, so that a night before `resume` leaves no gap."""

    def __init__(self) -> None:
        self.bars: dict[str, _Bar] = {}
        self.notes: list[tuple[float, Note]] = []
        self.seconds = 0.0
        self._last: float | None = None

    def lanes(self) -> dict[str, list[_Bar]]:
        lanes: dict[str, list[_Bar]] = {}
        for bar in self.bars.values():
            for name in bar.job.nodes or ("the coordinator",):
                lanes.setdefault(name, []).append(bar)
        return lanes

    def read(self, line: Line) -> None:
        if self._last is not None and not isinstance(line.what, Opened):
            self.seconds += max(0.0, line.at - self._last)
        self._last = None if isinstance(line.what, Closed) else line.at
        if isinstance(line.what, Stepped):
            step = line.what.step
            self.bars |= {job.id: _Bar(job, self.seconds) for job in step.started}
            for job in step.ended:
                self.bars[job].end = self.seconds
            self.notes += [(self.seconds, note) for note in step.notes]


def report_html(id: str) -> str:
    timeline = _Timeline()
    history = read_history(id, timeline.read)
    if history.began.kind == "sketch":
        from lsp_prover.runs.sketch_report import sketch_html

        return sketch_html(history)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lsp_prover.runs"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"dollars": dollars, "clock": lambda s: f"{int(s // 60)}:{int(s % 60):02}"}
    by_role: dict[tuple[str, str], list[Charge]] = defaultdict(list)
    for charge in history.all_charges:
        if charge.usage.tokens:
            by_role[charge.speaker.role, charge.model].append(charge)
    return environment.get_template("run.html").render(
        history=history,
        state=state_of(history),
        started=f"{datetime.fromtimestamp(history.started):%Y-%m-%d %H:%M}",
        tasks=[_task(history, state) for state in history.tasks],
        timeline=timeline,
        decisions=[
            (at, n) for at, n in timeline.notes if n.topic in (Topic.DECISION, Topic.REFUSED, Topic.LESSON)
        ],
        roles=sorted((_role(*key, some) for key, some in by_role.items()), key=lambda row: str(row["role"])),
        estimated=sum(charge.estimated for charge in history.all_charges),
        box_height=BOX_HEIGHT,
    )


def _task(history: History, state: TaskState) -> dict[str, object]:
    workspace, spent = state.workspace, costs(history)
    drawing = draw({name: workspace.children(name) for name in workspace.nodes})
    statuses = {box.name: str(workspace.status(box.name)) for box in drawing.boxes}
    for name, status in statuses.items():
        if status == "proved" and (assuming := remark(workspace, name)):
            statuses[name] = f"proved, {assuming}"
    rows = [(workspace[name], status) for name, status in statuses.items()]
    rows += [
        (node, "refuted, dropped" if node.is_refuted else "dropped")
        for name, node in state.dropped.items()
        if name not in statuses
    ]
    return {
        "state": state,
        "drawing": drawing,
        "statuses": statuses,
        "rows": [(node, status, spent[str(state.number), node.name]) for node, status in rows],
    }


def _role(role: str, model: str, charges: Sequence[Charge]) -> dict[str, object]:
    return {
        "role": role,
        "model": model,
        "calls": len(charges),
        "input": sum(charge.usage.input_tokens for charge in charges),
        "cached": sum(charge.usage.cache_read_tokens for charge in charges),
        "output": sum(charge.usage.output_tokens for charge in charges),
        "usd": None if charges[0].usd is None else sum(charge.usd or 0.0 for charge in charges),
    }
