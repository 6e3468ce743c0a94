from tests.agent_fixtures import model, own_home  # noqa: F401
