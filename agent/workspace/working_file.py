"""The working file: each change is a version, and each version is checked."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

from coprover.agent.journal import events
from coprover.agent.run.protocol import Checking
from coprover.agent.run.run import Run
from coprover.agent.workspace.feedback import without_noise
from coprover.lean.process.process import LeanFailure
from coprover.lean.server.check import Check
from coprover.lean.server.checker import Checker
from coprover.lean.text.header import parse_header
from coprover.lean.text.splices import Splice

PROGRESS_SECONDS = 0.25


class WorkingFile:
    def __init__(self, run: Run, checker: Checker) -> None:
        self._run = run
        self._checker = checker
        self._checking: asyncio.Task[None] | None = None
        self._file = run.state.file
        self._waited = Counter[str]()

    @property
    def text(self) -> str:
        return self._file.text

    @property
    def check_failed(self) -> bool:
        """Lean gave no answer for the present version, or could not even be started."""
        task = self._checking
        raised = task and task.done() and not task.cancelled() and task.exception()
        return bool(raised or (self._file.answered and self._file.failure))

    def slowest(self) -> tuple[str, float] | None:
        """The declaration for which the present version's answer waited longest, and the seconds."""
        return next(((name, ticks * PROGRESS_SECONDS) for name, ticks in self._waited.most_common(1)), None)

    def change(self, edit: Sequence[Splice], author: Literal["agent", "person"], call_id: str | None = None) -> None:
        self._record(events.Edited(version=self._file.version + 1, author=author, splices=tuple(edit), call_id=call_id))

    def undo(self, call_id: str | None) -> None:
        """Takes back the agent's last edit, as it asks. The person's later edits stay."""
        self._record(self._undoing(author="agent", call_id=call_id))

    def retry(self, keeps_answer: bool = False) -> None:
        """Checks the present version anew. Until that is done, it has no settled check."""
        self._run.record(events.CheckRestarted(keeps_answer=keeps_answer))
        self._recheck()

    def resume(self) -> None:
        """Goes on from an earlier engine's check, so that the model is answered as it would have been."""
        file = self._file
        if file.checked_version >= 0:
            self._checker.assume(file.text if file.checked_text is None else file.checked_text, file.check)
        self.retry(keeps_answer=file.answered and not file.failure)

    def _undoing(self, **fields: Any) -> events.Edited:
        edit = tuple(self._file.undo[-1].splices)
        return events.Edited(version=self._file.version + 1, splices=edit, undoes=True, **fields)

    def _recheck(self) -> None:
        if self._checking and self._checking is not asyncio.current_task():
            self._checking.cancel()
        self._checking = asyncio.create_task(self._check())
        self._checking.add_done_callback(lambda _: self._run.wake())

    async def answered(self) -> Check:
        """The first check of the present version, which may be provisional."""
        await self._run.until(lambda: self._file.answered or self._fault())
        return self._file.check

    async def settled(self) -> Check:
        await self._run.until(lambda: self._file.settled or self._fault())
        return self._file.check

    async def abandon_check(self, reason: str) -> None:
        """Ends the check that is under way, as if it had run out of time."""
        if not self._file.settled:
            await self.stop_checking()
            await self._checker.close()
            self._give_up(reason)

    async def stop_checking(self) -> None:
        if self._checking:
            self._checking.cancel()
            await asyncio.wait([self._checking])

    def _record(self, edit: events.Edited) -> None:
        self._run.record(edit)
        self._recheck()

    def _fault(self) -> bool:
        """Raises what ended the background check, so that nobody waits for it for ever."""
        if self._checking and self._checking.done() and not self._checking.cancelled():
            self._checking.result()
        return False

    async def _check(self) -> None:
        version, text = self._file.version, self._file.text
        progress = asyncio.create_task(self._report_progress())
        try:
            check = await self._checker.check_early(text)
            if (error := _header_error(text, check)) and self._agent_may_be_to_blame():
                self._record(
                    self._undoing(author="harness", fault="bad import", reason=f"Its imports do not load: {error}")
                )
                return
            self._publish(version, text, check)
            if not check.settled:
                self._publish(version, text, await self._checker.check(text))
        except LeanFailure as failure:
            self._give_up(str(failure))
        finally:
            progress.cancel()

    def _publish(self, version: int, text: str, check: Check) -> None:
        self._run.record(events.Checked.after(self._file.check, version, without_noise(text, check)))

    def _agent_may_be_to_blame(self) -> bool:
        return bool(self._file.undo) and self._file.undo[-1].version > self._file.good_version

    def _give_up(self, reason: str) -> None:
        if self._agent_may_be_to_blame():
            self._record(self._undoing(author="harness", fault="lean", reason=reason))
        else:
            self._run.record(events.CheckFailed(version=self._file.version, reason=reason))

    async def _report_progress(self) -> None:
        shown: tuple[tuple[int, int], ...] = ()
        self._waited.clear()
        try:
            while True:
                await asyncio.sleep(PROGRESS_SECONDS)
                if not self._file.answered:
                    self._waited.update(self._checker.awaited())
                if self._run.subscribers and (lines := tuple(self._checker.busy_lines())) != shown:
                    self._run.announce(Checking(lines=(shown := lines)))
        finally:
            if shown:
                self._run.announce(Checking(lines=()))


def _header_error(text: str, check: Check) -> str | None:
    """Lean reports a failed import at the very start, and then checks nothing else."""
    if parse_header(text).imports and len(check.diagnostics) == 1 and check.errors:
        return check.errors[0].text if check.errors[0].start == (1, 1) else None
    return None
