"""A run inside its engine. Nothing changes it but an event, which is written, folded and sent out in one step."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from coprover.agent.journal import events
from coprover.agent.journal.state import RunState
from coprover.agent.journal.writer import JournalWriter
from coprover.agent.models.catalog import OUTSIDE, TACTICS
from coprover.agent.models.conversation import ToolCall, ToolResult
from coprover.agent.run.folder import RunFolder
from coprover.agent.run.protocol import Activity, Doing, Live, Streamed

# These can be made again, for nothing, from what precedes them. All others must reach the disk itself.
_REPEATABLE = (
    events.Checked,
    events.Reported,
    events.ToolFinished,
    events.Said,
    events.Surveyed,
    events.IterationStarted,
)
_CHANGES_STATUS = (events.EngineStarted, events.Paused, events.Continued, events.Ended)
SUMMARY_SECONDS = 0.25
"""A turn's cost reaches the summary this much later, so that no tool call waits for the disk."""
ASLEEP_SECONDS = 2
"""An engine looks at the clock several times a second, so a longer gap is time in which it did not run."""


class Run:
    def __init__(self, folder: RunFolder, state: RunState, journal: JournalWriter | None) -> None:
        self.folder = folder
        self.state = state
        self.journal = journal
        self.subscribers: list[Callable[[bytes], None]] = []
        self.activity = Activity(kind=Doing.STARTING)
        self.streamed: list[Streamed] = []
        self.outside_calls: list[ToolCall] = []
        self.holders: set[object] = set()
        self.attendants: set[object] = set()
        self._changed = asyncio.Event()
        self._summary_due: asyncio.TimerHandle | None = None
        self._awake_at = time.time()

    def copy(self) -> Self:
        """One that is written nowhere and seen by nobody."""
        state = self.state.model_copy(deep=True)
        state.dialogue.pending_calls, state.dialogue.call_has_edited = [], False
        return type(self)(self.folder, state, None)

    @property
    def held(self) -> bool:
        return bool(self.holders or self.state.steering.loans)

    def note_time(self, now: float) -> None:
        gap, self._awake_at = now - self._awake_at, now
        if gap > ASLEEP_SECONDS and not (self.state.paused or self.state.ended):
            self._write(events.Slept(at=round(now, 3), seconds=round(gap, 3)))

    def record(self, event: events.Event) -> None:
        if self.state.format < events.FORMAT:
            self._write(self.state.upgrade())
        self.note_time(event.at)
        self._write(event)

    def _write(self, event: events.Event) -> None:
        line = events.encode(event)
        self.state.apply(event, len(line))
        if self.journal:
            self.journal.append(line, durable=_is_precious(event))
            self.journal.checkpoint(self.state)
            if isinstance(event, _CHANGES_STATUS):
                self.summarize()
            elif isinstance(event, events.Replied | events.Reflected) and self._summary_due is None:
                self._summary_due = asyncio.get_running_loop().call_later(SUMMARY_SECONDS, self.summarize)
        self._publish(line)
        self.wake()

    def decline_call(self, text: str, refused: bool = False) -> None:
        """Answers the next call without running it."""
        call = self.state.dialogue.pending_calls[0]
        result = ToolResult(call_id=call.id, name=call.name, text=text, failed=True, fault="declined")
        self.record(events.ToolFinished(result=result, seconds=0, refused=refused))

    def announce(self, notice: Live) -> None:
        if isinstance(notice, Activity):
            self.activity, self.streamed = notice, []
        elif isinstance(notice, Streamed):
            self.streamed.append(notice)
        if self.subscribers:
            self._publish(notice.model_dump_json().encode() + b"\n")

    def wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self._changed.wait()

    def summarize(self) -> None:
        if self._summary_due:
            self._summary_due.cancel()
        self._summary_due = None
        # The summary only saves time: without it, the journal is read.
        with suppress(OSError):
            self.folder.save_summary(self.state)

    def _publish(self, line: bytes) -> None:
        for send in list(self.subscribers):
            send(line)


def _is_precious(event: events.Event) -> bool:
    if isinstance(event, events.Replied):
        return event.charge.model not in (TACTICS, OUTSIDE)
    if isinstance(event, events.Edited):
        return event.author == "person"
    return not isinstance(event, _REPEATABLE)
