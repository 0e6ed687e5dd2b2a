"""How closely a statement resembles a typed formula."""

from coprover.lean.search.formula import Statement, Tree, is_variable, last_part, subtrees
from coprover.lean.search.matching import alignments, plain
from coprover.lean.search.words import head_word

_SYMMETRIC = {"=", "↔", "≠"}
_COMMUTATIVE = {"+", "*", "∧", "∨"}
_ALIKE = [{"length", "size", "card"}, {"get", "getElem"}, {"le", "lt"}, {"abs", "natAbs"}, {"nil", "empty"}]
_ALIKE += [{"iff", "eq", "imp"}, {"contains", "mem"}, {"add", "succ"}, {"sub", "pred"}]
_KIN = {word: group for group in _ALIKE for word in group}


def _size(tree: Tree) -> int:
    return sum(node[0] not in ("↑", "true", ":") for node in subtrees(tree))


def _overlap(ours: Tree, theirs: Tree, renaming: dict[str, str], depth: int = 0) -> float:
    """About how many nodes they share. `renaming` pairs their variables, both ways, and is extended."""
    ours, theirs = plain(ours, theirs), plain(theirs, ours)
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
    options = [(1.0, *pair) for pair in alignments(ours, theirs)]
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
