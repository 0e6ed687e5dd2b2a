"""Reading and writing a Lean file as its owner saved it."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from coprover.lean.errors import BadInput
from coprover.lean.text.diffs import stretches
from coprover.lean.text.files import read_text
from coprover.lean.text.splices import lines

MAX_FILE_BYTES = 8 << 20
BOM = "\ufeff"


@dataclass(frozen=True)
class Source:
    saved: str
    """As it is on the disk, with its own line ends and byte-order mark."""

    @cached_property
    def text(self) -> str:
        """What Lean and the model see: LF line ends and no byte-order mark."""
        return self.saved.removeprefix(BOM).replace("\r\n", "\n")

    def saved_with(self, text: str) -> str:
        """`text` in this file's form. Each line that stays keeps its end, and a new one ends as the one before it."""
        old, new, result = lines(self.saved.removeprefix(BOM)), lines(text), [BOM] * self.saved.startswith(BOM)
        for kind, old_start, old_stop, start, stop in stretches(lines(self.text), new):
            if kind == "equal":
                result += old[old_start:old_stop]
                continue
            models = [*old[old_start:old_stop], *reversed(old[:old_start]), *old[old_stop:]]
            is_crlf = next((line.endswith("\r\n") for line in models if line.endswith("\n")), False)
            result += (line.replace("\n", "\r\n") if is_crlf else line for line in new[start:stop])
        return "".join(result)


def read_source(path: Path) -> Source:
    return Source(read_text(path, MAX_FILE_BYTES, "Split it into modules."))


def rewrite(path: Path, saved: str) -> None:
    """Gives a file new contents, and leaves it its owner, attributes and other names.

    A whole new file takes its place where that can be made alike. Otherwise it is written in place.
    """
    data, status = saved.encode(), path.stat()
    if status.st_nlink == 1:
        partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
        try:
            with suppress(PermissionError):
                _write(partial, "xb", data)
                os.chown(partial, status.st_uid, status.st_gid)
                shutil.copystat(path, partial)
                partial.touch()
                partial.replace(path)
                return
        finally:
            with suppress(OSError):
                partial.unlink()
    # Room is claimed first, so that a full disk leaves the old text whole.
    try:
        _write(path, "ab", b"\n" * (len(data) - status.st_size))
    except OSError:
        os.truncate(path, status.st_size)
        raise
    _write(path, "r+b", data)


def _write(path: Path, mode: str, data: bytes) -> None:
    with path.open(mode) as file:
        file.write(data)
        file.truncate()
        os.fsync(file.fileno())


def reads_as(path: Path, text: str | None) -> bool:
    """Whether the file has this text. False if it cannot be read."""
    with suppress(BadInput):
        return text is not None and read_source(path).text == text
    return False
