"""A Lean process that is started ahead of need, and does not linger."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from contextlib import asynccontextmanager, suppress

from coprover.lean.errors import CoproverError
from coprover.lean.validator.program import Program

IDLE_SECONDS = 300.0
Start = Callable[[], Awaitable[Program]]


class Standby:
    """Holds at most one idle program, made for one set of imports."""

    def __init__(self) -> None:
        self.worth = 1.0
        """How many times `IDLE_SECONDS` a program is kept."""
        self._key: Hashable = None
        self._held: asyncio.Future[Program] | None = None
        self._expiry: asyncio.TimerHandle | None = None
        self._closed = False
        self._closing: set[asyncio.Task[None]] = set()

    def prepare(self, key: Hashable, start: Start) -> None:
        held = self._release() if key == self._key else None
        self._hold(key, held or asyncio.ensure_future(start()))

    async def take(self, key: Hashable, start: Start) -> Program:
        """The caller closes the program."""
        if key == self._key and (held := self._release()):
            try:
                program = await asyncio.shield(held)
            except asyncio.CancelledError:
                self._discard(held)
                raise
            if not program.has_ended:
                return program
            await program.close()
        self._drop()
        return await start()

    @asynccontextmanager
    async def borrow(self, key: Hashable, start: Start) -> AsyncIterator[Program]:
        """A program that was interrupted may owe an answer, so it is not used again."""
        program = await self.take(key, start)
        try:
            yield program
        except BaseException:
            await program.close()
            raise
        held = asyncio.get_running_loop().create_future()
        held.set_result(program)
        self._hold(key, held)

    async def close(self) -> None:
        self._closed = True
        self._drop()
        await asyncio.gather(*self._closing)

    def _hold(self, key: Hashable, held: asyncio.Future[Program]) -> None:
        self._drop()
        self._key, self._held = key, held
        self._expiry = asyncio.get_running_loop().call_later(
            0 if self._closed else self.worth * IDLE_SECONDS, self._drop
        )

    def _release(self) -> asyncio.Future[Program] | None:
        if self._expiry:
            self._expiry.cancel()
        held, self._held = self._held, None
        return held

    def _drop(self) -> None:
        if held := self._release():
            self._discard(held)

    def _discard(self, held: asyncio.Future[Program]) -> None:
        async def close() -> None:
            # Whoever needs the program next meets the same failure.
            with suppress(asyncio.CancelledError, CoproverError):
                await (await held).close()

        held.cancel()
        task = asyncio.create_task(close())
        self._closing.add(task)
        task.add_done_callback(self._closing.discard)
