"""Taking a working file apart: what is the person's, what a proof needs for certain, and what it may need."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from coprover.lean.patch.inner import under_where, where_clause
from coprover.lean.server.check import Check
from coprover.lean.server.outline import states
from coprover.lean.server.reading import Reading
from coprover.lean.text.alignment import OwnFile, align
from coprover.lean.text.commands import PROOF_KEYWORDS, Range, Written
from coprover.lean.text.pieces import paired_members

SCOPE_ROLES = ("section", "namespace", "end")


class Parts:
    """Commands are named by their index in `working`, except where a name says `own`."""

    def __init__(self, own: OwnFile, working: Reading, check: Check, marks: Sequence[Range], earlier: str) -> None:
        """`marks` are the places where the person has typed among the model's text."""
        self._earlier = "" if earlier == own.text else earlier
        self.own, self.working, self.marks = own, working, marks
        self.states = states(working, check)
        self.partners = align(own, working)
        self.origins = {index: own_index for own_index, index in self.partners.items()}

    def is_marked(self, place: Range) -> bool:
        return any(
            place.touches(mark) if mark.start == mark.stop else mark.start < place.stop and place.start < mark.stop
            for mark in self.marks
        )

    def is_typed(self, index: int) -> bool:
        """Whether the person wrote this command's first word."""
        command = self.working.commands[index]
        start = command.declarations[0].bare.start if command.declarations else command.range.start
        return any(mark.start <= start < mark.stop for mark in self.marks)

    def is_added(self, index: int) -> bool:
        return index not in self.origins

    def added_members(self, index: int) -> list[Written]:
        """The declarations of a command that the person's text lacks."""
        command = self.working.commands[index]
        theirs = {} if self.is_added(index) else paired_members(self.own.commands[self.origins[index]], command)
        return [written for written in command.declarations if written not in theirs.values()]

    def inner_helpers(self, index: int) -> list[Range]:
        """What the model has declared within one of the person's commands. A `where` comes before its parts."""
        if self.origins.get(index) not in self.own.unfinished:
            return []
        found = [*self._added_under_where(index), *(written.range for written in reversed(self.added_members(index)))]
        return [place for place in found if not self.is_marked(place)]

    def _added_under_where(self, index: int) -> Iterator[Range]:
        for ours, theirs in paired_members(
            self.own.commands[self.origins[index]], self.working.commands[index]
        ).items():
            known = {inner.name for inner in under_where(self.own, ours)}
            if not known and (clause := where_clause(self.working, theirs)):
                yield clause
            yield from reversed([inner.range for inner in under_where(self.working, theirs) if inner.name not in known])

    def of_target(self, name: str) -> int | None:
        return self.partners.get(self.own.places.get(name, -1))

    def disproof(self, name: str) -> int | None:
        """The added command that refutes a target, or the theorem from which that was generated."""
        place = self.own.places.get(name)
        written = self.own.commands[place].declarations if place is not None else ()
        wanted = {f"{each}.disproof" for each in (name, *(only.name for only in written if len(written) == 1))}
        found = (index for index, facts in self.working.facts.items() if not wanted.isdisjoint(facts.declares))
        return next(filter(self.is_added, found), None)

    def result(self, name: str, allow_disproof: bool) -> int | None:
        """The command that settles a target: its own, or its disproof where only that is finished."""
        own, disproof = self.of_target(name), self.disproof(name) if allow_disproof else None
        is_finished = own is not None and self.states[own] in ("proved", "depends on sorry")
        leans = own is not None and self.states[own] == "depends on sorry"
        if disproof is not None and (not is_finished or (leans and self.states[disproof] == "proved")):
            return disproof
        return own

    @cached_property
    def restated(self) -> set[int]:
        """The person's open commands whose statement they have edited here, or that is whole only here."""
        return {
            index
            for index, own_index in self.origins.items()
            if own_index in self.own.unfinished
            and (own_index in self.own.broken or any(map(self.is_marked, self.working.commands[index].statements)))
        }

    @cached_property
    def persons(self) -> set[int]:
        """What lands whatever the targets need: what the person typed, and what their text cannot do without."""
        found = {used for index in self.restated for used in self.working.facts[index].rests_on if self.is_added(used)}
        for index, command in enumerate(self.working.commands):
            origin = self.origins.get(index)
            is_mended = origin in self.own.broken and self.working.source(index) == self.own.source(self.origins[index])
            if (is_mended and self.states[index] != "has error") or (
                self.is_marked(command.range) and origin not in self.own.unfinished
            ):
                found.add(index)
        return found

    def closure(self, roots: Iterable[int]) -> frozenset[int]:
        """`roots`, and what the kernel needs for them. Of the person's commands, only open ones can be needed."""
        found, waiting = set[int](), list(roots)
        while waiting:
            if (index := waiting.pop()) not in found:
                found.add(index)
                waiting += (used for used in self.working.facts[index].uses if self._can_land(used))
        return frozenset(found)

    def doubtful(self, needed: Collection[int]) -> list[int]:
        """What may serve the `needed` commands without leaving a trace in their proofs, such as an `open`."""
        found: list[int] = []
        wanted, named = set(needed), set[int]()
        for index in reversed(range(max(needed, default=0) + 1)):
            command, facts = self.working.commands[index], self.working.facts[index]
            if command.role == "prefix":
                may_serve = index + 1 in wanted
            else:
                is_ambient = command.role in ("other", "import") or self._sets_modifiers(index)
                may_serve = is_ambient or index in named or bool(command.exports)
            if may_serve and index not in wanted and self._can_land(index) and self.states[index] != "has error":
                found.append(index)
                wanted |= self.closure([index])
            if index in wanted:
                named.update(facts.names)
        return found

    def exposed(self, kept: Collection[int]) -> frozenset[int]:
        """The helpers that are more than steps of a proof, which a `module` file may have to show."""
        shown = [
            index
            for index in kept
            if not self.is_added(index)
            and (
                any(written.keyword not in PROOF_KEYWORDS for written in self.working.commands[index].declarations)
                or index in self.persons
                or self._has_hole_in_statement(index)
            )
        ]
        return frozenset(filter(self.is_added, self.closure(shown)))

    @cached_property
    def scopes(self) -> dict[int, int]:
        """Each `section` or `namespace` of the model's that holds nothing of the person's, with its `end`."""
        found, opened = {}, list[int]()
        for index, command in enumerate(self.working.commands):
            if not self.is_added(index):
                opened.clear()
            elif command.role == "end" and opened:
                found[opened.pop()] = index
            elif command.role in ("section", "namespace"):
                opened.append(index)
        return found

    def _has_hole_in_statement(self, index: int) -> bool:
        command = self.own.commands[self.origins[index]]
        return any(hole.touches(part) for hole in command.holes for part in command.statements)

    def _sets_modifiers(self, index: int) -> bool:
        """Whether it is a section around the person's commands that does more than group, as `noncomputable`."""
        is_section = self.working.commands[index].role == "section" and index not in self.scopes
        return is_section and not self.working.source(index).startswith("section")

    def _can_land(self, index: int) -> bool:
        if not self.is_added(index):
            return self.origins[index] in self.own.unfinished and self.states[index] not in ("has sorry", "has error")
        # A declaration that the person has since moved to an import, or deleted, is not the model's to bring back.
        was_theirs = self.working.commands[index].declarations and self.working.source(index) in self._earlier
        return not was_theirs and self.working.commands[index].role != "header"
