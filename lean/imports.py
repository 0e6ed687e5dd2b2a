"""Judging a text's imports without starting Lean, and noticing when they change under a run."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from coprover.lean.header import Header, parse_header
from coprover.lean.modules import modules_under, reach
from coprover.lean.project import Project, import_problem


def bad_import(project: Project, header: Header) -> str | None:
    """What is wrong with the first import that the project's file cannot have, in words for the model."""
    for name in header.imports:
        if problem := import_problem(project, name):
            nearest = [] if project.find(name) else _nearest(project, name)
            return problem + f" The nearest names: {', '.join(nearest)}." * bool(nearest)
    return None


def _nearest(project: Project, name: str) -> list[str]:
    from rapidfuzz import fuzz, process

    names = [module for package in project.packages for module in modules_under(package.library, ".olean")]
    close = process.extract(name, names, scorer=fuzz.ratio, processor=str.lower, limit=6, score_cutoff=65)
    return [f"`{module}`" for module, _, _ in close if not import_problem(project, module)][:3]


def _status(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (twice as fast, and a project can have thousands)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _digest(path: str) -> bytes | None:
    try:
        return hashlib.sha256(Path(path).read_bytes()).digest()
    except OSError:
        return None


@dataclass(frozen=True)
class _Watched:
    module: str
    path: str
    status: tuple[int, int, int] | None
    digest: bytes | None
    """Of a source, so that saving it unchanged is no change."""

    def changed(self) -> bool:
        return _status(self.path) != self.status and (self.digest is None or _digest(self.path) != self.digest)


@dataclass(frozen=True)
class ImportStamp:
    """The state of all that a text imports.

    A pinned package is watched only at the modules through which it is entered, and at its checkout's revision:
    Lake rebuilds those modules after any change below them.
    """

    _files: tuple[_Watched, ...]

    @classmethod
    def take(cls, project: Project, text: str) -> Self:
        files = []
        for module in reach(project.packages, parse_header(text).imports):
            package = module.package
            head = package.folder / ".git" / "HEAD" if package.revision and package.folder else None
            files.append(_Watched(module.name, str(module.olean), _status(str(module.olean)), None))
            for path in map(str, filter(None, [module.source, head])):
                files.append(_Watched(module.name, path, _status(path), _digest(path)))
        return cls(tuple(files))

    def changed(self) -> list[str]:
        """The imported modules whose source or build products are no longer as they were."""
        return list(dict.fromkeys(file.module for file in self._files if file.changed()))
