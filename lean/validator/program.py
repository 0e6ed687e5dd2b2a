"""The validator's Lean program: built once for each toolchain, and spoken to in lines of JSON."""

import asyncio
import hashlib
import json
import os
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Literal, Self

from coprover.lean.errors import EnvironmentFault
from coprover.lean.process import Lean, LeanFailure, LeanProcess
from coprover.lean.toolchain import Toolchain, cache_folder

MODULE = "CoproverProgram"
PARTS = ("Wire", "Frontend", "Axioms", "Survey", "Compile", "Kernel", "Compare", "Disproof", "Answers", "Judge")
# Linking reaches into Lean's compiler, so it is done only where it is tested. Elsewhere a start takes longer.
LINKED_VERSIONS = ("4.33.",)
BUILD_SECONDS = 900
STACK_KILOBYTES = 512 << 10
KEPT_OUTPUT_BYTES = 4000
MARK = b"coprover:"


class Ended(Exception):
    """The program stopped by itself, and not through a crash. The message is the last that it printed."""


def _part(name: str) -> str:
    return (files("coprover.lean.validator") / "lean_source" / f"{name}.lean").read_text(encoding="utf-8")


def _is_linked(toolchain: Toolchain) -> bool:
    return toolchain.version.startswith(LINKED_VERSIONS)


def source(toolchain: Toolchain) -> str:
    """The parts are joined into one file, because Lean would import its library anew for each of several."""
    linked = _is_linked(toolchain)
    imports = ["Lean.Elab.Frontend", "Lean.Meta.Eqns"] + ["Lean.Compiler.IR.EmitUtil"] * linked
    opening = [*(f"import {name}" for name in imports), "open Lean", "namespace Coprover"]
    closing = ["end Coprover", "def main := Coprover.run"] + [_part("Link")] * linked
    return "\n".join([*opening, *map(_part, PARTS), *closing])


async def build(lean: Lean, progress: Callable[[str], None] = lambda _: None) -> Path:
    """The folder of the compiled program."""
    toolchain = lean.project.toolchain
    text = source(toolchain)
    digest = hashlib.sha256(f"{toolchain.version}\n{toolchain.commit}\n{text}".encode()).hexdigest()[:16]
    folder = cache_folder() / "validator" / digest
    olean = folder / f"{MODULE}.olean"
    if olean.exists():
        return folder
    # It is slow to import, and needed once.
    from filelock import AsyncFileLock

    progress(f"Building the validator for Lean {toolchain.version}. This happens once.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        async with AsyncFileLock(folder.with_suffix(".lock")):
            if not olean.exists():
                with olean.with_suffix(".part").open("wb") as part:
                    part.write(await _compile(lean, text))
                    part.flush()
                    os.fsync(part.fileno())
                olean.with_suffix(".part").replace(olean)
    except OSError as error:
        raise EnvironmentFault(f"The validator cannot be saved in {folder}: {error.strerror}. Make room.") from None
    return folder


async def _compile(lean: Lean, text: str) -> bytes:
    toolchain = lean.project.toolchain
    # `Link.lean` saves the module itself.
    output = [] if _is_linked(toolchain) else ["-o", f"{MODULE}.olean"]
    async with await lean.spawn(*output, f"{MODULE}.lean", files={f"{MODULE}.lean": text}) as process:
        try:
            async with asyncio.timeout(BUILD_SECONDS):
                streams = await asyncio.gather(process.stdout.read(), process.stderr.read())
                if await process.wait() == 0:
                    return (process.folder / f"{MODULE}.olean").read_bytes()
                printed = b"".join(streams).decode(errors="replace")
        except TimeoutError:
            raise EnvironmentFault(f"The validator did not build in {BUILD_SECONDS} s. Free the machine.") from None
        except LeanFailure as failure:
            raise EnvironmentFault(f"The validator did not build. {failure}. Raise the limit.") from None
    raise EnvironmentFault(
        f"The validator does not compile with Lean {toolchain.version}. It needs Lean 4.26 or later; "
        f"if yours is, update coprover.\n{printed[:KEPT_OUTPUT_BYTES]}"
    )


class Program:
    """One running copy, with its imports loading or loaded."""

    def __init__(self, process: LeanProcess) -> None:
        self._process = process
        self._printed = b""
        self._imported: bool | None = None
        self._listener = asyncio.create_task(self._keep_errors())

    @classmethod
    async def start(cls, lean: Lean, role: Literal["compile", "judge"], header: str) -> Self:
        folder = await build(lean)
        search_path = os.pathsep.join(filter(None, [str(folder), lean.project.environment.get("LEAN_PATH")]))
        process = await lean.spawn(
            *(f"--tstack={STACK_KILOBYTES}", "--run", "Start.lean", role),
            files={"Start.lean": f"prelude\nimport {MODULE}\n"},
            readable=[folder],
            environment={"LEAN_PATH": search_path},
        )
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
            except Ended as ended:
                raise LeanFailure("crash", f"The validator's program did not start. {ended}") from None
        return self._imported

    async def receive(self) -> bytes:
        """The next answer. Raises `Ended` or `LeanFailure` if there will be none."""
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
        raise Ended(self.printed)

    async def declarations(self) -> AsyncIterator[bytes]:
        while (line := await self.receive()) != b"end":
            # No line may look to the judge like the end of the stream.
            if not line.startswith(b"[") or b"\0" in line:
                raise Ended("A line of the compiled file is malformed.")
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
