"""What the search index costs as it grows, how soon names work without it, and what a new version costs.

python -m benchmarks.search_index File.lean [--name NAME]

The file is in a built project, and imports NAME. The index is made in a temporary folder, which takes minutes.
"""

import argparse
import asyncio
import os
import sqlite3
import tempfile
import time
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

import psutil

from coprover.agent.settings.settings import Settings
from coprover.lean.process.process import open_lean
from coprover.lean.project.project import open_project
from coprover.lean.search.library import Library

STEP = 20_000


def declarations(folder):
    count = 0
    for file in folder.glob("*.sqlite"):
        with closing(sqlite3.connect(file)) as index, suppress(sqlite3.Error):
            count += index.execute("SELECT coalesce(max(id) + 1, 0) FROM declarations").fetchone()[0]
    return count


def megabytes(folder):
    return sum(file.stat().st_size for file in folder.glob("*.sqlite")) / 1e6


class Usage:
    """The CPU time of all that this process starts, from looking often, and the indexer's memory."""

    def __init__(self):
        self._seconds, self.indexer_megabytes = {}, 0

    def look(self):
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                self._seconds[child.pid] = sum(child.cpu_times()[:2])
                if "coprover.lean.search.indexer" in child.cmdline():
                    self.indexer_megabytes = child.memory_info().rss / 1e6
        return sum(self._seconds.values())


async def watch_loop(delays):
    """Records the CPU that the event loop's thread spends between two of its turns."""
    while True:
        before = time.thread_time()
        await asyncio.sleep(0.01)
        delays.append(time.thread_time() - before)


@asynccontextmanager
async def indexing(lean, folder, background=False):
    library = Library(lean, folder=folder, toolchain_modules=Settings().index_modules)
    library.start_indexing(lean.project.imports, background=background)
    try:
        yield library
    finally:
        await library.close()


async def timed(label, question):
    start = time.monotonic()
    answer = await question
    print(f"{label}: {time.monotonic() - start:.2f} s")
    return answer


async def first_answers(lean, name, folder):
    imports, delays = lean.project.imports, []
    async with indexing(lean, folder, background=True) as library:
        watcher = asyncio.create_task(watch_loop(delays))
        for label in ("The first nearest name, with no index", "The second"):
            assert (await timed(label, library.nearest(name[:-1], imports))).hits[0].name == name
        await library.explore("the sum of two even numbers is even", imports)
        await timed("Grep", library.grep("theorem no_such_name", imports))
        await timed("A tactic that no module has", library.tactic_module("no_such_tactic", imports))
        watcher.cancel()
    print(f"The event loop was held for {1000 * max(delays):.0f} ms at most. Load average: {os.getloadavg()[0]:.1f}")


async def index(lean, folder):
    usage, shown, start = Usage(), declarations(folder), time.monotonic()
    async with indexing(lean, folder) as library:
        finished = asyncio.create_task(library.wait_indexed())
        while not finished.done():
            await asyncio.wait([finished], timeout=0.5)
            seconds = usage.look()
            if (count := declarations(folder)) >= shown + STEP or finished.done():
                shown, memory = count, usage.indexer_megabytes
                print(
                    f"  {count:7,} declarations: {seconds:3.0f} s of CPU, {megabytes(folder):3.0f} MB on disk, ", end=""
                )
                print(f"{memory:3.0f} MB in the indexer, after {time.monotonic() - start:.0f} s")
        finished.result()


async def measure(file, name, folder):
    lean = await open_lean(open_project(file))
    await first_answers(lean, name, folder / "first")
    print("The index:")
    await index(lean, folder)
    # This is how the index of a new version starts.
    for file in folder.glob("*.sqlite"):
        with closing(sqlite3.connect(file)) as database, database:
            database.execute("UPDATE modules SET stamp = 'unconfirmed'")
    print("A new version of every package, with the same statements:")
    await index(lean, folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--name", default="Nat.gcd_comm")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(options.file, options.name, Path(folder)))


if __name__ == "__main__":
    main()
