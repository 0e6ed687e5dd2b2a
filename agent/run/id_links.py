"""Links in the user's state folder, by which a run's id finds it from any folder."""

import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path


def state_folder(kind: str) -> Path:
    return user_state_path("coprover") / kind


def short_name(folder: Path) -> str:
    return f"{folder.name}-{zlib.crc32(os.fsencode(folder)):08x}"


def note_birth(run: Path) -> None:
    _link(state_folder("runs") / run.name, run)


def note_home(home: Path) -> None:
    _link(state_folder("homes") / short_name(home.absolute()), home)


def birthplace(run_id: str) -> Path | None:
    """The folder in which the run was made, if that was on this machine."""
    with suppress(OSError):
        return (state_folder("runs") / run_id).readlink().parent.resolve()
    return None


def places_of(run_id: str) -> Iterator[Path]:
    """Where the run was made, and then wherever it is among the folders of runs that have been seen."""
    if home := birthplace(run_id):
        yield home / run_id
    with suppress(OSError):
        for link in state_folder("homes").iterdir():
            if os.path.exists(link / run_id):  # noqa: PTH110 (pathlib raises if it may not look)
                yield link.resolve() / run_id


def _link(link: Path, target: Path) -> None:
    with suppress(OSError):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target.absolute())
