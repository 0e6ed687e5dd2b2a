"""The nursery's process: it forks an engine for each set of streams that arrives on its standard input."""

import gc
import os
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module

from coprover.agent.system.garbage import collect_seldom


def fork_engines() -> bool:
    """Returns True in each new engine, and False in the nursery once no more are wanted."""
    channel = socket.socket(fileno=os.dup(0))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with channel, suppress(ConnectionError):
        while streams := socket.recv_fds(channel, 1, 3)[1]:
            is_engine = _fork(log=streams[2])
            for number, stream in enumerate(streams):
                if is_engine:
                    os.dup2(stream, number)
                os.close(stream)
            if is_engine:
                os.setsid()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                return True
            channel.send(b"+")
    return False


def _fork(log: int) -> bool:
    try:
        return os.fork() == 0
    except OSError as error:
        os.write(log, f"No process can be started: {error.strerror}.\n".encode())
        return False


if __name__ == "__main__":
    collect_seldom()
    # A thread imports the SDK. After each system call, the others would wait 5 ms for it.
    sys.setswitchinterval(0.0005)
    from coprover.agent.engine.process import main

    for module in sys.argv[1:]:
        import_module(module)
    # The engines then share these objects' memory, which a collection would write to.
    gc.freeze()
    if fork_engines():
        main()
