"""What the two benchmarks of `refute` share: the kinds of mutant, the choice among them, and the options."""

import argparse
import random
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from benchmarks import common

T = TypeVar("T")

KINDS = ("off by one", "swapped operator", "dropped hypothesis")


def options(description: str | None) -> argparse.ArgumentParser:
    parser = common.options(description)
    parser.add_argument("--timeout", type=float, default=10, help="seconds for each search")
    parser.add_argument("--seed", type=int, default=0, help="picks other mutants")
    return parser


def both_ways(pairs: Sequence[tuple[str, str]]) -> dict[str, str]:
    return dict(pairs) | {second: first for first, second in pairs}


def shuffled(candidates: Iterable[T], seed: int, task: Path, kind: str) -> list[T]:
    """In an order that does not depend on which other tasks are run."""
    found = list(candidates)
    random.Random(f"{seed} {task.stem} {kind}").shuffle(found)
    return found


def median_seconds(rows: Iterable[common.Row]) -> float:
    return statistics.median([float(str(row["seconds"])) for row in rows] or [0])
