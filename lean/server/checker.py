"""Checks of a changing text: early where that is exact, within limits, on a Lean that is replaced when it fails."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from coprover.lean.process.process import Lean, LeanFailure
from coprover.lean.server.check import Check, Finding, OpenGoal
from coprover.lean.server.early_cut import find_cut
from coprover.lean.server.goals import admitted_goals, goals_at_sorries
from coprover.lean.server.worker import Worker
from coprover.lean.text.lexer import code_only
from coprover.lean.text.positions import Position, changed_span, lines_of, offset_at, position_at
from coprover.lean.text.scanner import declaration_at, declarations, sorry_offsets

IMPORT_SECONDS = 1800
MEMORY_SLACK = 400 << 20
RUNAWAY_SECONDS = 3
_USES_SORRY = re.compile(r"declaration uses [`']sorry")

T = TypeVar("T")
F = TypeVar("F", bound=Finding)


class Checker:
    def __init__(self, lean: Lean, seconds: float) -> None:
        self.seconds = seconds
        self._lean = lean
        self._worker: Worker | None = None
        self._last: tuple[str, Check] | None = None
        self._turn = asyncio.Lock()
        self._starting = asyncio.Lock()
        self._upkeep: asyncio.Task[None] | None = None
        self._fresh_bytes: int | None = None
        self._whole = asyncio.Event()
        self._whole.set()
        self._given = asyncio.Event()

    async def begin(self, text: str) -> None:
        """Sets Lean to work on `text`, so that a later check finds it under way."""
        await self._worker_on(text)

    def assume(self, text: str, check: Check) -> None:
        """Takes another Lean's check of `text` as the last one, from which an edit can be answered early."""
        self._last = text, check

    async def check_early(self, text: str) -> Check:
        """Answers an edit at the cost of what it affects. Unless that is the whole file, the check is provisional."""
        return await self._check(text, early=True)

    async def check(self, text: str) -> Check:
        """The settled check. Raises `LeanFailure` if there is none within the limits."""
        return await self._check(text, early=False)

    async def ask(self, text: str, question: Callable[[Worker], Awaitable[T]]) -> T:
        """Asks about the text last checked, while its check may still be under way."""

        async def attempt() -> T:
            await self._whole.wait()
            if self._worker is None or not self._worker.can_take(text):
                await self.check(text)
            assert self._worker
            try:
                async with asyncio.timeout(self.seconds):
                    return await question(self._worker)
            except TimeoutError:
                raise LeanFailure("time", f"Lean timed out after {self.seconds:g} s") from None

        return await _twice_if_crashed(attempt)

    async def ask_about_start(self, start: str, question: Callable[[Worker], Awaitable[T]]) -> T:
        """Asks as soon as a check has given Lean a text that begins so, and does not wait for that check."""
        while not (self._worker and self._worker.text.startswith(start)):
            self._given.clear()
            await self._given.wait()
        return await question(self._worker)

    async def ask_about(self, text: str, question: Callable[[Worker], Awaitable[T]]) -> T:
        """Asks about another text, such as the last one with commands appended."""
        async with self._turn:
            try:
                return await self._attempt(text, question)
            finally:
                self._restore(self._last[0] if self._last else text)

    def busy_lines(self) -> list[tuple[int, int]]:
        return [(start.line, end.line) for start, end in self._worker.busy_spans()] if self._worker else []

    async def close(self) -> None:
        """Ends the process and whatever it computes. The next call starts another."""
        if self._upkeep:
            self._upkeep.cancel()
        await self._discard()

    async def _check(self, text: str, early: bool) -> Check:
        async with self._turn:
            cut = find_cut(self._last[0], text) if early and self._last and self._last[0] != text else None
            if cut is None:
                check = await self._attempt(text, self._read_settled)
            else:
                self._whole.clear()
                try:
                    # Lean redoes all that follows an edit, on the same cores, so the rest is held back at first.
                    check = await self._attempt(text[:cut], lambda worker: self._read_early(worker, text))
                finally:
                    self._whole.set()
                    self._restore(text)
            self._last = text, check
            if check.settled and self._worker:
                self._upkeep = asyncio.create_task(self._keep_healthy(self._worker))
            return check

    def _restore(self, text: str) -> None:
        if self._worker and self._worker.can_take(text):
            self._worker.update(text)
            self._given.set()

    async def _attempt(self, text: str, read: Callable[[Worker], Awaitable[T]]) -> T:
        if self._upkeep:
            self._upkeep.cancel()
        return await _twice_if_crashed(lambda: self._within_limits(text, read))

    async def _within_limits(self, text: str, read: Callable[[Worker], Awaitable[T]]) -> T:
        worker = await self._worker_on(text)
        try:
            async with asyncio.timeout(IMPORT_SECONDS) as limit:
                await worker.imported()
                limit.reschedule(asyncio.get_running_loop().time() + self.seconds)
                return await read(worker)
        except TimeoutError:
            failure = LeanFailure("time", f"Lean timed out after {self.seconds:g} s")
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
                self._worker, self._fresh_bytes = await Worker.open(self._lean, text), None
            return self._worker

    async def _discard(self) -> None:
        async with self._starting:
            worker, self._worker = self._worker, None
            if worker:
                await asyncio.shield(worker.close())

    async def _read_settled(self, worker: Worker) -> Check:
        # Lean answers about goals while it is still collecting its messages.
        asking = asyncio.create_task(self._read_goals(worker))
        try:
            diagnostics = tuple(await worker.diagnostics())
            start, goals = await asking
            # Lean warns of each declaration that rests on a `sorry`, written or not.
            for warning in (found for found in diagnostics if _USES_SORRY.match(found.text)):
                if (offset := offset_at(worker.text, warning.start)) >= start:
                    goals += await admitted_goals(worker, offset, goals)
            return Check(diagnostics=diagnostics, goals=tuple(sorted(goals, key=lambda goal: goal.start)))
        finally:
            asking.cancel()
            await asyncio.gather(asking, return_exceptions=True)

    async def _read_early(self, worker: Worker, text: str) -> Check:
        assert self._last
        old, known = self._last
        cut = position_at(text, len(worker.text))
        shift = text.count("\n") - old.count("\n")
        old_cut = Position(cut.line - shift, cut.column)

        def rest(findings: tuple[F, ...]) -> tuple[F, ...]:
            return tuple(finding.moved(shift) for finding in findings if finding.start >= old_cut)

        # What Lean says at the cut is about the keyword that it finds dangling there.
        fresh = await self._read_settled(worker)
        diagnostics = (*(found for found in fresh.diagnostics if found.start < cut), *rest(known.diagnostics))
        return Check(diagnostics=diagnostics, goals=fresh.goals + rest(known.goals), known_from=cut.line)

    async def _read_goals(self, worker: Worker) -> tuple[int, list[OpenGoal]]:
        """The offset from which Lean was asked, and the goals. Those of declarations above the edit are kept."""
        start, kept = 0, []
        if self._last:
            old, known = self._last
            start = changed_span(old, worker.text)[0]
            if known.known_from is not None:
                start = min(start, offset_at(old, Position(known.known_from, 1)))
            start = max((found.start for found in declarations(old) if found.keyword_end < start), default=0)
            first_stale = position_at(old, start)
            kept = [goal for goal in known.goals if goal.start < first_stale]
        return start, [*kept, *await goals_at_sorries(worker, sorry_offsets(worker.text, start))]

    async def _keep_healthy(self, worker: Worker) -> None:
        """Replaces a process that has grown, or that still computes for a text that is gone."""
        size = worker.process.private_bytes()
        if self._fresh_bytes is None:
            self._fresh_bytes = size
        with suppress(LeanFailure):
            if size < 2 * self._fresh_bytes + MEMORY_SLACK and await _falls_idle(worker):
                return
            await self._discard()
            await self._worker_on(worker.text)


async def _twice_if_crashed(attempt: Callable[[], Awaitable[T]]) -> T:
    """The process may have been killed from outside."""
    try:
        return await attempt()
    except LeanFailure as failure:
        if failure.cause != "crash":
            raise
    return await attempt()


async def _falls_idle(worker: Worker) -> bool:
    await worker.indexed()
    for _ in range(RUNAWAY_SECONDS):
        before = worker.process.cpu_seconds()
        await asyncio.sleep(1)
        if worker.process.cpu_seconds() - before < 0.1:
            return True
    return False


def _culprit(worker: Worker, label: str) -> str:
    spans = worker.busy_spans()
    if not spans:
        return ""
    text, code = worker.text, code_only(worker.text)
    # A span can begin with the comments above its command.
    start = offset_at(text, spans[0][0])
    start += len(code[start:]) - len(code[start:].lstrip())
    line, name = position_at(text, start).line, ""
    if declaration := declaration_at(text, start):
        # An empty span marks a declaration that waits for its own tactics or for the kernel.
        first, stop = position_at(text, start), position_at(text, declaration.stop)
        line = next((begin.line for begin, end in spans if begin < end and first <= begin < stop), line)
        name = f"`{declaration.name or declaration.kind}` at "
    return f" {label}: {name}line {line}, `{lines_of(text)[line - 1].strip()[:200]}`."
