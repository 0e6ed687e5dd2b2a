"""Whether time and memory grow in proportion, from a large real input to ten times that.

python -m benchmarks.limits [file] [reply] [hints] [messages]
"""

import asyncio
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from coprover.agent.client.remote import Remote
from coprover.agent.run import protocol
from tests.runs import DOUBLE, Engine, engine
from tests.scripted import Gate, ScriptedServer, call, think

Figures = dict[str, float]
NEVER = call("view_working_file").held(Gate())
LINES, REPLY_CHARACTERS, MESSAGES = 7_000, 40_000, 1_000
PROOF = "theorem t{n} (a : Nat) (h : a = {n}) : a = {n} := by\n" + "  -- step {n} of the proof\n" * 17 + "  exact h\n\n"


@contextmanager
def timing(figures: Figures, name: str) -> Iterator[None]:
    began = time.perf_counter()
    yield
    figures[f"{name} (s)"] = time.perf_counter() - began


def memory(run: Engine) -> Figures:
    return {"the engine's memory (MB)": psutil.Process(run.state.steering.engine.pid).memory_full_info().uss / 1e6}


def file(folder: Path, scale: int) -> Figures:
    """7,000 lines, with proofs that cost Lean little, so that coprover's own share shows.

    Each step is timed to the next request.
    """
    text, figures = "".join(PROOF.format(n=n) for n in range(scale * LINES // 20)) + DOUBLE, {}
    gates = [Gate() for _ in range(4)]
    steps = {
        "an edit that does not match": call("edit_working_file", old_string="exact g\n\ntheorem t7", new_string=""),
        "an edit at the end": call("edit_working_file", old_string="sorry", new_string="skip\n  sorry"),
        "the outline": call("lean_file_outline"),
        "a save that changes every proof": call("view_working_file"),
    }
    script = [*(step.held(gate) for step, gate in zip(steps.values(), gates, strict=True)), NEVER]
    began = time.perf_counter()
    with (
        ScriptedServer(script) as server,
        engine(folder, text, server) as run,
    ):
        server.wait_for_request(1)
        figures["start, to the first request (s)"] = time.perf_counter() - began
        for number, name in enumerate(steps):
            base = run.state.file.text
            with timing(figures, name):
                if name.startswith("a save"):
                    run.send(protocol.Save(base=base, text=base.replace("-- step", "-- part")))
                gates[number].release()
                server.wait_for_request(number + 2)
        return figures | memory(run)


def reply(folder: Path, scale: int) -> Figures:
    """40,000 characters, streamed eight at a time."""
    gate, figures = Gate(), {}
    long = (think("Hm, so. " * (scale * REPLY_CHARACTERS // 8)) + call("view_working_file")).slowly(1e-9).held(gate)
    with (
        ScriptedServer([long, NEVER]) as server,
        engine(folder, DOUBLE, server) as run,
    ):
        server.wait_for_request(1)
        with timing(figures, "to the next request"):
            gate.release()
            server.wait_for_request(2)
        return figures | memory(run)


def hints(folder: Path, scale: int) -> Figures:
    """20 hints of the longest kind."""
    figures = {}
    with (
        ScriptedServer([NEVER]) as server,
        engine(folder, DOUBLE, server, paused=True) as run,
    ):
        with timing(figures, "giving them"):
            for _ in range(scale * protocol.MAX_HINTS // 10):
                run.send(protocol.GiveHint(text="ω" * protocol.MAX_HINT_CHARACTERS))
        run.send(protocol.Continue())
        server.wait_for_request(1)
        return figures | memory(run)


def messages(folder: Path, scale: int) -> Figures:
    """1,000 commands on one connection, as fast as they are acknowledged. Each is synced to the disk."""
    figures = {}

    async def flood(run: Engine) -> None:
        async with Remote(run.run) as remote:
            number = await remote.send(protocol.GiveHint(text="omega"))
            for count in range(scale * MESSAGES):
                await remote.send(protocol.ChangeHint(id=number, text=f"omega {count}"))

    with engine(folder, paused=True) as run:
        with timing(figures, "sending them"):
            asyncio.run(flood(run))
        return figures | memory(run)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (file, reply, hints, messages)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as usual, tempfile.TemporaryDirectory() as tenfold:
            small, large = parts[name](Path(usual), 1), parts[name](Path(tenfold), 10)
        print(f"{name}: {parts[name].__doc__.splitlines()[0]}")
        for measure, value in small.items():
            print(f"  {measure:40}{value:9.3f}{large[measure]:9.3f}{large[measure] / value:7.1f}x", flush=True)
