"""The engine's process. `launch` starts it, gives it its orders and waits until it is ready."""

import asyncio
import os
import signal
import sys
import traceback
from contextlib import AsyncExitStack, suppress

from coprover.agent.attempt import Attempt
from coprover.agent.calls import Models
from coprover.agent.engine import startup
from coprover.agent.engine.commands import Commands
from coprover.agent.engine.driver import Driver
from coprover.agent.engine.saving import Copies
from coprover.agent.engine.server import EXPECTED_VIEWER, Server
from coprover.agent.journal import events
from coprover.agent.launch import Orders, Report
from coprover.agent.runs import RunFolder
from coprover.agent.workbench import Workbench
from coprover.agent.working_file import WorkingFile
from coprover.lean.errors import CoproverError

VIEWER_PATIENCE_SECONDS = 30
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


def report(line: Report) -> bool:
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
        report(Report(text=text))

    async with AsyncExitStack() as stack:
        stack.enter_context(folder.own())
        if orders.plan:
            run, session = await startup.begin(folder, orders.plan, progress, stack)
        else:
            run, session = await startup.revive(folder, folder.load(), orders.changes, progress, stack)
        run.record(events.EngineStarted(sandbox=session.lean.sandbox.name, pid=os.getpid()))
        file, models = WorkingFile(run, session.checker), Models(run)
        stack.push_async_callback(file.stop_checking)
        stack.push_async_callback(models.close)
        if not orders.plan:
            file.retry()
        if orders.paused:
            run.record(events.Paused(reason="person"))
        if orders.attended:
            run.attendants.add(EXPECTED_VIEWER)
            loop.call_later(VIEWER_PATIENCE_SECONDS, run.attendants.discard, EXPECTED_VIEWER)

        bench = Workbench(run, session, file)
        driver, copies = Driver(Attempt(bench, models)), Copies(bench)
        stack.push_async_callback(copies.close)
        await stack.enter_async_context(Server(bench, Commands(bench, driver, copies)).serving())
        loop.remove_reader(sys.stdin)
        for number in STOP_SIGNALS:
            loop.add_signal_handler(number, driver.stop, f"The engine was sent {number.name}.")
        if not report(Report(ready=True)):
            return

        if run.state.settings.model != "tactics" and "lean_leanexplore" in run.state.settings.offered_tools:
            bench.start_indexing()
        try:
            await driver.drive()
        except Exception as fault:  # noqa: BLE001 (viewers must learn that the run is over, whatever the fault)
            traceback.print_exc()
            detail = f"coprover failed ({fault!r}); {folder.log} has the details. The run can be resumed."
            run.record(events.Ended(outcome="error", detail=detail))


def main() -> None:
    orders = Orders.model_validate_json(sys.stdin.buffer.readline())
    os.chdir(orders.run)
    try:
        asyncio.run(serve(orders))
    except CoproverError as error:
        report(Report(text=str(error), exit_status=error.exit_status))
    except asyncio.CancelledError:
        report(Report(text="The start was called off.", exit_status=3))
