"""Ending background work."""

import asyncio
from typing import Any


async def call_off(task: "asyncio.Future[Any] | None") -> None:
    """Cancels it and waits until it has ended. Whatever it came to is dropped."""
    if task:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
