"""Writes a goal that the probe has lifted out of a proof as a theorem of its own."""

import re
import textwrap
from collections.abc import Collection
from itertools import groupby

from pydantic import BaseModel

_WIDTH = 100
_BRACKETS = {"explicit": ("(", ")"), "implicit": ("{", "}"), "instance": ("[", "]")}


class Binder(BaseModel):
    name: str
    type: str
    style: str


class Lifted(BaseModel):
    binders: list[Binder]
    claim: str
    renames: list[str]
    """A name, or `_`, for each hypothesis of the goal that has none."""
    levels: list[str]
    tag: str

    @property
    def arguments(self) -> list[str]:
        return [binder.name for binder in self.binders if binder.style == "explicit"]


def open_theorem(opening: str, lifted: Lifted, universes: Collection[str]) -> str:
    """`opening` runs to the theorem's name. `universes` are those that the file has declared already."""
    binders = _binder_groups(lifted.binders)
    words = set(re.findall(r"[\w']+", " ".join([*binders, lifted.claim])))
    levels = [level for level in lifted.levels if level in words and level not in universes]
    lines = [opening + (f".{{{', '.join(levels)}}}" if levels else "")]
    for binder in binders:
        if "\n" in binder or "\n" in lines[-1] or len(lines[-1]) + len(binder) + 3 > _WIDTH:
            lines.append(textwrap.indent(binder, "    "))
        else:
            lines[-1] += f" {binder}"
    one_line = f"{lines[-1]} : {lifted.claim} := by"
    if "\n" not in one_line and len(one_line) <= _WIDTH:
        return "\n".join([*lines[:-1], one_line, "  sorry"])
    return "\n".join(lines) + f" :\n{textwrap.indent(lifted.claim, '    ')} := by\n  sorry"


def _binder_groups(binders: list[Binder]) -> list[str]:
    groups = []
    for (kind, style, _), group in groupby(
        binders, lambda binder: (binder.type, binder.style, binder.style == "instance" and id(binder))
    ):
        names = " ".join(binder.name for binder in group)
        left, right = _BRACKETS[style]
        # A type of several lines starts its own, since `match` and `let` depend on their columns.
        written = "\n" + textwrap.indent(kind, "  ") if "\n" in kind else f" {kind}" if names else kind
        groups.append(f"{left}{names}{' :' if names else ''}{written}{right}")
    return groups
