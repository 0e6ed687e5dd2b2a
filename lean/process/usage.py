"""What a process and its descendants use, and how much they may have."""

import ctypes
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil

MAX_FILES = 1_000


class Family:
    """The processes of one session, and their children. Cheap enough to ask several times a second."""

    def __init__(self, leader: int) -> None:
        self._leader = leader
        self._members: dict[int, psutil.Process] = {}
        self._seen: set[int] = set()
        self._newest: bytes | None = None

    def members(self) -> list[psutil.Process]:
        newest = _newest_process()
        if newest is None or newest != self._newest:
            self._newest = newest
            alive = set(psutil.pids())
            self._members = {pid: member for pid, member in self._members.items() if pid in alive}
            for pid in sorted(alive - self._seen):
                with suppress(OSError, psutil.Error):
                    # Where seccomp is missing, a child can start a session of its own.
                    if os.getsid(pid) == self._leader or (self._seen and psutil.Process(pid).ppid() in self._members):
                        self._members[pid] = psutil.Process(pid)
            self._seen = alive
        return list(self._members.values())

    def private_bytes(self) -> int:
        """Mapped `.olean` files are shared among all Lean processes, so they are not counted."""
        total = 0
        for process in self.members():
            with suppress(psutil.Error):
                memory = process.memory_info()
                total += (
                    memory.rss - memory.shared if hasattr(memory, "shared") else _footprint(process.pid) or memory.rss
                )
        return total

    def cpu_seconds(self) -> float:
        total = 0.0
        for process in self.members():
            with suppress(psutil.Error):
                total += sum(process.cpu_times()[:4])
        return total


class _Rusage(ctypes.Structure):
    """`rusage_info_v0`, from macOS's <sys/resource.h>."""

    _fields_ = (("before", ctypes.c_uint64 * 9), ("footprint", ctypes.c_uint64), ("after", ctypes.c_uint64 * 2))


@cache
def _system_library() -> Any:
    return ctypes.CDLL(None)


def _footprint(pid: int) -> int:
    """A process's private memory on macOS, or 0 if unknown. psutil's way to it is for root only."""
    usage, ask = _Rusage(), getattr(_system_library(), "proc_pid_rusage", None)
    return int(usage.footprint) if ask and ask(pid, 0, ctypes.byref(usage)) == 0 else 0


def overflows(folder: Path, limit: int) -> bool:
    """Whether it holds more than `limit` bytes, or more files than can be counted several times a second."""
    files = 0
    for parent, children, names in os.walk(folder):
        files += len(children) + len(names)
        if files > MAX_FILES:
            return True
        for name in names:
            with suppress(OSError):
                limit -= Path(parent, name).lstat().st_blocks * 512
    return limit < 0


def _newest_process() -> bytes | None:
    """Linux tells the last process id that it gave out. While that stays the same, no family has grown."""
    with suppress(OSError):
        last = Path("/proc/loadavg").read_bytes().split()[-1]
        return None if last == b"0" else last
    return None


def default_memory_limit(membership: Path = Path("/proc/self/cgroup"), groups: Path = Path("/sys/fs/cgroup")) -> int:
    """Half of what the machine has, or of what its container or batch job is allowed."""
    limits = [psutil.virtual_memory().total]
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, name = line.split(":", 2)
        if controllers in ("", "memory"):
            group, file = Path(name.lstrip("/")), "memory.limit_in_bytes" if controllers else "memory.max"
            for level in (group, *group.parents):
                with suppress(OSError, ValueError):
                    limits.append(int((groups / controllers / level / file).read_text()))
    return min(limits) // 2
