"""Trying the real project in a sandbox, so that a denied path is named now and not met as a strange error later."""

import os
import re
import tempfile

from coprover.lean.errors import EnvironmentFault
from coprover.lean.project.project import Project
from coprover.lean.sandbox.base import Sandbox, Unavailable

# Only a project with native code pays for starting Lean. Otherwise glibc's loader lists Lean's libraries and stops.
_SCRIPT = """\
echo inside
./Runs || { echo "no programs"; exit 1; }
native=$1 lean=$2; shift 2
for path in "$lean" "$@"; do true < "$path" || { echo "denied: $path"; exit 1; }; done 2> /dev/null
[ "$native" ] && exec "$lean" --setup setup.json Empty.lean
LD_TRACE_LOADED_OBJECTS=1 exec "$lean" --githash
"""
FILES = {"Trial": _SCRIPT, "Runs": "#!/bin/sh\n", "Empty.lean": "prelude\n"}


def arguments(project: Project) -> list[str]:
    """The trial's arguments for /bin/sh, in a folder that holds `FILES`."""
    oleans = [module.olean for name in ("Init", *project.imports) if (module := project.find(name))]
    native = project.native_libraries
    return ["Trial", "yes" if native else "", *map(str, [project.toolchain.lean, *oleans, *native])]


def judge(project: Project, sandbox: Sandbox, status: int, printed: str) -> None:
    """Reads the trial. Raises `Unavailable` if no sandbox started, and `EnvironmentFault` if Lean fails in it."""
    if not printed.startswith("inside"):
        raise Unavailable(f"{printed or f'it ended with status {status}'}. {sandbox.advice}".strip())
    printed = printed.removeprefix("inside").strip()
    if printed.startswith("no programs"):
        raise EnvironmentFault(
            f"Programs cannot run from {tempfile.gettempdir()}. Set TMPDIR to a folder where they can."
        )
    if denied := re.match(r"denied: (.*)", printed):
        problem = f"cannot read {os.path.realpath(denied[1])}"
    elif missing := re.findall(r"(\S+) => not found", printed):
        problem = f"cannot load {', '.join(dict.fromkeys(missing))} (`ldd {project.toolchain.lean}` tells the folder)"
    elif status:
        problem = f"does not start: {printed[-1000:] or f'status {status}'}"
    else:
        return
    if sandbox.name == "none":
        raise EnvironmentFault(f"Lean {problem}. Check the toolchain, and build the project again.")
    raise EnvironmentFault(
        f"In the sandbox ({sandbox.name}), Lean {problem}. Add the folder that it needs to `allow_read` in your own "
        "settings, and see that your user owns it or that all may read it (or pass --no-sandbox)."
    )
