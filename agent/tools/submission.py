"""Submitting the working file."""

from coprover.agent.journal import events
from coprover.agent.tools.definition import ToolError, tool
from coprover.agent.tools.editing import EDIT_REPLY, change
from coprover.agent.workspace.overreach import not_kept
from coprover.agent.workspace.workbench import Workbench
from coprover.lean.text import splices


@tool(group="file", limit=EDIT_REPLY, writes=True)
async def submit_working_file(bench: Workbench, reasoning: str, updated_file: str | None = None) -> str:
    """Has the file validated as it stands, or as a whole updated_file. Ends this conversation."""
    file = bench.state.file
    if updated_file and not bench.state.dialogue.call_has_edited:
        seen = file.text if bench.state.told.text is None else bench.state.told.text
        try:
            text = splices.merge(seen, file.text, updated_file.replace("\r\n", "\n"))
        except splices.Conflict:
            raise ToolError("Nothing was submitted: the person has just edited lines that you replace.") from None
        if text != file.text:
            await change(bench, splices.between(file.text, text))
    await bench.file.settled()
    if bench.state.told.reverts:
        told = (
            f" {bench.reverts('Your edit')}\n\n{await bench.report()}" if bench.state.dialogue.call_has_edited else ""
        )
        raise ToolError(f"Nothing was submitted, since the file is not as you left it.{told}", "undone")
    bench.submission = events.Submitted(by="model", reason=reasoning)
    return f"Submitted. {await not_kept(bench)}".strip() if bench.state.dialogue.call_has_edited else "Submitted."
