from contextlib import AsyncExitStack

import pytest

from coprover.agent.models import remote
from tests.agent.models.talk import Talk
from tests.scripted import ScriptedServer


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(remote, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(remote, "LONGEST_WAIT", 0.004)


@pytest.fixture
async def talk():
    """Opens a conversation with a scripted server, and closes both afterwards."""
    async with AsyncExitStack() as stack:

        def start(dialect, script, server=None, **settings):
            scripted = stack.enter_context(ScriptedServer(script, **server or {}))
            return Talk(stack, scripted, scripted.choice(dialect, **settings))

        yield start
