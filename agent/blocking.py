"""Waiting for a coroutine from code that is not one."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


def block_on(work: Coroutine[Any, Any, T], on_interrupt: Callable[[], object] = lambda: None) -> T:
    """In a thread of its own, since a notebook's thread already has an event loop."""
    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(asyncio.run, work).result()
        except BaseException:
            on_interrupt()
            raise
