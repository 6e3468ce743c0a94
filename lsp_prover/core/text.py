"""Snapshots of source text, and edits to them.

Offsets count code points. Text in a snapshot has LF where the file has CRLF, which is how Lean and
rustc read it too; `edit_as_saved` carries edits back to the file's own form.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, order=True)
class Span:
    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]

    def contains(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end

    def touches(self, other: "Span") -> bool:
        return self.start <= other.end and other.start <= self.end

    def shifted(self, by: int) -> "Span":
        return Span(self.start + by, self.end + by)


@dataclass(frozen=True)
class Edit:
    path: Path
    span: Span
    text: str


@dataclass(frozen=True)
class Snapshot:
    """The text of the files in hand, by absolute path. Any other file is as it is on disk."""

    files: Mapping[Path, str] = field(default_factory=dict)

    def __getitem__(self, path: Path) -> str:
        return self.files[path]

    def with_text(self, path: Path, text: str) -> "Snapshot":
        return Snapshot({**self.files, path: text})

    def apply(self, edits: Iterable[Edit]) -> "Snapshot":
        by_path: dict[Path, list[Edit]] = {}
        for edit in edits:
            by_path.setdefault(edit.path, []).append(edit)
        changed = {path: apply_edits(self[path], some) for path, some in by_path.items()}
        return Snapshot({**self.files, **changed})


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Applies edits that all refer to `text`. Insertions at one offset keep their order."""
    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: edit.span):
        if not done <= edit.span.start <= edit.span.end <= len(text):
            raise ValueError(f"The edit at {edit.span} overlaps another or lies outside the text.")
        pieces += [text[done : edit.span.start], edit.text]
        done = edit.span.end
    return "".join([*pieces, text[done:]])


def normalise_newlines(saved: str) -> str:
    return saved.replace("\r\n", "\n")


def newline_of(saved: str) -> str:
    """The line ending that most lines of a file use."""
    return "\r\n" if 2 * saved.count("\r\n") > saved.count("\n") else "\n"


def edit_as_saved(saved: str, edits: Iterable[Edit]) -> str:
    """Applies edits made against `normalise_newlines(saved)`, leaving every other character alone."""
    dropped = [match.start() - count for count, match in enumerate(re.finditer("\r\n", saved))]
    newline = newline_of(saved)

    def widen(span: Span) -> Span:
        return Span(span.start + bisect_left(dropped, span.start), span.end + bisect_left(dropped, span.end))

    return apply_edits(saved, (Edit(e.path, widen(e.span), e.text.replace("\n", newline)) for e in edits))


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def line_end(text: str, offset: int) -> int:
    """The offset of the LF that ends this line, or the end of the text."""
    end = text.find("\n", offset)
    return len(text) if end < 0 else end


def line_at(text: str, offset: int) -> str:
    return text[line_start(text, offset) : line_end(text, offset)]


def start_of_lines_above(text: str, offset: int, belongs: Callable[[str], object]) -> int:
    """The start of this line, or of the unbroken run of lines right above it that belong."""
    start = line_start(text, offset)
    while start and belongs(line_at(text, start - 1)):
        start = line_start(text, start - 1)
    return start


def line_number(text: str, offset: int) -> int:
    """1-based, as people count. For many offsets in one text, use a `LineIndex`."""
    return text.count("\n", 0, offset) + 1


def indentation_at(text: str, offset: int) -> str:
    line = line_at(text, offset)
    return line[: len(line) - len(line.lstrip(" \t"))]
