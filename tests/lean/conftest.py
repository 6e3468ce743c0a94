import pytest

from lsp_prover.core.settings import Settings
from lsp_prover.lean.verifier import LeanVerifier


@pytest.fixture(scope="session")
async def lean():
    """One warm verifier. Files in one folder with the same imports share its worker."""
    verifier = LeanVerifier(Settings(jobs=2))
    yield verifier
    await verifier.close()


@pytest.fixture(scope="session")
def lean_file(tmp_path_factory):
    """The path of a lone file that is not on disk."""
    return tmp_path_factory.mktemp("lone files é") / "Main.lean"
