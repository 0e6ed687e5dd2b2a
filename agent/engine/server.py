"""The engine's socket."""

import asyncio
import errno
import shutil
import socket
import tempfile
import traceback
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from coprover.agent.engine import queries
from coprover.agent.engine.commands import Commands
from coprover.agent.run import protocol
from coprover.agent.run.folder import RunFolder
from coprover.agent.run.run import Run
from coprover.agent.tools.toolbox import Toolbox
from coprover.agent.workspace.workbench import Workbench
from coprover.lean.errors import BadInput, CoproverError, EnvironmentFault
from coprover.lean.process.process import LeanFailure

MAX_BACKLOG_BYTES = 64 << 20
MAX_OPEN_QUERIES = 256
EXPECTED_VIEWER = "the screen that started the engine"
_FOLDER_PREFIX = "coprover-engine-"


def clear_socket(run: RunFolder) -> None:
    """Removes what an earlier engine left. In a copied run, the link can lead to an engine that still lives."""
    if run.socket.is_symlink() and (old := run.socket.readlink()).parent.name.startswith(_FOLDER_PREFIX):
        with socket.socket(socket.AF_UNIX) as probe, suppress(OSError):
            probe.setblocking(False)
            if probe.connect_ex(str(old)) in (errno.ECONNREFUSED, errno.ENOENT):
                shutil.rmtree(old.parent, ignore_errors=True)
    run.socket.unlink(missing_ok=True)


class Server:
    def __init__(self, bench: Workbench, commands: Commands, toolbox: Toolbox) -> None:
        self._bench = bench
        self._commands = commands
        self._toolbox = toolbox
        self._run: Run = bench.run
        self._connections: dict[asyncio.StreamWriter, asyncio.Task[Any]] = {}
        self._listening: tuple[asyncio.Server, Path] | None = None

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        try:
            await self.listen()
            yield
        finally:
            self._run.folder.socket.unlink(missing_ok=True)
            self._stop_listening()
            for writer in self._connections:
                writer.close()
            if self._connections:
                await asyncio.wait(self._connections.values(), timeout=1)

    async def listen(self) -> None:
        """Makes the socket and the link to it, or makes them again if they have been deleted."""
        if not (self._listening and self._listening[1].exists()):
            self._stop_listening()
            # Only its owner can enter this folder. TMPDIR can be too long for a socket's path, and a login's own
            # runtime folder goes when the SSH connection does.
            path = Path(tempfile.mkdtemp(prefix=_FOLDER_PREFIX, dir="/tmp"), "socket")
            self._listening = await asyncio.start_unix_server(self._serve, path, limit=protocol.MAX_LINE_BYTES), path
        link = self._run.folder.socket
        if not (link.is_symlink() and link.readlink() == self._listening[1]):
            link.unlink(missing_ok=True)
            link.symlink_to(self._listening[1])

    def _stop_listening(self) -> None:
        if self._listening:
            (server, path), self._listening = self._listening, None
            server.close()
            shutil.rmtree(path.parent, ignore_errors=True)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.current_task()
        assert task
        self._connections[writer] = task
        asking: set[asyncio.Task[None]] = set()

        def send(line: bytes) -> None:
            # A viewer that has stopped reading must not hold up the run. It catches up when it connects again.
            if writer.transport.get_write_buffer_size() > MAX_BACKLOG_BYTES:
                writer.transport.abort()
            elif not writer.is_closing():
                writer.write(line)

        try:
            with suppress(asyncio.IncompleteReadError, asyncio.LimitOverrunError, ConnectionError, ValidationError):
                while True:
                    envelope = protocol.Envelope.model_validate_json(await reader.readuntil())
                    if envelope.name == protocol.Subscribe.__name__:
                        self._subscribe(protocol.Subscribe.model_validate(envelope.body), send, writer)
                    else:
                        answering = asyncio.create_task(self._answer(envelope, send, writer, len(asking)))
                        asking.add(answering)
                        answering.add_done_callback(asking.discard)
                        # A command is carried out here, in order, even if its sender leaves at once.
                        await asyncio.sleep(0)
        finally:
            for answering in asking:
                answering.cancel()
            with suppress(ValueError):
                self._run.subscribers.remove(send)
            self._run.holders.discard(writer)
            self._run.attendants.discard(writer)
            self._run.wake()
            writer.close()
            del self._connections[writer]

    def _subscribe(self, request: protocol.Subscribe, send: Callable[[bytes], None], viewer: object) -> None:
        run = self._run
        assert run.journal
        send(run.journal.read_from(request.offset))
        for notice in (run.activity, *run.streamed):
            send(notice.model_dump_json().encode() + b"\n")
        run.subscribers.append(send)
        if request.attending:
            run.attendants.add(viewer)
            run.attendants.discard(EXPECTED_VIEWER)

    async def _answer(
        self, envelope: protocol.Envelope, send: Callable[[bytes], None], sender: object, already_open: int
    ) -> None:
        try:
            answer = protocol.Answer(id=envelope.id, result=await self._result(envelope, sender, already_open))
        except CoproverError as error:
            answer = protocol.Answer(id=envelope.id, error=str(error), exit_status=error.exit_status)
        except Exception as error:  # noqa: BLE001 (a fault in one answer must not end a run of days)
            if not isinstance(error, LeanFailure | OSError):
                traceback.print_exc()
            answer = protocol.Answer(id=envelope.id, error=str(error) or repr(error), exit_status=3)
        send(answer.model_dump_json().encode() + b"\n")

    async def _result(self, envelope: protocol.Envelope, sender: object, already_open: int) -> object:
        try:
            request = protocol.REQUESTS[envelope.name].model_validate(envelope.body)
        except (KeyError, ValidationError):
            raise BadInput(f"The engine does not understand this {envelope.name}. Is it of another version?") from None
        if isinstance(request, queries.QUERIES):
            if already_open >= MAX_OPEN_QUERIES:
                raise BadInput(f"{MAX_OPEN_QUERIES} questions are still waiting for Lean, which is the limit.")
            return await queries.answer(self._bench, self._toolbox, request)
        result = await self._commands.carry_out(request, sender)
        if self._run.journal and self._run.journal.owes:
            raise EnvironmentFault("The disk is full. This is held in memory, and is safe only once there is room.")
        return result
