"""Running a loop move by move, under the person's control and the run's limits, until the run ends."""

import asyncio
from collections.abc import Coroutine
from typing import Any, cast

from coprover.agent.attempt import Attempt
from coprover.agent.engine.keeping import keep_proof
from coprover.agent.halt import Halt
from coprover.agent.journal import events
from coprover.agent.loops import next_move
from coprover.agent.protocol import Activity
from coprover.lean.errors import CoproverError

DISK_RETRY_SECONDS = 1
INTERRUPTED = "The person interrupted it."


class Driver:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._run = attempt.run
        self._state = attempt.state
        self._move: asyncio.Task[None] | None = None
        self._interrupted = False
        self._stop: str | None = None

    async def drive(self) -> None:
        state = self._state
        while not state.ended:
            await self._wait_for_disk()
            if state.accepted_text is not None:
                self._conclude()
            elif self._stop is not None:
                self._run.record(events.Ended(outcome="stopped", detail=self._stop))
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

    def stop(self, detail: str) -> None:
        self._stop = detail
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
        state, limit = self._state, self._state.settings.time_limit
        if changed := self._attempt.bench.session.imports.changed():
            detail = f"{', '.join(changed[:5])} changed during the run. Build the project, then resume."
            self._run.record(events.Ended(outcome="error", detail=detail))
            return
        try:
            self._check_health()
            timed = limit is not None and state.stage != "judging"
            seconds = limit - state.active_seconds if limit and timed else None
            if not await self._in_task(next_move(self._attempt), seconds):
                raise Halt("limit", f"The time limit of {limit:g} s is reached.")
        except Halt as halt:
            await self._halt(halt)
        except CoproverError as error:
            await self._halt(Halt("provider", str(error)))

    async def _in_task(self, move: Coroutine[Any, Any, None], seconds: float | None = None) -> bool:
        """False if the move ran out of time. One that the person cuts short is no failure."""
        self._move = task = asyncio.create_task(move)
        in_time, _ = await asyncio.wait([task], timeout=seconds)
        if not in_time:
            task.cancel()
            await asyncio.wait([task])
        self._move = None
        if not task.cancelled():
            task.result()
        return bool(in_time)

    def _check_health(self) -> None:
        journal, file = self._run.journal, self._state.file
        if (validator := self._attempt.bench.session.validator).done():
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
            await self._in_task(self._attempt.judge(last_look=True))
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
