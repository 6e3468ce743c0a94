"""Says whether Verus works here, by running it, and what is missing if it does not."""

import re
from pathlib import Path

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.text import Snapshot
from lsp_prover.core.verifier import Check
from lsp_prover.system import processes
from lsp_prover.verus import invocation
from lsp_prover.verus.lemmas import vstd_folder
from lsp_prover.verus.manifest import MANIFEST, package_of
from lsp_prover.verus.runner import Runner

_SAMPLE = """use vstd::prelude::*;
verus! {
proof fn holds(s: Seq<int>) ensures s.push(0).len() > 0 {}
proof fn fails(s: Seq<int>) ensures s.len() > 0 {}
}
fn main() {}
"""


async def doctor(runner: Runner, folder: Path) -> list[Check]:
    settings = runner.settings.verus
    deadline = Deadline.after(runner.settings.check_timeout)
    try:
        verus = invocation.find_verus(settings)
        sample = Path(folder.anchor, "lsp-prover-doctor", "sample.rs")
        report = await runner.run(Snapshot({sample: _SAMPLE}), sample, deadline)
    except CannotRun as error:
        return [Check("Verus", False, str(error))]
    if not report.proves("holds") or not report.failures_of("fails"):
        cause = report.stopped or " ".join(problem.message for problem in report.problems[:1])
        detail = f"{verus} did not tell a true lemma from a false one. {cause or 'Check `verus.flags`.'}"
        return [Check("Verus", False, detail)]
    version = re.search(r"Version: (\S+)", (await processes.run([verus, "--version"], deadline)).stdout)
    library = vstd_folder(settings)
    lost = "Its source is not beside Verus, so its lemmas cannot be searched. Unpack a whole release."
    checks = [
        Check("Verus", True, f"{version[1] if version else 'of unknown version'} at {verus}"),
        Check("vstd", library is not None, str(library or lost)),
    ]
    try:
        if (package := package_of(folder / MANIFEST)) and package.needs_cargo:
            invocation.find_cargo_verus(settings)
            checks.append(Check("cargo verus", True, f"with {invocation.find_cargo(settings)}"))
    except CannotRun as error:
        checks.append(Check("cargo verus", False, str(error)))
    return checks
