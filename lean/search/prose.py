"""How closely a statement says what a sentence says."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from coprover.lean.search.concepts import Concept
from coprover.lean.search.formula import Statement, Tree, is_variable
from coprover.lean.search.words import head_word, idiom, name_words

_SILENT = {"↑", "⇑", "↥", ":", "→", "∀", "fun", "true", "(,)"}
"""Heads that a sentence has no word for."""
_LINKS = {"=", "↔", "∧", "∈"}
"""Heads that it often leaves to its grammar."""


class _Node(NamedTuple):
    head: str
    explained: float
    places: frozenset[int]
    """Those of the concepts that may mean it."""


class Prose:
    def __init__(
        self, concepts: Sequence[Concept], rarities: Sequence[float], explained: Callable[[str], float]
    ) -> None:
        """`explained` says how surely the sentence means a name."""
        self._concepts, self._explained = concepts, explained
        self._shares = [rarity / (sum(rarities) or 1) for rarity in rarities]
        self._known: dict[tuple[str, str | None], _Node] = {}
        self._says_iff = any(concept.spellings.get(("iff",)) == 1 for concept in concepts)

    def signals(self, statement: Statement) -> dict[str, float]:
        concluded, assumed = [*self._nodes(statement.conclusion)], [*self._nodes(*statement.hypotheses)]
        sides = [[*self._nodes(side)] for side in statement.conclusion[1:]]
        said = {node.head: node.explained for node in concluded + assumed if node.head not in _LINKS}
        counts = Counter(place for node in concluded + assumed for place in node.places)
        is_iff = statement.conclusion[0] == "↔"
        top = concluded[:1] + [side[0] for side in sides if side and is_iff]
        # A sentence's subject has the hypotheses, and it may name the two sides of a relation in either order.
        readings = [(assumed, concluded)] if assumed else []
        if len(sides) == 2:
            readings += [(assumed + sides[0], sides[1]), (assumed + sides[1], sides[0])]
        elif len(sides) == 1:
            readings.append((assumed + sides[0], top))
        given = _places(assumed)
        return {
            "statement explained": sum(said.values()) / (len(said) or 1),
            "statement unexplained": min(len(said) - sum(said.values()), 5),
            "found in hypotheses": self._share(lambda place, concept: concept.is_assumed and place in given),
            "as often": self._share(lambda place, c: min(counts[place], c.count) / max(counts[place], c.count)),
            "repeated": self._share(lambda place, concept: min(counts[place], concept.count) > 1),
            "same sides": max((self._sides_agree(_places(a), _places(b)) for a, b in readings), default=0),
            "claim on top": any(self._concepts[place].is_claimed for place in _places(top)),
            "iff in both": is_iff and self._says_iff,
            "iff unasked": is_iff and not self._says_iff,
        }

    def _sides_agree(self, *sides: frozenset[int]) -> float:
        def agreement(place: int, concept: Concept) -> float:
            theirs = {side for side in (0, 1) if place in sides[side]}
            return len(theirs & concept.sides) / (len(theirs | concept.sides) or 1)

        return self._share(agreement)

    def _share(self, presence: Callable[[int, Concept], float]) -> float:
        return sum(share * presence(place, self._concepts[place]) for place, share in enumerate(self._shares))

    def _nodes(self, *trees: Tree) -> Iterator[_Node]:
        """Outer ones first."""
        for tree in trees:
            word, arguments = idiom(tree) or (None, tree[1:])
            if not is_variable(tree) and ((node := self._node(tree[0], word)).places or node.head not in _SILENT):
                yield node
            yield from self._nodes(*arguments)

    def _node(self, head: str, word: str | None) -> _Node:
        if (head, word) not in self._known:
            names = [head_word(head), *filter(None, [word])]
            words = frozenset().union(*map(name_words, names))
            places = (n for n, concept in enumerate(self._concepts) if any(map(words.issuperset, concept.spellings)))
            self._known[head, word] = _Node(head, max(map(self._explained, names)), frozenset(places))
        return self._known[head, word]


def _places(nodes: Iterable[_Node]) -> frozenset[int]:
    return frozenset().union(*(node.places for node in nodes))
