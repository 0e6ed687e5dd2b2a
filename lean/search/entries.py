"""Turning what Lean printed about a declaration into its entry in the index.

A term starts with its field: `n:` a word of the last part of the name, `s:` of the namespace, `t:` of the statement,
`d:` of the docstring or module; `e:` a shape, `b:` a shape in the type of a variable, and `c:` a constant.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from coprover.lean.search.formula import Tree, parse_signature, subtrees
from coprover.lean.search.printer import Printed
from coprover.lean.search.store import IndexedDeclaration, Traits
from coprover.lean.search.words import (
    atoms,
    doc_words,
    head_word,
    heads,
    idiom,
    is_doubled,
    is_internal,
    name_words,
    shapes,
    statement_shapes,
)
from coprover.lean.text.lexer import NAME

MAX_SIGNATURE = 4000
MAX_DOC = 600

_UNIVERSES = re.compile(r"^\.\{[^}]*\}")
_MONOTONE = re.compile(r"([^_]+)_(?:le|lt|subset)_\1(?:_|\W|$)")
_DECLARED = re.compile(rf"(?:theorem|lemma|def|abbrev|opaque|instance)\s+({NAME})")


def declaration_of(module: str, printed: Printed, source: str = "") -> IndexedDeclaration:
    """With the module's `source`, a declaration that is not written there gets the line that generates it."""
    name, kind, doc, replacement, line, signature, _ = printed
    signature = " ".join(_UNIVERSES.sub("", signature.removeprefix("_root_.").removeprefix(name)).split())
    signature, doc = _cut(signature, MAX_SIGNATURE), _cut(doc.strip(), MAX_DOC)
    is_generated = source and kind in ("theorem", "def") and name.rpartition(".")[2] not in _written(source)
    return IndexedDeclaration(name, kind, module, signature, doc, replacement, line if is_generated else None)


@lru_cache(maxsize=1)
def _written(source: str) -> set[str]:
    return {name.rpartition(".")[2] for name in _DECLARED.findall(source)}


def entry(declaration: IndexedDeclaration, constants: Iterable[str]) -> tuple[IndexedDeclaration, Traits, list[str]]:
    name, kind, module, signature, doc, *_ = declaration
    namespace, _, last = name.rpartition(".")
    fields = {"n:": name_words(last), "s:": name_words(namespace)}
    if is_doubled(last):
        fields["n:"] |= {"twice"}
    if _MONOTONE.match(last):
        fields["n:"] |= {"mono"}
    said: set[str] = set()
    if kind != "deprecated":
        # Nothing is parsed twice here, so the cache would only hold memory.
        statement = parse_signature.__wrapped__(signature)
        said = statement_shapes(statement)
        premises = [_premise_terms(premise) for premise in statement.premises]
        fields["t:"] = _words(statement.conclusion).union(*(words for words, _ in premises))
        fields["d:"] = frozenset(doc_words(doc) | doc_words(" ".join(name_words(module.rpartition(".")[2]))))
        fields["e:"] = frozenset(said)
        fields["b:"] = frozenset().union(*(found for _, found in premises)) - said
        fields["c:"] = frozenset(constants)
    traits = Traits(
        name_length=len(atoms(last)),
        namespace_length=len(atoms(namespace)),
        statement_size=len(said),
        is_theorem=kind in ("theorem", "axiom"),
        is_internal=is_internal(module) or is_internal(namespace),
        is_instance=kind == "instance",
        is_deprecated=kind == "deprecated",
    )
    terms = [field + word for field, words_of_field in fields.items() for word in words_of_field]
    return declaration, traits, terms


def _words(tree: Tree) -> frozenset[str]:
    idioms = (found[0] for found in map(idiom, subtrees(tree)) if found)
    return frozenset().union(*map(name_words, (*map(head_word, heads(tree)), *idioms)))


@lru_cache(maxsize=4096)
def _premise_terms(premise: Tree) -> tuple[frozenset[str], set[str]]:
    """Neighbouring declarations share most of their binders."""
    return _words(premise), shapes(premise)


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "…"
