"""One package's index on disk. It grows by batches, each one transaction, so a killed indexer spoils nothing."""

import json
import sqlite3
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple

from coprover.lean.search.records import Hit
from coprover.lean.search.shelves import Imports

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
BEGIN;
CREATE TABLE IF NOT EXISTS modules (name TEXT PRIMARY KEY, stamp, imports, first, size, failed_at, fingerprint)
    WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS declarations (id INTEGER PRIMARY KEY, name, kind, module, signature, doc, replacement, line);
CREATE INDEX IF NOT EXISTS generated ON declarations (id) WHERE line;
CREATE INDEX IF NOT EXISTS by_name ON declarations (name);
CREATE TABLE IF NOT EXISTS postings (term, ids);
CREATE INDEX IF NOT EXISTS by_term ON postings (term);
CREATE TABLE IF NOT EXISTS batches (id INTEGER PRIMARY KEY, traits, used, uses, words, names);
COMMIT;
"""


class IndexedDeclaration(NamedTuple):
    name: str
    kind: str
    module: str
    signature: str
    """Without the name."""
    doc: str
    replacement: str | None
    line: int | None
    """Of a declaration that has no text of its own: the line that generates it."""

    def hit(self, asked: str) -> Hit:
        """As one that is imported. `asked` is the name that led to it."""
        return Hit(
            name=self.name,
            signature=f"{self.name} {self.signature}",
            doc=self.doc,
            module=self.module,
            kind=self.kind,
            imported=True,
            replaces=asked if asked != self.name else None,
        )


class Traits(NamedTuple):
    """The few numbers about a declaration that ranking needs for all of them at once. Each is stored as a byte."""

    name_length: int
    namespace_length: int
    statement_size: int
    is_theorem: int
    is_internal: int
    is_instance: int
    is_deprecated: int


class IndexedModule(NamedTuple):
    stamp: str
    imports: Imports
    first: int
    size: int
    failed_at: float
    """The time at which Lean could not read it, or 0."""
    fingerprint: str
    """Changes with what is indexed of the module, and with nothing else."""


@dataclass
class IndexedModules:
    """Ids are consecutive from `first`."""

    first: int
    modules: dict[str, IndexedModule] = field(default_factory=dict)
    declarations: list[IndexedDeclaration] = field(default_factory=list)
    traits: bytearray = field(default_factory=bytearray)
    postings: defaultdict[str, "array[int]"] = field(default_factory=lambda: defaultdict(lambda: array("i")))
    uses: defaultdict[int, float] = field(default_factory=lambda: defaultdict(float))
    """How much these modules use each declaration of the package."""

    @property
    def end(self) -> int:
        return self.first + len(self.declarations)

    def add(self, declaration: IndexedDeclaration, traits: Traits, terms: Iterable[str]) -> None:
        number = self.end
        for term in terms:
            self.postings[term].append(number)
        self.declarations.append(declaration)
        self.traits += bytes(min(value, 255) for value in traits)


class Store:
    def __init__(self, file: Path, *, write: bool = False) -> None:
        """Raises `sqlite3.Error` if the file is damaged or, for a reader, not there yet."""
        self._database = sqlite3.connect(f"{file.as_uri()}?mode={'rwc' if write else 'rw'}", uri=True)
        try:
            self._database.executescript(_SCHEMA if write else "PRAGMA query_only = ON; SELECT 1 FROM batches LIMIT 1;")
        except sqlite3.Error:
            self.close()
            raise

    def close(self) -> None:
        self._database.close()

    def append(self, batch: IndexedModules) -> None:
        words = " ".join(term[2:] for term in batch.postings if term[:2] in ("n:", "s:"))
        names = "".join(f"{declaration.name.lower()}\n" for declaration in batch.declarations).encode()
        with self._database as database:
            database.executemany(
                "INSERT OR REPLACE INTO modules VALUES (?, ?, ?, ?, ?, ?, ?)",
                [(name, m.stamp, json.dumps(m.imports), *m[2:]) for name, m in batch.modules.items()],
            )
            database.executemany(
                "INSERT INTO declarations VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                [(number, *declaration) for number, declaration in enumerate(batch.declarations, batch.first)],
            )
            database.executemany("INSERT INTO postings VALUES (?, ?)", sorted(batch.postings.items()))
            database.execute(
                "INSERT INTO batches VALUES (NULL, ?, ?, ?, ?, ?)",
                (batch.traits, array("i", batch.uses), array("f", batch.uses.values()), words, names),
            )

    def version(self) -> int:
        """The number of batches. What an earlier version holds never changes, but for its modules' rows."""
        return int(self._database.execute("SELECT coalesce(max(id), 0) FROM batches").fetchone()[0])

    def size(self) -> int:
        return int(self._database.execute("SELECT coalesce(max(id) + 1, 0) FROM declarations").fetchone()[0])

    def modules(self) -> dict[str, IndexedModule]:
        rows = self._database.execute("SELECT * FROM modules")
        # Tuples, because the garbage collector stops walking those.
        return {
            name: IndexedModule(stamp, tuple(map(tuple, json.loads(imports))), *rest)
            for name, stamp, imports, *rest in rows
        }

    def column(self, name: str, version: int) -> list[bytes]:
        rows = self._database.execute(f"SELECT CAST({name} AS BLOB) FROM batches WHERE id <= ? ORDER BY id", (version,))
        return [value or b"" for (value,) in rows]

    def postings(self, term: str) -> bytes:
        rows = self._database.execute("SELECT ids FROM postings WHERE term = ? ORDER BY rowid", (term,))
        return b"".join([ids for (ids,) in rows])

    def declarations(self, ids: Collection[int]) -> Iterator[tuple[int, IndexedDeclaration]]:
        rows = self._database.execute(f"SELECT * FROM declarations WHERE id IN ({','.join(map(str, ids))})")
        return ((number, IndexedDeclaration(*rest)) for number, *rest in rows)

    def named(self, name: str) -> list[int]:
        return [number for (number,) in self._database.execute("SELECT id FROM declarations WHERE name = ?", (name,))]

    def numbers(self) -> dict[str, int]:
        return dict(self._database.execute("SELECT name, id FROM declarations ORDER BY id"))

    def uses(self) -> defaultdict[int, float]:
        totals = defaultdict[int, float](float)
        for used, uses in self._database.execute("SELECT used, uses FROM batches"):
            for number, weight in zip(array("i", used), array("f", uses), strict=True):
                totals[number] += weight
        return totals

    def copy_unconfirmed(self, file: Path) -> None:
        """Writes a copy in which no module counts as indexed until its fingerprint has been seen again."""
        with closing(sqlite3.connect(file)) as copy:
            self._database.backup(copy)
            with copy:
                copy.execute("UPDATE modules SET stamp = 'unconfirmed'")

    def only(self, modules: Mapping[str, IndexedModule]) -> IndexedModules:
        """All that it holds of these modules, numbered anew."""
        batch, numbers, width = IndexedModules(0), dict[int, int](), len(Traits._fields)
        traits = b"".join(self.column("traits", self.version()))
        for name, module in sorted(modules.items(), key=lambda item: item[1].first):
            old = range(module.first, module.first + module.size)
            batch.modules[name] = module._replace(first=batch.end)
            numbers.update(zip(old, count(batch.end), strict=False))
            batch.declarations += (declaration for _, declaration in sorted(self.declarations(old)))
            batch.traits += traits[old.start * width : old.stop * width]
        for term, ids in self._database.execute("SELECT term, ids FROM postings ORDER BY rowid"):
            if kept := [numbers[number] for number in array("i", ids) if number in numbers]:
                batch.postings[term].extend(kept)
        batch.uses.update((numbers[number], uses) for number, uses in self.uses().items() if number in numbers)
        return batch
