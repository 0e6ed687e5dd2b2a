"""Stands where the engine does: it starts one Lean on a text, perhaps as another user, and relays what it prints."""

import asyncio
import ctypes
import os
import pickle
import sys
from pathlib import Path

import py_landlock

from coprover.lean.process.process import open_lean

PR_SET_DUMPABLE, PR_SET_PTRACER = 4, 0x59616D61


async def relay(project, kind, text):
    lean = await open_lean(project, kind)
    async with await lean.spawn("--setup", "setup.json", "Main.lean", files={"Main.lean": text}) as process:
        async for line in process.stdout:
            print(line.decode(), end="", flush=True)
        print((await process.stderr.read()).decode(), file=sys.stderr)


def main():
    project, kind, user, text = pickle.loads(Path(sys.argv[1]).read_bytes())
    kind, _, abi = kind.partition("-")
    if abi:
        py_landlock.get_abi_version = lambda: int(abi)
    if user != os.getuid():
        # The other user may be unable to read this Python, so everything is imported first.
        asyncio.run(open_lean(project, kind))
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    # Only the sandbox is to protect this process, not the system's own rules for tracing.
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_DUMPABLE, 1, 0, 0, 0)
    prctl(PR_SET_PTRACER, ctypes.c_long(-1), 0, 0, 0)
    asyncio.run(relay(project, kind, text.replace("ENGINE_PID", str(os.getpid()))))


if __name__ == "__main__":
    main()
