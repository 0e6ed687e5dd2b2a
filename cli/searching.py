"""One search from the shell, after waiting for the index."""

import asyncio
import sys
from pathlib import Path

from coprover.agent.sandboxing import confine, open_library
from coprover.agent.settings import Settings
from coprover.lean.header import parse_header
from coprover.lean.project import open_folder, open_project, starting_text
from coprover.lean.search.records import Results
from coprover.lean.source import read_source


async def search_libraries(query: str, file: Path | None, settings: Settings, loogle: bool, limit: int) -> Results:
    project = await asyncio.to_thread(open_project, file) if file else await asyncio.to_thread(open_folder, Path.cwd())
    imports = parse_header(starting_text(project, read_source(file).text if file else "")).imports
    library = open_library(await confine(project, settings), settings)
    try:
        library.start_indexing(imports, _show_progress)
        await library.wait_indexed()
        return await (library.loogle if loogle else library.explore)(query, imports, limit)
    finally:
        await library.close()


def _show_progress(done: int, total: int) -> None:
    if sys.stderr.isatty():
        line = f"Indexing, which happens once: {done} of {total} modules" if done < total else ""
        print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
