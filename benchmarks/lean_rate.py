"""Whole proofs checked per second at one Lean goal, beside leanclient and lean-interact.

Each tool is warm, gets the same cores, and has the kernel check what passes. Their verdicts must agree.
The peers come from the `bench` extra.
"""

import asyncio
import os
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path

import psutil

from benchmarks.common import Row, options, report
from lsp_prover.core.candidate import Draft
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.settings import Settings
from lsp_prover.core.text import Snapshot
from lsp_prover.lean.project import project_of
from lsp_prover.lean.verifier import LeanVerifier

ABOVE = "def double (n : Nat) : Nat := n + n\n\n"
STATEMENT = "theorem target (a b : Nat) (h : a ≤ b) : double a ≤ 2 * b := by\n  "
PROOFS = [
    "rfl",
    "assumption",
    "omega",
    "simp",
    "unfold double; omega",
    "simp only [double]; omega",
    "exact Nat.le_refl _",
    "rw [double, Nat.two_mul]; exact Nat.add_le_add h h",
    "constructor",
    "cases h <;> simp [double]",
]
Checker = Callable[[Sequence[str]], Awaitable[list[bool]]]


@asynccontextmanager
async def ours(project: Path, jobs: int) -> AsyncIterator[Checker]:
    lean, path = LeanVerifier(Settings(jobs=jobs)), project / "Main.lean"
    snapshot = Snapshot({path: ABOVE + STATEMENT + "sorry\n"})

    async def check(proofs: Sequence[str]) -> list[bool]:
        candidates = [lean.compose(snapshot, target, Draft(proof)) for proof in proofs]
        return [each.closed for each in await lean.attempt(snapshot, target, candidates, Deadline.after(600))]

    try:
        (target,) = (await lean.obligations(snapshot, path)).obligations
        yield check
    finally:
        await lean.close()


@asynccontextmanager
async def leanclient(project: Path, jobs: int) -> AsyncIterator[Checker]:
    from leanclient.aio import AsyncLeanLSPClient, ScratchPool

    client = AsyncLeanLSPClient(str(project), max_workers=jobs + 1)
    await client.start()
    scratch = ScratchPool(client, ABOVE, size=jobs)

    async def check(proofs: Sequence[str]) -> list[bool]:
        trials = await scratch.run_many([STATEMENT + proof for proof in proofs])
        return [all(said["severity"] != 1 for said in trial.body_diagnostics) for trial in trials]

    try:
        yield check
    finally:
        await client.close()


@asynccontextmanager
async def lean_interact(repl: Path | None, jobs: int) -> AsyncIterator[Checker]:
    from lean_interact import Command, LeanREPLConfig, LeanServer

    config = LeanREPLConfig(local_repl_path=repl, build_repl=repl is None)
    servers = [LeanServer(config) for _ in range(jobs)]
    states = [server.run(Command(cmd=ABOVE)).env for server in servers]

    async def check(proofs: Sequence[str]) -> list[bool]:
        queue, verdicts = list(enumerate(proofs)), [False] * len(proofs)

        def work(lane: int) -> None:
            for index, proof in queue[lane::jobs]:
                answer = servers[lane].run(Command(cmd=STATEMENT + proof, env=states[lane]))
                verdicts[index] = answer.lean_code_is_valid(allow_sorry=False)

        await asyncio.gather(*(asyncio.to_thread(work, lane) for lane in range(jobs)))
        return verdicts

    try:
        yield check
    finally:
        for server in servers:
            server.kill()


def cpu_seconds() -> float:
    me = psutil.Process()
    return sum(sum(process.cpu_times()[:2]) for process in [me, *me.children(recursive=True)])


async def measure(tool: AbstractAsyncContextManager[Checker], count: int) -> tuple[float, float, list[bool]]:
    """Proofs per second, milliseconds of processor time for each, and which ones passed."""
    # No two are the same, so that no tool can answer from memory.
    proofs = [f"have h{n} := h; {PROOFS[n % len(PROOFS)]}" for n in range(count + 20)]
    async with tool as check:
        await check(proofs[count:])
        start, spent = time.perf_counter(), cpu_seconds()
        verdicts = await check(proofs[:count])
        return count / (time.perf_counter() - start), 1000 * (cpu_seconds() - spent) / count, verdicts


async def main() -> None:
    parser = options(__doc__, data=False)
    parser.add_argument("--count", type=int, default=500, help="how many proofs each tool checks")
    parser.add_argument("--jobs", type=int, default=Settings().workers)
    parser.add_argument(
        "--repl", type=Path, help="a built Lean REPL, if lean-interact is not to download one"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        toolchain = await LeanVerifier(Settings()).pool.toolchain(project_of(project / "Main.lean"))
        os.environ["PATH"] = f"{toolchain.lean.parent}{os.pathsep}{os.environ['PATH']}"
        (project / "lakefile.toml").write_text('name = "rate"\n')
        rate, cpu, verdicts = await measure(ours(project, arguments.jobs), arguments.count)
        rows: list[Row] = [
            {"tool": "lsp-prover", "proofs per second": round(rate), "CPU ms each": cpu, "we are": ""}
        ]
        peers = {
            "leanclient": leanclient(project, arguments.jobs),
            "lean-interact": lean_interact(arguments.repl, arguments.jobs),
        }
        for name, peer in peers.items():
            try:
                theirs, their_cpu, their_verdicts = await measure(peer, arguments.count)
            except Exception as error:  # A peer can fail in any way, and the table then says so.
                rows.append({"tool": name, "proofs per second": f"could not run: {error}"[:200]})
                continue
            ratio = f"{rate / theirs:.1f}x" if their_verdicts == verdicts else "the verdicts differ"
            rows.append(
                {"tool": name, "proofs per second": round(theirs), "CPU ms each": their_cpu, "we are": ratio}
            )
    report(arguments, rows)


if __name__ == "__main__":
    asyncio.run(main())
