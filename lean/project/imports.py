"""Judging a text's imports without starting Lean, and noticing when they change under a run."""

import asyncio
import hashlib
import math
import os
import time
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from coprover.lean.project.lake import Lake
from coprover.lean.project.modules import Package, modules_under, reach
from coprover.lean.project.project import Project, import_problem
from coprover.lean.text.header import Header, import_line, parse_header

PROBLEMS_NAMED = 8


async def bad_import(project: Project, header: Header) -> str | None:
    """What is wrong with the imports that the project's file cannot have, in words for the model."""
    # The original's imports were checked when the project was opened, and `ImportStamp` watches them.
    added = [name for name in header.imports if name not in project.imports]
    return await asyncio.to_thread(_problems, project, added) if added else None


def _problems(project: Project, names: list[str]) -> str | None:
    found = []
    for name in names:
        if problem := import_problem(project, name) or _build_problem(project, name):
            nearest = [] if project.find(name) else _nearest(project, name)
            found.append(f"{problem} The nearest names: {', '.join(nearest)}." if nearest else problem)
        if len(found) == PROBLEMS_NAMED:
            break
    return " ".join(dict.fromkeys(found)) or None


def import_advice(project: Project, header: Header, module: str) -> str:
    """What stands between a text with this header and a module that it does not import. It follows a name."""
    if obstacle := import_obstacle(project, header, module):
        return f"cannot be used: {obstacle}"
    return f"needs `{import_line(header, module)}`"


def import_obstacle(project: Project, header: Header, module: str) -> str | None:
    found = project.find(module)
    if found is None or not found.built:
        return f"`{module}` is not built"
    if header.is_module and not found.olean.with_suffix(".olean.private").exists():
        return f"`{module}` is not a `module`, and this file is"
    return None


def _build_problem(project: Project, name: str) -> str | None:
    """Lean trusts whatever it imports, so a module built against older imports could prove anything."""
    modules = {module.name: project.find(module.name) or module for module in reach(project.packages, [name])}
    if unbuilt := next((module for module in modules.values() if not module.built), None):
        return f"The module `{unbuilt.name}` is not built."
    built_at = {module.name: module.olean.stat().st_mtime_ns for module in modules.values()}
    moved_at = max((head.stat().st_mtime_ns for package in project.dependencies if (head := package.head)), default=0)
    suspects = []
    for module in modules.values():
        if module.package.revision is None:
            edited_at = module.source.stat().st_mtime_ns if module.source else math.inf
            newest = max([edited_at, *(built_at.get(other, math.inf) for other in module.imports())])
        else:
            newest = moved_at if module.package in project.dependencies else 0
        if newest > built_at[module.name]:
            suspects.append((module.name, newest, built_at[module.name]))
    if (
        suspects
        and project.root
        and not _up_to_date(Lake(project.toolchain, project.root), project.file, name, *suspects)
    ):
        return f"The module `{name}` is out of date: it or its imports have changed since it was built."
    return None


@lru_cache(maxsize=64)
def _up_to_date(lake: Lake, file: Path, name: str, *_suspects: object) -> bool:
    """Times only raise the doubt, since git changes them too. Lake compares contents, once for each state."""
    return lake.is_up_to_date(file, name)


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
    source_of: str | None = None
    """For a module's source, the name of its package."""
    is_doubtful: bool = False
    """It was saved while it was being built, so the build may be of its earlier text."""

    def changed(self) -> bool:
        if self.is_doubtful:
            return True
        return _status(self.path) != self.status and (self.digest is None or _digest(self.path) != self.digest)


@dataclass(frozen=True)
class ImportStamp:
    """The state of all that a text imports.

    A pinned package is watched only at the modules through which it is entered, and at its checkout's revision:
    Lake rebuilds those modules after any change below them.
    """

    _files: tuple[_Watched, ...]

    @classmethod
    async def of(cls, project: Project, text: str) -> "ImportStamp":
        """The last stamp of the same imports serves for as long as it holds, which is quick to see."""
        imports = parse_header(text).imports
        last = _last_stamp(project.packages, imports)
        if not last or await last[0].changed():
            stamp = await asyncio.to_thread(cls._take, project, imports)
            if not {file.module for file in stamp._files}.issuperset(imports):
                return stamp
            last[:] = [stamp]
        return last[0]

    @classmethod
    async def as_built(cls, project: Project, text: str) -> "ImportStamp":
        """For a project that has just been opened. A source that was saved meanwhile counts as changed."""
        files, since = (await cls.of(project, text))._files, project.vouched_at or math.inf
        late = [file for file in files if file.source_of and file.status and since <= file.status[2] <= time.time_ns()]
        return cls(tuple(replace(file, is_doubtful=True) if file in late else file for file in files))

    @classmethod
    def _take(cls, project: Project, imports: tuple[str, ...]) -> "ImportStamp":
        files = []
        for module in reach(project.packages, imports):
            files.append(_Watched(module.name, str(module.olean), _status(str(module.olean)), None))
            for place, package in ((module.source, module.package.name), (module.package.head, None)):
                if place:
                    files.append(_Watched(module.name, str(place), _status(str(place)), _digest(str(place)), package))
        return cls(tuple(files))

    @property
    def built(self) -> "ImportStamp":
        """Without the sources, which Lean does not read."""
        return ImportStamp(tuple(file for file in self._files if file.is_doubtful or not file.source_of))

    def sources_in(self, package: Package | None) -> dict[str, Path]:
        return {file.module: Path(file.path) for file in self._files if package and file.source_of == package.name}

    def digests_in(self, package: Package | None) -> dict[str, str]:
        files = (file for file in self._files if package and file.source_of == package.name)
        return {file.module: file.digest.hex() for file in files if file.digest}

    async def changed(self) -> list[str]:
        """The imported modules whose source or build products are no longer as they were."""
        changed = (file.module for file in self._files if file.changed())
        return list(await asyncio.to_thread(dict.fromkeys, changed)) if self._files else []


@lru_cache(maxsize=16)
def _last_stamp(_packages: Hashable, _imports: Hashable) -> list[ImportStamp]:
    """A place for at most one."""
    return []
