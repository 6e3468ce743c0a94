import pytest

from lsp_prover.models import calls
from lsp_prover.runs import record
from tests.scripted import ScriptedModel


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr(calls, "RETRY_SECONDS", (0.0, 0.01))
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """Keeps each test's run records apart, and leaves the caches shared."""
    monkeypatch.setattr(record, "data_folder", lambda: tmp_path / "data")
