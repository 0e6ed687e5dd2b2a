"""Finding the Lean that a folder asks for."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from coprover.lean.errors import EnvironmentFault


class LeanMissing(EnvironmentFault):
    def __init__(self) -> None:
        super().__init__("No Lean was found. Install elan, or run `coprover setup` to download Lean.")


@dataclass(frozen=True)
class Toolchain:
    prefix: Path
    version: str
    commit: str

    @property
    def lean(self) -> Path:
        return self.prefix / "bin" / "lean"

    @property
    def lake(self) -> Path:
        return self.prefix / "bin" / "lake"

    @property
    def library(self) -> Path:
        return self.prefix / "lib" / "lean"

    @property
    def sources(self) -> Path:
        return self.prefix / "src" / "lean"


def cache_folder() -> Path:
    return platformdirs.user_cache_path("coprover")


def find_toolchain(folder: Path) -> Toolchain:
    """elan's choice for `folder`, else the Lean on PATH, else the one that `coprover setup` installed."""
    search = os.pathsep.join([os.environ.get("PATH", ""), str(cache_folder() / "tools" / "lean" / "bin")])
    lean = shutil.which("lean", path=search)
    if lean is None:
        raise LeanMissing

    def ask(flag: str) -> str:
        return subprocess.run([lean, flag], cwd=folder, capture_output=True, text=True, check=True).stdout.strip()

    version, commit = re.findall(r"version ([^,]+),.* commit (\w+)", ask("--version"))[0]
    return Toolchain(Path(ask("--print-prefix")), version, commit)
