"""The engine's process. `launch` starts it, gives it its orders and waits until it is ready."""

import asyncio
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack, closing, suppress
from functools import partial
from typing import Any, TypeVar

from coprover.agent.engine import startup
from coprover.agent.engine.commands import Commands
from coprover.agent.engine.custody import Custody
from coprover.agent.engine.driver import Driver
from coprover.agent.engine.saves import Copies
from coprover.agent.engine.server import EXPECTED_VIEWER, Server, clear_socket
from coprover.agent.journal import events
from coprover.agent.loops.catalog import Catalog
from coprover.agent.loops.model_calls import Models
from coprover.agent.loops.moves import Moves
from coprover.agent.run.folder import RunFolder
from coprover.agent.run.orders import Orders, StartupLine
from coprover.agent.workspace.workbench import Workbench
from coprover.agent.workspace.working_file import WorkingFile
from coprover.lean.errors import CoproverError

VIEWER_PATIENCE_SECONDS = 30
LOOK_SECONDS = 0.2
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)

T = TypeVar("T")


def report(line: StartupLine) -> bool:
    """False if the launcher has gone."""
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), line.model_dump_json().encode() + b"\n")
        return True
    return False


async def serve(orders: Orders) -> None:
    loop, task, folder = asyncio.get_running_loop(), asyncio.current_task(), RunFolder(orders.run)
    assert task
    # Until the engine is ready, a signal or a launcher that has gone calls the start off.
    loop.add_reader(sys.stdin, lambda: loop.remove_reader(sys.stdin) and task.cancel())
    for number in STOP_SIGNALS:
        loop.add_signal_handler(number, task.cancel)

    def progress(text: str) -> None:
        report(StartupLine(text=text))

    async with AsyncExitStack() as stack:
        custody = stack.enter_context(closing(Custody(folder)))
        clear_socket(folder)
        if orders.plan:
            run, session = await startup.begin(folder, orders.plan, progress, stack)
        else:
            state = folder.load(near=orders.near)
            reviving = startup.revive(folder, state, orders.changes, progress, stack)
            if not (revived := await _unless_stopped(reviving, lambda: folder.why_to_stop(orders.asked_at))):
                startup.stop_unstarted(folder, state, folder.why_to_stop(orders.asked_at) or "", stack)
                report(StartupLine(ready=True))
                return
            run, session = revived
        catalog = Catalog.of(run.state.settings)
        plugins = tuple(catalog.toolbox.plugins)
        run.record(events.EngineStarted(sandbox=session.lean.sandbox.name, pid=os.getpid(), plugins=plugins))
        file, models = WorkingFile(run, session.checker), Models(run)
        stack.push_async_callback(file.stop_checking)
        stack.push_async_callback(models.close)
        if not (orders.plan and run.state.file.answered):
            file.resume()
        if orders.paused:
            run.record(events.Paused(reason="person"))
        if orders.attended:
            run.attendants.add(EXPECTED_VIEWER)
            loop.call_later(VIEWER_PATIENCE_SECONDS, run.attendants.discard, EXPECTED_VIEWER)

        bench = Workbench(run, session, file)
        driver = Driver(
            Moves(bench, models, catalog.toolbox),
            catalog.loops,
            partial(startup.with_new_validator, state=run.state, stack=stack),
        )
        copies = Copies(bench)
        stack.push_async_callback(copies.close)
        server = Server(bench, Commands(bench, driver, copies, catalog), catalog.toolbox)
        await stack.enter_async_context(server.serving())

        def look_around() -> None:
            run.note_time(time.time())
            if trouble := custody.mend(run):
                driver.stop(trouble, "error")
            elif (why := run.folder.why_to_stop(orders.asked_at)) is not None:
                driver.stop(why)

        stack.callback(asyncio.create_task(_keep_watch(look_around, server)).cancel)
        loop.remove_reader(sys.stdin)
        for number in STOP_SIGNALS:
            loop.add_signal_handler(number, driver.stop, f"The engine was sent {number.name}.")
        if not report(StartupLine(ready=True)):
            return
        # Nobody reads the launcher's pipe any more, and a plug-in may print.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

        if run.state.settings.model != "tactics" and "lean_leanexplore" in run.state.settings.tools:
            bench.start_indexing()
        try:
            await driver.drive(look_around)
        except Exception as fault:  # noqa: BLE001 (viewers must learn that the run is over, whatever the fault)
            traceback.print_exc()
            detail = f"coprover failed ({fault!r}); {run.folder.log} has the details. The run can be resumed."
            run.record(events.Ended(outcome="error", detail=detail))


async def _unless_stopped(work: Coroutine[Any, Any, T], why_to_stop: Callable[[], str | None]) -> T | None:
    working = asyncio.create_task(work)
    try:
        while not working.done() and why_to_stop() is None:
            await asyncio.wait([working], timeout=LOOK_SECONDS)
    finally:
        working.cancel()
        await asyncio.wait([working])
    return None if working.cancelled() else working.result()


async def _keep_watch(look_around: Callable[[], None], server: Server) -> None:
    while True:
        await asyncio.sleep(LOOK_SECONDS)
        # Whatever is missing is looked for again in a moment.
        with suppress(OSError):
            look_around()
            await server.listen()


def main() -> None:
    orders = Orders.model_validate_json(sys.stdin.buffer.readline())
    os.chdir(orders.run)
    try:
        asyncio.run(serve(orders))
    except CoproverError as error:
        report(StartupLine(text=str(error), exit_status=error.exit_status))
    except asyncio.CancelledError:
        report(StartupLine(text="The start was called off.", exit_status=3))
