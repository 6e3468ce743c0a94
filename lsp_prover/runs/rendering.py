"""Writes a workspace's nodes out as text, and reads a worker's text back into nodes. No process runs."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from lsp_prover.core.candidate import Draft
from lsp_prover.core.drift import Drift
from lsp_prover.core.obligation import Declaration
from lsp_prover.core.text import Edit, Snapshot, indentation_at, line_start, start_of_lines_above
from lsp_prover.core.verifier import Verifier
from lsp_prover.runs.workspace import Node, Workspace

_COMMENT_WIDTH = 96


def render(
    verifier: Verifier, workspace: Workspace, names: Iterable[str], *, ideas: bool = False
) -> list[Edit]:
    """The edits to the base text that write these nodes out. Each must come after what it needs."""
    nodes = [workspace[name] for name in names]
    edits: list[Edit] = []
    comment = verifier.language.line_comment + " "
    for home in sorted({node.home for node in nodes}, key=lambda name: (workspace.place(name), name)):
        here, path = [node for node in nodes if node.home == home], workspace.path(home)
        present = " ".join(workspace.base[path].split()) if any(node.imports for node in here) else ""
        imports = dict.fromkeys(
            line for node in here for line in node.imports if " ".join(line.split()) not in present
        )
        parts = ["\n".join(imports)] if imports else []
        for node in here:
            if not node.targets:
                idea = textwrap.wrap(" ".join(node.idea.split()), _COMMENT_WIDTH) if ideas else []
                parts.append("\n".join([*(comment + line for line in idea), node.text or node.stub]))
        if parts:
            draft = Draft("", "\n\n".join(parts))
            edits += verifier.compose(workspace.base, workspace.anchor(home), draft).edits
    return edits + [
        edit for node in nodes if node.targets and node.text for edit in _proof_edits(workspace, node)
    ]


def read_back(
    verifier: Verifier, workspace: Workspace, name: str, view: Snapshot, after: Snapshot
) -> tuple[Node, list[Node]]:
    """The node with the proof that it has in `after`, and the declarations that are new there."""
    node, path = workspace[name], workspace.path(name)
    own_name = node.targets[0].declaration.name if node.targets else name
    was = {d.name: d for d in verifier.declarations(path, view[path])}
    now = verifier.declarations(path, text := after[path])
    fresh = [d for d in now if d.name not in was]
    known = {other for other, n in workspace.nodes.items() if other in was and not n.targets and not n.landed}
    generated = known | {d.name for d in fresh}
    lemmas = _lemmas(verifier, after, path, fresh, generated, node.home)
    own = next((d for d in now if d.name == own_name), None)
    if own is None or own_name not in was:
        return node, lemmas
    imports = _imports(verifier, workspace, name, view[path], was[own_name], text, [own, *fresh])
    lemmas = [replace(lemma, imports=imports) for lemma in lemmas]
    node = replace(
        node, uses=tuple(sorted(own.mentions & generated - {name})), imports=(*node.imports, *imports)
    )
    if node.targets:
        return replace(node, stub=was[own_name].span.of(view[path]), text=own.span.of(text)), lemmas
    return replace(node, text=_at_margin(text, own)), lemmas


def renamed(nodes: Sequence[Node], old: Node, suffix: str) -> list[Node]:
    """The nodes, with a suffix on one name wherever they use it."""
    word = re.compile(rf"(?<![\w']){re.escape(old.short_name)}(?![\w'])")

    def texts(node: Node) -> dict[str, str]:
        parts = ("text",) if node.targets else ("text", "stub", "statement")
        return {part: word.sub(lambda found: found[0] + suffix, getattr(node, part)) for part in parts}

    def names(some: Iterable[str]) -> tuple[str, ...]:
        return tuple(name + suffix if name == old.name else name for name in some)

    return [
        replace(
            node,
            name=names([node.name])[0],
            stated_with=names(node.stated_with),
            uses=names(node.uses),
            offered=names(node.offered),
            **texts(node),  # type: ignore[arg-type]
        )
        for node in nodes
    ]


def _proof_edits(workspace: Workspace, node: Node) -> list[Edit]:
    """Another hole of the declaration may have been filled since this proof was written."""
    declaration = node.targets[0].declaration
    since = Drift(node.stub, declaration.span.of(workspace.base[declaration.path]))
    edits = Drift(node.stub, node.text).edits(declaration.path)
    places = [(edit, since.follow(edit.span)) for edit in edits]
    return [replace(edit, span=span.shifted(declaration.span.start)) for edit, span in places if span]


def _lemmas(
    verifier: Verifier,
    after: Snapshot,
    path: Path,
    fresh: Sequence[Declaration],
    generated: set[str],
    home: str,
) -> list[Node]:
    if not fresh:
        return []
    text = after[path]
    holed = {hole.declaration.name for hole in verifier.scan(path, text)}
    bare = after.apply(e for d in fresh if d.is_proof for e in verifier.retract(after, d).edits)[path]
    stubs = {d.name: d for d in verifier.declarations(path, bare)}
    nodes = []
    for d in fresh:
        stub, is_open = stubs.get(d.name), d.name in holed
        nodes.append(
            Node(
                d.name,
                home,
                textwrap.dedent(indentation_at(text, d.statement.start) + d.statement.of(text)),
                _at_margin(bare, stub) if stub else "",
                "" if is_open else _at_margin(text, d),
                stated_with=tuple(sorted(stub.mentions & generated - {d.name})) if stub else (),
                uses=() if is_open else tuple(sorted(d.mentions & generated - {d.name})),
                idea=_comment_above(text, d, verifier.language.line_comment),
                is_proof=d.is_proof,
            )
        )
    return nodes


def _imports(
    verifier: Verifier,
    workspace: Workspace,
    name: str,
    view: str,
    was: Declaration,
    text: str,
    written: Sequence[Declaration],
) -> tuple[str, ...]:
    """The new items that belong to no declaration, less comments and whatever `compose` adds of itself."""
    comment = verifier.language.line_comment
    framing = verifier.compose(workspace.base, workspace.anchor(name), Draft("", comment)).edits

    for d in sorted(written, key=lambda d: d.span, reverse=True):
        text = text[: d.span.start] + text[d.span.end :]
    old = "\n".join([view[: was.span.start] + view[was.span.end :], *(edit.text for edit in framing)])
    lines = [[line for line in each.split("\n") if line.strip()] for each in (old, text)]
    spare = Counter(line.strip() for line in lines[1]) - Counter(line.strip() for line in lines[0])
    start = next((at for at, (a, b) in enumerate(zip(*lines, strict=False)) if a != b), 0)
    new = []
    for line in lines[1][start:]:
        if spare[line.strip()] > 0 and not line.lstrip().startswith(comment):
            spare[line.strip()] -= 1
            new.append(line)
    # An import starts at the margin with a word, and may run over several lines.
    return tuple(filter(None, re.split(r"\n(?=\w)", textwrap.dedent("\n".join(new)))))


def _at_margin(text: str, declaration: Declaration) -> str:
    return textwrap.dedent(indentation_at(text, declaration.span.start) + declaration.span.of(text))


def _comment_above(text: str, declaration: Declaration, marker: str) -> str:
    end = line_start(text, declaration.span.start)
    start = start_of_lines_above(text, end, lambda line: line.strip().startswith(marker))
    return " ".join(line.strip().removeprefix(marker).strip() for line in text[start:end].split("\n")[:-1])
