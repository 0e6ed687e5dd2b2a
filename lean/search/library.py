"""The library as a run sees it: indexed in the background, and searched without blocking the event loop."""

import asyncio
import importlib
import pickle
import re
import sqlite3
import sys
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import psutil

from coprover.lean.errors import EnvironmentFault
from coprover.lean.process.process import Lean
from coprover.lean.project.toolchain import cache_folder
from coprover.lean.sandbox.access import Access
from coprover.lean.search.catalog import Catalog
from coprover.lean.search.grep import declaring_tactic, describe, grep
from coprover.lean.search.index_order import Order
from coprover.lean.search.records import BadQuery, Hit, Matches, OnlineSearch, Results, TacticModule
from coprover.lean.search.shelves import find_shelves
from coprover.lean.search.sources import Source, list_sources
from coprover.lean.search.words import LOCAL_NAME
from coprover.lean.text.lexer import NAME

if TYPE_CHECKING:
    from coprover.lean.search.online import Online
    from coprover.lean.search.preview import Preview
    from coprover.lean.search.searcher import Searcher

T = TypeVar("T")

POLL_SECONDS = 0.5
MAX_QUERY = 1000
MAX_HITS = 100


class Library:
    def __init__(
        self,
        lean: Lean,
        online: OnlineSearch | None = None,
        *,
        folder: Path | None = None,
        toolchain_modules: Sequence[str] = ("Init",),
    ) -> None:
        """`folder` holds the indexes. Of the toolchain, `toolchain_modules` and the modules below them are searched."""
        self._lean = lean
        self._endpoints = online
        self._folder = (folder or cache_folder() / "search").absolute()
        self._toolchain_modules = toolchain_modules
        self._thread = ThreadPoolExecutor(1, "search")
        self._indexing: asyncio.Task[None] | None = None
        self._fault: str | None = None
        self._searcher: Searcher | None = None
        self._preview: Preview | None = None

    def start_indexing(
        self, imports: Sequence[str], progress: Callable[[int, int], None] = lambda *_: None, *, background: bool = True
    ) -> None:
        """Returns at once. `progress` is told the modules done and the modules in all, on the event loop.

        In the `background` it has the lowest priority, and hardly moves on a busy machine.
        """
        if self._indexing is None or self._indexing.done():
            self._indexing = asyncio.create_task(self._index(tuple(imports), progress, background))

    async def wait_indexed(self) -> None:
        """Waits for the index. Raises `EnvironmentFault` if indexing stopped short."""
        if self._indexing is None:
            self.start_indexing((), background=False)
        assert self._indexing
        await asyncio.shield(self._indexing)
        if self._fault:
            raise EnvironmentFault(self._fault)

    async def explore(
        self, query: str, imports: Sequence[str], limit: int = 6, *, opened: Sequence[str] = ()
    ) -> Results:
        """Takes prose, keywords, a formula or a name that is nearly right. `opened` are the open namespaces."""
        check_query(query, limit)
        is_word = query.isalpha() and query.islower()
        previewed = [] if is_word else await self._previewed(query, imports, limit, opened)
        local = await self._search(lambda searcher: searcher.explore(query, imports, limit, opened, previewed))
        return await self._add_online(local, query, imports, limit, loogle=False)

    async def loogle(
        self, query: str, imports: Sequence[str], limit: int = 6, *, opened: Sequence[str] = ()
    ) -> Results:
        check_query(query, limit, '`List.map, "length"` or `⊢ _ + _ ≤ _`')
        previewed = await self._previewed(query, imports, limit, opened)
        local = await self._search(lambda searcher: searcher.loogle(query, imports, limit, opened, previewed))
        return await self._add_online(local, query, imports, limit, loogle=True)

    async def nearest(
        self, name: str, imports: Sequence[str], limit: int = 3, *, opened: Sequence[str] = (), own: Sequence[str] = ()
    ) -> Results:
        """Real names close to one that Lean does not know, often none. Those of the file's `own` come first.

        It never asks a service, and never refuses a name.
        """
        name = name[:MAX_QUERY]
        previewed = await self._previewed(name, imports, limit, opened)
        return await self._search(lambda searcher: searcher.nearest(name, imports, limit, opened, previewed, own))

    async def grep(
        self,
        pattern: str,
        imports: Sequence[str] = (),
        *,
        ignore_case: bool = False,
        path: str | None = None,
        context: int = 0,
        limit: int = 50,
    ) -> Matches:
        """The lines that match a Python regular expression. `limit` counts all lines shown."""
        check_query(pattern, 1, "`theorem \\w+_comm`")
        sources, visible = await self._in_thread(lambda: self._sources(imports))
        lines = await grep(sources, pattern, ignore_case, path, context, limit := max(limit, 1))

        def answer() -> Matches:
            matches, (done, total) = (
                describe(lines, limit, lambda m: self._advice(m, visible)),
                self._catalog.progress(),
            )
            notices = [_partial(done, total, "generated declarations")] if done < total else []
            return matches.model_copy(update={"notices": tuple(notices)})

        return await self._in_thread(answer)

    async def tactic_module(self, word: str, imports: Sequence[str]) -> TacticModule | None:
        """The module that has the tactic that starts with `word`. It reads the sources, and needs no index."""
        sources, visible = await self._in_thread(lambda: self._sources(imports))
        try:
            source = await declaring_tactic(sources, word)
        except (BadQuery, EnvironmentFault):
            return None

        def answer(module: str, built: bool) -> TacticModule:
            # `Tactic.NormNum.Core` declares `norm_num`, and `Tactic.NormNum` adds what it can do. Likewise `Aesop`.
            parent, top = module.rpartition(".")[0], module.partition(".")[0]
            whole = top if top.lower() == word.rstrip("?!") else parent if ".Tactic." in parent else module
            if module not in visible and module in self._catalog.in_import_order([whole]):
                module = whole
            advice = self._advice(module, visible)
            return TacticModule(module=module, built=built, imported=not advice, advice=advice)

        return source and await self._in_thread(lambda: answer(source.module, source.built))

    def _sources(self, imports: Sequence[str]) -> tuple[list[Source], set[str]]:
        """The sources, with the imported first and the unbuilt last, and the imported modules."""
        self._catalog.refresh()
        listed, visible = (
            list_sources(self._lean.project, Access.to(self._lean.project)),
            self._catalog.visible(imports),
        )
        sources = (source._replace(indexed=self._catalog.place(source.module)) for source in listed)
        return sorted(sources, key=lambda source: (not source.built, source.module not in visible)), visible

    def _advice(self, module: str, visible: set[str]) -> str:
        return "" if module in visible else self._catalog.advice(module)

    async def _previewed(self, query: str, imports: Sequence[str], limit: int, opened: Sequence[str]) -> list[Hit]:
        """If the query is a name, the close ones in the imported modules that the index has not reached."""
        if not re.fullmatch(NAME, name := query.strip(" `")) or LOCAL_NAME.fullmatch(name):
            return []

        def look() -> tuple[list[str], "type[Preview]"]:
            from coprover.lean.search.preview import Preview

            self._catalog.refresh()
            return self._catalog.awaited(imports), Preview

        awaited, start = await self._in_thread(look)
        if self._preview and not (awaited and self._preview.modules.issuperset(awaited)):
            await self._end_preview()
        if not awaited:
            return []
        self._preview = self._preview or start(self._lean, awaited)
        return await self._preview.near(name, opened, limit)

    async def _end_preview(self) -> None:
        preview, self._preview = self._preview, None
        if preview:
            await preview.close()

    async def close(self) -> None:
        if self._indexing:
            self._indexing.cancel()
            await asyncio.wait([self._indexing])
        await self._end_preview()
        if "_online" in vars(self):
            await vars(self).pop("_online").close()
        with suppress(RuntimeError):  # Closed before.
            await self._in_thread(self._forget)
        self._thread.shutdown(wait=False)

    def _forget(self) -> None:
        self._searcher = None
        if "_catalog" in vars(self):
            vars(self).pop("_catalog").close()

    @cached_property
    def _catalog(self) -> Catalog:
        project = self._lean.project
        return Catalog(project, find_shelves(project, self._folder, self._toolchain_modules))

    @cached_property
    def _online(self) -> "Online":
        from coprover.lean.search.online import Online

        assert self._endpoints
        return Online(self._endpoints)

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    def _current_searcher(self) -> "Searcher":
        # A run that never searches never pays for importing numpy.
        from coprover.lean.search.searcher import Searcher

        self._catalog.refresh()
        if self._searcher is None or self._searcher.generation != self._catalog.generation:
            self._searcher = Searcher(self._catalog)
        return self._searcher

    async def _search(self, ask: Callable[["Searcher"], Results]) -> Results:
        def answer() -> Results:
            try:
                searcher = self._current_searcher()
                results = ask(searcher)
            except sqlite3.Error as error:
                self._forget()
                return Results(notices=(f"Search is unavailable: {error}. Delete {self._folder} to index again.",))
            notices = []
            if searcher.done < searcher.total:
                notices.append(f"{_partial(searcher.done, searcher.total, 'hits')} {self._fault or ''}".strip())
            if failed := searcher.failed:
                notices.append(f"Lean could not read {len(failed)} of the built modules, such as {failed[0]}.")
            return results.model_copy(update={"notices": (*notices, *results.notices)})

        return await self._in_thread(answer)

    async def _add_online(
        self, local: Results, query: str, imports: Sequence[str], limit: int, loogle: bool
    ) -> Results:
        if self._endpoints is None:
            return local
        online = await self._in_thread(lambda: self._online)
        answers = await online.ask(query, loogle=loogle)
        return await self._in_thread(lambda: self._current_searcher().merge(local, answers, imports, limit))

    async def _index(self, imports: Sequence[str], progress: Callable[[int, int], None], background: bool) -> None:
        reported = None

        def count() -> tuple[int, int]:
            self._catalog.refresh()
            return self._catalog.progress()

        async def is_complete() -> bool:
            nonlocal reported
            done, total = await self._in_thread(count)
            if reported != (done, total):
                reported = (done, total)
                progress(done, total)
            return done == total

        try:
            while not await is_complete():
                filelock = await self._in_thread(lambda: importlib.import_module("filelock"))
                self._folder.mkdir(parents=True, exist_ok=True)
                try:
                    with filelock.FileLock(self._folder / "indexer.lock", blocking=False):
                        complaint = await self._run_indexer(imports, background, is_complete)
                except filelock.Timeout:  # Another process is indexing, perhaps the very modules that are needed here.
                    await asyncio.sleep(POLL_SECONDS)
                else:
                    if not await is_complete():
                        raise EnvironmentFault(complaint or "the indexer was ended")
            self._fault = None
            await self._end_preview()
        except (EnvironmentFault, OSError) as error:
            advice = f"Check that {self._folder} is writable and has room, and run `coprover doctor`."
            self._fault = f"Indexing stopped: {str(error).rstrip('.')}. {advice}"

    async def _run_indexer(
        self, imports: Sequence[str], background: bool, report: Callable[[], Awaitable[object]]
    ) -> str:
        """What the indexer said of a failure."""
        lean, shelves = self._lean, [stock.shelf for stock in self._catalog.stocks]
        order = Order(
            lean.project, type(lean.sandbox), lean.sandbox.access, lean.memory_limit, shelves, imports, background
        )
        command = sys.executable, "-P", "-m", "coprover.lean.search.indexer"
        pipe, nowhere = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
        indexer = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=nowhere, stderr=pipe, process_group=0
        )
        assert indexer.stdin
        assert indexer.stderr
        complaint = asyncio.create_task(indexer.stderr.read())
        try:
            indexer.stdin.write(pickle.dumps(order))
            while not (await asyncio.wait([complaint], timeout=POLL_SECONDS))[0]:
                await report()
            return complaint.result().decode(errors="replace").strip()[-600:]
        finally:
            complaint.cancel()
            family = []
            with suppress(psutil.Error):
                if indexer.returncode is None:
                    process = psutil.Process(indexer.pid)
                    family = process.children(recursive=True)
                    process.kill()  # asyncio's own `kill` may reap it first, and then warns of an unknown child.
            indexer.stdin.close()
            await indexer.wait()
            await asyncio.to_thread(psutil.wait_procs, family, 2)


def _partial(done: int, total: int, what: str) -> str:
    return f"The index is partial ({done:,} of {total:,} modules), so {what} may be missing."


def check_query(query: str, limit: int, examples: str = "`a * b = b * a` or `reversing a list twice`") -> None:
    if not query.strip():
        raise BadQuery(f"The query is empty. Try one like {examples}.")
    if len(query) > MAX_QUERY:
        raise BadQuery(f"The query is longer than the limit of {MAX_QUERY:,} characters. Ask for one fact at a time.")
    if re.search(r"[\ud800-\udfff]", query):
        raise BadQuery("The query is not valid Unicode. Set the terminal to UTF-8.")
    if not 1 <= limit <= MAX_HITS:
        raise BadQuery(f"The number of hits must be from 1 to {MAX_HITS}.")
