from contextlib import asynccontextmanager

import pytest

from coprover.lean.search.library import Library
from tests.runs import INDEXED

may_index_the_toolchain = pytest.mark.timeout(1200)
"""The first test on a machine waits for the whole index."""


@asynccontextmanager
async def opened(lean, *arguments, **options):
    library = Library(lean, *arguments, **{"toolchain_modules": INDEXED} | options)
    try:
        yield library
    finally:
        await library.close()


def names(results):
    return [hit.name for hit in results.hits]
