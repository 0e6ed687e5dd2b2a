"""How batches and reports scale.

python -m benchmarks.batch [listing] [report] [throughput]
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

from coprover.agent.journal import events
from coprover.agent.journal.reader import read_events
from coprover.agent.scheduling.folder import Batch
from coprover.lean.process.usage import Family
from tests.agent.scheduling.made import ended, made_batch, proved, reply
from tests.projects import write
from tests.runs import COMMAND, coprover, edit, submit
from tests.scripted import Request, ScriptedServer, Step

SIZES = (2_500, 10_000)
REPLIES_IN_A_JOURNAL = 20
ATTEMPTS, TURNS, REPLY_SECONDS = 16, 40, 5
PROBLEM = """abbrev p{n}_solution : Nat := sorry
-- {n}
/-- Find the number that is {n}. -/
theorem p{n} : p{n}_solution = {n} := sorry
"""


def timed(*arguments: object, cwd: Path) -> tuple[float, dict]:
    started = time.perf_counter()
    done = coprover(*arguments, "--json", cwd=cwd)
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - started, json.loads(done.stdout)


def show_growth(what: str, seconds: list[float]) -> None:
    times = ", ".join(f"{size:,} in {taken:.1f} s" for size, taken in zip(SIZES, seconds, strict=True))
    print(f"{what}: {times}; {seconds[1] / seconds[0]:.1f} times as long for {SIZES[1] // SIZES[0]} times as many")


def listing(folder: Path) -> None:
    seconds = []
    for size in SIZES:
        problems = write(folder / str(size), {f"{n // 100}/P{n}.lean": PROBLEM.format(n=n) for n in range(size)})
        taken, plan = timed("batch", problems, "--dry-run", "--model", "tactics", cwd=folder)
        assert len(plan["problems"]) == size
        seconds.append(taken)
    show_growth("listing problems", seconds)


def report(folder: Path) -> None:
    chance, cold, kept, with_files = random.Random(0), [], [], []

    def attempt() -> list[events.Event]:
        replies = reply(chance.uniform(0.001, 0.5)) * REPLIES_IN_A_JOURNAL
        return replies + (proved(at=chance.uniform(1, 9000)) if chance.random() < 0.6 else ended())

    for size in SIZES:
        batch = made_batch(folder / f"batch{size}", {f"P{n}": [attempt()] for n in range(size)}).path
        for seconds, more in ((cold, ()), (kept, ()), (with_files, ("--html", "r.html", "--csv", "r.csv"))):
            taken, figures = timed("report", batch, *more, cwd=folder)
            assert figures["batches"][0]["problems"] == size
            seconds.append(taken)
    show_growth("reporting on attempts, as a batch leaves them", kept)
    show_growth("the same with HTML and CSV", with_files)
    show_growth(f"the same from journals alone, of {REPLIES_IN_A_JOURNAL} replies each", cold)


def next_step(request: Request) -> Step:
    """Every reply is an edit, which Lean checks."""
    turn = len(request.results) + 1
    step = edit("sorry", f"have h{turn} : {turn} ≤ n + {turn} := by omega\n  sorry")
    return (step if turn < TURNS else edit("sorry", "omega") + submit()).after(REPLY_SECONDS)


def memory_of(engine: int) -> Counter[str]:
    """Private bytes. Each Lean has a session of its own."""
    used = Counter({"engine": psutil.Process(engine).memory_full_info().uss})
    used["Lean"] = sum(Family(child.pid).private_bytes() for child in psutil.Process(engine).children())
    return used


def throughput(folder: Path) -> None:
    write(folder, {f"set/P{n}.lean": f"theorem p{n} (n : Nat) : n ≤ n + {n} := by\n  sorry\n" for n in range(ATTEMPTS)})
    with ScriptedServer(next_step, keep_requests=False) as server:
        command = [COMMAND, "batch", "set", "--out", "b", "--jobs", str(ATTEMPTS), "--tools", "scratch,server"]
        started, memory = time.perf_counter(), []
        with subprocess.Popen([*command, "--json", *server.flags()], cwd=folder, stdout=subprocess.DEVNULL) as batch:
            server.wait_for_request(ATTEMPTS * TURNS * 3 // 4, timeout=10 * TURNS * REPLY_SECONDS)
            runs = [slot.run for slot in Batch.load(folder / "b").slots()]
            for run in runs:
                with suppress(psutil.Error):
                    memory.append(memory_of(run.load().steering.engine.pid))
        taken = time.perf_counter() - started
    assert (batch.returncode, server.request_count) == (0, ATTEMPTS * TURNS)
    replies = [[e.at for _, _, e in read_events(run.journal) if isinstance(e, events.Replied)] for run in runs]
    steady = ATTEMPTS * (TURNS - 1) * REPLY_SECONDS / sum(times[-1] - times[0] for times in replies)
    print(f"{ATTEMPTS} attempts of {TURNS} edits at {REPLY_SECONDS} s a reply, on {psutil.cpu_count()} cores:")
    print(f"  {taken:.0f} s, {TURNS * REPLY_SECONDS / taken:.0%} of the ideal throughput; {steady:.0%} once started")
    sizes = ", ".join(f"{part} {median(used[part] for used in memory) / 2**20:.0f} MB" for part in ("engine", "Lean"))
    print(f"  private memory of an attempt, median: {sizes}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (listing, report, throughput)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
