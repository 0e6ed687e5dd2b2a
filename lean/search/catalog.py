"""Which modules there are, how they import each other, and which of them are indexed."""

import os
import sqlite3
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from coprover.lean.errors import BadInput
from coprover.lean.project.imports import import_advice, import_obstacle
from coprover.lean.project.modules import module_name, name_parts
from coprover.lean.project.project import Project
from coprover.lean.search.records import Hit
from coprover.lean.search.shelves import Imports, Shelf, closure
from coprover.lean.search.store import IndexedModule, Store
from coprover.lean.search.words import is_internal
from coprover.lean.text.header import Header, parse_header
from coprover.lean.text.source import read_source

RETRY_SECONDS = 24 * 3600
"""When a module that Lean could not read is tried again."""


@dataclass
class Stock:
    """What a shelf's index held when it was last looked at."""

    shelf: Shelf
    store: Store | None = None
    version: int = 0
    modules: dict[str, IndexedModule] = field(default_factory=dict)
    """Only those that are built here and unchanged since they were indexed."""
    identity: int | None = None

    def refresh(self) -> bool:
        """Whether anything changed."""
        before = (self.identity, self.version)
        try:
            identity = self.shelf.database.stat().st_ino
            if self.store is None or identity != self.identity:
                self.close()
                self.store, self.identity = Store(self.shelf.database), identity
                os.utime(self.shelf.database)  # An index that nothing opens is deleted in the end.
            if (version := self.store.version()) != self.version:
                self.modules = {name: m for name, m in self.store.modules().items() if self._is_current(name, m)}
                self.version = version
        except (OSError, sqlite3.Error):  # Not written yet, or damaged. Either way the indexer makes it.
            self.close()
        return before != (self.identity, self.version)

    def _is_current(self, name: str, module: IndexedModule) -> bool:
        is_due = 0 < module.failed_at < time.time() - RETRY_SECONDS
        return self.shelf.stamps.get(name) == module.stamp and not is_due

    def close(self) -> None:
        if self.store:
            with suppress(sqlite3.Error):
                self.store.close()
        self.store, self.identity, self.version, self.modules = None, None, 0, {}


class Catalog:
    def __init__(self, project: Project, shelves: Sequence[Shelf]) -> None:
        self._project = project
        self.stocks = [Stock(shelf) for shelf in shelves]
        self._home = {module: stock for stock in self.stocks for module in stock.shelf.stamps}
        self._imports: dict[str, Imports] = {}
        self.generation = 0
        """Changes whenever an index does."""
        self.refresh()

    def refresh(self) -> None:
        self.generation += sum(stock.refresh() for stock in self.stocks)

    def close(self) -> None:
        for stock in self.stocks:
            stock.close()

    def imports(self, module: str) -> Imports:
        if module not in self._imports:
            # A part of the toolchain may be left out of the index, and still be imported.
            stock = self._home.get(module, self.stocks[0])
            indexed = stock.modules.get(module)
            self._imports[module] = indexed.imports if indexed else stock.shelf.imports(module)
        return self._imports[module]

    def in_import_order(self, roots: Sequence[str]) -> list[str]:
        return closure(roots, lambda module: (name for name, _ in self.imports(module)))

    def visible(self, imports: Sequence[str]) -> set[str]:
        """The modules whose declarations a text with these imports can name. A `module` sees only public imports."""
        roots = ["Init", *(module_name(name_parts(name)) for name in imports)]
        sees_all = not self.header.is_module
        return set(closure(roots, lambda m: (name for name, private in self.imports(m) if sees_all or not private)))

    @cached_property
    def header(self) -> Header:
        """The challenge's."""
        with suppress(BadInput):
            return parse_header(read_source(self._project.file).text)
        return parse_header("")

    def advice(self, module: str) -> str:
        return import_advice(self._project, self.header, module)

    def as_unimported(self, hit: Hit) -> Hit:
        importable = import_obstacle(self._project, self.header, hit.module) is None
        return hit.model_copy(update={"imported": False, "advice": self.advice(hit.module), "importable": importable})

    @cached_property
    def forbidden(self) -> set[str]:
        """The challenge's own module and those that import it."""
        if self._project.own is None:
            return set()
        found, own = {self._project.module}, self.stocks[-1].shelf.stamps
        for module in closure(own, lambda module: (name for name, _ in self.imports(module) if name in own)):
            if any(name in found for name, _ in self.imports(module)):
                found.add(module)
        return found & own.keys()

    def missing(self, stock: Stock) -> set[str]:
        return stock.shelf.stamps.keys() - stock.modules.keys() - self.forbidden

    def awaited(self, imports: Sequence[str]) -> list[str]:
        """The imported modules that are not indexed yet, but for the internal ones."""
        missing = set().union(*map(self.missing, self.stocks))
        return sorted(module for module in missing and missing & self.visible(imports) if not is_internal(module))

    def place(self, module: str) -> tuple[str, int, int] | None:
        """The index that has the module, and the first and last number of its declarations."""
        if (stock := self._home.get(module)) and (indexed := stock.modules.get(module)):
            return str(stock.shelf.database), indexed.first, indexed.first + indexed.size - 1
        return None

    def progress(self) -> tuple[int, int]:
        """Modules indexed, and modules in all."""
        total = sum(len(stock.shelf.stamps.keys() - self.forbidden) for stock in self.stocks)
        return total - sum(len(self.missing(stock)) for stock in self.stocks), total

    def failed(self) -> list[str]:
        return [name for stock in self.stocks for name, module in stock.modules.items() if module.failed_at]

    def declares_unindexed(self, module: str, name: str) -> bool:
        """Whether a built module that the indexer has not reached declares `name`."""
        stock = self._home.get(module)
        if stock is None or module not in self.missing(stock):
            return False
        return any(found == name and declared for found, _, declared in stock.shelf.references(module))
