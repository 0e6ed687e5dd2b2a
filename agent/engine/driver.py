"""Running a loop move by move, under the person's control and the run's limits, until the run ends."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any, cast

from coprover.agent.attempt import Attempt
from coprover.agent.engine.keeping import keep_proof
from coprover.agent.halt import Halt, enforce_progress
from coprover.agent.journal import events
from coprover.agent.loops import next_move
from coprover.agent.protocol import Activity
from coprover.agent.session import Session
from coprover.lean.errors import CoproverError

DISK_RETRY_SECONDS = 1
INTERRUPTED = "The person interrupted it."


class Driver:
    def __init__(self, attempt: Attempt, with_new_validator: Callable[[Session], Session]) -> None:
        self._attempt = attempt
        self._with_new_validator = with_new_validator
        self._reported_validator: object = None
        self._run = attempt.run
        self._state = attempt.state
        self._move: asyncio.Task[None] | None = None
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
            elif self._stop is not None:
                self._run.record(events.Ended(outcome=self._stop[0], detail=self._stop[1]))
            elif self._interrupted:
                await self._clear_away()
            elif state.submit_requested:
                self._run.record(events.Submitted(by="person"))
            elif state.paused and not state.judge_while_paused:
                self._run.announce(Activity(kind="waiting", detail=state.paused.detail))
                await self._run.until(lambda: not state.paused or state.submit_requested or self._wants_attention)
            else:
                await self._make_move()
        await self._wait_for_disk()

    def stop(self, detail: str, outcome: events.Outcome = "stopped") -> None:
        if self._stop is None:
            self._stop = outcome, detail
            self._cut_short()

    def interrupt(self) -> None:
        self._interrupted = True
        self._cut_short()

    def drop(self, *activities: str) -> None:
        """Gives up the present move if it is one of `activities`. The loop then decides anew."""
        if self._run.activity.kind in activities:
            self._cut_short()

    @property
    def _wants_attention(self) -> bool:
        return self._interrupted or self._stop is not None

    def _cut_short(self) -> None:
        if self._move:
            self._move.cancel()
        self._run.wake()

    async def _make_move(self) -> None:
        state = self._state
        if changed := self._attempt.bench.session.imports.changed():
            detail = f"{', '.join(changed[:5])} changed during the run. Build the project, then resume."
            self._run.record(events.Ended(outcome="error", detail=detail))
            return
        try:
            self._check_health()
            enforce_progress(state)
            if not await self._in_task(next_move(self._attempt), timed=state.stage != "judging"):
                raise Halt("limit", f"The time limit of {state.settings.time_limit:g} s is reached.")
        except Halt as halt:
            await self._halt(halt)
        except CoproverError as error:
            await self._halt(self._halt_for(error))

    def _halt_for(self, error: CoproverError) -> Halt:
        bench = self._attempt.bench
        if (validator := bench.session.validator).done() and validator.exception():
            self._reported_validator = validator
            return Halt("lean", str(error))
        return Halt("lean" if bench.file.check_failed else "provider", str(error))

    def _seconds_left(self) -> float | None:
        self._run.note_time(now := time.time())
        limit = self._state.settings.time_limit
        # An event's time is rounded.
        return limit and limit - self._state.active_by(now - 0.001)

    async def _in_task(self, move: Coroutine[Any, Any, None], timed: bool = False) -> bool:
        """False if the move ran out of time. One that the person cuts short is no failure."""
        self._move = task = asyncio.create_task(move)
        while not (in_time := (await asyncio.wait([task], timeout=self._seconds_left() if timed else None))[0]):
            if (left := self._seconds_left()) is not None and left <= 0:
                break
        if not in_time:
            task.cancel()
            await asyncio.wait([task])
        self._move = None
        if not task.cancelled():
            task.result()
        return bool(in_time)

    def _check_health(self) -> None:
        bench, journal, file = self._attempt.bench, self._run.journal, self._state.file
        if bench.session.validator is self._reported_validator:
            bench.session = self._with_new_validator(bench.session)
        if (validator := bench.session.validator).done():
            validator.result()
        if journal and journal.trouble and not journal.recover():
            raise Halt("disk", f"The journal cannot be written: {journal.trouble.strerror}. Make room, then go on.")
        # The model can still mend a text of the person's that Lean cannot check.
        if file.answered and file.failure and file.person_version <= file.good_version:
            raise Halt("lean", f"Lean cannot check the last good file. {file.failure}")

    async def _halt(self, halt: Halt) -> None:
        state = self._state
        outcome: events.Outcome = "unsolved" if halt.reason in ("limit", "stuck") else "error"
        detail = str(halt)
        if outcome == "unsolved" and state.file.text != state.start.challenge.text:
            try:
                await self._in_task(self._attempt.judge(last_look=True))
            except CoproverError as error:
                await self._halt(self._halt_for(error))
                return
            if state.accepted_text is not None or self._wants_attention:
                return
            if state.judged and state.judged.verdict.outcome == "unjudged":
                outcome, detail = "error", f"{detail} The file could not be judged: {state.judged.verdict.reason}"
        if halt.reason == "stuck" and state.has_news:
            return
        if self._run.attendants:
            self._run.record(events.Paused(reason=halt.reason, detail=detail))
        else:
            self._run.record(events.Ended(outcome=outcome, detail=detail))

    async def _clear_away(self) -> None:
        """After an interrupt, ends what Lean was computing for the move, and answers the call that it served."""
        self._interrupted = False
        bench, state = self._attempt.bench, self._state
        in_tool = self._run.activity.kind == "tool" and bool(state.pending_calls) and state.stage == "proving"
        if not state.file.answered or self._run.activity.kind not in ("model", "retrying", "reflecting"):
            await bench.file.abandon_check(INTERRUPTED)
        if in_tool:
            await bench.session.scratch.close()
            self._run.decline_call(bench.reverts("Your edit") or f"The call was not finished. {INTERRUPTED}")

    async def _wait_for_disk(self) -> None:
        """A paid reply or a person's edit that is only in memory keeps the engine alive until it is written."""
        journal = self._run.journal
        while journal and journal.owes and not journal.recover() and journal.owes:
            if "disk" not in self._run.activity.detail:
                self._run.announce(Activity(kind="waiting", detail="The disk is full. The run waits for room."))
            await asyncio.sleep(DISK_RETRY_SECONDS)

    def _conclude(self) -> None:
        state = self._state
        assert state.judged
        try:
            keep_proof(self._run.folder, state, self._attempt.bench.session.lean.project)
        except OSError as error:
            detail = f"The proof is accepted and in the journal, but its file cannot be written: {error.strerror}."
            self._run.record(events.Ended(outcome="error", detail=f"{detail} Make room, then resume."))
        else:
            verdict = state.judged.verdict
            self._run.record(events.Ended(outcome=cast(events.Outcome, verdict.outcome), detail=verdict.reason))
