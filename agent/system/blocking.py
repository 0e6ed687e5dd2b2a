"""Calling between coroutines and code that blocks."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


def block_on(work: Coroutine[Any, Any, T], on_interrupt: Callable[[], object] = lambda: None) -> T:
    """Runs a coroutine in a thread of its own, since a notebook's thread already has an event loop."""
    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(asyncio.run, work).result()
        except BaseException:
            on_interrupt()
            raise


async def in_thread(work: Callable[[], T]) -> T:
    """The result of blocking work. Unlike with `asyncio.to_thread`, the program's exit does not wait for it."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:  # noqa: BLE001 - it is raised again where the work is awaited
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)
