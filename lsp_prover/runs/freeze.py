"""The freeze file: what each declaration of a project meant when the user froze it.

It is one sorted JSON file at the project's root. A damaged or newer one is an error and is never rewritten.
"""

import contextlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from lsp_prover.core.errors import CannotRun
from lsp_prover.core.meaning import Difference, Meaning, differences
from lsp_prover.core.text import apply_edits
from lsp_prover.core.verifier import Verifier
from lsp_prover.runs.restore import pieces_between
from lsp_prover.system.files import lock_for, write_atomically

FILE_NAME = "lsp-prover.freeze.json"
VERSION = 1


@dataclass(frozen=True)
class Frozen:
    """One source file as it was frozen. Its text is kept so that Restore can put it back."""

    meanings: tuple[Meaning, ...]
    text: str


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")
    meanings: list[Meaning]
    lines: list[str]


class _Stored(BaseModel):
    model_config = ConfigDict(extra="forbid")
    version: int
    files: dict[str, _Entry]


def load(root: Path) -> dict[Path, Frozen]:
    """The frozen files of a project, by absolute path."""
    path = root / FILE_NAME
    try:
        content = json.loads(path.read_bytes())
        version = content.get("version") if isinstance(content, dict) else None
        if isinstance(version, int) and version > VERSION:
            message = f"{path} has format {version}, from a newer lsp-prover. Upgrade lsp-prover to read it."
            raise CannotRun("newer-freeze", message)
        stored = _Stored.model_validate(content)
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
        message = (
            f"{path} is damaged ({cause}). Restore it from version control, or delete it and freeze again."
        )
        raise CannotRun("damaged-freeze", message) from error
    return {root / name: Frozen(tuple(e.meanings), "\n".join(e.lines)) for name, e in stored.files.items()}


def freeze(root: Path, path: Path, text: str, meanings: Sequence[Meaning]) -> None:
    with updating(root) as files:
        files[path] = Frozen(tuple(meanings), text)


def accept(verifier: Verifier, path: Path, text: str, meanings: Sequence[Meaning], name: str) -> None:
    """Records the present meaning of one declaration, of what changed it, and of what only that changed."""
    with updating(verifier.root(path)) as files:
        if (frozen := files.get(path)) is None:
            return
        found = differences(frozen.meanings, meanings)
        names = _accepted_with(name, found)
        if names >= {difference.name for difference in found}:
            files[path] = Frozen(tuple(meanings), text)
            return
        kept = [m for m in frozen.meanings if m.name not in names] + [m for m in meanings if m.name in names]
        pieces = pieces_between(verifier, path, frozen.text, text)
        taken = [edit for piece in pieces if piece.names & names for edit in piece.edits]
        files[path] = Frozen(tuple(kept), apply_edits(frozen.text, taken))


@contextlib.contextmanager
def updating(root: Path) -> Iterator[dict[Path, Frozen]]:
    """The frozen files, to change in place. Another editor or command waits its turn."""
    with lock_for(root / FILE_NAME):
        files = load(root)
        yield files
        entries = {
            path.relative_to(root).as_posix(): _Entry(
                meanings=sorted(frozen.meanings, key=lambda meaning: meaning.name),
                lines=frozen.text.split("\n"),
            )
            for path, frozen in files.items()
        }
        stored = _Stored(version=VERSION, files=dict(sorted(entries.items())))
        write_atomically(root / FILE_NAME, stored.model_dump_json(indent=1, exclude_defaults=True) + "\n")


def _accepted_with(name: str, found: Sequence[Difference]) -> set[str]:
    names = {name}.union(*(d.culprits for d in found if d.name == name))
    return names | {
        d.name
        for d in found
        if d.before and d.after and d.before.own_digest == d.after.own_digest
        if d.culprits and names.issuperset(d.culprits)
    }
