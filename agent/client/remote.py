"""Sending commands and queries to a run's engine."""

import asyncio
import itertools
from contextlib import suppress
from typing import Self

from coprover.agent.run.folder import RunFolder
from coprover.agent.run.protocol import MAX_LINE_BYTES, Answer, Envelope, Request, Stop, T
from coprover.lean.errors import BadInput, CoproverError, EnvironmentFault

PATIENCE_SECONDS = 30


class NoEngine(BadInput):
    def __init__(self, run: RunFolder) -> None:
        if run.has_engine():
            super().__init__(f"Run {run.id} is starting, or runs on another machine. Steer it there, or try again.")
        elif run.proof.exists():
            super().__init__(f"Run {run.id} has ended with an accepted proof.")
        else:
            super().__init__(f"Run {run.id} is not running. `coprover resume {run.id} --paused --detach` wakes it.")


async def connect(run: RunFolder) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    # In a copy of a running project, the link leads to the original's engine.
    if not run.has_engine():
        raise NoEngine(run)
    try:
        return await asyncio.open_unix_connection(run.socket.readlink(), limit=MAX_LINE_BYTES)
    except OSError:
        raise NoEngine(run) from None


def encode_request(number: int, request: Request[T]) -> bytes:
    try:
        envelope = Envelope(id=number, name=type(request).__name__, body=request.model_dump(mode="json"))
        line = envelope.model_dump_json().encode() + b"\n"
    except ValueError:
        raise BadInput("That text is not valid Unicode. Check the terminal's encoding.") from None
    if len(line) > MAX_LINE_BYTES:
        raise BadInput(f"That is larger than the limit of {MAX_LINE_BYTES >> 20} MB.")
    return line


class Remote:
    """Connects on first use, and again after the engine has been replaced. Requests may overlap."""

    def __init__(self, run: RunFolder) -> None:
        self._run = run
        self._numbers = itertools.count()
        self._connecting = asyncio.Lock()
        self._writer: asyncio.StreamWriter | None = None
        self._reading: asyncio.Task[None] | None = None
        self._waiting: dict[int, asyncio.Future[Answer | None]] = {}

    async def send(self, request: Request[T]) -> T:
        """The engine's answer. Raises `BadInput` with its reason if it refuses, and `NoEngine` if there is none."""
        number = next(self._numbers)
        line = encode_request(number, request)
        async with self._connecting:
            if self._writer is None:
                reader, self._writer = await connect(self._run)
                self._reading = asyncio.create_task(self._read(reader, self._writer))
            self._waiting[number] = asyncio.get_running_loop().create_future()
            self._writer.write(line)
        try:
            answer = await self._waiting[number]
        finally:
            del self._waiting[number]
        if answer is None:
            raise NoEngine(self._run)
        if answer.error is not None:
            raise (BadInput if answer.exit_status == BadInput.exit_status else EnvironmentFault)(answer.error)
        return request.answers().validate_python(answer.result)

    async def close(self) -> None:
        if self._reading:
            self._reading.cancel()
            await asyncio.wait([self._reading])

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _read(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                answer = Answer.model_validate_json(await reader.readuntil())
                if (waiting := self._waiting.get(answer.id)) and not waiting.done():
                    waiting.set_result(answer)
        except (asyncio.IncompleteReadError, ConnectionError):
            pass
        finally:
            writer.close()
            self._writer = None
            for waiting in self._waiting.values():
                if not waiting.done():
                    waiting.set_result(None)


async def send(run: RunFolder, request: Request[T]) -> T:
    """One request, on a connection of its own."""
    async with Remote(run) as remote:
        return await remote.send(request)


async def tell(run: RunFolder, command: Request[None]) -> None:
    """Sends a command, if the engine can be reached. A `Stop` reaches it in any case."""
    if isinstance(command, Stop):
        run.ask_to_stop(command.why)
    with suppress(CoproverError, TimeoutError):
        await asyncio.wait_for(send(run, command), PATIENCE_SECONDS)
