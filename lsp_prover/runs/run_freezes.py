"""A run freezes its target while a lemma that it generated is open in the user's file."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from lsp_prover.core.meaning import Meaning
from lsp_prover.core.outcome import Outcome
from lsp_prover.core.verifier import Verifier
from lsp_prover.runs.record import runs_folder
from lsp_prover.system.files import write_atomically


@dataclass(frozen=True)
class _Freeze:
    lemmas: tuple[str, ...]
    meanings: tuple[Meaning, ...]
    version: Literal[1] = 1


def frozen_by_runs(path: Path, open_declarations: Collection[str]) -> list[Meaning]:
    """What runs froze in this file and still hold frozen, as the newest of them saw it."""
    found: dict[str, Meaning] = {}
    for file in sorted(runs_folder().glob(f"*/{_prefix(path)}-*.json")):
        try:
            freeze = TypeAdapter(_Freeze).validate_json(file.read_bytes())
        except (OSError, ValueError):
            continue  # This is a courtesy that the user never asked for, so it must not stand in their way.
        if not set(freeze.lemmas).isdisjoint(open_declarations):
            found |= {meaning.name: meaning for meaning in freeze.meanings}
    return list(found.values())


async def freeze_target(verifier: Verifier, run: str, outcome: Outcome) -> None:
    """For an outcome that offers a scaffold."""
    declaration = outcome.target.declaration
    if outcome.candidate and (lemmas := tuple(sorted(outcome.names - {declaration.name}))):
        meanings = await verifier.meanings(outcome.snapshot.apply(outcome.candidate.edits), declaration.path)
        freeze = _Freeze(lemmas, tuple(meaning for meaning in meanings if meaning.name == declaration.name))
        name = f"{_prefix(declaration.path)}-{_digest(declaration.name)}.json"
        write_atomically(runs_folder() / run / name, TypeAdapter(_Freeze).dump_json(freeze).decode())


def _prefix(path: Path) -> str:
    return f"frozen-{_digest(str(path))}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
