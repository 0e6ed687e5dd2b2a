"""Where the modules that a file can import are, and what they import in turn."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from coprover.lean.text.header import parse_header

_PART = re.compile(r"«([^»]*)»|([^.«]+)")
# Quoting never changes a name, so any letter that not every Lean takes as it is gets quoted.
_PLAIN = re.compile(r"[A-Za-z_α-κμ-ωΑ-ΟΡΤ-Ω][A-Za-z0-9_'!?α-κμ-ωΑ-ΟΡΤ-Ω₀-₉]*")


def name_parts(name: str) -> list[str]:
    return [quoted or plain for quoted, plain in _PART.findall(name)]


def module_name(parts: Iterable[str]) -> str:
    return ".".join(part if _PLAIN.fullmatch(part) else f"«{part}»" for part in parts)


def module_path(folder: Path, name: str, suffix: str) -> Path:
    return folder / ("/".join(name_parts(name)) + suffix)


def modules_under(folder: Path, suffix: str) -> Iterator[str]:
    for parent, children, files in os.walk(folder, followlinks=True):
        children[:] = [child for child in children if not child.startswith(".")]
        parts = Path(parent).relative_to(folder).parts
        yield from (module_name([*parts, file.removesuffix(suffix)]) for file in files if file.endswith(suffix))


@dataclass(frozen=True)
class Package:
    name: str
    revision: str | None
    """None for a package that can change under us: the project itself, or a path dependency."""
    source_folders: tuple[Path, ...]
    library: Path
    """The folder of its `.olean` files."""
    folder: Path | None = None
    """The folder of its lakefile."""

    @property
    def head(self) -> Path | None:
        """The file that git rewrites when a pinned package moves to another revision."""
        folders = (self.folder, *self.folder.parents) if self.revision and self.folder else ()
        return next(filter(os.path.isfile, (folder / ".git" / "HEAD" for folder in folders)), None)

    def source(self, module: str) -> Path | None:
        paths = (module_path(folder, module, ".lean") for folder in self.source_folders)
        return next(filter(os.path.isfile, paths), None)


@dataclass(frozen=True)
class Module:
    name: str
    package: Package
    source: Path | None
    olean: Path
    """Where it is, or will be once the module is built."""

    @property
    def built(self) -> bool:
        return os.path.isfile(self.olean)  # noqa: PTH113 (`Path.is_file` raises on a name that is too long)

    def imports(self) -> tuple[str, ...]:
        return _imports(self.source, self.source.stat().st_ctime_ns) if self.source else ()


@lru_cache(maxsize=1 << 14)
def _imports(source: Path, _changed_at: int) -> tuple[str, ...]:
    return parse_header(source.read_text("utf-8-sig", "replace")).imports


def find_module(packages: Sequence[Package], name: str) -> Module | None:
    """A built module comes before one that only has a source."""
    if "/" in name or ".." in name_parts(name):
        return None
    # A large project has this asked thousands of times, and `Path` is slow to make.
    olean = f"{'/'.join(name_parts(name))}.olean"
    built = (package for package in packages if os.path.isfile(f"{package.library}/{olean}"))  # noqa: PTH113
    home = next(built, None) or next((package for package in packages if package.source(name)), None)
    return Module(name, home, home.source(name), home.library / olean) if home else None


def reach(packages: Sequence[Package], imports: Iterable[str]) -> Iterator[Module]:
    """The modules that `imports` bring in. A pinned package is not entered: it imports nothing that can change."""
    waiting = list(dict.fromkeys(imports))
    seen = set(waiting)
    for name in waiting:
        if module := find_module(packages, name):
            yield module
            if module.package.revision is None:
                further = [other for other in dict.fromkeys(module.imports()) if other not in seen]
                seen.update(further)
                waiting += further
