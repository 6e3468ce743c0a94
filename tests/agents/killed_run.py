"""Starts or resumes the one run in LSP_PROVER_HOME, and prints the file when it is proved."""

import asyncio
import sys
from pathlib import Path

from lsp_prover.core.settings import Settings
from lsp_prover.core.text import Snapshot
from lsp_prover.lean.verifier import LeanVerifier
from lsp_prover.runs import record
from lsp_prover.runs.run import Run, list_runs, prove_with_agents, resume_with_agents
from tests.agents.scenes import Unaided


async def main(path, data):
    record.data_folder = lambda: data
    settings = Settings(model="local:scripted", jobs=2)
    verifier, snapshot = Unaided(LeanVerifier(settings)), Snapshot({path: path.read_text("utf-8")})
    if runs := list_runs():
        run = Run.resume(runs[0].id, settings, lambda progress: None)
        outcomes = resume_with_agents(run, lambda path: verifier)
    else:
        targets = [(target, None) for target in (await verifier.obligations(snapshot, path)).obligations]
        run = Run.start("prove", settings, snapshot, lambda progress: None, title="Killed")
        outcomes = prove_with_agents(run, verifier, snapshot, targets)
    with run:
        async for outcome in outcomes:
            print(outcome.snapshot.apply(outcome.candidate.edits)[path])
    await verifier.close()


asyncio.run(main(*map(Path, sys.argv[1:])))
