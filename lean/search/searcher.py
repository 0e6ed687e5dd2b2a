"""Answering queries from the index. Everything here blocks, and belongs to one thread."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING

from coprover.lean.search.catalog import Catalog
from coprover.lean.search.concepts import read_query
from coprover.lean.search.index import Index
from coprover.lean.search.loogle import loogle
from coprover.lean.search.names import close_names, is_meant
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

    def explore(
        self, query: str, imports: Sequence[str], limit: int, opened: Sequence[str] = (), previewed: Sequence[Hit] = ()
    ) -> Results:
        """`previewed` are declarations that the index lacks so far, with names close to the query."""
        index = self._index
        candidates = Ranking(index, read_query(query, index.words), imports, opened).candidates(limit)
        hits = index.hits((candidate.number for candidate in candidates), imports, limit)
        closest = nearest(index, query.strip(" `"), imports, limit, opened, previewed) if previewed else ()
        return Results(hits=_distinct([*closest, *hits], limit))

    def nearest(
        self,
        name: str,
        imports: Sequence[str],
        limit: int,
        opened: Sequence[str] = (),
        previewed: Sequence[Hit] = (),
        own: Sequence[str] = (),
    ) -> Results:
        # A name of the file's own is unknown above its declaration, and is no help there.
        ours = (found for found in close_names(name, own, opened) if found != name)
        first = [Hit(name=found, signature=found, doc="", module="", kind="own", imported=True) for found in ours]
        library = nearest(self._index, name, imports, limit, opened, previewed)
        closest = close_names(name, [hit.replaces or hit.name for hit in (*first, *library)], opened)
        return Results(
            hits=_distinct([*first, *(hit for hit in library if (hit.replaces or hit.name) in closest)], limit)
        )

    def loogle(
        self, query: str, imports: Sequence[str], limit: int, opened: Sequence[str] = (), previewed: Sequence[Hit] = ()
    ) -> Results:
        results = loogle(self._index, query, imports, limit, opened, complete=self.done == self.total)
        itself = [hit for hit in previewed if is_meant(hit.replaces or hit.name, query.strip(), opened)]
        return results.model_copy(update={"hits": _distinct([*itself, *results.hits], limit)}) if itself else results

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
            hit = Hit(name=name, signature=name, doc="", module=module, kind="unindexed", imported=True)
            return hit if module in self._catalog.visible(imports) else self._catalog.as_unimported(hit)
        return None


def _distinct(hits: Sequence[Hit], limit: int) -> tuple[Hit, ...]:
    first: dict[str, Hit] = {}
    for hit in hits:
        first.setdefault(hit.name, hit)
    return tuple(first.values())[:limit]
