"""Real engines for tests, started and steered as the commands do it."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import psutil

from coprover.agent.client import launch
from coprover.agent.client.remote import send
from coprover.agent.journal.reader import read_events
from coprover.agent.run import protocol
from coprover.agent.run.orders import Plan
from coprover.agent.settings.settings import Settings
from tests import in_process
from tests.scripted import call

PATIENCE_SECONDS = 120
DOUBLE = "theorem double_ge (n : Nat) : n ≤ n + n := by\n  sorry\n"
INDEXED = ("Init", "Std.Data.HashMap.Lemmas", "Std.Data.TreeMap.Lemmas")
"""All of Lean's library would take minutes to index."""
SCRIPTED_ASSIST = "all,-autosubmit"
"""Most scripts go on after the edit that finishes their proof."""
COMMAND = str(Path(sys.executable).with_name("coprover"))


def edit(old, new, **more):
    return call("edit_working_file", old_string=old, new_string=new, **more)


def submit(reasoning="Done.", **more):
    return call("submit_working_file", reasoning=reasoning, **more)


def asker(run):
    def ask(name, failed=False, **arguments):
        result = run.send(protocol.TryTool(name=name, arguments=json.dumps(arguments)))
        assert result.failed == failed, result.text
        return result.text

    return ask


def coprover(*arguments, cwd, environment=None, **more):
    """The installed command, run to its end without a terminal."""
    return subprocess.run(
        [COMMAND, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (environment or {}),
        capture_output=True,
        encoding="utf-8",
        timeout=240,
        **{"input": ""} | more,
    )


def eventually(condition, what="the condition"):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{what} never held"
        time.sleep(0.02)
    return value


def descendants(pid):
    """With their command lines. Those that end meanwhile are left out."""
    found = {}
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            found[process] = process.cmdline()
    return {process: words for process, words in found.items() if words}


class Engine:
    """Blocks in every method, so a coroutine calls it through `asyncio.to_thread`."""

    def __init__(self, run, place=nullcontext):
        self.run, self.place = run, place

    @property
    def state(self):
        return self.run.load()

    def events(self, kind=object):
        return [event for _, _, event in read_events(self.run.journal) if isinstance(event, kind)]

    def send(self, request):
        return asyncio.run(send(self.run, request))

    def until(self, condition):
        """The first state seen that meets the condition."""

        def look():
            running, state = self.run.has_engine(), self.state
            if condition(state):
                return state
            assert running, f"the engine is gone: {state.ended}\n{self.run.log.read_text()}"
            return None

        return eventually(look)

    def finish(self):
        """Waits for the engine to end by itself."""
        eventually(lambda: not self.run.has_engine(), "the engine's end")
        assert self.run.log.read_text() == ""
        return self.state

    def kill(self, number=signal.SIGKILL):
        if self.run.has_engine():
            if (pid := self.state.steering.engine.pid) == os.getpid():
                in_process.end(self.run, abruptly=number == signal.SIGKILL)
            else:
                with suppress(ProcessLookupError):
                    os.kill(pid, number)
        eventually(lambda: not self.run.has_engine(), "the engine's end")

    def resume(self, attended=False, paused=False, **changes):
        with self.place():
            launch.resume(self.run, changes, attended=attended, paused=paused)


@contextmanager
def engine(
    folder,
    text=DOUBLE,
    server=None,
    *,
    dialect="compatible",
    select=(),
    attended=False,
    paused=False,
    apart=False,
    **settings,
):
    """A run on `folder / "Main.lean"`, or on `text` if that is a path, with `tactics` unless a server is given.

    The engine has a process and Leans of its own if it is `apart`, or is given a path.
    """
    place = nullcontext if apart or isinstance(text, Path) else in_process.engines_here
    file = text if isinstance(text, Path) else folder / "Main.lean"
    if file is not text:
        file.write_text(text, encoding="utf-8", newline="")
    if server:
        # The search tools would set the indexer going.
        model = {"model": server.choice(dialect).name, "base_url": server.url(dialect), "tools": "scratch,server"}
        settings = model | {"assist": SCRIPTED_ASSIST} | settings
    # The Leans that runs in this process share must not be given another challenge.
    settings = {"follow": place is nullcontext} | settings
    chosen = Settings().changed({"runs_dir": folder / ".coprover", "index_modules": INDEXED, **settings})
    with place():
        plan = Plan(file=file, select=select, settings=chosen)
        started = Engine(launch.start(plan, attended=attended, paused=paused), place)
    try:
        yield started
    finally:
        started.kill(signal.SIGTERM)
