"""A run of days in minutes: what the harness adds to a turn, and whether that stays level.

python -m benchmarks.long_run [--iterations 1100] [--lines 7000] [--edit-every 500]

A scripted model drives a real engine and real Lean. Every so many turns it edits the last proof; in the others it views
the file or asks for a goal. The harness's share is the engine's CPU a turn, less the bare SDK's for those requests.
"""

import argparse
import asyncio
import statistics
import tempfile
import time
from pathlib import Path

import openai
import psutil

from benchmarks.inputs import own_file
from coprover.agent.run import protocol
from tests.runs import edit, engine
from tests.scripted import ScriptedServer, call, say, think

TURNS, PARTS = 50, 10


class Script:
    def __init__(self, lines: int, edit_every: int) -> None:
        self.last_line, self.edit_every, self.steps, self.bodies = lines, edit_every, 0, []

    def __call__(self, request):
        if not request.tools:
            return say(f"Notes {request.number}. " + "The witness has to leave the remainder three. " * 30)
        if len(self.bodies) < TURNS:
            self.bodies.append(request.body)
        thought = think(f"Turn {request.number}. " + "Perhaps seven times n plus three. " * 10)
        if request.number % self.edit_every == 0:
            self.steps += 1
            return thought + edit(f"-- step {self.steps - 1}\n", f"-- step {self.steps}\n")
        if request.turn % 5 == 1:
            return thought + call("lean_goal", line=self.last_line, column=3)
        return thought + call("view_working_file", offset=request.number % self.last_line + 1, limit=10)


async def bare_sdk_seconds(bodies: list[dict]) -> float:
    """CPU time a request, for this thread alone, since the server's threads are in the same process."""
    with ScriptedServer(lambda _: think("Perhaps. " * 40) + call("view_working_file"), keep_requests=False) as server:
        async with openai.AsyncOpenAI(base_url=server.url(), api_key="none") as client:
            for _ in range(2):
                began = time.thread_time()
                for body in bodies:
                    # As `extra_body`, the request skips the SDK's slow walk over its parameters, as it does in a run.
                    stream = await client.chat.completions.create(model="", messages=[], stream=True, extra_body=body)
                    [chunk async for chunk in stream]
    return (time.thread_time() - began) / len(bodies)


def private_megabytes(processes: list[psutil.Process]) -> float:
    return sum((memory := process.memory_info()).rss - memory.shared for process in processes) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iterations", type=int, default=1100)
    parser.add_argument("--lines", type=int, default=7000)
    parser.add_argument("--edit-every", type=int, default=500)
    arguments = parser.parse_args()
    text = own_file(arguments.lines)
    script, each = Script(text.count("\n"), arguments.edit_every), arguments.iterations // PARTS
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedServer(script, keep_requests=False) as server,
        engine(Path(folder), text, server, paused=True) as run,
    ):
        process, costs = psutil.Process(run.state.steering.engine.pid), []
        run.send(protocol.Continue())
        print("turns  engine CPU ms/turn  wall ms/turn  engine MB  Lean MB  journal bytes/turn")
        for part in range(1, PARTS + 1):
            turns, cpu, wall = server.request_count, sum(process.cpu_times()[:2]), time.perf_counter()
            size = run.run.journal.stat().st_size
            server.wait_for_request(part * each * (TURNS + 1), timeout=7200)
            turns = server.request_count - turns
            costs.append((sum(process.cpu_times()[:2]) - cpu) / turns)
            print(
                f"{server.request_count:>5}{costs[-1] * 1e3:>20.1f}{(time.perf_counter() - wall) / turns * 1e3:>14.1f}"
                f"{private_megabytes([process]):>11.0f}{private_megabytes(process.children(recursive=True)):>9.0f}"
                f"{(run.run.journal.stat().st_size - size) / turns:>20.0f}",
                flush=True,
            )
        run.kill()
        began = time.perf_counter()
        run.resume()
        print(f"After kill -9, the engine takes commands again in {time.perf_counter() - began:.2f} s.")
    sdk = asyncio.run(bare_sdk_seconds(script.bodies))
    print(f"The bare SDK: {sdk * 1e3:.1f} ms a request. The harness: {(statistics.median(costs) - sdk) * 1e3:.1f} ms.")


if __name__ == "__main__":
    main()
