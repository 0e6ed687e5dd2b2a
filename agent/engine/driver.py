"""Running a loop move by move, under the person's control and the run's limits, until the run ends."""

import asyncio
import time
import traceback
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from typing import Any, cast

from coprover.agent.engine.following import Follower
from coprover.agent.engine.proof_files import keep_proof
from coprover.agent.journal import events
from coprover.agent.loops.definition import Loop
from coprover.agent.loops.moves import Moves
from coprover.agent.loops.registry import BUILT_IN_LOOPS
from coprover.agent.plugins.loading import describe
from coprover.agent.run.halt import Halt, enforce_progress
from coprover.agent.run.protocol import Activity, Doing
from coprover.agent.workspace.session import Session
from coprover.lean.errors import CoproverError

DISK_RETRY_SECONDS = 1
MAX_IDLE_MOVES = 1000
INTERRUPTED = "The person interrupted it."


class Driver:
    def __init__(
        self,
        moves: Moves,
        loops: Mapping[str, Loop],
        with_new_validator: Callable[[Session], Awaitable[Session]],
        is_resumed: bool,
    ) -> None:
        self._moves = moves
        self.follower = Follower(moves.bench, self.stop, is_resumed)
        self._loops = loops
        self._idle_moves = 0
        self._with_new_validator = with_new_validator
        self._reported_validator: object = None
        self._run = moves.run
        self._state = moves.state
        self._move: asyncio.Task[object] | None = None
        self._interrupted = False
        self._stop: tuple[events.Outcome, str] | None = None

    async def drive(self, look_around: Callable[[], None]) -> None:
        """Makes moves until the run ends. `look_around` comes before each, and may stop the run."""
        state = self._state
        while not state.ended:
            look_around()
            await self._wait_for_disk()
            if state.accepted_text is not None:
                self._conclude()
            elif self._stop is not None and self._stop[0] == "stopped" and state.polishing.best:
                self._run.record(state.polishing.conclusion())
            elif self._stop is not None:
                self._run.record(events.Ended(outcome=self._stop[0], detail=self._stop[1]))
            elif self._interrupted:
                await self._clear_away()
            elif state.steering.submit_requested:
                self._run.record(events.Submitted(by="person"))
            elif state.paused and not state.steering.judge_while_paused:
                self._run.announce(Activity(kind=Doing.WAITING, detail=state.paused.detail))
                await self._run.until(
                    lambda: not state.paused or state.steering.submit_requested or self._wants_attention
                )
            else:
                await self._make_move()
        await self._wait_for_disk()

    def stop(self, detail: str, outcome: events.Outcome = "stopped") -> None:
        if self._stop is None:
            self._stop = outcome, detail
            self.drop_move()

    def interrupt(self) -> None:
        self._interrupted = True
        self.drop_move()

    @property
    def _wants_attention(self) -> bool:
        return self._interrupted or self._stop is not None

    def drop_move(self) -> None:
        """Gives up the present move. The loop then decides anew."""
        if self._move:
            self._move.cancel()
        self._run.wake()

    async def _make_move(self) -> None:
        state = self._state
        try:
            await self._check_health()
            enforce_progress(state)
            if not await self._in_task(self._next_move(), timed=state.stage != "judging"):
                raise Halt("limit", f"The time limit of {state.settings.time_limit:g} s is reached.")
        except Halt as halt:
            await self._halt(halt)
        except CoproverError as error:
            await self._halt(self._halt_for(error))

    async def _next_move(self) -> None:
        if not await self.follower.keep_up():
            return
        offset, name = self._state.offset, self._state.active.strategy
        try:
            await self._loops[name](self._moves)
        except (Exception, SystemExit) as fault:
            if name in BUILT_IN_LOOPS or isinstance(fault, Halt | CoproverError):
                raise
            traceback.print_exc()
            raise Halt("provider", f"The loop `{name}` failed. {describe(fault)}") from None
        self._idle_moves = self._idle_moves + 1 if self._state.offset == offset else 0
        if self._idle_moves >= MAX_IDLE_MOVES:
            raise Halt("provider", f"The loop `{name}` makes no move in the stage `{self._state.stage}`.")

    def _halt_for(self, error: CoproverError) -> Halt:
        bench = self._moves.bench
        if (validator := bench.session.validator).done() and validator.exception():
            self._reported_validator = validator
            return Halt("lean", str(error))
        return Halt("lean" if bench.file.check_failed else "provider", str(error))

    def _seconds_left(self) -> float | None:
        self._run.note_time(now := time.time())
        limit = self._state.settings.time_limit
        # An event's time is rounded.
        return limit and limit - self._state.active_by(now - 0.001)

    async def _in_task(self, move: Coroutine[Any, Any, object], timed: bool = False) -> bool:
        """Makes the move, and tells whether it was in time. One that the person cuts short counts as in time."""
        self._move = task = asyncio.create_task(move)
        try:
            while not (in_time := (await asyncio.wait([task], timeout=self._seconds_left() if timed else None))[0]):
                if (left := self._seconds_left()) is not None and left <= 0:
                    break
        finally:
            if task.cancel():
                await asyncio.wait([task])
            self._move = None
        if not task.cancelled():
            task.result()
        return bool(in_time)

    async def _check_health(self) -> None:
        bench, journal, file = self._moves.bench, self._run.journal, self._state.file
        if bench.session.validator is self._reported_validator:
            bench.session = await self._with_new_validator(bench.session)
        if (validator := bench.session.validator).done():
            bench.confirm_challenge(validator.result())
        if journal and journal.trouble and not journal.recover():
            raise Halt("disk", f"The journal cannot be written: {journal.trouble.strerror}. Make room, then go on.")
        # The model can still mend a text of the person's that Lean cannot check.
        if file.answered and file.failure and file.person_version <= file.good_version:
            raise Halt("lean", f"Lean cannot check the last good file. {file.failure}")

    async def _halt(self, halt: Halt) -> None:
        state = self._state
        outcome: events.Outcome = "unsolved" if halt.reason in ("limit", "stuck") else "error"
        detail = str(halt)
        if state.polishing.best and (outcome == "unsolved" or not self._run.attendants):
            self._run.record(events.Flagged(text=detail))
            self._run.record(state.polishing.conclusion())
            return
        if outcome == "unsolved" and state.file.text != state.start.challenge.text:
            try:
                await self._in_task(self._moves.judge(last_look=True))
            except CoproverError as error:
                await self._halt(self._halt_for(error))
                return
            if state.accepted_text is not None or self._wants_attention:
                return
            if state.cycle.judged and state.cycle.judged.verdict.outcome == "unjudged":
                outcome, detail = "error", f"{detail} The file could not be judged: {state.cycle.judged.verdict.reason}"
        if halt.reason == "stuck" and state.has_news:
            return
        if self._run.attendants:
            self._run.record(events.Paused(reason=halt.reason, detail=detail))
        else:
            self._run.record(events.Ended(outcome=outcome, detail=detail))

    async def _clear_away(self) -> None:
        """After an interrupt, ends what Lean was computing for the move, and answers the call that it served."""
        self._interrupted = False
        bench, state = self._moves.bench, self._state
        in_tool = (
            self._run.activity.kind == Doing.TOOL and bool(state.dialogue.pending_calls) and state.stage == "proving"
        )
        if not state.file.answered or self._run.activity.kind.uses_lean:
            await bench.file.abandon_check(INTERRUPTED)
        if in_tool:
            await bench.session.scratch.close()
            self._run.decline_call(bench.reverts("Your edit") or f"The call was not finished. {INTERRUPTED}")

    async def _wait_for_disk(self) -> None:
        """A paid reply or a person's edit that is only in memory keeps the engine alive until it is written."""
        journal = self._run.journal
        while journal and journal.owes and not journal.recover() and journal.owes:
            if self._run.activity.kind != Doing.DISK_FULL:
                self._run.announce(Activity(kind=Doing.DISK_FULL, detail="The disk is full. The run waits for room."))
            await asyncio.sleep(DISK_RETRY_SECONDS)

    def _conclude(self) -> None:
        state = self._state
        assert state.cycle.judged
        try:
            keep_proof(self._run.folder, state, self._moves.bench.session.lean.project)
        except OSError as error:
            detail = f"The proof is accepted and in the journal, but its file cannot be written: {error.strerror}."
            self._run.record(events.Ended(outcome="error", detail=f"{detail} Make room, then resume."))
        else:
            verdict = state.cycle.judged.verdict
            detail = f"{verdict.reason}\n{state.polishing.report()}".strip()
            self._run.record(events.Ended(outcome=cast(events.Outcome, verdict.outcome), detail=detail))
