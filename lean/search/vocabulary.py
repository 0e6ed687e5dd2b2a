"""Looking up English words and phrases in `vocabulary.txt`."""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import product
from pathlib import Path
from typing import TypeAlias

from coprover.lean.search.words import STOP_WORDS, atoms

Spelling: TypeAlias = tuple[str, ...]
"""Words that must all be in a name."""

LOOSE = 0.55
"""How much a loose spelling or an abbreviation counts."""

_LONGEST_PHRASE = 5
_ENDINGS = [
    ("s", ""),
    ("es", ""),
    ("ies", "y"),
    ("ied", "y"),
    ("ed", "e"),
    ("ed", ""),
    ("ing", "e"),
    ("ing", ""),
    ("ly", ""),
]
_ENDINGS += [("ices", "ex"), ("ices", "ix"), ("ion", "e"), ("ion", ""), ("ness", ""), ("al", "e")]


def spelling_of(name: str) -> Spelling:
    return tuple("".join(atom) for atom in atoms(name))


@lru_cache(maxsize=1024)
def base_forms(word: str) -> tuple[str, ...]:
    """The word, then each word that it may be an inflection of. Most of those do not exist, which does no harm."""
    forms = [word.removesuffix(ending) + base for ending, base in _ENDINGS if word.endswith(ending)]
    forms += [form[:-1] for form in forms if form[-2:-1] == form[-1:]]
    return (word, *(form for form in forms if len(form) > 2 or form == "do"))


@cache
def _entries() -> dict[Spelling, dict[Spelling, float]]:
    found: dict[Spelling, dict[Spelling, float]] = {}
    for line in Path(__file__).with_name("vocabulary.txt").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            phrases, _, names = line.partition(" = ")
            spellings = {spelling_of(name): LOOSE if name[0] == "~" else 1.0 for name in names.split()}
            for phrase in phrases.split(", "):
                found[tuple(phrase.split())] = found.get(tuple(phrase.split()), {}) | spellings
    return found


def meanings(phrase: Sequence[str]) -> dict[Spelling, float]:
    entries = _entries()
    return dict(next((entries[form] for form in product(*map(base_forms, phrase)) if form in entries), {}))


def longest_phrase(words: Sequence[str]) -> Sequence[str]:
    """The longest start of `words` that is listed, or else the first word. In "is in order", "in" goes with "order"."""
    for length in range(min(_LONGEST_PHRASE, len(words)), 1, -1):
        if meanings(words[:length]):
            gives_way = words[length - 1] in STOP_WORDS and len(longest_phrase(words[length - 1 :])) > 1
            return words[: 1 if gives_way else length]
    return words[:1]
