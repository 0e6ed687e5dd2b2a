"""Appending to a journal so that a kill or a full disk loses nothing that was acknowledged."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from coprover.agent.journal.checkpoints import list_checkpoints, save_checkpoint
from coprover.agent.journal.state import RunState
from coprover.agent.system.atomic import is_only_name

CHECKPOINT_EVERY_BYTES = 2 << 20
RESERVE_BYTES = 2 << 20


class JournalWriter:
    def __init__(self, path: Path, length: int) -> None:
        """Drops what lies past `length`: a torn last line, which nobody was ever told of."""
        self.path = path
        self.trouble: OSError | None = None
        """Set when a write fails, until `recover` finds room again."""
        self._file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        self._length, self._checkpointed = length, 0
        if not self.in_place:
            self.write_again(path)
        os.ftruncate(self._file, length)
        self.owes = False
        """Something that cannot be made again is only in memory."""
        self._unwritten = b""
        for offset, checkpoint in list_checkpoints(path):
            if offset > length:
                checkpoint.unlink()
            else:
                self._checkpointed = offset
        self.recover()

    @property
    def in_place(self) -> bool:
        """Whether the journal is still at its path, and is shared with no copy of the project by a hard link."""
        return is_only_name(self.path, self._file)

    @property
    def cut_short(self) -> bool:
        """Something else has truncated it. Nothing more is written then, so that what is left can be read."""
        return os.fstat(self._file).st_size < self._length

    @property
    def _reserve(self) -> Path:
        return self.path.with_name("reserve")

    def write_again(self, path: Path) -> None:
        """Copies the journal, which is open even if it has no name any more, to `path`, and goes on there."""
        partial = path.with_suffix(".partial")
        with os.fdopen(self._file, "rb", closefd=False) as old, partial.open("w+b") as new:
            old.seek(0)
            shutil.copyfileobj(old, new)
            new.flush()
            os.fsync(new.fileno())
            partial.replace(path)
            os.dup2(new.fileno(), self._file, inheritable=False)
        self.path = path

    def append(self, line: bytes, durable: bool) -> None:
        """Writes a line, and never raises: what does not fit on the disk waits in memory."""
        self._unwritten += line
        self.owes |= durable
        if not self._flush():
            # The reserve makes room for the reply in flight, and for saying why the run stops.
            self._reserve.unlink(missing_ok=True)
            self._flush()

    def read_from(self, offset: int) -> bytes:
        with os.fdopen(self._file, "rb", closefd=False) as file:
            file.seek(offset)
            return file.read(max(self._length - offset, 0)) + self._unwritten[max(offset - self._length, 0) :]

    def recover(self) -> bool:
        """Writes what is waiting, and sets room aside again."""
        if not self._flush():
            return False
        try:
            self._reserve.unlink(missing_ok=True)
            self._reserve.write_bytes(os.urandom(RESERVE_BYTES))
        except OSError as error:
            self._reserve.unlink(missing_ok=True)
            self.trouble = error
            return False
        self.trouble = None
        return True

    def checkpoint(self, state: RunState, every: int = CHECKPOINT_EVERY_BYTES) -> None:
        if state.offset - self._checkpointed < every or self.trouble or self.cut_short:
            return
        self._checkpointed = state.offset
        # A checkpoint only saves time, so going without one is no failure.
        with suppress(OSError):
            os.fsync(self._file)
            save_checkpoint(self.path, state)

    def close(self) -> None:
        self._reserve.unlink(missing_ok=True)
        self._flush()
        os.close(self._file)

    def _flush(self) -> bool:
        try:
            if self.cut_short:
                self._unwritten = b""
            while self._unwritten:
                written = os.pwrite(self._file, self._unwritten, self._length)
                self._length, self._unwritten = self._length + written, self._unwritten[written:]
            if self.owes:
                os.fsync(self._file)
                self.owes = False
        except OSError as error:
            self.trouble = error
            return False
        return True
