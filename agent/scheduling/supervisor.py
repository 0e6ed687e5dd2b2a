"""Seeing one attempt through, on the machine that runs its engine."""

import asyncio
import threading
import time
import traceback
from contextlib import ExitStack, suppress

from coprover.agent.client import launch
from coprover.agent.client.nursery import Nursery
from coprover.agent.client.remote import tell
from coprover.agent.run import protocol
from coprover.agent.run.folder import RunFolder
from coprover.agent.run.orders import Orders, Plan
from coprover.agent.scheduling.experiment import CIRCUMSTANCES, LIMITS
from coprover.agent.scheduling.problems import Problem
from coprover.agent.scheduling.tally import STRIKES, Tallier, Tally, Trouble, note_trouble
from coprover.agent.settings.settings import Settings
from coprover.lean.errors import BadInput, CoproverError
from coprover.lean.record import Record

POLL_SECONDS = 0.1
STOP_SECONDS = 30
MENDING_SECONDS = 2


class Assignment(Record):
    run: RunFolder
    problem: Problem
    settings: Settings
    """The batch's."""
    sealed: bool
    allowance: float
    """The budget that the engine is given, which is less than the attempt's if the batch has no more to spare."""
    paused_at: float | None = None
    """The attempt starts paused, however often its engine is started, until it is continued after this time."""


CALLED_OFF = protocol.Stop(why="Its batch stopped the run.")


class Supervisor:
    """A thread that starts or resumes the engine, or finds it running, and waits for it. It starts at once."""

    def __init__(self, order: Assignment, nursery: Nursery) -> None:
        self._order, self._nursery = order, nursery
        self._run = order.run
        self._cancelled = threading.Event()
        self._starting = ExitStack()
        self._thread = threading.Thread(target=self._sit, daemon=True)
        self._thread.start()

    def done(self) -> bool:
        return not self._thread.is_alive()

    def wait(self) -> None:
        self._thread.join()

    def cancel(self) -> None:
        self._cancelled.set()
        self._starting.close()

    def _sit(self) -> None:
        try:
            self._see_through()
        except Exception as fault:  # noqa: BLE001 (one attempt's fault must not stop the batch)
            with suppress(OSError):
                note_trouble(self._run, Trouble(state="error", detail=f"coprover failed: {fault!r}"))
                with self._run.log.open("a") as log:
                    traceback.print_exc(file=log)

    def _see_through(self) -> None:
        run, tallier = self._run, Tallier(self._order.settings)
        note_trouble(run, None)
        tally, strikes = tallier.read(run), 0
        # A requeued job may find its attempt finished.
        if tally.accepted or tally.state == "unsolved":
            return
        while strikes < STRIKES and not self._cancelled.is_set():
            trouble = None if run.has_engine() else self._launch()
            self._wait_for_engine()
            if self._cancelled.is_set():
                return
            note_trouble(run, trouble)
            before, tally = tally, tallier.read(run)
            if not _is_worth_another_try(tally, trouble):
                return
            strikes = 1 if tally.calls > before.calls else strikes + 1
        if strikes == STRIKES and not run.journal.exists():
            note_trouble(run, Trouble(state="unsolved", detail=f"It failed to start {STRIKES} times. {tally.detail}"))

    def _launch(self) -> Trouble | None:
        run, begun = self._run, self._run.journal.exists()
        try:
            orders = self._resumption() if begun else self._beginning()
            launch.spawn(self._nursery, run, orders, self._go_on, self._starting)
        except BadInput as refusal:
            return Trouble(state="error" if begun else "refused", detail=str(refusal))
        except CoproverError as fault:
            return Trouble(state="error", detail=str(fault))
        return None

    def _go_on(self, _progress: str) -> None:
        """A cancellation can come just before the engine is started."""
        if self._cancelled.is_set():
            self._starting.close()

    def _beginning(self) -> Orders:
        order, problem = self._order, self._order.problem
        own = {"budget": order.allowance, "runs_dir": self._run.path.parent, "follow": False}
        settings, file = order.settings.model_copy(update=own), problem.file
        if order.sealed:
            settings, file = settings.model_copy(update={"sealed_file": file}), self._run.path / "given" / file.name
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(problem.text.encode())
        plan = Plan(file=file, select=problem.select, settings=settings, reopens=problem.reopened)
        return Orders(run=self._run.path, plan=plan, paused=order.paused_at is not None)

    def _resumption(self) -> Orders:
        order, state, adjustable = self._order, self._run.load(), {*LIMITS, *CIRCUMSTANCES}
        had = state.settings.model_dump(mode="json", include=adjustable)
        wanted = order.settings.model_dump(mode="json", include=adjustable) | {"budget": order.allowance}
        changes = {name: wanted[name] for name in had if had[name] != wanted[name]}
        return Orders(run=self._run.path, changes=changes, paused=state.steering.continued_at < (order.paused_at or 0))

    def _has_engine(self) -> bool:
        if not self._run.lock.exists():
            # An engine whose folder was deleted brings it back.
            self._cancelled.wait(MENDING_SECONDS)
        return self._run.has_engine()

    def _wait_for_engine(self) -> None:
        while self._has_engine() and not self._cancelled.wait(POLL_SECONDS):
            pass
        deadline = time.monotonic() + STOP_SECONDS
        while self._run.has_engine() and time.monotonic() < deadline:
            asyncio.run(tell(self._run, CALLED_OFF))
            time.sleep(POLL_SECONDS)


def _is_worth_another_try(tally: Tally, trouble: Trouble | None) -> bool:
    """The engine has already waited out a provider's passing faults, and bad input stays bad."""
    if trouble:
        return trouble.state == "error"
    return tally.lean_failed or tally.state == "interrupted"
