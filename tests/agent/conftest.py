import pytest

from tests.scripted import KEY


@pytest.fixture
def keys(monkeypatch):
    """A dummy key for each hosted provider that a test points at the scripted server."""
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "COPROVER_API_KEY"):
        monkeypatch.setenv(name, KEY)
