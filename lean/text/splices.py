"""Edits as data: applying, inverting, and moving one past another."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

from coprover.lean.text.diffs import stretches
from coprover.lean.text.positions import changed_span


class Splice(NamedTuple):
    """Replaces the characters from `start` up to `stop`. The splices of one edit are in order and apart."""

    start: int
    stop: int
    text: str

    @property
    def growth(self) -> int:
        return len(self.text) - (self.stop - self.start)


class Conflict(Exception):
    """Two edits change the same text."""


def apply(text: str, edit: Sequence[Splice]) -> str:
    pieces: list[str] = []
    done = 0
    for start, stop, new in edit:
        pieces += text[done:start], new
        done = stop
    return "".join([*pieces, text[done:]])


def invert(text: str, edit: Sequence[Splice]) -> list[Splice]:
    """The edit that turns `apply(text, edit)` back into `text`."""
    inverse, shift = [], 0
    for splice in edit:
        start = splice.start + shift
        inverse.append(Splice(start, start + len(splice.text), text[splice.start : splice.stop]))
        shift += splice.growth
    return inverse


def rebase(edit: Sequence[Splice], over: Sequence[Splice]) -> list[Splice]:
    """`edit`, for a text to which `over` has been applied meanwhile. A splice that both make is made once."""
    moved, shift, passed = [], 0, 0
    shared = set(edit) & set(over)
    for splice in edit:
        while passed < len(over) and over[passed].stop <= splice.start and over[passed][:2] != splice[:2]:
            shift += over[passed].growth
            passed += 1
        if splice in shared:
            continue
        if passed < len(over) and (over[passed].start < splice.stop or over[passed][:2] == splice[:2]):
            raise Conflict
        moved.append(Splice(splice.start + shift, splice.stop + shift, splice.text))
    return moved


def lines(text: str) -> list[str]:
    """The text's lines, each with its end."""
    *whole, last = text.split("\n")
    return [line + "\n" for line in whole] + ([last] if last else [])


def words(text: str) -> list[str]:
    """Names, runs of white space and single other characters."""
    return re.findall(r"[\w'!?]+|\s+|.", text)


def between(old: str, new: str, units: Callable[[str], list[str]] = lines) -> list[Splice]:
    """An edit from `old` to `new` that replaces whole units and leaves alone those that they share."""
    old_lines, new_lines = units(old), units(new)
    starts = list(accumulate(map(len, old_lines), initial=0))
    return [
        Splice(starts[old_start], starts[old_stop], "".join(new_lines[new_start:new_stop]))
        for kind, old_start, old_stop, new_start, new_stop in stretches(old_lines, new_lines)
        if kind != "equal"
    ]


def narrowed(text: str, splice: Splice) -> Splice:
    """The splice without the ends that it leaves as they were, which need not be stored or be in anybody's way."""
    start, old_stop, new_stop = changed_span(text[splice.start : splice.stop], splice.text)
    return Splice(splice.start + start, splice.start + old_stop, splice.text[start:new_stop])


def merge(base: str, ours: str, theirs: str) -> str:
    """Both sides' changes to `base`. Raises `Conflict` if they change the same line."""
    if base == ours:
        return theirs
    # Adding lines below a last line that has no end must not count as changing it.
    ends = (ours if ours.endswith("\n") != base.endswith("\n") else theirs).endswith("\n")
    base, ours, theirs = (text.removesuffix("\n") + "\n" for text in (base, ours, theirs))
    merged = apply(ours, rebase(between(base, theirs), over=between(base, ours)))
    return merged if ends else merged.removesuffix("\n")


def merge_what_fits(base: str, ours: str, theirs: str) -> tuple[str, bool]:
    """As `merge`, but ours stand where both change the same words. Says whether all of theirs fitted.

    Where both add lines at one place, their paragraphs come first. What they have put right above the next line,
    such as a doc comment, stays there.
    """
    with suppress(Conflict):
        return merge(base, ours, theirs), True
    base, ours, theirs = (text.removesuffix("\n") + "\n" for text in (base, ours, theirs))
    over, edit, fits = between(base, ours), list[Splice](), True
    for splice in between(base, theirs):
        try:
            edit += _fitted(base, splice, over)
        except Conflict:
            fits = False
    return apply(ours, edit), fits


def _fitted(base: str, splice: Splice, over: Sequence[Splice]) -> list[Splice]:
    with suppress(Conflict):
        return rebase([splice], over)
    if splice.start == splice.stop and any(other.start == splice.start for other in over):
        paragraphs = splice.text[: splice.text.rfind("\n\n") + 2] if "\n\n" in splice.text else ""
        before = [other for other in over if other.start < splice.start]
        after = [other for other in over if other.start < splice.start or other.stop == splice.start]
        shifts = (splice.start + sum(other.growth for other in each) for each in (before, after))
        parts = zip(shifts, (paragraphs, splice.text.removeprefix(paragraphs)), strict=True)
        return [Splice(place, place, text) for place, text in parts if text]

    def in_words(whole: Splice) -> list[Splice]:
        inner = between(base[whole.start : whole.stop], whole.text, words)
        return [Splice(whole.start + start, whole.start + stop, text) for start, stop, text in inner]

    near = [part for o in over for part in (in_words(o) if o.start < splice.stop and splice.start < o.stop else [o])]
    return rebase(in_words(splice), near)
