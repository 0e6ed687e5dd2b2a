"""A viewer's knowledge of one run: the journal's fold, and what the engine is doing this moment."""

import asyncio
from collections.abc import Callable
from typing import Any, Literal

from textual.worker import Worker

from coprover.agent.client.remote import Remote
from coprover.agent.client.viewer import Viewer
from coprover.agent.journal import events
from coprover.agent.journal.state import RunState
from coprover.agent.run import protocol
from coprover.agent.run.folder import RunFolder
from coprover.agent.system.blocking import in_thread
from coprover.lean.errors import BadInput
from coprover.lean.text.source import reads_as
from coprover.tui.model.drafts import Draft

STREAM_CHARACTERS = 2000
"""Only the end of a reply that is streaming is on screen. The whole of it comes with its event."""


class Link:
    def __init__(self, run: RunFolder, replaying: bool = False) -> None:
        self.run = run
        self.replaying = replaying
        self.viewer = Viewer(run, attending=True)
        self.remote = Remote(run)
        self.engine = not replaying and run.has_engine()
        self.past: RunState | None = run.load(1) if replaying else None
        """The earlier state that is on screen. None while the present is."""
        self.draft: Draft | None = None
        """The person's edit of the working file, while they are at it."""
        self.applied = reads_as(self.state.start.file, self.state.accepted_text)
        self.applying: Worker[None] | None = None
        self.activity: protocol.Activity | None = None
        self.stream: list[tuple[Literal["text", "thinking", "call"], str]] = []
        self.checking: tuple[tuple[int, int], ...] = ()
        self.indexing: protocol.Indexing | None = None
        self.index_progress = 0
        """Counts the reports of the indexer."""
        self.launching = ""
        """What an engine that this viewer is starting last said."""
        self._waking = asyncio.Lock()
        self._heard = asyncio.Event()

    @property
    def state(self) -> RunState:
        return self.viewer.state

    @property
    def has_unsaved_edit(self) -> bool:
        return self.draft is not None and self.draft.text != self.draft.base

    @property
    def running(self) -> bool:
        """Whether there is an engine to steer, though it may be paused."""
        return self.engine and self.state.ended is None

    @property
    def steerable(self) -> bool:
        """Whether the run is running, or could be resumed."""
        return not self.replaying and self.state.accepted_text is None

    @property
    def why_no_proof(self) -> str:
        """Empty if there is an accepted proof to work with."""
        if self.replaying:
            return "not available in a replay"
        if self.state.accepted_text is not None:
            return ""
        return "polishing is not over yet" if self.state.polishing.best else "no proof has been accepted yet"

    @property
    def busy(self) -> bool:
        """Whether the engine is at work. A paused one is, until what was under way is finished."""
        resting = self.activity.kind.is_resting if self.activity else self.state.paused is not None
        return self.running and not resting

    async def send(self, request: protocol.Request[protocol.T]) -> protocol.T:
        """The engine's answer. A run that has no engine first gets one, paused, which spends nothing."""
        await self.wake(paused=True)
        return await self.remote.send(request)

    async def wake(self, paused: bool, changes: dict[str, Any] | None = None) -> bool:
        """Starts an engine for the run. Returns False if it had one already."""
        async with self._waking:
            if self.running:
                return False
            if not self.steerable:
                raise BadInput("This run is over, so there is no Lean to ask.")
            from coprover.agent.client import launch

            try:
                self.report("Starting Lean")
                await self.until(lambda: self.running or not self.engine)
                offset = self.state.offset
                await in_thread(
                    lambda: launch.resume(self.run, changes, attended=True, paused=paused, progress=self.report)
                )
                self.viewer.reconnect()
                await self.until(lambda: self.state.offset > offset and (self.running or not self.run.has_engine()))
            finally:
                self.launching = ""
            return True

    def report(self, progress: str) -> None:
        self.launching = progress

    async def until(self, holds: Callable[[], bool]) -> None:
        while not holds():
            self._heard.clear()
            await self._heard.wait()

    def take(self, update: events.Event | protocol.Live) -> None:
        self._heard.set()
        match update:
            case protocol.Streamed(part=part, text=text):
                earlier = self.stream.pop()[1] if self.stream and self.stream[-1][0] == part else ""
                # Cut seldom, since each cut wraps the lines on screen anew.
                kept = earlier if len(earlier) < 2 * STREAM_CHARACTERS else earlier[-STREAM_CHARACTERS:]
                self.stream = [*self.stream[-8:], (part, kept + text[-STREAM_CHARACTERS:])]
            case protocol.Activity():
                self.activity, self.stream = update, []
            case protocol.Checking():
                self.checking = update.lines
            case protocol.Indexing():
                self.indexing = update if update.done < update.total else None
                self.index_progress += 1
            case protocol.Connected():
                self.engine = update.engine
                self.activity, self.stream, self.checking, self.indexing = None, [], (), None
            case events.Replied() | events.CallFailed() | events.Reflected(author="model"):
                self.stream = []
