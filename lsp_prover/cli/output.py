"""What a command prints: results as text or as one JSON object, and progress on a terminal."""

import contextlib
import json
import sys
import textwrap
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from lsp_prover.core.errors import CannotRun
from lsp_prover.core.progress import Progress
from lsp_prover.diagnostics.notice import Notice, as_text, printable
from lsp_prover.diagnostics.results import tally

if TYPE_CHECKING:
    from lsp_prover.cli.live import LiveProgress

_ASSUMING = " assuming an open lemma"


@dataclass(frozen=True)
class Row:
    """One entry of `results`."""

    path: Path
    line: int
    declaration: str
    status: str
    notices: tuple[Notice, ...]
    settled: bool = False
    """Whether it leaves the exit code at 0."""
    details: dict[str, Any] = field(default_factory=dict)


class Output:
    def __init__(self, *, as_json: bool) -> None:
        self.rows: list[Row] = []
        self.problems: list[Row] = []
        """Errors in the user's files that are not obligations."""
        self.diff = ""
        self.extra: dict[str, Any] = {}
        """More keys for the JSON object."""
        self.nothing = "Nothing is open."
        """The summary when there are no results."""
        self._as_json = as_json
        self._lines: list[str] = []
        self._errors: list[dict[str, str | None]] = []
        self._warned: set[str] = set()
        self._live: LiveProgress | None = None

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            from lsp_prover.cli.live import LiveProgress

            self._live = LiveProgress()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._live:
            self._live.stop()

    @property
    def failed(self) -> bool:
        return bool(self._errors)

    def progress(self, progress: Progress) -> None:
        if self._live:
            self._live.show(progress)

    def tick(self, status: str) -> None:
        """Counts a finished obligation on the terminal."""
        if self._live:
            self._live.tick(status)

    def say(self, line: str) -> None:
        """A line for people, printed after the results."""
        self._lines.append(line)

    def warn(self, message: str, kind: str = "warning") -> None:
        if message not in self._warned:
            self._warned.add(message)
            print(printable(f"{kind}: {message}"), file=sys.stderr)

    def error(self, error: CannotRun, path: Path | None = None) -> None:
        self._errors.append(
            {"code": error.code, "message": str(error), "file": shown(path) if path else None}
        )
        self.warn(str(error), "error")

    def finish(self) -> int:
        """Prints everything, and returns the exit code."""
        self.rows.sort(key=lambda row: (row.path, row.line))
        with contextlib.suppress(BrokenPipeError):
            sys.stdout.buffer.write(
                (self._json() if self._as_json else self._text()).encode(errors="replace")
            )
            sys.stdout.flush()
        return 2 if self.failed else int(any(not row.settled for row in self.rows + self.problems))

    def _json(self) -> str:
        content = {
            "version": 1,
            "results": [_entry(row) for row in self.rows],
            "problems": [_entry(row) for row in self.problems],
            "errors": self._errors,
            "diff": self.diff,
        }
        return json.dumps(content | self.extra, indent=1, ensure_ascii=False, default=str) + "\n"

    def _text(self) -> str:
        lines = []
        # The obligations of one Verus function share their result, which is worth reading once.
        distinct: dict[object, Row] = {}
        for row in self.problems + self.rows:
            place = row.details.get("seconds") or ("alone", len(distinct))
            distinct.setdefault((row.path, row.declaration, row.notices, place), row)
        for row in distinct.values():
            where = f"{shown(row.path)}:{row.line}: " + (f"{row.declaration}: " if row.declaration else "")
            for notice in row.notices:
                headline, _, rest = as_text(notice).partition("\n")
                lines += [printable(where) + headline, *([textwrap.indent(rest, "    ")] if rest else [])]
        if summary := tally(
            Counter(row.status + _ASSUMING * bool(row.details.get("assumes")) for row in self.rows)
        ):
            lines.append(summary + ".")
        elif self.nothing and not self.failed and not self.problems:
            lines.append(self.nothing)
        diff = printable(self.diff.replace("\r\n", "\n")) if sys.stdout.isatty() else self.diff
        return (diff and diff + "\n") + "".join(
            line + "\n" for line in lines + list(map(printable, self._lines))
        )


def shown(path: Path) -> str:
    """From the working folder, if it lies below that."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _entry(row: Row) -> dict[str, Any]:
    message = "\n".join(map(as_text, row.notices))
    entry = {"file": shown(row.path), "line": row.line, "declaration": row.declaration, "status": row.status}
    return entry | {"code": row.notices[0].code if row.notices else "", "message": message} | row.details
