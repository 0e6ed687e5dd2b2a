"""Confining Lean, which runs whatever code the model writes."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from coprover.lean.errors import BadInput
from coprover.lean.sandbox import syscalls
from coprover.lean.sandbox.base import Launch, Sandbox

KINDS = ("bubblewrap", "landlock") if sys.platform == "linux" else ("sandbox-exec",)


class NoSandbox(Sandbox):
    """For `--no-sandbox`. It confines nothing, but where it can it keeps Lean's children from outliving it."""

    name = "none"

    @contextmanager
    def launch(self, command: Sequence[str], folder: Path, readable: Sequence[Path]) -> Iterator[Launch]:
        code = syscalls.optional_program("stay in the group")
        yield Launch(command, before_exec=syscalls.loader(code) if code else None)


def candidates(choice: str) -> Iterator[type[Sandbox]]:
    """The kinds to try for `choice`, best first. Each is imported only when those before it have failed."""
    if choice not in ("auto", "none", *KINDS):
        raise BadInput(f"There is no sandbox called {choice!r} here. Choose auto, {', '.join(KINDS)} or none.")
    for kind in KINDS if choice == "auto" else (choice,):
        if kind == "bubblewrap":
            from coprover.lean.sandbox.bubblewrap import Bubblewrap

            yield Bubblewrap
        elif kind == "landlock":
            from coprover.lean.sandbox.landlock import Landlock

            yield Landlock
        elif kind == "sandbox-exec":
            from coprover.lean.sandbox.seatbelt import Seatbelt

            yield Seatbelt
        else:
            yield NoSandbox
