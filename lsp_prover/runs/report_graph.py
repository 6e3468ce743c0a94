"""Lays a lemma graph out from left to right: a column for each depth, and a row for each leaf."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

_CHARACTER_WIDTH, _LONGEST_LABEL = 7.3, 30
_PADDING, _GAP, _ROW = 30, 44, 30
BOX_HEIGHT = 24


@dataclass(frozen=True)
class Box:
    name: str
    label: str
    x: int
    y: int
    width: int


@dataclass(frozen=True)
class Drawing:
    boxes: list[Box]
    edges: list[str]
    """SVG paths."""
    width: int
    height: int


def draw(children: Mapping[str, Sequence[str]]) -> Drawing:
    used = {child for some in children.values() for child in some}
    roots = [name for name in children if name not in used]
    depths = dict.fromkeys(roots, 0)
    queue = list(roots)
    for name in queue:
        for child in children[name]:
            # A shared lemma stands to the right of all its users, so that every edge runs one way.
            if depths.get(child, -1) <= depths[name] < len(children):
                depths[child] = depths[name] + 1
                queue.append(child)
    labels = {n: n if len(n) <= _LONGEST_LABEL else f"…{n[1 - _LONGEST_LABEL :]}" for n in depths}
    widths = [0] * (max(depths.values(), default=0) + 1)
    for name, depth in depths.items():
        widths[depth] = max(widths[depth], int(len(labels[name]) * _CHARACTER_WIDTH) + _PADDING)
    boxes: dict[str, Box] = {}

    def place(name: str, row: int) -> int:
        """Returns the next free row."""
        depth = depths[name]
        boxes[name] = Box(
            name, labels[name], 1 + sum(widths[:depth]) + depth * _GAP, 1 + row * _ROW, widths[depth]
        )
        free = row
        for child in children[name]:
            if child not in boxes and depths[child] == depth + 1:
                free = place(child, free)
        return max(free, row + 1)

    rows = 0
    for root in roots:
        rows = place(root, rows)
    edges = [_edge(box, boxes[child]) for box in boxes.values() for child in children[box.name]]
    return Drawing(list(boxes.values()), edges, sum(widths) + (len(widths) - 1) * _GAP + 2, rows * _ROW)


def _edge(start: Box, end: Box) -> str:
    x, y, to = start.x + start.width, start.y + BOX_HEIGHT // 2, end.y + BOX_HEIGHT // 2
    return f"M{x} {y}C{x + _GAP // 2} {y} {x + _GAP // 2} {to} {x + _GAP} {to}H{end.x}"
