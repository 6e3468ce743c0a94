"""Writes a goal that the probe has lifted out of a proof as a theorem of its own."""

import re
import textwrap
from collections.abc import Collection, Mapping
from itertools import count, groupby

from pydantic import BaseModel

from lsp_prover.lean.scanner import Written
from lsp_prover.lean.tokens import Kind, tokens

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


class LemmaWriter:
    """Writes lemmas to stand above one declaration, with names that the file does not use."""

    def __init__(self, text: str, written: Written, scope: Mapping[str, list[str]]) -> None:
        """`scope` is what the probe's `split.scope` says there."""
        parent, command = written.declaration, written.command
        has_name = parent.name_span.start != parent.statement.start
        self.parent = parent.name_span.of(text) if has_name else parent.name
        self._base = self.parent if has_name else parent.name.replace(" ", "")
        self._taken = {token.text.rpartition(".")[2] for token in tokens(text) if token.kind is Kind.NAME}
        self._universes = scope["universes"]
        prefixes = re.findall(r"^ *(open .* in)$", text[parent.span.start : parent.statement.start], re.M)
        if scope["included"]:  # A lemma has these among its own hypotheses.
            prefixes.append(f"omit {' '.join(scope['included'])} in")
        self._prefixes = "".join(f"{prefix}\n" for prefix in prefixes)
        self._keyword = (
            "private theorem" if "private" in map(command.word, range(command.head)) else "theorem"
        )

    def open_lemma(self, suffix: str, goal: Lifted) -> tuple[str, str]:
        """Its name as it is written, and its text."""
        closing = "»" if self._base.endswith("»") else ""
        stem = f"{self._base.removesuffix(closing)}_{suffix}"
        names = (f"{stem}{number if number > 1 else ''}{closing}" for number in count(1))
        name = next(name for name in names if name.rpartition(".")[2] not in self._taken)
        self._taken.add(name.rpartition(".")[2])
        return name, self._prefixes + _open_theorem(f"{self._keyword} {name}", goal, self._universes)


def _open_theorem(opening: str, lifted: Lifted, universes: Collection[str]) -> str:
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
