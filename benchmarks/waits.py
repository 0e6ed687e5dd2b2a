"""Every wait of a run, as a multiple of one cold compile of its file.

python -m benchmarks.waits [--mathlib PROJECT] [--no-peer] [NAME ...]

The commands are the installed ones, and the model is scripted. PROJECT is any built project that depends on Mathlib.
The first request and the first answer after `resume` are timed from the command's start. The verdict is timed once
Lean is idle, as it is after a model has thought for a while. Jumps are proof edits at random places, half a second
apart, and the peer of each is the quicker of leanclient and the cold compile.
"""

import argparse
import os
import queue
import random
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import psutil

from benchmarks.edits import TARGET, theorem_near
from benchmarks.inputs import mathlib_file, own_file
from coprover.agent.journal import events
from coprover.agent.run.folder import find_run
from coprover.lean.project.toolchain import find_toolchain
from tests.runs import COMMAND, Engine, edit, submit
from tests.scripted import ScriptedServer

JUMPS, GAP_SECONDS = 10, 0.5
LIBRARY_FILES = ("Array/Extract", "BitVec/Bitblast", "List/Lemmas", "List/Find", "Int/DivMod/Lemmas")
PROVE = edit("n + 0 = n := by\n  sorry", "n + 0 = n := by\n  rfl")


def inputs(sources: Path, with_mathlib: bool) -> dict[str, str]:
    if with_mathlib:
        return {"one theorem": mathlib_file(0) + TARGET, "180 theorems": mathlib_file(180) + TARGET}
    theirs = {name: (sources / f"Init/Data/{name}.lean").read_text() + TARGET for name in LIBRARY_FILES}
    return theirs | {"generated": own_file(1000).rpartition("theorem goal")[0] + TARGET}


def jumps(text: str) -> Iterator[tuple[str, str]]:
    """Each is taken back in the end, so that the patch is the target's alone."""
    rng = random.Random(len(text))
    heads = list(dict.fromkeys(theorem_near(text, rng.random()) for _ in range(JUMPS)))
    yield from ((head, f"{head}skip\n{margin}") for head, margin in heads)
    yield from ((f"{head}skip\n{margin}", head) for head, margin in rng.sample(heads, len(heads)))


def timed(*command: object, cwd: Path) -> float:
    began = time.perf_counter()
    subprocess.run(list(map(str, command)), cwd=cwd, check=True, capture_output=True, stdin=subprocess.DEVNULL)
    return time.perf_counter() - began


def until_idle(pid: int) -> None:
    def spent() -> float:
        with suppress(psutil.Error):
            return sum(sum(each.cpu_times()[:2]) for each in psutil.Process(pid).children(recursive=True))
        return 0

    before = -1.0
    while abs((now := spent()) - before) > 0.05:
        before = now
        time.sleep(1)


def ours(file: Path, root: Path, edits: list[tuple[str, str]]) -> tuple[dict[str, float], list[float]]:
    replies, times = queue.Queue(), {}
    with ScriptedServer(lambda _: replies.get(), keep_requests=False) as server, tempfile.TemporaryDirectory() as runs:

        def turn(reply: object) -> None:
            number = server.request_count
            replies.put(reply)
            server.wait_for_request(number + 1, timeout=900)

        def start(*words: object) -> Engine:
            number = server.request_count
            timed(COMMAND, *words, "--detach", "--runs-dir", runs, cwd=root)
            server.wait_for_request(number + 1, timeout=900)
            return Engine(find_run(Path(runs), "last"))

        # The verdict is timed on its own.
        apart = "--assist", "all,-autosubmit"
        began = time.perf_counter()
        run = start("prove", file, *server.flags(), "--tools", "scratch,server", "--turns", 1000, *apart)
        times["first request"] = time.perf_counter() - began
        try:
            until_idle(run.state.steering.engine.pid)
            for old, new in edits:
                time.sleep(GAP_SECONDS)
                turn(edit(old, new))
            answers = [finished.seconds for finished in run.events(events.ToolFinished)]
            assert all("No errors" in finished.result.text for finished in run.events(events.ToolFinished))
            run.kill(signal.SIGKILL)
            replies.put(PROVE)
            began = time.perf_counter()
            start("resume", "last")
            turn(PROVE)
            times["resume"] = time.perf_counter() - began
            until_idle(run.state.steering.engine.pid)
            replies.put(submit())
            verdict = run.until(lambda state: state.cycle.judged).cycle.judged.verdict
            assert verdict.accepted, verdict.reason
            run.finish()
        finally:
            run.kill()
        times["verdict"] = run.events(events.Judged)[-1].at - run.events(events.Submitted)[-1].at
        times["apply"] = timed(COMMAND, "apply", "last", "--runs-dir", runs, cwd=root)
    return times, answers


def theirs(file: Path, root: Path, text: str, edits: list[tuple[str, str]]) -> Iterator[float]:
    from leanclient import LeanLSPClient

    file.write_text(text)
    with closing(LeanLSPClient(str(root), prevent_cache_get=True)) as client:
        client.get_diagnostics(file.name, inactivity_timeout=300)
        for old, new in edits:
            time.sleep(GAP_SECONDS)
            text, began = text.replace(old, new), time.perf_counter()
            client.update_file_content(file.name, text)
            client.get_diagnostics(file.name, inactivity_timeout=300)
            yield time.perf_counter() - began


def measure(name: str, text: str, root: Path, with_peer: bool) -> None:
    with tempfile.NamedTemporaryFile(dir=root, prefix="Bench", suffix=".lean") as kept:
        file = Path(kept.name)
        file.write_text(text)
        cold = min(timed("lake", "env", "lean", file, cwd=root) for _ in range(2))
        edits = list(jumps(text)) if text.count("theorem") > JUMPS else []
        times, answers = ours(file, root, edits)
        print(
            f"{name}: cold {cold:.1f} s", *(f"{kind} {seconds / cold:.2f}" for kind, seconds in times.items()), sep=", "
        )
        if edits:
            print(f"  jumps: {statistics.mean(answers):.2f} s in the mean, {max(answers):.2f} s at worst", flush=True)
        if edits and with_peer:
            peers = [min(seconds, cold) for seconds in theirs(file, root, text, edits)]
            worst = min(peer / own for peer, own in zip(peers, answers, strict=True))
            print(f"  {sum(peers) / sum(answers):.1f} times faster than the peer in the mean, {worst:.1f} at worst")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--mathlib", type=Path, metavar="PROJECT")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("names", nargs="*")
    arguments = parser.parse_args()
    toolchain = find_toolchain(arguments.mathlib or Path.cwd())
    os.environ["PATH"] = os.pathsep.join([str(toolchain.lean.parent), os.environ["PATH"]])
    with tempfile.TemporaryDirectory() as folder:
        root = (arguments.mathlib or Path(folder)).resolve()
        if not arguments.mathlib:
            (root / "lakefile.toml").write_text('name = "bench"\n')
            (root / "lean-toolchain").write_text(f"leanprover/lean4:v{toolchain.version}\n")
            subprocess.run(["lake", "update"], cwd=root, check=True, capture_output=True)
        for name, text in inputs(toolchain.sources, bool(arguments.mathlib)).items():
            if name in (arguments.names or [name]):
                measure(name, text, root, not arguments.no_peer)


if __name__ == "__main__":
    main()
