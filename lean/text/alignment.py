"""Which command of one version of a file is which of another, and which of the person's have changed."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from coprover.lean.text import splices
from coprover.lean.text.commands import Command, Parsed, Range
from coprover.lean.text.diffs import stretches
from coprover.lean.text.splices import Splice


@dataclass(frozen=True)
class OwnFile(Parsed):
    """The person's text, as a Lean that has run nothing of a model's reads it."""

    places: Mapping[str, int] = field(default_factory=dict)
    """The command of each declaration, by the name that a target would have."""
    unfinished: frozenset[int] = frozenset()
    """The commands whose proof or value is open or broken."""
    broken: frozenset[int] = frozenset()
    """The commands that have an error."""
    typed: tuple[str, ...] = ()
    """What the person has typed among the model's text, and so is not in this one."""


def align(own: Parsed, other: Parsed) -> dict[int, int]:
    """For each command of `own` that `other` still has in some form, its index there."""
    own_keys, other_keys = _keys(own), _keys(other)
    pairs: dict[int, int] = {}
    gaps = []
    for kind, own_start, own_stop, start, stop in stretches(own_keys, other_keys):
        if kind == "equal":
            pairs.update(zip(range(own_start, own_stop), range(start, stop), strict=True))
        else:
            gaps.append((range(own_start, own_stop), range(start, stop)))
    free = {other_keys[index]: index for _, indices in gaps for index in indices if other.commands[index].declarations}
    pairs |= {index: free.pop(own_keys[index]) for lost, _ in gaps for index in lost if own_keys[index] in free}
    # A declaration without a name may have been given one, or have had a hole in its statement filled.
    for likeness in (_signature, _keyword_if_nameless):
        for lost, gained in gaps:
            for index in (index for index in lost if index not in pairs and _keyword_if_nameless(own, index)):
                alike = (new for new in gained if likeness(other, new) == likeness(own, index))
                if (found := next((new for new in alike if new not in pairs.values()), None)) is not None:
                    pairs[index] = found
    return pairs


def _keys(parsed: Parsed) -> list[Hashable]:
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


def statement_edits(own: Parsed, command: Command, other: Parsed, partner: Command) -> Iterator[tuple[Range, Range]]:
    """Each place outside the bodies at which two versions of a command differ: in `own`, and in `other`."""
    parts = command.statements, partner.statements
    if len(parts[0]) != len(parts[1]):
        parts = [command.range], [partner.range]
    for old, new in zip(*parts, strict=True):
        shift = new.start
        for splice in splices.between(old.of(own.text).rstrip(), new.of(other.text).rstrip(), splices.words):
            start = splice.start + shift
            yield Range(old.start + splice.start, old.start + splice.stop), Range(start, start + len(splice.text))
            shift += splice.growth


def fills_hole(command: Command, place: Range) -> bool:
    return any(hole.start < place.stop and place.start < hole.stop for hole in command.holes)


def is_changed(own: OwnFile, index: int, other: Parsed, partner: Command) -> bool:
    """Whether the two differ in more than white space, what is open, and a `noncomputable` that an answer needs."""
    command = own.commands[index]
    if command.range.of(own.text).split() == partner.range.of(other.text).split():
        return False
    return index not in own.unfinished or any(
        not fills_hole(command, old) and new.of(other.text).split() not in (old.of(own.text).split(), ["noncomputable"])
        for old, new in statement_edits(own, command, other, partner)
    )


def changes(own: OwnFile, other: Parsed) -> list[str]:
    """A sentence for each of the person's commands that `other` lacks or has in another form."""
    pairs, found = align(own, other), []
    for index in range(len(own.commands)):
        if index not in pairs:
            found.append(f"{own.title(index)} was removed or replaced.")
        elif is_changed(own, index, other, other.commands[pairs[index]]):
            found.append(f"{own.title(index)} was changed.")
    return found


def changed_by(own: OwnFile, before: str, edit: Sequence[Splice], near: Parsed) -> dict[int, Command | None]:
    """The person's commands that an edit of `before` changes, each with its new form if that is known.

    `near` is the edited text, with only the commands around the edit.
    """
    partners = {key: command for key, command in zip(_keys(near), near.commands, strict=True) if command.declarations}
    start, stop, found = edit[0].start, edit[-1].stop, dict[int, Command | None]()
    for index, (command, key) in enumerate(zip(own.commands, _keys(own), strict=True)):
        wording = (command.statements[0] if index in own.unfinished else command.range).of(own.text).rstrip()
        was_here = wording in before[max(start - len(wording), 0) : stop + len(wording)]
        if partner := partners.get(key):
            is_new = (partner.statements[0] if index in own.unfinished else partner.range).of(near.text) not in before
            if (was_here or is_new) and is_changed(own, index, near, partner):
                found[index] = partner
        elif was_here and not any(
            command.range.start <= hole.start < command.statements[0].stop for hole in command.holes
        ):
            grew = any(_extends(near.source(place), wording, before) for place in range(len(near.commands)))
            if grew or near.text.count(wording) < min(before.count(wording), own.text.count(wording)):
                found[index] = None
    return found


def _extends(source: str, wording: str, before: str) -> bool:
    """Whether a command that was just `wording` now goes on, as `open A` does in `open A B`."""
    return source != wording and source.startswith(wording) and source not in before and f"{wording}\n" not in source
