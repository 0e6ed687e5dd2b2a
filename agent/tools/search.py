"""Searching the libraries."""

from typing import Annotated

from pydantic import Field

from coprover.agent.tools.definition import tool
from coprover.agent.workspace.feedback import describe_hits
from coprover.agent.workspace.workbench import Workbench


@tool(group="search")
async def lean_leanexplore(bench: Workbench, query: str) -> str:
    """Finds declarations in this project's libraries, from prose, keywords, a formula or an inexact name."""
    bench.start_indexing()
    return describe_hits(await bench.session.library.explore(query, bench.imports))


@tool(group="search")
async def lean_loogle(bench: Workbench, query: str) -> str:
    """Finds the declarations that pass all of some comma-separated filters.

    A filter is a constant (`List.reverse`), a part of the name in quotes (`"comm"`), a pattern
    (`_ * (_ + _)`, `?a - ?a`), or a pattern for the conclusion (`⊢ _ ≤ _ * _`).
    """
    bench.start_indexing()
    return describe_hits(await bench.session.library.loogle(query, bench.imports))


@tool(group="search")
async def grep_mathlib(
    bench: Workbench,
    pattern: Annotated[str, Field(description="A regular expression, matched against each line.")],
    path: Annotated[
        str | None, Field(description="Only this folder, file, module or glob, such as `Data/List`.")
    ] = None,
    ignore_case: bool = False,
    context: Annotated[int, Field(ge=0, le=20, description="Lines to show around each match.")] = 0,
) -> str:
    """Searches the source text of Lean's own library and of the project's dependencies, Mathlib if it is one."""
    found = await bench.session.library.grep(pattern, ignore_case=ignore_case, path=path, context=context)
    cut = "\n[Cut: there are more. Narrow the pattern or the path.]" if found.cut else ""
    return (found.text or "No line matches.") + cut
