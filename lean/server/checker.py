"""Checks of a changing text: early where that is exact, within limits, on a Lean that is replaced when it fails."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from coprover.lean.process.process import Lean, LeanFailure
from coprover.lean.server.check import Check
from coprover.lean.server.early_cut import Reach, find_reach, next_cut
from coprover.lean.server.findings import Known, read_document, with_known
from coprover.lean.server.sketch import Sketch, sketch
from coprover.lean.server.worker import Worker
from coprover.lean.text.commands import Command, Range
from coprover.lean.text.header import parse_header
from coprover.lean.text.lexer import code_only
from coprover.lean.text.positions import Position, lines_of, offset_at, position_at
from coprover.lean.text.scanner import declaration_at, patience, sorry_offsets

IMPORT_SECONDS = 1800
MEMORY_SLACK = 400 << 20
RUNAWAY_SECONDS = 3
SURELY_RUNNING = 2
_LIBRARY_SEARCH = re.compile(r"\b(?:(?:exact|apply|rw|try)\?|hint\b|observe\b)")

T = TypeVar("T")


def searches_library(text: str) -> bool:
    """Whether a tactic in it needs an index of the imports, which a process builds once and keeps."""
    return bool(_LIBRARY_SEARCH.search(text))


class Checker:
    def __init__(self, lean: Lean, seconds: float) -> None:
        self.seconds = seconds
        self._lean = lean
        self._worker: Worker | None = None
        self._last: Known | None = None
        self._sketch: Sketch | None = None
        self._sketching: tuple[str, int] | None = None
        self._searches: set[str] = set()
        self._turn = asyncio.Lock()
        self._starting = asyncio.Lock()
        self._upkeep: asyncio.Task[None] | None = None
        self._fresh_bytes: int | None = None
        self._questions = 0
        self._whole = asyncio.Event()
        self._whole.set()
        self._given = asyncio.Event()

    async def begin(self, text: str) -> None:
        """Sets Lean to work on `text`, so that a later check finds it under way."""
        await self._worker_on(text)

    def assume(self, text: str, check: Check) -> None:
        """Takes another Lean's check of `text` as the last one, from which an edit can be answered early."""
        self._last = Known(text, check)

    async def check_first(self, text: str) -> Check:
        """A text's goals and its errors outside proofs. Unless the rest is done at once, the check is provisional."""
        focus = [Range(offset, offset + 1) for offset in sorry_offsets(text)]

        async def read(worker: Worker) -> Check:
            found = await self._sketch_if_behind(worker, text, len(text), focus, len(text)) if focus else None
            return found or await read_document(worker, None)

        async with self._turn:
            return await self._check(text, text, read)

    async def check_early(self, text: str) -> Check:
        """Answers an edit at the cost of what it affects. Unless that is the whole file, the check is provisional."""
        async with self._turn:
            known = self._last
            if not (known and known.text != text and (reach := find_reach(known.text, text))):
                return await self._check(text, text, lambda worker: read_document(worker, known))
            # Lean redoes all that follows an edit, on the same cores, so the rest is held back at first.
            return await self._check(
                text, text[: reach.cut], lambda worker: self._read_edit(worker, text, reach, known)
            )

    async def check(self, text: str) -> Check:
        """The settled check. Raises `LeanFailure` if there is none within the limits."""
        async with self._turn:
            return await self._check(text, text, lambda worker: read_document(worker, self._last))

    async def sketch_end(
        self, text: str, start: int, seconds: float, is_aside: bool, finds_unused: bool = False
    ) -> Sketch | None:
        """The findings from `start` on, with the proofs above skipped. None if that may have changed them."""
        async with self._turn:
            document = (
                self._worker.text if self._worker and self.is_running_on(text) else text[: parse_header(text).end]
            )
            focus = [Range(start, len(text))]
            found = await self._attempt(
                document, lambda worker: sketch(worker, text, focus, len(text), is_aside, finds_unused), seconds
            )
            self.note_searches(text)
            return found

    def has_searched(self, code: str) -> bool:
        """Whether its process has the index for each search of the library in the code."""
        return self._searches.issuperset(_LIBRARY_SEARCH.findall(code))

    def note_searches(self, code: str) -> None:
        """The memory of a new index is no reason to replace the process."""
        if not self.has_searched(code):
            self._searches, self._fresh_bytes = self._searches.union(_LIBRARY_SEARCH.findall(code)), None

    def is_running_on(self, text: str) -> bool:
        """Whether its process has the imports of `text`."""
        return self._worker is not None and self._worker.can_take(text)

    async def ask(self, text: str, question: Callable[[Worker], Awaitable[T]]) -> T:
        """Asks about the text last checked, while its check may still be under way."""

        async def attempt() -> T:
            await self._whole.wait()
            if not self.is_running_on(text):
                await self.check(text)
            assert self._worker
            try:
                async with asyncio.timeout(self.seconds):
                    return await question(self._worker)
            except TimeoutError:
                raise LeanFailure("time", f"Lean timed out after {self.seconds:g} s") from None

        self._questions += 1
        try:
            return await _twice_if_crashed(attempt)
        finally:
            self._questions -= 1

    async def commands_around(self, text: str, place: Range) -> list[Command]:
        """Those that touch `place`, as soon as a check has given Lean the text so far. It waits for no proof."""
        if (found := self._sketch) and found.text == text:
            return [
                each for each in found.commands if each.range.start <= place.stop and place.start <= each.range.stop
            ]
        while not (self._worker and self._worker.text.startswith(text[: place.stop])):
            self._given.clear()
            await self._given.wait()
        return await self._worker.commands_around(place)

    async def ask_about(self, text: str, question: Callable[[Worker], Awaitable[T]]) -> T:
        """Asks about another text, such as the last one with commands appended."""
        async with self._turn:
            try:
                return await self._attempt(text, question)
            finally:
                self._restore(self._last.text if self._last else text)

    def busy_lines(self) -> list[tuple[int, int]]:
        return [(start.line, end.line) for start, end in self._worker.busy_spans()] if self._worker else []

    def awaited(self) -> list[str]:
        """The declarations that the check in hand is waiting for. None while some may only be waiting for a core."""
        worker = self._worker
        if worker and self._sketching:
            busy = {declaration_at(*self._sketching)}
        else:
            spans = [start for start, end in worker.busy_spans() if start < end] if worker else []
            busy = {declaration_at(worker.text, _code_from(worker.text, start)) for start in spans if worker}
        return [found.name for found in busy if found and found.name] if len(busy) <= SURELY_RUNNING else []

    async def move_to(self, lean: Lean) -> None:
        """Forgets all, since the imports have changed."""
        self._lean, self._last, self._sketch = lean, None, None
        await self.close()

    async def close(self) -> None:
        """Ends the process and whatever it computes. The next call starts another."""
        if self._upkeep:
            self._upkeep.cancel()
        await self._discard()

    async def _check(self, text: str, first: str, read: Callable[[Worker], Awaitable[Check]]) -> Check:
        """Lean has only `first` of the text until `read` has returned."""
        if first != text:
            self._whole.clear()
        try:
            check = await self._attempt(first, read)
        finally:
            self._whole.set()
            self._restore(text)
        self._last = Known(text, check)
        self.note_searches(text)
        if check.settled and self._worker:
            self._worker.tell_program("keep")
            self._upkeep = asyncio.create_task(self._keep_healthy(self._worker))
        return check

    async def _read_edit(self, worker: Worker, text: str, reach: Reach, known: Known) -> Check:
        fresh = await self._sketch_if_behind(worker, text, reach.start, [Range(reach.start, reach.stop)], reach.stop)
        fresh = fresh or await read_document(worker, known)
        return fresh if fresh.settled and worker.text == text else with_known(fresh, text, reach, known)

    async def _sketch_if_behind(
        self, worker: Worker, text: str, needed: int, focus: list[Range], stop: int
    ) -> Check | None:
        """A sketch, if the document's check has not come as far as `needed`. That check rests meanwhile."""
        with suppress(TimeoutError):
            async with asyncio.timeout(patience(text)):
                while worker.done_until() < needed:
                    await worker.pause()
        if (done := worker.done_until()) >= needed:
            return None
        given = worker.text
        self._whole.clear()
        # The proof that Lean is at goes on. Otherwise a slow one would never get done between edits.
        worker.update(given[: next_cut(given, done + 1)[1]])
        try:
            self._sketching = text, focus[0].start
            self._sketch = await sketch(worker, text, focus, stop)
        finally:
            self._sketching = None
        worker.update(given)
        return self._sketch.check if self._sketch else None

    def _restore(self, text: str) -> None:
        if self._worker and self.is_running_on(text):
            self._worker.update(text)
            self._given.set()

    async def _attempt(self, text: str, read: Callable[[Worker], Awaitable[T]], seconds: float | None = None) -> T:
        if self._upkeep:
            self._upkeep.cancel()
        return await _twice_if_crashed(lambda: self._within_limits(text, read, seconds or self.seconds))

    async def _within_limits(self, text: str, read: Callable[[Worker], Awaitable[T]], seconds: float) -> T:
        worker = await self._worker_on(text)
        try:
            async with asyncio.timeout(IMPORT_SECONDS) as limit:
                await worker.imported()
                limit.reschedule(asyncio.get_running_loop().time() + seconds)
                return await read(worker)
        except TimeoutError:
            failure = LeanFailure("time", f"Lean timed out after {seconds:g} s")
        except LeanFailure as lost:
            failure = lost
        # A crash can come before Lean has reported what it was doing.
        culprit = _culprit(worker, "Last reported running" if failure.cause == "crash" else "Still running")
        # Cancelling does not stop the kernel or compiled code. Only the end of the process does.
        await self._discard()
        raise LeanFailure(failure.cause, f"{failure}.{culprit}")

    async def _worker_on(self, text: str) -> Worker:
        # Shielded, so that a check that is overtaken while Lean starts leaves no process behind.
        worker = await asyncio.shield(self._start_if_needed(text))
        worker.update(text)
        self._given.set()
        return worker

    async def _start_if_needed(self, text: str) -> Worker:
        async with self._starting:
            if self._worker is None or not self._worker.can_take(text):
                if self._worker:
                    await self._worker.close()
                self._worker, self._fresh_bytes, self._searches = await Worker.open(self._lean, text), None, set()
            return self._worker

    async def _discard(self) -> None:
        async with self._starting:
            worker, self._worker = self._worker, None
            if worker:
                await asyncio.shield(worker.close())

    async def _keep_healthy(self, worker: Worker) -> None:
        """Replaces a process that has grown, or that still computes for a text that is gone."""
        size = worker.process.private_bytes()
        if self._fresh_bytes is None:
            self._fresh_bytes = size
        with suppress(LeanFailure):
            if size < 2 * self._fresh_bytes + MEMORY_SLACK and await self._falls_idle(worker):
                return
            await self._discard()
            await self._worker_on(worker.text)

    async def _falls_idle(self, worker: Worker) -> bool:
        """A question, such as a trial of tactics, is a good reason to compute."""
        await worker.indexed()
        for _ in range(RUNAWAY_SECONDS):
            before, was_asked = worker.process.cpu_seconds(), self._questions
            await asyncio.sleep(1)
            if was_asked or self._questions or worker.process.cpu_seconds() - before < 0.1:
                return True
        return False


async def _twice_if_crashed(attempt: Callable[[], Awaitable[T]]) -> T:
    """The process may have been killed from outside."""
    try:
        return await attempt()
    except LeanFailure as failure:
        if failure.cause != "crash":
            raise
    return await attempt()


def _code_from(text: str, start: Position) -> int:
    """A span can begin with the comments above its command."""
    return len(text) - len(code_only(text)[offset_at(text, start) :].lstrip())


def _culprit(worker: Worker, label: str) -> str:
    spans = worker.busy_spans()
    if not spans:
        return ""
    text, start = worker.text, _code_from(worker.text, spans[0][0])
    line, name = position_at(text, start).line, ""
    if declaration := declaration_at(text, start):
        # An empty span marks a declaration that waits for its own tactics or for the kernel.
        first, stop = position_at(text, start), position_at(text, declaration.stop)
        line = next((begin.line for begin, end in spans if begin < end and first <= begin < stop), line)
        name = f"`{declaration.name or declaration.kind}` at "
    return f" {label}: {name}line {line}, `{lines_of(text)[line - 1].strip()[:200]}`."
