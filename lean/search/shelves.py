"""The built modules that a project can import, package by package, and where each package's index is kept."""

import hashlib
import json
import math
import mmap
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from coprover.lean.project.modules import Package, module_name, module_path, modules_under, name_parts
from coprover.lean.project.project import Project

FORMAT = 5
"""Raise it whenever the same modules would be indexed differently."""

Imports: TypeAlias = Sequence[tuple[str, bool]]
"""Each imported module, and whether the import is private."""


@dataclass(frozen=True)
class Shelf:
    """One version of one package."""

    package: Package
    database: Path
    stamps: dict[str, str]
    """For each built module, a text that changes when the module does."""

    @property
    def can_change(self) -> bool:
        return self.package.revision is None

    def other_versions(self) -> list[Path]:
        """The indexes of the package's other versions, the one that was opened last first."""
        found = set(self.database.parent.glob(f"{self.database.name.rpartition('-')[0]}-*.sqlite")) - {self.database}
        return sorted(found, key=lambda file: -file.stat().st_mtime)

    def source(self, module: str) -> str:
        file = self.package.source(module)
        return file.read_text("utf-8", "replace") if file else ""

    def imports(self, module: str) -> Imports:
        """Read from the build, without parsing the megabytes around it."""
        key = b'"directImports":'
        try:
            with (
                module_path(self.package.library, module, ".ilean").open("rb") as file,
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
            ):
                start = data.find(key) + len(key)
                found = json.loads(data[start : data.find(b',"module":', start)])
        except (OSError, ValueError):  # Lake is rewriting it.
            return []
        return [(module_name(name_parts(name)) if not name.isascii() else name, private) for name, private, *_ in found]

    def references(self, module: str) -> Iterator[tuple[str, float, bool]]:
        """Each name in the module's source, a measure of how often it is used there, and whether it is declared."""
        try:
            references = json.loads(module_path(self.package.library, module, ".ilean").read_bytes())["references"]
        except (OSError, ValueError):
            return
        for key, places in references.items():
            if constant := json.loads(key).get("c"):
                yield constant["n"], math.log2(1 + len(places["usages"])), bool(places["definition"])


def find_shelves(project: Project, folder: Path, toolchain_modules: Sequence[str]) -> list[Shelf]:
    """The toolchain first, the project's own package last."""
    *packages, toolchain = project.packages

    def shelf(package: Package, modules: Iterable[str]) -> Shelf:
        version = f"{toolchain.revision} {package.revision or package.library}"
        digest = hashlib.sha256(version.encode()).hexdigest()[:16]
        file = f"{re.sub(r'[^A-Za-z0-9]', '_', package.name)[:50]}-{FORMAT}-{digest}.sqlite"
        stamps = {module: stamp for module in modules if (stamp := _stamp(package, module)) is not None}
        return Shelf(package, folder / file, stamps)

    prefixes = tuple(f"{root}." for root in toolchain_modules)
    chosen = (module for module in modules_under(toolchain.library, ".ilean") if f"{module}.".startswith(prefixes))
    return [shelf(toolchain, chosen), *(shelf(package, _built(package)) for package in packages)]


def _built(package: Package) -> list[str]:
    """A build that fails can leave an `.ilean` and no `.olean`."""
    return sorted(set(modules_under(package.library, ".ilean")).intersection(modules_under(package.library, ".olean")))


def _stamp(package: Package, module: str) -> str | None:
    """What changes when a module is rebuilt. None for what Lake left of one that is deleted, or no longer builds."""
    if package.revision:
        return ""
    try:
        status = module_path(package.library, module, ".olean").stat()
    except OSError:
        return None
    return f"{status.st_mtime_ns} {status.st_size}" if package.source(module) else None


def closure(roots: Iterable[str], imports_of: Callable[[str], Iterable[str]]) -> list[str]:
    """`roots` and all that they import, each module after its imports."""
    done: dict[str, None] = {}
    seen = set()
    waiting = [(root, False) for root in reversed(list(roots))]
    while waiting:
        module, expanded = waiting.pop()
        if expanded:
            done[module] = None
        elif module not in seen:
            seen.add(module)
            waiting.append((module, True))
            waiting += [(imported, False) for imported in imports_of(module) if imported not in seen]
    return list(done)
