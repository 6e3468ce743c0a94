"""Says what works, and what to do about the rest. It runs none of the project's code."""

import re
import shutil
from pathlib import Path

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.verifier import Check
from lsp_prover.lean.errors import LeanFailure
from lsp_prover.lean.pool import Pool
from lsp_prover.lean.probes import Probe
from lsp_prover.lean.project import Project, Toolchain, project_of
from lsp_prover.system.folders import cache_folder

_TESTED = "4.33"
_SAMPLE = "example : 1 + 1 = 2 := rfl\nexample : 1 + 1 = 3 := rfl\n"


async def doctor(pool: Pool, folder: Path) -> list[Check]:
    project = project_of(folder / "Main.lean")
    try:
        toolchain, probe = await pool.prepare(project)
    except CannotRun as error:
        return [Check("Lean", False, str(error))]
    checks = [Check("Lean", True, _described(toolchain))]
    if project.uses_lake:
        checks += _project_checks(project, toolchain)
    return [*checks, _probe_check(probe), await _worker_check(pool, toolchain)]


def _version(text: str) -> str:
    found = re.search(r"\d+\.\d+\.\d+(-rc\d+)?", text)
    return found[0] if found else text.strip()


def _described(toolchain: Toolchain) -> str:
    version = _version(toolchain.version)
    notes = "" if version.startswith(f"{_TESTED}.") else f" Only Lean {_TESTED} has been tested."
    if version == "4.33.0":
        notes += " Its kernel has soundness bugs that 4.33.1 fixes."
    return f"{version} at {toolchain.lean}.{notes}"


def _project_checks(project: Project, toolchain: Toolchain) -> list[Check]:
    has_lake = bool(shutil.which(toolchain.lake))
    advice = "" if has_lake else " is missing. Install Lean again, or set `lean.lake`"
    checks = [Check("Lake", has_lake, f"{toolchain.lake}{advice}, for the project in {project.root}.")]
    pinned = project.root / "lean-toolchain"
    wanted = _version(pinned.read_text("utf-8", "replace")) if pinned.is_file() else ""
    if wanted[:1].isdigit() and wanted != _version(toolchain.version):
        detail = (
            f"The project asks for Lean {wanted}. Install elan and put it first on PATH, or set `lean.lean`."
        )
        checks.append(Check("Lean toolchain", False, detail))
    return checks


def _probe_check(probe: Probe) -> Check:
    if not probe.failures:
        return Check("Lean probe", True, f"Compiled in {cache_folder() / 'probe'}.")
    name, said = next(iter(probe.failures.items()))
    lost = (
        "What needs those parts says so when you ask for it."
        if probe.program
        else "Agents can still prove whole theorems. Most of the search, and every other action, is lost."
    )
    first_error = next((line for line in said.splitlines() if "error" in line), said[:200])
    detail = f"With this Lean, {', '.join(probe.failures)} cannot be compiled. {lost} {name}: {first_error}"
    return Check("Lean probe", False, detail)


async def _worker_check(pool: Pool, toolchain: Toolchain) -> Check:
    """In a folder of our own, where there is no project to run."""
    lean = pool.settings.lean.model_copy(update={"lean": str(toolchain.lean)})
    alone = Pool(pool.settings.model_copy(update={"lean": lean}), background=pool.background)
    deadline = Deadline.after(pool.settings.check_timeout)
    try:
        async with alone.open(cache_folder() / "probe" / "Doctor.lean", _SAMPLE, deadline) as document:
            errors = [message for message in await document.messages(deadline) if message.severity == "error"]
    except (CannotRun, LeanFailure) as error:
        return Check("Lean worker", False, str(error))
    finally:
        await alone.close()
    if errors and all(error.span.start > _SAMPLE.index("\n") for error in errors):
        return Check("Lean worker", True, "It accepts a true theorem and rejects a false one.")
    said = errors[0].text if errors else "It accepts `1 + 1 = 3`."
    return Check("Lean worker", False, f"This Lean gives wrong answers. Install it again. {said}")
