"""Walking and rebuilding trees, with no regard to what names mean."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields
from dataclasses import replace as with_fields
from typing import Any, TypeVar, cast

from lsp_prover.core.text import Span
from lsp_prover.verus.syntax.nodes import Expression, Node, Pattern

N = TypeVar("N", bound=Node)


def children(node: Node) -> list[Node]:
    found: list[Node] = []
    for name in _fields_with_nodes(node):
        value = getattr(node, name)
        if isinstance(value, tuple):
            found += value
        elif value is not None:
            found.append(value)
    return found


def walk(node: Node, into: Callable[[Node], bool] | None = None) -> Iterator[Node]:
    """The node and all below it, parents first. Below the root it looks only where `into` allows."""
    stack = [node]
    while stack:
        current = stack.pop()
        yield current
        if into is None or current is node or into(current):
            stack += reversed(children(current))


def find(node: Node, kind: type[N]) -> list[N]:
    return [each for each in walk(node) if isinstance(each, kind)]


def path_to(node: Node, span: Span) -> list[Node]:
    """From `node` down to the innermost node that holds the span."""
    path = [node]
    while True:
        # The clauses of `#[verus_spec]` lie within that attribute, and are the more telling.
        holders = (child for child in children(path[-1]) if child.span.contains(span))
        inner = min(holders, key=lambda child: child.span.end - child.span.start, default=None)
        if inner is None:
            return path
        path.append(inner)


def map_children(node: N, change: Callable[[Node], Node]) -> N:
    """The same object if no child changes."""
    changed: dict[str, Any] = {}
    for name in _fields_with_nodes(node):
        value = getattr(node, name)
        if isinstance(value, tuple):
            several = tuple(change(each) for each in value)
            if any(new is not old for new, old in zip(several, value, strict=True)):
                changed[name] = several
        elif value is not None and (one := change(value)) is not value:
            changed[name] = one
    return with_fields(node, **changed) if changed else node


def rewrite(node: N, change: Callable[[Node], Node]) -> N:
    """Applies `change` to every node, children first."""
    return cast(N, change(map_children(node, lambda child: rewrite(child, change))))


def replace(node: N, replacements: Mapping[Expression, Expression]) -> N:
    """Replaces the outermost matches. Unlike `substitute`, it does not mind binders."""
    kinds = {type(old) for old in replacements}

    def visit(each: Node) -> Node:
        if type(each) in kinds and isinstance(each, Expression) and each in replacements:
            return replacements[each]
        return map_children(each, visit)

    return cast(N, visit(node))


def bound_names(pattern: Pattern | None) -> tuple[str, ...]:
    if pattern is None:
        return ()
    return tuple(dict.fromkeys(part.text for part in find(pattern, Pattern) if part.kind == "name"))


def _fields_with_nodes(node: Node) -> tuple[str, ...]:
    if type(node) not in _FIELDS:
        plain = (str, bool, Span, Span | None, tuple[str, ...])
        _FIELDS[type(node)] = tuple(field.name for field in fields(node) if field.type not in plain)
    return _FIELDS[type(node)]


_FIELDS: dict[type[Node], tuple[str, ...]] = {}
