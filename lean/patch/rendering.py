"""Writing chosen parts of a working file into the person's text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from coprover.lean.patch.inner import Inner, local_attributes, under_where
from coprover.lean.patch.parts import SCOPE_ROLES, Parts
from coprover.lean.text import splices
from coprover.lean.text.commands import Export, Parsed, Range
from coprover.lean.text.lexer import code_only
from coprover.lean.text.pieces import Piece, paired_members, pieces
from coprover.lean.text.splices import Splice


@dataclass(frozen=True)
class Selection:
    kept: frozenset[int]
    """The model's commands that land, and the person's whose bodies are taken."""
    public: frozenset[int] = frozenset()
    """The helpers that stay as visible as they were written."""
    new_names: Mapping[str, str] = field(default_factory=dict)
    """A new last part for some of those."""
    renames: tuple[Splice, ...] = ()
    """The edit of the working text that gives it to them."""
    repeats_context: bool = False
    """Whether the model's `open`s, notation and attributes are given again for its later parts."""
    omitted: tuple[Range, ...] = ()
    """The model's helpers within the person's commands that do not land."""

    def omits(self, place: Range) -> bool:
        return any(omitted.holds(place) for omitted in self.omitted)


@dataclass
class _Context:
    """What the model's earlier commands have put in force, as commands that do so again."""

    scopes: list[list[str]] = field(default_factory=lambda: [[]])
    attributes: list[str] = field(default_factory=list)

    @property
    def commands(self) -> list[str]:
        return [*(command for scope in self.scopes for command in scope), *self.attributes]


def render(parts: Parts, choice: Selection) -> list[Splice]:
    """The edit of the person's text."""
    return _Renderer(parts, choice).edit()


class _Renderer:
    def __init__(self, parts: Parts, choice: Selection) -> None:
        self._parts, self._choice = parts, choice
        self._own, self._working = parts.own, parts.working
        enclosing = (pair for pair in parts.scopes.items() if any(pair[0] < index < pair[1] for index in choice.kept))
        self._kept = choice.kept.union(*enclosing)
        adjustments = [*choice.renames, *(s for index in self._kept for s in self._confinement(index))]
        self._adjustments = [s for s in adjustments if not choice.omits(Range(s.start, s.stop))]
        self._adjustments += (Splice(*place, "") for place in choice.omitted)
        self._context = _Context()

    def edit(self) -> list[Splice]:
        edit, waiting = list(self._imports()), list[int]()
        for index, command in enumerate(self._working.commands):
            if self._parts.is_added(index):
                if command.role not in ("header", "import"):
                    waiting.append(index)
            elif command.role in ("header", "import"):
                edit += self._typed_comments(index, self._parts.origins[index])
            elif command.role != "prefix":
                edit += self._block(waiting, index)
                waiting = []
        edit += self._block(waiting, None)
        # Insertions at one place stay in the order in which they were made.
        return sorted(edit, key=lambda splice: splice[:2])

    def _imports(self) -> Iterator[Splice]:
        added = [
            i for i in sorted(self._kept) if self._parts.is_added(i) and self._working.commands[i].role == "import"
        ]
        header = [command for command in self._own.commands if command.role in ("header", "import")]
        if lines := "\n".join(map(self._working.source, added)):
            if header:
                at = self._end_of_line(len(header) - 1)
                yield Splice(at, at, ("\n" if header[-1].role == "import" else "\n\n") + lines)
            else:
                # A licence stays on top, and a comment on the first command stays with it.
                licence = re.match(r"/-.*?-/\n", self._own.gap_before(0).of(self._own.text), re.DOTALL)
                at = licence.end() if licence and not code_only(licence[0] + "x")[:-1].strip() else 0
                yield Splice(at, at, f"{lines}\n" if self._own.text.startswith("\n", at) else f"{lines}\n\n")

    def _block(self, added: Sequence[int], anchor: int | None) -> Iterator[Splice]:
        """The model's commands above one of the person's, and that one. All that they put in force ends with them."""
        own, context = self._own, self._context
        own_anchor = first = len(own.commands) if anchor is None else self._parts.origins[anchor]
        while first and own.commands[first - 1].role == "prefix":
            first -= 1
        prefixes = list(added)
        while prefixes and any(self._working.commands[index].role != "prefix" for index in prefixes):
            prefixes.pop(0)
        above, is_taken = added[: len(added) - len(prefixes)], anchor in self._kept
        has_parts = is_taken or not self._kept.isdisjoint(above)
        repeated = context.commands if self._choice.repeats_context and has_parts else []
        written, needs_section = self._written(above)
        if anchor is not None and is_taken and self._exports(anchor):
            context.attributes += self._attributes(anchor)
            needs_section = True
        pieces = [*repeated, *written]
        closers = sum(code_only(piece).rstrip().endswith(" section") for piece in pieces)
        if repeated or needs_section:
            pieces, closers = ["section", *pieces], closers + 1
        closing = "\n\nend" * closers
        if pieces:
            text = "".join(piece + ("\n" if piece.endswith(" in") else "\n\n") for piece in pieces).rstrip()
            yield self._insertion(first, above, text + ("" if is_taken else closing))
        if anchor is None:
            yield from self._typed_comments(len(self._working.commands), own_anchor)
            return
        yield from self._typed_comments(anchor, own_anchor)
        for prefix in filter(self._kept.__contains__, prefixes):
            at = own.commands[own_anchor].range.start
            yield Splice(at, at, f"{self._take(self._working.commands[prefix].range)}\n")
        if is_taken or anchor in self._parts.restated:
            yield from self._filled(anchor, is_open=is_taken and own_anchor in own.unfinished)
        is_prefixed = not self._kept.isdisjoint(prefixes)
        if is_taken and (closing or is_prefixed):
            # The person's own prefix has always ended what is `local` in their command.
            restored = "".join(f"\n\n{line}" for line in self._own_attributes(anchor) if first == own_anchor)
            if ending := closing + restored:
                at = self._end_of_line(own_anchor)
                yield Splice(at, at, ending)
        self._follow_scopes(anchor)

    def _written(self, added: Sequence[int]) -> tuple[list[str], bool]:
        """The text of those that land, and whether any of it would reach further without a section around it."""
        pieces, reaches, context = [], False, self._context
        for index in added:
            command, gap = self._working.commands[index], self._working.gap_before(index)
            if index not in self._kept:
                if self._parts.is_marked(gap) and (typed := self._comments(index)):
                    pieces.append(typed)
                continue
            text = self._take(command.range)
            is_loose = command.role in SCOPE_ROLES and not self._is_paired(index)
            if is_loose and not self._parts.is_typed(index):
                text = text.partition("section")[0] + "section"
            remark = _split_gap(self._working, index + 1)[0].of(self._working.text) if command.role != "prefix" else ""
            pieces.append("\n".join(filter(None, [self._comments(index), text + remark.rstrip()])))
            if self._parts.is_typed(index):
                continue
            if self._is_paired(index):
                self._follow_scopes(index)
                pieces += context.attributes if command.role == "end" else []
            elif command.role == "declaration":
                attributes = list(self._attributes(index))
                context.attributes += attributes
                reaches |= bool(attributes)
            elif command.role != "prefix":
                (context.attributes if text.startswith("attribute") else context.scopes[-1]).append(text)
                reaches = True
        return pieces, reaches

    def _is_paired(self, index: int) -> bool:
        return index in self._parts.scopes or index in self._parts.scopes.values()

    def _follow_scopes(self, index: int) -> None:
        role, scopes = self._working.commands[index].role, self._context.scopes
        if role in ("section", "namespace"):
            scopes.append([])
        elif role == "end" and len(scopes) > 1:
            scopes.pop()

    def _exports(self, index: int) -> list[Export]:
        """The model's attributes, instances and notation in a command, as far as they land."""
        parts, command = self._parts, self._working.commands[index]
        if parts.is_added(index):
            return [] if parts.is_typed(index) else list(command.exports)
        places = parts.inner_helpers(index)
        own_command = self._own.commands[parts.origins[index]]
        for ours, theirs in paired_members(own_command, command).items():
            if ours.body and theirs.body and not any(ours.body.holds(each.range) for each in own_command.exports):
                places.append(theirs.body)
        taken = [piece.new for piece in self._pieces(index) if piece.is_open]
        taken += (written.range for written in parts.added_members(index))
        return [
            export
            for export in command.exports
            if all(any(place.holds(export.range) for place in each) for each in (places, taken))
            and not (parts.is_marked(export.range) or self._choice.omits(export.range))
        ]

    def _attributes(self, index: int) -> Iterator[str]:
        """Commands that give the model's declarations in this one their attributes again."""
        owners = []
        for written in self._working.commands[index].declarations:
            name = written.name or next(iter(self._working.facts[index].declares), "")
            if new := self._choice.new_names.get(name):
                name = name.removesuffix(name.rpartition(".")[2]) + new
            owners.append(Inner(Range(written.range.start, (written.body or written.bare[::-1])[0]), name))
            owners += under_where(self._working, written.model_copy(update={"name": name}))
        for export in self._exports(index):
            attribute = export.range.of(self._working.text) if export.is_attribute else "instance"
            names = (owner.name for owner in owners if owner.name and owner.range.holds(export.scope))
            yield from (f"attribute [local {attribute}] {name}" for name in names)

    def _own_attributes(self, index: int) -> Iterator[str]:
        """Commands that put the person's `local` attributes and instance in force again, after a scope of ours."""
        for written in self._own.commands[self._parts.origins[index]].declarations:
            if name := written.name or next(iter(self._working.facts[index].declares), ""):
                yield from (f"attribute [{attribute}] {name}" for attribute in local_attributes(self._own, written))

    def _confinement(self, index: int) -> Iterator[Splice]:
        """What makes a helper private, and its attributes, instances and notation local."""
        parts = self._parts
        yield from (Splice(*export.scope, "local ") for export in self._exports(index))
        if index not in self._choice.public and not (parts.is_added(index) and parts.is_typed(index)):
            helpers = (w for w in parts.added_members(index) if parts.is_added(index) or not parts.is_marked(w.range))
            yield from (Splice(*written.visibility, "private ") for written in helpers if written.visibility)

    def _take(self, place: Range) -> str:
        within = [s for s in self._adjustments if place.start <= s.start < place.stop and s.stop <= place.stop]
        # An instance has its `private` and its `local` at one place.
        within.sort(key=lambda splice: (splice.start, splice.text != "private ", splice.stop))
        moved = [Splice(start - place.start, stop - place.start, text) for start, stop, text in within]
        return splices.apply(place.of(self._working.text), moved)

    def _filled(self, index: int, is_open: bool) -> Iterator[Splice]:
        """One of the person's commands with what they typed in it and, if it `is_open`, with what fills it."""
        own, working, parts = self._own, self._working, self._parts
        command, partner = own.commands[parts.origins[index]], working.commands[index]
        members = list(self._members(index, is_open))
        # Insertions at one place keep their order, so members come before a modifier and after a filling.
        yield from (splice for splice in members if splice.start <= command.declarations[0].range.start)
        for ours, theirs in paired_members(command, partner).items():
            is_taken = is_open or (index in self._kept and theirs.body and parts.is_marked(theirs.body))
            if is_taken and theirs.is_noncomputable and not ours.is_noncomputable:
                yield Splice(ours.bare.start, ours.bare.start, "noncomputable ")
        for old, new, is_filling in self._pieces(index):
            if index not in self._kept and any(each.body and each.body.holds(old) for each in command.declarations):
                continue
            if not is_filling:
                yield from self._typed_words(old, new)
            elif is_open or parts.is_marked(new):
                old, new = self._spaced(old, new)
                yield splices.narrowed(own.text, Splice(*old, self._take(new)))
        yield from (splice for splice in members if splice.start > command.declarations[0].range.start)

    def _pieces(self, index: int) -> Iterator[Piece]:
        return pieces(self._own, self._parts.origins[index], self._working, self._working.commands[index])

    def _members(self, index: int, is_open: bool) -> Iterator[Splice]:
        """The declarations that were added to a `mutual` block, or that make one of the person's declaration."""
        command, partner = self._own.commands[self._parts.origins[index]], self._working.commands[index]
        if not (pairs := paired_members(command, partner)):
            return
        edit = []
        for written in self._parts.added_members(index):
            if (is_open or self._parts.is_marked(written.range)) and not self._choice.omits(written.range):
                space = "\n" + " " * self._working.tokens(written.range)[0].column
                if earlier := [ours.range.stop for ours, theirs in pairs.items() if theirs.range < written.range]:
                    edit.append(Splice(max(earlier), max(earlier), space + self._take(written.range)))
                else:
                    at = command.declarations[0].range.start
                    edit.append(Splice(at, at, self._take(written.range) + space))
        if edit and command.range.start == command.declarations[0].range.start:
            start, stop = command.range
            edit = [Splice(start, start, "mutual\n"), *edit, Splice(stop, stop, "\nend")]
        yield from edit

    def _typed_words(self, old: Range, new: Range) -> Iterator[Splice]:
        """The person's part of the difference between two versions of their text."""
        shift = new.start
        for splice in splices.between(
            old.of(self._own.text).rstrip(), new.of(self._working.text).rstrip(), splices.words
        ):
            place = Range(splice.start + shift, splice.start + shift + len(splice.text))
            if self._parts.is_marked(place):
                yield Splice(old.start + splice.start, old.start + splice.stop, self._take(place))
            shift += splice.growth

    def _spaced(self, old: Range, new: Range) -> tuple[Range, Range]:
        """Both with the space before them, as a filling may begin on a new line. A comment keeps its line end."""
        own, working = self._own.text, self._working.text
        start = len(own[: old.start].rstrip())
        if code_only(own)[start - 1] == " " or own[old.start : old.start + 2] == new.of(working)[:2] == ":=":
            return old, new
        return Range(start, old.stop), Range(len(working[: new.start].rstrip()), new.stop)

    def _comments(self, index: int) -> str:
        """The comments on the lines above a command of the working file, unless they are the person's."""
        comments = _split_gap(self._working, index)[1].of(self._working.text).strip()
        return "" if comments in self._own.text else comments

    def _typed_comments(self, index: int, own_index: int) -> Iterator[Splice]:
        """What the person has typed above one of their commands, and at the end of its last line."""
        own, working = self._own, self._working
        ours, theirs = _split_gap(own, own_index)[1], _split_gap(working, index)[1]
        if self._parts.is_marked(theirs) and (comments := self._comments(index)):
            start = ours.stop - len(ours.of(own.text).lstrip())
            is_extended = own.text[start : ours.stop].strip() in comments
            ending = theirs.of(working.text).partition(comments)[2]
            yield Splice(start if is_extended else ours.stop, ours.stop, comments + ending)
        if index < len(working.commands) and self._parts.is_marked(theirs := _split_gap(working, index + 1)[0]):
            yield Splice(*_split_gap(own, own_index + 1)[0], theirs.of(working.text))

    def _insertion(self, own_index: int, added: Sequence[int], text: str) -> Splice:
        """Above a command and its comments, unless the model wrote below those."""
        own, gap = self._own, self._own.gap_before(own_index)
        comments = gap.of(own.text).strip()
        is_below = bool(added) and comments in self._working.gap_before(added[0]).of(self._working.text)
        if own_index and not (comments and is_below and own_index < len(own.commands)):
            at = self._end_of_line(own_index - 1)
            is_set_off = own.text.startswith("\n\n", at) or at + 1 >= len(own.text)
            return Splice(at, at, f"\n\n{text}" if is_set_off else f"\n\n{text}\n")
        at = gap.stop if is_below else 0
        return Splice(at, at, f"{text}\n\n")

    def _end_of_line(self, own_index: int) -> int:
        return _split_gap(self._own, own_index + 1)[0].stop


def _split_gap(parsed: Parsed, index: int) -> tuple[Range, Range]:
    """What is above a command: the rest of the line on which the one before it ends, and the lines after that."""
    gap = parsed.gap_before(index)
    rest, is_ended, _ = gap.of(parsed.text).partition("\n")
    is_whole = index and (is_ended or index == len(parsed.commands)) and "/-" not in rest.partition("--")[0]
    middle = gap.start + len(rest) if is_whole else gap.start
    return Range(gap.start, middle), Range(middle, gap.stop)
