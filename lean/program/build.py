"""Compiling the program, once for each toolchain, and starting it in one of its roles."""

import asyncio
import hashlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path

from coprover.lean.errors import EnvironmentFault
from coprover.lean.process.process import Lean, LeanFailure, LeanProcess
from coprover.lean.project.toolchain import Toolchain, cache_folder

MODULE = "CoproverProgram"
PARTS = (
    *("Wire", "Axioms", "Commands", "Code", "Skeleton", "Frontend", "Survey", "Compile"),
    *("Kernel", "Compare", "Disproof", "Answers", "Judge", "Goals", "Casts", "Trials", "Sketch", "Serve", "Main"),
)
# Linking reaches into Lean's compiler, so it is done only where it is tested. Elsewhere a start takes longer.
LINKED_VERSIONS = ("4.33.",)
BUILD_SECONDS = 900
KEPT_OUTPUT_BYTES = 4000


@cache
def _part(name: str) -> str:
    return (files("coprover.lean.program") / f"{name}.lean").read_text(encoding="utf-8")


def _is_linked(toolchain: Toolchain) -> bool:
    return toolchain.version.startswith(LINKED_VERSIONS)


def source(toolchain: Toolchain) -> str:
    """The parts are joined into one file, because Lean would import its library anew for each of several."""
    linked = _is_linked(toolchain)
    imports = ["Lean.Elab.Frontend", "Lean.Meta.Eqns", "Lean.Server.FileWorker"] + [
        "Lean.Compiler.IR.EmitUtil"
    ] * linked
    opening = [*(f"import {name}" for name in imports), "open Lean", "namespace Coprover"]
    closing = ["end Coprover", "def main := Coprover.run"] + [_part("Link")] * linked
    return "\n".join([*opening, *map(_part, PARTS), *closing])


async def build(lean: Lean, progress: Callable[[str], None] = lambda _: None) -> Path:
    """The folder of the compiled program."""
    toolchain = lean.project.toolchain
    text = source(toolchain)
    digest = hashlib.sha256(f"{toolchain.version}\n{toolchain.commit}\n{text}".encode()).hexdigest()[:16]
    folder = cache_folder() / "validator" / digest
    olean = folder / f"{MODULE}.olean"
    if olean.exists():
        return folder
    # It is slow to import, and needed once.
    from filelock import AsyncFileLock

    progress(f"Building the validator for Lean {toolchain.version}. This happens once.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        async with AsyncFileLock(folder.with_suffix(".lock")):
            if not olean.exists():
                with olean.with_suffix(".part").open("wb") as part:
                    part.write(await _compile(lean, text))
                    part.flush()
                    os.fsync(part.fileno())
                olean.with_suffix(".part").replace(olean)
    except OSError as error:
        raise EnvironmentFault(f"The validator cannot be saved in {folder}: {error.strerror}. Make room.") from None
    return folder


async def _compile(lean: Lean, text: str) -> bytes:
    toolchain = lean.project.toolchain
    # `Link.lean` saves the module itself.
    output = [] if _is_linked(toolchain) else ["-o", f"{MODULE}.olean"]
    async with await lean.spawn(*output, f"{MODULE}.lean", files={f"{MODULE}.lean": text}) as process:
        try:
            async with asyncio.timeout(BUILD_SECONDS):
                streams = await asyncio.gather(process.stdout.read(), process.stderr.read())
                if await process.wait() == 0:
                    return (process.folder / f"{MODULE}.olean").read_bytes()
                printed = b"".join(streams).decode(errors="replace")
        except TimeoutError:
            raise EnvironmentFault(f"The validator did not build in {BUILD_SECONDS} s. Free the machine.") from None
        except LeanFailure as failure:
            raise EnvironmentFault(f"The validator did not build. {failure}. Raise the limit.") from None
    raise EnvironmentFault(
        f"The validator does not compile with Lean {toolchain.version}. It needs Lean 4.26 or later; "
        f"if yours is, update coprover.\n{printed[:KEPT_OUTPUT_BYTES]}"
    )


async def spawn(
    lean: Lean,
    *role: str,
    flags: Sequence[str] = (),
    files: Mapping[str, str] = {},
    environment: Mapping[str, str] = {},
) -> LeanProcess:
    """Starts the program. `role` is its own arguments, and `flags` are Lean's."""
    folder = await build(lean)
    search_path = os.pathsep.join(filter(None, [str(folder), lean.project.environment.get("LEAN_PATH")]))
    # By default Formal Conjectures reads `answer(sorry)` as `True`, where it stands for a hole.
    setup = lean.project.setup | {"options": {**lean.project.setup["options"], "weak.google.answer": "postpone"}}
    return await lean.spawn(
        *(*flags, "--run", "Start.lean", *role),
        files={"Start.lean": f"prelude\nimport {MODULE}\n", "setup.json": json.dumps(setup), **files},
        readable=[folder],
        environment={"LEAN_PATH": search_path, **environment},
    )
