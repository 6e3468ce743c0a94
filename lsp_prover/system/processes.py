"""Starts other programs: without the user's keys, and so that none outlives us."""

import asyncio
import contextlib
import functools
import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.errors import CannotRun
from lsp_prover.system import guardian

_SECRET = re.compile(
    r"^(ANTHROPIC|OPENAI|LSP_PROVER)_|API_?KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE
)


@dataclass(frozen=True)
class Finished:
    code: int | None
    """None if the deadline ended it."""
    stdout: str
    stderr: str


async def run(
    command: Sequence[str | Path],
    deadline: Deadline,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    background: bool = False,
) -> Finished:
    """Runs a program to its end. The deadline and cancellation both kill it, with its descendants."""
    process = await start(command, cwd=cwd, env=env, background=background)
    talking = asyncio.ensure_future(process.communicate(stdin.encode()))
    try:
        in_time, _ = await asyncio.wait([talking], timeout=deadline.remaining)
    finally:
        kill(process)
        stdout, stderr = await talking
    code = process.returncode if in_time else None
    return Finished(code, stdout.decode(errors="replace"), stderr.decode(errors="replace"))


async def start(
    command: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    background: bool = False,
) -> asyncio.subprocess.Process:
    """Starts a program with three pipes. The caller drains them, and calls `kill` in the end."""
    try:
        process = await asyncio.create_subprocess_exec(
            *command,
            cwd=cwd,
            env={**_environment(), **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        raise CannotRun("cannot-start", f"Cannot start {command[0]}: {error.strerror}.") from error
    _tell_guardian(f"+{process.pid}")
    if background:
        with contextlib.suppress(psutil.Error):
            psutil.Process(process.pid).nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))
        # Linux shares the processors between sessions first, and only then by the priority of a process.
        with contextlib.suppress(OSError):
            Path(f"/proc/{process.pid}/autogroup").write_text("19")
    return process


def kill(process: asyncio.subprocess.Process) -> None:
    guardian.kill_tree(process.pid)
    _tell_guardian(f"-{process.pid}")


def background_bytes() -> int:
    """The memory that our low-priority descendants do not share with other processes."""
    me, total = psutil.Process(), 0
    for child in me.children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if child.nice() != me.nice():
                memory = child.memory_info()
                total += memory.rss - getattr(memory, "shared", 0)
    return total


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not _SECRET.search(name)}


def _tell_guardian(line: str) -> None:
    pipe = _guardian().stdin
    assert pipe is not None
    with contextlib.suppress(BrokenPipeError):
        pipe.write(f"{line}\n".encode())


@functools.cache
def _guardian() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", guardian.__file__],
        env=_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,
    )
