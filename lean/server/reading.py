"""What the language server knows about each command of a text that it has checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from coprover.lean.record import Record
from coprover.lean.server.checker import Checker
from coprover.lean.server.worker import Worker
from coprover.lean.text.commands import Command, Parsed, Range
from coprover.lean.text.positions import changed_span


class Facts(Record):
    """What a command came to. `Serve.lean` describes the fields."""

    stop: int = 0
    declares: tuple[str, ...] = ()
    has_sorry: bool = False
    axioms: tuple[str, ...] = ()
    uses: tuple[int, ...] = ()
    rests_on: tuple[int, ...] = ()
    names: tuple[int, ...] = ()


@dataclass(frozen=True)
class Reading(Parsed):
    facts: Mapping[int, Facts] = field(default_factory=dict)
    """By the index of the command. Within them too, commands are given by their indices."""


class CommandReader:
    """A command's facts change only with the text up to its end, so Lean is asked about the others alone."""

    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        self._last: tuple[str, list[Command], list[Facts]] = "", [], []

    async def read(self, text: str) -> Reading:
        old, commands, facts = self._last
        if text != old:
            # The parser looks at the start of the next command to see where one ends.
            unchanged = [command for command in commands if command.range.stop < changed_span(old, text)[0]][:-1]
            while unchanged and unchanged[-1].role in ("prefix", "header", "import"):
                unchanged.pop()
            start = unchanged[-1].range.stop if unchanged else 0

            async def ask(worker: Worker) -> tuple[list[Command], Any]:
                around = await worker.commands_around(Range(start, len(text)))
                return around, await worker.ask_about_commands("facts", start)

            fresh, answers = await self._checker.ask_about(text, ask)
            commands = unchanged + [command for command in fresh if command.range.stop > start]
            facts = [known for known in facts if known.stop <= start]
            facts += [known for known in map(Facts.model_validate, answers) if known.stop > start]
            self._last = text, commands, facts
        ending_at = {command.range.stop: index for index, command in enumerate(commands)}

        def indices(stops: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(ending_at[stop] for stop in stops if stop in ending_at)

        by_index = dict.fromkeys(range(len(commands)), Facts())
        for known in (known for known in facts if known.stop in ending_at):
            by_index[ending_at[known.stop]] = known.model_copy(
                update={field: indices(getattr(known, field)) for field in ("uses", "rests_on", "names")}
            )
        return Reading(text, Parsed.of(text, commands).commands, by_index)
