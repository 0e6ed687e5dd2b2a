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


@dataclass(frozen=True)
class Session:
    lean: Lean
    checker: Checker
    reader: CommandReader
    opening: asyncio.Task[Validator]
    """Done once the validator has read the challenge's skeleton, which a run that is resumed need not wait for."""
    validator: asyncio.Task[Validator]
    """Done once it has compiled all of the challenge."""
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
        checker, scratch = Checker(lean, settings.check_timeout), Scratch(lean, scratch_seconds(settings))
        library = open_library(lean, settings)
        for service in (checker, scratch, library):
            stack.push_async_callback(service.close)

        await checker.begin(working)
        imports = await ImportStamp.of(lean.project, challenge)
        opening, validator = _open_validator(lean, challenge, task, settings.check_timeout, trusted, stack)
        return cls(lean, checker, CommandReader(checker), opening, validator, scratch, library, imports)

    def with_validator(self, challenge: str, task: Task, trusted: bool, stack: AsyncExitStack) -> "Session":
        self.opening.cancel()
        self.validator.cancel()
        opening, validator = _open_validator(self.lean, challenge, task, self.checker.seconds, trusted, stack)
        return replace(self, opening=opening, validator=validator)


def _open_validator(
    lean: Lean, challenge: str, task: Task, seconds: float, trusted: bool, stack: AsyncExitStack
) -> tuple[asyncio.Task[Validator], asyncio.Task[Validator]]:
    async def open_it() -> Validator:
        validator = await Validator.open(lean, challenge, task, seconds, trusted=trusted, from_skeleton=True)
        return await stack.enter_async_context(validator)

    async def confirm() -> Validator:
        await (validator := await asyncio.shield(opening)).confirmed()
        return validator

    opening, confirming = asyncio.create_task(open_it()), asyncio.create_task(confirm())
    for each in (opening, confirming):
        stack.push_async_callback(call_off, each)
    return opening, confirming
