"""Answering queries from the index. Everything here blocks, and belongs to one thread."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING

from coprover.lean.search.catalog import Catalog
from coprover.lean.search.concepts import read_query
from coprover.lean.search.index import Index
from coprover.lean.search.loogle import loogle
from coprover.lean.search.ranking import Ranking, nearest
from coprover.lean.search.records import Hit, Results

if TYPE_CHECKING:
    from coprover.lean.search.online import ServiceAnswer, Suggestion


class Searcher:
    def __init__(self, catalog: Catalog) -> None:
        self.generation = catalog.generation
        self._catalog = catalog
        self._index = Index(catalog)
        self.done, self.total = catalog.progress()
        self.failed = catalog.failed()

    def explore(self, query: str, imports: Sequence[str], limit: int) -> Results:
        candidates = Ranking(self._index, read_query(query, self._index.words), imports).candidates(limit)
        return Results(hits=self._index.hits((candidate.number for candidate in candidates), imports, limit))

    def nearest(self, name: str, imports: Sequence[str], limit: int) -> Results:
        return Results(hits=nearest(self._index, name, imports, limit))

    def loogle(self, query: str, imports: Sequence[str], limit: int) -> Results:
        return loogle(self._index, query, imports, limit, complete=self.done == self.total)

    def merge(self, local: Results, answers: Sequence["ServiceAnswer"], imports: Sequence[str], limit: int) -> Results:
        """Takes hits from each source in turn. Those that this version of the library lacks are dropped."""
        remote = [[self._confirm(found, imports) for found in answer.suggestions] for answer in answers]
        dropped = sum(hits.count(None) for hits in remote)
        merged: dict[str, Hit] = {}
        for row in zip_longest(*(filter(None, hits) for hits in remote), local.hits):
            merged |= {hit.name: hit for hit in row if hit and hit.name not in merged}
        notices = [*local.notices, *(notice for answer in answers for notice in answer.notices)]
        if dropped:
            notices.append(f"Online hits left out because this project does not have them: {dropped}.")
        total = local.total if len(merged) == len(local.hits) else None
        return Results(hits=tuple(merged.values())[:limit], total=total, notices=tuple(notices))

    def _confirm(self, suggestion: "Suggestion", imports: Sequence[str]) -> Hit | None:
        name, module = suggestion.name, suggestion.module
        if hits := self._index.hits(self._index.named(name), imports, 1):
            return hits[0]
        if module and self._catalog.declares_unindexed(module, name):
            imported = module in self._catalog.visible(imports)
            advice = "" if imported else self._catalog.advice(module)
            return Hit(
                name=name, signature=name, doc="", module=module, kind="unindexed", imported=imported, advice=advice
            )
        return None
