"""Which modules there are, how they import each other, and which of them are indexed."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from coprover.lean.project import Project
from coprover.lean.search.shelves import Imports, Shelf, closure
from coprover.lean.search.store import Module, Store


@dataclass
class Stock:
    """What a shelf's index held when it was last looked at."""

    shelf: Shelf
    store: Store | None = None
    version: int = 0
    modules: dict[str, Module] = field(default_factory=dict)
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
            if (version := self.store.version()) != self.version:
                stamps = self.shelf.stamps
                self.modules = {name: m for name, m in self.store.modules().items() if stamps.get(name) == m.stamp}
                self.version = version
        except (OSError, sqlite3.Error):  # Not written yet, or damaged. Either way the indexer makes it.
            self.close()
        return before != (self.identity, self.version)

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
            stock = self._home.get(module)
            if stock is None:
                return []
            indexed = stock.modules.get(module)
            self._imports[module] = indexed.imports if indexed else stock.shelf.imports(module)
        return self._imports[module]

    def in_import_order(self, roots: Sequence[str]) -> list[str]:
        return closure(roots, lambda module: (name for name, _ in self.imports(module)))

    def visible(self, imports: Sequence[str]) -> set[str]:
        """The modules whose declarations a text with these imports can name. A `module` sees only public imports."""
        if not self._project.setup.get("isModule"):
            return set(self.in_import_order(["Init", *imports]))
        return set(closure(["Init", *imports], lambda m: (name for name, private in self.imports(m) if not private)))

    @cached_property
    def forbidden(self) -> set[str]:
        """The challenge's own module and those that import it."""
        found = {self._project.module}
        if home := self._home.get(self._project.module) or (self.stocks[-1] if self._project.own else None):
            # Only the challenge's package, and packages that come after it, can import it.
            modules = [module for stock in self.stocks[self.stocks.index(home) :] for module in stock.shelf.stamps]
            inside = set(modules)
            for module in closure(modules, lambda m: (name for name, _ in self.imports(m) if name in inside)):
                if any(name in found for name, _ in self.imports(module)):
                    found.add(module)
        return found

    def missing(self, stock: Stock) -> set[str]:
        return stock.shelf.stamps.keys() - stock.modules.keys() - self.forbidden

    def progress(self) -> tuple[int, int]:
        """Modules indexed, and modules in all."""
        total = sum(len(stock.shelf.stamps.keys() - self.forbidden) for stock in self.stocks)
        return total - sum(len(self.missing(stock)) for stock in self.stocks), total

    def failed(self) -> list[str]:
        return [name for stock in self.stocks for name, module in stock.modules.items() if module.failed]

    def declares_unindexed(self, module: str, name: str) -> bool:
        """Whether a built module that the indexer has not reached declares `name`."""
        stock = self._home.get(module)
        if stock is None or module not in self.missing(stock):
            return False
        return any(found == name and declared for found, _, declared in stock.shelf.references(module))
