"""The installed program in a real pseudo-terminal."""

import codecs
import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
import time
from contextlib import suppress

from tests.runs import COMMAND, PATIENCE_SECONDS

_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)")


def _take_terminal():
    """Closing it then hangs the program up, which must end it even under `nohup`."""
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)


class Terminal:
    def __init__(self, *arguments, cwd, size=(120, 40), program=COMMAND, **environment):
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", size[1], size[0], 0, 0))
        inherited = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES", "NO_COLOR")}
        self.process = subprocess.Popen(
            [program, *map(str, arguments)],
            cwd=cwd,
            env=inherited | {"TERM": "xterm-256color", "COLORTERM": "truecolor"} | environment,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            preexec_fn=_take_terminal,
        )
        os.close(slave)
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self.output = ""
        """Every byte so far, escapes included."""
        self._typed_at = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.hang_up()

    def type(self, keys):
        self.read(0)
        self._typed_at = len(self.output)
        os.write(self._master, keys.encode())

    def read(self, seconds):
        """False once the program has closed the terminal."""
        deadline = time.monotonic() + seconds
        while select.select([self._master], [], [], max(deadline - time.monotonic(), 0))[0]:
            try:
                data = os.read(self._master, 1 << 16)
            except OSError:
                data = b""
            if not data:
                return False
            self.output += self._decode(data)
        return True

    def expect(self, text):
        """Waits for the text to be painted after the last keys."""
        deadline, alive = time.monotonic() + PATIENCE_SECONDS, True
        while text not in (painted := _ESCAPES.sub("", self.output[self._typed_at :])):
            assert alive, f"the program ended before showing {text!r}:\n{painted[-3000:]}"
            assert time.monotonic() < deadline, f"{text!r} was never shown:\n{painted[-3000:]}"
            select.select([self._master], [], [], 1)
            alive = self.read(0)

    def wait(self):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.process.poll() is None and self.read(0.1):
            assert time.monotonic() < deadline, "the program did not end"
        return self.process.wait(PATIENCE_SECONDS)

    def hang_up(self):
        with suppress(OSError):
            os.close(self._master)
        self._master = -1
