"""Confining Lean, which runs whatever code the model writes."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from coprover.lean.toolchain import cache_folder

SYSTEM = [Path(p) for p in ("/usr", "/bin", "/lib", "/lib64", "/etc/localtime", "/etc/ld.so.cache")]


@dataclass(frozen=True)
class Sandbox:
    name: str = "bubblewrap"

    def wrap(self, command: Sequence[str], readable: Sequence[Path], folder: Path) -> list[str]:
        program = shutil.which("bwrap") or str(cache_folder() / "tools" / "bubblewrap" / "bin" / "bwrap")
        binds = [word for path in (*SYSTEM, *readable) for word in ("--ro-bind-try", str(path), str(path))]
        walls = ["--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--new-session"]
        own = ["--proc", "/proc", "--dev", "/dev", "--bind", str(folder), str(folder), "--chdir", str(folder)]
        return [program, *walls, *binds, *own, "--", *command]
