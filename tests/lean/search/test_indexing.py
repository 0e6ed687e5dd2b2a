import asyncio
import os
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import psutil
import pytest

from coprover.agent.settings.settings import Settings
from coprover.lean.errors import EnvironmentFault
from coprover.lean.process.process import open_lean
from coprover.lean.project.project import open_folder
from coprover.lean.search.catalog import Catalog
from coprover.lean.search.indexer import plan
from coprover.lean.search.shelves import find_shelves
from tests.lean.search.libraries import names, opened
from tests.projects import commit, lake, lake_project, write
from tests.runs import eventually

GCD = ("Init.Data.Nat.Gcd",)
HOST = """
import asyncio, pathlib
from coprover.lean.process.process import open_lean
from coprover.lean.project.project import open_folder
from coprover.lean.search.library import Library

async def main():
    lean = await open_lean(open_folder(pathlib.Path.cwd()))
    library = Library(lean, folder=pathlib.Path("index"), toolchain_modules=("Init", "Std"))
    library.start_indexing((), lambda done, _: print(done, flush=True), background=False)
    await library.wait_indexed()

asyncio.run(main())
"""


def running(processes):
    found = []
    for process in processes:
        with suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def started(argument):
    """This process's descendants that have `argument`."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            found += [process] * (argument in process.cmdline())
    return found


def rows(folder, query):
    (file,) = folder.glob("*.sqlite")
    with closing(sqlite3.connect(file)) as database:
        return database.execute(query).fetchall()


@pytest.mark.slow
async def test_a_killed_indexer_leaves_no_process_and_is_resumed(lean, tmp_path):
    folder = tmp_path / "index"
    with subprocess.Popen([sys.executable, "-c", HOST], cwd=tmp_path, stdout=subprocess.PIPE) as host:  # noqa: ASYNC220
        try:
            assert any(map(int, host.stdout))
            family = psutil.Process(host.pid).children(recursive=True)
        finally:
            host.kill()
    assert len(family) >= 2
    eventually(lambda: not running(family), "the indexer's end")
    kept = rows(folder, "SELECT name, first, size FROM modules")

    reports = asyncio.Queue()
    async with opened(lean, folder=folder) as library:
        results = await library.explore("Nat.add_comm", [])
        assert f"The index is partial ({len(kept)} of " in results.notices[0]
        assert names(await library.loogle("Std.HashMap.insert", [])) == []
        library.start_indexing((), lambda done, _: reports.put_nowait(done), background=False)
        assert await reports.get() == len(kept) < await reports.get()
        family = started("coprover.lean.search.indexer") + started("Declarations.lean")
    assert family
    eventually(lambda: not running(family), "the indexer's end")
    assert set(kept) < set(rows(folder, "SELECT name, first, size FROM modules"))
    assert rows(folder, "SELECT name FROM declarations GROUP BY name, module HAVING count(*) > 1") == []


async def test_background_indexing_has_the_lowest_priority_and_blocks_no_search(lean, tmp_path):
    async with opened(lean, folder=tmp_path / "index") as library:
        library.start_indexing(())
        assert "The index is partial" in (await library.explore("sum", [])).notices[0]
        await asyncio.to_thread(
            eventually, lambda: [p for p in started("coprover.lean.search.indexer") if p.nice() == 19]
        )


async def test_one_indexer_serves_all_and_none_starts_once_it_is_cached(lean, tmp_path, monkeypatch):
    commands, start = [], asyncio.create_subprocess_exec

    def counted(*command, **options):
        commands.append(command)
        return start(*command, **options)

    async def search():
        async with opened(lean, folder=tmp_path, toolchain_modules=GCD) as library:
            await library.wait_indexed()
            return names(await library.explore("gcd is commutative", [], 1))

    monkeypatch.setattr(asyncio, "create_subprocess_exec", counted)
    abandoned, recent = write(tmp_path, {"old.sqlite": "", "new.sqlite": ""}) / "old.sqlite", tmp_path / "new.sqlite"
    os.utime(abandoned, (0, 0))
    assert [*await asyncio.gather(search(), search(), search()), await search()] == [["Nat.gcd_comm"]] * 4
    assert len(commands) == 1
    assert (abandoned.exists(), recent.exists()) == (False, True)


def test_the_imports_come_first_and_internals_last(tmp_path):
    project = open_folder(tmp_path)
    catalog = Catalog(project, find_shelves(project, tmp_path, Settings().index_modules))
    order = [module for _, modules in plan(catalog, ["Std.Data.HashSet.Lemmas"]) for module in modules]
    assert len(order) == len(set(order)) == catalog.progress()[1]
    marks = ["Init.Prelude", "Std.Data.HashSet.Lemmas", "Std.Data.ExtHashMap.Basic", "Lean.Expr"]
    assert sorted(marks, key=order.index) == marks


@pytest.mark.slow
async def test_a_damaged_index_is_made_again_and_a_rebuilt_module_is_read_again(tmp_path):
    files = {"Demo.lean": "import Demo.Basic\ndef before := 1\n", "Demo/Basic.lean": "def basic := 1\n"}
    root = lake_project(tmp_path / "demo", files)
    lean = await open_lean(open_folder(root))

    async def search():
        reports = []
        async with opened(lean, folder=tmp_path, toolchain_modules=()) as library:
            library.start_indexing((), lambda *report: reports.append(report), background=False)
            await library.wait_indexed()
            return reports[0], sorted(names(await library.loogle("⊢ _", [])))

    find_shelves(lean.project, tmp_path, ())[-1].database.write_text("not a database" * 100)
    assert await search() == ((0, 2), ["basic", "before"])
    lake(write(root, {"Demo.lean": "import Demo.Basic\ndef after := 1\n"}), "build")
    assert await search() == ((1, 2), ["after", "basic"])


async def test_imported_names_are_known_before_they_are_indexed(lean, tmp_path):
    async with opened(lean, folder=tmp_path, toolchain_modules=("Init.Data.Nat",)) as library:
        assert ((await library.nearest("hxy", [])).hits, started("preview")) == ((), [])
        near = await library.nearest("Nat.gcd_com", [])
        assert [hit.signature for hit in near.hits] == ["Nat.gcd_comm (m n : Nat) : m.gcd n = n.gcd m"]
        assert "The index is partial (0 of " in near.notices[0]
        assert names(await library.loogle("gcd_assoc", [], opened=["Nat"])) == ["Nat.gcd_assoc"]
        (hit,) = (await library.explore("Nat.lt.base", [], 1)).hits
        assert (hit.name, hit.replaces) == ("Nat.lt_add_one", "Nat.lt.base")
        family = started("preview")
    assert family
    eventually(lambda: not running(family), "the preview's end")


@pytest.mark.long
async def test_after_a_bump_only_changed_modules_are_indexed_again(tmp_path):
    def theorems(prefix, count):
        return "".join(f"theorem {prefix}{n} : {n} = {n} := rfl\n" for n in range(count))

    async def bump(version, files):
        """Each name with its number in the new version's index, and the hits for all of them."""
        pinned = commit(lake_project(tmp_path / f"{version}/shapes", files, library="Shapes", build=False))
        root = lake_project(tmp_path / f"{version}/demo", {"Demo.lean": "import Shapes\n"}, requires=[pinned])
        lean = await open_lean(open_folder(root))
        async with opened(lean, folder=tmp_path / "index", toolchain_modules=()) as library:
            await library.wait_indexed()
            hits = (await library.loogle("⊢ _ = _", [], 100)).hits
        with closing(sqlite3.connect(find_shelves(lean.project, tmp_path / "index", ())[1].database)) as database:
            return database.execute("SELECT name FROM declarations ORDER BY id").fetchall(), sorted(
                hit.signature for hit in hits
            )

    files = {
        "Shapes.lean": "import Shapes.Kept\ntheorem changed : 0 = 0 := rfl\n",
        "Shapes/Kept.lean": theorems("kept", 3),
    }
    first, _ = await bump(1, files)
    files["Shapes/Kept.lean"] = files["Shapes/Kept.lean"].replace("rfl", "by decide")
    files["Shapes.lean"] = files["Shapes.lean"].replace("0", "1")
    second, found = await bump(2, files)
    assert second == [*first, ("changed",)]
    assert found == ["changed : 1 = 1", "kept0 : 0 = 0", "kept1 : 1 = 1", "kept2 : 2 = 2"]
    third, found = await bump(3, files | {"Shapes/Kept.lean": theorems("new", 1)})
    assert (third, found) == ([("changed",), ("new0",)], ["changed : 1 = 1", "new0 : 0 = 0"])


async def test_a_cache_that_cannot_be_written_is_reported(lean, tmp_path):
    async with opened(lean, folder=write(tmp_path, {"file": ""}) / "file/index", toolchain_modules=GCD) as library:
        with pytest.raises(EnvironmentFault, match=r"Indexing stopped.*writable"):
            await library.wait_indexed()
        library.start_indexing(())
        assert "Indexing stopped" in (await library.explore("gcd", [])).notices[0]
