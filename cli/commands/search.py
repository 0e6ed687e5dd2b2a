"""One search from the shell, after waiting for the index."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coprover.cli.shell import options as o
from coprover.cli.shell.output import say, say_json, warn

if TYPE_CHECKING:
    from coprover.agent.settings.settings import Settings
    from coprover.lean.search.records import Results

commands = typer.Typer()


# A formula may start with a minus, so this command has no short options, which would be sought among its letters.
@commands.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@o.with_settings("online_search", "sandbox")
def search(
    context: typer.Context,
    query: Annotated[list[str], typer.Argument(metavar="QUERY", help="Prose, keywords, a formula or a near name.")],
    file: Annotated[
        Path | None, typer.Option(metavar="File.lean", help="Search the libraries that this file can import.")
    ] = None,
    loogle: Annotated[bool, typer.Option("--loogle", help="Read the query as Loogle's filters.")] = False,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="How many hits.")] = 6,
    json: o.Json = False,
    yes: o.Yes = False,
    **_: object,
) -> None:
    """Search the project and its libraries. The first search waits for the index, unless it is for an exact name."""
    import asyncio

    from coprover.agent.settings.layers import load_settings
    from coprover.agent.workspace.feedback import describe_hits
    from coprover.cli.shell.downloads import offer_missing_tools

    if "-h" in query:
        say(context.get_help())
        return
    if unknown := next((word for word in query if re.fullmatch(r"--[a-z][\w=-]*|-y", word)), None):
        context.fail(f"No such option: {unknown}")
    settings = load_settings(file or Path.cwd(), o.flags(context))
    offer_missing_tools(file.parent if file else Path.cwd(), settings, yes)
    results = asyncio.run(_search(" ".join(query), file, settings, loogle, limit))
    if json:
        say_json([hit.model_dump(mode="json") for hit in results.hits])
        for notice in results.notices:
            warn(notice)
    else:
        say(describe_hits(results))


async def _search(query: str, file: Path | None, settings: "Settings", loogle: bool, limit: int) -> "Results":
    from coprover.agent.workspace.sandbox import confine, open_library
    from coprover.lean.project.project import open_folder, open_project, starting_text
    from coprover.lean.search.library import check_query
    from coprover.lean.text.header import parse_header
    from coprover.lean.text.source import read_source

    check_query(query, limit)
    project = open_project(file, warn) if file else open_folder(Path.cwd())
    imports = parse_header(starting_text(project, read_source(file).text if file else "")).imports
    library = open_library(await confine(project, settings), settings)
    try:
        is_name = not loogle and re.fullmatch(r"\w+[._][\w.'!?]+", query)
        known = (await library.nearest(query, imports)).hits if is_name else ()
        if not any(query in (hit.name, hit.replaces) for hit in known):
            library.start_indexing(imports, _Progress(), background=False)
            await library.wait_indexed()
        return await (library.loogle if loogle else library.explore)(query, imports, limit)
    finally:
        await library.close()


class _Progress:
    """A counter on a terminal, and one line elsewhere."""

    _has_spoken = False

    def __call__(self, done: int, total: int) -> None:
        line = f"Indexing, which happens once: {done:,} of {total:,} modules" if done < total else ""
        if sys.stderr.isatty():
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
        elif line and not self._has_spoken:
            warn(line)
        self._has_spoken = True
