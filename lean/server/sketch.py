"""Checking a part of a text on the skeleton of the rest, apart from the worker's document. See `Sketch.lean`."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass

from coprover.lean.server.check import Check
from coprover.lean.server.goals import goals_of, merged
from coprover.lean.server.worker import Worker, diagnostics_of
from coprover.lean.text.commands import Command, Range

USES_SORRY = re.compile(r"declaration uses .sorry")


@dataclass(frozen=True)
class Sketch:
    text: str
    check: Check
    """What was found in the commands that had to be run. It is provisional from the first line on."""
    commands: tuple[Command, ...]
    """Those in focus."""
    heartbeats: int
    """What those took."""
    unused: tuple[tuple[str, str], ...]
    """If it was asked for, each of their theorems with a hypothesis that it does not use."""


async def sketch(
    worker: Worker, text: str, focus: Iterable[Range], stop: int, is_aside: bool = False, finds_unused: bool = False
) -> Sketch | None:
    """A check of the commands in `focus`, and of no command from `stop` on. None if a skipped proof may show in it."""

    def in_bytes(offset: int) -> int:
        # The end of the text counts as a command, at which errors can be reported.
        return len(text[:offset].encode()) + (offset >= len(text))

    windows = [{"start": in_bytes(place.start), "stop": in_bytes(place.stop)} for place in focus]
    try:
        answer = await worker.ask_program(
            "sketch", text=text, stop=in_bytes(stop), focus=windows, is_aside=is_aside, finds_unused=finds_unused
        )
    except asyncio.CancelledError:
        worker.tell_program("sketch", text="", stop=0, focus=[], is_aside=True)
        raise
    if answer is None:
        return None
    diagnostics = tuple(diagnostics_of(text, answer["diagnostics"]))
    if any("sorry" in found.text and not USES_SORRY.match(found.text) for found in diagnostics):
        return None
    goals = merged(goals_of(text, answer["goals"]), goals_of(text, answer["admitted"]))
    check = Check(diagnostics=diagnostics, goals=goals, known_from=1)
    return Sketch(
        text,
        check,
        tuple(map(Command.model_validate, answer["commands"])),
        answer["heartbeats"],
        tuple(map(tuple, answer["unused"])),
    )
