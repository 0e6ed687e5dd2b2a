"""The indexing process. It reads a pickled `Order`, and ends as soon as its input is closed."""

import asyncio
import gc
import json
import os
import pickle
import sqlite3
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from coprover.lean.errors import EnvironmentFault
from coprover.lean.process.process import Lean, LeanFailure
from coprover.lean.sandbox.base import Unavailable
from coprover.lean.search.catalog import Catalog, Stock
from coprover.lean.search.entries import entry
from coprover.lean.search.index_order import Order
from coprover.lean.search.shelves import Shelf
from coprover.lean.search.store import IndexedModule, IndexedModules, Store
from coprover.lean.search.words import is_internal

MAX_THREADS = 4
MAX_CRASHES = 50
FIRST_SAVE_SECONDS = 0.1
"""Doubled at each save: a short run keeps what it did, and a long one writes few batches."""
LONGEST_SAVE_SECONDS = 15.0
SILENCE_SECONDS = 1800
UNUSED_SECONDS = 90 * 24 * 3600
"""Every update of a package leaves an index behind."""
_MARK = b"coprover "


class Writer:
    """Adds modules to one shelf's index."""

    def __init__(self, shelf: Shelf) -> None:
        self.shelf = shelf
        self._store = Store(shelf.database, write=True)
        self._numbers = self._store.numbers()
        self._batch = IndexedModules(self._store.size())
        self._patience, self._saved = FIRST_SAVE_SECONDS, time.monotonic()

    def add(self, module: str, printed: list[Any] | None) -> None:
        """Indexes a module. `printed` is None for a module that Lean cannot read."""
        batch, first = self._batch, self._batch.end
        for declaration in printed or ():
            self._numbers[declaration[0]] = batch.end
            batch.add(*entry(module, declaration))
        for name, uses, _ in self.shelf.references(module):
            if uses and name in self._numbers:
                batch.uses[self._numbers[name]] += uses
        stamp, imports = self.shelf.stamps[module], self.shelf.imports(module)
        failed_at = time.time() if printed is None else 0
        batch.modules[module] = IndexedModule(stamp, imports, first, batch.end - first, failed_at)
        if time.monotonic() - self._saved > self._patience:
            self._save()
            self._patience = min(2 * self._patience, LONGEST_SAVE_SECONDS)

    def close(self) -> None:
        with closing(self._store):
            self._save()

    def _save(self) -> None:
        if self._batch.modules:
            self._store.append(self._batch)
        self._batch, self._saved = IndexedModules(self._batch.end), time.monotonic()


def plan(catalog: Catalog, imports: Sequence[str]) -> list[tuple[Shelf, list[str]]]:
    """What the challenge imports comes first, and internals last.

    Each package is read without the packages that depend on it, so that its index holds none of their notation.
    """
    imported = set(catalog.in_import_order(["Init", *imports]))
    jobs: dict[tuple[int, int], list[str]] = {}
    for position, stock in enumerate(catalog.stocks):
        missing = catalog.missing(stock)
        for module in catalog.in_import_order(sorted(missing)):
            if module in missing:
                urgency = 2 if is_internal(module) else 0 if module in imported else 1
                jobs.setdefault((urgency, position), []).append(module)
    return [(catalog.stocks[position].shelf, modules) for (_, position), modules in sorted(jobs.items())]


async def read_modules(lean: Lean, writer: Writer, modules: Sequence[str], background: bool) -> tuple[str, int]:
    """The last stage that `Declarations.lean` reached, and how many of the modules it printed."""
    threads = str(min(MAX_THREADS, os.cpu_count() or 1))
    program = Path(__file__).with_name("Declarations.lean").read_text(encoding="utf-8")
    files = {"Declarations.lean": program, "modules.txt": "\n".join(modules)}
    # A pinned library has no open theorems, and looking for them would read every proof from disk.
    proofs = "check" if writer.shelf.can_change else "trust"
    stage, done, other = "", 0, b""
    arguments = f"--threads={threads}", "--run", "Declarations.lean", threads, proofs
    async with await lean.spawn(*arguments, files=files, background=background) as process:
        complaints = asyncio.create_task(process.stderr.read())
        with suppress(TimeoutError, ValueError):
            while line := await asyncio.wait_for(process.stdout.readline(), SILENCE_SECONDS):
                if not line.startswith(_MARK):
                    other = (other + line)[:500]
                elif isinstance(message := json.loads(line[len(_MARK) :]), str):
                    stage = message
                else:
                    writer.add(modules[done], message)
                    done += 1
        process.kill()
        if not stage:
            await process.wait()
            said = (other + await complaints).decode(errors="replace").strip()[:500]
            raise EnvironmentFault(f"Lean could not import {modules[0]} and the modules after it. {said}".strip())
    return stage, done


async def index_modules(lean: Lean, writer: Writer, modules: list[str], background: bool) -> None:
    groups, crashes = [modules], 0
    while groups:
        group = groups.pop()
        stage, done = await read_modules(lean, writer, group, background)
        rest = group[done:]
        crashes += bool(rest) and stage == "imported"
        if crashes > MAX_CRASHES:
            raise EnvironmentFault(f"Lean keeps dying, last on {rest[0]}. It may be short of memory.")
        if len(group) == 1 and rest:
            writer.add(group[0], None)
        elif rest:
            # Modules that declare the same name cannot be imported together. After a crash, the next goes alone.
            cut = len(rest) // 2 if stage == "refused" else 1
            groups += [part for part in (rest[cut:], rest[:cut]) if part]


def discard_if_spoiled(stock: Stock) -> None:
    """An index is begun again if it is damaged, or holds mostly modules that have since been rebuilt."""
    if stock.store:
        stale = stock.store.size() - sum(module.size for module in stock.modules.values())
        if not stock.shelf.can_change or 2 * stale <= stock.store.size():
            return
    stock.close()
    discard(stock.shelf.database)


def discard(database: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        Path(f"{database}{suffix}").unlink(missing_ok=True)


async def index(order: Order) -> None:
    os.nice(19 * order.background)
    with closing(Catalog(order.project, order.shelves)) as catalog:
        for stock in catalog.stocks:
            discard_if_spoiled(stock)
        jobs = plan(catalog, order.imports)
    for database in order.shelves[0].database.parent.glob("*.sqlite"):
        if database.stat().st_mtime < time.time() - UNUSED_SECONDS:
            discard(database)
    lean = Lean(order.project, order.sandbox(order.access), order.memory_limit)
    for shelf, modules in jobs:
        with closing(Writer(shelf)) as writer:
            await index_modules(lean, writer, modules, order.background)


def end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    gc.set_threshold(100_000)  # It makes millions of small objects, and no cycles.
    order = pickle.load(sys.stdin.buffer)
    threading.Thread(target=end_with_parent, daemon=True).start()
    try:
        asyncio.run(index(order))
    except (EnvironmentFault, LeanFailure, Unavailable, OSError, sqlite3.Error) as error:
        sys.exit(str(error))
