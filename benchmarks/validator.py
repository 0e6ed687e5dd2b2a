"""Time from submission to verdict, as a multiple of one cold compile of the same file.

python -m benchmarks.validator [--runs N] [NAME ...]

"open" is the start of a run. "warm" is a verdict with the imports loaded ahead, and "expired" one for which both
processes must start. "judge MB" is private memory.
"""

import argparse
import asyncio
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import psutil

from coprover.lean.process.process import open_lean
from coprover.lean.program import build
from coprover.lean.project.project import open_project
from coprover.lean.validator import standby
from coprover.lean.validator.records import Task
from coprover.lean.validator.validator import Validator

SECONDS = 900
COLUMNS = ("lean s", "open s", "warm s", "warm x", "expired x", "judge MB")
GOAL = "theorem goal (n : Nat) : n ≤ n + n := "

BLOCK = """
def total{i} : List Nat → Nat
  | [] => 0
  | x :: rest => x * {i} + total{i} rest

theorem total{i}_append (a b : List Nat) : total{i} (a ++ b) = total{i} a + total{i} b := by
  induction a with
  | nil => simp [total{i}]
  | cons x rest ih =>
    simp only [List.cons_append, total{i}, ih]
    omega

theorem total{i}_single (x : Nat) : total{i} [x] = {i} * x := by
  simp [total{i}, Nat.mul_comm]
"""

TOWER = """import Lean
open Lean
theorem either {{p : Prop}} (a _b : p) : p := a
def tower : Nat → Expr
  | 0 => mkConst ``True.intro
  | k + 1 => let e := tower k; mkApp3 (mkConst ``either) (mkConst ``True) e e
run_meta addDecl (.thmDecl {{ name := `base, levelParams := [], type := mkConst ``True, value := tower {depth} }})
"""


def after(preamble, proof):
    return f"{preamble}\n{GOAL}{proof}\n"


def reaching(constant):
    return after("import Lean", f"(fun _ => Nat.le_add_left n n) @{constant}")


LONG = "".join(BLOCK.format(i=i + 2) for i in range(215))
SUBMISSIONS = {
    "small": after("", "by omega"),
    "3000-lines": after(LONG, "by omega"),
    "3000-lines-given": after(LONG, "by omega"),
    **{
        f"shared-2^{d}": after(TOWER.format(depth=d), "(fun _ => Nat.le_add_left n n) base") for d in (1000, 2000, 4000)
    },
    "reach-Expr": reaching("Lean.Expr.getAppFn"),
    "reach-simp": reaching("Lean.Elab.Tactic.evalSimp"),
    "reach-grind": reaching("Lean.Elab.Tactic.evalGrind"),
}


def lean_processes():
    return [child for child in psutil.Process().children(recursive=True) if child.name() == "lean"]


async def until_idle():
    """A model thinks for longer than the imports take to load."""
    before = None
    while (spent := sum(sum(process.cpu_times()[:2]) for process in lean_processes())) != before:
        before = spent
        await asyncio.sleep(0.5)


async def timed(work):
    began = time.perf_counter()
    result = await work
    return time.perf_counter() - began, result


async def measure(lean, challenge, submission):
    lean.project.file.write_text(submission, encoding="utf-8")
    command = [lean.project.toolchain.lean, lean.project.file]
    cold, _ = await timed(asyncio.to_thread(subprocess.run, command, check=True, capture_output=True))
    opening, validator = await timed(Validator.open(lean, challenge, Task(), SECONDS))
    async with validator:
        await validator.warm(submission)
        await until_idle()
        warm, verdict = await timed(validator.judge(submission))
        assert verdict.outcome == "proved", verdict.reason
        memory = max(process.memory_info().rss - process.memory_info().shared for process in lean_processes())
    with patch.object(standby, "IDLE_SECONDS", 0):
        validator = await Validator.open(lean, challenge, Task(), SECONDS)
    async with validator:
        await until_idle()
        expired, verdict = await timed(validator.judge(submission))
        assert verdict.outcome == "proved", verdict.reason
    return cold, opening, warm, warm / cold, expired / cold, memory / 1e6


async def main(names, runs):
    with tempfile.TemporaryDirectory() as folder, patch.object(build, "cache_folder", lambda: Path(folder) / "cache"):
        file = Path(folder) / "Main.lean"
        file.touch()
        lean = await open_lean(open_project(file))
        seconds, _ = await timed(build.build(lean))
        print(f"building the validator, once for a toolchain: {seconds:.1f}s")
        print(f"{'submission':16}", *(f"{column:>10}" for column in COLUMNS))
        for name in names or SUBMISSIONS:
            challenge = after(LONG * (name == "3000-lines-given"), "sorry")
            samples = [await measure(lean, challenge, SUBMISSIONS[name]) for _ in range(runs)]
            medians = map(statistics.median, zip(*samples, strict=True))
            print(f"{name:16}", *(f"{figure:10.2f}" for figure in medians), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SUBMISSIONS))
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    asyncio.run(main(arguments.names, arguments.runs))
