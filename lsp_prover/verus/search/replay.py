"""Asks Verus's own solver queries again, with the switches of an experiment set one way or another.

One run of Verus writes the queries to its log. Each question then costs Z3 milliseconds, where another run
would cost most of a second. The answers only steer the search: Verus itself checks what comes of it.
"""

import asyncio
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from lsp_prover.core.errors import CannotRun
from lsp_prover.system import processes
from lsp_prover.verus.search.styles import SWITCH

_LABEL = r"%%location_label%%\d+"
_SWITCH = rf"\([^\s()]*{SWITCH}\.\? \(I (\d+)\)\)"
_TOKEN = re.compile(rf"\(=> (?:{_SWITCH}|({_LABEL}))|{_SWITCH}|[()]")
_SOLVING = re.compile(r"^ *\((?:check-sat|get-[\w-]+[^()]*|set-option :rlimit \d+)\)", re.MULTILINE)
_NO_LIMITS = "(set-option :rlimit 0)(set-option :timeout 4294967295)"
_WHY = "(get-info :reason-unknown)"
_DONE = "lsp-prover: done"


@dataclass(frozen=True, eq=False)
class Check:
    """One thing that a query must show."""

    label: str
    message: str
    """What Verus would say if it failed."""
    within: tuple[int, ...]
    """The switches of the hints that it lies in, the outermost first."""
    switches: tuple[int, ...]
    """Those in the claim itself."""


@dataclass(frozen=True)
class _Region:
    start: int
    end: int
    key: int | str
    """A switch or a label."""
    is_implication: bool


@dataclass(eq=False)
class Query:
    function: str
    """The last name of the function that it is about."""
    context: str
    """The definitions and axioms."""
    text: str
    checks: list[Check] = field(default_factory=list)
    regions: list[_Region] = field(default_factory=list)

    @cached_property
    def switches(self) -> frozenset[int]:
        return frozenset(each.key for each in self.regions if isinstance(each.key, int))

    @property
    def is_nonlinear(self) -> bool:
        return "smt.arith.solver 6" in self.context

    def with_only(self, on: Collection[int], labels: Collection[str]) -> str:
        pieces, done = [], 0
        for region in self.regions:
            is_on = region.key == 0 or (
                region.key in on if isinstance(region.key, int) else region.key in labels
            )
            if region.start >= done and not (is_on and region.is_implication):
                pieces += [
                    self.text[done : region.start],
                    "true" if is_on or region.is_implication else "false",
                ]
                done = region.end
        return "".join([*pieces, self.text[done:]])


@dataclass(frozen=True)
class Answer:
    failed: str = ""
    """The label of a check. Two runs of Verus can give the same query, and then share their answers."""
    gave_up: bool = False


def queries_in(folder: Path) -> list[Query]:
    """Those of the log that have a switch in them."""
    found = []
    for log in sorted(folder.glob("*.smt2")):
        parts = re.split(r"^\(push\)$(.*?)^\(pop\)$", log.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)
        context = _SOLVING.sub("", re.sub(r"(?m)^ *;;.*\n|^\s+", "", "".join(parts[::2])))
        function = ""
        for before, source in zip(parts[::2], parts[1::2], strict=False):
            function = [function, *re.findall(r"(?m)^;; Function-\w+ .*?(\w+)$", before)][-1]
            found += [_query(function, context, source)] if SWITCH in source else []
    return found


class Solver:
    """One Z3 process for each context, started when it is first needed."""

    def __init__(self, program: Path, *, background: bool) -> None:
        self._program, self._background = program, background
        self._processes: dict[str, asyncio.subprocess.Process] = {}
        self._answers: dict[int, Answer] = {}

    async def ask(
        self, query: Query, on: Collection[int], checks: Sequence[Check], effort: int, seconds: float
    ) -> Answer:
        """Looks for a check that fails. `effort` is in Z3's own units, so it does not depend on the load."""
        labels = [each.label for each in checks]
        text = query.with_only(on, set(labels))
        key = hash((query.context, text, effort))
        if key not in self._answers:
            # With one label at a time, the one that is true in the model is the one that failed.
            one = f"(assert ((_ at-most 1) {' '.join(labels)}))"
            limits = f"(set-option :rlimit {effort})(set-option :timeout {int(seconds * 1000)})"
            reply = await self._send(query, f"(push){text}{one}{limits}(check-sat){_NO_LIMITS}{_WHY}")
            if "unsat" in reply.split():
                answer = Answer()
            elif "sat" in reply.split() or "incomplete" in reply:
                values = await self._send(query, f"(get-value ({' '.join(labels)}))")
                failed = next((each for each in labels if f"({each} true)" in values), "")
                answer = Answer(failed, gave_up=not failed)
            else:
                answer = Answer(gave_up=True)
            await self._send(query, "(pop)")
            self._answers[key] = answer
        return self._answers[key]

    async def close(self) -> None:
        running, self._processes = list(self._processes.values()), {}
        for process in running:
            processes.kill(process)
        for process in running:
            await process.communicate()

    async def _send(self, query: Query, commands: str) -> str:
        if query.context not in self._processes:
            self._processes[query.context] = await processes.start(
                [self._program, "-smt2", "-in"], background=self._background
            )
            commands = query.context + commands
        process = self._processes[query.context]
        assert process.stdin and process.stdout
        process.stdin.write(f'{commands}\n(echo "{_DONE}")\n'.encode())
        lines = []
        while _DONE not in (line := (await process.stdout.readline()).decode(errors="replace")):
            if not line:
                raise CannotRun(
                    "solver-crashed",
                    "Z3 ended in the middle of the search. Try again; it may have run out of memory.",
                )
            lines.append(line)
        return "".join(lines)


def _query(function: str, context: str, source: str) -> Query:
    messages = {
        label: message for message, label in re.findall(rf";; (.*)\n\s*\(declare-const ({_LABEL}) ", source)
    }
    question = _SOLVING.sub("", re.sub(r"(?m)^ *;;.*$", "", source.partition("(check-sat)")[0]))
    query = Query(function, context, " ".join(question.split()).replace("( ", "(").replace(" )", ")"))
    query.regions += sorted(_regions(query.text), key=lambda each: each.start)
    around: list[_Region] = []
    for position, region in enumerate(query.regions):
        around = [each for each in around if each.end > region.start]
        if isinstance(region.key, str):
            inside = (each for each in query.regions[position + 1 : position + 40] if each.end <= region.end)
            query.checks.append(
                Check(region.key, messages.get(region.key, ""), _switches(around), _switches(list(inside)))
            )
        around.append(region)
    return query


def _regions(text: str) -> Iterator[_Region]:
    open_brackets: list[tuple[int, int | str | None]] = []
    for token in _TOKEN.finditer(text):
        if token[3]:
            yield _Region(token.start(), token.end(), int(token[3]), is_implication=False)
        elif token[0] != ")":
            open_brackets.append((token.start(), int(token[1]) if token[1] else token[2]))
            if token[1]:
                yield _Region(token.start() + len("(=> "), token.end(), int(token[1]), is_implication=False)
        elif open_brackets:
            start, key = open_brackets.pop()
            if key is not None:
                yield _Region(start, token.end(), key, is_implication=True)


def _switches(regions: Sequence[_Region]) -> tuple[int, ...]:
    return tuple(dict.fromkeys(each.key for each in regions if isinstance(each.key, int) and each.key))
