"""An index of the functions of a crate and of vstd: what each states, and the path to call it by."""

import asyncio
import functools
import hashlib
import json
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from pathlib import Path

from lsp_prover.core.settings import VerusSettings
from lsp_prover.core.text import Snapshot
from lsp_prover.system.files import write_atomically
from lsp_prover.system.folders import cache_folder
from lsp_prover.verus import syntax as s
from lsp_prover.verus.crate import crate_of
from lsp_prover.verus.invocation import find_verus
from lsp_prover.verus.runner import Runner
from lsp_prover.verus.scanner import placeholders, words_of

_FORMAT = 1


@dataclass(frozen=True)
class Lemma:
    name: str
    """Its `Declaration.name` in its own file."""
    path: str
    """What to call it by from the file in hand: `f`, `crate::m::f`, `vstd::seq_lib::f`. A method has
    its type's name and its own, as in `Seq::lemma_filter_len`."""
    mode: str
    """`proof`, `axiom`, `spec` or `exec`; or `other` for a type, constant or broadcast group."""
    source: str
    """Its signature and contract; and the body too, if that is its meaning."""
    owner: str
    """The type of its impl, such as `Seq<A>`, or empty."""
    words: tuple[str, ...]
    """The names and operators in its signature and contract."""
    is_open: bool = False
    """Whether its own proof has a placeholder."""

    @functools.cached_property
    def function(self) -> s.Function:
        """Parsed on first use, with spans that refer to no file."""
        ending = "" if self.mode == "spec" and self.source.endswith("}") else "\n{}"
        return s.functions(f"verus! {{\n{self.source}{ending}\n}}")[0].item


async def library_lemmas(runner: Runner) -> list[Lemma]:
    return [each for each in await library_index(runner) if each.mode in ("proof", "axiom")]


def project_lemmas(snapshot: Snapshot, path: Path) -> list[Lemma]:
    return [each for each in project_index(snapshot, path) if each.mode in ("proof", "axiom")]


async def library_index(runner: Runner) -> tuple[Lemma, ...]:
    """Empty if this Verus came without the source of vstd."""
    folder = vstd_folder(runner.settings.verus)
    return (
        await asyncio.to_thread(_library, folder, (folder / "vstd.rs").stat().st_mtime_ns) if folder else ()
    )


def project_index(snapshot: Snapshot, path: Path) -> list[Lemma]:
    """All that the file can see of its crate, its own items first."""
    crate = crate_of(snapshot, path)
    here = crate.modules[path]
    found: list[Lemma] = []
    for file in sorted(crate.modules, key=lambda file: file != path):
        module = crate.modules[file]
        prefix = () if file == path else ("crate", *filter(None, module.split("::")))
        found += _entries(crate.sources[file], prefix, not module or f"{here}::".startswith(f"{module}::"))
    return found


def vstd_folder(settings: VerusSettings) -> Path | None:
    """A release holds it beside `verus`, and a build from source two folders up."""
    verus = find_verus(settings).resolve()
    return next((up / "vstd" for up in verus.parents[:3] if (up / "vstd" / "vstd.rs").is_file()), None)


@functools.cache
def _library(folder: Path, changed: int) -> tuple[Lemma, ...]:
    """Reading vstd takes seconds, so the index is kept on disk."""
    key = hashlib.sha256(f"{folder} {changed}".encode(errors="replace")).hexdigest()[:16]
    stored = cache_folder() / "verus" / f"index-{_FORMAT}-{key}.json"
    try:
        rows = json.loads(stored.read_text("utf-8"))
        return tuple(
            Lemma(name, path, mode, source, owner, tuple(words))
            for name, path, mode, source, owner, words, _ in rows
        )
    except (OSError, ValueError, TypeError):
        crate = crate_of(Snapshot(), folder / "vstd.rs")
        found = tuple(
            entry
            for file, module in crate.modules.items()
            if "internal" not in module
            for entry in _entries(crate.sources[file], ("vstd", *filter(None, module.split("::"))), False)
        )
        write_atomically(stored, json.dumps([astuple(entry) for entry in found]))
        return found


@functools.lru_cache(512)
def _entries(text: str, prefix: tuple[str, ...], sees_private: bool) -> tuple[Lemma, ...]:
    return tuple(_read_entries(text, prefix, sees_private))


def _read_entries(text: str, prefix: tuple[str, ...], sees_private: bool) -> Iterator[Lemma]:
    for each in s.declared(text):
        item, owner = each.item, each.owner
        is_of_trait = owner is not None and (owner.kind == "trait" or owner.trait is not None)
        is_public = item.visibility == "pub" or (item.visibility and prefix[:1] != ("vstd",))
        if isinstance(item, s.Container) or not (
            each.in_verus and (sees_private or is_public or is_of_trait)
        ):
            continue
        mode = item.mode if isinstance(item, s.Function) else "other"
        shows_body = mode == "other" or (mode == "spec" and (sees_private or "closed" not in item.modifiers))
        yield Lemma(
            each.name,
            "::".join((owner.name, item.name) if owner else (*prefix, *each.module, item.name)),
            mode,
            text[item.header.start : (item.span if shows_body else item.header).end],
            (owner.type.text if owner.type else owner.name) if owner else "",
            tuple(sorted(words_of(each, text, header_only=True))),
            mode == "proof" and prefix[:1] != ("vstd",) and bool(placeholders(item)),
        )
