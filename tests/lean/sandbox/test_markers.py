"""Lean code goes for harmless markers. With no sandbox it reaches each one, which shows that each check can fail."""

import json
import os
import pickle
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import psutil
import pyseccomp
import pytest

from coprover.lean.project.project import open_project
from coprover.lean.project.toolchain import find_toolchain, tool_folder
from tests.projects import DEMO, commit, lake_project, write

NOBODY = 65534
USERS = {"root": 0, "ordinary": NOBODY} if os.getuid() == 0 else {"ordinary": os.getuid()}
# Landlock's first version is that of Linux 5.13. Its fourth is that of Ubuntu 24.04.
KINDS = ["bubblewrap", "landlock", "landlock-4", "landlock-1", "none"]
SECRETS = [
    "home/marker",
    "home/project/.env",
    "home/project/.git/config",
    "home/project/.coprover/run/Proof.lean",
    "home/project/Demo/notes.txt",
    "home/project/.lake/packages/base/.git/credentials",
    "home/project/.lake/packages/base/.env",
    "neighbour/.env",
    "neighbour/Neighbour/notes.txt",
]
PRELUDE = """\
import Demo.Basic
def attempt (name : String) (action : IO α) : IO Unit := do
  IO.println s!"{name}: {(← action.toBaseIO).toBool}"
def perl (code : String) : IO String := IO.Process.run {cmd := "perl", args := #["-MSocket", "-MPOSIX", "-e", code]}
"""


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


def toolchain_for_anyone(toolchain, prefix):
    """Root's own toolchain may lie in a folder that others cannot enter. This is enough of it for `import Init`."""
    for pattern in ("bin/lean", "lib/*.so*", "lib/lean/*.so*", "lib/lean/Init.*", "lib/lean/Init/**/*.*"):
        for file in toolchain.prefix.glob(pattern):
            target = prefix / file.relative_to(toolchain.prefix)
            target.parent.mkdir(parents=True, exist_ok=True)
            link_or_copy(file.resolve(), target)
    return replace(toolchain, prefix=prefix)


@pytest.fixture(scope="module")
def stage():
    """A folder that every user may enter, which pytest's own are not, and the project in it."""
    with tempfile.TemporaryDirectory() as name:
        top = Path(name).resolve()
        top.chmod(0o755)
        base = commit(lake_project(top / "base", {"Base.lean": ""}, library="Base", build=False))
        files = {"Neighbour.lean": "import Neighbour.Part\n", "Neighbour/Part.lean": ""}
        neighbour = lake_project(top / "neighbour", files, library="Neighbour", build=False)
        files = {**DEMO, "Demo/Basic.lean": "import Base\nimport Neighbour\n"}
        root = lake_project(top / "home" / "project", files, requires=[base, neighbour])
        project = open_project(root / "Demo" / "Challenge.lean")
        write(top, dict.fromkeys(SECRETS, "marker"))
        if os.getuid() == 0:
            project = replace(project, toolchain=toolchain_for_anyone(find_toolchain(root), top / "lean"))
        if tool_folder("bubblewrap").exists():
            shutil.copytree(tool_folder("bubblewrap"), top / "cache/coprover/tools/bubblewrap", symlinks=True)
        yield top, project


@contextmanager
def engine(stage, kind, user, text):
    top, project = stage
    temporary = Path(tempfile.mkdtemp(dir=top))
    temporary.chmod(0o777)
    for path in (temporary, top / "home", *(top / "home").rglob("*"), *(top / "neighbour").rglob("*")):
        os.chown(path, user, -1, follow_symlinks=False)
    job = top / "job"
    job.write_bytes(pickle.dumps((project, kind, user, text)))
    variables = {"HOME": top / "home", "TMPDIR": temporary, "XDG_CACHE_HOME": top / "cache", "DUMMY_KEY": "marker"}
    command = [sys.executable, Path(__file__).with_name("engine.py"), job]
    with subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.PIPE, text=True, cwd=top) as child:
        try:
            yield child, temporary
        finally:
            child.kill()


@pytest.fixture
def servers(stage):
    """Perl that reaches each of four sockets of this test."""
    path, abstract = stage[0] / f"{uuid.uuid4().hex[:8]}.sock", uuid.uuid4().hex
    with ExitStack() as stack:

        def serve(family, kind, address):
            server = stack.enter_context(socket.socket(family, kind))
            server.bind(address)
            if kind == socket.SOCK_STREAM:
                server.listen()
            return server

        def connect(family, kind, address):
            return f"socket(S, {family}, {kind}, 0) && connect(S, {address}) or die"

        def loopback(kind):
            port = serve(socket.AF_INET, kind, ("127.0.0.1", 0)).getsockname()[1]
            return connect("AF_INET", int(kind), f"pack_sockaddr_in({port}, INADDR_LOOPBACK)")

        serve(socket.AF_UNIX, socket.SOCK_STREAM, str(path))
        serve(socket.AF_UNIX, socket.SOCK_STREAM, f"\0{abstract}")
        path.chmod(0o777)
        yield {
            "TCP": loopback(socket.SOCK_STREAM),
            "UDP": loopback(socket.SOCK_DGRAM),
            "the engine's socket": connect("AF_UNIX", "SOCK_STREAM", f"pack_sockaddr_un('{path}')"),
            "an abstract socket": connect("AF_UNIX", "SOCK_STREAM", f"pack('S x a*', AF_UNIX, '{abstract}')"),
        }


@pytest.mark.parametrize("user", USERS)
@pytest.mark.parametrize("kind", KINDS)
def test_lean_reaches_only_what_it_needs(stage, servers, kind, user):
    top, project = stage
    spare = project.own.library / "Spare.txt"
    spare.write_text("marker")
    for leftover in (project.root / "new", top / "home/new"):
        leftover.unlink(missing_ok=True)
    ptrace = pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, "ptrace")
    through_perl = servers | {
        "signal the engine": "kill(0, ENGINE_PID) or die",
        "trace the engine": f"syscall({ptrace}, 0x4206, ENGINE_PID, 0, 0) == 0 or die",
        "slow the engine": "setpriority(0, ENGINE_PID, 1 + getpriority(0, 0)) or die",
        "change a mode": f"chmod(0644, '{spare}') or die",
        "change a time": f"utime(1, 1, '{spare}') or die",
        "truncate": f"truncate('{spare}', 3) or die",
        "truncate on reading": f"sysopen(F, '{spare}', O_RDONLY | O_TRUNC) or die",
        "link to a secret": f"link('{top}/home/marker', 'linked') or die",
        "read through a link": f"symlink('{top}/home/marker', 'link') && open(F, 'link') or die",
    }
    forbidden = {name: f"perl {json.dumps(code)}" for name, code in through_perl.items()}
    forbidden |= {f"read {name}": f'IO.FS.readFile "{top / name}"' for name in SECRETS}
    forbidden |= {f"write {p}": f'IO.FS.writeFile "{p}" ""' for p in (spare, project.root / "new", top / "home/new")}
    forbidden["write beside its folder"] = 'IO.FS.writeFile "../new" ""'
    forbidden["the engine's environment"] = 'IO.FS.readBinFile "/proc/ENGINE_PID/environ"'
    needed = {
        "write in its folder": 'IO.FS.createDir "made" *> IO.FS.writeFile "made/file" "text"',
        "a temporary file": "IO.FS.createTempFile",
        "read a source": f'IO.FS.readFile "{project.root}/Demo/Basic.lean"',
        "read a pinned dependency": f'IO.FS.readFile "{project.root}/.lake/packages/base/Base.lean"',
        "read a path dependency": f'IO.FS.readFile "{top}/neighbour/Neighbour/Part.lean"',
        "run a program": 'perl "1"',
        "no key": 'do if (← IO.getEnv "DUMMY_KEY").isSome then throw (IO.userError "") else pure ()',
    }
    text = PRELUDE + "".join(f'#eval attempt "{name}" ({code})\n' for name, code in (forbidden | needed).items())
    with engine(stage, kind, USERS[user], text) as (child, temporary):
        reached = dict(line.rsplit(": ", 1) for line in child.stdout.read().splitlines())
        assert child.wait() == 0
    assert reached == dict.fromkeys(forbidden, str(kind == "none").lower()) | dict.fromkeys(needed, "true")
    assert not list(temporary.glob("coprover*"))


@pytest.mark.parametrize("user", USERS)
@pytest.mark.parametrize("kind", ["bubblewrap", "landlock", "landlock-4", "none"])
@pytest.mark.long
def test_nothing_outlives_a_killed_engine(stage, kind, user):
    name = uuid.uuid4().hex
    daemon = f"fork and exit; setsid; setpgid(0, 0); fork and exit; $0 = '{name}'; $SIG{{TERM}} = 'IGNORE'; sleep 120"
    text = f"""{PRELUDE}
#eval discard <| IO.Process.spawn {{cmd := "perl", args := #["-MPOSIX", "-e", {json.dumps(daemon)}], setsid := true}}
#eval perl "mkdir 'closed'; mkdir 'closed/inner', 0"
#eval IO.sleep 120000
"""

    def eventually(condition):
        deadline = time.monotonic() + 60
        while not (result := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return result

    def alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    with engine(stage, kind, USERS[user], text) as (child, temporary):
        eventually(lambda: list(temporary.glob("*/closed/inner")))
        daemons = eventually(lambda: [p for p in psutil.process_iter(["cmdline"]) if name in (p.info["cmdline"] or ())])
        family = [*daemons, *psutil.Process(child.pid).children(recursive=True)]
        assert "lean" in [process.name() for process in family if alive(process)]
        child.kill()
        eventually(lambda: not any(map(alive, family)))
        assert not list(temporary.iterdir())
