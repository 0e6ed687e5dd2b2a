"""What the compiler reports about a text: its commands and its code as it goes, and then its survey."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from coprover.lean.record import Record
from coprover.lean.text.alignment import OwnFile, align
from coprover.lean.text.commands import Command, Parsed, Range
from coprover.lean.text.lexer import without_comments
from coprover.lean.text.positions import lines_of, position_at
from coprover.lean.validator.program import Program
from coprover.lean.validator.records import Code
from coprover.lean.validator.survey import Survey


class CodeRange(Record):
    range: Range
    what: str


class Bulletin(Record):
    """What the compiler tells before it runs a command."""

    commands: tuple[Command, ...] = ()
    code: tuple[CodeRange, ...] = ()


class HeaderBulletin(Bulletin):
    shared_bytes: int


@dataclass(frozen=True)
class Compilation:
    """Once a piece of code has run, the rest may be a lie. But the first piece is told before it runs."""

    parsed: Parsed
    code: tuple[CodeRange, ...]
    survey: Survey
    shared_bytes: int = 0
    """So much of the text was not compiled again, since the process had it from the challenge."""

    @classmethod
    async def receive(cls, compiler: Program, text: str, challenge: "Compilation | None" = None) -> Self:
        # The header's answer comes before anything of the text has run. No later one is believed about what is shared.
        header = HeaderBulletin.model_validate_json(await compiler.receive())
        commands, code = list(header.commands), list[CodeRange]()
        if challenge and header.shared_bytes:
            shared = len(text.encode()[: header.shared_bytes].decode())
            commands = [command for command in challenge.parsed.commands if command.range.stop <= shared]
        while (line := await compiler.receive()).startswith((b'{"code"', b'{"commands"')):
            told = Bulletin.model_validate_json(line)
            commands += told.commands
            code += told.code
        return cls(Parsed.of(text, commands), tuple(code), Survey.model_validate_json(line), header.shared_bytes)

    def places(self) -> list[int]:
        """For each span of the survey, the index of the command that it ends with."""
        source, found, characters, done = self.parsed.text.encode(), [], 0, 0
        for span in self.survey.spans:
            characters += len(source[done : span.stop].decode(errors="replace"))
            done = max(done, span.stop)
            found.append(self.parsed.index_at(characters - 1))
        return found

    def as_own(self) -> OwnFile:
        """The commands as the person's, for a text that was compiled as a challenge."""
        places, originals = self.places(), self.survey.originals
        commands = self.parsed.commands
        written = {
            each.name: index for index, command in enumerate(commands) for each in command.declarations if each.name
        }
        broken = frozenset(
            place for place, span in zip(places, self.survey.spans, strict=True) if span.errors and place >= 0
        )
        return OwnFile(
            self.parsed.text,
            commands,
            places=written | {original.name: places[original.span] for original in originals},
            unfinished=frozenset(
                [*(places[o.span] for o in originals if o.is_open), *(i for i in broken if commands[i].holes)]
            ),
            broken=broken,
            error_lines=frozenset(e.line for span in self.survey.spans for e in span.errors if not e.about_sorry),
        )

    def foreign_code(self, own: OwnFile) -> tuple[Code, ...]:
        """The pieces that are not the person's, in whole lines. One that lies within another's lines is left out."""
        text, found = self.parsed.text, list[Code]()
        for piece in sorted(self._foreign(own), key=lambda piece: (piece.range.start, -piece.range.stop)):
            first, last = (position_at(text, min(offset, len(text))).line for offset in piece.range)
            if not found or last > found[-1].last_line:
                lines = "\n".join(lines_of(text)[first - 1 : last])
                found.append(Code(what=piece.what, first_line=first, last_line=last, text=lines))
        return tuple(found)

    def _foreign(self, own: OwnFile) -> Iterator[CodeRange]:
        origins = {new: old for old, new in align(own, self.parsed).items()} if self.code else {}
        for piece in self.code:
            origin = origins.get(self.parsed.index_at(piece.range.start))
            theirs = "" if origin is None else without_comments(own.text, *own.commands[origin].range)
            is_typed = own.typed and own.typed.has(piece.range, self.parsed.text)
            if not (is_typed or piece.range.of(self.parsed.text) in theirs):
                yield piece


def familiar(own: Parsed) -> list[str]:
    """The source of each command with its prefixes, which is how the compiler meets it."""
    sources, start = [], None
    for command in own.commands:
        start = command.range.start if start is None else start
        if command.role != "prefix":
            sources.append(own.text[start : command.range.stop])
            start = None
    return sources
