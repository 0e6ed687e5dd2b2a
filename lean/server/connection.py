"""JSON-RPC with one `lean --worker`, the process that serves one document of Lean's language server.

The server's watchdog is left out: it would load the reference index of the whole library, and restart
workers behind our back. The protocol's libraries take half a second to import, for the two kinds of message here.
"""

import asyncio
import json
import re
from collections.abc import Callable, Mapping
from itertools import count
from typing import Any

from coprover.lean.process.process import LeanFailure, LeanProcess

MAX_MESSAGE_BYTES = 256 << 20
STDERR_TAIL_BYTES = 2000
_LENGTH = re.compile(rb"Content-Length: (\d+)\r\n")
_BULKY = re.compile(rb'"method":"(\$/lean/(?:ilean\w+|fileProgress))"')


class Connection:
    def __init__(self, process: LeanProcess, handlers: Mapping[str, Callable[[Any], None]]) -> None:
        self._process = process
        self._handlers = handlers
        self._numbers = count()
        self._awaited: dict[int, asyncio.Future[Any]] = {}
        self._unparsed: dict[str, bytes] = {}
        self._stderr_tail = b""
        self._draining = asyncio.create_task(self._drain_stderr())
        self.lost = asyncio.create_task(self._read())
        """Ends, with the reason, when the process does."""

    def notify(self, method: str, parameters: dict[str, Any]) -> None:
        self._write(method=method, params=parameters)

    def send(self, method: str, parameters: dict[str, Any]) -> "asyncio.Future[Any]":
        """Lean answers every request in time, so one that is no longer wanted is just left to finish."""
        self._write(id=(number := next(self._numbers)), method=method, params=parameters)
        return self._awaited.setdefault(number, asyncio.get_running_loop().create_future())

    async def request(self, method: str, parameters: dict[str, Any]) -> Any:
        """The result, or None if Lean declines, as it does when an edit overtakes the request."""
        await self.until(answer := self.send(method, parameters))
        return answer.result()

    async def until(self, *futures: "asyncio.Future[Any]") -> None:
        """Waits for the first of `futures`. Raises `LeanFailure` if the process ends before that."""
        await asyncio.wait([*futures, self.lost], return_when=asyncio.FIRST_COMPLETED)
        if not any(future.done() for future in futures):
            raise self.lost.result()

    def latest(self, method: str) -> Any:
        """The parameters of the last bulky notice. Megabytes of these arrive, so they are parsed only on demand."""
        return json.loads(self._unparsed[method])["params"] if method in self._unparsed else None

    def _write(self, **message: object) -> None:
        if not (self.lost.done() or self._process.stdin.is_closing()):
            body = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode()
            self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    async def _read(self) -> LeanFailure:
        try:
            while True:
                self._dispatch(await self._next_body())
        except asyncio.IncompleteReadError:
            pass
        except (ValueError, KeyError, TypeError, asyncio.LimitOverrunError, AttributeError):
            # Code that the file runs can write to the process's output.
            self._process.kill()
        try:
            status = await self._process.wait()
        except LeanFailure as failure:
            return failure
        await self._draining
        said = self._stderr_tail.decode(errors="replace").strip()
        return LeanFailure("crash", f"Lean crashed with status {status}" + (f": {said}" if said else ""))

    async def _next_body(self) -> bytes:
        length = _LENGTH.search(await self._process.stdout.readuntil(b"\r\n\r\n"))
        if length is None or int(length[1]) > MAX_MESSAGE_BYTES:
            raise ValueError("not a message of the protocol")
        return await self._process.stdout.readexactly(int(length[1]))

    def _dispatch(self, body: bytes) -> None:
        # Lean's versions write the keys in opposite orders.
        if bulky := _BULKY.search(body[:80] + body[-80:]):
            self._unparsed[bulky[1].decode()] = body
            if bulky[1] != b"$/lean/fileProgress" or b'"processing":[]' not in body:
                return
        message = json.loads(body)
        if "method" not in message:
            self._awaited.pop(message["id"]).set_result(message.get("result"))
        elif "id" in message:
            # It only ever asks an editor to refresh or to register something.
            self._write(id=message["id"], result=None)
        elif handler := self._handlers.get(message["method"]):
            handler(message["params"])

    async def _drain_stderr(self) -> None:
        while chunk := await self._process.stderr.read(1 << 16):
            self._stderr_tail = (self._stderr_tail + chunk)[-STDERR_TAIL_BYTES:]
