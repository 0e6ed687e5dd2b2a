"""Time from an edit to its answer: coprover, cold `lake env lean` and leanclient, side by side.

python -m benchmarks.edits [--rounds N] [--kind proof] [NAME ...]

coprover is timed as an agent meets it: a tool call to a running engine, with Lean in its sandbox. Each contestant gets
the same texts in turn, while the others are idle. A cold compile costs the same after any edit, so it is timed once a
round. The peer of an edit is the quicker of the two.
"""

import argparse
import asyncio
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Awaitable, Iterator
from contextlib import closing
from functools import partial
from itertools import accumulate
from pathlib import Path

import psutil
from leanclient import LeanLSPClient

from benchmarks.inputs import own_file
from coprover.agent.client import launch
from coprover.agent.mcp.bridge import Bridge
from coprover.agent.run.orders import Plan
from coprover.agent.settings.settings import Settings
from coprover.lean.project.toolchain import find_toolchain
from coprover.lean.text.positions import position_at
from coprover.lean.text.scanner import declarations

PLACES = {"start": 0.1, "middle": 0.5, "end": 0.97}
TARGET = "\ntheorem benchmark_goal (n : Nat) : n + 0 = n := by\n  sorry\n"
SOURCES = {100: "List/FinRange", 1000: "List/Attach", 4000: "List/Lemmas"}
FILE, SCRATCH = "Bench.lean", "Scratch.lean"
BUSY_PERCENT = 20

Edit = tuple[str, str, str]


def inputs(sources: Path) -> dict[str, str]:
    theirs = {f"lean-{n}": (sources / f"Init/Data/{name}.lean").read_text() + TARGET for n, name in SOURCES.items()}
    return theirs | {f"own-{lines}": own_file(lines) for lines in SOURCES}


def theorem_near(text: str, share: float) -> tuple[str, str]:
    """Its statement, up to the first tactic, and that tactic's indentation."""
    heads = []
    for found in declarations(text)[:-1]:
        head = re.match(r"theorem .*?:= by\n( +)", text[found.start : found.stop], re.DOTALL)
        if head and text.count(head[0]) == 1 and not text[: found.start].rstrip().endswith(" in"):
            heads.append((abs(found.start - share * len(text)), head[0], head[1]))
    return min(heads)[1:]


def edits(original: str) -> Iterator[Edit]:
    """The kind, the old text and the new. Each applies to the original."""
    for place, share in PLACES.items():
        head, margin = theorem_near(original, share)
        yield f"proof, {place}", head, f"{head}skip\n{margin}"
        start = original.index(head)
        whole = original[start : original.index("\n\n", start) + 1]
        yield f"new lemma, {place}", whole, f"{whole}\ntheorem added (n : Nat) : n + 0 = n := by\n  rfl\n"
        # The statement keeps its meaning, so that its users go on compiling.
        depths = accumulate((c in "([{⦃") - (c in ")]}⦄") for c in head)
        colon = next(index for index, depth in enumerate(depths) if depth == 0 and head[index] == ":")
        claim, proof = head[colon + 1 :].rsplit(":= by", 1)
        yield f"statement, {place}", head, f"{head[:colon]}: ({claim}) := by{proof}"


async def quiet() -> None:
    """Until the last contestant has finished whatever it does in the background."""
    for _ in range(50):
        if await asyncio.to_thread(psutil.cpu_percent, 0.1) < BUSY_PERCENT:
            return


async def timed(work: Awaitable[object]) -> float:
    await quiet()
    began = time.perf_counter()
    await work
    return time.perf_counter() - began


class Contest:
    def __init__(self, root: Path, text: str, seat: Bridge, client: LeanLSPClient) -> None:
        self.root, self.text, self.seat, self.client = root, text, seat, client

    async def tool(self, name: str, **arguments: object) -> str:
        answer, failed = await self.seat.call(name, arguments)
        assert not failed, answer
        return answer

    async def edit(self, old: str, new: str) -> None:
        answer = await self.tool("edit_working_file", old_string=old, new_string=new)
        assert "No errors" in answer, answer

    def peer_edit(self, text: str, file: str = FILE) -> None:
        self.client.update_file_content(file, text)
        assert self.client.get_diagnostics(file, inactivity_timeout=300).success

    def cold(self) -> None:
        subprocess.run(["lake", "env", "lean", FILE], cwd=self.root, check=True, capture_output=True)

    async def time_edits(self, rounds: int, only: str) -> dict[str, tuple[float, float, float]]:
        """Medians: ours, leanclient's and the cold compile's. Taking an edit back is an edit of the same kind."""
        ours, theirs = defaultdict(list), defaultdict(list)
        cold = statistics.median([await timed(asyncio.to_thread(self.cold)) for _ in range(rounds)])
        for kind, old, new in [edit for edit in edits(self.text) if edit[0].startswith(only)] * rounds:
            for before, after, text in ((old, new, self.text.replace(old, new)), (new, old, self.text)):
                ours[kind].append(await timed(self.edit(before, after)))
                await self.tool("lean_diagnostic_messages")
                theirs[kind].append(await timed(asyncio.to_thread(self.peer_edit, text)))
        return {kind: (statistics.median(ours[kind]), statistics.median(theirs[kind]), cold) for kind in sorted(ours)}

    async def time_questions(self) -> dict[str, tuple[float, float]]:
        head, _ = theorem_near(self.text, 0.5)
        line, column = position_at(self.text, self.text.index(head) + len(head))
        code = "example (a b : Nat) : a + b ≤ b + a + {} := by omega"
        scratch = partial(self.tool, "lean_repl_run_scratch_code")
        await scratch(code="")
        self.client.get_diagnostics(SCRATCH)
        questions = {
            "goal": (
                lambda _: self.tool("lean_goal", line=line, column=column),
                lambda _: self.client.get_goal(FILE, line - 1, column - 1),
            ),
            "hover": (
                lambda _: self.tool("lean_hover_info", line=line, column=column),
                lambda _: self.client.get_hover(FILE, line - 1, column - 1),
            ),
            "scratch": (lambda n: scratch(code=code.format(n)), lambda n: self.peer_edit(code.format(n), SCRATCH)),
        }
        return {
            name: (
                statistics.median([await timed(ours(number)) for number in range(5)]),
                statistics.median([await timed(asyncio.to_thread(theirs, number)) for number in range(5)]),
            )
            for name, (ours, theirs) in questions.items()
        }


async def measure(name: str, text: str, root: Path, rounds: int, only: str) -> dict[str, float]:
    """Prints the times, and returns how many times faster each kind of edit is."""
    (root / FILE).write_text(text)
    settings = Settings(model="mcp", turns=10_000, runs_dir=root / ".coprover").changed({"tools": "scratch,server"})
    starting = asyncio.Future()

    async def start() -> None:
        starting.set_result(await asyncio.to_thread(launch.start, Plan(file=root / FILE, settings=settings)))

    seat, our_start = Bridge(starting), await timed(start())
    await quiet()
    began = time.perf_counter()
    with closing(LeanLSPClient(str(root), prevent_cache_get=True)) as client:
        try:
            client.get_diagnostics(FILE, inactivity_timeout=300)
            others = {"start-up": (our_start, time.perf_counter() - began)}
            contest = Contest(root, text, seat, client)
            times = await contest.time_edits(rounds, only)
            others |= await contest.time_questions()
        finally:
            await seat.leave()
    title = f"{name}, {text.count(chr(10))} lines"
    print(f"\n{title:<22}{'coprover':>10}{'leanclient':>12}{'cold':>8}{'faster':>8}")
    speedups = {kind: min(peers) / ours for kind, (ours, *peers) in times.items()}
    for kind, (ours, theirs, cold) in times.items():
        print(f"  {kind:<20}{ours:>10.3f}{theirs:>12.3f}{cold:>8.2f}{speedups[kind]:>7.1f}x")
    for kind, (ours, theirs) in others.items():
        print(f"  {kind:<20}{ours:>10.3f}{theirs:>12.3f}{'':8}{theirs / ours:>7.1f}x", flush=True)
    return speedups


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--kind", default="")
    parser.add_argument("names", nargs="*")
    arguments, toolchain = parser.parse_args(), find_toolchain(Path.cwd())
    os.environ["PATH"] = os.pathsep.join([str(toolchain.lean.parent), os.environ["PATH"]])
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "lakefile.toml").write_text('name = "bench"\n[[lean_lib]]\nname = "Bench"\n')
        (root / "lean-toolchain").write_text(f"leanprover/lean4:v{toolchain.version}\n")
        (root / SCRATCH).write_text("")
        await asyncio.to_thread(subprocess.run, ["lake", "update"], cwd=root, check=True, capture_output=True)
        for name, text in inputs(toolchain.sources).items():
            if name in (arguments.names or [name]):
                results[name] = await measure(name, text, root, arguments.rounds, arguments.kind)

    larger = [speedups for name, speedups in results.items() if not name.endswith("-100")] or results.values()
    print()
    for kinds in ("proof", "proof, end", "new lemma", "statement"):
        chosen = [value for speedups in larger for kind, value in speedups.items() if kind.startswith(kinds)]
        if chosen:
            print(f"{kinds}: {statistics.geometric_mean(chosen):.1f}x in geometric mean, {min(chosen):.1f}x at least")
    worst = min((value, kind, name) for name, speedups in results.items() for kind, value in speedups.items())
    print("The worst edit of all: {:.2f}x, {} in {}".format(*worst))


if __name__ == "__main__":
    asyncio.run(main())
