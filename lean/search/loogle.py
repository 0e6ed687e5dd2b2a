"""Loogle's query forms, answered from the index: filters joined by commas, all of which must hold."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from coprover.lean.search.formula import (
    BadFormula,
    Statement,
    Tree,
    parse_formula,
    parse_signature,
    split_arrows,
    subtrees,
)
from coprover.lean.search.index import Array, Index, best
from coprover.lean.search.matching import concludes, mentions
from coprover.lean.search.notation import BINDERS, SPELLINGS
from coprover.lean.search.ranking import nearest
from coprover.lean.search.records import BadQuery, Results
from coprover.lean.search.words import shapes
from coprover.lean.text.lexer import NAME

FORMS = (
    'Join filters with commas: a constant (`List.map`), part of a name (`"comm"`), a pattern (`_ * (_ ^ _)`, '
    "`List.replicate (?n + ?n) _`) or a conclusion (`⊢ _ < _ → _ ≤ _`)."
)
PAGE = 150
"""Statements are compared a page at a time, the most used first, until there are enough hits."""
MAX_COMPARED = 6000

_PIECE = re.compile(rf'"[^"]*"?|{NAME}|\S')
_UNINDEXED = {":", "→", "∀", "if", "fun", "true"}
"""Heads that a matching statement may lack."""


def split_filters(query: str) -> Iterator[str]:
    """A comma inside brackets or quotes, or after a binder's variables, does not split."""
    start = depth = binders = 0
    for piece in _PIECE.finditer(query):
        token = SPELLINGS.get(piece[0], piece[0])
        depth += (token in ("(", "[", "{", "⟨", "⟪", "⁅")) - (token in (")", "]", "}", "⟩", "⟫", "⁆"))
        if depth == 0 and token[0] in BINDERS:
            binders += 1
        elif depth == 0 and token == ",":
            if not binders:
                yield query[start : piece.start()].strip()
                start = piece.end()
            binders = max(0, binders - 1)
    yield query[start:].strip()


def loogle(
    index: Index, query: str, imports: Sequence[str], limit: int, opened: Sequence[str], *, complete: bool
) -> Results:
    """While the index is not `complete`, an unknown constant is no mistake."""
    possible = index.live.copy()
    tests: list[Callable[[Statement], bool]] = []
    for text in split_filters(query):
        if quoted := re.fullmatch(r'"([^"\n]+)"', text):
            possible &= index.names_containing(quoted[1])
            continue
        body = text.removeprefix("⊢").removeprefix("|-")
        pattern = _parse(body)
        for node in subtrees(pattern):
            if re.fullmatch(NAME, node[0]) and node[0] not in ("_", "if", "fun"):
                possible &= _mentioning(
                    index, node[0], imports, opened, alone=node is pattern and len(node) == 1, complete=complete
                )
        if len(pattern) == 1 and body == text and re.fullmatch(NAME, pattern[0]) and pattern[0] != "_":
            continue
        wanted = split_arrows(pattern)
        for shape in _required_shapes(wanted, rooted=body != text):
            possible &= index.having(f"e:{shape}", f"b:{shape}")
        tests.append(partial(concludes, wanted) if body != text else partial(mentions, pattern))
    traits = index.traits
    deprecated = traits["is_deprecated"] > 0
    standing = index.popularity + 2 * index.imported(tuple(imports)) - np.log1p(traits["statement_size"]) * 2
    standing -= 6.0 * (traits["is_internal"] | traits["is_instance"]) + 20.0 * deprecated
    # Asking for a constant alone is the way to see its own signature.
    itself = list(index.resolved(query.strip(), opened))
    possible[itself], standing[itself] = True, np.inf
    total = int(np.count_nonzero(possible & ~deprecated))
    if not tests:
        hits = index.hits(best(np.where(possible, standing, -np.inf), 2 * limit), imports, limit)
        return Results(hits=hits, total=max(total, len(hits)))
    candidates = best(np.where(possible & ~deprecated, standing, -np.inf), MAX_COMPARED)
    found: list[int] = []
    compared = 0
    while compared < len(candidates) and len(found) < limit:
        page = index.declarations(candidates[compared : compared + PAGE])
        found += [n for n, d in page.items() if all(test(parse_signature(d.signature)) for test in tests)]
        compared += len(page)
    hits = index.hits(found, imports, limit)
    if compared == total:
        return Results(hits=hits, total=len(found))
    reach = "More may match" if len(found) >= limit else f"Only {compared:,} of {total:,} candidates were compared"
    return Results(hits=hits, notices=(f"{reach}. Add a constant or a name part to narrow them.",))


def _parse(text: str) -> Tree:
    if not text.strip() or text.count('"') % 2 or text == '""':
        raise BadQuery(f"A filter is empty or has an open quote. {FORMS}")
    if re.match(r'"[^"]*"\s*["\w]', text):
        raise BadQuery(f"`{text}` lacks a comma. {FORMS}")
    try:
        return parse_formula(text)
    except BadFormula as error:
        raise BadQuery(f"`{text.strip()}` cannot be read: {error}. {FORMS}") from None


def _required_shapes(pattern: Statement, *, rooted: bool) -> set[str]:
    found = shapes(("⊢", pattern.conclusion) if rooted else pattern.conclusion).union(*map(shapes, pattern.premises))
    return {shape for shape in found - {"⊢"} if _UNINDEXED.isdisjoint(shape.split())}


def _mentioning(
    index: Index, name: str, imports: Sequence[str], opened: Sequence[str], *, alone: bool, complete: bool
) -> Array:
    """A mask of the statements that use a constant. In a pattern, its namespace may be left out."""
    numbers = index.resolved(name, opened)
    if meant := [full for number, full in numbers.items() if index.current(number) == number]:
        return index.having(*(f"c:{full}" for full in meant))
    may_be_short = "." not in name and (not alone or name in ("true", "false", "some", "none", "Type", "Prop"))
    if not numbers:
        # A generated constant has no entry of its own, but statements may use it.
        for terms in ([f"e:{name}", f"b:{name}"] if may_be_short else [], [f"c:{name}"]):
            if (mask := index.having(*terms)).any():
                return mask
        if not complete:
            return mask
    near = nearest(index, name, imports, 3, opened)
    suggestion = f" Did you mean {', '.join(f'`{hit.name}`' for hit in near)}?" if near else ""
    problem = "is deprecated" if numbers else "is not a known constant"
    raise BadQuery(f'`{name}` {problem}.{suggestion} To search in names, use quotes: `"{name}"`. {FORMS}')
