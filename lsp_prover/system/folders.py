"""Where our own files live. `LSP_PROVER_HOME` moves them all under one folder."""

import os
from collections.abc import Callable
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """What can be made again: compiled probes, shadow crates, remembered proofs."""
    return _folder("cache", platformdirs.user_cache_path)


def data_folder() -> Path:
    """What must be kept: run records, trusted projects."""
    return _folder("data", platformdirs.user_data_path)


def config_folder() -> Path:
    return _folder("config", platformdirs.user_config_path)


def toolchain_folder() -> Path:
    """Where `setup lean` installs. It is large, so every `LSP_PROVER_HOME` shares it."""
    return platformdirs.user_data_path("lsp-prover") / "toolchains"


def _folder(name: str, usual: Callable[[str], Path]) -> Path:
    home = os.environ.get("LSP_PROVER_HOME")
    return Path(home, name) if home else usual("lsp-prover")
