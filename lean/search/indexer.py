"""The indexing process. It reads a pickled `Order`, and ends as soon as its input is closed."""

import asyncio
import gc
import os
import pickle
import sqlite3
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import Any

from coprover.lean.errors import EnvironmentFault
from coprover.lean.process.process import Lean, LeanFailure
from coprover.lean.sandbox.base import Unavailable
from coprover.lean.search import upkeep
from coprover.lean.search.catalog import Catalog
from coprover.lean.search.entries import declaration_of, entry
from coprover.lean.search.index_order import Order
from coprover.lean.search.printer import Printed, next_message, start_printer
from coprover.lean.search.shelves import Shelf
from coprover.lean.search.store import IndexedModule, IndexedModules, Store
from coprover.lean.search.words import is_internal

MAX_CRASHES = 50
FIRST_SAVE_SECONDS = 0.1
"""Doubled at each save: a short run keeps what it did, and a long one writes few batches."""
LONGEST_SAVE_SECONDS = 15.0
SILENCE_SECONDS = 1800


class Writer:
    """Adds modules to one shelf's index."""

    def __init__(self, shelf: Shelf) -> None:
        self.shelf = shelf
        self._store = Store(shelf.database, write=True)
        self._earlier, self._earlier_uses = self._store.modules(), self._store.uses()
        self._numbers = self._store.numbers()
        self._counted = {name for name, number in self._numbers.items() if number in self._earlier_uses}
        self._batch = IndexedModules(self._store.size())
        self._patience, self._saved = FIRST_SAVE_SECONDS, time.monotonic()

    def fingerprint(self, module: str) -> str:
        return self._earlier[module].fingerprint if module in self._earlier else ""

    def add(self, module: str, fingerprint: str, printed: list[Any] | None) -> None:
        """`printed` is None if the module is as it was indexed before. One that Lean cannot read has no fingerprint."""
        stamp, imports, first = self.shelf.stamps[module], self.shelf.imports(module), self._batch.end
        if printed is None:
            self._batch.modules[module] = self._earlier[module]._replace(stamp=stamp, imports=imports)
        else:
            self._add_declarations(module, [Printed(*each) for each in printed])
            failed_at = 0 if fingerprint else time.time()
            self._batch.modules[module] = IndexedModule(stamp, imports, first, len(printed), failed_at, fingerprint)
        if time.monotonic() - self._saved > self._patience:
            self._save()
            self._patience = min(2 * self._patience, LONGEST_SAVE_SECONDS)

    def close(self) -> None:
        with closing(self._store):
            self._save()

    def _add_declarations(self, module: str, declarations: Sequence[Printed]) -> None:
        batch, source = self._batch, self.shelf.source(module)
        for printed in declarations:
            # The modules that use it are not read again unless they changed too, so it keeps its count.
            if uses := self._earlier_uses.get(self._numbers.get(printed.name, -1)):
                batch.uses[batch.end] = uses
            self._numbers[printed.name] = batch.end
            batch.add(*entry(declaration_of(module, printed, source), printed.constants))
        for name, uses, _ in self.shelf.references(module):
            if uses and name in self._numbers and not (module in self._earlier and name in self._counted):
                batch.uses[self._numbers[name]] += uses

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
    known = {module: writer.fingerprint(module) for module in modules}
    stage, done, other = "", 0, bytearray()
    async with await start_printer(lean, known, can_change=writer.shelf.can_change, background=background) as process:
        complaints = asyncio.create_task(process.stderr.read())
        with suppress(TimeoutError, ValueError, EOFError):
            while True:
                message = await asyncio.wait_for(next_message(process, other), SILENCE_SECONDS)
                if isinstance(message, str):
                    stage = message
                else:
                    writer.add(modules[done], *(message or ("", [])))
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
            writer.add(group[0], "", [])
        elif rest:
            # Modules that declare the same name cannot be imported together. After a crash, the next goes alone.
            cut = len(rest) // 2 if stage == "refused" else 1
            groups += [part for part in (rest[cut:], rest[:cut]) if part]


async def index(order: Order) -> None:
    os.nice(19 * order.background)
    with closing(Catalog(order.project, order.shelves)) as catalog:
        for stock in catalog.stocks:
            if stock.store is None:
                upkeep.begin(stock.shelf)
        jobs = plan(catalog, order.imports)
    upkeep.delete_unused(order.shelves[0].database.parent)
    lean = Lean(order.project, order.sandbox(order.access), order.memory_limit)
    for shelf, modules in jobs:
        with closing(Writer(shelf)) as writer:
            await index_modules(lean, writer, modules, order.background)
    for shelf in {shelf.database: shelf for shelf, _ in jobs}.values():
        upkeep.compact(shelf)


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
