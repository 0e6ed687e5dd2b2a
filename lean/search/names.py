"""How close a real name is to one that Lean does not know. It looks at the names alone."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from rapidfuzz.distance import OSA

from coprover.lean.search.words import GLUE, LOCAL_NAME, atoms, is_internal

CLOSE = 0.69
MARGIN = 0.025
"""A name that is this much further off than the best one is not offered beside it."""
SHORTEST_SLIP = 5
"""In a name no longer than this, another letter makes another word."""

_RENAMED = """
    supr=i_sup infi=i_inf csupr=ci_sup cinfi=ci_inf nth=get_elem diff=sdiff len=length size=length card=length
    pow_two=sq square=sq succ=add_one pred=sub_one coe=cast bind=flat_map join=flatten mk_array=replicate
    repeat=replicate nmem=not_mem nil=empty injective=inj surjective=surj monotone=mono negative=neg positive=pos
    commutative=comm plus=add minus=sub times=mul divides=dvd leq=le geq=ge neq=ne fact=factorial b_union=bi_union
"""
"""Words that earlier versions of the libraries used, or that are easily taken for one another."""
_INDEXED = {"Union": "iUnion", "Inter": "iInter", "Sup": "sSup", "Inf": "sInf", "cSup": "csSup", "cInf": "csInf"}
"""Lean 3 told the indexed operations from the binary ones by a capital."""
_CAPITAL = re.compile(rf"(?<![^_.])(?:{'|'.join(_INDEXED)})(?=_)|(?<=_)(?:{'|'.join(_INDEXED)})$")
_SAME = {f"_{old}_": f"_{new}_" for old, new in (pair.split("=") for pair in _RENAMED.split())}
_OLD = re.compile("|".join(f"{old[:-1]}(?=_)" for old in _SAME))


def close_names(typed: str, names: Iterable[str], opened: Sequence[str] = ()) -> list[str]:
    """The closest first, and equally close ones in their order. A mistyped hypothesis has none."""
    if LOCAL_NAME.fullmatch(typed):
        return []
    typed = _CAPITAL.sub(lambda old: _INDEXED[old[0]], typed)
    readings = [typed, *(f"{namespace}.{typed}" for namespace in opened)]
    scores = {name: _closeness(readings, name) for name in names}
    least = max(CLOSE, max(scores.values(), default=0) - MARGIN)
    return sorted((name for name, score in scores.items() if score >= least), key=lambda name: -scores[name])


def is_meant(name: str, typed: str, opened: Sequence[str]) -> bool:
    """Whether Lean can resolve `typed` to `name` where these namespaces are open."""
    return name == typed or (name.endswith(f".{typed}") and name.removesuffix(f".{typed}") in opened)


def bare(name: str) -> str:
    return re.sub(r"[_.'₀]", "", name.lower())


def _closeness(readings: Sequence[str], name: str) -> float:
    typed = readings[0]
    if name in readings:
        return 1.1
    if is_internal(name) and not is_internal(typed):
        return 0
    (typed_space, _, typed_last), (space, _, last) = typed.rpartition("."), name.rpartition(".")
    alike = _likeness(typed_last, last)
    if any(_likeness(reading.rpartition(".")[0], space) > 0.9 for reading in readings):
        place = 1.0
    elif not space or not typed_space or _is_within(typed_space, space):
        place = 0.9
    else:
        # A short name is in many namespaces, and says nothing about this one.
        place = 0.76 if len(_words(last)) > 2 else 0
    # `prime_two_le` is `Prime.two_le`.
    moved_dot = _likeness(typed, name) if typed.count(".") != name.count(".") else 0
    return max(alike * place, moved_dot if moved_dot > 0.8 else 0)


def _is_within(one: str, other: str) -> bool:
    ours, theirs = ({*map(bare, namespace.split("."))} for namespace in (one, other))
    return ours <= theirs or theirs <= ours


def _likeness(typed: str, real: str) -> float:
    ours, theirs = _words(typed), _words(real)
    if bare(typed) == bare(real):
        return 1.0 if typed.endswith("'") >= real.endswith("'") else 0.97
    if ours == theirs:
        return 0.97
    missing, extra = Counter(theirs) - Counter(ours), Counter(ours) - Counter(theirs)
    differing = [*missing.elements(), *extra.elements()]
    if _is_slip(bare(typed), bare(real), differing):
        return 0.93
    if len(ours) == len(theirs) > 1 and all(map(_abbreviates, theirs, ours)):
        return 0.9
    if not differing:
        return 0.86
    shorter, longer = sorted((ours, theirs), key=len)
    rest = iter(longer)
    if len(shorter) < 2 or not all(word in rest for word in shorter):
        return 0
    if len(differing) == 1 and differing[0] in GLUE:
        return 0.8
    # The name with a hypothesis spelled out, or with one more word.
    has_hypothesis = longer is ours and ours[: len(theirs) + 1] == (*theirs, "of")
    return 0.78 if has_hypothesis else 0.72 if len(shorter) > 2 and len(differing) == 1 else 0


def _abbreviates(short: str, word: str) -> bool:
    return short == word or (len(short) > 2 and word.startswith(short))


def _is_slip(typed: str, real: str, differing_words: Sequence[str]) -> bool:
    if OSA.distance(typed, real) != 1:
        return False
    if sorted(typed) == sorted(real):
        return True
    # `le` for `lt` or `sub` for `sum` is another lemma.
    is_another_word = len(typed) == len(real) and all(len(word) <= 3 for word in differing_words)
    return len(typed) > SHORTEST_SLIP and not is_another_word


@lru_cache(maxsize=1024)
def _words(name: str) -> tuple[str, ...]:
    joined = "_".join(part for atom in atoms(name.rstrip("'₀")) for part in atom)
    return tuple(_OLD.sub(lambda old: _SAME[f"{old[0]}_"][:-1], f"_{joined}_").strip("_").split("_"))
