"""Searching the libraries."""

from pydantic import Field

from coprover.agent.feedback import describe_hits
from coprover.agent.tools.base import Arguments, tool
from coprover.agent.workbench import Workbench


class Query(Arguments):
    query: str


class Grep(Arguments):
    pattern: str = Field(description="A regular expression, matched against each line.")
    path: str | None = Field(None, description="Only this folder, file, module or glob, such as `Data/List`.")
    ignore_case: bool = False
    context: int = Field(0, ge=0, le=20, description="Lines to show around each match.")


@tool()
async def lean_leanexplore(bench: Workbench, search: Query) -> str:
    """Finds declarations in this project's libraries, from prose, keywords, a formula or an inexact name."""
    bench.start_indexing()
    return describe_hits(await bench.session.library.explore(search.query, bench.imports))


@tool()
async def lean_loogle(bench: Workbench, search: Query) -> str:
    """Finds the declarations that pass all of some comma-separated filters.

    A filter is a constant (`List.reverse`), a part of the name in quotes (`"comm"`), a pattern
    (`_ * (_ + _)`, `?a - ?a`), or a pattern for the conclusion (`⊢ _ ≤ _ * _`).
    """
    bench.start_indexing()
    return describe_hits(await bench.session.library.loogle(search.query, bench.imports))


@tool()
async def grep_mathlib(bench: Workbench, grep: Grep) -> str:
    """Searches the source text of Lean's own library and of the project's dependencies, Mathlib if it is one."""
    found = await bench.session.library.grep(
        grep.pattern, ignore_case=grep.ignore_case, path=grep.path, context=grep.context
    )
    return (found.text or "No line matches.") + "\n[Cut: there are more. Narrow the pattern or the path.]" * found.cut
