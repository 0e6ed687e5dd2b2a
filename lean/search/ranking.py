"""Ranked search in two steps: score every declaration roughly from the postings, then judge the best few closely."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from rapidfuzz import fuzz

from coprover.lean.search.concepts import LOOSE, Concept, Query, Style
from coprover.lean.search.formula import parse_signature
from coprover.lean.search.index import Array, Index, best
from coprover.lean.search.matching import resemblance
from coprover.lean.search.store import Declaration
from coprover.lean.search.words import atoms, head_word, heads, statement_shapes

SHORTLIST = {"words": 120, "formula": 100, "name": 60}
FIELDS: dict[Style, dict[str, float]] = {
    "words": {"n:": 1.0, "s:": 1.0, "t:": 0.7},
    "formula": {"n:": 1.0, "s:": 0.9, "t:": 0.9},
    "name": {"n:": 1.0, "s:": 0.9},
}
DOC_FIELD = 0.6
GLUE = {"of", "eq", "iff", "is", "to", "left", "right", "self", "def"}
"""Words that names need and queries leave out."""

WEIGHTS: dict[str, tuple[float, float, float]] = {
    # For words, a formula and a name.
    "found": (10, 3, 8),
    "found in name": (2, 1, 0),
    "found in doc": (0, 0, 0),
    "name explained": (4, 1, 4),
    "first word explained": (0.5, 0, 0.5),
    "namespace explained": (1, 0.5, 2),
    "statement explained": (1.5, 0, 0),
    "in order": (0.5, 0, 1),
    "repeats": (1, 0, 1),
    "shapes": (0, 4, 0),
    "conclusion": (0, 5, 0),
    "whole statement": (0, 8, 0),
    "spelling": (0, 0, 4),
    "same name": (0, 0, 10),
    "popularity": (0.3, 0.3, 0.2),
    "statement size": (-0.3, 0, 0),
    "is_theorem": (1.5, 1, 0.5),
    "is_simp": (0.2, 0, 0),
    "is_internal": (-2, -2, -2),
    "is_instance": (-1.5, -1, -1),
    "is_deprecated": (-1, -1, 0),
    "imported": (0.5, 0.5, 0.5),
}
ECHO = 0.6
"""What a hit loses for each better one that has the same name in another namespace."""


class Ranking:
    def __init__(self, index: Index, query: Query, imports: Sequence[str]) -> None:
        self._index, self._query = index, query
        self._imported = index.imported(tuple(imports))
        self._weights = {name: row[list(FIELDS).index(query.style)] for name, row in WEIGHTS.items()}
        self._sure: dict[str, float] = {}
        """Each word that the query may mean, and how surely."""
        self._repeats: Counter[str] = Counter()
        self._places: dict[str, int] = {}
        for place, concept in enumerate(query.concepts):
            self._learn_from_definitions(concept)
            for spelling, weight in concept.spellings.items():
                for word in spelling:
                    if weight > self._sure.get(word, 0):
                        self._sure[word], self._places[word] = weight, place
            for word in {word for spelling in concept.spellings for word in spelling}:
                self._repeats[word] += concept.repeats
        self._signals = self._rough_signals()

    def numbers(self) -> list[int]:
        """Best first."""
        weights = self._weights
        judged = [(sum(weights[k] * v for k, v in signals.items()), n, name) for n, name, signals in self.shortlist()]
        echoes: Counter[str] = Counter()
        scores = {}
        for score, number, name in sorted(judged, reverse=True):
            last = name.rpartition(".")[2]
            scores[number] = score - ECHO * echoes[last]
            echoes[last] += 1
        return sorted(scores, key=lambda number: -scores[number])

    def shortlist(self) -> list[tuple[int, str, dict[str, float]]]:
        index, signals = self._index, self._signals
        scores = _standing(index, self._query.style) + np.float32(self._weights["imported"]) * self._imported
        for name, values in signals.items():
            stands_in_for = ("conclusion", "whole statement") if name == "shapes" else ()
            scores += np.float32(sum(self._weights[key] for key in (name, *stands_in_for))) * values
        scores[sum(signals.get(name, 0) for name in ("found", "shapes")) == 0] = -np.inf
        numbers = best(scores, SHORTLIST[self._query.style])
        numbers += index.named(self._query.text) if self._query.style == "name" else []
        return [(n, found.name, self._close_signals(n, found)) for n, found in index.declarations(numbers).items()]

    def _learn_from_definitions(self, concept: Concept) -> None:
        """A word that no name uses may be in the first sentence about a definition, and then means its name."""
        index = self._index
        if (
            self._query.style != "words"
            or len(concept.stems) != 1
            or max(concept.spellings.values(), default=0) > LOOSE
        ):
            return
        described = index.postings(f"h:{concept.stems[0]}")
        described = described[index.live[described] & (index.traits["is_internal"][described] == 0)]
        popular = [int(described[place]) for place in best(index.popularity[described], 3)]
        for declaration in index.declarations(popular).values():
            words = tuple("".join(atom) for atom in atoms(declaration.name.rpartition(".")[2]))
            if words:
                concept.spellings.setdefault(words, 0.4)

    def _rough_signals(self) -> dict[str, Array]:
        index, query = self._index, self._query
        found, in_name, in_doc = (np.zeros(index.size, np.float32) for _ in range(3))
        total = 1e-9
        for concept in query.concepts:
            named = self._presence(concept, {field: FIELDS[query.style][field] for field in ("n:", "s:")})
            anywhere = (
                np.maximum(named, self._presence(concept, {"t:": FIELDS[query.style]["t:"]}))
                if query.style != "name"
                else named
            )
            frequency = float(anywhere.sum())
            if query.style == "words" and concept.stems:
                documented = np.zeros(index.size, np.float32)
                for stem in concept.stems:
                    documented[index.postings(f"d:{stem}")] += 1 / len(concept.stems)
                anywhere = np.maximum(anywhere, DOC_FIELD * documented)
                frequency = float(anywhere.sum())
            if not frequency:
                continue
            # A word that hardly occurs is more often an accident of phrasing than the point.
            rarity = concept.emphasis * math.log(2 + index.size / (frequency + index.size / 300))
            total += rarity
            found += np.float32(rarity) * anywhere
            in_name += np.float32(rarity) * named
            if query.style == "words" and concept.stems:
                in_doc += np.float32(rarity) * documented
        signals = {"found": found / total, "found in name": in_name / total, "found in doc": in_doc / total}
        for name, field, length in (("name", "n:", "name_length"), ("namespace", "s:", "namespace_length")):
            explained = np.zeros(index.size, np.float32)
            for word, weight in self._sure.items():
                explained[index.postings(field + word)] += weight
            signals[f"{name} explained"] = np.minimum(explained / np.maximum(index.traits[length], 1), 1)
        if query.statement:
            wanted = statement_shapes(query.statement)
            shared = np.zeros(index.size, np.float32)
            for shape in sorted(wanted)[:60]:
                shared[index.postings(f"e:{shape}")] += 2
            signals["shapes"] = shared / (index.traits["statement_size"] + np.float32(len(wanted) + 1e-9))
        return signals

    def _presence(self, concept: Concept, fields: dict[str, float]) -> Array:
        """For each declaration, how surely these fields spell the concept."""
        index = self._index
        marks = []
        for spelling, weight in concept.spellings.items():
            for field, worth in fields.items():
                ids = index.postings(field + spelling[0])
                for word in spelling[1:]:
                    ids = ids[index.having(field + word)[ids]] if len(ids) else ids
                marks.append((weight * worth * (0.7 if len(spelling) > 1 and field == "t:" else 1), ids))
        presence = np.zeros(index.size, np.float32)
        for value, ids in sorted(marks, key=lambda mark: mark[0]):
            presence[ids] = value
        return presence

    def _close_signals(self, number: int, declaration: Declaration) -> dict[str, float]:
        index, query = self._index, self._query
        signals = {name: float(values[number]) for name, values in self._signals.items()}
        signals |= {name: float(index.traits[name][number]) for name in WEIGHTS if name in index.traits}
        signals["popularity"] = float(index.popularity[number])
        signals["imported"] = float(self._imported[number])
        signals["statement size"] = math.log1p(index.traits["statement_size"][number])

        namespace, _, last = declaration.name.rpartition(".")
        words = ["".join(atom) for atom in atoms(last)]
        explained = [self._explained(atom) for atom in atoms(last)]
        needed = [0.3 if word in GLUE and query.style != "name" else 1.0 for word in words]
        signals["name explained"] = sum(map(float.__mul__, explained, needed)) / max(sum(needed), 1)
        signals["first word explained"] = explained[0] if explained else 0
        spaces = [self._explained(atom) for atom in atoms(namespace) if atom != ("std",)]
        signals["namespace explained"] = sum(spaces) / len(spaces) if spaces else 0.5
        places = [self._places[word] for word in words if word in self._places]
        signals["in order"] = sum((b > a) - (b < a) for a, b in zip(places, places[1:], strict=False)) / max(
            len(places) - 1, 1
        )
        signals["repeats"] = -sum(
            abs(n - self._repeats[word]) > 0 for word, n in Counter(words).items() if word in self._sure
        ) / max(len(words), 1)

        if query.style == "name":
            asked = query.text.rpartition(".")[2]
            signals["spelling"] = fuzz.ratio(_bare(asked), _bare(last)) / 100
            same = _bare(declaration.name) == _bare(query.text) or f".{declaration.name}".endswith(f".{query.text}")
            signals["same name"] = (same + (declaration.name == query.text)) / 2
        elif declaration.kind != "deprecated":
            statement = parse_signature(declaration.signature)
            if query.statement:
                signals["conclusion"], signals["whole statement"] = resemblance(query.statement, statement)
            else:
                said = {head_word(head) for head in heads(statement.conclusion, *statement.hypotheses)} - {
                    "eq",
                    "iff",
                    "true",
                    "imp",
                }
                known = [max((self._explained(atom) for atom in atoms(word)), default=0) for word in said]
                signals["statement explained"] = sum(known) / max(len(known), 1)
        return signals

    def _explained(self, atom: tuple[str, ...]) -> float:
        sure = self._sure
        return max(sure.get("".join(atom), 0.0), sum(sure.get(part, 0.0) for part in atom) / len(atom))


def _bare(name: str) -> str:
    return name.lower().replace("_", "").replace(".", "")


@lru_cache(maxsize=len(FIELDS))
def _standing(index: Index, style: Style) -> Array:
    """What each declaration scores whatever the query."""
    weights = {name: np.float32(row[list(FIELDS).index(style)]) for name, row in WEIGHTS.items()}
    scores = weights["popularity"] * index.popularity
    scores += weights["statement size"] * np.log1p(index.traits["statement_size"], dtype=np.float32)
    for name in weights.keys() & index.traits.keys():
        scores += weights[name] * index.traits[name]
    scores[~index.live] = -np.inf
    return scores
