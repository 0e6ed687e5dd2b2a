"""Calling a model for a run: within its limits, streamed to its viewers, and always on its bill."""

import asyncio
import time
from typing import Literal

from coprover.agent.journal import events
from coprover.agent.loops.mcp_model import McpModel
from coprover.agent.models.base import Model, ModelChoice, NeedsPerson, RequestFailed
from coprover.agent.models.catalog import OUTSIDE, open_model
from coprover.agent.models.conversation import Charge, Conversation, Reply
from coprover.agent.run.halt import Halt, enforce_limits
from coprover.agent.run.protocol import Activity, Doing, Streamed
from coprover.agent.run.run import Run


class Models:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._open: dict[ModelChoice, Model] = {}

    async def get(self, role: events.Role) -> Model:
        active = self._run.state.active
        choice = active.prover() if role == "prover" else active.reflector()
        if choice not in self._open:
            self._open[choice] = (
                McpModel(self._run) if choice.name == OUTSIDE else await asyncio.to_thread(open_model, choice)
            )
        return self._open[choice]

    async def ask(self, role: events.Role, conversation: Conversation) -> tuple[Reply, Charge, float]:
        """The model's reply, its charge and its seconds, which the caller must record before it awaits anything.

        Raises `Halt`, or `ContextFull` or `RequestFailed` where a shorter conversation may do.
        """
        enforce_limits(self._run.state)
        model = await self.get(role)
        call, started = _Call(self._run, role), time.monotonic()
        try:
            reply, charge = await model.reply(conversation, call)
        except RequestFailed:
            raise
        except NeedsPerson as trouble:
            raise Halt("provider", str(trouble)) from None
        return reply, charge, round(time.monotonic() - started, 3)

    async def close(self) -> None:
        for model in self._open.values():
            await model.close()


class _Call:
    """The `Listener` of one call."""

    def __init__(self, run: Run, role: events.Role) -> None:
        self._run = run
        self._role = role
        self._activity = Activity(kind=Doing.MODEL if role == "prover" else Doing.REFLECTING)
        run.announce(self._activity)

    def streamed(self, part: Literal["text", "thinking", "call"], text: str) -> None:
        if self._run.activity.kind == Doing.RETRYING:
            self._run.announce(Activity(kind=self._activity.kind))
        self._run.announce(Streamed(part=part, text=text))

    def retrying(self, attempt: int, wait_seconds: float, cause: str) -> None:
        detail = f"{cause.rstrip('.')}. Trying again in {wait_seconds:.0f} s (attempt {attempt})."
        self._run.record(events.CallFailed(role=self._role, reason=detail))
        enforce_limits(self._run.state)
        self._run.announce(Activity(kind=Doing.RETRYING, detail=detail))

    def wasted(self, charge: Charge) -> None:
        task = asyncio.current_task()
        reason = "The reply was interrupted." if task and task.cancelling() else "A billed request gave no reply."
        said = "".join(piece.text for piece in self._run.streamed)
        self._run.record(events.CallFailed(role=self._role, reason=reason, charge=charge, partial_text=said))
