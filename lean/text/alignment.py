"""Which command of one version of a file is which of another."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from coprover.lean.text.commands import (
    Command,
    Parsed,
    Range,
)
from coprover.lean.text.diffs import stretches
from coprover.lean.text.scanner import declaration_at


class Typed(NamedTuple):
    """A working text, and the places in it where the person has typed."""

    text: str
    marks: Sequence[Range]

    def has(self, place: Range, text: str) -> bool:
        """Whether they typed this place of another text: the same words, after the same start of a declaration."""
        owner = declaration_at(text, place.start)
        start = min(owner.keyword_end, place.start) if owner else place.start
        found = re.finditer(re.escape(text[start : place.stop]), self.text)
        return any(mark.holds(Range(at.start() + place.start - start, at.end())) for at in found for mark in self.marks)


@dataclass(frozen=True)
class OwnFile(Parsed):
    """The person's text, as a Lean that has run nothing of a model's reads it."""

    places: Mapping[str, int] = field(default_factory=dict)
    """The command of each declaration, by the name that a target would have."""
    unfinished: frozenset[int] = frozenset()
    """The commands whose proof or value is open or broken."""
    broken: frozenset[int] = frozenset()
    """The commands that have an error."""
    error_lines: frozenset[int] | None = None
    """The lines on which those errors begin, if they are known."""
    typed: Typed | None = None
    """What the person has typed among the model's text, and so is not in this one."""


def align(own: Parsed, other: Parsed) -> dict[int, int]:
    """For each command of `own` that `other` still has in some form, its index there."""
    own_keys, other_keys = keys_of(own), keys_of(other)
    pairs: dict[int, int] = {}
    gaps = []
    for kind, own_start, own_stop, start, stop in stretches(own_keys, other_keys):
        if kind == "equal":
            pairs.update(zip(range(own_start, own_stop), range(start, stop), strict=True))
        else:
            gaps.append((range(own_start, own_stop), range(start, stop)))
    free = {other_keys[index]: index for _, indices in gaps for index in indices if other.commands[index].declarations}
    pairs |= {index: free.pop(own_keys[index]) for lost, _ in gaps for index in lost if own_keys[index] in free}
    # A `mutual` block may have got another first member.
    taken = set(pairs.values())
    members = {
        name: new for new, command in enumerate(other.commands) if new not in taken for name in names_of(command)
    }
    for index in (index for lost, _ in gaps for index in lost if index not in pairs):
        if homes := {members.get(name, -1) for name in names_of(own.commands[index])} - {-1, *pairs.values()}:
            pairs[index] = min(homes)
    # A declaration without a name may have been given one, or have had a hole in its statement filled.
    for likeness in (_signature, _keyword_if_nameless):
        for lost, gained in gaps:
            for index in (index for index in lost if index not in pairs and _keyword_if_nameless(own, index)):
                alike = (new for new in gained if likeness(other, new) == likeness(own, index))
                if (found := next((new for new in alike if new not in pairs.values()), None)) is not None:
                    pairs[index] = found
    return pairs


def names_of(command: Command) -> list[str]:
    return [written.name for written in command.declarations if written.name]


def keys_of(parsed: Parsed) -> list[Hashable]:
    keys: list[Hashable] = []
    for command in reversed(parsed.commands):
        first = command.declarations[0] if command.declarations else None
        wording = Range(first.bare.start, (first.body or command.range[::-1])[0]) if first else command.range
        key = first.name if first and first.name else tuple(wording.of(parsed.text).split())
        keys.append((key, keys[-1]) if command.role == "prefix" and keys else key)
    return keys[::-1]


def _signature(parsed: Parsed, index: int) -> list[str] | None:
    for written in parsed.commands[index].declarations[:1]:
        words = parsed.text[written.bare.start : (written.body or written.bare[::-1])[0]].split()
        return words[2 if written.name else 1 :]
    return None


def _keyword_if_nameless(parsed: Parsed, index: int) -> str | None:
    return next((first.keyword for first in parsed.commands[index].declarations[:1] if not first.name), None)
