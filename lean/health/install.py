"""Installing Lean and bubblewrap from conda-forge into the user's cache."""

import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from coprover.lean.errors import EnvironmentFault
from coprover.lean.project.toolchain import (
    INSTALLED_VERSION,
    LeanMissing,
    cache_folder,
    find_toolchain,
    installed_program,
    tool_folder,
    unfinished_mark,
)
from coprover.lean.sandbox.bubblewrap import find_bubblewrap


@dataclass(frozen=True)
class Download:
    package: str
    program: str
    download_mb: int
    disk_mb: int
    otherwise: str
    """Another way to get it."""


TOOLS = {
    "lean": Download(f"lean4 =={INSTALLED_VERSION}", "lean", 780, 3800, "install elan, Lean's version manager"),
    "bubblewrap": Download("bubblewrap", "bwrap", 2, 10, "install the system's `bubblewrap` package"),
}


def missing_tools(folder: Path = Path()) -> list[str]:
    """The tools that work in `folder` lacks and that `install` can supply."""
    missing = []
    try:
        find_toolchain(folder)
    except LeanMissing:
        missing.append("lean")
    except EnvironmentFault:
        pass  # The project needs another Lean: the one that we install would be no better.
    if sys.platform == "linux" and find_bubblewrap() is None:
        missing.append("bubblewrap")
    return missing


def describe(tools: Sequence[str]) -> str:
    """What `install` would cost, known without asking the network."""
    download, disk = sum(TOOLS[t].download_mb for t in tools), sum(TOOLS[t].disk_mb for t in tools)
    names = " and ".join(f"Lean {INSTALLED_VERSION}" if tool == "lean" else tool for tool in tools)
    return f"{names} from conda-forge: about {download:,} MB to download, {disk:,} MB in {cache_folder()}"


async def install(tools: Sequence[str], channel: str = "conda-forge") -> None:
    """Shows progress on a terminal. An installation that was cut short is never used, and is done again."""
    from filelock import AsyncFileLock

    for name in tools:
        try:
            tool_folder(name).parent.mkdir(parents=True, exist_ok=True)
            async with AsyncFileLock(tool_folder(f"{name}.lock")):
                if installed_program(name, TOOLS[name].program) is None:
                    await _install(name, channel)
        except OSError as error:
            raise EnvironmentFault(
                f"{name} cannot be installed in {cache_folder()}: {error}. Set XDG_CACHE_HOME to another folder."
            ) from None


async def _install(name: str, channel: str) -> None:
    import rattler
    from rattler import exceptions

    tool, prefix, downloads = TOOLS[name], tool_folder(name), tool_folder(f"{name}.downloads")
    unfinished_mark(name).touch()
    for leftover in (prefix, downloads):
        shutil.rmtree(leftover, ignore_errors=True)
    if (free := shutil.disk_usage(prefix.parent).free // 10**6) < tool.disk_mb:
        raise OSError(f"it needs {tool.disk_mb:,} MB, and {free:,} MB are free")
    try:
        gateway = rattler.Gateway(cache_dir=downloads / "channels")
        records = await rattler.solve(
            [channel], [tool.package], gateway, virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=sys.stderr.isatty())
    except exceptions.SolverError:
        raise EnvironmentFault(f"{channel} has no {tool.package} for this system. Instead, {tool.otherwise}.") from None
    except (exceptions.GatewayError, exceptions.InstallerError, exceptions.IoError) as error:
        raise EnvironmentFault(
            f"{name} could not be installed from {channel}: {error}\n"
            f"Check the network and run `coprover setup` again, or {tool.otherwise}."
        ) from None
    # The installed files are hard links or copies, and do not need these.
    shutil.rmtree(downloads, ignore_errors=True)
    unfinished_mark(name).unlink()
