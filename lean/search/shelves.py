"""The built modules that a project can import, package by package, and where each package's index is kept."""

import hashlib
import json
import math
import mmap
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from coprover.lean.project import Project

FORMAT = 2
"""Raise it whenever the same modules would be indexed differently."""
TOOLCHAIN_MODULES = ("Init", "Std", "Lean", "Lake")

Imports: TypeAlias = Sequence[tuple[str, bool]]
"""Each imported module, and whether the import is private."""

_PLAIN = re.compile(r"[^\W\d][\w'!?]*")


@dataclass(frozen=True)
class Shelf:
    """One version of one package."""

    library: Path
    database: Path
    stamps: dict[str, str]
    """For each built module, a text that changes when the module does."""

    def imports(self, module: str) -> Imports:
        """Read from the build, without parsing the megabytes around it."""
        key = b'"directImports":'
        try:
            with self._ilean(module).open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                start = data.find(key) + len(key)
                found = json.loads(data[start : data.find(b',"module":', start)])
        except (OSError, ValueError):  # Lake is rewriting it.
            return []
        return [(name, private) for name, private, *_ in found]

    def references(self, module: str) -> Iterator[tuple[str, float, bool]]:
        """Each name in the module's source, a measure of how often it is used there, and whether it is declared there."""
        try:
            references = json.loads(self._ilean(module).read_bytes())["references"]
        except (OSError, ValueError):
            return
        for key, places in references.items():
            if constant := json.loads(key).get("c"):
                yield constant["n"], math.log2(1 + len(places["usages"])), bool(places["definition"])

    def _ilean(self, module: str) -> Path:
        parts = [quoted or plain for quoted, plain in re.findall(r"«([^»]*)»|([^.]+)", module)]
        return self.library / ("/".join(parts) + ".ilean")


def find_shelves(project: Project, folder: Path, toolchain_modules: Sequence[str]) -> list[Shelf]:
    """The toolchain first, the project's own package last."""
    toolchain = project.toolchain

    def shelf(name: str, revision: str | None, library: Path, roots: Sequence[str] = ("",)) -> Shelf:
        version = f"{FORMAT} {toolchain.commit} {revision or library}"
        file = f"{re.sub(r'[^A-Za-z0-9]', '_', name)}-{hashlib.sha256(version.encode()).hexdigest()[:16]}.sqlite"
        stamps = {module: "" if revision else _stamp(path) for root in roots for module, path in _built(library, root)}
        return Shelf(library, folder / file, stamps)

    packages = [*project.dependencies, *([project.own] if project.own else [])]
    return [
        shelf("lean", toolchain.version, toolchain.library, toolchain_modules),
        *(shelf(package.name, package.revision, package.library) for package in packages),
    ]


def _built(library: Path, root: str) -> Iterator[tuple[str, str]]:
    """The module `root` and those below it, with their `.olean` files."""
    top = library.joinpath(*root.split("."))
    if root and top.with_suffix(".olean").exists():
        yield root, f"{top}.olean"
    for folder, _, files in os.walk(top):
        prefix = "".join(f"{_quote(part)}." for part in Path(folder).relative_to(library).parts)
        present = set(files)
        for file in sorted(files):
            if file.endswith(".olean") and f"{file[:-6]}.ilean" in present:
                yield prefix + _quote(file[:-6]), f"{folder}/{file}"


def _quote(part: str) -> str:
    return part if _PLAIN.fullmatch(part) else f"«{part}»"


def _stamp(path: str) -> str:
    try:
        status = Path(path).stat()
    except OSError:
        return "gone"
    return f"{status.st_mtime_ns} {status.st_size}"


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
