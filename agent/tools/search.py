"""Searching the libraries."""

from coprover.agent.tools.definition import tool
from coprover.agent.workspace.feedback import describe_hits
from coprover.agent.workspace.workbench import Workbench


@tool(group="search")
async def lean_leanexplore(bench: Workbench, query: str) -> str:
    """Finds lemmas from prose, a formula or an inexact name."""
    bench.start_indexing()
    return describe_hits(await bench.session.library.explore(query, bench.imports, opened=await bench.opened()))


@tool(group="search")
async def lean_loogle(bench: Workbench, query: str) -> str:
    """Finds lemmas that pass all filters, as in: List.map, "name_part", ?a - ?a, |- _ < _"""
    bench.start_indexing()
    return describe_hits(await bench.session.library.loogle(query, bench.imports, opened=await bench.opened()))


@tool(group="search")
async def grep_mathlib(
    bench: Workbench, pattern: str, path: str | None = None, ignore_case: bool = False, context: int = 0
) -> str:
    """Regex search of project and library sources."""
    bench.start_indexing()
    library = bench.session.library
    found = await library.grep(pattern, bench.imports, ignore_case=ignore_case, path=path, context=context)
    cut = "\n[Cut: there are more. Narrow the pattern or the path.]" if found.cut else ""
    return "\n".join([(found.text or "No line matches.") + cut, *found.notices])
