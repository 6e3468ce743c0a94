"""Orders a project's modules, and builds what one of them imports."""

from pathlib import Path

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.text import Snapshot
from lsp_prover.lean.header import header_of
from lsp_prover.lean.pool import Pool
from lsp_prover.lean.project import project_of
from lsp_prover.lean.scanner import name_parts
from lsp_prover.system import processes

_BUILD_SECONDS = 12 * 3600


def import_order(snapshot: Snapshot) -> list[Path]:
    """A module's name is the end of its path, whatever source folder Lake is given."""
    by_name: dict[tuple[Path, tuple[str, ...]], Path] = {}
    roots = {path: project_of(path).root for path in snapshot.files}
    for path in sorted(snapshot.files, key=lambda path: len(path.parts)):
        parts = path.with_suffix("").relative_to(roots[path]).parts
        for start in range(len(parts)):
            by_name.setdefault((roots[path], parts[start:]), path)
    ordered: dict[Path, None] = {}
    seen: set[Path] = set()
    stack = [(path, False) for path in sorted(snapshot.files, reverse=True)]
    while stack:
        path, imports_are_done = stack.pop()
        if imports_are_done:
            ordered[path] = None
        elif path not in seen:
            seen.add(path)
            stack.append((path, True))
            for name in reversed(header_of(snapshot[path]).imports):
                key = roots[path], tuple(part.strip("«»") for part in name_parts(name))
                stack += [(by_name[key], False)] if key in by_name else []
    return list(ordered)


async def build_imports(pool: Pool, path: Path) -> None:
    project = project_of(path)
    if not project.uses_lake:
        return
    toolchain = await pool.toolchain(project)
    # This is what Lean's own server runs for "Restart File".
    finished = await processes.run(
        [toolchain.lake, "setup-file", path],
        Deadline.after(_BUILD_SECONDS),
        cwd=project.root,
        background=pool.background,
    )
    pool.retire(project)
    if finished.code != 0:
        said = finished.stderr.strip()[-2000:]
        raise CannotRun("build-failed", f"Lake cannot build what {path} imports. Fix this first:\n{said}")
