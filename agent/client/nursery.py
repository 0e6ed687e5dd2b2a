"""The process from which engines are forked. A batch keeps one, and so imports everything once."""

import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from typing import BinaryIO


class Nursery:
    """A handle on the nursery, which starts on first use and again if it has died. Its engines outlive it."""

    def __init__(self, preload: Sequence[str] = ()) -> None:
        """`preload` names modules that every engine would import."""
        # -P: a file in the user's folder must not be taken for one of our modules.
        self._command = [sys.executable, "-P", "-m", "coprover.agent.engine", *preload]
        self._running: tuple[socket.socket, BinaryIO, subprocess.Popen[bytes]] | None = None
        self._one_at_a_time = threading.Lock()

    def start(self) -> tuple[socket.socket, BinaryIO]:
        """Unless it is running. Returns the way to it, and the file in which it says why it fails."""
        if self._running is None or self._running[2].poll() is not None:
            self.close()
            (ours, theirs), said = socket.socketpair(), TemporaryFile()  # noqa: SIM115 (`close` closes it)
            with theirs:
                process = subprocess.Popen(
                    self._command, stdin=theirs.fileno(), stdout=said, stderr=said, cwd="/", start_new_session=True
                )
            self._running = ours, said, process
        return self._running[:2]

    def fork(self, stdin: BinaryIO, stdout: BinaryIO, log: BinaryIO) -> None:
        """An engine gets its own copy of these streams. If none comes to life, they are just closed."""
        with self._one_at_a_time:
            channel, said = self.start()
            with suppress(ConnectionError):
                socket.send_fds(channel, [b"+"], [stream.fileno() for stream in (stdin, stdout, log)])
                # On macOS, a descriptor that is closed before it has been received can be lost.
                if channel.recv(1):
                    return
            said.seek(0)
            log.write(said.read())

    def close(self) -> None:
        if self._running:
            (channel, said, process), self._running = self._running, None
            channel.close()
            process.wait()
            said.close()


_early: list[Nursery] = []


def start_early() -> None:
    """Has the next engine's imports done on another core, while this process does its own."""
    (nursery := Nursery()).start()
    _early.append(nursery)


def for_one_run() -> Nursery:
    return _early.pop() if _early else Nursery()
