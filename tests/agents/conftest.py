import pytest

from lsp_prover.core.settings import Settings
from lsp_prover.lean.verifier import LeanVerifier
from tests.agent_fixtures import model, own_home  # noqa: F401
from tests.agents.scenes import Unaided


@pytest.fixture(scope="session")
async def real_lean():
    verifier = LeanVerifier(Settings(jobs=2))
    yield verifier
    await verifier.close()


@pytest.fixture
def lean(real_lean):
    return Unaided(real_lean)


@pytest.fixture(scope="session")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("agents é") / "Main.lean"
