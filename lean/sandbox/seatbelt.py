"""For macOS: `sandbox-exec`. The tests evaluate its rules with a model, and do not run it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

from coprover.lean.sandbox.access import Access
from coprover.lean.sandbox.base import Launch, Sandbox, Unavailable

PROGRAM = "/usr/bin/sandbox-exec"
# A rule for one operation beats any rule for a wildcard, and only among equals does the later win.
# So rules that override one another all name the same operations.
_READ = "file-read-data file-read-xattr file-map-executable"
# A profile's size is limited. Lean itself needs only to see that a source exists.
_MAX_SOURCES = 400
_BASE = f"""\
(version 1)
(deny default)
(allow process-fork process-exec file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.version" "kern.hostname" "kern.argmax" "kern.usrstack64" "kern.maxfilesperproc"))
(allow {_READ} (literal "/") (literal "/dev/random") (literal "/dev/urandom")
  (subpath "/System/Library") (subpath "/System/Volumes/Preboot/Cryptexes") (subpath "/private/var/db/dyld")
  (subpath "/private/var/db/timezone") (subpath "/private/var/select"))
(allow {_READ} file-write-data (literal "/dev/null"))
"""


def profile(access: Access, folder: Path) -> tuple[str, list[str]]:
    """The profile and its paths. They are parameters, so none is read as a rule."""
    sources = islice(chain.from_iterable(access.sources.values()), _MAX_SOURCES)
    rules = [
        *((f"{'allow' if kind == 'readable' else 'deny'} {_READ}", "subpath", p) for p, kind in access.rules().items()),
        *((f"allow {_READ}", "literal", source) for source in sources),
        (f"allow {_READ} file-write*", "subpath", folder),
    ]
    lines = [f'({rule} ({extent} (param "P{number}")))' for number, (rule, extent, _) in enumerate(rules)]
    return _BASE + "\n".join(lines), [f"-DP{number}={path}" for number, (_, _, path) in enumerate(rules)]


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
