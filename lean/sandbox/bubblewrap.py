"""The first choice on Linux: namespaces in which nothing exists but what Lean may read."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from coprover.lean.project.toolchain import installed_program
from coprover.lean.sandbox import syscalls
from coprover.lean.sandbox.access import Access
from coprover.lean.sandbox.base import Launch, Sandbox, Unavailable
from coprover.lean.sandbox.janitor import Janitor

_WALLS = ("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent")


def find_bubblewrap() -> str | None:
    installed = installed_program("bubblewrap", "bwrap")
    return shutil.which("bwrap") or (str(installed) if installed else None)


class Bubblewrap(Sandbox):
    name = "bubblewrap"
    advice = "It needs user namespaces, which most containers and Ubuntu 24.04's AppArmor rules forbid."

    def __init__(self, access: Access) -> None:
        super().__init__(access)
        program = find_bubblewrap()
        if program is None:
            raise Unavailable(
                "it is not installed. Run `coprover setup`, or install the system's `bubblewrap` package."
            )
        self._program = program
        # Namespaces alone leave the session's keyring within reach.
        self._filter = syscalls.program("confined")
        # A mount for each source would be slow, and one of their folder would show whatever is put there later.
        self._copies = Janitor() if access.sources else None
        for source in (source for sources in access.sources.values() for source in sources):
            self._copy_of(source).parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError, PermissionError):
                shutil.copyfile(source, self._copy_of(source))

    def _copy_of(self, path: Path) -> Path:
        assert self._copies
        return self._copies.folder / path.relative_to("/")

    def _link(self, path: Path, real: str) -> list[str | Path]:
        """A second mount would show what is hidden in the first, so the other name of a path stays a link."""
        if not any(map(path.is_relative_to, self.access.sources)):
            return ["--symlink", real, path]
        self._copy_of(path).parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            self._copy_of(path).symlink_to(real)
        return []

    @contextmanager
    def launch(self, command: Sequence[str], folder: Path, readable: Sequence[Path]) -> Iterator[Launch]:
        mounts: list[str | Path] = ["--proc", "/proc", "--dev", "/dev"]
        # These stay writable until the mounts inside them have been made.
        sealed: list[str | Path] = ["/dev", "/"]
        for path, kind in self.access.allowing(readable).rules().items():
            if kind == "readable" and (real := os.path.realpath(path)) != str(path):
                mounts += self._link(path, real)
            elif kind == "readable":
                mounts += "--ro-bind-try", path, path
            elif path.is_dir():
                mounts += ("--bind", self._copy_of(path), path) if kind == "sources" else ("--tmpfs", path)
                sealed.append(path)
            else:
                mounts += "--ro-bind", "/dev/null", path
        mounts += "--bind", folder, folder, "--chdir", folder
        mounts += (word for path in sealed for word in ("--remount-ro", path))
        reading, writing = os.pipe()
        with os.fdopen(reading, "rb"):
            with os.fdopen(writing, "wb") as pipe:
                pipe.write(self._filter)
            words = [self._program, *_WALLS, "--seccomp", str(reading), *map(str, mounts), "--", *command]
            yield Launch(words, [reading])
