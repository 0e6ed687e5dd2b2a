"""A text's commands, as Lean's parser reads them, and their tokens. `Commands.lean` describes the fields."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from coprover.lean.record import Record
from coprover.lean.text.lexer import code_only

PROOF_KEYWORDS = ("theorem", "lemma", "example")
CLAUSES = ("termination_by", "decreasing_by", "partial_fixpoint", "where")
"""The words that can follow a declaration's value."""
TOKEN = re.compile(r":=|=>|\w+|\S")
OPENERS, CLOSERS = frozenset("([{⟨⦃⟦‹"), frozenset(")]}⟩⦄⟧›")


class Range(NamedTuple):
    """Offsets in characters."""

    start: int
    stop: int

    def of(self, text: str) -> str:
        return text[self.start : self.stop]

    def touches(self, other: "Range") -> bool:
        return self.start <= other.stop and other.start <= self.stop

    def holds(self, other: "Range") -> bool:
        return self.start <= other.start and other.stop <= self.stop


class Token(NamedTuple):
    """A word or sign outside comments."""

    word: str
    start: int
    stop: int
    depth: int
    """How many brackets are open around it. A bracket is outside its own pair."""
    column: int
    begins_line: bool


class Written(Record):
    """A declaration in the source."""

    keyword: str
    name: str
    range: Range
    bare: Range
    visibility: Range | None = None
    is_noncomputable: bool
    body: Range | None = None


class Export(Record):
    """An attribute, instance or notation that is not `local`."""

    scope: Range
    range: Range
    is_attribute: bool


class Command(Record):
    role: Literal["header", "import", "prefix", "section", "namespace", "end", "declaration", "other"]
    range: Range
    declarations: tuple[Written, ...] = ()
    exports: tuple[Export, ...] = ()
    holes: tuple[Range, ...] = ()

    @property
    def statements(self) -> list[Range]:
        """All of it but the bodies of its declarations."""
        edges = [self.range.start, *(edge for each in self.declarations for edge in each.body or ()), self.range.stop]
        return [Range(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True) if start < stop]

    def reaching(self, stop: int) -> Self:
        """The same command with what follows it up to `stop`, which belongs to its last body."""
        declarations = list(self.declarations)
        if declarations and (body := declarations[-1].body):
            declarations[-1] = declarations[-1].model_copy(update={"body": Range(body.start, stop)})
        return self.model_copy(update={"range": Range(self.range.start, stop), "declarations": tuple(declarations)})


@dataclass(frozen=True)
class Parsed:
    """A text with its commands, in order. Between them there are only comments and white space."""

    text: str
    commands: tuple[Command, ...]

    @classmethod
    def of(cls, text: str, commands: Iterable[Command]) -> Self:
        """What Lean could not parse goes with the command before it."""
        found = list(commands)
        for index, stop in enumerate([*(command.range.start for command in found[1:]), len(text)][: len(found)]):
            end = found[index].range.stop
            if (gap := text[end:stop]).strip() and (unread := code_only(gap).rstrip()):
                found[index] = found[index].reaching(end + len(unread))
        return cls(text, tuple(found))

    def source(self, index: int) -> str:
        return self.commands[index].range.of(self.text)

    def gap_before(self, index: int) -> Range:
        """The comments and white space above a command. One past the last gives those at the end."""
        stop = self.commands[index].range.start if index < len(self.commands) else len(self.text)
        return Range(self.commands[index - 1].range.stop if index else 0, stop)

    def index_at(self, offset: int) -> int:
        """The last command that starts at or before `offset`, or -1."""
        return bisect_right(self.commands, offset, key=lambda command: command.range.start) - 1

    def tokens(self, place: Range) -> list[Token]:
        found, depth, code = list[Token](), 0, code_only(self.text)
        for match in TOKEN.finditer(code, *place):
            start, stop = match.span()
            line = code.rfind("\n", 0, start) + 1
            depth -= match[0] in CLOSERS
            begins_line = not found or found[-1].stop < line
            found.append(Token(self.text[start:stop], start, stop, depth, start - line, begins_line))
            depth += match[0] in OPENERS
        return found

    def title(self, index: int) -> str:
        """A command's name or its first words, for a message."""
        command = self.commands[index]
        first = command.declarations[0] if command.declarations else None
        words = " ".join((first.bare if first else command.range).of(self.text).split())
        return f"`{first.name if first and first.name else words if len(words) <= 60 else words[:59] + '…'}`"
