"""Remembers proofs by the fingerprint of their goal. A hit is only a candidate: the gate sees it again.

The cache is a convenience, so a damaged or full one is logged and counts as empty.
"""

import hashlib
import logging
import shutil
import sqlite3
from collections.abc import Callable
from typing import TypeVar

import diskcache
from pydantic import BaseModel

from lsp_prover.core.candidate import Candidate
from lsp_prover.core.drift import Drift
from lsp_prover.core.obligation import Obligation
from lsp_prover.core.text import Edit, Snapshot, Span
from lsp_prover.system.folders import cache_folder

T = TypeVar("T")

_VERSION = 1
_SIZE_LIMIT_BYTES = 200_000_000


class _Entry(BaseModel):
    """Edits count from the start of `declaration`, the text of the declaration that they were made for."""

    declaration: str
    label: str
    edits: list[tuple[int, int, str]]


def recall(snapshot: Snapshot, target: Obligation) -> Candidate | None:
    key, declaration = _key(snapshot, target), target.declaration
    entry = _using(lambda cache: _Entry.model_validate_json(cache[key]) if key in cache else None)
    if entry is None:
        return None
    text = snapshot[declaration.path]
    drift, edits = Drift(entry.declaration, declaration.span.of(text)), []
    for start, end, new in entry.edits:
        span = drift.follow(Span(start, end))
        if span is None or not Span(0, len(text)).contains(span := span.shifted(declaration.span.start)):
            return None
        edits.append(Edit(declaration.path, span, new))
    return Candidate(tuple(edits), entry.label)


def remember(snapshot: Snapshot, target: Obligation, proof: Candidate) -> None:
    declaration = target.declaration
    if any(edit.path != declaration.path for edit in proof.edits):
        return
    origin = declaration.span.start
    entry = _Entry(
        declaration=declaration.span.of(snapshot[declaration.path]),
        label=proof.label,
        edits=[(edit.span.start - origin, edit.span.end - origin, edit.text) for edit in proof.edits],
    )
    _using(lambda cache: cache.set(_key(snapshot, target), entry.model_dump_json()))


def _key(snapshot: Snapshot, target: Obligation) -> str:
    # Equal goals can stand in one declaration, or in two. The statement and the words before the hole tell
    # them apart.
    declaration = target.declaration
    text = snapshot[declaration.path]
    lead = "" if target.shares_job else text[declaration.statement.start : target.span.start]
    parts = [target.path.suffix, target.fingerprint, declaration.name, *lead.split()]
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()


def _using(action: Callable[[diskcache.Cache], T]) -> T | None:
    folder = cache_folder() / f"proofs-{_VERSION}"
    try:
        with diskcache.Cache(str(folder), timeout=1, size_limit=_SIZE_LIMIT_BYTES) as cache:
            return action(cache)
    except (diskcache.Timeout, OSError, sqlite3.OperationalError) as error:
        logging.getLogger(__name__).warning("The proof cache in %s is unavailable: %s", folder, error)
    except (sqlite3.DatabaseError, ValueError):
        logging.getLogger(__name__).warning(
            "The proof cache in %s was damaged, and has been emptied.", folder
        )
        shutil.rmtree(folder, ignore_errors=True)
    return None
