"""The model's seat in a run whose tool calls come from an outside agent, through MCP."""

from typing import Any

from coprover.agent.models.base import Listener
from coprover.agent.models.catalog import OUTSIDE
from coprover.agent.models.conversation import Charge, Conversation, Reply
from coprover.agent.run.run import Run


class McpModel:
    context_tokens: int | None = None

    def __init__(self, run: Run) -> None:
        self._run = run

    def request(self, conversation: Conversation) -> dict[str, Any]:
        return {"model": OUTSIDE}

    async def reply(self, conversation: Conversation, listener: Listener) -> tuple[Reply, Charge]:
        await self._run.until(lambda: self._run.outside_calls)
        return Reply(calls=(self._run.outside_calls.pop(0),)), Charge(model=OUTSIDE)

    async def close(self) -> None:
        self._run.outside_calls.clear()
