"""Speaking to the compiler and the judge, in lines of JSON."""

import asyncio
import json
import signal
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Literal, Self

from coprover.lean.process.process import Lean, LeanFailure, LeanProcess
from coprover.lean.program.build import KEPT_OUTPUT_BYTES, spawn

STACK_KILOBYTES = 512 << 10
MARK = b"coprover:"


class ProgramEnded(Exception):
    """The program stopped by itself, and not through a crash. The message is the last that it printed."""


class Program:
    """One running copy, with its imports loading or loaded."""

    def __init__(self, process: LeanProcess) -> None:
        self._process = process
        self._printed = b""
        self._imported: bool | None = None
        self._listener = asyncio.create_task(self._keep_errors())

    @classmethod
    async def start(cls, lean: Lean, role: Literal["compile", "judge"], header: str) -> Self:
        process = await spawn(lean, role, flags=[f"--tstack={STACK_KILOBYTES}"])
        program = cls(process)
        program.send_json({"header": header, "file": str(lean.project.file)})
        return program

    @property
    def printed(self) -> str:
        """The end of what it wrote beside its answers."""
        return self._printed.decode(errors="replace").strip()

    @property
    def has_ended(self) -> bool:
        return self._listener.done()

    def send_json(self, value: object) -> None:
        self.send(json.dumps(value, ensure_ascii=False).encode(errors="replace"))

    def send(self, *lines: bytes) -> None:
        if not self._process.stdin.is_closing():
            self._process.stdin.write(b"".join(line + b"\n" for line in lines))

    async def drain(self) -> None:
        # A process that has died says why at the next `receive`.
        with suppress(ConnectionError):
            await self._process.stdin.drain()

    def end_input(self) -> None:
        self._process.stdin.close()

    async def imports_load(self) -> bool:
        """Its first answer, which comes before any untrusted code has run."""
        if self._imported is None:
            try:
                self._imported = await self.receive() == b"true"
            except ProgramEnded as ended:
                raise LeanFailure("crash", f"The validator's program did not start. {ended}") from None
        return self._imported

    async def receive(self) -> bytes:
        """The next answer. Raises `ProgramEnded` or `LeanFailure` if there will be none."""
        while True:
            try:
                line = await self._process.stdout.readline()
            except ValueError:
                raise LeanFailure("memory", "Lean printed a line that is too long to read") from None
            if not line:
                break
            if line.startswith(MARK) and line.endswith(b"\n") and len(line) > len(MARK) + 1:
                return line[len(MARK) : -1]
            self._keep(line.lstrip(b"\n"))
        status = await self._process.wait()
        await self._listener
        if b"out of memory" in self._printed:
            raise LeanFailure("memory", "Lean ran out of memory")
        if status - 128 in signal.valid_signals():
            last_line = self.printed.rpartition("\n")[2]
            raise LeanFailure("crash", f"Lean crashed with status {status}, perhaps in a deep recursion. {last_line}")
        raise ProgramEnded(self.printed)

    async def declarations(self) -> AsyncIterator[bytes]:
        while (line := await self.receive()) != b"end":
            # No line may look to the judge like the end of the stream.
            if not line.startswith(b"[") or b"\0" in line:
                raise ProgramEnded("A line of the compiled file is malformed.")
            yield line.decode(errors="replace").encode()

    async def close(self) -> None:
        self._listener.cancel()
        await self._process.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _keep(self, output: bytes) -> None:
        self._printed = (self._printed + output)[-KEPT_OUTPUT_BYTES:]

    async def _keep_errors(self) -> None:
        while output := await self._process.stderr.read(1 << 16):
            self._keep(output)
