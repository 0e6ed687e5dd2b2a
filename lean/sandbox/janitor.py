"""A temporary folder and a process group that go when this process goes, even if it is killed."""

import fcntl
import os
import subprocess
import tempfile
import time
import weakref
from contextlib import suppress
from pathlib import Path

PREFIX = "coprover-lean-"

# The kernel closes the pipe when this process ends, however it ends. The last line read names the group.
_SCRIPT = """\
trap '' HUP INT TERM
while read -r line; do group=$line; done
[ -z "$group" ] || kill -s KILL -- "-$group"
rm -rf -- "$1" || { sleep 0.2; chmod -R u+rwx "$1"; rm -rf -- "$1"; }
"""


class Janitor:
    """A small shell outside the sandbox. It holds a lock on the folder for as long as that is in use."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or Path(tempfile.mkdtemp(prefix=PREFIX)).resolve()
        lock = os.open(self.folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            _lock(lock, required=folder is not None)
            self._shell = subprocess.Popen(
                ["/bin/sh", "-c", _SCRIPT, "coprover-janitor", self.folder],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={"PATH": os.pathsep.join([os.defpath, os.environ.get("PATH", "")])},
                pass_fds=[lock],
                start_new_session=True,
            )
        finally:
            os.close(lock)
        self.clean_up = weakref.finalize(self, _dismiss, self._shell)
        """Ends the group and deletes the folder. It blocks until that is done."""

    def watch(self, group: int | None) -> None:
        """Give None once the group has ended, since its number will be used again."""
        assert self._shell.stdin
        with suppress(BrokenPipeError, ValueError):
            self._shell.stdin.write(f"{group or ''}\n".encode())


def _lock(descriptor: int, required: bool) -> None:
    """Some network file systems have no locks on folders. Those folders are then never swept."""
    with suppress(*(() if required else (OSError,))):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _dismiss(shell: subprocess.Popen[bytes]) -> None:
    assert shell.stdin
    shell.stdin.close()
    shell.wait()


def sweep() -> None:
    """Deletes the folders whose janitor was killed too, as when a container or the machine stopped."""
    for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):
            status = folder.lstat()
            # A new folder may not be locked yet.
            if status.st_uid == os.getuid() and status.st_mtime < time.time() - 60:
                Janitor(folder).clean_up()
