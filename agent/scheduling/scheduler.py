"""Keeping so many attempts going at a time, within the batch's budget, until none is left."""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from coprover.agent.client.nursery import Nursery
from coprover.agent.models.catalog import module_of
from coprover.agent.run.folder import RunFolder
from coprover.agent.scheduling.folder import Batch, Slot, cancelled
from coprover.agent.scheduling.supervisor import Assignment, Supervisor
from coprover.agent.scheduling.tally import FINISHED, Tallier, Tally
from coprover.agent.settings.settings import Settings
from coprover.lean.errors import BadInput, CoproverError

TICK_SECONDS = 0.1
LEAST_USD = 1e-6


class Job(Protocol):
    def done(self) -> bool: ...
    def cancel(self) -> None: ...


class Executor(Protocol):
    def submit(self, order: Assignment) -> Job: ...

    def rejoin(self, order: Assignment) -> Job | None:
        """The job that an earlier command left going, if there is one."""


class ThisMachine:
    def __init__(self, settings: Settings) -> None:
        # On macOS the SDKs load system frameworks, which do not survive a fork.
        sdk = [] if sys.platform == "darwin" else [module_of(settings.prover())]
        self._nursery = Nursery([*sdk, "jinja2.sandbox"])

    def submit(self, order: Assignment) -> Job:
        return Supervisor(order, self._nursery)

    def rejoin(self, order: Assignment) -> Job | None:
        return self.submit(order) if order.run.has_engine() else None


@dataclass
class _Active:
    job: Job
    allowance: float
    before: Tally
    cancelled: bool = False


class Scheduler:
    """What starts and follows a batch's attempts. `tallies` is in the order of `slots`, and any thread may read it."""

    def __init__(self, batch: Batch, executor: Executor, jobs: int, free: bool, paused: bool = False) -> None:
        """The models are `free` if no call costs anything. If `paused`, each attempt waits to be continued."""
        self.batch = batch
        self.slots = batch.slots()
        self.tallies = batch.tallies(self.slots)
        self.stopping = threading.Event()
        self.changed: Callable[[Slot, Tally], None] = lambda _slot, _tally: None
        self.out_of_money = False
        self._executor, self._jobs = executor, jobs
        self._paused_at = time.time() if paused else None
        self._manifest = manifest = batch.manifest
        self._total = None if free else manifest.total_budget
        self._tallier = Tallier(manifest.settings)
        self._active: dict[int, _Active] = {}
        self.solved = {index // manifest.attempts for index, tally in enumerate(self.tallies) if tally.accepted}
        self.spent = sum(tally.cost_usd for tally in self.tallies)
        # Every problem gets its first attempt before any gets a second, which a proof may make needless.
        order = sorted(range(len(self.slots)), key=lambda at: (not self.tallies[at].calls, self.slots[at].number))
        self._waiting = deque(filter(self._is_due, order))

    def _is_due(self, index: int) -> bool:
        """An attempt that failed to start is tried anew, since it cost nothing and the cause may be mended."""
        slot = self.slots[index]
        return not (slot.problem.fault or (self.tallies[index].state in FINISHED and slot.run.journal.exists()))

    def due(self) -> list[Tally]:
        return [self.tallies[index] for index in self._waiting if not self._is_needless(index)]

    def run(self) -> None:
        """Returns once no attempt is going. A failure to start one is raised then."""
        self._rejoin()
        fault = None
        while True:
            for index in list(self._active):
                self._look_at(index)
            try:
                self.batch.restore()
                self._start_more()
            except (CoproverError, OSError) as error:
                fault = error
                self._waiting.clear()
            if not self._active:
                break
            for index, active in self._active.items():
                if not active.cancelled and (self.stopping.is_set() or self._is_needless(index)):
                    active.cancelled = True
                    active.job.cancel()
            time.sleep(TICK_SECONDS)
        if fault:
            raise fault
        self.out_of_money = bool(self._waiting) and not self.stopping.is_set()

    def _rejoin(self) -> None:
        for index in self._waiting:
            known = self._known_allowance(self.slots[index].run)
            if job := self._executor.rejoin(self._order(index, known or 0)):
                # A job that is still queued may have been promised anything up to the budget.
                self._active[index] = _Active(job, known or self._manifest.settings.budget, self.tallies[index])
            elif self.tallies[index].state == "running":
                self._set(index, self._tallier.read(self.slots[index].run))
        self._waiting = deque(at for at in self._waiting if at not in self._active and self._is_due(at))

    def _known_allowance(self, run: RunFolder) -> float | None:
        if run.has_engine():
            with suppress(OSError, BadInput):
                return min(run.load().settings.budget, self._manifest.settings.budget)
        return None

    def _is_needless(self, index: int) -> bool:
        solved = self._manifest.cancel and index // self._manifest.attempts in self.solved
        return solved and not self.tallies[index].accepted

    def _start_more(self) -> None:
        while self._waiting and not self.stopping.is_set():
            index = self._waiting[0]
            if self._is_needless(index):
                self._waiting.popleft()
                continue
            if len(self._active) >= self._jobs or (allowance := self._allowance(index)) is None:
                return
            self.slots[index].run.path.mkdir(mode=0o700, exist_ok=True)
            job = self._executor.submit(self._order(index, allowance))
            self._active[self._waiting.popleft()] = _Active(job, allowance, self.tallies[index])
            self._set(index, self.tallies[index].model_copy(update={"state": "starting", "detail": ""}))

    def _allowance(self, index: int) -> float | None:
        """What is promised to the engines never passes the total, so it holds even if this process dies."""
        budget = self._manifest.settings.budget
        if self._total is None:
            return budget
        promised = sum(max(active.allowance - self.tallies[at].cost_usd, 0) for at, active in self._active.items())
        spare = self._total - self.spent - promised
        takers = min(self._jobs - len(self._active), len(self._waiting))
        return min(budget, self.tallies[index].cost_usd + spare / takers) if spare >= LEAST_USD else None

    def _order(self, index: int, allowance: float) -> Assignment:
        slot, manifest = self.slots[index], self._manifest
        return Assignment(
            run=slot.run,
            problem=slot.problem,
            settings=manifest.settings,
            sealed=manifest.sealed,
            allowance=allowance,
            paused_at=self._paused_at,
        )

    def _look_at(self, index: int) -> None:
        active, run = self._active[index], self.slots[index].run
        if not active.job.done():
            self._set(index, self._glimpse(run, self.tallies[index]))
            return
        del self._active[index]
        tally = self._tallier.read(run)
        if tally.state == "waiting" and not active.cancelled:
            if tally.calls > active.before.calls or active.before.state == "running":
                # It has used its allowance, and not yet its budget.
                self._waiting.appendleft(index)
            else:
                tally = tally.model_copy(update={"state": "interrupted", "detail": "Its job ended before it began."})
        self._set(index, tally)

    def _glimpse(self, run: RunFolder, tally: Tally) -> Tally:
        """From the engine's own summary, since a long journal takes a while to add up."""
        try:
            summary = run.summary() if run.has_engine() else None
        except (OSError, BadInput):
            summary = None
        if summary is None:
            return tally
        going = summary.status if summary.status in ("running", "paused") else tally.state
        return tally.model_copy(
            update={
                "state": summary.outcome if summary.proof else going,
                "detail": summary.detail if going == "paused" else "",
                "cost_usd": summary.cost_usd,
                "active_seconds": summary.active_seconds,
                "iterations": summary.iteration,
                "helped": summary.helped,
            }
        )

    def _set(self, index: int, tally: Tally) -> None:
        if index not in self._active and self._is_needless(index):
            tally = cancelled(tally)
        before, self.tallies[index] = self.tallies[index], tally
        self.spent += tally.cost_usd - before.cost_usd
        if tally.state != before.state:
            self.changed(self.slots[index], tally)
        problem, attempts = index // self._manifest.attempts, self._manifest.attempts
        if tally.accepted and problem not in self.solved:
            self.solved.add(problem)
            for other in range(problem * attempts, (problem + 1) * attempts):
                if other not in self._active and self.tallies[other].state not in FINISHED:
                    self._set(other, self.tallies[other])
