"""The words and shapes by which a declaration is found. Indexing and querying both get them from here."""

import re
from functools import lru_cache

from coprover.lean.search.formula import Statement, Tree, is_variable, last_part, subtrees
from coprover.lean.search.notation import SYMBOL_WORDS

_ATOM = re.compile(r"[^\W_]+")
_PART = re.compile(r"[A-Z]+[a-z]*\d*|[a-z]+\d*|[^\WA-Za-z]+")
_ENDING = re.compile(r"(?<=...)(?:ies|ied|y|(?<![su])s|es|e|ed|ings?|ly)$")
_INTERNAL = re.compile(
    r"^(?:Lean|Lake|Aesop|Qq|ProofWidgets)\b|\b(?:Internal|Impl|Tactic|Grind|Omega|Meta|Linter|Util)\b"
)
_IDIOMS = {("<", 1, "0"): "pos", ("≤", 1, "0"): "nonneg", ("<", 2, "0"): "neg", ("≤", 2, "0"): "nonpos"}
_IDIOMS |= {("^", 2, "2"): "sq", ("+", 2, "1"): "succ", ("-", 2, "1"): "pred", ("/", 1, "1"): "inv"}
_IDIOMS |= {("/", 2, "2"): "half", ("*", 1, "2"): "two_mul", ("≠", 2, "0"): "ne_zero"}
_ALIASES = {"→+*": "ringHom", "→*": "monoidHom", "→+": "addMonoidHom", "≃*": "mulEquiv", "≃+*": "ringEquiv"}
_ALIASES |= {"⊔": "max", "⊓": "min", "∑": "finset_sum", "∏": "finset_prod", "⊂": "lt_subset", "≠": "not_eq"}
LOCAL_NAME = re.compile(r"(?:\w{1,2}|h\w\w|h_\w+)[\d₀-₉']*")
"""What a variable or a hypothesis is usually called."""
DOC_WORDS = 60


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


STOP_WORDS = word_set(
    """a about an any anything are as at be been being by can could did do does doing either fact for from gets give
    given gives had has have here holds how i in into is it its just lemma lean let made make makes mathlib may me means
    must need of on onto our out over property prove rule say says shall should show so some something statement such
    than that the their them then theorem there these they thing things this those to up us use used using was way we
    were what when where whether which while whose will with would yields you your whatever whenever return returns
    returned produce produces amount actually already also enough indeed really simply"""
)
GLUE = word_set("of eq iff is to left right self def true imp")
"""Words that names and statements need, and queries leave out."""


@lru_cache(maxsize=8192)
def atoms(name: str) -> tuple[tuple[str, ...], ...]:
    """A name's words: `natAbs_neg` is `(nat, abs), (neg,)`."""
    return tuple(tuple(part.lower() for part in _PART.findall(atom)) for atom in _ATOM.findall(name))


@lru_cache(maxsize=8192)
def name_words(name: str) -> frozenset[str]:
    """Each part, and each atom as a whole: `nat`, `abs`, `natabs` and `neg`."""
    return frozenset(word for atom in atoms(name) for word in (*atom, "".join(atom)))


def is_doubled(name: str) -> bool:
    """Whether a name applies one thing twice, as `neg_neg` and `neg_mul_neg` do."""
    return any(word in atoms(name)[i + 1 : i + 3] for i, word in enumerate(atoms(name)[:2]))


@lru_cache(maxsize=8192)
def head_word(head: str) -> str:
    """What a head is called in names: `add` for `+`, `map` for `List.map`."""
    return SYMBOL_WORDS.get(head) or last_part(head)


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    word = _ENDING.sub("", word)
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] else word


def doc_words(doc: str) -> set[str]:
    return {stem(word) for word in _ATOM.findall(doc.lower())[:DOC_WORDS] if word not in STOP_WORDS}


def is_internal(name: str) -> bool:
    """Whether a module or namespace implements Lean, a tactic or a data structure, and so is rarely wanted."""
    return bool(_INTERNAL.search(name))


def heads(*trees: Tree) -> set[str]:
    return {node[0] for tree in trees for node in subtrees(tree) if not is_variable(node)}


def idiom(node: Tree) -> tuple[str, Tree] | None:
    """The word that names have for an operation with a certain operand, `pos` for `0 < x`, and the other operands."""
    if len(node) == 3:
        for side in (1, 2):
            if word := _IDIOMS.get((node[0], side, node[side][0])):
                return word, (node[3 - side],)
        if node[1] == node[2] and node[0] == "*":
            return "sq", node[1:]
    return (_ALIASES[node[0]], node[1:]) if node[0] in _ALIASES else None


def shapes(tree: Tree) -> set[str]:
    """Each head, each head with that of an argument, and each head whose two arguments are the same."""
    found = set()
    for node in subtrees(tree):
        if not is_variable(node) and node[0] != "↑":
            head = last_part(node[0])
            found.add(head)
            for argument in node[1:]:
                while argument[0] == "↑" and len(argument) > 1:
                    argument = argument[1]
                if not is_variable(argument):
                    found.add(f"{head} {last_part(argument[0])}")
            if len(node) == 3 and node[1] == node[2] and "_" not in (part[0] for part in subtrees(node[1])):
                found.add(f"{head} twice")
    return found


def statement_shapes(statement: Statement) -> set[str]:
    """The shapes of what a statement says, leaving out the types of its variables."""
    return shapes(("⊢", statement.conclusion)).union(*map(shapes, statement.hypotheses)) - {"⊢"}
