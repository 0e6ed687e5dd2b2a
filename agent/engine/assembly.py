"""An engine's parts, put together in the present event loop."""

import asyncio
import os
import time
import traceback
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any, Self, TypeVar

from coprover.agent.engine import startup
from coprover.agent.engine.commands import Commands
from coprover.agent.engine.driver import Driver
from coprover.agent.engine.saves import Copies
from coprover.agent.engine.server import EXPECTED_VIEWER, Server, clear_socket
from coprover.agent.journal import events
from coprover.agent.loops.model_calls import Models
from coprover.agent.loops.moves import Moves
from coprover.agent.loops.registry import Registry
from coprover.agent.run.folder import RunFolder
from coprover.agent.run.orders import Orders, Progress
from coprover.agent.run.run import Run
from coprover.agent.workspace.session import Session
from coprover.agent.workspace.workbench import Workbench
from coprover.agent.workspace.working_file import WorkingFile

VIEWER_PATIENCE_SECONDS = 30
LOOK_SECONDS = 0.2

T = TypeVar("T")


class Engine:
    """What drives one run and answers its viewers. All that it opens is closed with `stack`."""

    def __init__(self, run: Run, session: Session, orders: Orders, stack: AsyncExitStack) -> None:
        registry = Registry.of(run.state.settings)
        plugins = tuple(registry.toolbox.plugins)
        run.record(events.EngineStarted(sandbox=session.lean.sandbox.name, pid=os.getpid(), plugins=plugins))
        file, models = WorkingFile(run, session.checker), Models(run)
        stack.push_async_callback(file.stop_checking)
        stack.push_async_callback(models.close)
        if not (orders.plan and run.state.file.settled):
            file.resume()
        if orders.paused:
            run.record(events.Paused(reason="person"))
        if orders.attended:
            run.attendants.add(EXPECTED_VIEWER)
            asyncio.get_running_loop().call_later(VIEWER_PATIENCE_SECONDS, run.attendants.discard, EXPECTED_VIEWER)

        self._run, self._asked_at = run, orders.asked_at
        self._bench = bench = Workbench(run, session, file)
        revalidate = partial(startup.with_new_validator, state=run.state, stack=stack)
        self.driver = Driver(
            Moves(bench, models, registry.toolbox), registry.loops, revalidate, is_resumed=not orders.plan
        )
        stack.push_async_callback(self.driver.follower.close)
        copies = Copies(bench)
        stack.push_async_callback(copies.close)
        self._server = Server(bench, Commands(bench, self.driver, copies, registry), registry.toolbox)

    @classmethod
    async def open(cls, orders: Orders, progress: Progress, stack: AsyncExitStack) -> Self | None:
        """An engine that viewers can reach, for a run whose lock the caller holds. None if it was stopped meanwhile."""
        folder = RunFolder(orders.run)
        clear_socket(folder)
        if orders.plan:
            started = await startup.begin(folder, orders.plan, progress, stack)
        else:
            state, why_to_stop = folder.load(near=orders.near), partial(folder.why_to_stop, orders.asked_at)
            revived = await _unless_stopped(startup.revive(folder, state, orders.changes, progress, stack), why_to_stop)
            if not revived:
                startup.stop_unstarted(folder, state, why_to_stop() or "", stack)
                return None
            started = revived
        engine = cls(*started, orders, stack)
        await stack.enter_async_context(engine._server.serving())
        return engine

    async def run(self, mend: Callable[[Run], str | None]) -> None:
        """Returns when the run has ended. `mend` looks after its folder, and says why it must end if it must."""
        run = self._run

        def look_around() -> None:
            run.note_time(time.time())
            if trouble := mend(run):
                self.driver.stop(trouble, "error")
            elif (why := run.folder.why_to_stop(self._asked_at)) is not None:
                self.driver.stop(why)

        if run.state.settings.model != "tactics" and "lean_leanexplore" in run.state.settings.tools:
            self._bench.start_indexing()
        watching = asyncio.create_task(self._keep_watch(look_around))
        try:
            await self.driver.drive(look_around)
        except Exception as fault:  # noqa: BLE001 (viewers must learn that the run is over, whatever the fault)
            traceback.print_exc()
            detail = f"coprover failed ({fault!r}); {run.folder.log} has the details. The run can be resumed."
            run.record(events.Ended(outcome="error", detail=detail))
        finally:
            watching.cancel()

    async def _keep_watch(self, look_around: Callable[[], None]) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            # Whatever is missing is looked for again in a moment.
            with suppress(OSError):
                look_around()
                await self._server.listen()


async def _unless_stopped(work: Coroutine[Any, Any, T], why_to_stop: Callable[[], str | None]) -> T | None:
    working = asyncio.create_task(work)
    try:
        while not working.done() and why_to_stop() is None:
            await asyncio.wait([working], timeout=LOOK_SECONDS)
    finally:
        working.cancel()
        await asyncio.wait([working])
    return None if working.cancelled() else working.result()
