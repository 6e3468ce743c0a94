"""The run record: one JSON line for each event, only ever appended to, by one process at a time.

A line is written whole or, if the process dies, torn. A torn last line never happened. Any other line that
cannot be read makes the record damaged, and a damaged or newer record is never written to.
"""

import json
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from filelock import FileLock, Timeout
from pydantic import Field, TypeAdapter

from lsp_prover.core.errors import CannotRun
from lsp_prover.core.text import Snapshot
from lsp_prover.models.calls import Charge
from lsp_prover.models.messages import Message, Reply
from lsp_prover.runs.tasks import Step, Task, TaskState
from lsp_prover.runs.workspace import Node, Workspace
from lsp_prover.system.folders import data_folder

VERSION = 1


@dataclass(frozen=True)
class Began:
    kind: str
    title: str
    files: tuple[Path, ...]
    version: int = VERSION
    event: Literal["began"] = "began"


@dataclass(frozen=True)
class Given:
    snapshot: Snapshot
    event: Literal["given"] = "given"


@dataclass(frozen=True)
class Opened:
    """A process took the run up, with these of its settings."""

    settings: dict[str, Any]
    event: Literal["opened"] = "opened"


@dataclass(frozen=True)
class Said:
    conversation: str
    message: Annotated[Message, Field(discriminator="kind")]
    event: Literal["said"] = "said"


@dataclass(frozen=True)
class Charged:
    charge: Charge
    reply: Reply | None = None
    event: Literal["charged"] = "charged"


@dataclass(frozen=True)
class Remembered:
    key: str
    value: Any
    event: Literal["remembered"] = "remembered"


@dataclass(frozen=True)
class Tasked:
    task: Task
    changed: Snapshot
    """The files that differ from those that the last task, or the run, began with."""
    files: tuple[Path, ...]
    nodes: tuple[Node, ...]
    event: Literal["tasked"] = "tasked"


@dataclass(frozen=True)
class Stepped:
    task: int
    step: Step
    event: Literal["stepped"] = "stepped"


@dataclass(frozen=True)
class Closed:
    state: Literal["finished", "unfinished", "cancelled", "failed"]
    cost_usd: float
    reason: str = ""
    event: Literal["closed"] = "closed"


Event = Began | Given | Opened | Said | Charged | Remembered | Tasked | Stepped | Closed


@dataclass(frozen=True)
class Line:
    at: float
    """Seconds since the epoch."""
    what: Annotated[Event, Field(discriminator="event")]


@dataclass
class History:
    """All that a record says."""

    id: str
    began: Began
    started: float
    snapshot: Snapshot = field(default_factory=Snapshot)
    latest: Snapshot = field(default_factory=Snapshot)
    settings: dict[str, Any] = field(default_factory=dict)
    transcripts: dict[str, list[Message]] = field(default_factory=lambda: defaultdict(list))
    charges: dict[str, dict[str, Charge]] = field(default_factory=lambda: defaultdict(dict))
    """By conversation, then by call."""
    memory: dict[str, Any] = field(default_factory=dict)
    tasks: list[TaskState] = field(default_factory=list)
    closed: Closed | None = None

    @property
    def all_charges(self) -> list[Charge]:
        return [charge for some in self.charges.values() for charge in some.values()]

    @property
    def cost_usd(self) -> float:
        return sum((charge.usd or 0.0 for charge in self.all_charges), 0.0)

    def apply(self, event: Event) -> None:
        match event:
            case Given(snapshot):
                self.snapshot = self.latest = snapshot
            case Opened(settings):
                self.settings, self.closed = settings, None
            case Said(conversation, message):
                self.transcripts[conversation].append(message)
            case Charged(charge, reply):
                self.charges[charge.speaker.conversation][charge.call] = charge
                if reply:
                    self.transcripts[charge.speaker.conversation].append(reply)
            case Remembered(key, value):
                self.memory[key] = value
            case Tasked(task, changed, files, nodes):
                self.latest = Snapshot({**self.latest.files, **changed.files})
                workspace = Workspace(Snapshot({path: self.latest[path] for path in files}), {})
                self.tasks.append(TaskState(len(self.tasks) + 1, task, workspace.with_nodes(*nodes)))
            case Stepped(task, step):
                self.tasks[task - 1].apply(step)
            case Closed():
                self.closed = event


class Record:
    """A record that this process holds open. It is the journal of the run's models."""

    def __init__(self, run: str, began: Began | None = None) -> None:
        """Starts a record if `began` is given, and otherwise takes up an existing one."""
        self.on_charge: Callable[[], None] = lambda: None
        self._path = folder_of(run, must_exist=began is None) / "record.jsonl"
        self._lock = _lock_of(run)
        try:
            with self._writing():
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._lock.acquire(timeout=0.5)
                self.history = History(run, began, time.time()) if began else read_history(run)
                self._size = 0 if began else self._path.read_bytes().rfind(b"\n") + 1
                if began:
                    self.append(began)
        except BaseException:
            self._lock.release()
            raise

    def append(self, event: Event) -> None:
        if not self._lock.is_locked:
            raise CannotRun("run-closed", f"Run {self.history.id} has ended. Resume it to go on.")
        line = (json.dumps(_adapter().dump_python(Line(time.time(), event), mode="json")) + "\n").encode()
        with self._writing(), self._path.open("ab") as file:
            file.truncate(self._size)  # Drops a line torn by a crash or a full disk.
            file.write(line)
        self._size += len(line)
        self.history.apply(event)

    def release(self) -> None:
        self._lock.release()

    def transcript(self, conversation: str) -> Sequence[Message]:
        return tuple(self.history.transcripts.get(conversation, ()))

    def charges(self, conversation: str) -> Sequence[Charge]:
        return tuple(self.history.charges.get(conversation, {}).values())

    def say(self, conversation: str, message: Message) -> None:
        self.append(Said(conversation, message))

    def charge(self, charge: Charge, reply: Reply | None = None) -> None:
        self.append(Charged(charge, reply))
        self.on_charge()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except Timeout:
            said = f"Run {self._path.parent.name} is going on in another process. Wait for it, or cancel it."
            raise CannotRun("run-in-use", said) from None
        except OSError as error:
            said = f"Cannot write the run record {self._path}: {error.strerror}. Make room or allow it."
            raise CannotRun("unwritable", said) from error


def runs_folder() -> Path:
    return data_folder() / "runs"


def folder_of(run: str, *, must_exist: bool = True) -> Path:
    folder = runs_folder() / run
    if not re.fullmatch(r"[\w-]{1,80}", run) or (must_exist and not (folder / "record.jsonl").is_file()):
        raise CannotRun("no-such-run", f"There is no run '{run}'. `lsp-prover runs` lists them.")
    return folder


def state_of(history: History) -> str:
    if history.closed:
        return history.closed.state
    try:
        with _lock_of(history.id).acquire(timeout=0):
            return "interrupted"
    except Timeout:
        return "running"


def read_history(run: str, on_line: Callable[[Line], None] = lambda line: None) -> History:
    lines = _raw_lines(run)
    history = _begin(run, lines)
    for number, raw in enumerate(lines[1:], 2):
        with _reading(run, number):
            line = _adapter().validate_python(json.loads(raw))
            history.apply(line.what)
        on_line(line)
    return history


def read_outline(run: str) -> tuple[History, float]:
    """How a run began and closed, and its cost. Quick for a run that closed properly."""
    lines = _raw_lines(run)
    history = _begin(run, lines)
    with _reading(run, len(lines)):
        last = _adapter().validate_python(json.loads(lines[-1])).what
    if isinstance(last, Closed):
        history.apply(last)
        return history, last.cost_usd
    history = read_history(run)
    return history, history.cost_usd


def _raw_lines(run: str) -> list[bytes]:
    with _reading(run, 1):
        return (folder_of(run) / "record.jsonl").read_bytes().split(b"\n")[:-1]


def _begin(run: str, lines: list[bytes]) -> History:
    with _reading(run, 1):
        first = json.loads(lines[0])
        if first["what"]["version"] > VERSION:
            said = f"Run {run} was recorded by a newer lsp-prover. Upgrade to read it."
            raise CannotRun("newer-record", said)
        return History(run, TypeAdapter(Began).validate_python(first["what"]), float(first["at"]))


@contextmanager
def _reading(run: str, number: int) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, OSError) as error:
        where = runs_folder() / run / "record.jsonl"
        said = (
            f"The run record {where} is damaged at line {number}. Start a new run; this one is left as it is."
        )
        raise CannotRun("damaged-record", said) from error


def _lock_of(run: str) -> FileLock:
    return FileLock(runs_folder() / run / "lock", thread_local=False)


@cache
def _adapter() -> TypeAdapter[Line]:
    return TypeAdapter(Line)
