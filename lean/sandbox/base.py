"""What every kind of sandbox does."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from coprover.lean.sandbox.access import Access


class Unavailable(Exception):
    """This kind of sandbox does not work on this machine. The message says why, and what would help."""


@dataclass(frozen=True)
class Launch:
    command: Sequence[str]
    descriptors: Sequence[int] = ()
    before_exec: Callable[[], None] | None = None
    """Runs in the forked child of a process with threads, so it must not import or take a lock."""


class Sandbox:
    name: ClassVar[str]
    advice: ClassVar[str] = ""
    """What usually helps when it does not start."""

    def __init__(self, access: Access) -> None:
        self.access = access

    @contextmanager
    def launch(self, command: Sequence[str], folder: Path, readable: Sequence[Path]) -> Iterator[Launch]:
        """How to start `command` so that it can write only in `folder`, and can also read `readable`."""
        raise NotImplementedError
