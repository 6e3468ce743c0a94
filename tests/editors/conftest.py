import pytest

from tests.scripted import ScriptedModel

pytest.register_assert_rewrite("tests.editors.flows")


@pytest.fixture(scope="module")
def model():
    """One for all of an editor's tests, whose scripts name the theorem that they are about."""
    with ScriptedModel() as scripted:
        yield scripted
