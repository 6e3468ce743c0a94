"""A refutation may rest on no open lemma and on nothing that the user's crate takes on trust."""

import asyncio
from collections.abc import Collection, Mapping
from pathlib import Path

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.text import Snapshot
from lsp_prover.verus.crate import crate_of
from lsp_prover.verus.gate.reach import Graph
from lsp_prover.verus.gate.standing import Standing
from lsp_prover.verus.runner import Runner


async def unsound_reliance(
    runner: Runner,
    snapshot: Snapshot,
    path: Path,
    name: str,
    own: Mapping[Path, Collection[str]],
    deadline: Deadline,
) -> str:
    """What is wrong with the lemmas that a function reaches, by a call or a `broadcast use`; or nothing.

    `own` are the functions that have been checked already.
    """
    standing = Standing(await asyncio.to_thread(lambda: Graph(crate_of(snapshot, path))))
    entry = await asyncio.to_thread(lambda: standing.graph.program.files[path][name])
    reached = await asyncio.to_thread(standing.leaned_on, entry)
    lemmas = [
        each
        for each in reached
        if each.mode in ("proof", "axiom") and each.name not in own.get(each.path, ())
    ]
    if lemmas:
        await standing.check_lemmas_of(runner, snapshot, [entry], deadline)
    for lemma in lemmas:
        if standing.stopped or standing.holes(lemma) or standing.lent_trusts(lemma):
            return f"it would rest on `{lemma.name}`, which is not proved"
    return ""
