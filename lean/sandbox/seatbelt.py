"""For macOS: `sandbox-exec`. No test runs it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from coprover.lean.sandbox.access import Access
from coprover.lean.sandbox.base import Launch, Sandbox, Unavailable

PROGRAM = "/usr/bin/sandbox-exec"
_BASE = """\
(version 1)
(deny default)
(allow process-fork process-exec file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.version" "kern.hostname" "kern.argmax" "kern.usrstack64" "kern.maxfilesperproc"))
(allow file-read* file-map-executable (literal "/") (literal "/dev/random") (literal "/dev/urandom")
  (subpath "/System/Library") (subpath "/System/Volumes/Preboot/Cryptexes") (subpath "/private/var/db/dyld")
  (subpath "/private/var/db/timezone") (subpath "/private/var/select"))
(allow file-read* file-write-data (literal "/dev/null"))
"""


def profile(access: Access, folder: Path) -> tuple[str, list[str]]:
    """The profile, in which a later rule wins, and its paths. They are parameters, so none is read as a rule."""
    rules: list[tuple[str, Path]] = []
    for path, kind in access.rules().items():
        rules.append(("allow file-read* file-map-executable" if kind == "readable" else "deny file-read-data", path))
    rules.append(("allow file-read* file-write* file-map-executable", folder))
    lines = [f'({rule} (subpath (param "P{number}")))' for number, (rule, _) in enumerate(rules)]
    paths = [path for _, path in rules]
    for place in access.sources:
        sources = f'(subpath (param "P{len(paths)}")) (regex #"\\.lean$") (require-not (regex #"/\\.coprover/"))'
        lines.append(f"(allow file-read* (require-all {sources}))")
        paths.append(place)
    return _BASE + "\n".join(lines), [f"-DP{number}={path}" for number, path in enumerate(paths)]


class Seatbelt(Sandbox):
    name = "sandbox-exec"

    def __init__(self, access: Access) -> None:
        super().__init__(access)
        if not os.access(PROGRAM, os.X_OK):
            raise Unavailable(f"{PROGRAM} is missing.")

    @contextmanager
    def launch(self, command: Sequence[str], folder: Path, readable: Sequence[Path]) -> Iterator[Launch]:
        text, parameters = profile(self.access.allowing(readable), folder)
        yield Launch([PROGRAM, "-p", text, *parameters, *command])
