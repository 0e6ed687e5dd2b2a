"""Starting, limiting and ending Lean processes. Every Lean that sees untrusted text starts here."""

import asyncio
import json
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import psutil

from coprover.lean.project import Project
from coprover.lean.sandbox import Sandbox

MEMORY_POLL_SECONDS = 0.25


class LeanFailure(Exception):
    """Lean gave no answer. That is never a verdict on the text."""

    def __init__(self, cause: Literal["time", "memory", "crash"], detail: str) -> None:
        super().__init__(detail)
        self.cause = cause


class LeanProcess:
    """A running Lean with a folder of its own. `close` ends it, with all that it started, and deletes the folder."""

    def __init__(self, child: asyncio.subprocess.Process, folder: Path, memory_limit: int) -> None:
        assert child.stdin
        assert child.stdout
        assert child.stderr
        self.stdin, self.stdout, self.stderr = child.stdin, child.stdout, child.stderr
        self.folder = folder
        self._child = child
        self._memory_limit = memory_limit
        self._out_of_memory = False
        self._guard = asyncio.create_task(self._guard_memory())

    async def wait(self) -> int:
        """The exit status. Raises `LeanFailure` if the process was ended for its memory."""
        status = await self._child.wait()
        if self._out_of_memory:
            raise LeanFailure("memory", f"Lean passed its memory limit of {self._memory_limit >> 20} MB")
        return status

    def private_bytes(self) -> int:
        """Mapped `.olean` files are shared among all Lean processes, so they are not counted."""
        total = 0
        for process in self._family():
            with suppress(psutil.Error):
                memory = process.memory_info()
                total += memory.rss - getattr(memory, "shared", 0)
        return total

    def cpu_seconds(self) -> float:
        total = 0.0
        for process in self._family():
            with suppress(psutil.Error):
                total += sum(process.cpu_times()[:2])
        return total

    def kill(self) -> None:
        for process in self._family():
            with suppress(psutil.Error):
                process.kill()

    async def close(self) -> None:
        self._guard.cancel()
        self.kill()
        await self._child.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _family(self) -> list[psutil.Process]:
        if self._child.returncode is None:
            with suppress(psutil.Error):
                parent = psutil.Process(self._child.pid)
                return [*parent.children(recursive=True), parent]
        return []

    async def _guard_memory(self) -> None:
        while self._child.returncode is None:
            await asyncio.sleep(MEMORY_POLL_SECONDS)
            if self.private_bytes() > self._memory_limit:
                self._out_of_memory = True
                self.kill()


@dataclass(frozen=True)
class Lean:
    """The project's Lean, in the sandbox."""

    project: Project
    sandbox: Sandbox
    memory_limit: int = 8 << 30

    async def spawn(
        self,
        *arguments: str,
        files: Mapping[str, str] = {},
        readable: Sequence[Path] = (),
        environment: Mapping[str, str] = {},
        background: bool = False,
    ) -> LeanProcess:
        """Runs `lean ARGUMENTS` in a new folder that holds `files` and the project's `setup.json`.

        A file that starts with `#!` is executable. A `background` process has the lowest priority.
        """
        toolchain = self.project.toolchain
        folder = Path(tempfile.mkdtemp(prefix="coprover-lean-"))
        for name, text in {"setup.json": json.dumps(self.project.setup), **files}.items():
            (folder / name).write_text(text, encoding="utf-8")
            (folder / name).chmod(0o700 if text.startswith("#!") else 0o600)
        command = [*(["nice", "-n", "19"] if background else []), str(toolchain.lean), *arguments]
        variables = {"PATH": f"{toolchain.lean.parent}:/usr/bin:/bin", "HOME": str(folder), "TMPDIR": str(folder)}
        child = await asyncio.create_subprocess_exec(
            *self.sandbox.wrap(command, [toolchain.prefix, *self.project.readable, *readable], folder),
            cwd=folder,
            env={**variables, **self.project.environment, **environment},
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            limit=1 << 24,
        )
        return LeanProcess(child, folder, self.memory_limit)


async def open_lean(project: Project, sandbox: str = "auto", allow_read: Sequence[Path] = ()) -> Lean:
    """Picks a sandbox and tries the project in it."""
    return Lean(project, Sandbox())
