"""A view of a project that holds only what one file imports, so that no tool can come upon an answer."""

import hashlib
import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from coprover.lean.project.modules import module_path, reach
from coprover.lean.project.project import Project

# What Lean and the search read. A module in the newer style is spread over several files.
_PRODUCTS = (".olean", ".olean.server", ".olean.private", ".ir", ".ir.sig", ".ilean")


def sealed(project: Project, store: Path) -> Project:
    """The file itself is unreadable, and its package is a copy, kept in `store`, of the modules that it imports."""
    own = project.own
    if own is None:
        return replace(project, readable=tuple(path for path in project.readable if path != project.file))
    copy = _copy_imports(project, store.resolve())
    # The folder of shared libraries holds the folder of all modules.
    kept = [path for path in project.readable if path != project.file and not own.library.is_relative_to(path)]
    search = project.environment
    libraries = [package.library for package in project.dependencies]
    return replace(
        project,
        own=replace(own, source_folders=(copy / "src",), library=copy / "lib"),
        readable=(*kept, copy / "src", copy / "lib"),
        environment=search
        | {
            "LEAN_PATH": os.pathsep.join(map(str, [*libraries, copy / "lib"])),
            "LEAN_SRC_PATH": f"{copy / 'src'}{os.pathsep}{search['LEAN_SRC_PATH']}",
        },
    )


def _copy_imports(project: Project, store: Path) -> Path:
    """Problems with the same imports share one copy, and so one search index."""
    files: dict[Path, Path] = {}
    for module in reach(project.packages, project.imports):
        if module.package == project.own:
            products = {end: module_path(module.package.library, module.name, end) for end in _PRODUCTS}
            files |= {module_path(Path("lib"), module.name, end): at for end, at in products.items() if at.exists()}
            files |= {module_path(Path("src"), module.name, ".lean"): module.source} if module.source else {}
    stamps = sorted((str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files.values())
    copy = store / hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]
    if not copy.exists():
        store.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=store) as scratch:
            partial = Path(scratch, "copy")
            for folder in {Path("src"), Path("lib"), *(place.parent for place in files)}:
                (partial / folder).mkdir(parents=True, exist_ok=True)
            for place, original in files.items():
                shutil.copy2(original, partial / place)
            try:
                partial.rename(copy)
            except OSError:
                # Another attempt may have been quicker.
                if not copy.exists():
                    raise
    return copy
