"""Reading the sources of the project and of its libraries."""

import asyncio
from pathlib import Path

from rapidfuzz import fuzz, process

from coprover.agent.text.excerpts import page
from coprover.agent.tools.definition import FirstLine, Line, ToolError, tool
from coprover.agent.workspace.workbench import Workbench
from coprover.lean.project.project import Project
from coprover.lean.sandbox.access import Access
from coprover.lean.search.sources import Source, list_sources
from coprover.lean.text.source import read_source

LIMIT = 16_000
MAX_PATH_CHARACTERS = 1_000


@tool(group="search", limit=LIMIT, assist="project")
async def read_project_file(bench: Workbench, path: str, offset: FirstLine = 1, limit: Line | None = None) -> str:
    """A Lean file or module of the project or a library. Of a folder, its files."""
    project, wanted = bench.session.lean.project, path[:MAX_PATH_CHARACTERS].strip().removeprefix("./").rstrip("/")
    if wanted == project.module or f"/{project.file}".endswith(f"/{wanted}"):
        raise ToolError("That is the file of the challenge. `view_working_file` shows it.")
    return page(await asyncio.to_thread(_text_at, project, wanted), max(offset, 1), limit, LIMIT)


def _text_at(project: Project, wanted: str) -> str:
    """Only what is listed can be read, so no path leads elsewhere."""
    sources = list_sources(project, Access.to(project), with_dependants=True)
    if source := next((each for each in sources if _is_named(each, wanted)), None):
        return read_source(Path(source.path)).text
    if wanted in ("", ".") and project.own:
        inside = [
            each.name for each in sources if (found := project.find(each.module)) and found.package == project.own
        ]
    else:
        inside = [each.name for each in sources if f"/{wanted}/" in f"/{each.name}"]
    if inside:
        return "\n".join(inside)
    close = process.extract(wanted, [each.name for each in sources], scorer=fuzz.ratio, limit=3, score_cutoff=70)
    nearest = f" The nearest: {', '.join(name for name, _, _ in close)}." if close else ""
    raise ToolError(f"No Lean source that you may read is called `{wanted}`.{nearest}")


def _is_named(source: Source, wanted: str) -> bool:
    return wanted == source.module or (wanted.endswith(".lean") and f"/{source.path}".endswith(f"/{wanted}"))
