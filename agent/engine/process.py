"""The engine's process. `launch` starts it, gives it its orders and waits until it is ready."""

import asyncio
import os
import signal
import sys
from contextlib import AsyncExitStack, closing, suppress

from coprover.agent.engine.assembly import Engine
from coprover.agent.engine.custody import Custody
from coprover.agent.run.folder import RunFolder
from coprover.agent.run.orders import Orders, StartupLine
from coprover.lean.errors import CoproverError

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


def report(line: StartupLine) -> bool:
    """Tells the launcher. False if it has gone."""
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), line.model_dump_json().encode() + b"\n")
        return True
    return False


async def serve(orders: Orders) -> None:
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task
    # Until the engine is ready, a signal or a launcher that has gone calls the start off.
    loop.add_reader(sys.stdin, lambda: loop.remove_reader(sys.stdin) and task.cancel())
    for number in STOP_SIGNALS:
        loop.add_signal_handler(number, task.cancel)

    def progress(text: str) -> None:
        report(StartupLine(text=text))

    async with AsyncExitStack() as stack:
        custody = stack.enter_context(closing(Custody(RunFolder(orders.run))))
        engine = await Engine.open(orders, progress, stack)
        loop.remove_reader(sys.stdin)
        if report(StartupLine(ready=True)) and engine:
            for number in STOP_SIGNALS:
                loop.add_signal_handler(number, engine.driver.stop, f"The engine was sent {number.name}.")
            # Nobody reads the launcher's pipe any more, and a plug-in may print.
            os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
            await engine.run(custody.mend)


def main() -> None:
    orders = Orders.model_validate_json(sys.stdin.buffer.readline())
    os.chdir(orders.run)
    try:
        asyncio.run(serve(orders))
    except CoproverError as error:
        report(StartupLine(text=str(error), exit_status=error.exit_status))
    except asyncio.CancelledError:
        report(StartupLine(text="The start was called off.", exit_status=3))
