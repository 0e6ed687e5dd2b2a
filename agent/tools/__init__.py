"""The tools. Each is defined once, and serves the loops, the tool console and MCP alike."""

from collections.abc import Collection

from coprover.agent.conversation import ToolCall, ToolResult
from coprover.agent.settings import nearest
from coprover.agent.tools import files, proposing, scratch, search, server, web
from coprover.agent.tools.base import Tool, ToolError
from coprover.agent.workbench import Workbench
from coprover.lean.errors import BadInput
from coprover.lean.process import LeanFailure

TOOLS: dict[str, Tool] = {
    found.name: found
    for module in (files, search, scratch, server, proposing, web)
    for found in vars(module).values()
    if isinstance(found, Tool)
}


async def call_tool(bench: Workbench, call: ToolCall, enabled: Collection[str]) -> ToolResult:
    """A call that goes wrong is a result like any other."""
    bench.call_id = call.id
    try:
        if call.defect:
            raise ToolError(call.defect)
        if call.name not in enabled:
            raise ToolError(f"There is no tool `{call.name}`. {nearest(call.name, enabled)}")
        return ToolResult(call_id=call.id, name=call.name, text=await TOOLS[call.name](bench, call.arguments))
    except (ToolError, BadInput, LeanFailure) as error:
        return ToolResult(call_id=call.id, name=call.name, text=str(error), failed=True)
