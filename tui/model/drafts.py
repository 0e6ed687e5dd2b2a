"""Edits that are not saved yet, kept in the run's folder so that they outlive the viewer."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from coprover.agent.run.folder import RunFolder
from coprover.agent.system.atomic import write_atomically

if TYPE_CHECKING:
    from filelock import FileLock


class Draft:
    """An edit that is not saved yet. It is one viewer's for as long as that holds the lock."""

    def __init__(self, path: Path, lock: "FileLock", base: str, text: str) -> None:
        self._path, self._lock = path, lock
        self.base = base
        """The working text that the person began with."""
        self.text = text

    def write(self) -> None:
        if self.text == self.base:
            self._path.unlink(missing_ok=True)
        else:
            write_atomically(self._path, json.dumps({"base": self.base, "text": self.text}).encode())

    def put_aside(self) -> None:
        self._lock.release()

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
        self.put_aside()


def open_draft(run: RunFolder, working_text: str) -> Draft:
    """A draft that was left behind, or else a new one."""
    for path, lock in _unlocked(iter(_kept(run))):
        with suppress(ValueError, KeyError, FileNotFoundError):
            kept = json.loads(path.read_bytes())
            return Draft(path, lock, kept["base"], kept["text"])
        lock.release()
    unused = (path for number in count(1) if not (path := run.path / f"draft-{number}.json").exists())
    return Draft(*next(_unlocked(unused)), working_text, working_text)


def has_draft_left_behind(run: RunFolder) -> bool:
    for _, lock in _unlocked(iter(_kept(run))):
        lock.release()
        return True
    return False


def _kept(run: RunFolder) -> list[Path]:
    return sorted(run.path.glob("draft-*.json"))


def _unlocked(paths: Iterator[Path]) -> Iterator[tuple[Path, "FileLock"]]:
    for path in paths:
        # It is slow to import, and the first frame seldom needs it.
        from filelock import FileLock, Timeout

        lock = FileLock(path.with_suffix(".lock"), blocking=False, thread_local=False)
        with suppress(Timeout):
            lock.acquire()
            yield path, lock
