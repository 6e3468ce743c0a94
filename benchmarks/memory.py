"""Our own memory, and Lean's, after 500 and after 5,000 checks.

Of every ten checks, eight try a proof, one lists the obligations of a new text, and one is the gate's.
"""

import asyncio
import tempfile
from pathlib import Path

import psutil

from benchmarks.common import Row, options, report
from lsp_prover.core.candidate import Accepted, Change, Draft, Permit
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.settings import Settings
from lsp_prover.core.text import Snapshot
from lsp_prover.lean.verifier import LeanVerifier


async def ten_checks(lean: LeanVerifier, path: Path, number: int) -> None:
    snapshot = Snapshot({path: f"theorem t (a : Nat) : a < a + {number + 1} := by\n  sorry\n"})
    (target,) = (await lean.obligations(snapshot, path)).obligations
    proofs = [f"have h{n} := a; {'omega' if n % 2 else 'rfl'}" for n in range(8)]
    candidates = [lean.compose(snapshot, target, Draft(proof)) for proof in proofs]
    feedback = await lean.attempt(snapshot, target, candidates, Deadline.after(600))
    verdict = await lean.gate(snapshot, snapshot.apply(candidates[1].edits), Permit(Change.PROOF, (target,)))
    if [each.closed for each in feedback] != [False, True] * 4 or not isinstance(verdict, Accepted):
        raise SystemExit(f"Lean gave a wrong answer: {feedback}, {verdict}")


def sample(checks: int) -> Row:
    me = psutil.Process()
    children = [child.memory_info() for child in me.children(recursive=True)]
    lean = sum(memory.rss - getattr(memory, "shared", 0) for memory in children)
    return {"checks": checks, "our MB": me.memory_info().rss >> 20, "Lean's private MB": lean >> 20}


async def main() -> None:
    parser = options(__doc__, data=False)
    parser.add_argument("--checks", type=int, default=5000)
    arguments = parser.parse_args()
    lean, rows = LeanVerifier(Settings()), []
    with tempfile.TemporaryDirectory() as folder:
        try:
            for number in range(arguments.checks // 10):
                await ten_checks(lean, Path(folder, "Main.lean"), number)
                rows.append(sample(10 * (number + 1)))
        finally:
            await lean.close()
    report(arguments, [rows[len(rows) // 10 - 1], rows[-1]], rows)


if __name__ == "__main__":
    asyncio.run(main())
