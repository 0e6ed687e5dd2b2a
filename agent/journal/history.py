"""A run's past, read on demand: one iteration's rows, a search, the place of a turn."""

import mmap
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from coprover.agent.conversation import ToolCall
from coprover.agent.journal import events
from coprover.agent.journal.reader import read_events
from coprover.agent.journal.state import RunState
from coprover.lean.errors import BadInput


@dataclass(frozen=True)
class Row:
    """A listed event. The state just before it is `load_state(journal, offset)`, and just after it, at `end`."""

    offset: int
    end: int
    iteration: int
    turn: int
    event: events.Event
    call: ToolCall | None = None
    """The call that a `ToolFinished` answers."""
    reply_offset: int | None = None
    """Where this turn's `Replied` is. The state before it gives the request, by `conversation()`."""


def chapter_at(state: RunState, offset: int) -> int:
    return bisect_right(state.chapters, offset, key=lambda chapter: chapter.offset) - 1


def chapter_end(state: RunState, iteration: int) -> int:
    return state.chapters[iteration + 1].offset if iteration + 1 < len(state.chapters) else state.offset


def rows(journal: Path, state: RunState, iteration: int) -> list[Row]:
    """There are `state.chapters[iteration].rows` of them."""
    found: list[Row] = []
    calls: list[ToolCall] = []
    turn, reply_offset = 0, None
    for offset, size, event in read_events(journal, state.chapters[iteration].offset, chapter_end(state, iteration)):
        if isinstance(event, events.Replied):
            turn, reply_offset, calls = turn + 1, offset, list(event.reply.calls)
        call = calls.pop(0) if isinstance(event, events.ToolFinished) else None
        if event.listed:
            found.append(Row(offset, offset + size, iteration, turn, event, call, reply_offset))
    return found


def event_at(journal: Path, offset: int) -> events.Event:
    return next(read_events(journal, offset))[2]


def offsets_mentioning(journal: Path, text: str, start: int = 0) -> Iterator[int]:
    """Each event from `start` on whose JSON has `text`, whatever the case of its ASCII letters."""
    # Tool arguments are JSON within JSON, so a quote or a backslash can be escaped once or twice.
    pattern = b"".join(rb"\\*" * (c in '"\\') + re.escape(c.encode()) for c in text)
    wanted = re.compile(pattern, re.IGNORECASE)
    with journal.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        while (found := wanted.search(data, start)) and (start := data.find(b"\n", found.end()) + 1):
            yield data.rfind(b"\n", 0, found.start()) + 1


def offset_before(journal: Path, state: RunState, iteration: int, turn: int | None = None) -> int:
    """Just before the iteration opens, or before the model is asked for that turn."""
    if not 1 <= iteration <= state.iteration:
        raise BadInput(f"There is no iteration {iteration}: the run has had {state.iteration}.")
    chapter = state.chapters[iteration]
    if turn is None:
        return chapter.offset
    if not 1 <= turn <= chapter.turns:
        raise BadInput(f"Iteration {iteration} has no turn {turn}: it has had {chapter.turns}.")
    happened = read_events(journal, chapter.offset, chapter_end(state, iteration))
    return [offset for offset, _, event in happened if isinstance(event, events.Replied)][turn - 1]
