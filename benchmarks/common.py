"""What every benchmark shares: its options, its table and its rows on disk."""

import argparse
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table

Row = Mapping[str, object]


def options(description: str | None, *, data: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    if data:
        parser.add_argument("data", type=Path, help="a folder of tasks")
        parser.add_argument("--only", default="*", help="a glob on file names, without the suffix")
    parser.add_argument("--json", type=Path, help="write every row to this file")
    return parser


def tasks(arguments: argparse.Namespace, suffix: str) -> list[Path]:
    return sorted(arguments.data.resolve().glob(arguments.only + suffix))


def report(arguments: argparse.Namespace, summary: Sequence[Row], rows: Iterable[Row] = ()) -> None:
    """Prints the summary, and saves it with the rows if the user asked for that."""
    table = Table(*summary[0])
    for row in summary:
        table.add_row(*(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row.values()))
    Console(markup=False).print(table)
    if arguments.json:
        arguments.json.write_text(json.dumps({"summary": summary, "rows": list(rows)}, indent=1), "utf-8")
