"""One thing to tell the user, and its two forms: plain text, and Markdown in which all of it stays text."""

import re
import textwrap
from dataclasses import dataclass
from enum import Enum, auto

# Terminal escapes, and the marks that make text read in another order than it is stored in.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PUNCTUATION = re.compile(r"[\\`*_{}\[\]()<>#+!|~&$:=-]")
_MAX_SECTION_LINES = 40


class Severity(Enum):
    ERROR = auto()
    WARNING = auto()
    INFORMATION = auto()


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    fence: str | None = None
    """The language of `text` if it is code: "" for the file's own. None for prose."""


@dataclass(frozen=True)
class Notice:
    code: str
    severity: Severity
    headline: str
    sections: tuple[Section, ...] = ()


def as_text(notice: Notice) -> str:
    lines = [notice.headline]
    for section in _filled(notice):
        if "\n" in section.text:
            lines += [f"{section.title}:", textwrap.indent(section.text, "  ")]
        else:
            lines.append(f"{section.title}: {section.text}")
    return printable("\n".join(lines))


def as_markdown(notice: Notice, fence: str, *, headline: bool = True) -> str:
    blocks = [f"**{_escaped(' '.join(notice.headline.split()) or notice.code)}**"] if headline else []
    for section in _filled(notice):
        title = f"*{_escaped(section.title)}*"
        if section.fence is not None:
            ticks = "`" * max(3, 1 + max(map(len, re.findall("`+", section.text)), default=0))
            blocks.append(f"{title}\n{ticks}{section.fence or fence}\n{section.text}\n{ticks}")
        elif "\n" in section.text:
            rows = (f"- {_escaped(line.strip())}" for line in section.text.split("\n") if line.strip())
            blocks.append("\n".join([title, *rows]))
        else:
            blocks.append(f"{title}: {_escaped(section.text)}")
    return printable("\n\n".join(blocks))


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def abridged(text: str, width: int = 60) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else line[: width - 1] + "…"


def _escaped(prose: str) -> str:
    """Keeps `code` as code, since nothing is markup inside it, and escapes the rest."""
    parts = re.split(r"(?<!`)(`[^`\n]+`)(?!`)", prose)
    return "".join(part if n % 2 else _PUNCTUATION.sub(r"\\\g<0>", part) for n, part in enumerate(parts))


def _filled(notice: Notice) -> list[Section]:
    sections = []
    for section in notice.sections:
        lines = section.text.strip("\n").split("\n")
        if section.fence != "diff" and section.fence != "text" and len(lines) > _MAX_SECTION_LINES:
            # A goal ends with what is to be shown, so the middle gives way.
            half = _MAX_SECTION_LINES // 2
            lines = [*lines[:half], f"… {len(lines) - 2 * half} more lines …", *lines[-half:]]
        if section.text.strip():
            sections.append(Section(section.title, "\n".join(lines), section.fence))
    return sections
