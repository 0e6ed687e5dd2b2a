"""Finding the Lean that a folder asks for, without starting it more than once per machine."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import platformdirs

from coprover.lean.errors import EnvironmentFault
from coprover.lean.project.lakefile import uses_mathlib
from coprover.lean.text.files import MAX_TABLE_BYTES, read_text

OLDEST = (4, 26)
INSTALLED_VERSION = "4.33.0"
"""What `coprover setup` installs."""
_RELEASE = re.compile(r"v?(\d+\.\d+\.\d+)(?:-rc\d+)?")
_CHANNELS = {"stable": r"v\d+\.\d+\.\d+", "beta": r"v\d+\.\d+\.\d+-rc\d+", "nightly": r"nightly-\d.*"}
NEEDS_RELEASE = (
    "Mathlib's cache fits only an official release of Lean, and the one from `coprover setup` is another build. "
    "Install elan, Lean's version manager, and run its `lake exe cache get` in the project."
)


class LeanMissing(EnvironmentFault):
    def __init__(self, passed_over: Sequence[str] = ()) -> None:
        fix = "Run `elan default stable`" if _elan() else "Install elan"
        fix += ", or run `coprover setup` to download Lean."
        super().__init__(" ".join(["No Lean was found.", *passed_over, fix]))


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

    @property
    def is_repackaged(self) -> bool:
        """Whether conda-forge built it. Its commit hash then differs from the release's, which Lake compares."""
        return (self.prefix / "conda-meta").is_dir()

    def other_builder(self, olean: Path) -> str | None:
        """The version of the Lean that wrote `olean`, if that was not this one."""
        with olean.open("rb") as file:
            header = file.read(80).decode("ascii", "replace")
        version, commit = header[7:40].rstrip("\0"), header[40:].rstrip("\0")
        same = commit == self.commit if commit else version.split("-")[0] == self.version.split("-")[0]
        return None if same or not header.startswith("olean") else version


def cache_folder() -> Path:
    return platformdirs.user_cache_path("coprover")


def tool_folder(tool: str) -> Path:
    return cache_folder() / "tools" / tool


def installed_program(tool: str, program: str) -> Path | None:
    """A program that `coprover setup` installed, unless that was cut short."""
    path = tool_folder(tool) / "bin" / program
    return path if path.exists() and not unfinished_mark(tool).exists() else None


def unfinished_mark(tool: str) -> Path:
    return tool_folder(f"{tool}.unfinished")


def elan_home() -> Path:
    return Path(os.environ.get("ELAN_HOME") or Path.home() / ".elan")


def find_toolchain(folder: Path) -> Toolchain:
    """elan's choice for `folder`, else the Lean on PATH, else the one that `coprover setup` installed."""
    wanted, asker = _wanted(folder.resolve())
    chosen = _from_elan(wanted)
    if chosen and asker:
        return _supported(_describe(chosen))
    others, unusable = [], []
    for lean in chain(filter(None, [chosen]), _leans_without_elan()):
        try:
            toolchain = _supported(_describe(lean))
        except EnvironmentFault as error:
            # Lean 3, and a trading program, are also called `lean`.
            unusable.append(str(error).partition("\n")[0])
            continue
        if wanted is None or asker is None or _fits(toolchain.version, wanted) or _has_built(toolchain, asker):
            return toolchain
        others.append(toolchain)
    if not (others or _elan()) and uses_mathlib(folder):
        raise EnvironmentFault(f"No Lean was found. {NEEDS_RELEASE}")
    if wanted is None or asker is None or (not others and not _elan() and _fits(INSTALLED_VERSION, wanted)):
        raise LeanMissing(unusable)
    found = f"the Lean here is {others[0].version} ({others[0].prefix})" if others else "it is not installed"
    fix = "Run" if _elan() else "Install elan, Lean's version manager, and run"
    raise EnvironmentFault(f"{asker} asks for {wanted}, but {found}. {fix} `elan toolchain install {wanted}`.")


def _leans_without_elan() -> Iterator[Path]:
    for folder in os.get_exec_path():
        # elan's `lean` is elan under another name, and downloads whatever is missing.
        lean, elan = shutil.which("lean", path=folder), shutil.which("elan", path=folder)
        if lean and not (elan and Path(elan).resolve().stat().st_size == Path(lean).resolve().stat().st_size):
            yield Path(lean).resolve()
    if installed := installed_program("lean", "lean"):
        yield installed.resolve()


def _elan() -> str | None:
    return shutil.which("elan") or shutil.which("elan", path=elan_home() / "bin")


def _wanted(folder: Path) -> tuple[str | None, Path | None]:
    """The toolchain's name by elan's rules, and the `lean-toolchain` file if it came from one."""
    settings = {}
    with suppress(OSError, ValueError):
        settings = tomllib.loads((elan_home() / "settings.toml").read_text("utf-8"))
    if name := os.environ.get("ELAN_TOOLCHAIN"):
        return name, None
    for parent in (folder, *folder.parents):
        if name := settings.get("overrides", {}).get(str(parent)):
            return name, None
        pin = parent / "lean-toolchain"
        if pin.exists() and (words := read_text(pin, MAX_TABLE_BYTES).removeprefix("\ufeff").split()):
            return words[0], pin
    return settings.get("default_toolchain"), None


def _from_elan(wanted: str | None) -> Path | None:
    """The installed Lean of that name. elan itself is never asked, since it downloads what is missing or newer."""
    if wanted is None:
        return None
    toolchains = elan_home() / "toolchains"
    origin, _, release = wanted.rpartition(":")
    origin = origin or "leanprover/lean4"
    if release.startswith("nightly") and not origin.endswith("-nightly"):
        origin += "-nightly"
    prefix = _folder_name(f"{origin}:")
    names = [_folder_name(wanted), prefix + (f"v{release}" if release[:1].isdigit() else release)]
    if release in _CHANNELS:
        # As for elan without a network, a channel stands for its newest release that is installed.
        pattern = re.escape(prefix) + _CHANNELS[release]
        releases = [folder.name for folder in toolchains.glob("*") if re.fullmatch(pattern, folder.name)]
        names[:0] = sorted(releases, key=lambda name: list(map(int, re.findall(r"\d+", name))), reverse=True)
    lean = next(filter(os.path.exists, (toolchains / name / "bin" / "lean" for name in names)), None)
    return lean.resolve() if lean else None


def _folder_name(toolchain: str) -> str:
    return toolchain.replace("/", "--").replace(":", "---")


def _fits(version: str, wanted: str) -> bool:
    """A channel, or a name that the person gave to a toolchain, says nothing against any version."""
    release = wanted.rpartition(":")[2]
    if pinned := _RELEASE.fullmatch(release):
        return pinned[1] == version.split("-")[0]
    return not release.startswith("nightly-") or release in version


def _has_built(toolchain: Toolchain, pin: Path) -> bool:
    built = islice(pin.parent.glob(".lake/build/lib/**/*.olean"), 1)
    return any(toolchain.other_builder(olean) is None for olean in built)


def _supported(toolchain: Toolchain) -> Toolchain:
    if tuple(map(int, toolchain.version.split(".")[:2])) < OLDEST:
        raise EnvironmentFault(
            f"Lean {toolchain.version} ({toolchain.prefix}) is too old.\n"
            f"Move the project to Lean {OLDEST[0]}.{OLDEST[1]} or later in its `lean-toolchain` file."
        )
    return toolchain


def _describe(lean: Path) -> Toolchain:
    """Asks `lean`, and remembers the answer for as long as the program stays the same."""
    status = lean.stat()
    key = hashlib.sha256(repr((str(lean), status.st_ino, status.st_size, status.st_mtime_ns)).encode()).hexdigest()
    note = cache_folder() / "toolchains" / f"{key[:24]}.json"
    with suppress(OSError, ValueError):
        version, commit = json.loads(note.read_bytes())
        return Toolchain(lean.parents[1], version, commit)
    answer = _ask(lean, "--version")
    found = re.search(r"version (\d+\.\d+[^,]*),(?:.* commit (\w+))?", answer)
    if found is None:
        raise EnvironmentFault(f"{lean} is not Lean 4: `lean --version` printed {answer[:200]!r}.\nInstall it again.")
    toolchain = Toolchain(lean.parents[1], found[1], found[2] or "")
    if not (toolchain.library / "Init.olean").exists():
        # A wrapper may start another Lean next time, so its answer is not kept.
        return Toolchain(Path(_ask(lean, "--print-prefix")).resolve(), toolchain.version, toolchain.commit)
    with suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(json.dumps([toolchain.version, toolchain.commit]))
    return toolchain


def _ask(lean: Path, flag: str) -> str:
    try:
        done = subprocess.run([lean, flag], capture_output=True, text=True, errors="replace", timeout=120, check=True)
    except (OSError, subprocess.SubprocessError) as error:
        said = getattr(error, "stderr", None) or error
        raise EnvironmentFault(f"{lean} does not start: {str(said).strip()}\nInstall it again.") from None
    return done.stdout.strip()
