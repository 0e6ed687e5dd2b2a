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
from coprover.lean.tasks import call_off
from coprover.lean.validator.records import Task
from coprover.lean.validator.validator import Validator

SCRATCH_SECONDS = 600


def scratch_seconds(settings: Settings) -> float:
    return settings.scratch_timeout or min(SCRATCH_SECONDS, settings.check_timeout)


def import_ahead(settings: Settings, stack: AsyncExitStack) -> None:
    """Imports the model's SDK while Lake and Lean work. Whatever needs it waits for it, and meets any failure."""
    importing = asyncio.to_thread(import_module, module_of(settings.prover()))
    stack.push_async_callback(call_off, asyncio.create_task(importing))


class Judging:
    """A validator on its way to being ready."""

    def __init__(self, lean: Lean, challenge: str, task: Task, seconds: float, trusted: bool) -> None:
        opening = Validator.open(lean, challenge, task, seconds, trusted=trusted, from_skeleton=True)
        self.opening = asyncio.create_task(opening)
        """Done once it has read the challenge's skeleton, which a run that is resumed need not wait for."""
        self.confirming = asyncio.create_task(self._confirm())
        """Done once it has compiled all of the challenge."""

    async def _confirm(self) -> Validator:
        await (validator := await asyncio.shield(self.opening)).confirmed()
        return validator

    async def close(self) -> None:
        await call_off(self.confirming)
        await call_off(self.opening)
        if not self.opening.cancelled() and not self.opening.exception():
            await self.opening.result().close()


@dataclass(frozen=True)
class Session:
    lean: Lean
    checker: Checker
    reader: CommandReader
    judging: Judging
    scratch: Scratch
    library: Library
    imports: ImportStamp

    @property
    def opening(self) -> asyncio.Task[Validator]:
        return self.judging.opening

    @property
    def validator(self) -> asyncio.Task[Validator]:
        return self.judging.confirming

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
        checker, scratch = Checker(lean, settings.check_timeout), Scratch(lean, scratch_seconds(settings))
        library = open_library(lean, settings)
        for service in (checker, scratch, library):
            stack.push_async_callback(service.close)

        await checker.begin(working)
        imports = await ImportStamp.as_built(lean.project, challenge)
        judging = Judging(lean, challenge, task, settings.check_timeout, trusted)
        stack.push_async_callback(judging.close)
        return cls(lean, checker, CommandReader(checker), judging, scratch, library, imports)

    async def with_validator(self, challenge: str, task: Task, trusted: bool, stack: AsyncExitStack) -> "Session":
        await self.judging.close()
        judging = Judging(self.lean, challenge, task, self.checker.seconds, trusted)
        stack.push_async_callback(judging.close)
        return replace(self, judging=judging)

    async def on(self, lean: Lean, imports: ImportStamp, settings: Settings) -> "Session":
        """The same on other imports, but for its validator."""
        await asyncio.gather(self.checker.move_to(lean), self.scratch.checker.move_to(lean), self.library.close())
        library = open_library(lean, settings)
        return replace(self, lean=lean, reader=CommandReader(self.checker), library=library, imports=imports)
