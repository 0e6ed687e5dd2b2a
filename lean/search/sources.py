"""The source files that grep may read."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from coprover.lean.project.modules import Module, module_name, modules_under
from coprover.lean.project.project import Project
from coprover.lean.sandbox.access import Access
from coprover.lean.search.shelves import closure


class Source(NamedTuple):
    module: str
    name: str
    """Its path from its source folder."""
    path: str
    built: bool
    indexed: tuple[str, int, int] | None = None
    """Where the index has its declarations."""


def list_sources(project: Project, access: Access, with_dependants: bool = False) -> list[Source]:
    """The project's come first, then Mathlib's, and the toolchain's last."""
    *dependencies, toolchain = (package for package in project.packages if package != project.own)
    # Mathlib comes after the packages that it needs, and Lake's sources before Lean's.
    packages = (*reversed(dependencies), toolchain)
    roots = {str(folder.resolve()): package for package in packages for folder in reversed(package.source_folders)}
    # A dependency's folder may hold the project, or another dependency.
    hidden = {*roots, str(project.file), *([str(project.root.resolve())] if project.root else [])}
    built = {package: set(modules_under(package.library, ".olean")) for package in packages}
    found = list(_own_sources(project, access, with_dependants))
    for root, package in roots.items():
        for path in _lean_files(root, hidden):
            name = path[len(root) + 1 :]
            module = module_name(name.removesuffix(".lean").split("/"))
            found.append(Source(module, name, path, module in built[package]))
    return found


def _lean_files(folder: str, hidden: Collection[str]) -> Iterator[str]:
    """Links are not followed, since they may lead outside."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: (entry.is_dir(follow_symlinks=False), entry.name))
    except OSError:
        return
    for entry in entries:
        if entry.name[0] != "." and entry.path not in hidden:
            if entry.is_dir(follow_symlinks=False):
                yield from _lean_files(entry.path, hidden)
            elif entry.name.endswith(".lean") and entry.is_file(follow_symlinks=False):
                yield entry.path


def _own_sources(project: Project, access: Access, with_dependants: bool) -> Iterator[Source]:
    """Those that the sandbox may read, but for the challenge's file and, by default, its dependants."""
    if (own := project.own) is None:
        return
    modules: dict[str, tuple[Module, Path]] = {}
    for folder in own.source_folders:
        for path in sorted(access.sources.get(folder, ())):
            if path.resolve() == path and path.is_file():
                relative = path.relative_to(folder)
                name = module_name(relative.with_suffix("").parts)
                modules[name] = Module(name, own, path, own.library / relative.with_suffix(".olean")), relative
    imports = {name: module.imports() for name, (module, _) in modules.items()}
    left_out = {project.module}
    for name in closure(modules, lambda name: (other for other in imports[name] if other in modules)):
        module, relative = modules[name]
        if module.source == project.file or not left_out.isdisjoint(
            [name] if with_dependants else [name, *imports[name]]
        ):
            left_out.add(name)
        else:
            yield Source(name, str(relative), str(module.source), module.built)
