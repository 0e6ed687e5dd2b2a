"""All packages' indexes as one: declarations are numbered across them, and postings are arrays of those numbers."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from coprover.lean.search.catalog import Catalog
from coprover.lean.search.records import Hit
from coprover.lean.search.store import IndexedDeclaration, Traits

Array: TypeAlias = NDArray[Any]

MAX_RENAMINGS = 5
MAX_NAMESPACE_USES = 2000
MAX_USES = 60
"""Beyond this, a lemma is used by habit in proofs, and is no more likely to be searched for."""


class Index:
    """A snapshot: what is written to the stores later is not seen."""

    def __init__(self, catalog: Catalog) -> None:
        self.generation = catalog.generation
        self._catalog = catalog
        self._parts = []
        self._ranges: dict[str, slice] = {}
        uses: list[Array] = [np.zeros(0)]
        traits, words, self.size = [b""], set(), 0
        for stock in catalog.stocks:
            if (store := stock.store) is None:
                continue
            traits.append(b"".join(store.column("traits", stock.version)))
            size = len(traits[-1]) // len(Traits._fields)
            used = np.frombuffer(b"".join(store.column("used", stock.version)), np.int32)
            weights = np.frombuffer(b"".join(store.column("uses", stock.version)), np.float32)
            uses.append(np.bincount(used, weights, size))
            words.update(b" ".join(store.column("words", stock.version)).split())
            for name, module in stock.modules.items():
                if name not in catalog.forbidden and module.first + module.size <= size:
                    self._ranges[name] = slice(self.size + module.first, self.size + module.first + module.size)
            self._parts.append((store, stock.version, self.size, size))
            self.size += size
        columns = np.frombuffer(b"".join(traits), np.uint8).reshape(self.size, len(Traits._fields)).T.copy()
        self.traits: dict[str, Array] = dict(zip(Traits._fields, columns, strict=True))
        self.traits["is_core"] = self._mask(catalog.stocks[0].modules)
        self._uses = np.concatenate(uses).astype(np.float32)
        self.popularity: Array = np.log1p(np.minimum(self._uses, MAX_USES))
        self.words = frozenset(word.decode() for word in words)
        """Every word that occurs in a name."""
        self.live = self._mask(self._ranges)
        self.postings = lru_cache(maxsize=256)(self._postings)
        self.namespace_popularity = lru_cache(maxsize=4096)(self._namespace_popularity)
        self.standings: dict[str, Array] = {}
        """Kept here for ranking, so that they go when this snapshot does."""
        self.imported = lru_cache(maxsize=4)(self._imported)

    def _mask(self, modules: Iterable[str]) -> Array:
        mask = np.zeros(self.size, bool)
        for module in modules:
            mask[self._ranges.get(module, slice(0))] = True
        return mask

    def _imported(self, imports: tuple[str, ...]) -> Array:
        return self._mask(self._catalog.visible(imports))

    def _postings(self, term: str) -> Array:
        found = [np.zeros(0, np.intp)]
        for store, _, start, size in self._parts:
            if stored := store.postings(term):
                ids = np.frombuffer(stored, np.int32)
                found.append(ids[: ids.searchsorted(np.int32(size))].astype(np.intp) + start)
        return np.concatenate(found)

    def having(self, *terms: str) -> Array:
        """A mask of the declarations that have any of `terms`."""
        mask = np.zeros(self.size, bool)
        for term in terms:
            mask[self.postings(term)] = True
        return mask

    def tally(self, weights: Mapping[str, float]) -> Array:
        """For every declaration, the sum of the weights of the terms that it has."""
        sums = np.zeros(self.size, np.float32)
        for term, weight in weights.items():
            sums[self.postings(term)] += np.float32(weight)
        return sums

    def having_all(self, terms: Iterable[str]) -> Array:
        first, *others = terms
        numbers = self.postings(first)
        for term in others:
            numbers = numbers[self.having(term)[numbers]] if len(numbers) else numbers
        return numbers

    def _namespace_popularity(self, namespace: str) -> float:
        """That of the type or function of the same name."""
        uses = max((self._uses[number] for number in self.named(namespace)), default=MAX_USES)
        return math.log1p(min(uses, MAX_NAMESPACE_USES) if namespace else MAX_NAMESPACE_USES / 2)

    @cached_property
    def _names(self) -> tuple[Array, Array]:
        names = b"".join(text for store, version, _, _ in self._parts for text in store.column("names", version))
        letters = np.frombuffer(names, np.uint8)
        return letters, np.flatnonzero(letters == ord("\n"))

    def names_containing(self, part: str) -> Array:
        """A mask. Case is ignored."""
        letters, ends = self._names
        wanted = part.lower().encode()
        places = np.flatnonzero(letters[: max(0, len(letters) - len(wanted))] == wanted[0])
        for offset in range(1, len(wanted)):
            places = places[letters[places + offset] == wanted[offset]]
        mask = np.zeros(self.size, bool)
        mask[ends.searchsorted(places)] = True
        return mask

    def declarations(self, numbers: Collection[int]) -> dict[int, IndexedDeclaration]:
        """The declarations with these numbers, in their order."""
        found: dict[int, IndexedDeclaration] = {}
        for store, _, start, size in self._parts:
            if here := [number - start for number in numbers if start <= number < start + size]:
                found |= {number + start: declaration for number, declaration in store.declarations(here)}
        return {number: found[number] for number in numbers}

    def named(self, name: str) -> list[int]:
        numbers = (start + n for store, _, start, size in self._parts for n in store.named(name) if n < size)
        return [number for number in numbers if self.live[number]]

    def resolved(self, name: str, opened: Sequence[str]) -> dict[int, str]:
        """The declarations that `name` can mean where these namespaces are open, with their full names."""
        readings = (*(f"{namespace}.{name}" for namespace in opened), name)
        return {number: reading for reading in readings for number in self.named(reading)}

    def current(self, number: int) -> int | None:
        """The declaration itself or, if it is deprecated, the one to use in its place."""
        for _ in range(MAX_RENAMINGS):
            if not self.traits["is_deprecated"][number]:
                return number
            successors = self.named(self.declarations([number])[number].replacement or "")
            if not successors:
                break
            number = successors[0]
        return None

    def hits(self, numbers: Iterable[int], imports: Sequence[str], limit: int) -> tuple[Hit, ...]:
        """The first `limit` different declarations, with deprecations followed."""
        found: dict[int, Hit] = {}
        for number in numbers:
            if len(found) >= limit:
                break
            if (current := self.current(number)) is not None and current not in found:
                both = self.declarations([number, current])
                hit = both[current].hit(asked=both[number].name)
                found[current] = hit if self.imported(tuple(imports))[current] else self._catalog.as_unimported(hit)
        return tuple(found.values())


def best(scores: Array, count: int) -> list[int]:
    """The places of the `count` highest finite scores, highest first."""
    places = np.flatnonzero(scores > -np.inf)
    if len(places) > count:
        places = places[np.argpartition(-scores[places], count)[:count]]
    return [int(place) for place in places[np.lexsort((places, -scores[places]))]]
