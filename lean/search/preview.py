"""Names and signatures straight from Lean, for the imported modules that the index has not reached."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from rapidfuzz import fuzz, process

from coprover.lean.errors import EnvironmentFault
from coprover.lean.process.process import Lean, LeanProcess
from coprover.lean.search.entries import declaration_of
from coprover.lean.search.names import bare, close_names
from coprover.lean.search.printer import Printed, next_message, start_printer
from coprover.lean.search.records import Hit
from coprover.lean.tasks import call_off

WAIT_SECONDS = 15
CANDIDATES = 300
_FAILURES = (EnvironmentFault, EOFError, OSError, ValueError)


class Preview:
    """A Lean that has imported `modules`. If it fails, nothing is found, and the index has to do."""

    def __init__(self, lean: Lean, modules: Sequence[str]) -> None:
        self.modules = frozenset(modules)
        self._process: LeanProcess | None = None
        self._names: list[str] = []
        self._last_parts: list[str] = []
        self._turn = asyncio.Lock()
        self._loading = asyncio.create_task(self._load(lean, modules))

    async def near(self, typed: str, opened: Sequence[str], limit: int) -> list[Hit]:
        """The declarations whose names are close to `typed`, or are it."""
        with suppress(TimeoutError, *_FAILURES):
            async with asyncio.timeout(WAIT_SECONDS):
                await asyncio.wait([self._loading])
                names = await asyncio.to_thread(self._close_names, typed, opened)
                # A reply that nobody waits for any more must still be read.
                return await asyncio.shield(self._look_up(names[:limit]))
        return []

    async def close(self) -> None:
        await call_off(self._loading)
        if self._process:
            await self._process.close()

    async def _load(self, lean: Lean, modules: Sequence[str]) -> None:
        with suppress(*_FAILURES):
            self._process = await start_printer(lean, dict.fromkeys(modules, ""), can_change=True, preview=True)
            names: list[str] = []
            if await next_message(self._process, bytearray()) == "imported":
                for _ in modules:
                    names += await next_message(self._process, bytearray())
            last_parts = await asyncio.to_thread(lambda: [bare(name.rpartition(".")[2]) for name in names])
            self._names, self._last_parts = names, last_parts

    def _close_names(self, typed: str, opened: Sequence[str]) -> list[str]:
        found = process.extract(bare(typed.rpartition(".")[2]), self._last_parts, scorer=fuzz.ratio, limit=CANDIDATES)
        names = (self._names[place] for _, _, place in found)
        return close_names(typed, sorted((name for name in names if not name.startswith("_")), key=len), opened)

    async def _look_up(self, names: Sequence[str]) -> list[Hit]:
        hits = []
        async with self._turn:
            for name in names:
                assert self._process
                self._process.stdin.write(f"{name}\n".encode())
                if answer := await next_message(self._process, bytearray()):
                    hits.append(declaration_of(answer[0], Printed(*answer[1])).hit(asked=name))
        return hits
