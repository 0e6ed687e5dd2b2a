"""Searching the sources of the project, its dependencies and the toolchain."""

import asyncio
import json
import re
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from coprover.lean.errors import EnvironmentFault
from coprover.lean.search.records import BadQuery, Matches
from coprover.lean.search.sources import Source

SECONDS = 20
MAX_CONTEXT = 20

_TACTIC = (
    r"^(?:@\[.*\] )?(?:public |scoped )?(?:syntax|macro|elab)\b[^\"\n]*(?:\n [^\"\n]*)?\"{word} ?\""
    r"(?:(?!=>).|\n(?= ))*?:\s+tactic\b"
)


class Line(NamedTuple):
    source: Source
    number: int
    text: str
    matches: bool
    """Otherwise it is context."""


async def grep(
    sources: Sequence[Source], pattern: str, ignore_case: bool, path: str | None, context: int, limit: int
) -> list[Line]:
    """One line more than `limit`, if there are more."""
    if not 0 <= context <= MAX_CONTEXT:
        raise BadQuery(f"The context must be from 0 to {MAX_CONTEXT} lines.")
    path = (path or "").removeprefix("./").rstrip("/").removeprefix(".")
    context = min(context, (limit - 1) // 2)
    return await _scan(sources, pattern=pattern, ignore_case=ignore_case, path=path, context=context, limit=limit + 1)


def describe(lines: Sequence[Line], limit: int, advice: Callable[[str], str]) -> Matches:
    """The first match in each file is followed by the `advice` on its module, if there is any."""
    shown, advised = [], set()
    for source, number, text, matches in lines[:limit]:
        mark, note = ":" if matches else "-", ""
        if matches and source not in advised:
            advised.add(source)
            note = advice(source.module)
        shown.append(f"{source.name}{mark}{number}{mark}{text}" + (f"  -- {note}" if note else ""))
    return Matches(text="\n".join(shown), cut=len(lines) > limit)


async def declaring_tactic(sources: Sequence[Source], word: str) -> Source | None:
    """The first source that declares a tactic that starts with `word`."""
    sources = [source for source in sources if "test" not in source.module.partition(".")[0].lower()]
    lines = await _scan(sources, pattern=_TACTIC.format(word=re.escape(word)), containing=f'"{word}', limit=1)
    return lines[0].source if lines else None


async def _scan(sources: Sequence[Source], **order: object) -> list[Line]:
    command = sys.executable, "-I", "-S", "-Wignore", Path(__file__).with_name("grep_process.py"), str(SECONDS)
    given = await asyncio.to_thread(json.dumps, {"sources": [(s.name, s.path, s.indexed) for s in sources], **order})
    pipe = asyncio.subprocess.PIPE
    scanner = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, stderr=pipe)
    try:
        output, complaint = await scanner.communicate(given.encode())
    finally:
        if scanner.returncode is None:
            scanner.kill()
            await scanner.wait()
    if scanner.returncode == -signal.SIGALRM:
        raise BadQuery(
            f"The search was stopped after {SECONDS} s. Avoid nested repeats such as `(a+)+`, or give a path."
        )
    if scanner.returncode:
        raise EnvironmentFault(f"The library's sources could not be read: {complaint.decode().strip()[-200:]}")
    if isinstance(found := json.loads(output), str):
        raise BadQuery(found)
    return [Line(sources[place], *rest) for place, *rest in found]
