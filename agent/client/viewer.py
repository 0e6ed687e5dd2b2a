"""Following a run: through its engine where that can be reached, and otherwise through its journal."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress

from coprover.agent.client.remote import NoEngine, connect, encode_request
from coprover.agent.journal.events import Event
from coprover.agent.journal.reader import decode, read_events
from coprover.agent.run.folder import RunFolder
from coprover.agent.run.protocol import LIVE, LIVE_PREFIX, Connected, Live, Subscribe

POLL_SECONDS = 0.5
CLOSING_SECONDS = 0.01


class Viewer:
    def __init__(self, run: RunFolder, attending: bool = False, start: int | None = None) -> None:
        """Begins at the journal's end, or at the offset `start`."""
        self.run = run
        self.state = run.load(start)
        self.connected = False
        self._attending = attending
        self._look_again = asyncio.Event()

    def reconnect(self) -> None:
        """Looks for an engine now, without waiting for the next poll."""
        self._look_again.set()

    async def updates(self, until_abandoned: bool = False) -> AsyncGenerator[Event | Live, None]:
        """An event is part of `state` by the time it is yielded.

        As a run can be resumed, this goes on for ever, or else only until the run has no engine.
        """
        told_of_loss = False
        while True:
            with suppress(NoEngine, asyncio.IncompleteReadError, ConnectionError):
                reader, writer = await connect(self.run)
                try:
                    writer.write(encode_request(0, Subscribe(offset=self.state.offset, attending=self._attending)))
                    self.connected, told_of_loss = True, False
                    yield Connected(engine=True)
                    while True:
                        yield self._take(await reader.readuntil())
                finally:
                    self.connected = False
                    writer.close()
            abandoned = until_abandoned and not self.run.has_engine()
            for _, size, event in read_events(self.run.journal, self.state.offset):
                self.state.apply(event, size)
                yield event
            if abandoned:
                return
            if not told_of_loss:
                told_of_loss = True
                yield Connected(engine=False)
            closing = until_abandoned and self.state.ended
            with suppress(TimeoutError):
                await asyncio.wait_for(self._look_again.wait(), CLOSING_SECONDS if closing else POLL_SECONDS)
            self._look_again.clear()

    def _take(self, line: bytes) -> Event | Live:
        if line.startswith(LIVE_PREFIX):
            return LIVE.validate_json(line)
        event = decode(line, self.run.journal, self.state.offset)
        self.state.apply(event, len(line))
        return event
