"""Searching the sources of the toolchain and the dependencies."""

import asyncio
import json
import signal
import sys
from pathlib import Path

from coprover.lean.errors import EnvironmentFault
from coprover.lean.project.project import Project
from coprover.lean.search.records import BadQuery, Matches

SECONDS = 20
MAX_CONTEXT = 20


async def grep(
    project: Project, pattern: str, ignore_case: bool, path: str | None, context: int, limit: int
) -> Matches:
    if not 0 <= context <= MAX_CONTEXT:
        raise BadQuery(f"The context must be from 0 to {MAX_CONTEXT} lines.")
    *dependencies, toolchain = (package for package in project.packages if package != project.own)
    # Mathlib comes after the packages that it needs, and Lake's sources before Lean's.
    folders = [folder for package in (toolchain, *dependencies) for folder in package.source_folders]
    roots = list(dict.fromkeys(folder.resolve() for folder in reversed(folders)))
    # A dependency's folder may hold the project, or another dependency.
    hidden = [*roots, project.file, *([project.root.resolve()] if project.root else [])]
    order = {
        "roots": [str(root) for root in roots],
        "hidden": [str(place) for place in hidden],
        "pattern": pattern,
        "ignore_case": ignore_case,
        "path": (path or "").removeprefix("./").rstrip("/").removeprefix("."),
        "context": min(context, (limit - 1) // 2),
        "limit": limit,
    }
    command = sys.executable, "-I", "-S", "-Wignore", Path(__file__).with_name("grep_process.py"), str(SECONDS)
    pipe = asyncio.subprocess.PIPE
    scanner = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, stderr=pipe)
    try:
        output, complaint = await scanner.communicate(json.dumps(order).encode())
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
    found = json.loads(output)
    if "error" in found:
        raise BadQuery(found["error"])
    return Matches(**found)
