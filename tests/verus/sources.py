"""Small Verus inputs for tests."""

from pathlib import Path

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.text import Snapshot

CASES = Path(__file__).parents[1] / "cases" / "verus"
LONE = Path(Path.cwd().anchor, "nowhere", "lone file é.rs")
"""Not on disk."""


def lone(items):
    return Snapshot({LONE: f"use vstd::prelude::*;\nverus! {{\n{items}\n}}\nfn main() {{}}\n"})


def read(path):
    return Snapshot({path: path.read_text("utf-8")})


def patient():
    return Deadline.after(600)


def write_tree(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")


async def targets(verus, snapshot, path=LONE):
    """The obligations of each function."""
    found = {}
    for each in (await verus.obligations(snapshot, path)).obligations:
        found.setdefault(each.declaration.name, []).append(each)
    return found
