"""What the drivers of both editors share."""

import os
import shutil
import sys
import time
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[2]
PATIENCE_SECONDS = 180


def program(*names):
    if found := next(filter(None, map(shutil.which, names)), None):
        return Path(found)
    return missing(f"{names[0]} is not on PATH")


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what}; `source .ci/editors` provides it")


def environment(**more):
    """With this Python's lsp-prover first on PATH, and with no model's key or address."""
    kept = {
        name: value for name, value in os.environ.items() if not name.startswith(("ANTHROPIC_", "OPENAI_"))
    }
    return kept | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{kept['PATH']}"} | more


def until(look, describe=lambda: ""):
    """The first true thing that `look` returns."""
    end = time.monotonic() + PATIENCE_SECONDS
    while not (found := look()):
        assert time.monotonic() < end, f"It did not happen. The editor shows:\n{describe()}"
        time.sleep(0.1)
    return found


def our_processes(editor_pid):
    """The servers below an editor, and all that they have started."""
    servers = [p for p in psutil.Process(editor_pid).children(recursive=True) if "serve" in command_of(p)]
    return [process for server in servers for process in [server, *server.children(recursive=True)]]


def command_of(process):
    """Empty once the process has ended."""
    try:
        return process.cmdline() if process.is_running() else []
    except psutil.Error:
        return []
