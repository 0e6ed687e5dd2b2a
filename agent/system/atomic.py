"""Writing a file so that a reader, or a crash, finds the old one or the new one whole."""

import os
from pathlib import Path


def write_atomically(path: Path, data: bytes, durable: bool = False) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            if path.exists():
                os.fchmod(file.fileno(), path.stat().st_mode)
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def is_only_name(path: Path, descriptor: int) -> bool:
    """Whether `path`, and no other hard link, leads to the open file."""
    try:
        opened = os.fstat(descriptor)
        return os.path.samestat(path.stat(), opened) and opened.st_nlink <= 1
    except OSError:
        return False
