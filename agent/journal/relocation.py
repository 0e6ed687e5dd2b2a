"""Where the paths in a record lead, now that its project may have been moved or copied."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from filecmp import cmp
from pathlib import Path
from typing import Any, Self

from coprover.lean.project.lakefile import LAKEFILES, find_root

HOME_NAME = ".coprover"


def project_of(home: Path) -> Path:
    """The project that a folder of runs is a part of, or that folder itself if it is a part of none."""
    holders = (place.parent for place in (home, *home.parents) if place.name == HOME_NAME)
    return next(holders, None) or find_root(home) or home


def counterparts(path: Path, root: Path) -> Iterator[tuple[Path, Path]]:
    """Each folder above `path`, outermost first, with the file that `root` has in the same place."""
    for folder in reversed(path.parents):
        if os.path.exists(found := root / path.relative_to(folder)):  # noqa: PTH110 (pathlib raises if it may not look)
            yield folder, found


@dataclass(frozen=True)
class Relocation:
    home: Path
    """The folder that holds the runs now."""
    folders: tuple[tuple[Path, Path], ...]
    """Where each folder was, and where it is. Inner ones come first."""

    @classmethod
    def find(cls, file: Path, old_home: Path | None, home: Path, near: Path = Path()) -> Self:
        """The relocation of a record about `file`. One kept outside its project follows the project of `near`."""
        project, folders = project_of(home), []
        if old_home and old_home != home:
            folders = _moved_together(old_home, home)
        elif not old_home and not file.is_relative_to(project):
            folders = [(folder, project) for folder, _ in counterparts(file, project)][:1]
        found = cls(home, tuple(folders))
        if found.of(file) != file or file.is_relative_to(project):
            return found
        here = find_root(near.resolve()) or near.resolve()
        for folder, _ in counterparts(file, here):
            if not os.path.exists(file.parent) or _are_one_project(folder, here):  # noqa: PTH110
                return cls(home, ((folder, here), *folders))
        return found

    @classmethod
    def ways_back(cls, old_home: Path, home: Path) -> list[Self]:
        """From the present paths to the old ones, for each folder that may have been what was moved."""
        return [cls(old, ((new, old),)) for old, new in _moved_together(old_home, home)]

    def of(self, path: Path) -> Path:
        """A path in the project follows it even if its file is gone: a copy must never reach the original."""
        for old, new in self.folders:
            if path.is_relative_to(old):
                moved = new / path.relative_to(old)
                if moved.is_relative_to(project_of(self.home)) or os.path.exists(moved):  # noqa: PTH110
                    return moved
        return path

    def within(self, value: Any) -> Any:
        """A JSON value, with each absolute path in it relocated."""
        if isinstance(value, dict):
            return {name: self.within(part) for name, part in value.items()}
        if isinstance(value, list):
            return list(map(self.within, value))
        return str(self.of(Path(value))) if isinstance(value, str) and value.startswith("/") else value


def _moved_together(old: Path, new: Path) -> list[tuple[Path, Path]]:
    """The pair, and their parents for as long as only a parent's move would explain that the names are the same."""
    return [(old, new), *(_moved_together(old.parent, new.parent) if old.name == new.name != "" else ())]


def _are_one_project(first: Path, second: Path) -> bool:
    pairs = [(first / name, second / name) for name in LAKEFILES]
    return any(all(map(os.path.isfile, pair)) and cmp(*pair) for pair in pairs)
