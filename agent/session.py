"""The Lean side of a run: its checker, validator, scratch document and library."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import dataclass

from coprover.agent.sandboxing import open_library
from coprover.agent.settings import Settings
from coprover.lean.checker import Checker
from coprover.lean.imports import ImportStamp
from coprover.lean.process import Lean
from coprover.lean.scratch import Scratch
from coprover.lean.search.library import Library
from coprover.lean.validator.validator import Validator

SCRATCH_SECONDS = 600


def scratch_seconds(settings: Settings) -> float:
    return settings.scratch_timeout or min(SCRATCH_SECONDS, settings.check_timeout)


@dataclass(frozen=True)
class Session:
    lean: Lean
    checker: Checker
    validator: Validator
    scratch: Scratch
    library: Library
    imports: ImportStamp

    @classmethod
    async def open(
        cls,
        lean: Lean,
        settings: Settings,
        challenge: str,
        select: tuple[str, ...],
        working: str,
        stack: AsyncExitStack,
    ) -> "Session":
        """Everything is closed with `stack`. The working text is being checked by the time this returns."""
        imports = await asyncio.to_thread(ImportStamp.take, lean.project, challenge)
        checker, scratch = Checker(lean, settings.check_timeout), Scratch(lean, scratch_seconds(settings))
        library = open_library(lean, settings)
        for service in (checker, scratch, library):
            stack.push_async_callback(service.close)
        opening = Validator.open(lean, challenge, settings.task(select), settings.check_timeout)
        validator, _ = await asyncio.gather(opening, checker.begin(working))
        stack.push_async_callback(validator.close)
        return cls(lean, checker, validator, scratch, library, imports)
