"""Reading a query as a list of concepts, each with the ways in which a name may spell it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal, TypeAlias

from rapidfuzz import process
from rapidfuzz.distance import OSA

from coprover.lean.lexer import NAME
from coprover.lean.search.formula import Statement, guess_formula, is_variable, split_arrows, subtrees
from coprover.lean.search.notation import INFIX, SPELLINGS, SYMBOL_WORDS
from coprover.lean.search.words import STOP_WORDS, atoms, head_word, stem

Spelling: TypeAlias = tuple[str, ...]
Style: TypeAlias = Literal["words", "formula", "name"]

LOOSE = 0.55
"""How much a loose spelling, a typing mistake or an abbreviation counts."""
LONGEST_PHRASE = 5
MAX_CONCEPTS = 24

_PIECE = re.compile(r"[^\W_]+(?:[._][^\W_]+)*|[^\w\s,.;()`'\"]+")
_SYMBOL = re.compile(r"[^\w\s,.;'\"`?!-]|\s-\s")
_CONNECTIVES = {"and", "or", "if", "when"}
"""In a sentence these are grammar far more often than they are its subject."""


@dataclass
class Concept:
    spellings: dict[Spelling, float]
    """How surely each spelling means it, up to 1."""
    stems: tuple[str, ...] = ()
    """The query's own words, for finding it in docstrings."""
    emphasis: float = 1.0
    repeats: int = 1


@dataclass
class Query:
    text: str
    style: Style
    concepts: list[Concept] = field(default_factory=list)
    statement: Statement | None = None


def _spelling(name: str) -> Spelling:
    return tuple("".join(atom) for atom in atoms(name))


@cache
def _vocabulary() -> dict[Spelling, dict[Spelling, float]]:
    """Keyed by each phrase as written and, after a `~`, by its stems."""
    found: dict[Spelling, dict[Spelling, float]] = {}
    for line in Path(__file__).with_name("vocabulary.txt").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            phrases, _, names = line.partition(" = ")
            spellings = {_spelling(name): LOOSE if name[0] == "~" else 1.0 for name in names.split()}
            for words in map(str.split, phrases.split(", ")):
                for key in (tuple(words), ("~", *map(stem, words))):
                    found.setdefault(key, {}).update(spellings)
    return found


def _meanings(words: list[str]) -> dict[Spelling, float]:
    vocabulary = _vocabulary()
    return vocabulary.get(tuple(words)) or vocabulary.get(("~", *map(stem, words))) or {}


def read_query(text: str, known: Collection[str]) -> Query:
    """`known` holds every word that occurs in a name."""
    text = text.strip().strip("`")
    if re.fullmatch(NAME, text) and (len(atoms(text)) > 1 or not text.islower()):
        return read_name(text, known)
    english = [word for word in text.split() if len(word) > 1 and word.isalpha() and word.islower()]
    prose = sum(
        word in STOP_WORDS - {"as", "then"} or word not in known
        for word in english
        if len(word) > 2 or word in STOP_WORDS
    )
    if not (_SYMBOL.search(text) or re.search(r"[!?]\s*\w$|^[!-]", text)) or prose > 2:
        return Query(text, "words", _merged(_sentence(text, known)))
    tree = guess_formula(text)
    names = [head_word(node[0]) for node in subtrees(tree) if not is_variable(node) and node[0] != "→"]
    spaces = [node[0].rpartition(".")[0] for node in subtrees(tree) if node[0][0].isupper()]
    concepts = [_word(word, known, 0.8) for name in (*names, *spaces) for word in _spelling(name)]
    return Query(text, "formula", _merged(concepts), split_arrows(tree))


def read_name(text: str, known: Collection[str]) -> Query:
    concepts = []
    for atom in atoms(text):
        whole = "".join(atom)
        is_one_word = whole in known or _meanings([whole]) or not all(part in known for part in atom)
        if is_one_word and (concept := _word(whole, known, 0.8)).spellings:
            if len(atom) > 1:
                concept.spellings.setdefault(atom, 0.9)
            concepts.append(concept)
        else:
            concepts += [_word(part, known, 0.8) for part in atom]
    # `nat_abs` may mean `natAbs`, and `add_one` may mean `succ`.
    words = _spelling(text)
    if len(words) == len(concepts):
        for i in range(len(words) - 1):
            for spelling in _meanings([*words[i : i + 2]]):
                for concept in concepts[i : i + 2]:
                    concept.spellings.setdefault(spelling, 0.7)
    return Query(text, "name", _merged(concepts))


def _sentence(text: str, known: Collection[str]) -> Iterator[Concept]:
    words: list[str] = []
    for piece in _PIECE.findall(re.sub(r"['’]s\b", "", re.sub(r"n['’]t\b", " not", text))):
        piece = SPELLINGS.get(piece, piece)
        if piece[0].isalnum():
            words += _spelling(piece)
        elif piece in SYMBOL_WORDS and (piece != "-" or " - " in text) and (piece in INFIX or len(text) > 1):
            words += _spelling(SYMBOL_WORDS[piece])
    is_prose = sum(word in STOP_WORDS for word in words) > 1
    at = 0
    while at < len(words):
        length = next(
            (n for n in range(LONGEST_PHRASE, 1, -1) if at + n <= len(words) and _meanings(words[at : at + n])), 1
        )
        phrase, at = words[at : at + length], at + length
        word = phrase[0]
        if length > 1:
            yield Concept(dict(_meanings(phrase)), tuple(stem(w) for w in phrase if w not in STOP_WORDS))
        elif word not in STOP_WORDS and (len(word) > 1 or word.isdigit()):
            concept = _word(word, known, 1.0)
            if at < len(words) and word + words[at] in known:
                concept.spellings[(word + words[at],)] = 1.0
            if is_prose and (word in _CONNECTIVES or word == "two"):
                concept.emphasis = 0.3
            yield concept


def _word(word: str, known: Collection[str], trust: float) -> Concept:
    """`trust` is how much a synonym counts beside the word itself."""
    meanings = _meanings([word])
    spellings = {spelling: weight * trust for spelling, weight in meanings.items()}
    base = stem(word)
    for form in (word.removesuffix("s"), base, base + "e", base + "y", base + base[-1], base + "ed", word + "s"):
        if form in known and len(form) > 2:
            spellings.setdefault((form,), 0.9 * trust if not meanings else 0.7)
    if word in known:
        spellings[(word,)] = 1.0 if not meanings or trust < 1 or (word,) in meanings else 0.9
    if not meanings:
        # Names abbreviate by cutting words short.
        for length in range(len(word) - 1, 2 if not spellings else 3, -1):
            if word[:length] in known:
                spellings.setdefault((word[:length],), LOOSE)
                break
    if not meanings and word not in known and len(word) > 2:
        for cut in range(2, len(word) - 1):
            if word[:cut] in known and word[cut:] in known:
                spellings.setdefault((word[:cut], word[cut:]), 0.8 if trust < 1 else LOOSE)
        if trust < 1 or max(spellings.values(), default=0) <= LOOSE:
            slips = 1 + (len(word) > 6)
            for near, distance, _ in process.extract(word, known, scorer=OSA.distance, score_cutoff=slips, limit=4):
                spellings.setdefault((near,), 0.85 if distance == 1 and trust < 1 else LOOSE)
    return Concept(spellings, (base,))


def _merged(concepts: Iterator[Concept] | list[Concept]) -> list[Concept]:
    found: list[Concept] = []
    for concept in concepts:
        if earlier := next((c for c in found if c.spellings == concept.spellings and c.spellings), None):
            earlier.repeats += 1
        elif len(found) < MAX_CONCEPTS:
            found.append(concept)
    return found
