"""A run's tools and validator, served to an outside agent over MCP."""

from collections.abc import Awaitable
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from coprover.agent.loops.registry import Registry
from coprover.agent.mcp.bridge import Bridge
from coprover.agent.run.folder import RunFolder
from coprover.agent.settings.settings import Settings

INSTRUCTIONS = (
    "These tools work on a private copy of {file}, the working file; do not edit the real one. "
    "`view_original_file` shows the challenge. Prove its targets without changing any statement, then call "
    "`submit_working_file`. Only its verdict counts. A person may be watching: their hints and edits arrive "
    "with tool results."
)
SUBMIT = "Has the working file judged by the validator, and answers with the verdict. You may go on after a rejection."


async def serve(run: Awaitable[RunFolder], file: str, settings: Settings) -> None:
    """Until the client leaves, which stops the run."""
    bridge, toolbox = Bridge(run), Registry.of(settings).toolbox
    specs = toolbox.specs(settings)

    async def list_tools(*_: object) -> types.ListToolsResult:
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
        text, failed = await bridge.call(request.name, request.arguments or {})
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
        await bridge.leave()
