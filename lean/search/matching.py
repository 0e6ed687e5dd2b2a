"""Comparing a typed formula with a statement: exactly, for patterns, and by degree, for ranking."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from coprover.lean.search.formula import Statement, Tree, is_variable, last_part, subtrees
from coprover.lean.search.words import head_word

Bindings: TypeAlias = dict[str, Tree]

_SYMMETRIC = {"=", "↔", "≠"}
_COMMUTATIVE = {"+", "*", "∧", "∨"}
_ALIKE = [{"length", "size", "card"}, {"get", "getElem"}, {"le", "lt"}, {"abs", "natAbs"}, {"nil", "empty"}]
_ALIKE += [{"iff", "eq", "imp"}, {"contains", "mem"}, {"add", "succ"}, {"sub", "pred"}]
_KIN = {word: group for group in _ALIKE for word in group}


def _plain(tree: Tree, other: Tree) -> Tree:
    """`tree` without what Lean inserts unasked, a coercion or `= true`, unless `other` has it too."""
    while tree[0] != other[0] and len(tree) > 1:
        if tree[0] in ("↑", "⇑", ":") or (tree[0] == "=" and tree[-1] == ("true",)):
            tree = (*tree[1], *tree[2:]) if tree[0] == "⇑" else tree[1]
        else:
            break
    return tree


def _alignments(first: Tree, second: Tree) -> Iterator[tuple[Tree, Tree]]:
    """Ways to pair their arguments. In `xs.map f`, `xs` may belong at any place among those of `List.map`."""
    ours, theirs = first[1:], second[1:]
    yield ours, theirs
    if first[0][0] == "." and second[0][0] != ".":
        yield from (((*ours[1:n], ours[0], *ours[n:]), theirs) for n in range(2, len(ours) + 1))
    elif second[0][0] == "." and first[0][0] != ".":
        yield from ((ours, (*theirs[1:n], theirs[0], *theirs[n:])) for n in range(2, len(theirs) + 1))


def matches(pattern: Tree, term: Tree, bound: Bindings) -> Iterator[Bindings]:
    """Each way in which `term` is an instance of `pattern`."""
    if pattern[0] == ":":
        yield from matches(pattern[1], term, bound)
    elif is_variable(pattern):
        cut = len(term) - len(pattern) + 1
        function = term[:cut] if cut > 0 else None
        if function and (pattern[0] == "_" or bound.get(pattern[0], function) == function):
            yield from _match_all(pattern[1:], term[cut:], {**bound, pattern[0]: function})
    else:
        term = _plain(term, pattern)
        is_name = pattern[0][-1].isalnum() or pattern[0][-1] in "?!'"
        fits = len(pattern) == len(term) or (is_name and len(pattern) < len(term))
        if fits and not is_variable(term) and last_part(pattern[0]) == last_part(term[0]):
            for ours, theirs in _alignments(pattern, term):
                yield from _match_all(ours, theirs, bound)


def _match_all(patterns: Sequence[Tree], terms: Sequence[Tree], bound: Bindings) -> Iterator[Bindings]:
    if not patterns:
        yield bound
        return
    for more in matches(patterns[0], terms[0], bound):
        yield from _match_all(patterns[1:], terms[1:], more)


def _match_premises(patterns: Sequence[Tree], premises: Sequence[Tree], bound: Bindings) -> bool:
    return not patterns or any(
        _match_premises(patterns[1:], (*premises[:i], *premises[i + 1 :]), more)
        for i, premise in enumerate(premises)
        for more in matches(patterns[0], premise, bound)
    )


def concludes(pattern: Statement, statement: Statement) -> bool:
    """The conclusions match, and each of the pattern's premises matches one of the statement's, in any order."""
    if len(pattern.premises) > len(statement.premises):
        return False
    ways = matches(pattern.conclusion, statement.conclusion, {})
    return any(_match_premises(pattern.premises, statement.premises, bound) for bound in ways)


def mentions(pattern: Tree, statement: Statement) -> bool:
    terms = (term for tree in (statement.conclusion, *statement.premises) for term in subtrees(tree))
    return any(True for term in terms for _ in matches(pattern, term, {}))


def _size(tree: Tree) -> int:
    return sum(node[0] not in ("↑", "true", ":") for node in subtrees(tree))


def _overlap(ours: Tree, theirs: Tree, renaming: dict[str, str], depth: int = 0) -> float:
    """About how many nodes they share. `renaming` pairs their variables, both ways, and is extended."""
    ours, theirs = _plain(ours, theirs), _plain(theirs, ours)
    if is_variable(ours) != is_variable(theirs):
        return 0.0
    if is_variable(ours):
        one, other = ours[0], "!" + theirs[0]
        agrees = one == "_" or (renaming.get(one, other) == other and renaming.get(other, one) == one)
        if agrees and one != "_":
            renaming[one], renaming[other] = other, one
        shared = 1.0 if agrees else 0.2
    elif last_part(ours[0]) == last_part(theirs[0]):
        shared = 1.0
    else:
        word, other = head_word(ours[0]), head_word(theirs[0])
        shared = 0.8 if word == other else 0.5 if other in _KIN.get(word, ()) else 0.0
        if not shared and depth:
            return 0.0
    options = [(1.0, *pair) for pair in _alignments(ours, theirs)]
    if (
        len(ours) == 3
        and depth < 4
        and (theirs[0] in _SYMMETRIC or theirs[0] in _COMMUTATIVE or theirs[0][-1].isalpha())
    ):
        options.append((0.95 if theirs[0] in _SYMMETRIC else 0.8, ours[:0:-1], theirs[1:]))
    most, kept = 0.0, renaming
    for worth, left, right in options[: 4 if depth < 4 else 1]:
        trial = dict(renaming) if len(options) > 1 else renaming
        total = worth * sum([_overlap(a, b, trial, depth + 1) for a, b in zip(left, right, strict=False)])
        if total > most:
            most, kept = total, trial
    renaming.update(kept)
    return shared + most


def resemblance(query: Statement, statement: Statement) -> tuple[float, float]:
    """How alike their conclusions are, and how alike they are with their hypotheses, each from 0 to 1."""
    readings = [(1.0, statement.conclusion, statement.hypotheses)]
    if (
        statement.conclusion[0] in ("↔", "=")
        and len(statement.conclusion) == 3
        and query.conclusion[0] != statement.conclusion[0]
    ):
        _, left, right = statement.conclusion
        if statement.conclusion[0] == "↔" and query.hypotheses:
            readings += [(0.9, a, (*statement.hypotheses, b)) for a, b in ((left, right), (right, left))]
        elif not query.hypotheses:
            readings += [(0.8, left, statement.hypotheses), (0.7, right, statement.hypotheses)]
    found = []
    for worth, conclusion, hypotheses in readings:
        renaming: dict[str, str] = {}
        shared = _overlap(query.conclusion, conclusion, renaming)
        size: float = _size(query.conclusion) + _size(conclusion)
        alone = 2 * shared / max(size, 1)
        left_over = list(hypotheses[:8])
        for wanted in query.hypotheses[:8]:
            size += _size(wanted)
            if left_over:
                closest = max(left_over, key=lambda h: _overlap(wanted, h, dict(renaming)))
                left_over.remove(closest)
                shared += _overlap(wanted, closest, renaming)
                size += _size(closest)
        # People leave side conditions out, so one that was not asked for costs little.
        size += len(left_over)
        found.append((worth * alone, worth * 2 * shared / max(size, 1)))
    return max(found, key=sum)
