"""A run's past, read on demand: one iteration's rows, a search, the place of a turn."""

import re
from dataclasses import dataclass
from pathlib import Path

from coprover.agent.journal import events
from coprover.agent.journal.reader import read_events
from coprover.agent.journal.state import RunState
from coprover.agent.models.conversation import ToolCall
from coprover.lean.errors import BadInput
from coprover.lean.server.check import Check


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
    edit_offset: int | None = None
    """Where the edit is that the call made."""
    check: Check | None = None
    """What Lean found after that edit. Texts that the previous check had too are blank."""


def chapter_end(state: RunState, iteration: int) -> int:
    return state.chapters[iteration + 1].offset if iteration + 1 < len(state.chapters) else state.offset


def rows(journal: Path, state: RunState, iteration: int) -> list[Row]:
    """There are `state.chapters[iteration].rows` of them."""
    found: list[Row] = []
    calls: list[ToolCall] = []
    turn, reply_offset, edit_offset, check = 0, None, None, None
    for offset, size, event in read_events(journal, state.chapters[iteration].offset, chapter_end(state, iteration)):
        if isinstance(event, events.Replied):
            turn, reply_offset, calls = turn + 1, offset, list(event.reply.calls)
        elif isinstance(event, events.Edited) and event.author == "agent":
            edit_offset, check = offset, None
        elif isinstance(event, events.Checked) and edit_offset is not None:
            check = event.check
        if isinstance(event, events.ToolFinished):
            found.append(
                Row(offset, offset + size, iteration, turn, event, calls.pop(0), reply_offset, edit_offset, check)
            )
            edit_offset = check = None
        elif event.listed:
            found.append(Row(offset, offset + size, iteration, turn, event, None, reply_offset))
    return found


def event_at(journal: Path, offset: int) -> events.Event:
    return next(read_events(journal, offset))[2]


def mentions(journal: Path, text: str, start: int, stop: int) -> bool:
    """Whether the JSON between these offsets may have `text`, whatever the case of its letters."""
    with journal.open("rb") as file:
        file.seek(start)
        written = file.read(stop - start).decode(errors="replace")
    # Tool arguments are JSON within JSON, where a model may have escaped any character beyond these.
    words = re.findall(r"[a-z0-9_. ]+", text.lower())
    return all(word in written.lower() for word in sorted(words, key=len)[-2:])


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
