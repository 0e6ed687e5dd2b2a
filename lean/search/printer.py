"""Running `Declarations.lean`, which prints what modules declare."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from coprover.lean.process.process import Lean, LeanProcess

MAX_THREADS = 4
_MARK = b"coprover "


class Printed(NamedTuple):
    name: str
    kind: str
    doc: str
    replacement: str | None
    line: int
    signature: str
    constants: list[str]


async def start_printer(
    lean: Lean, modules: Mapping[str, str], *, can_change: bool, background: bool = False, preview: bool = False
) -> LeanProcess:
    """`modules` has the fingerprint that each had when it was last indexed, or an empty text."""
    threads = str(min(MAX_THREADS, os.cpu_count() or 1))
    program = Path(__file__).with_name("Declarations.lean").read_text(encoding="utf-8")
    files = {"Declarations.lean": program, "modules.txt": "\n".join(map("\t".join, modules.items()))}
    # A pinned library has no open theorems, and looking for them would read every proof from disk.
    choices = ["check" if can_change else "trust", *(["preview"] if preview else [])]
    arguments = f"--threads={threads}", "--run", "Declarations.lean", threads, *choices
    return await lean.spawn(*arguments, files=files, background=background)


async def next_message(process: LeanProcess, other: bytearray) -> Any:
    """Raises `EOFError` at the end. Whatever else was printed, by a module as it was loaded, is added to `other`."""
    while line := await process.stdout.readline():
        if line.startswith(_MARK):
            return json.loads(line[len(_MARK) :])
        other += line[: max(0, 500 - len(other))]
    raise EOFError
