"""One Lean process and the one scratch document that it holds.

The process is Lean's LSP file worker, with the probe loaded if it compiled. It keeps the imports that it
started with, never builds them, and elaborates a new text only from the first command that differs.
"""

import asyncio
import contextlib
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlparse
from urllib.request import url2pathname

import psutil

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.positions import LineIndex
from lsp_prover.core.text import Span
from lsp_prover.lean.connection import Connection
from lsp_prover.lean.errors import Crashed, NoProbe, NotReached, ProbeFailed, TimedOut
from lsp_prover.lean.header import header_of
from lsp_prover.lean.probes import Probe, search_path
from lsp_prover.lean.project import CONFIGURATION, Project, Toolchain, existing_folder
from lsp_prover.system import processes

Severity = Literal["error", "warning", "information"]

# Tactics such as `try?` block a thread while they wait for others, and deadlock with one for each core.
_THREADS = "-j16"
_SEVERITIES: dict[int, Severity] = {1: "error", 2: "warning"}
GRACE_SECONDS = 3.0
"""How long cancelled work may take to stop before its process is given up."""


@dataclass(frozen=True)
class Message:
    span: Span
    severity: Severity
    text: str


class Document:
    """Offsets are those of the text that it was opened with."""

    def __init__(
        self, process: asyncio.subprocess.Process, project: Project, path: Path, probe: Probe, library: Path
    ) -> None:
        self.project = project
        self.text = ""
        self.version = 0
        self.stuck = False
        """Whether cancelled work goes on running."""
        self.connection = Connection(process, self._on_notification)
        self.is_elaborating = True
        self._advanced_at: float | None = None  # None until the imports are loaded.
        self._imports_named = asyncio.Event()
        self._probe = probe
        self._library = library
        self._uri = path.as_uri()
        self._lines = LineIndex("")
        self._diagnostics: list[dict[str, Any]] = []
        self._fatal = False
        self._abandoned: set[int] = set()
        self._started = time.time_ns()
        self._sources: dict[Path, tuple[int, int] | None] = {}
        if project.uses_lake:
            self._watch([project.root / name for name in CONFIGURATION])

    @classmethod
    async def start(
        cls, project: Project, path: Path, toolchain: Toolchain, probe: Probe, *, background: bool
    ) -> Self:
        mode = ["--run", str(probe.program)] if probe.program else ["--worker", "-Dserver.reportDelayMs=0"]
        # The worker asks Lake for the file's options and imports, unless `LAKE` names no file.
        lake = toolchain.lake if project.uses_lake else toolchain.lake.with_name("no-lake")
        launcher = [str(lake), "env"] if project.uses_lake else []
        process = await processes.start(
            [*launcher, toolchain.lean, _THREADS, *mode],
            cwd=existing_folder(project.root),
            env={"LEAN_PATH": search_path(probe.folders), "LAKE": str(lake), "LEAN_BACKTRACE": "0"},
            background=background,
        )
        return cls(process, project, path, probe, toolchain.lean.resolve().parents[1] / "src" / "lean")

    @property
    def has_probe(self) -> bool:
        return self._probe.program is not None

    async def messages(self, deadline: Deadline) -> list[Message]:
        """All that Lean says of the text, once it has finished."""
        await self._request(
            "textDocument/waitForDiagnostics", {"uri": self._uri, "version": self.version}, deadline
        )
        messages = [self._message(diagnostic) for diagnostic in self._diagnostics]
        if self._fatal:
            self.stuck = True
            raise self._import_error("\n".join(m.text for m in messages if m.severity == "error"))
        return sorted(messages, key=lambda message: message.span)

    async def at_hole(
        self, offset: int, handler: str, request: object, deadline: Deadline, goal: int = 0
    ) -> Any:
        """Runs a probe handler on a goal of the placeholder that starts at `offset`."""
        return (await self._ask(offset, handler, request, deadline, goal))["result"]

    async def at_each_goal(self, offset: int, handler: str, request: object, deadline: Deadline) -> list[Any]:
        """As `at_hole`, for every goal that the placeholder closes."""
        first = await self._ask(offset, handler, request, deadline, 0)
        others = [await self.at_hole(offset, handler, request, deadline, n) for n in range(1, first["goals"])]
        return [first["result"], *others]

    async def at_command(self, offset: int, handler: str, request: object, deadline: Deadline) -> Any:
        """Runs a probe handler after the commands that begin before `offset`."""
        return (await self._ask(min(offset, len(self.text)), handler, request, deadline, None))["result"]

    async def ready(self, offset: int, deadline: Deadline) -> None:
        """Waits until the commands that begin before `offset` have been elaborated."""
        await self.at_command(offset, "ready", {}, deadline)

    async def plain_goal(self, offset: int, deadline: Deadline) -> str:
        """What the editor shows at a placeholder. It needs no probe."""
        params = {"textDocument": {"uri": self._uri}, "position": self._position(offset)}
        term = await self._request("$/lean/plainTermGoal", params, deadline)
        if term and term["range"]["start"] == params["position"]:
            return str(term["goal"])
        tactic = await self._request("$/lean/plainGoal", params, deadline)
        return "\n\n".join(tactic["goals"]) if tactic else ""

    # The rest is for the pool.

    def show(self, text: str) -> None:
        self.version += 1
        self.text, self._lines = text, LineIndex(text, "utf-16")
        self._diagnostics = []
        shown = {"text": " " + text[1:] if text.startswith("\ufeff") else text}
        name = {"uri": self._uri, "version": self.version}
        if self.version > 1:
            self.connection.notify(
                "textDocument/didChange", {"textDocument": name, "contentChanges": [shown]}
            )
            return
        # A file worker takes this request and does not answer it.
        self.connection.send({"id": "start", "method": "initialize", "params": {"capabilities": {}}})
        document = {**name, **shown, "languageId": "lean4"}
        self.connection.notify(
            "textDocument/didOpen", {"textDocument": document, "dependencyBuildMode": "never"}
        )

    @property
    def usable(self) -> bool:
        return not (self.stuck or self.connection.ended) and self.has_fresh_imports

    @property
    def has_fresh_imports(self) -> bool:
        return all(_stamp(path) == stamp for path, stamp in self._sources.items())

    def has_advanced_within(self, seconds: float) -> bool:
        """Loading the imports counts as advancing."""
        return self._advanced_at is None or time.monotonic() - self._advanced_at < seconds

    def abandoned_work(self) -> set[int]:
        """The requests that were cancelled, and that Lean has not let go of."""
        return self._abandoned.intersection(self.connection.pending)

    def private_bytes(self) -> int:
        """Leaves out the compiled imports, which are mapped from files and shared."""
        total = 0
        with contextlib.suppress(psutil.Error):
            root = psutil.Process(self.connection.process.pid)
            for process in [root, *(root.children() if self.project.uses_lake else [])]:
                memory = process.memory_info()
                total += memory.rss - getattr(memory, "shared", 0)
        return total

    async def _ask(
        self, offset: int, handler: str, request: object, deadline: Deadline, goal: int | None
    ) -> dict[str, Any]:
        if not self.has_probe:
            raise NoProbe("The probe")
        position = self._position(offset)
        params = {
            "uri": self._uri,
            "position": position,
            "handler": handler,
            "request": request,
            "goal": goal,
        }
        answer: dict[str, Any] = await self._request("$/probe", params, deadline)
        if "result" in answer:
            return answer
        if "error" not in answer:
            await self.messages(deadline)  # Raises if the imports are to blame.
            raise NotReached
        if answer["error"].startswith("no probe handler") and self._probe.failures:
            raise NoProbe(f"Part of the probe ({', '.join(self._probe.failures)})")
        raise ProbeFailed(answer["error"])

    async def _request(self, method: str, params: object, deadline: Deadline) -> Any:
        if deadline.passed:
            raise TimedOut
        number, future = self.connection.request(method, params)
        try:
            await asyncio.wait([future], timeout=deadline.remaining)
        finally:
            if not future.done():
                self._abandoned = {*self.abandoned_work(), number}
                self.connection.notify("$/cancelRequest", {"id": number})
        if not future.done():
            raise TimedOut
        response = future.result()
        if not response:
            raise Crashed(self.connection.ended)
        if "error" in response:
            raise ProbeFailed(response["error"]["message"])
        if self.project.uses_lake and not self._imports_named.is_set():
            # Until Lean has named the imports, we could not tell that this answer had gone stale.
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._imports_named.wait(), deadline.within(30).remaining)
        return response["result"]

    def _on_notification(self, method: str, params: Any) -> None:
        if method == "textDocument/publishDiagnostics" and params.get("version") == self.version:
            self._diagnostics = params["diagnostics"]
        elif method == "$/lean/fileProgress":
            self._fatal = self._fatal or any(part.get("kind") == 2 for part in params["processing"])
            self.is_elaborating = bool(params["processing"])
            self._advanced_at = self._advanced_at and time.monotonic()
        elif method == "$/lean/importClosure":
            self._advanced_at = time.monotonic()
            self._imports_named.set()
            uris = params["importClosure"] if self.project.uses_lake else []
            paths = (Path(url2pathname(urlparse(uri).path)) for uri in uris)
            self._watch([p for p in paths if ".lake" not in p.parts and not p.is_relative_to(self._library)])

    def _watch(self, paths: list[Path]) -> None:
        for path in paths:
            stamp = _stamp(path)
            # Lean names its imports after it has loaded them, and one may have been saved in between.
            is_newer = stamp is not None and self._started <= stamp[0] <= time.time_ns()
            self._sources[path] = None if is_newer else stamp

    def _position(self, offset: int) -> dict[str, int]:
        line, character = self._lines.position(offset)
        return {"line": line, "character": character}

    def _message(self, diagnostic: dict[str, Any]) -> Message:
        where = diagnostic.get("fullRange") or diagnostic["range"]
        start, end = (self._lines.offset(where[e]["line"], where[e]["character"]) for e in ("start", "end"))
        severity = _SEVERITIES.get(diagnostic.get("severity", 1), "information")
        return Message(Span(start, end), severity, diagnostic["message"])

    def _import_error(self, said: str) -> CannotRun:
        root, imports = self.project.root, header_of(self.text).imports
        if self.project.uses_lake and re.search("out of date|does not exist", said):
            own = [name for name in imports if name.split(".")[0] not in ("Init", "Std", "Lean", "Lake")]
            names = " ".join(own or imports)
            return CannotRun(
                "unbuilt-import",
                f"This file's imports are not built, or are out of date. Run `lake build {names}` in {root}.",
            )
        advice = (
            "" if self.project.uses_lake else " A file outside a Lake project can import only Lean's library."
        )
        return CannotRun("bad-import", f"Lean cannot load the imports of this file.{advice}\n{said[-1500:]}")


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
