"""An outside agent's way into a run."""

import asyncio
import json
import secrets
from collections.abc import AsyncGenerator, Awaitable
from contextlib import suppress
from typing import Any

from coprover.agent.client.remote import Remote, tell
from coprover.agent.client.viewer import Viewer
from coprover.agent.journal import events
from coprover.agent.models.conversation import ToolCall
from coprover.agent.run import protocol
from coprover.agent.run.folder import ACCEPTED, RunFolder
from coprover.lean.errors import BadInput, CoproverError


class Bridge:
    """Makes each call a turn of the run, and answers with all that the run said until it wanted the next."""

    def __init__(self, run: Awaitable[RunFolder]) -> None:
        self._starting = asyncio.ensure_future(run)
        self._one_at_a_time = asyncio.Lock()
        self._line: _Line | None = None

    async def call(self, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        """The answer, and whether the call failed."""
        call = ToolCall(id=f"call_{secrets.token_hex(6)}", name=name, arguments=json.dumps(arguments))
        try:
            async with self._one_at_a_time:
                self._line = self._line or _Line(await asyncio.shield(self._starting))
                return await self._line.take_turn(call)
        except CoproverError as error:
            return str(error), True

    async def leave(self) -> None:
        with suppress(CoproverError):
            await tell(await self._starting, protocol.Stop(why="The outside agent disconnected."))
        if self._line:
            await self._line.close()


class _Line:
    """The connections to the engine, which stay open between calls."""

    def __init__(self, run: RunFolder) -> None:
        self._run, self._remote = run, Remote(run)
        # From the start of the conversation, a newcomer hears every standing hint.
        self._viewer = Viewer(run, start=run.load().chapters[-1].offset or 1)
        self._updates: AsyncGenerator[events.Event | protocol.Live, None] | None = None

    async def take_turn(self, call: ToolCall) -> tuple[str, bool]:
        run, state = self._run, self._viewer.state
        # A run that has ended refuses the call, and says below how it ended.
        with suppress(BadInput):
            await self._remote.send(protocol.OutsideCall(call=call))
        said: list[str] = []
        taken, failed = False, True
        # A call that is cancelled ends the stream, so only a finished one passes it on.
        updates, self._updates = self._updates or self._viewer.updates(until_abandoned=True), None
        async for update in updates:
            match update:
                case events.Replied():
                    taken = call in update.reply.calls
                case events.ToolFinished() if taken:
                    said.insert(0, update.result.text)
                    failed = update.result.failed
                case events.Said():
                    said.append(update.message.text)
                case events.Judged() if taken and not (update.verdict.accepted or update.last_look):
                    said.append(f"The validator's verdict: {update.verdict.outcome}. {update.verdict.reason}")
                case protocol.Activity(kind=protocol.Doing.MODEL) if taken and not state.dialogue.pending_calls:
                    self._updates = updates
                    break
        if ended := state.ended:
            # An edit may have finished the proof, and the agent may not have noticed.
            failed &= not (call.name == "submit_working_file" and ended.outcome in ACCEPTED)
            kept = f"\nThe proof is in {run.proof}." if ended.outcome in ACCEPTED else ""
            said.append(f"The run has ended, {ended.outcome}. {ended.detail}{kept}")
        return "\n\n".join(said) or f"The engine is gone. See {run.log}.", failed

    async def close(self) -> None:
        await self._remote.close()
        if self._updates:
            await self._updates.aclose()
