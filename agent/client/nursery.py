"""The process from which engines are forked. A batch keeps one, and so imports everything once."""

import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import BinaryIO


class Nursery:
    """A handle on the nursery, which starts on first use and again if it has died. Its engines outlive it."""

    def __init__(self, preload: Sequence[str] = ()) -> None:
        """`preload` names modules that every engine would import."""
        # -P: a file in the user's folder must not be taken for one of our modules.
        self._command = [sys.executable, "-P", "-m", "coprover.agent.engine", *preload]
        self._running: tuple[socket.socket, subprocess.Popen[bytes]] | None = None
        self._one_at_a_time = threading.Lock()

    def fork(self, stdin: BinaryIO, stdout: BinaryIO, log: BinaryIO) -> None:
        """An engine gets its own copy of these streams. If none comes to life, they are just closed."""
        with self._one_at_a_time:
            if self._running is None or self._running[1].poll() is not None:
                self.close()
                ours, theirs = socket.socketpair()
                with theirs:
                    self._running = (
                        ours,
                        subprocess.Popen(
                            self._command,
                            stdin=theirs.fileno(),
                            stdout=log,
                            stderr=log,
                            cwd="/",
                            start_new_session=True,
                        ),
                    )
            with suppress(ConnectionError):
                socket.send_fds(self._running[0], [b"+"], [stream.fileno() for stream in (stdin, stdout, log)])
                # On macOS, a descriptor that is closed before it has been received can be lost.
                self._running[0].recv(1)

    def close(self) -> None:
        if self._running:
            (channel, process), self._running = self._running, None
            channel.close()
            process.wait()
