import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")


def pytest_configure():
    # Tests never see the user's settings or keys. Their home lasts, so that the probe compiles once.
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_", "LSP_PROVER_"))]:
        del os.environ[name]
    os.environ["LSP_PROVER_HOME"] = str(Path(tempfile.gettempdir(), "lsp-prover-tests"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("verus") and not shutil.which("verus"):
        pytest.skip("Verus is not on PATH")
