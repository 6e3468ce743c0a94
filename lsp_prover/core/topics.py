"""Finds what a prose proof or a review is about, in a formal file or in a Markdown or LaTeX one."""

import re
from collections.abc import Sequence
from pathlib import Path

from lsp_prover.core.errors import CannotRun
from lsp_prover.core.obligation import Declaration, Obligation, reached
from lsp_prover.core.positions import LineIndex
from lsp_prover.core.prose import Topic
from lsp_prover.core.text import Span, line_number, start_of_lines_above
from lsp_prover.core.verifier import Language

PROSE_SUFFIXES = (".md", ".markdown", ".tex", ".txt")

_MAX_STATEMENT_CHARACTERS = 20_000
_ENVIRONMENT = re.compile(
    r"^[^%\n]*?\\begin\{((?:theorem|lemma|proposition|corollary|claim|problem|exercise|conjecture|thm|prop)\*?)\}"
    r"(?:\[[^\]\n]*\])?(?:\s*\\label\{[^}\n]*\})?(.*?)(?:\\end\{\1\}|\Z)",
    re.DOTALL | re.MULTILINE,
)


def formal_topic(
    text: str, declarations: Sequence[Declaration], declaration: Declaration, language: Language
) -> Topic:
    """The statement, with the definitions that it reaches and the statements of the lemmas that it names."""
    names = reached(declarations, [declaration.name])
    others = [d for d in declarations if d.name in names and d != declaration]
    context = "\n\n".join((d.statement if d.is_proof else d.span).of(text) for d in others)
    return Topic(declaration.name, declaration.statement.of(text), context, language.fence)


def goal_context(text: str, target: Obligation) -> str:
    """What the statement alone does not show: the code, or the proof around the hole and the goal there."""
    return f"{target.declaration.span.of(text)}\n\n{target.summary}\n{target.goal}"


def comment_above(text: str, declaration: Declaration, language: Language) -> str:
    """Its doc comment, with the line comments that stand right above."""
    start = start_of_lines_above(
        text, declaration.span.start, lambda line: line.lstrip().startswith(language.line_comment)
    )
    lead = text[start : declaration.statement.start].strip()
    return lead if language.line_comment in lead or "/*" in lead else ""


def prose_topic(path: Path, text: str, line: int | None) -> Topic:
    """In LaTeX, a theorem or problem environment; in Markdown, the whole file or the section at `line`."""
    text = text.removeprefix("\ufeff")
    offset = None if line is None else LineIndex(text).offset(line - 1, 0)
    span = _latex_statement(path, text, offset) if path.suffix == ".tex" else _section(text, offset)
    statement = span.of(text).strip()
    if not statement:
        raise CannotRun("no-problem", f"{path} states no problem" + (f" at line {line}." if line else "."))
    if len(statement) > _MAX_STATEMENT_CHARACTERS:
        message = f"The problem in {path} has over {_MAX_STATEMENT_CHARACTERS:,} characters. Use --line."
        raise CannotRun("too-large", message)
    context = text[: span.start].strip()
    earlier, _, last_line = context.rpartition("\n")
    if heading := re.fullmatch("#+ (.*)", last_line):
        return Topic(heading[1], statement, earlier.strip())
    return Topic(path.stem, statement, context)


def _latex_statement(path: Path, text: str, offset: int | None) -> Span:
    every = list(_ENVIRONMENT.finditer(text))
    found = [match for match in every if offset is None or match.start() <= offset < match.end()]
    if len(found) == 1:
        return Span(*found[0].span(2))
    if every:
        lines = ", ".join(str(line_number(text, match.start())) for match in every)
        raise CannotRun("ambiguous", f"{path} states results on lines {lines}. Choose one with --line.")
    body = re.search(r"\\begin\{document\}(.*?)(?:\\end\{document\}|\Z)", text, re.DOTALL)
    return Span(*body.span(1)) if body else Span(0, len(text))


def _section(text: str, offset: int | None) -> Span:
    headings = [Span(*match.span()) for match in re.finditer(r"^#+ .*", text, re.MULTILINE)]
    if offset is None:
        titled = len(headings) == 1 and not text[: headings[0].start].strip()
        return Span(headings[0].end if titled else 0, len(text))
    start = max((heading.end for heading in headings if heading.start <= offset), default=0)
    return Span(
        start, min((heading.start for heading in headings if heading.start > offset), default=len(text))
    )
