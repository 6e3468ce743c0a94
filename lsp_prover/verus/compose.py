"""Lays a draft into the file: the whole new text of a function becomes a few small edits, indented to fit."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from lsp_prover.core.candidate import Candidate, Draft
from lsp_prover.core.drift import Drift
from lsp_prover.core.obligation import Declaration, Obligation
from lsp_prover.core.text import (
    Edit,
    Snapshot,
    Span,
    apply_edits,
    indentation_at,
    line_start,
    start_of_lines_above,
)
from lsp_prover.verus import syntax as s
from lsp_prover.verus.scanner import function_named


def compose(snapshot: Snapshot, target: Obligation, draft: Draft) -> Candidate:
    """A proof that is only a `{ … }` stands for the body. The user's comments and attributes are kept."""
    path = target.declaration.path
    text = snapshot[path]
    function = function_named(text, target.declaration.name)
    helpers, proof = _unwrapped(draft.helpers), _unwrapped(draft.proof)
    edits: list[Edit] = []
    if proof:
        proof, beside = _separated(proof, function.item.name)
        helpers = "\n\n".join(filter(None, [helpers, *beside]))
        edits += _rewritten(path, text, function.item, proof)
    if helpers:
        edits.insert(0, above(path, text, function, helpers))
    return Candidate(tuple(edits), f"a proof of {function.item.name}" if proof else "new lemmas")


def retract(snapshot: Snapshot, declaration: Declaration) -> Candidate:
    text = snapshot[declaration.path]
    function = function_named(text, declaration.name).item
    if function.mode != "proof" or function.body is None:
        return Candidate(())
    body = _indented(f"{{\n{s.STEP}admit();\n}}", text, function)
    return Candidate((Edit(declaration.path, function.body.span, body.lstrip()),), "admit()")


def above(path: Path, text: str, function: s.Declared[s.Function], addition: str) -> Edit:
    """Inserts free items above a function or its impl, with their comments, and always inside `verus!`."""
    anchor: s.Item = function.owner or function.item
    outer = function.parents[: function.parents.index(function.owner)] if function.owner else function.parents
    if not any(parent.kind == "verus" for parent in outer):
        addition = f"verus! {{\n\n{addition}\n\n}} // verus!"
    at = anchor.span.start
    if text[line_start(text, at) : at].strip():
        return Edit(path, Span(at, at), f"\n{addition}\n\n")
    start = start_of_lines_above(text, at, lambda line: line.lstrip().startswith("// "))
    return Edit(path, Span(start, start), _indented(addition, text, anchor) + "\n\n")


def _unwrapped(draft: str) -> str:
    """At the margin, and without a `verus!` around it."""
    if wrapped := re.fullmatch(r"\s*verus!\s*\{(.*)\}\s*(//.*)?", draft.rstrip(), re.DOTALL):
        draft = wrapped[1]
    draft = draft.strip("\n").rstrip()
    # The first line has often lost its indentation, and the last has not.
    margin = indentation_at(draft, len(draft) if draft.endswith("}") else 0)
    return _each_line(draft, lambda line: line.removeprefix(margin).rstrip()).strip()


def _separated(proof: str, name: str) -> tuple[str, list[str]]:
    """The function's own text, and any other items that were written beside it."""
    whole = f"verus! {{\n{proof}\n}}"
    items = [item for item, parents in s.items_with_parents(s.parse(whole)) if len(parents) == 2]
    own = [item for item in items if item.name == name and isinstance(item, s.Function)]
    if len(own) != 1 or len(items) == 1:
        return proof, []
    return own[0].span.of(whole), [item.span.of(whole) for item in items if item is not own[0]]


def _rewritten(path: Path, text: str, function: s.Function, proof: str) -> list[Edit]:
    span = function.body.span if function.body and proof.startswith("{") else function.span
    old, new = span.of(text), _indented(proof, text, function).lstrip()
    if span == function.span:
        lost = [each.span.of(text) for each in function.attributes if not each.inner]
        written = "".join(new.split())
        margin = indentation_at(text, function.header.start)
        new = "".join(f"{each}\n{margin}" for each in lost if "".join(each.split()) not in written) + new
    new = _with_comments_of(path, old, new, indentation_at(text, span.start))
    return [Edit(path, edit.span.shifted(span.start), edit.text) for edit in Drift(old, new).edits(path)]


def _with_comments_of(path: Path, old: str, new: str, margin: str) -> str:
    """Puts back each comment that the draft left out, above the code that it stood at."""
    kept = Counter(span.of(new).strip() for span in s.tokenize(new).comments)
    drift, edits, tokens = Drift(old, new), [], s.tokenize(old)
    for span in tokens.comments:
        comment = span.of(old).strip()
        kept[comment] -= 1
        if kept[comment] < 0:
            first = next((start for start in tokens.starts if start >= line_start(old, span.start)), 0)
            is_leading = span.start < tokens.starts[0]
            at = 0 if is_leading else line_start(new, drift.around(Span(first, first + 1)).start)
            line = f"{indentation_at(new, at)}{comment}\n" if at else f"{comment}\n{margin}"
            edits.append(Edit(path, Span(at, at), line))
    return apply_edits(new, edits)


def _indented(block: str, text: str, item: s.Item) -> str:
    margin = indentation_at(text, item.span.start)
    uses_tabs = "\n\t" in item.span.of(text) or "\t" in margin

    def indent(line: str) -> str:
        if uses_tabs:
            line = re.sub(f"^(?:{s.STEP})+", lambda steps: "\t" * (len(steps[0]) // len(s.STEP)), line)
        return line and margin + line

    return _each_line(block, indent)


def _each_line(block: str, change: Callable[[str], str]) -> str:
    """A line that continues a string literal is left alone."""
    tokens = s.tokenize(block)
    literals = [
        Span(*ends) for ends in zip(tokens.starts, tokens.ends, strict=True) if "\n" in Span(*ends).of(block)
    ]
    return re.sub(
        r"(?m)^.*$",
        lambda line: (
            line[0] if any(each.start < line.start() < each.end for each in literals) else change(line[0])
        ),
        block,
    )
