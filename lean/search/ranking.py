"""Ranked search in two steps: score every declaration roughly from the postings, then judge the best few closely."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import OSA

from coprover.lean.search.concepts import Concept, Query, Style, read_name
from coprover.lean.search.formula import Tree, parse_signature
from coprover.lean.search.index import Array, Index, best
from coprover.lean.search.likeness import resemblance
from coprover.lean.search.records import Hit
from coprover.lean.search.store import IndexedDeclaration
from coprover.lean.search.vocabulary import spelling_of
from coprover.lean.search.words import atoms, doc_words, head_word, heads, name_words, statement_shapes

STYLES: tuple[Style, ...] = ("words", "formula", "name")
WEIGHTS: dict[str, tuple[float, float, float]] = {
    # How much of the query is in the declaration.
    "found": (13.8, 3.3, 8.9),
    "found in name": (2, 1, 0.9),
    "found in conclusion": (0.5, 0, 0),
    "found in hypotheses": (4.2, 0, 0),
    "found in doc": (2.5, 0, 0),
    # How much of the declaration is in the query.
    "name explained": (2.3, 1.7, 3.1),
    "namespace explained": (1.3, 0.2, 1.9),
    "statement explained": (3.3, 0, 0),
    "words unexplained": (-0.6, -1.2, -1.1),
    # How alike they are in form.
    "in order": (0.5, 0.7, 1.7),
    "shapes": (0, 4.5, 0),
    "conclusion": (0, 4.7, 0),
    "whole statement": (0, 7.7, 0),
    "same statement": (0, 5, 0),
    "spelling": (0, 0, 2.8),
    "one slip": (0, 0, 6),
    "same name": (0, 0, 10),
    # How likely the declaration is to be wanted at all.
    "popularity": (1.1, 0.8, 0.8),
    "namespace popularity": (0.5, 0.5, 0.1),
    "statement size": (0.3, 0, 0),
    "is_theorem": (2.7, 1, 0.6),
    "is_internal": (-2, -2, -2),
    "is_instance": (-1.5, -1, -1),
    "is_deprecated": (-1, -1, 0),
    "imported": (0.5, 0.5, 0.5),
}
"""What each signal is worth in each of `STYLES`, from judgement, then adjusted on the tuning queries."""

STANDS_IN_FOR = {"shapes": ("conclusion", "whole statement"), "name explained": ("spelling",)}
"""Signals that are too costly for the first step, by the rough signal that takes their weight."""
SHORTLIST = {"words": 100, "formula": 60, "name": 30}
IN_STATEMENT = {"words": 0.7, "formula": 0.9, "name": 0.0}
IN_DOC = 0.5
"""What a word counts there, beside one in the name."""
ECHO = 0.8
"""What a hit loses for each better one that has the same name in another namespace."""
GLUE = {"of", "eq", "iff", "is", "to", "left", "right", "self", "def", "true", "imp"}
"""Words that names and statements need, and queries leave out."""
MAX_SHAPES = 40
SHORTEST_SLIP = 5
"""In a name no longer than this, another letter makes another word."""
_LOCAL = re.compile(r"(?:\w{1,2}|h\w\w)[\d₀-₉']*")


class Candidate(NamedTuple):
    number: int
    name: str
    signals: dict[str, float]


class Ranking:
    def __init__(self, index: Index, query: Query, imports: Sequence[str]) -> None:
        self._index, self._query = index, query
        self._imported = index.imported(tuple(imports))
        self._weights = {name: row[STYLES.index(query.style)] for name, row in WEIGHTS.items()}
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
        for number, declaration in index.declarations([*places, *index.named(self._query.text)]).items():
            signals = {
                name: float(values[places[number]]) if number in places else 1.0 for name, values in rough.items()
            }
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
        index, style = self._index, self._query.style
        if style not in index.standings:
            weights = {name: np.float32(weight) for name, weight in self._weights.items()}
            scores = weights["popularity"] * index.popularity
            scores += weights["statement size"] * np.log1p(index.traits["statement_size"], dtype=np.float32)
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
        return {"found": np.divide(found, total, found), "found in name": np.divide(in_name, total, in_name)}

    def _rough_signals(self, numbers: Array) -> dict[str, Array]:
        index, signals = self._index, {}
        for name, field in (("name", "n:"), ("namespace", "s:")):
            explained = index.tally({field + word: sure for word, sure in self._sure.items()})[numbers]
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
        signals = {name: float(values[number]) for name, values in index.traits.items() if name in WEIGHTS}
        if self._query.style == "words" and declaration.kind == "theorem" and declaration.doc:
            doc = doc_words(declaration.doc)
            signals["found in doc"] = self._share(
                float(bool(c.stems) and doc >= {*c.stems}) for c in self._query.concepts
            )
        return signals | {
            "popularity": float(index.popularity[number]),
            "namespace popularity": index.namespace_popularity(declaration.name.rpartition(".")[0]),
            "imported": float(self._imported[number]),
            "statement size": math.log1p(index.traits["statement_size"][number]),
        }

    def _name_signals(self, name: str) -> dict[str, float]:
        query = self._query
        namespace, _, last = name.rpartition(".")
        words, explained = spelling_of(last), [self._explained(atom) for atom in atoms(last)]
        needed = [0.3 if word in GLUE and query.style != "name" else 1.0 for word in words]
        covered = sum(sure * need for sure, need in zip(explained, needed, strict=True))
        spaces = [self._explained(atom) for atom in atoms(namespace) if atom != ("std",)]
        steps = [(b > a) - (b < a) for a, b in pairwise(self._places[word] for word in words if word in self._places)]
        signals = {
            "name explained": covered / max(sum(needed), 1),
            "words unexplained": min(sum(needed) - covered + len(spaces) - sum(spaces), 5),
            "namespace explained": _mean(spaces) if spaces else 0.5,
            "in order": _mean(steps),
        }
        if query.style == "name":
            typed = _bare(query.text.rpartition(".")[2])
            signals["spelling"] = fuzz.ratio(typed, _bare(last)) / 100
            signals["one slip"] = len(typed) > SHORTEST_SLIP and OSA.distance(typed, _bare(last)) <= 1
            is_same = _bare(name) == _bare(query.text) or name.endswith(f".{query.text}")
            signals["same name"] = (is_same + (name == query.text)) / 2
        return signals

    def _statement_signals(self, signature: str) -> dict[str, float]:
        statement, concepts = parse_signature(signature), self._query.concepts
        if self._query.statement:
            conclusion, whole = resemblance(self._query.statement, statement)
            return {"conclusion": conclusion, "whole statement": whole, "same statement": whole**8}
        concluded, assumed = _words_of(statement.conclusion), _words_of(*statement.hypotheses)
        said = (concluded | assumed) - GLUE
        concluded, assumed = ({part for word in words for part in name_words(word)} for words in (concluded, assumed))
        return {
            "statement explained": _mean([max(map(self._explained, atoms(word)), default=0) for word in sorted(said)]),
            "found in conclusion": self._share(0 if c.is_assumed else _spelled(c, concluded) for c in concepts),
            "found in hypotheses": self._share(_spelled(c, assumed) if c.is_assumed else 0 for c in concepts),
        }

    def _share(self, presences: Iterable[float]) -> float:
        """The share of the query that is present, given how surely each of its concepts is."""
        return sum(p * rarity for p, rarity in zip(presences, self._rarities, strict=True)) / (sum(self._rarities) or 1)

    def _explained(self, atom: tuple[str, ...]) -> float:
        sure = self._sure
        if len(atom) == 1:
            return sure.get(atom[0], 0.0)
        return max(sure.get("".join(atom), 0.0), _mean([sure.get(part, 0.0) for part in atom]))


def nearest(index: Index, name: str, imports: Sequence[str], limit: int) -> tuple[Hit, ...]:
    """The names that are really near. A mistyped hypothesis has none, and a guess would mislead."""

    def is_near(signals: dict[str, float]) -> bool:
        if signals["is_internal"] and not signals["namespace explained"] > 0.5:
            return bool(signals["same name"])
        has_the_words = len(atoms(name)) > 1 and signals["found"] >= 0.5 and signals["name explained"] >= 0.6
        return signals["spelling"] >= 0.8 or has_the_words

    if _LOCAL.fullmatch(name):
        return ()
    candidates = Ranking(index, read_name(name, index.words), imports).candidates(limit)
    return index.hits((candidate.number for candidate in candidates if is_near(candidate.signals)), imports, limit)


def _words_of(*trees: Tree) -> set[str]:
    return {head_word(head) for head in heads(*trees)}


def _spelled(concept: Concept, words: set[str]) -> float:
    return max((weight for spelling, weight in concept.spellings.items() if words.issuperset(spelling)), default=0)


def _mean(values: Sequence[float]) -> float:
    return sum(values) / (len(values) or 1)


def _bare(name: str) -> str:
    return name.lower().replace("_", "").replace(".", "")
