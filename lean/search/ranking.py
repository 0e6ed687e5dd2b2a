"""Ranked search in two steps: score every declaration roughly from the postings, then judge the best few closely."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import OSA

from coprover.lean.search.concepts import Concept, Query, read_name
from coprover.lean.search.formula import parse_signature
from coprover.lean.search.index import Array, Index, best
from coprover.lean.search.likeness import resemblance
from coprover.lean.search.names import SHORTEST_SLIP, bare, close_names, is_meant
from coprover.lean.search.prose import Prose
from coprover.lean.search.records import Hit
from coprover.lean.search.store import IndexedDeclaration
from coprover.lean.search.vocabulary import spelling_of
from coprover.lean.search.weights import WEIGHTS
from coprover.lean.search.words import GLUE, atoms, doc_words, statement_shapes

STANDS_IN_FOR = {"shapes": ("conclusion", "whole statement"), "name explained": ("spelling",)}
"""Signals that are too costly for the first step, by the rough signal that takes their weight."""
SHORTLIST = {"words": 100, "formula": 60, "name": 30}
IN_STATEMENT = {"words": 0.7, "formula": 0.9, "name": 0.0}
IN_DOC = 0.5
"""What a word counts there, beside one in the name."""
ECHO = 0.8
"""What a hit loses for each better one that has the same name in another namespace."""
OPEN = 0.7
"""How surely a namespace is meant because it is open."""
_PREFIXES = {"i", "s", "is", "bi", "ci", "cs"}
"""They choose a variant, as in `iSup` and `csSup`, and have no English word."""
MAX_SHAPES = 40
_BOLD = re.compile(r"\*\*(.+?)\*\*")
"""A docstring gives the name by which a theorem is known in bold."""


class Candidate(NamedTuple):
    number: int
    name: str
    signals: dict[str, float]


class Ranking:
    def __init__(self, index: Index, query: Query, imports: Sequence[str], opened: Sequence[str] = ()) -> None:
        self._index, self._query, self._opened = index, query, opened
        self._imported = index.imported(tuple(imports))
        self._style = "keywords" if query.is_keywords else query.style
        self._weights = WEIGHTS[self._style]
        self._sure: dict[str, float] = {}
        """Each word that the query may mean, and how surely."""
        self._places: dict[str, int] = {}
        self._rarities: list[float] = []
        self._shapes = sorted(statement_shapes(query.statement))[:MAX_SHAPES] if query.statement else []
        for place, concept in enumerate(query.concepts):
            for spelling, weight in concept.spellings.items():
                for word in spelling:
                    if (sure := weight * math.sqrt(concept.emphasis)) > self._sure.get(word, 0):
                        self._sure[word], self._places[word] = sure, place

    def candidates(self, wanted: int) -> list[Candidate]:
        """Best first."""
        index, weights = self._index, self._weights
        found = self._found()
        numbers = np.flatnonzero(found["found"] > 0)
        rough = {name: values[numbers] for name, values in found.items()} | self._rough_signals(numbers)
        scores = self._standing()[numbers] + np.float32(weights["imported"]) * self._imported[numbers]
        for name, values in rough.items():
            scores += np.float32(sum(weights[key] for key in (name, *STANDS_IN_FOR.get(name, ())))) * values
        places = {int(numbers[place]): place for place in best(scores, max(SHORTLIST[self._query.style], 2 * wanted))}
        judged = []
        named = index.resolved(self._query.text, self._opened)
        for number, declaration in index.declarations([*places, *named]).items():
            signals = dict.fromkeys(rough.keys() - {"missing"}, 1.0)
            if number in places:
                signals = {name: float(values[places[number]]) for name, values in rough.items()}
            signals |= self._standing_signals(number, declaration) | self._name_signals(declaration.name)
            if self._query.style != "name" and declaration.kind != "deprecated":
                signals |= self._statement_signals(declaration.signature)
            score = sum(weights[name] * value for name, value in signals.items())
            judged.append((score, Candidate(number, declaration.name, signals)))
        echoes: Counter[str] = Counter()
        varied = []
        for score, candidate in sorted(judged, key=lambda pair: -pair[0]):
            last = candidate.name.rpartition(".")[2]
            varied.append((score - ECHO * echoes[last], candidate))
            echoes[last] += 1
        return [candidate for _, candidate in sorted(varied, key=lambda pair: -pair[0])]

    def _standing(self) -> Array:
        """What each declaration scores whatever the query."""
        index, style = self._index, self._style
        if style not in index.standings:
            weights = {name: np.float32(weight) for name, weight in self._weights.items()}
            scores = weights["popularity"] * index.popularity
            for name in sorted(weights.keys() & index.traits.keys()):
                scores += weights[name] * index.traits[name]
            index.standings[style] = np.where(index.live, scores, np.float32(-np.inf))
        return index.standings[style]

    def _found(self) -> dict[str, Array]:
        """For every declaration, the share of the query that it has, counting rare concepts most."""
        index, query = self._index, self._query
        found, in_name = np.zeros((2, index.size), np.float32)
        for concept in query.concepts:
            named = self._marks(concept, "n:", 1) + self._marks(concept, "s:", 1)
            elsewhere = self._marks(concept, "t:", IN_STATEMENT[query.style])
            if query.style == "words" and concept.stems:
                elsewhere.append((IN_DOC, False, index.having_all(f"d:{stem}" for stem in concept.stems)))
            marks, unmarked = [], np.ones(index.size, bool)
            for value, is_name, numbers in sorted(named + elsewhere, key=lambda mark: -mark[0]):
                marks.append((value, is_name, numbers[unmarked[numbers]]))
                unmarked[numbers] = False
            frequency = sum(value * len(numbers) for value, _, numbers in marks)
            # A word that hardly occurs is more often an accident of phrasing than the point, so rarity has a ceiling.
            rarity = concept.emphasis * math.log(2 + index.size / (frequency + index.size / 300)) if frequency else 0
            self._rarities.append(rarity)
            for value, is_name, numbers in marks:
                for signal in (found, in_name) if is_name else (found,):
                    signal[numbers] += np.float32(rarity * value)
        for shape in self._shapes:
            # Notation that has no word in names is still found.
            found[index.postings(f"e:{shape}")] += np.float32(1e-6)
        total = np.float32(sum(self._rarities) or 1)
        return {"missing": total - found, "found": found / total, "found in name": in_name / total}

    def _rough_signals(self, numbers: Array) -> dict[str, Array]:
        index, signals = self._index, {}
        opened = {word: OPEN for namespace in self._opened for word in spelling_of(namespace)}
        for name, field, meant in (("name", "n:", self._sure), ("namespace", "s:", opened | self._sure)):
            explained = index.tally({field + word: sure for word, sure in meant.items()})[numbers]
            signals[f"{name} explained"] = np.minimum(
                explained / np.maximum(index.traits[f"{name}_length"][numbers], 1), 1
            )
        if self._shapes:
            shared = index.tally({f"e:{shape}": 2 for shape in self._shapes})[numbers]
            signals["shapes"] = shared / (index.traits["statement_size"][numbers] + np.float32(len(self._shapes)))
        return signals

    def _marks(self, concept: Concept, field: str, worth: float) -> list[tuple[float, bool, Array]]:
        """Each spelling's worth in `field`, whether that is part of the name, and the declarations that have it."""
        return [
            (weight * worth ** len(spelling), field != "t:", self._index.having_all(field + word for word in spelling))
            for spelling, weight in concept.spellings.items()
            if worth
        ]

    def _standing_signals(self, number: int, declaration: IndexedDeclaration) -> dict[str, float]:
        index = self._index
        signals = {name: float(values[number]) for name, values in index.traits.items() if name in self._weights}
        if self._query.style == "words" and declaration.kind == "theorem" and declaration.doc:
            doc = doc_words(declaration.doc)
            signals["found in doc"] = self._share(
                float(bool(c.stems) and doc >= {*c.stems}) for c in self._query.concepts
            )
            title = doc_words(" ".join(_BOLD.findall(declaration.doc)))
            signals["found in title"] = self._share(not title.isdisjoint(c.stems) for c in self._query.concepts) ** 2
        return signals | {
            "is used": float(index.popularity[number] > 0),
            "popularity": float(index.popularity[number]),
            "namespace popularity": index.namespace_popularity(declaration.name.rpartition(".")[0]),
            "imported": float(self._imported[number]),
        }

    def _name_signals(self, name: str) -> dict[str, float]:
        query = self._query
        namespace, _, last = name.rpartition(".")
        words, explained = spelling_of(last), [self._explained(atom) for atom in atoms(last)]
        needed = [0.3 if word in GLUE and query.style != "name" else 1.0 for word in words]
        covered = sum(sure * need for sure, need in zip(explained, needed, strict=True))
        spaces = [self._explained(atom) for atom in atoms(namespace) if atom != ("std",)]
        if namespace in self._opened:
            spaces = [max(sure, OPEN) for sure in spaces]
        steps = [(b > a) - (b < a) for a, b in pairwise(self._places[word] for word in words if word in self._places)]
        signals = {
            "name explained": covered / max(sum(needed), 1),
            "words unexplained": min(sum(needed) - covered + len(spaces) - sum(spaces), 5),
            "is variant": last[-1] in "'₂₃",
            "namespace explained": _mean(spaces) if spaces else 0.5,
            "in order": _mean(steps),
        }
        if query.style == "name":
            typed = bare(query.text.rpartition(".")[2])
            signals["spelling"] = fuzz.ratio(typed, bare(last)) / 100
            signals["one slip"] = len(typed) > SHORTEST_SLIP and OSA.distance(typed, bare(last)) <= 1
            is_same = bare(name) == bare(query.text) or name.endswith(f".{query.text}")
            signals["same name"] = (is_same + is_meant(name, query.text, self._opened)) / 2
        return signals

    def _statement_signals(self, signature: str) -> dict[str, float]:
        if self._query.statement:
            conclusion, whole = resemblance(self._query.statement, parse_signature(signature))
            return {"conclusion": conclusion, "whole statement": whole, "same statement": whole**8}
        return self._prose.signals(parse_signature(signature))

    @cached_property
    def _prose(self) -> Prose:
        return Prose(self._query.concepts, self._rarities, lambda name: _mean([*map(self._explained, atoms(name))]))

    def _share(self, presences: Iterable[float]) -> float:
        """The share of the query that is present, given how surely each of its concepts is."""
        return sum(p * rarity for p, rarity in zip(presences, self._rarities, strict=True)) / (sum(self._rarities) or 1)

    def _explained(self, atom: tuple[str, ...]) -> float:
        sure = self._sure
        if len(atom) == 1:
            return sure.get(atom[0], 0.0)
        return max(sure.get("".join(atom), 0.0), _mean([sure.get(part, 0.0) for part in atom if part not in _PREFIXES]))


def nearest(
    index: Index, name: str, imports: Sequence[str], limit: int, opened: Sequence[str] = (), others: Sequence[Hit] = ()
) -> tuple[Hit, ...]:
    """The names that are really close, among those of the index and `others`."""
    candidates = Ranking(index, read_name(name, index.words), imports, opened).candidates(SHORTLIST["name"])
    numbers = {candidate.name: candidate.number for candidate in reversed(candidates)}
    given = {hit.replaces or hit.name: hit for hit in others}
    hits: dict[str, Hit] = {}
    for found in close_names(name, [*given, *(candidate.name for candidate in candidates)], opened):
        for hit in [given[found]] if found in given else index.hits([numbers[found]], imports, 1):
            hits.setdefault(hit.name, hit)
    return tuple(hits.values())[:limit]


def _mean(values: Sequence[float]) -> float:
    return sum(values) / (len(values) or 1)
