"""The share of Mathlib's proofs that the model-free prover finds, beside four tactics tried in turn.

python -m benchmarks.tactics PROJECT [--files N] [--proofs N] [--seed N]

PROJECT is any built project that depends on Mathlib. Files and theorems are drawn at random. In a copy of each file,
the drawn proofs are replaced by `sorry`, and one `coprover prove` gets them all. Each side may use the theorems above,
and has the same heartbeats for each tactic. A proof of the prover's counts if Lean finds no fault with it in the file.
"""

import argparse
import asyncio
import random
import re
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from coprover.agent.text.proposals import code_end
from coprover.agent.tools.goals import GUESS_HEARTBEATS, INDEX_SECONDS
from coprover.lean.process.process import open_lean
from coprover.lean.project.modules import modules_under
from coprover.lean.project.project import open_folder, open_project
from coprover.lean.server.checker import Checker
from coprover.lean.server.trials import Limits, try_tactics
from coprover.lean.text import splices
from coprover.lean.text.positions import offset_at
from coprover.lean.text.scanner import body_start, declaration_at, declarations
from tests.runs import engine

BASELINE = ("simp_all", "aesop", "grind", "exact?")
MOST_LINES = 700


def blanked_files(project: Path, proofs: int, rng: random.Random) -> Iterator[tuple[str, str]]:
    """Mathematical modules of the built part, each with so many proofs blanked. `dsimp` needs those by `rfl`."""
    mathlib = next(package for package in open_folder(project).dependencies if package.name == "mathlib")
    names = sorted(modules_under(mathlib.library, ".olean"))
    for name in rng.sample(names, len(names)):
        text = mathlib.source(name).read_text()
        if re.match(r"Mathlib\.(Tactic|Util|Lean|Control)", name) or text.count("\n") > MOST_LINES or "sorry" in text:
            continue
        bodies = [
            splices.Splice(start, code_end(text, found), " by\n  sorry")
            for found in declarations(text)
            if found.kind in ("theorem", "lemma") and (start := body_start(text, found))
        ]
        usable = [s for s in bodies if text.endswith(":=", 0, s.start) and text[s.start : s.stop].strip() != "rfl"]
        if len(usable) >= proofs:
            yield name, splices.apply(text, sorted(rng.sample(usable, proofs)))


async def baseline(file: Path, text: str, proofs: int) -> int | None:
    """None if the file does not compile with its proofs blanked."""
    checker = Checker(await open_lean(open_project(file)), 600)
    try:
        check, proved = await checker.check(text), 0
        if check.errors or len(check.goals) != proofs:
            return None
        limits = Limits(milliseconds=1000 * INDEX_SECONDS, heartbeats=GUESS_HEARTBEATS, until_closed_without=())
        for goal in check.goals:
            trial = partial(try_tactics, offset=offset_at(text, goal.start), tactics=BASELINE, limits=limits)
            proved += any(result.closes for result in await checker.ask(text, trial))
        return proved
    finally:
        await checker.close()


def ours(file: Path, proofs: int) -> int:
    with tempfile.TemporaryDirectory() as runs, engine(Path(runs), file, turns=1000) as run:
        while run.run.has_engine():
            time.sleep(0.5)
        state = run.state
    assert state.ended.outcome in ("proved", "unsolved"), state.ended
    text, check = state.file.text, state.file.check
    return proofs - len({declaration_at(text, offset_at(text, each.start)) for each in (*check.goals, *check.errors)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("project", type=Path)
    for name, default in (("--files", 10), ("--proofs", 20), ("--seed", 0)):
        parser.add_argument(name, type=int, default=default)
    given, rows = parser.parse_args(), []
    for name, text in blanked_files(given.project, given.proofs, random.Random(given.seed)):
        with tempfile.NamedTemporaryFile(dir=given.project, prefix="Blanked", suffix=".lean") as kept:
            (file := Path(kept.name)).write_text(text)
            if (theirs := asyncio.run(baseline(file, text, given.proofs))) is not None:
                rows.append((ours(file, given.proofs), theirs))
                print(f"{name}: tactics {rows[-1][0]}, in turn {theirs}, of {given.proofs}", flush=True)
        if len(rows) == given.files:
            break
    own, others = (sum(column) / (len(rows) * given.proofs) for column in zip(*rows, strict=True))
    print(f"Of {len(rows) * given.proofs} proofs: tactics {own:.1%}, {', '.join(BASELINE)} in turn {others:.1%}")


if __name__ == "__main__":
    main()
