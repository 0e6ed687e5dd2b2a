from contextlib import closing

import pytest

from coprover.lean.project.toolchain import cache_folder
from coprover.lean.search.catalog import Catalog
from coprover.lean.search.searcher import Searcher
from coprover.lean.search.shelves import find_shelves
from tests.runs import INDEXED


@pytest.fixture(scope="session")
def searcher(toolchain):
    project = toolchain.project
    with closing(Catalog(project, find_shelves(project, cache_folder() / "search", INDEXED))) as catalog:
        yield Searcher(catalog)
