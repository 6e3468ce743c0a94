"""Compares a plain agent, decomposition alone and the full coordinator, by solve rate and cost.

This spends money: up to `--budget` for each file and strategy. A file counts as solved when every obligation
in it is proved with nothing assumed, and the verifier then finds none left.
"""

import argparse
import asyncio
import time
from contextlib import aclosing
from pathlib import Path
from typing import Any

from benchmarks import common
from lsp_prover.app import SUFFIXES, App
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.outcome import Status
from lsp_prover.core.text import Snapshot
from lsp_prover.models.failures import Unusable
from lsp_prover.runs.run import Run, prove_with_agents
from lsp_prover.runs.tasks import Strategy
from lsp_prover.system.files import read_source


def main() -> None:
    parser = common.options(__doc__)
    parser.add_argument("--model", required=True, help="PROVIDER:NAME")
    parser.add_argument("--budget", type=float, required=True, help="US dollars for each file and strategy")
    parser.add_argument("--strategy", type=Strategy, choices=list(Strategy), action="append")
    try:
        asyncio.run(compare(parser.parse_args()))
    except CannotRun as error:
        parser.exit(2, f"{error}\n")


async def compare(arguments: argparse.Namespace) -> None:
    paths = [path for suffix in SUFFIXES for path in common.tasks(arguments, suffix)]
    strategies = arguments.strategy or list(Strategy)
    most = arguments.budget * len(paths) * len(strategies)
    print(f"{len(paths)} files and {len(strategies)} strategies: at most ${most:.2f}.", flush=True)
    app = App({"model": arguments.model, "budget": arguments.budget}, print)
    rows: list[dict[str, Any]] = []
    try:
        for path in paths:
            for strategy in strategies:
                rows.append(await measure(app, path, strategy))
                print(*rows[-1].values(), flush=True)
    finally:
        await app.close()
        common.report(arguments, [summarise(strategy, rows) for strategy in strategies], rows)


async def measure(app: App, path: Path, strategy: Strategy) -> dict[str, Any]:
    verifier, snapshot, began = app.verifier(path), Snapshot({path: read_source(path)}), time.monotonic()
    targets = [(target, None) for target in (await verifier.obligations(snapshot, path)).obligations]
    title, proved = f"Benchmark {path.stem}, {strategy}", []
    with Run.start("prove", app.settings(path), snapshot, lambda progress: None, title=title) as run:
        async with aclosing(
            prove_with_agents(run, verifier, snapshot, targets, strategy=strategy)
        ) as outcomes:
            async for outcome in outcomes:
                proved.append(outcome.status is Status.PROVED)
                if outcome.candidate and proved[-1]:
                    snapshot = outcome.snapshot.apply(outcome.candidate.edits)
    # An outage is not a goal that resisted, so it ends the comparison instead of skewing it.
    if run.failure and not isinstance(run.failure, Unusable):
        raise run.failure
    left = await verifier.obligations(snapshot, path)
    return {
        "task": path.stem,
        "strategy": str(strategy),
        "solved": bool(proved) and all(proved) and not left.obligations and not left.problems,
        "usd": round(run.cost_usd, 4),
        "unpriced tokens": run.models.budget.spent_tokens,
        "seconds": round(time.monotonic() - began, 1),
        "run": run.id,
    }


def summarise(strategy: Strategy, rows: list[dict[str, Any]]) -> common.Row:
    own = [row for row in rows if row["strategy"] == strategy]
    solved, usd, tokens = (sum(row[key] for row in own) for key in ("solved", "usd", "unpriced tokens"))
    return {
        "strategy": str(strategy),
        "solved": f"{solved:.0f} of {len(own)}",
        "cost": f"${usd:.2f}",
        "cost per solved": f"${usd / solved:.2f}" if solved else "",
        "unpriced tokens": f"{tokens:,.0f}",
    }


if __name__ == "__main__":
    main()
