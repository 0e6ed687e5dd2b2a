"""How long each command takes, on a small run and on a large one: `python -m benchmarks.commands`.

The large run has ten times the lines, 55,000 turns, and 1,000 other runs beside it.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.long_journal import write_long_run
from coprover.agent.run.folder import list_runs
from tests.runs import COMMAND, Engine

SIZES = {"small": (2, 10, 100, 0), "large": (1100, 50, 1000, 1000)}
"""Iterations, turns in each, lines of the file, and other runs."""
REPEATS = 5
PROOF = "exact ⟨7 * n + 3, by omega, by omega⟩"


class Shell:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.seconds: dict[str, list[float]] = defaultdict(list)

    def time(self, name: str, *arguments: str, repeats: int = 1, status: int = 0, program: str = COMMAND) -> None:
        for _ in range(repeats):
            began = time.perf_counter()
            done = subprocess.run([program, *arguments], cwd=self.folder, input=b"", capture_output=True)
            self.seconds[name].append(time.perf_counter() - began)
            assert done.returncode == status, done.stderr


def crowd(folder: Path, count: int) -> None:
    (other := folder / "other").mkdir()
    sample = write_long_run(other, 1, 2, 20)
    for number in range(count):
        shutil.copytree(sample.path, folder / ".coprover" / f"{number:08x}")


def measure(folder: Path, iterations: int, turns: int, lines: int, others: int) -> dict[str, float]:
    crowd(folder, others)
    run, shell = write_long_run(folder, iterations, turns, lines), Shell(folder)
    shell.time("python -c pass", "-c", "pass", repeats=REPEATS, program=sys.executable)
    shell.time("--help", "--help", repeats=REPEATS)
    shell.time("runs", "runs", repeats=REPEATS)
    shell.time("export", "export", run.id, repeats=REPEATS)
    shell.time("export --transcript", "export", run.id, "--transcript")
    shell.time("replay, printed", "replay", run.id)
    shell.time("attach --headless", "attach", run.id, "--headless", repeats=REPEATS, status=1)
    shell.time("doctor", "doctor")
    shell.time("search", "search", "reversing a list twice", "--file", "Long.lean", repeats=REPEATS)

    shell.time("fork", "fork", run.id, "--at", f"{iterations}:2", "--tools", "file", "--paused", "--detach")
    fork = Engine(list_runs(folder / ".coprover")[-1])
    shell.time("stop", "stop", fork.run.id)
    shell.time("resume", "resume", fork.run.id, "--model", "tactics", "--paused", "--detach")
    fork.until(lambda state: state.file.settled)
    shell.time("pause", "pause", fork.run.id, repeats=REPEATS)
    shell.time("hint", "hint", fork.run.id, "omega", repeats=REPEATS)
    shell.time("edit --copy", "edit", fork.run.id, "--copy")
    copy = fork.state.steering.loans[-1]
    copy.write_text(copy.read_text().replace("sorry", PROOF))
    shell.time("edit --done", "edit", fork.run.id, "--done")
    shell.time("submit", "submit", fork.run.id)
    assert fork.finish().ended.outcome == "proved"

    shell.time("verify", "verify", "Long.lean", str(fork.run.proof))
    shell.time("prove, to its start", "prove", "Long.lean", "--model", "tactics", "--paused", "--detach")
    shell.time("stop", "stop", "last")
    shell.time("apply", "apply", fork.run.id)
    return {name: statistics.median(seconds) for name, seconds in shell.seconds.items()}


def main() -> None:
    results = {}
    for name, size in SIZES.items():
        with tempfile.TemporaryDirectory() as folder:
            results[name] = measure(Path(folder), *size)
    print(f"{'seconds':24}{'small':>8}{'large':>8}{'ratio':>8}")
    for command, small in results["small"].items():
        print(f"{command:24}{small:8.2f}{results['large'][command]:8.2f}{results['large'][command] / small:8.1f}")


if __name__ == "__main__":
    main()
