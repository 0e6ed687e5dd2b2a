"""Starting, limiting and ending Lean processes. Every Lean that sees untrusted text starts here."""

import asyncio
import json
import os
import shlex
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

import psutil

from coprover.lean.errors import EnvironmentFault
from coprover.lean.process.usage import MAX_FILES, Family, default_memory_limit, overflows
from coprover.lean.project.project import Project
from coprover.lean.sandbox import candidates, trial
from coprover.lean.sandbox.access import Access
from coprover.lean.sandbox.base import Sandbox, Unavailable
from coprover.lean.sandbox.janitor import Janitor, sweep

MEMORY_POLL_SECONDS = 0.25
TRIAL_SECONDS = 120


class LeanFailure(Exception):
    """Lean gave no answer. That is never a verdict on the text."""

    def __init__(self, cause: Literal["time", "memory", "crash"], detail: str) -> None:
        super().__init__(detail)
        self.cause = cause


class _NotStarted(EnvironmentFault):
    """The system refused the process or its folder."""


class _Streams(asyncio.subprocess.SubprocessStreamProtocol):
    """Tells of the exit at once. asyncio's `wait` also waits for the pipes, which a child may hold open."""

    on_exit: Callable[[], None] | None = None

    def process_exited(self) -> None:
        super().process_exited()
        if self.on_exit:
            self.on_exit()


class LeanProcess:
    """A running Lean with a folder of its own. `close` ends it, with all that it started, and deletes the folder."""

    def __init__(
        self, transport: asyncio.SubprocessTransport, streams: _Streams, janitor: Janitor, memory_limit: int
    ) -> None:
        child = asyncio.subprocess.Process(transport, streams, asyncio.get_running_loop())
        assert child.stdin
        assert child.stdout
        assert child.stderr
        self.stdin, self.stdout, self.stderr = child.stdin, child.stdout, child.stderr
        self.folder = janitor.folder
        self._child, self._transport, self._janitor = child, transport, janitor
        self._family: Family | None = Family(child.pid)
        self._memory_limit = memory_limit
        self._excess: str | None = None
        self._guard = asyncio.create_task(self._guard_memory())
        janitor.watch(child.pid)
        streams.on_exit = self.kill
        if child.returncode is not None:
            self.kill()

    async def wait(self) -> int:
        """The exit status, as a shell gives it. Raises `LeanFailure` if the process was ended for what it used."""
        status = await self._child.wait()
        if self._excess:
            raise LeanFailure("memory", self._excess)
        return status if status >= 0 else 128 - status

    def private_bytes(self) -> int:
        """Mapped `.olean` files are shared among all Lean processes, so they are not counted."""
        return self._family.private_bytes() if self._family else 0

    def cpu_seconds(self) -> float:
        return self._family.cpu_seconds() if self._family else 0.0

    def kill(self) -> None:
        if self._family is None:
            return
        members, self._family = self._family.members(), None
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGKILL)
        for process in members:
            with suppress(psutil.Error):
                process.kill()
        self._janitor.watch(None)
        self._guard.cancel()

    async def close(self) -> None:
        self.kill()
        try:
            # Output that nobody reads keeps the pipes from closing.
            with suppress(TimeoutError):
                await asyncio.wait_for(self._child.wait(), 1)
        finally:
            self._transport.close()
            await asyncio.shield(asyncio.to_thread(self._janitor.clean_up))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _guard_memory(self) -> None:
        limit = self._memory_limit
        while not self._excess:
            await asyncio.sleep(MEMORY_POLL_SECONDS)
            if self.private_bytes() > limit:
                self._excess = f"Lean passed its memory limit of {limit >> 20} MB"
            elif overflows(self.folder, limit):
                self._excess = f"Lean passed its limit of {limit >> 20} MB or {MAX_FILES:,} temporary files"
        self.kill()


@dataclass(frozen=True)
class Lean:
    """The project's Lean, in the sandbox."""

    project: Project
    sandbox: Sandbox
    memory_limit: int = field(default_factory=default_memory_limit)

    async def spawn(
        self,
        *arguments: str,
        files: Mapping[str, str] = {},
        readable: Sequence[Path] = (),
        environment: Mapping[str, str] = {},
        background: bool = False,
        program: str | None = None,
    ) -> LeanProcess:
        """Runs `lean ARGUMENTS`, or another `program`, in a new folder that holds `files` and `setup.json`.

        A file that starts with `#!` is executable. A `background` process has the lowest priority.
        """
        lean = self.project.toolchain.lean
        try:
            janitor = Janitor()
            folder = janitor.folder
            for name, text in {"setup.json": json.dumps(self.project.setup), **files}.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(text.encode())
                (folder / name).chmod(0o700 if text.startswith("#!") else 0o600)
            variables = {"PATH": f"{lean.parent}:/usr/bin:/bin", "HOME": str(folder), "TMPDIR": str(folder)}
            variables |= {**self.project.environment, **environment}
            exports = shlex.join(f"{name}={value}" for name, value in variables.items())
            # Lean waits for a first line, so that it never runs before the janitor knows of it.
            gate = f'read -r _ && ulimit -c 0 && export {exports} && exec {"nice -n 19 " if background else ""}"$@"'
            started = [program] if program else [str(lean), *self.project.arguments]
            command = ["/bin/sh", "-c", gate, "coprover", *started, *arguments]
            loop = asyncio.get_running_loop()
            with self.sandbox.launch(command, folder, readable) as launch:
                start = loop.subprocess_exec(
                    lambda: _Streams(1 << 24, loop),
                    *launch.command,
                    cwd=folder,
                    env={},
                    start_new_session=True,
                    pass_fds=launch.descriptors,
                    preexec_fn=launch.before_exec,
                )
                # Cancelled halfway, asyncio would wait forever for pipes that the sandbox's child holds open.
                starting = asyncio.create_task(start)
                try:
                    transport, streams = await asyncio.shield(starting)
                except asyncio.CancelledError:
                    await LeanProcess(*await starting, janitor, self.memory_limit).close()
                    raise
        except (OSError, subprocess.SubprocessError) as error:
            raise _NotStarted(
                f"Lean could not be started: {error}. Check that the temporary folder (TMPDIR) has room, "
                "and run `coprover doctor`."
            ) from None
        if background:
            # Linux desktops share the cores among sessions first, and only then by each process's priority.
            with suppress(OSError):
                Path(f"/proc/{transport.get_pid()}/autogroup").write_text("19")
        process = LeanProcess(transport, streams, janitor, self.memory_limit)
        process.stdin.write(b"\n")
        return process

    async def run(self, *arguments: str, files: Mapping[str, str], program: str | None = None) -> tuple[int, str]:
        """The exit status and all output of a short trial on trusted `files`."""
        async with await self.spawn(*arguments, files=files, program=program) as process:
            process.stdin.close()
            try:
                async with asyncio.timeout(TRIAL_SECONDS):
                    printed = await asyncio.gather(process.stdout.read(), process.stderr.read())
                    return await process.wait(), b"".join(printed).decode(errors="replace").strip()
            except (TimeoutError, LeanFailure) as failure:
                reason = str(failure) or f"Lean did not answer in {TRIAL_SECONDS} s"
                raise EnvironmentFault(f"{reason} in a first trial. Free the machine, or raise the limit.") from None


async def open_lean(
    project: Project, sandbox: str = "auto", allow_read: Sequence[Path] = (), memory_limit: int | None = None
) -> Lean:
    """Picks the first sandbox that works here, and tries the project in it."""
    await asyncio.to_thread(sweep)
    access = await asyncio.to_thread(Access.to, project, [path.expanduser() for path in allow_read])
    reasons = []
    for kind in candidates(sandbox):
        try:
            lean = Lean(project, await asyncio.to_thread(kind, access), memory_limit or default_memory_limit())
            status, printed = await lean.run(*trial.arguments(project), files=trial.FILES, program="/bin/sh")
            trial.judge(project, lean.sandbox, status, printed)
        except (Unavailable, _NotStarted, OSError) as reason:
            reasons.append(f"- {kind.name}: {reason}")
        else:
            return lean
    raise EnvironmentFault(
        "No sandbox works here, and Lean runs whatever code a model writes.\n" + "\n".join(reasons) + "\n"
        "Make one of them work or, on a machine with nothing to protect, pass --no-sandbox."
    )
