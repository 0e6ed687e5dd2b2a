"""What a sandboxed Lean may read. Every kind of sandbox enforces the same rules."""

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from coprover.lean.project.modules import Package, module_path, modules_under, name_parts
from coprover.lean.project.project import Project

# Not all of /usr: containers keep applications in /usr/src, and some systems keep homes in /usr/home.
SYSTEM = tuple(
    Path(path)
    for path in (
        *("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store"),
        *("/etc/ld.so.cache", "/etc/localtime", "/usr/share/zoneinfo"),
    )
)
_PRIVATE = (".git", ".env*", ".coprover", ".lake/packages")

Kind = Literal["readable", "hidden", "sources"]


@dataclass(frozen=True)
class Access:
    readable: tuple[Path, ...]
    hidden: tuple[Path, ...] = ()
    """Not readable even inside a readable folder. A readable path inside these is readable again."""
    sources: Mapping[Path, Sequence[Path]] = field(default_factory=dict)
    """Folders in which a person works, and the only files in each that are readable."""
    veiled: Path | None = None
    """Not readable, yet there: Lean's server names a module only after a file that exists."""

    @classmethod
    def to(cls, project: Project, allow_read: Iterable[Path] = ()) -> Self:
        packages = project.packages[:-1]
        toolchain = [project.toolchain.prefix / part for part in ("bin", "lib", "src/lean")]
        home = Path.home()
        places = {home, Path(), project.file.parent, *filter(None, (package.folder for package in packages))}
        private = [path for place in places for pattern in _PRIVATE for path in place.glob(pattern)]
        hidden = [home, Path(tempfile.gettempdir()), project.root or project.file.parent, *private]
        sources: dict[Path, list[Path]] = {}
        for package in packages:
            if package.revision is None:
                for source in _sources(package, unbuilt_too=package == project.own):
                    folder = next(filter(source.is_relative_to, package.source_folders))
                    sources.setdefault(folder, []).append(source)
        readable = (*SYSTEM, *toolchain, *project.readable, *allow_read)
        veiled = None if project.file in project.readable else project.file
        return cls((), tuple(Path(os.path.realpath(path)) for path in hidden), sources, veiled).allowing(readable)

    def allowing(self, paths: Iterable[Path]) -> Self:
        """A path that leads through links is readable under both of its names."""
        names = [Path(name) for path in paths for name in (os.path.realpath(path), os.path.normpath(path.absolute()))]
        return replace(self, readable=tuple(dict.fromkeys([*self.readable, *names])))

    def rules(self) -> dict[Path, Kind]:
        """Outer paths first. Each rule overrides those before it, and none repeats what already holds."""
        kinds: dict[Path, Kind] = dict.fromkeys(self.hidden, "hidden")
        kinds.update((path, "sources") for path in self.sources)
        kinds.update((path, "readable") for path in self.readable)
        rules: dict[Path, Kind] = {}
        for path in sorted(filter(os.path.exists, kinds), key=lambda path: len(path.parts)):
            inherited = next((rules[parent] for parent in path.parents if parent in rules), "hidden")
            if kinds[path] == "sources" or (kinds[path] == "readable") != (inherited == "readable"):
                rules[path] = kinds[path]
        return rules | ({self.veiled: "hidden"} if self.veiled else {})


def _sources(package: Package, unbuilt_too: bool) -> list[Path]:
    """Those of the built modules. `unbuilt_too` adds the other Lean files below their top folders, but no link."""
    built = list(modules_under(package.library, ".olean"))
    found = list(filter(None, map(package.source, built)))
    if unbuilt_too:
        tops = {folder / name_parts(name)[0] for folder in package.source_folders for name in built}
        files = (module_path(top, name, ".lean") for top in sorted(tops) for name in modules_under(top, ".lean"))
        found += (file for file in files if file.resolve() == file and file.is_file())
    return list(dict.fromkeys(found))
