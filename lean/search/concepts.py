"""Reading a query as a list of concepts, each with the ways in which a name may spell it."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Literal, TypeAlias

from rapidfuzz import process
from rapidfuzz.distance import OSA

from coprover.lean.search.formula import Statement, guess_statement, is_variable, subtrees
from coprover.lean.search.notation import LATEX, SPELLINGS, SYMBOL_WORDS
from coprover.lean.search.vocabulary import LOOSE, Spelling, base_forms, longest_phrase, meanings, spelling_of
from coprover.lean.search.words import STOP_WORDS, atoms, head_word, stem, word_set
from coprover.lean.text.lexer import NAME

Style: TypeAlias = Literal["words", "formula", "name"]

MAX_CONCEPTS = 24
SYNONYM = 0.8
"""How much a synonym counts in a name or formula, where the word itself is probably meant."""
FAINT = 0.3
BY_ITS_WORDS = 0.7

_PIECE = re.compile(r"[^\W_]+(?:[._][^\W_]+)*|(?<= )-(?= )|[^\w\s,.;()`'\"-]+")
_SYMBOL = re.compile(r"[^\w\s,.;'\"`?!-]|\s-\s|^[!-]")
_DECLARATION = re.compile(rf"(?:(?:theorem|lemma)\s+{NAME}|example)\s*([({{\[:].*?)(?::=.*)?", re.DOTALL)
_TYPE = re.compile(r":\s*([A-Z]\w+|[ℕℤℚℝℂ])")
_GRAMMAR = word_set(
    """and or each every all other no not nor neither never cannot fail value result new base start end back only always
    still after before number element item entry same both term argument input output expression case part point place
    first equal left right many more once find existing another itself law principle property"""
)
"""In a sentence these are more often its scaffolding than its subject."""
_VAGUE = word_set("element elements number numbers point points")
_CONDITIONALS = word_set("if when whenever provided assuming then")
_VERBS = word_set("is are equals has have gives makes leaves")
_PARTICLES = word_set("away off")
_NEGATIONS = word_set("not never cannot no")
_SAME = word_set("same equal identical agree coincide")
_BEFORE_NUMERAL = word_set(
    """by plus minus than of to least most equal equals times modulo mod or with add adding is are
    divide divides from exceed exceeds"""
)


@dataclass
class Concept:
    spellings: dict[Spelling, float]
    """How surely each spelling means it, up to 1."""
    stems: tuple[str, ...] = ()
    """The query's own words, for finding it in docstrings."""
    emphasis: float = 1.0
    is_assumed: bool = False
    """Whether it comes from the `if` part of a sentence."""
    is_claimed: bool = False
    """Whether it follows `is`, as what the sentence says of its subject."""
    count: int = 1
    """How often it comes. In "two odd numbers" that is twice."""
    sides: frozenset[int] = frozenset()
    """0 if it comes before the sentence's `iff` or main verb, and 1 if after."""


@dataclass
class Query:
    text: str
    style: Style
    concepts: list[Concept]
    statement: Statement | None = None
    is_keywords: bool = False
    """Whether its words make no sentence."""


def read_query(text: str, known: Collection[str]) -> Query:
    """A query's concepts. `known` holds every word that occurs in a name."""
    text = _as_lean(text.strip().strip("`"))
    if re.fullmatch(NAME, text) and (len(atoms(text)) > 1 or not text.islower()):
        return read_name(text, known)
    plain = [word for word in text.lower().split() if word.isalpha() and len(word) > 1]
    english = [
        word for word in plain if word in STOP_WORDS - {"as", "then", "in"} or (len(word) > 3 and word not in known)
    ]
    variables = sum(len(word.strip("()")) == 1 for word in text.split())
    is_term = "(" in text or ("." in text.rstrip(".") and variables > 0)
    if len(english) > (2 if _SYMBOL.search(text) else 0) or not (_SYMBOL.search(text) or is_term):
        return Query(text, "words", _merged(_sentence(text, known)), is_keywords=STOP_WORDS.isdisjoint(plain))
    statement = guess_statement(text)
    nodes = (node for tree in (*statement.hypotheses, statement.conclusion) for node in subtrees(tree))
    heads = [node[0] for node in nodes if not is_variable(node) and node[0] != "→"]
    names = [*map(head_word, heads), *(head.rpartition(".")[0] for head in heads if head[0].isupper())]
    names += [SPELLINGS.get(kind, kind) for kind in _TYPE.findall(text) if kind not in ("Type", "Sort", "Prop")]
    concepts = [_word(word, known, SYNONYM) for name in names for word in spelling_of(name)]
    return Query(text, "formula", _merged(concepts), statement)


def _as_lean(text: str) -> str:
    """A pasted theorem or goal becomes binders, a colon and a type, and LaTeX becomes Lean's symbols."""
    if declaration := _DECLARATION.fullmatch(text):
        return declaration[1]
    context, turnstile, target = text.partition("⊢")
    if turnstile:
        lines = re.split(r"\n(?! )", context)
        return "".join(f"({line}) " for line in lines if " : " in line) + f": {target}"
    text = re.sub(r"\\([A-Za-z]+(?:\{[A-Z]\})?)", lambda command: f" {LATEX.get(command[1], command[1])} ", text)
    return re.sub(r"(?<!\S)\$(?=\S)|(?<=\S)\$(?![\w>])", "", text)


def read_name(text: str, known: Collection[str]) -> Query:
    words: list[str] = []
    for atom in atoms(text):
        whole = "".join(atom)
        words += [whole] if whole in known or meanings([whole]) else atom
    concepts = [_word(word, known, SYNONYM) for word in words[:MAX_CONCEPTS]]
    # `nat_abs` may mean `natAbs`, and `add_one` may mean `succ`.
    for i in range(len(concepts) - 1):
        joined = {(words[i] + words[i + 1],): 1.0} if words[i] + words[i + 1] in known else {}
        for spelling, weight in (meanings(words[i : i + 2]) | joined).items():
            for concept in concepts[i : i + 2]:
                concept.spellings.setdefault(spelling, weight * SYNONYM)
    return Query(text, "name", _merged(concepts))


def _sentence(text: str, known: Collection[str]) -> Iterator[Concept]:
    words = _words(text)
    is_prose = sum(word in STOP_WORDS for word in words) > 1
    # "Take it away" is "take away".
    words = [word for word, after in pairwise([*words, ""]) if word not in STOP_WORDS or after not in _PARTICLES]
    middle, end, is_assumed, is_claimed, doubled_until = _middle(words), 0, False, False, 0
    while end < len(words):
        phrase = longest_phrase(words[end:])
        word, start, end = phrase[0], end, end + len(phrase)
        is_claimed |= word in ("is", "are")
        if len(phrase) == 1 and word in _CONDITIONALS and is_prose:
            is_assumed = word != "then"
        elif len(phrase) == 1 and word in ("two", "both") and (plural := _next_plural(words, end)):
            doubled_until = plural
        elif len(phrase) > 1 or (word not in STOP_WORDS and (len(word) > 1 or word.isdigit())):
            concept = _phrase(phrase, known) if len(phrase) > 1 else _word_in_place(words, start, known, is_prose)
            concept.is_assumed, concept.is_claimed = is_assumed, is_claimed and not is_assumed
            concept.count += end <= doubled_until
            if middle and not start <= middle < end:
                concept.sides = frozenset([int(start > middle)])
            is_claimed &= concept.emphasis < 1
            yield concept
    # Things that are the same in one way and so are equal.
    if sum(not _SAME.isdisjoint(base_forms(word)) for word in words) > 1:
        yield Concept({("ext",): 1.0, ("eq", "of"): 1.0, ("inj",): SYNONYM, ("congr",): SYNONYM})


def _words(text: str) -> list[str]:
    words: list[str] = []
    for piece in _PIECE.findall(re.sub(r"['’]s\b", "", re.sub(r"n['’]t\b", " not", text))):
        piece = SPELLINGS.get(piece, piece)
        words += spelling_of(piece if piece[0].isalnum() else SYMBOL_WORDS.get(piece, ""))
    return words


def _word_in_place(words: Sequence[str], at: int, known: Collection[str], is_prose: bool) -> Concept:
    before, word, after = ["", *words, ""][at : at + 3]
    concept = _word(word, known, 1.0)
    if word + after in known and after and not is_prose:
        concept.spellings[(word + after,)] = 1.0
    if ("lt",) in concept.spellings and not _NEGATIONS.isdisjoint(words[max(0, at - 4) : at + 1]):
        concept.spellings |= {("le",): 1.0, ("lt",): LOOSE, ("not", "lt"): 1.0}
    # "The shorter one" and "one of them" are not about numbers.
    is_count = word in ("one", "ones", "two", "three") and (
        before not in _BEFORE_NUMERAL or after.endswith("s") or after == "of"
    )
    if is_prose and (is_count or not _GRAMMAR.isdisjoint(base_forms(word))):
        concept.emphasis = FAINT
    return concept


def _middle(words: Sequence[str]) -> int:
    """Where a sentence's two sides meet, or 0."""
    for joints in ({"iff", "exactly", "precisely", "only"}, {"then"}, _VERBS):
        if places := [place for place, word in enumerate(words) if word in joints and place]:
            return places[0]
    return 0


def _next_plural(words: Sequence[str], at: int) -> int:
    """The place past the plural that the adjectives from `at` on lead to, or 0."""
    for place, word in enumerate(words[at : at + 4], at):
        if word in STOP_WORDS or word in ("times", "plus", "minus", "divides", "equals"):
            break
        if word.endswith("s"):
            return place + 1
    return 0


def _phrase(phrase: Sequence[str], known: Collection[str]) -> Concept:
    """It may also mean what its words do: "minus one" is `pred`, and `neg_one` too."""
    words = [word for word in phrase if word not in STOP_WORDS]
    spellings = meanings(phrase)
    parts = [_word(word, known, 1.0).spellings for word in words if word not in _VAGUE]
    if len(parts) == 2 or len(parts) == len(words) == 1:
        for choice in product(*([s for s, weight in part.items() if weight > LOOSE] for part in parts)):
            spellings.setdefault(sum(choice, ()), BY_ITS_WORDS)
    return Concept(spellings, tuple(map(stem, words)))


def _word(word: str, known: Collection[str], trust: float) -> Concept:
    """A word's concept. `trust` is how much a synonym counts beside the word itself."""
    listed = meanings([word])
    spellings = {spelling: weight * trust for spelling, weight in listed.items()}
    is_translated = 1 in listed.values()
    for form in (*base_forms(word), *([word + "s", word + "ed"] if len(word) > 3 else [])):
        if form in known:
            weight = 1.0 if form == word and (trust < 1 or not is_translated) else 0.7 if is_translated else 0.9 * trust
            spellings[(form,)] = max(weight, spellings.get((form,), 0))
    # Names abbreviate by cutting words short.
    starts = (word[:n] for n in range(len(word) - 1, 2 + bool(spellings), -1))
    if not listed and (prefix := next((start for start in starts if start in known), None)):
        spellings.setdefault((prefix,), LOOSE)
    if not listed and word not in known and len(word) > 2:
        shortest = 2 if trust < 1 else 3
        for cut in range(shortest, len(word) - shortest + 1):
            if word[:cut] in known and word[cut:] in known:
                spellings.setdefault((word[:cut], word[cut:]), SYNONYM if trust < 1 else LOOSE)
        if trust < 1 or (len(word) > 5 and max(spellings.values(), default=0) <= LOOSE):
            slips = 1 + (len(word) > 6 and trust < 1)
            near = process.extract(word, known, scorer=OSA.distance, score_cutoff=slips, limit=None)
            for found, distance, _ in sorted(near, key=lambda match: (match[1], match[0]))[:6]:
                spellings.setdefault((found,), 0.85 if distance == 1 else LOOSE)
    return Concept(spellings, (stem(word),))


def _merged(concepts: Iterable[Concept]) -> list[Concept]:
    """A concept that comes twice is listed once."""
    found: dict[object, Concept] = {}
    for concept in concepts:
        key = frozenset(s for s, weight in concept.spellings.items() if weight >= SYNONYM) or concept.stems
        earlier = found.setdefault(key, concept)
        earlier.emphasis = max(earlier.emphasis, concept.emphasis)
        earlier.is_assumed &= concept.is_assumed
        earlier.sides |= concept.sides
        earlier.is_claimed |= concept.is_claimed
        earlier.count += concept.count if earlier is not concept else 0
    return list(found.values())[:MAX_CONCEPTS]
