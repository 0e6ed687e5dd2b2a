"""Which of the person's commands another version of their file has changed, outside what is open."""

from collections.abc import Sequence

from coprover.lean.text.alignment import OwnFile, align, keys_of, names_of
from coprover.lean.text.commands import (
    TOKEN,
    Command,
    Parsed,
    Range,
)
from coprover.lean.text.pieces import pieces
from coprover.lean.text.splices import Splice


def _changed_places(own: OwnFile, index: int, other: Parsed, partner: Command) -> list[Range]:
    """Where `partner` differs in more than white space, what is open, and the `noncomputable` or comments of that."""
    command = own.commands[index]
    if command.range.of(own.text).split() == partner.range.of(other.text).split():
        return []
    if index not in own.unfinished:
        return [partner.range]

    def differs(old: Range, new: Range) -> bool:
        ours, theirs = old.of(own.text), new.of(other.text)
        code = [
            [t.word for t in tokens if t.word != "noncomputable"] for tokens in (own.tokens(old), other.tokens(new))
        ]
        left = iter(TOKEN.findall(theirs))
        keeps_all = all(word in left for word in TOKEN.findall(ours))
        return code[0] != code[1] or not keeps_all or ours.count("/--") != theirs.count("/--")

    return [new for old, new, is_open in pieces(own, index, other, partner) if not is_open and differs(old, new)]


def changes(own: OwnFile, other: Parsed) -> list[str]:
    """A sentence for each of the person's commands that `other` lacks or has in another form."""
    pairs, found = align(own, other), []
    for index in range(len(own.commands)):
        if index not in pairs:
            found.append(f"{own.title(index)} was removed or replaced.")
        elif _changed_places(own, index, other, other.commands[pairs[index]]):
            found.append(f"{own.title(index)} was changed.")
    return found


def changed_by(own: OwnFile, before: str, edit: Sequence[Splice], near: Parsed) -> dict[int, Command | None]:
    """The person's commands that an edit of `before` changes, each with its new form if that is known.

    `near` is the edited text, with only the commands around the edit.
    """
    partners = {key: command for key, command in zip(keys_of(near), near.commands, strict=True) if command.declarations}
    partners |= {name: command for command in near.commands for name in names_of(command)}
    edited = Range(edit[0].start, edit[-1].stop + sum(splice.growth for splice in edit))
    start, stop, found = edit[0].start, edit[-1].stop, dict[int, Command | None]()
    for index, (command, key) in enumerate(zip(own.commands, keys_of(own), strict=True)):
        wording = (command.statements[0] if index in own.unfinished else command.range).of(own.text).rstrip()
        was_here = wording in before[max(start - len(wording), 0) : stop + len(wording)]
        if partner := partners.get(key):
            is_new = (partner.statements[0] if index in own.unfinished else partner.range).of(near.text) not in before
            places = _changed_places(own, index, near, partner)
            if places and (was_here or is_new or (index in own.unfinished and any(map(edited.touches, places)))):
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
