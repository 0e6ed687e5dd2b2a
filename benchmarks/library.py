"""How the start, the memory and the walk over axioms grow with the part of Mathlib that a file imports.

python -m benchmarks.library PROJECT

PROJECT is any built project that depends on Mathlib. Each file imports the modules whose own imports come nearest to
a share of all that is built. Its proof mentions their theorems, so that the validator must walk all that those reach.
"""

import asyncio
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.validator import timed, until_idle
from coprover.lean.process.process import open_lean
from coprover.lean.project.modules import modules_under, reach
from coprover.lean.project.project import open_folder, open_project
from coprover.lean.server.checker import Checker
from coprover.lean.text.scanner import declarations
from coprover.lean.validator.records import Task
from coprover.lean.validator.validator import Validator

SHARES = (0.15, 0.5, 1)
MENTIONED = 40
AT_LEVEL_ZERO = """
elab "at_level_zero% " name:ident : term => do
  return .const name.getId ((← Lean.getConstInfo name.getId).levelParams.map fun _ => .zero)
"""
COUNT = """
open Lean in run_meta do
  let mut (seen, waiting) := (({} : NameSet), #[`goal])
  while let some name := waiting.back? do
    waiting := waiting.pop
    unless seen.contains name do
      (seen, waiting) := (seen.insert name, waiting ++ (← getConstInfo name).getUsedConstantsAsSet.toArray)
  logInfo s!"{seen.size}"
"""


async def measure(file: Path, header: str, names: list[str]) -> str:
    file.write_text(challenge := f"{header}{AT_LEVEL_ZERO}\ntheorem goal : True := by\n  sorry\n")
    proof = challenge.replace(
        "sorry", "\n  ".join([*(f"try have := at_level_zero% {name}" for name in names), "trivial"])
    )
    lake, project = await timed(asyncio.to_thread(open_project, file))
    checker = Checker(lean := await open_lean(project), 600)
    try:
        start, _ = await timed(checker.check(challenge))
        memory = await checker.ask(challenge, lambda worker: asyncio.to_thread(worker.process.private_bytes))
        reached = (await checker.check(proof + COUNT)).diagnostics[-1].text
    finally:
        await checker.close()
    async with await Validator.open(lean, challenge, Task(), 600) as validator:
        await validator.warm(proof)
        await until_idle()
        verdict = await validator.judge(proof)
    assert verdict.accepted, verdict.reason
    return (
        f"Lake {lake:.1f} s, Lean {start:.1f} s and {memory >> 20} MB, {reached} constants in {verdict.seconds:.2f} s"
    )


def main(root: Path) -> None:
    packages = [replace(package, revision=None) for package in open_folder(root).dependencies]
    mathlib = next(package for package in packages if package.name == "mathlib")
    built = [name for name in modules_under(mathlib.library, ".olean") if ".Tactic." not in name]
    sizes = {name: len(list(reach(packages, [name]))) for name in built[:: max(len(built) // 100, 1)]}
    for share in SHARES:
        chosen = sorted(sizes, key=lambda name: abs(sizes[name] - share * max(sizes.values())))[:8]
        found = (each for name in chosen for each in declarations(mathlib.source(name).read_text())[-MENTIONED // 8 :])
        names = [each.name for each in found if each.kind in ("theorem", "lemma")]
        with tempfile.NamedTemporaryFile(dir=root, prefix="Bench", suffix=".lean") as kept:
            figures = asyncio.run(measure(Path(kept.name), "".join(f"import {name}\n" for name in chosen), names))
        print(f"{len(list(reach(packages, chosen)))} modules: {figures}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
