"""How Lean must be started to see one file as its project does."""

import json
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from coprover.lean.errors import BadInput
from coprover.lean.toolchain import Toolchain, find_toolchain


@dataclass(frozen=True)
class Package:
    name: str
    revision: str | None
    """None for a package that can change under us: the project itself, or a path dependency."""
    source_folders: tuple[Path, ...]
    library: Path
    """The folder of its `.olean` files."""


@dataclass(frozen=True)
class Project:
    """One file's view of its project. A lone file has no root and no packages."""

    file: Path
    module: str
    toolchain: Toolchain
    root: Path | None = None
    own: Package | None = None
    dependencies: tuple[Package, ...] = ()
    setup: dict[str, Any] = field(default_factory=dict)
    """The file's `ModuleSetup` for `lean --setup`, without `imports`, so that each text's own header decides."""
    environment: dict[str, str] = field(default_factory=dict)
    """The search paths."""
    readable: tuple[Path, ...] = ()
    """What a sandboxed Lean needs beside the system and the toolchain."""


def find_root(start: Path) -> Path | None:
    """The nearest folder, from `start` upwards, that has a lakefile."""
    folders = (start, *start.parents)
    return next((f for f in folders if (f / "lakefile.toml").exists() or (f / "lakefile.lean").exists()), None)


def open_project(file: Path, progress: Callable[[str], None] = lambda _: None) -> Project:
    """Asks Lake, outside the sandbox and about the trusted original. It blocks, so call it in a thread."""
    file = file.resolve()
    root = find_root(file.parent)
    toolchain = find_toolchain(root or file.parent)
    if root is None:
        setup = {"name": "Main", "isModule": False, "importArts": {}, "dynlibs": [], "plugins": [], "options": {}}
        return Project(file, "Main", toolchain, setup=setup, readable=(file,))

    def lake(*arguments: str) -> str:
        done = subprocess.run([toolchain.lake, *arguments], cwd=root, capture_output=True, text=True)
        if done.returncode:
            raise BadInput(done.stderr)
        return done.stdout

    setup = json.loads(lake("setup-file", str(file)))
    setup.pop("imports", None)
    variables = dict(line.split("=", 1) for line in lake("env").splitlines())
    environment = {name: variables[name] for name in ("LEAN_PATH", "LEAN_SRC_PATH", "LD_LIBRARY_PATH")}
    readable = tuple(Path(p) for p in os.pathsep.join(environment.values()).split(os.pathsep) if p)
    return Project(file, str(setup["name"]), toolchain, root, None, (), setup, environment, readable)
