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
from lsp_prover.runs.freeze import Frozen
from lsp_prover.runs.record import runs_folder
from lsp_prover.system.files import write_atomically


@dataclass(frozen=True)
class _Freeze:
    lemmas: tuple[str, ...]
    meanings: tuple[Meaning, ...]
    text: str
    version: Literal[1] = 1


def frozen_by_runs(path: Path, open_declarations: Collection[str]) -> dict[str, Frozen]:
    """The declarations that runs froze in this file and still hold frozen, as the newest saw each."""
    found: dict[str, Frozen] = {}
    for file in sorted(runs_folder().glob(f"*/{_prefix(path)}-*.json")):
        try:
            freeze = TypeAdapter(_Freeze).validate_json(file.read_bytes())
        except (OSError, ValueError):
            continue  # This is a courtesy that the user never asked for, so it must not stand in their way.
        if not set(freeze.lemmas).isdisjoint(open_declarations):
            found |= {meaning.name: Frozen((meaning,), freeze.text) for meaning in freeze.meanings}
    return found


def release(path: Path, declaration: str) -> None:
    """The user has accepted a change to it."""
    for file in runs_folder().glob(f"*/{_prefix(path)}-{_digest(declaration)}.json"):
        file.unlink(missing_ok=True)


async def freeze_target(verifier: Verifier, run: str, outcome: Outcome) -> None:
    """For an outcome that offers a scaffold."""
    declaration = outcome.target.declaration
    if outcome.candidate and (lemmas := tuple(sorted(outcome.names - {declaration.name}))):
        after = outcome.snapshot.apply(outcome.candidate.edits)
        own = tuple(m for m in await verifier.meanings(after, declaration.path) if m.name == declaration.name)
        freeze = _Freeze(lemmas, own, after[declaration.path])
        name = f"{_prefix(declaration.path)}-{_digest(declaration.name)}.json"
        write_atomically(runs_folder() / run / name, TypeAdapter(_Freeze).dump_json(freeze).decode())


def _prefix(path: Path) -> str:
    return f"frozen-{_digest(str(path))}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
