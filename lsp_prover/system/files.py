"""Reads and writes the user's files without changing their form or losing them."""

import hashlib
import os
import shutil
import uuid
from contextlib import AbstractContextManager
from pathlib import Path

from lsp_prover.core.errors import CannotRun
from lsp_prover.core.limits import MAX_FILE_CHARACTERS
from lsp_prover.core.text import normalise_newlines
from lsp_prover.system.folders import cache_folder


def read_as_saved(path: Path) -> str:
    """The text with its own line endings."""
    try:
        with path.open(encoding="utf-8", newline="") as file:
            text = file.read(MAX_FILE_CHARACTERS + 1)
    except UnicodeDecodeError as error:
        raise CannotRun("not-utf-8", f"{path} is not UTF-8 ({error.reason}). Save it as UTF-8.") from error
    except OSError as error:
        raise CannotRun("unreadable", f"Cannot read {path}: {error.strerror}.") from error
    refuse_oversize(path, text)
    if "\r" in text and "\n" not in text:
        # A verifier reads all that follows the first comment as part of it, and so finds nothing open.
        raise CannotRun("cr-only", f"The lines of {path} end in CR alone. Save it with LF or CRLF.")
    return text


def read_source(path: Path) -> str:
    """The text as a snapshot holds it."""
    return normalise_newlines(read_as_saved(path))


def refuse_oversize(path: Path, text: str) -> None:
    if len(text) > MAX_FILE_CHARACTERS:
        raise CannotRun("too-large", f"{path} has more than {MAX_FILE_CHARACTERS:,} characters. Split it.")


def write_atomically(path: Path, text: str) -> None:
    """Leaves either the old file or the new one, with the old one's permissions, and follows links."""
    path = path.resolve()
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    if path.exists() and not os.access(path, os.W_OK):
        raise CannotRun("unwritable", f"{path} is read-only. It is unchanged.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("x", encoding="utf-8", newline="") as file:
            if path.exists():
                shutil.copymode(path, temporary)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise CannotRun("unwritable", f"Cannot write {path}: {error.strerror}. It is unchanged.") from error
    finally:
        if temporary.exists():
            temporary.unlink()


def lock_for(path: Path) -> AbstractContextManager[object]:
    """Makes our processes take turns over a file, and leaves nothing beside it."""
    from filelock import FileLock  # Slow to import, and most commands write nothing.

    folder = cache_folder() / "locks"
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / hashlib.sha256(bytes(path)).hexdigest())
