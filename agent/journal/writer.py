"""Appending to a journal so that a kill or a full disk loses nothing that was acknowledged."""

import os
import zlib
from contextlib import suppress
from pathlib import Path

from coprover.agent.atomic import write_atomically
from coprover.agent.journal.reader import CHECKPOINT_SUFFIX, checkpoints_of, list_checkpoints
from coprover.agent.journal.state import RunState

CHECKPOINT_EVERY_BYTES = 2 << 20
RESERVE_BYTES = 2 << 20


class JournalWriter:
    def __init__(self, path: Path, length: int) -> None:
        """Drops what lies past `length`: a torn last line, which nobody was ever told of."""
        self.path = path
        self.trouble: OSError | None = None
        """Set when a write fails, until `recover` finds room again."""
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
        os.ftruncate(self._file, length)
        self._length, self._checkpointed = length, 0
        self.owes = False
        """Something that cannot be made again is only in memory."""
        self._unwritten = b""
        self._reserve = path.with_name("reserve")
        for offset, checkpoint in list_checkpoints(path):
            if offset > length:
                checkpoint.unlink()
            else:
                self._checkpointed = offset
        self.recover()

    def append(self, line: bytes, durable: bool) -> None:
        """Never raises. What does not fit on the disk waits in memory."""
        self._unwritten += line
        self.owes |= durable
        if not self._flush():
            # The reserve makes room for the reply in flight, and for saying why the run stops.
            self._reserve.unlink(missing_ok=True)
            self._flush()

    def read_from(self, offset: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(offset)
            return file.read(max(self._length - offset, 0)) + self._unwritten[max(offset - self._length, 0) :]

    def recover(self) -> bool:
        """Writes what is waiting, and sets room aside again."""
        if not self._flush():
            return False
        try:
            self._reserve.write_bytes(os.urandom(RESERVE_BYTES))
        except OSError as error:
            self._reserve.unlink(missing_ok=True)
            self.trouble = error
            return False
        self.trouble = None
        return True

    def checkpoint(self, state: RunState, every: int = CHECKPOINT_EVERY_BYTES) -> None:
        if state.offset - self._checkpointed < every or self.trouble:
            return
        self._checkpointed = state.offset
        # A checkpoint only saves time, so going without one is no failure.
        with suppress(OSError):
            os.fsync(self._file)
            checkpoints_of(self.path).mkdir(exist_ok=True)
            data = zlib.compress(state.model_dump_json().encode(), level=1)
            write_atomically(checkpoints_of(self.path) / f"{state.offset}{CHECKPOINT_SUFFIX}", data)

    def close(self) -> None:
        self._reserve.unlink(missing_ok=True)
        self._flush()
        os.close(self._file)

    def _flush(self) -> bool:
        try:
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
