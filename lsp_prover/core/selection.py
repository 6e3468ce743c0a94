"""Which obligations the user means: those on a line or in a declaration, less the deliberate ones."""

from collections.abc import Iterable
from dataclasses import dataclass

from lsp_prover.core.obligation import Declaration, Obligation
from lsp_prover.core.text import Snapshot, Span, line_end, line_number, line_start
from lsp_prover.core.verifier import Language

IGNORE_MARK = "lsp-prover: ignore"


@dataclass(frozen=True)
class Selection:
    line: int | None = None
    """1-based."""
    name: str | None = None

    @property
    def is_everything(self) -> bool:
        return self.line is None and self.name is None

    def obligations(
        self, snapshot: Snapshot, found: Iterable[Obligation], language: Language
    ) -> list[Obligation]:
        """A line with no obligation stands for its declaration. Asking for a hole overrides its mark."""
        if self.is_everything:
            return [obligation for obligation in found if not is_deliberate(snapshot, obligation, language)]
        named = [o for o in found if self._names(o.declaration)]
        on_line = [o for o in named if self._on_line(snapshot[o.path], o.span)]
        return on_line or [
            o
            for o in named
            if o.declaration.path == o.path and self._on_line(snapshot[o.path], o.declaration.span)
        ]

    def declarations(self, text: str, found: Iterable[Declaration]) -> list[Declaration]:
        return [d for d in found if self._names(d) and self._on_line(text, d.span)]

    def _names(self, declaration: Declaration) -> bool:
        return self.name in (None, declaration.name) or declaration.name.endswith(
            (f".{self.name}", f"::{self.name}")
        )

    def _on_line(self, text: str, span: Span) -> bool:
        return self.line is None or line_number(text, span.start) <= self.line <= line_number(text, span.end)


def is_deliberate(snapshot: Snapshot, obligation: Obligation, language: Language) -> bool:
    """Whether an ignore comment stands on the hole's line, or right above it or its declaration."""
    text, mark = snapshot[obligation.path], f"{language.line_comment} {IGNORE_MARK}"
    if mark in text[obligation.span.start : line_end(text, obligation.span.start)]:
        return True
    starts = [obligation.span.start]
    if (declaration := obligation.declaration).path == obligation.path:
        starts += [declaration.span.start, declaration.statement.start]
    above = (max(0, line_start(text, start) - 1) for start in starts)
    return any(text[line_start(text, end) : end].lstrip().startswith(mark) for end in above)
