"""How Lean must be started to see one file as its project does."""

import os
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from coprover.lean.errors import BadInput, EnvironmentFault
from coprover.lean.header import Header, parse_header
from coprover.lean.lake import SHARED_LIBRARY_PATH, Lake, OutOfDate, build_command
from coprover.lean.lakefile import find_root
from coprover.lean.modules import Module, Package, find_module, module_name, module_path, name_parts, reach
from coprover.lean.source import read_source
from coprover.lean.toolchain import Toolchain, find_toolchain

_NATIVE_CODE = ("c.o", "o", "shared", "dynlib", "static")


@dataclass(frozen=True)
class Project:
    """One file's view of its project. A lone file has no root and no packages."""

    file: Path
    module: str
    toolchain: Toolchain
    root: Path | None = None
    own: Package | None = None
    dependencies: tuple[Package, ...] = ()
    setup: dict[str, Any] = field(default_factory=dict)
    """The file's `ModuleSetup` for `lean --setup`, without `imports`, so that each text's own header decides."""
    environment: dict[str, str] = field(default_factory=dict)
    """The search paths."""
    readable: tuple[Path, ...] = ()
    """What a sandboxed Lean needs beside the system, the toolchain and the sources of packages that can change."""
    imports: tuple[str, ...] = ()
    """What the file imported when the project was opened."""

    @property
    def packages(self) -> tuple[Package, ...]:
        """Every package in the order in which Lean searches them, the toolchain's own library last."""
        lean = self.toolchain
        core = Package("lean", lean.commit or lean.version, (lean.sources / "lake", lean.sources), lean.library)
        return (*self.dependencies, *filter(None, [self.own]), core)

    @property
    def native_libraries(self) -> list[Path]:
        plugins = [plugin if isinstance(plugin, str) else plugin["path"] for plugin in self.setup.get("plugins", [])]
        return [Path(path) for path in (*self.setup.get("dynlibs", []), *plugins)]

    def find(self, name: str) -> Module | None:
        module = find_module(self.packages, name)
        if module and name in self.setup.get("importArts", {}):
            return replace(module, olean=Path(_paths_in(self.setup["importArts"][name])[0]))
        return module


def open_project(file: Path, progress: Callable[[str], None] = lambda _: None) -> Project:
    """Asks Lake, outside the sandbox and about the trusted original. It blocks, so call it in a thread."""
    text = read_source(file).text
    real = file.resolve()
    if real.suffix != ".lean" or "»" in real.name:
        raise BadInput(f"{real} cannot be a Lean module. Give it a plain name that ends in `.lean`.")
    # A link in a project may lead to a file that lies in none.
    root = find_root(real.parent) or next(filter(None, map(_root_if_here, file.absolute().parents)), None)
    toolchain = find_toolchain(root or real.parent)
    if root is None:
        return lone_project(real, toolchain, text)
    lake = Lake(toolchain, root)
    workspace = lake.workspace()
    project = Project(real, "", toolchain, root, workspace.own, workspace.dependencies)
    header = parse_header(starting_text(project, text))
    _check_imports(project, header)
    _check_builder(project, header, lake)
    try:
        setup = lake.setup(real, header)
    except OutOfDate as stale:
        _refuse_long_build(project, header, stale.targets, lake)
        progress(f"Rebuilding {_some(stale.targets)}")
        setup = lake.setup(real, header, progress)
    return _complete(project, header, setup, workspace.shared_libraries)


def lone_project(file: Path, toolchain: Toolchain, text: str = "") -> Project:
    """The view of a file that has only Lean's own library."""
    project, header = Project(file, "", toolchain), parse_header(text)
    _check_imports(project, header)
    return _complete(project, header, {}, ())


def open_folder(folder: Path) -> Project:
    """The view of a file that is yet to be written there, for work that concerns only the libraries."""
    folder = folder.resolve()
    root = find_root(folder)
    toolchain, file = find_toolchain(root or folder), folder / "CoproverScratch.lean"
    if root is None:
        return lone_project(file, toolchain)
    workspace = Lake(toolchain, root).workspace()
    project = Project(file, "", toolchain, root, workspace.own, workspace.dependencies)
    return _complete(project, parse_header(""), {}, workspace.shared_libraries)


def starting_text(project: Project, text: str) -> str:
    """`text`, with `import Mathlib` if it imports nothing and the project depends on Mathlib."""
    header = parse_header(text)
    mathlib = find_module(project.dependencies, "Mathlib")
    if header.imports or mathlib is None or (header.end and not header.is_module):
        return text
    if not header.is_module:
        return f"import Mathlib\n\n{text}"
    # A `module` can import only modules.
    if text.endswith("prelude", 0, header.end) or not mathlib.olean.with_suffix(".olean.private").exists():
        return text
    return f"{text[: header.end]}\n\npublic import Mathlib{text[header.end :]}"


def import_problem(project: Project, name: str) -> str | None:
    """Why the file cannot import `name`, however it is built."""
    if project.find(name) is None:
        return f"There is no module `{name}`."
    # No dependency imports the project, so only the project's own modules can lead back here.
    for module in reach([project.own] if project.own else [], [name]):
        if module.source and module.source.resolve() == project.file:
            relation = "is" if module.name == name else "imports"
            return f"`{name}` {relation} this file's own module, so it cannot be imported here."
    return None


def _root_if_here(folder: Path) -> Path | None:
    return folder.resolve() if ".." not in folder.parts and find_root(folder) == folder else None


def _check_imports(project: Project, header: Header) -> None:
    for name in header.imports:
        if problem := import_problem(project, name):
            fix = (
                f"Correct the import, or add its package to the lakefile in {project.root} and run `lake build {name}`."
                if project.root
                else "The file is in no Lake project, so it can import only Lean's own library. "
                "Correct the import, or move the file into a project that has the module."
            )
            raise BadInput(f"{project.file.name} has a bad import. {problem} {fix}")


def _check_builder(project: Project, header: Header, lake: Lake) -> None:
    """Lake would rebuild all that another Lean built, and so break the project for that Lean."""
    for module in filter(None, map(project.find, header.imports)):
        if module.built and (builder := project.toolchain.other_builder(module.olean)):
            raise EnvironmentFault(
                f"{module.name} was built by Lean {builder}, which Lean {project.toolchain.version} "
                f"({project.toolchain.prefix}) cannot read. With elan, each project gets its own Lean. "
                f"{lake.advice('lake build')}"
            )


def _refuse_long_build(project: Project, header: Header, targets: list[str], lake: Lake) -> None:
    """Only the project's own modules are brought up to date, and only if they have been built before."""
    assert project.own
    unbuilt = [module.name for module in reach(project.packages, header.imports) if not module.built]
    foreign = [t for t in targets if not (t.partition(":")[2] in _NATIVE_CODE or project.own.source(t.split(":")[0]))]
    if targets and not unbuilt and not foreign:
        return
    modules = [m for m in map(project.find, header.imports) if m and m.package != project.packages[-1]]
    mathlib = any(
        module.package.name == "mathlib" and module.package.revision and (foreign or not module.built)
        for module in reach(project.packages, header.imports)
    )
    command = build_command([module.name for module in modules], mathlib)
    if not modules or not (unbuilt or any(map(project.find, foreign))):
        command = shlex.join(["lake", "lean", os.path.relpath(project.file, lake.root)])
    state = "not built" if unbuilt else "out of date"
    names = _some(unbuilt or foreign) or "see Lake"
    raise BadInput(f"{project.file.name} has imports that are {state}: {names}. {lake.advice(command)}")


def _complete(project: Project, header: Header, setup: dict[str, Any], shared: tuple[Path, ...]) -> Project:
    """Fills in the module's name, the setup and the paths, all of them without links."""
    file, packages = project.file, project.packages[:-1]
    sources = [folder for package in packages for folder in package.source_folders]
    # The server names a document after the first source folder that holds it, whatever Lake says.
    if setup.get("name", "_unknown") != "_unknown":
        base = file.parents[len(name_parts(setup["name"])) - 1]
    else:
        base = next(filter(file.is_relative_to, sources), file.parent)
    module = module_name(file.relative_to(base).with_suffix("").parts)

    def real(value: Any) -> Any:
        if isinstance(value, dict):
            return {**value, "path": real(value["path"])}
        return list(map(real, value)) if isinstance(value, list) else os.path.realpath((project.root or base) / value)

    # With Mathlib the list of artifacts has megabytes, which each Lean would parse. The search path finds nearly all.
    artifacts = _off_the_path(setup.get("importArts", {}), packages)
    real_artifacts = {name: real(files) for name, files in artifacts.items()}
    setup = {
        "options": {},
        **{key: value for key, value in setup.items() if key != "imports"},
        "name": module,
        "isModule": False,
        "importArts": real_artifacts,
        "dynlibs": real(setup.get("dynlibs", [])),
        "plugins": real(setup.get("plugins", [])),
    }
    libraries = [package.library for package in packages]
    paths = {"LEAN_PATH": libraries, "LEAN_SRC_PATH": [base, *sources], SHARED_LIBRARY_PATH: list(shared)}
    environment = {name: os.pathsep.join(map(str, dict.fromkeys(path))) for name, path in paths.items() if path}
    project = replace(project, module=module, setup=setup, environment=environment, imports=header.imports)
    pinned = [package.folder for package in packages if package.revision and package.folder]
    products = [*libraries, *shared, *project.native_libraries, *map(Path, _paths_in(list(real_artifacts.values())))]
    # A lakefile can name the project's root, or a folder above it, as its build folder.
    safe = (path for path in (*pinned, *products) if not (project.root or base).is_relative_to(path))
    return replace(project, readable=tuple(dict.fromkeys([file, *safe])))


def _off_the_path(artifacts: dict[str, Any], packages: Iterable[Package]) -> dict[str, Any]:
    """The artifacts that Lean would not find: it looks only in the first library that has the name's first part."""
    libraries = [package.library for package in packages]
    first: dict[str, Path | None] = {}
    rest = {}
    for name, files in artifacts.items():
        top = name_parts(name)[0]
        if top not in first:
            first[top] = next((f for f in libraries if (f / top).is_dir() or (f / f"{top}.olean").exists()), None)
        if not ((library := first[top]) and module_path(library, name, ".olean").exists()):
            rest[name] = files
    return rest


def _paths_in(artifacts: str | list[Any]) -> list[str]:
    """A module's artifacts are one list in older Lakes, and a list of lists in newer ones."""
    return [artifacts] if isinstance(artifacts, str) else [path for part in artifacts for path in _paths_in(part)]


def _some(names: list[str]) -> str:
    return ", ".join(names[:4]) + f" and {len(names) - 4} more" * (len(names) > 4)
