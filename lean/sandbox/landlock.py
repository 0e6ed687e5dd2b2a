"""For Linux where user namespaces are forbidden: Landlock guards the files, and seccomp all else."""

import ctypes
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import py_landlock as landlock
from py_landlock import AccessFs
from py_landlock.abi import get_supported_fs, get_supported_net, get_supported_scope
from py_landlock.prctl import set_no_new_privs

from coprover.lean.sandbox import syscalls
from coprover.lean.sandbox.access import Access
from coprover.lean.sandbox.base import Launch, Sandbox, Unavailable

_READ = AccessFs.READ_FILE | AccessFs.READ_DIR | AccessFs.EXECUTE
_ON_FILES = AccessFs.READ_FILE | AccessFs.EXECUTE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE
_DEVICES = ("/dev/urandom", "/dev/random", "/dev/zero", "/sys/devices/system/cpu/online")
_CAPABILITY_VERSION = 0x20080522


class Landlock(Sandbox):
    name = "landlock"

    def __init__(self, access: Access) -> None:
        super().__init__(access)
        try:
            self._abi = landlock.get_abi_version()
        except landlock.LandlockError as error:
            raise Unavailable(f"{error}. It needs Linux 5.13 or later, with `landlock` in the `lsm=` list.") from None
        # Before Linux 6.12, Landlock cannot keep signals inside the sandbox.
        scoped = landlock.Scope.SIGNAL in get_supported_scope(self._abi)
        self._load_filter = syscalls.loader(syscalls.program("confined" if scoped else "confined, without signals"))

    @contextmanager
    def launch(self, command: Sequence[str], folder: Path, readable: Sequence[Path]) -> Iterator[Launch]:
        handled = get_supported_fs(self._abi)
        ruleset = landlock.create_ruleset(
            landlock.RulesetAttr(handled, get_supported_net(self._abi), get_supported_scope(self._abi))
        )
        capset = ctypes.CDLL(None).capset

        def grant(path: Path, rights: AccessFs) -> None:
            with suppress(FileNotFoundError, PermissionError):
                target = os.open(path, os.O_PATH)
                try:
                    possible = handled if stat.S_ISDIR(os.fstat(target).st_mode) else handled & _ON_FILES
                    landlock.add_rule(ruleset, landlock.PathBeneathAttr(rights & possible, target))
                finally:
                    os.close(target)

        def confine() -> None:
            set_no_new_privs()
            landlock.restrict_self(ruleset, None)
            # With no new privileges, root does not get its capabilities back when it starts a program.
            if capset((ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()):
                raise OSError("capset")
            self._load_filter()

        try:
            for path in (*_granted(self.access.allowing(readable)), *map(Path, _DEVICES)):
                grant(path, _READ)
            grant(Path(os.devnull), _ON_FILES)
            grant(folder, handled)
            yield Launch(command, before_exec=confine)
        finally:
            os.close(ruleset)


def _granted(access: Access) -> Iterator[Path]:
    """Landlock can only allow, so a folder with something hidden in it is allowed entry by entry."""
    rules = access.rules()
    closed = {path for path, kind in rules.items() if kind != "readable"}
    split = {parent for path in closed for parent in path.parents}

    def around_hidden(path: Path) -> Iterator[Path]:
        if path in split:
            for entry in path.iterdir():
                if entry not in closed and not entry.is_symlink():
                    yield from around_hidden(entry)
        else:
            yield path

    for path, kind in rules.items():
        # A rule holds for the file itself, so the other name of a linked path needs none.
        if kind == "readable" and os.path.realpath(path) == str(path):
            yield from around_hidden(path)
    for sources in access.sources.values():
        yield from sources
