"""JSON-RPC with one `lean --worker`, the process that serves one document of Lean's language server.

The server's watchdog is left out: it would load the reference index of the whole library, and restart
workers behind our back.
"""

import asyncio
import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from cattrs import Converter
from lsprotocol.types import ResponseError, ResponseErrorMessage
from pygls.client import JsonRPCClient
from pygls.exceptions import JsonRpcException
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage

from coprover.lean.process.process import LeanFailure, LeanProcess

MAX_MESSAGE_BYTES = 256 << 20
STDERR_TAIL_BYTES = 2000
_LENGTH = re.compile(rb"Content-Length: (\d+)\r\n")
_BULKY = re.compile(rb'"method":"(\$/lean/(?:ilean\w+|fileProgress))"')
_CHORES = ("client/registerCapability", "workspace/inlayHint/refresh", "workspace/semanticTokens/refresh")


def _plain_converter() -> Converter:
    """Leaves parameters as dicts. pygls's own types would drop Lean's extra fields."""
    converter = Converter()
    for kind in (JsonRPCNotification, JsonRPCRequestMessage):
        converter.register_structure_hook(kind, lambda fields, cls: cls(**{"params": None, **fields}))
    converter.register_structure_hook(JsonRPCResponseMessage, lambda fields, cls: cls(**fields))
    converter.register_structure_hook(
        ResponseErrorMessage, lambda fields, cls: cls(id=fields["id"], error=ResponseError(**fields["error"]))
    )
    return converter


class Connection:
    def __init__(self, process: LeanProcess, handlers: Mapping[str, Callable[[Any], None]]) -> None:
        self._process = process
        client = JsonRPCClient(converter_factory=_plain_converter)
        for method, handler in {**dict.fromkeys(_CHORES, lambda _: None), **handlers}.items():
            client.feature(method)(self._as_function(handler))
        self._protocol = client.protocol
        self._protocol.set_writer(process.stdin)
        self._unparsed: dict[str, bytes] = {}
        self._stderr_tail = b""
        self._draining = asyncio.create_task(self._drain_stderr())
        self.lost = asyncio.create_task(self._read())
        """Ends, with the reason, when the process does."""

    def notify(self, method: str, parameters: dict[str, Any]) -> None:
        if not self.lost.done():
            self._protocol.notify(method, parameters)

    def send(self, method: str, parameters: dict[str, Any]) -> "asyncio.Future[Any]":
        """Lean answers every request in time, so one that is no longer wanted is just left to finish."""
        answer: asyncio.Future[Any] = self._protocol.send_request_async(method, parameters)
        answer.add_done_callback(lambda _: answer.cancelled() or answer.exception())
        return answer

    async def request(self, method: str, parameters: dict[str, Any]) -> Any:
        """The result, or None if Lean declines, as it does when an edit overtakes the request."""
        if self.lost.done():
            raise self.lost.result()
        answer = self.send(method, parameters)
        try:
            await self.until(answer)
            return answer.result()
        except JsonRpcException:
            return None

    async def until(self, *futures: "asyncio.Future[Any]") -> None:
        """Waits for the first of `futures`. Raises `LeanFailure` if the process ends before that."""
        await asyncio.wait([*futures, self.lost], return_when=asyncio.FIRST_COMPLETED)
        if not any(future.done() for future in futures):
            raise self.lost.result()

    def latest(self, method: str) -> Any:
        """The parameters of the last bulky notice. Megabytes of these arrive, so they are parsed only on demand."""
        return json.loads(self._unparsed[method])["params"] if method in self._unparsed else None

    @staticmethod
    def _as_function(handler: Callable[[Any], None]) -> Callable[[Any], None]:
        # pygls sets attributes on a handler, which a bound method does not allow.
        return lambda parameters: handler(parameters)

    async def _read(self) -> LeanFailure:
        try:
            while True:
                self._dispatch(await self._next_body())
        except asyncio.IncompleteReadError:
            pass
        except (ValueError, KeyError, TypeError, asyncio.LimitOverrunError, JsonRpcException):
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
        if "method" not in message and "error" not in message:
            message.setdefault("result", None)
        self._protocol.handle_message(self._protocol.structure_message(message))

    async def _drain_stderr(self) -> None:
        while chunk := await self._process.stderr.read(1 << 16):
            self._stderr_tail = (self._stderr_tail + chunk)[-STDERR_TAIL_BYTES:]
