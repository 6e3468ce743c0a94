"""Installs Lean from conda-forge, for a user who has none."""

import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import AsyncFileLock

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.errors import CannotRun
from lsp_prover.lean.project import installed_lean, installed_mark
from lsp_prover.system import processes
from lsp_prover.system.folders import toolchain_folder

_PACKAGE = "lean4 >=4.33,<4.34"
_NEEDED_BYTES = 5 << 30


async def install_lean(on_message: Callable[[str], None]) -> Path:
    """Returns the `lean` program. Until its last step nothing is found, and a second call starts afresh."""
    folder, mark = toolchain_folder(), installed_mark()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        async with AsyncFileLock(folder / "lean.lock"):
            if not (mark.exists() and installed_lean().exists()):
                shutil.rmtree(mark.parent, ignore_errors=True)
                if shutil.disk_usage(folder).free < _NEEDED_BYTES:
                    raise CannotRun("disk-full", f"Lean needs about 5 GB in {folder}. Free some space.")
                await _download(mark.parent, on_message)
                mark.write_text(await _version(), "utf-8")
            on_message(f"{mark.read_text('utf-8')} is installed in {mark.parent}.")
    except OSError as error:
        raise CannotRun("unwritable", f"Cannot install Lean in {folder}: {error.strerror}.") from error
    return installed_lean()


async def _download(prefix: Path, on_message: Callable[[str], None]) -> None:
    import rattler  # Slow to import, and needed once.

    try:
        on_message("Looking for Lean on conda-forge.")
        system = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [_PACKAGE], virtual_packages=system)
        on_message(f"Downloading {sum(record.size or 0 for record in records) >> 20} MB.")
        await rattler.install(records, prefix, show_progress=False)
    except Exception as error:  # Rattler's errors have no common base.
        message = (
            f"Cannot install Lean from conda-forge: {error}. Check the network, or install Lean with elan."
        )
        raise CannotRun("setup-failed", message) from error


async def _version() -> str:
    finished = await processes.run([installed_lean(), "--version"], Deadline.after(120))
    if finished.code != 0:
        message = f"The installed Lean does not start: {finished.stderr.strip()}. Install Lean with elan."
        raise CannotRun("setup-failed", message)
    return finished.stdout.strip()
