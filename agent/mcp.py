"""A run's tools and validator, served to an outside agent over MCP."""

import asyncio
import json
import secrets
from collections.abc import Awaitable
from contextlib import aclosing, suppress
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from coprover.agent import protocol
from coprover.agent.conversation import ToolCall
from coprover.agent.journal import events
from coprover.agent.remote import Remote, stop_run
from coprover.agent.runs import ACCEPTED, RunFolder
from coprover.agent.settings import Settings
from coprover.agent.tools import TOOLS
from coprover.agent.viewer import Viewer
from coprover.lean.errors import BadInput, CoproverError

INSTRUCTIONS = (
    "These tools work on a private copy of {file}, the working file; do not edit the real one. "
    "`view_original_file` shows the challenge. Prove its targets without changing any statement, then call "
    "`submit_working_file`. Only its verdict counts. A person may be watching: their hints and edits arrive "
    "with tool results."
)
SUBMIT = "Has the working file judged by the validator, and answers with the verdict. You may go on after a rejection."


class Seat:
    """Makes each call a turn of the run, and answers with all that the run said until it wanted the next."""

    def __init__(self, run: Awaitable[RunFolder]) -> None:
        self._starting = asyncio.ensure_future(run)
        self._one_at_a_time = asyncio.Lock()
        self._viewer: Viewer | None = None

    async def call(self, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        """The answer, and whether the call failed."""
        call = ToolCall(id=f"call_{secrets.token_hex(6)}", name=name, arguments=json.dumps(arguments))
        try:
            async with self._one_at_a_time:
                return await self._take_turn(await asyncio.shield(self._starting), call)
        except CoproverError as error:
            return str(error), True

    async def leave(self) -> None:
        with suppress(CoproverError):
            await stop_run(await self._starting, protocol.Stop(why="The outside agent disconnected."))

    async def _take_turn(self, run: RunFolder, call: ToolCall) -> tuple[str, bool]:
        # From the start of the conversation, a newcomer hears every standing hint.
        viewer = self._viewer = self._viewer or Viewer(run, start=run.load().chapters[-1].offset or 1)
        # A run that has ended refuses the call, and says below how it ended.
        with suppress(BadInput):
            async with Remote(run) as remote:
                await remote.send(protocol.OutsideCall(call=call))
        said: list[str] = []
        taken, failed = False, True
        async with aclosing(viewer.updates(until_abandoned=True)) as updates:
            async for update in updates:
                match update:
                    case events.Replied():
                        taken = call in update.reply.calls
                    case events.ToolFinished() if taken:
                        said.insert(0, update.result.text)
                        failed = update.result.failed
                    case events.Said():
                        said.append(update.message.text)
                    case events.Judged() if taken and not update.verdict.accepted:
                        said.append(f"The validator's verdict: {update.verdict.outcome}. {update.verdict.reason}")
                    case protocol.Activity(kind="model") if taken and not viewer.state.pending_calls:
                        break
        if ended := viewer.state.ended:
            kept = f"\nThe proof is in {run.proof}." * (ended.outcome in ACCEPTED)
            said.append(f"The run has ended, {ended.outcome}. {ended.detail}{kept}")
        return "\n\n".join(said) or f"The engine is gone. See {run.log}.", failed


async def serve(run: Awaitable[RunFolder], file: str, settings: Settings) -> None:
    """Until the client leaves, which stops the run."""
    seat = Seat(run)

    async def list_tools(*_: object) -> types.ListToolsResult:
        specs = [TOOLS[name].spec for name in settings.offered_tools]
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=spec.name,
                    description=SUBMIT if spec.name == "submit_working_file" else spec.description,
                    input_schema=spec.parameters,
                )
                for spec in specs
            ]
        )

    async def call_tool(_: object, request: types.CallToolRequestParams) -> types.CallToolResult:
        text, failed = await seat.call(request.name, request.arguments or {})
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    server: Server[Any] = Server(
        "coprover",
        version=version("coprover"),
        instructions=INSTRUCTIONS.format(file=file),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    try:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())
    finally:
        await seat.leave()
