"""Viewing the working file and the challenge."""

from coprover.agent.text.excerpts import VIEW_BYTES, page
from coprover.agent.tools.definition import FirstLine, Line, tool
from coprover.agent.workspace import feedback
from coprover.agent.workspace.workbench import Workbench


@tool(group="file", limit=VIEW_BYTES)
async def view_working_file(bench: Workbench, offset: FirstLine = 1, limit: Line | None = None) -> str:
    """Numbered lines, from line `offset`."""
    return page(bench.file.text, max(offset, 1), limit)


@tool(group="file", limit=VIEW_BYTES)
async def view_original_file(bench: Workbench, offset: FirstLine = 1, limit: Line | None = None) -> str:
    """The challenge as it was given."""
    start = bench.state.start
    report = feedback.render(start.challenge.text, start.first_check, bench.assist, limit=6_000) if offset <= 1 else ""
    lines = page(start.challenge.text, max(offset, 1), limit, VIEW_BYTES - len(report.encode()))
    return f"{lines}\n\n{report}".rstrip()
