import asyncio
from contextlib import closing

import pytest

from coprover.lean.process import open_lean
from coprover.lean.project import open_folder
from coprover.lean.search.catalog import Catalog
from coprover.lean.search.searcher import Searcher
from coprover.lean.search.shelves import find_shelves
from coprover.lean.toolchain import cache_folder
from tests.lean.search.libraries import opened
from tests.runs import INDEXED


@pytest.fixture(scope="session")
def toolchain(tmp_path_factory):
    """Lean for a lone file, with `INDEXED` indexed in the user's cache."""

    async def index():
        lean = await open_lean(open_folder(tmp_path_factory.mktemp("lone")))
        async with opened(lean) as library:
            await library.wait_indexed()
        return lean

    return asyncio.run(index())


@pytest.fixture(scope="session")
def searcher(toolchain):
    project = toolchain.project
    with closing(Catalog(project, find_shelves(project, cache_folder() / "search", INDEXED))) as catalog:
        yield Searcher(catalog)
