import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from lsp_prover.lean.project import installed_lean
from tests.scripted import ScriptedModel
from tests.user import User, eventually

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")


def pytest_configure():
    # Tests never see the user's settings or keys. Their home lasts, so that the probe compiles once.
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_", "LSP_PROVER_"))]:
        del os.environ[name]
    os.environ["LSP_PROVER_HOME"] = str(Path(tempfile.gettempdir(), "lsp-prover-tests"))
    if not shutil.which("lean"):
        if not installed_lean().exists():
            pytest.exit("The tests need Lean. Run `lsp-prover setup lean`.", returncode=1)
        os.environ["PATH"] += f"{os.pathsep}{installed_lean().parent}"


def pytest_runtest_setup(item):
    if item.get_closest_marker("verus") and not shutil.which("verus"):
        pytest.skip("Verus is not on PATH")


@pytest.fixture
def user(tmp_path):
    """Whatever a test does as this user, it must leave no process behind."""
    someone = User(tmp_path)
    yield someone
    eventually(lambda: not someone.processes())


@pytest.fixture
def scripted():
    with ScriptedModel() as model:
        yield model
