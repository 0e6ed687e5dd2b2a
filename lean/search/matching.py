"""Matching a pattern against a statement."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from coprover.lean.search.formula import Statement, Tree, is_variable, last_part, split_arrows, subtrees

Bindings: TypeAlias = dict[str, Tree]


def plain(tree: Tree, other: Tree) -> Tree:
    """`tree` without what Lean inserts unasked, a coercion or `= true`, unless `other` has it too."""
    while tree[0] != other[0] and len(tree) > 1:
        if tree[0] in ("↑", "⇑", ":") or (tree[0] == "=" and tree[-1] == ("true",)):
            tree = (*tree[1], *tree[2:]) if tree[0] == "⇑" else tree[1]
        else:
            break
    return tree


def alignments(first: Tree, second: Tree) -> Iterator[tuple[Tree, Tree]]:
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
        term = plain(term, pattern)
        is_name = pattern[0][-1].isalnum() or pattern[0][-1] in "?!'"
        fits = len(pattern) == len(term) or (is_name and len(pattern) < len(term))
        if fits and not is_variable(term) and last_part(pattern[0]) == last_part(term[0]):
            for ours, theirs in alignments(pattern, term):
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
    """Some part of the statement matches. The statement's own binders count as arrows."""
    if pattern[0] == "→" and concludes(split_arrows(pattern), statement):
        return True
    terms = (term for tree in (statement.conclusion, *statement.premises) for term in subtrees(tree))
    return any(True for term in terms for _ in matches(pattern, term, {}))
