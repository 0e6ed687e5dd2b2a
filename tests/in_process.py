"""Real engines in a thread of the test's own process. One run after another uses the same Leans."""

import asyncio
import threading
from contextlib import AsyncExitStack, contextmanager
from dataclasses import replace
from functools import cache
from unittest.mock import patch

from coprover.agent.client import launch
from coprover.agent.engine.assembly import Engine
from coprover.agent.workspace.session import Session

OF_LEAN = {"check_timeout", "scratch_timeout", "memory_limit_mb", "sandbox", "allow_read", "online_search"}
KEPT_SESSIONS = 2
open_session = Session.open
idle_sessions = []
running = {}


@cache
def event_loop():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def wait_for(coroutine):
    return asyncio.run_coroutine_threadsafe(coroutine, event_loop()).result()


async def borrow_session(lean, settings, challenge, task, trusted, working, stack):
    key = (lean.project.file.name, settings.model_dump(include=OF_LEAN), challenge, task, trusted)
    if entry := next((entry for entry in idle_sessions if entry[0] == key), None):
        idle_sessions.remove(entry)
    else:
        async with AsyncExitStack() as own:
            session = await open_session(lean, settings, challenge, task, trusted, working, own)
            await session.validator
            entry = key, session, own.pop_all()

    async def give_back():
        idle_sessions.append(entry)
        await close_sessions(keep=KEPT_SESSIONS)

    stack.push_async_callback(give_back)
    return replace(entry[1], lean=lean)


async def close_sessions(keep=0):
    while len(idle_sessions) > keep:
        await idle_sessions.pop(0)[2].aclose()


async def start(run, orders):
    async with AsyncExitStack() as stack:
        stack.enter_context(run.own())
        engine = await Engine.open(orders, lambda _: None, stack)
        owned = stack.pop_all()

    async def work():
        async with owned:
            await engine.run(mend=lambda _: None)

    running[run.path] = engine, asyncio.create_task(work())


def spawn(nursery, run, orders, progress, call_off):
    run.log.touch()
    with patch.object(Session, "open", borrow_session):
        wait_for(start(run, orders))


@contextmanager
def engines_here():
    with patch.object(launch, "spawn", spawn):
        yield


def end(run, abruptly):
    """As after SIGKILL, nothing more is recorded if it ends `abruptly`."""
    engine, task = running[run.path]
    event_loop().call_soon_threadsafe(*([task.cancel] if abruptly else [engine.driver.stop, "The test is over."]))
