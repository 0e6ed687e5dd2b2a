"""The Lean side of a run: its checker, validator, scratch document and library."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from importlib import import_module

from coprover.agent.models.catalog import module_of
from coprover.agent.settings.settings import Settings
from coprover.agent.workspace.sandbox import open_library
from coprover.lean.process.process import Lean
from coprover.lean.project.imports import ImportStamp
from coprover.lean.search.library import Library
from coprover.lean.server.checker import Checker
from coprover.lean.server.reading import CommandReader
from coprover.lean.server.scratch import Scratch
from coprover.lean.validator.records import Task
from coprover.lean.validator.validator import Validator

SCRATCH_SECONDS = 600


def scratch_seconds(settings: Settings) -> float:
    return settings.scratch_timeout or min(SCRATCH_SECONDS, settings.check_timeout)


@dataclass(frozen=True)
class Session:
    lean: Lean
    checker: Checker
    reader: CommandReader
    validator: asyncio.Task[Validator]
    """It compiles the challenge first, which a run that is resumed need not wait for."""
    scratch: Scratch
    library: Library
    imports: ImportStamp

    @classmethod
    async def open(
        cls,
        lean: Lean,
        settings: Settings,
        challenge: str,
        task: Task,
        trusted: bool,
        working: str,
        stack: AsyncExitStack,
    ) -> "Session":
        """A session that is checking the working text already. Everything is closed with `stack`."""
        imports = await asyncio.to_thread(ImportStamp.take, lean.project, challenge)
        checker, scratch = Checker(lean, settings.check_timeout), Scratch(lean, scratch_seconds(settings))
        library = open_library(lean, settings)
        for service in (checker, scratch, library):
            stack.push_async_callback(service.close)

        validator = _open_validator(lean, challenge, task, settings.check_timeout, trusted, stack)
        await checker.begin(working)
        # The SDK is imported while Lean works. The first request waits for it, and meets any failure.
        importing = asyncio.create_task(asyncio.to_thread(import_module, module_of(settings.prover())))
        stack.push_async_callback(_call_off, importing)
        return cls(lean, checker, CommandReader(checker), validator, scratch, library, imports)

    def with_validator(self, challenge: str, task: Task, trusted: bool, stack: AsyncExitStack) -> "Session":
        self.validator.cancel()
        return replace(
            self, validator=_open_validator(self.lean, challenge, task, self.checker.seconds, trusted, stack)
        )


def _open_validator(
    lean: Lean, challenge: str, task: Task, seconds: float, trusted: bool, stack: AsyncExitStack
) -> asyncio.Task[Validator]:
    async def open_it() -> Validator:
        return await stack.enter_async_context(await Validator.open(lean, challenge, task, seconds, trusted=trusted))

    opening = asyncio.create_task(open_it())
    stack.push_async_callback(_call_off, opening)
    return opening


async def _call_off(task: asyncio.Task[object]) -> None:
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
