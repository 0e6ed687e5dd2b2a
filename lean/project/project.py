"""How Lean must be started to see one file as its project does."""

import os
import shlex
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from coprover.lean.errors import BadInput, EnvironmentFault
from coprover.lean.project.build_rules import BuildRule
from coprover.lean.project.lake import SHARED_LIBRARY_PATH, Lake, OutOfDate
from coprover.lean.project.lakefile import find_root
from coprover.lean.project.modules import Module, Package, find_module, module_name, module_path, name_parts, reach
from coprover.lean.project.toolchain import Toolchain, find_toolchain
from coprover.lean.text.header import Header, parse_header
from coprover.lean.text.source import read_source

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
    arguments: tuple[str, ...] = ()
    """What a build gives Lean that `setup` has no field for."""
    vouched_at: int = field(default=0, compare=False)
    """When Lake began to compare the imports' sources with their builds, in nanoseconds."""

    @property
    def packages(self) -> tuple[Package, ...]:
        """Every package in the order in which Lean searches them, the toolchain's own library last."""
        lean = self.toolchain
        core = Package("lean", lean.commit or lean.version, (lean.sources / "lake", lean.sources), lean.library)
        return (*self.dependencies, *filter(None, [self.own]), core)

    @property
    def has_mathlib(self) -> bool:
        return _has_mathlib(self.packages)

    @property
    def native_libraries(self) -> list[Path]:
        plugins = [plugin if isinstance(plugin, str) else plugin["path"] for plugin in self.setup.get("plugins", [])]
        return [Path(path) for path in (*self.setup.get("dynlibs", []), *plugins)]

    def find(self, name: str) -> Module | None:
        module = find_module(self.packages, name)
        if module and name in self.setup.get("importArts", {}):
            return replace(module, olean=Path(_paths_in(self.setup["importArts"][name])[0]))
        return module


def open_project(file: Path, progress: Callable[[str], None] = lambda _: None, text: str | None = None) -> Project:
    """Asks Lake, outside the sandbox, about the imports of the file or of `text`. It blocks, so call it in a thread."""
    text = read_source(file).text if text is None else text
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
    project = Project(real, "", toolchain, root, workspace.own, workspace.dependencies, vouched_at=time.time_ns())
    header = parse_header(starting_text(project, text))
    _check_imports(project, header)
    _check_builder(project, filter(None, map(project.find, header.imports)), lake)
    try:
        setup = lake.setup(real, header)
    except OutOfDate as stale:
        _check_builder(project, reach(project.packages, header.imports), lake)
        _refuse_long_build(project, header, stale.targets, lake)
        progress(f"Rebuilding {_some(stale.targets)}")
        setup = lake.setup(real, header, progress)
    module, rule = lake.build_rules().for_file(real)
    setup = _as_built(setup, rule) | ({"name": module} if module else {})
    return _complete(replace(project, arguments=rule.arguments), header, setup, workspace.shared_libraries)


def module_setups(project: Project, sources: Iterable[Path]) -> dict[Path, dict[str, Any]]:
    """The `ModuleSetup` with which a build would compile each of these files of the project's own package.

    It builds nothing. Native code is listed if it is up to date, and is not that of `sources` or the project's file.
    """
    real = {source: source.resolve() for source in sources}
    if project.root is None or not real:
        return {}
    lake = Lake(project.toolchain, project.root)
    rules = lake.build_rules()
    found = {source: rules.for_file(file) for source, file in real.items()}
    alike: dict[str, list[Path]] = {}
    for source, (_, rule) in found.items():
        alike.setdefault(rule.native_code, []).append(real[source])
    compiled = {project.file, *real.values()}
    native = {kind: _native_setup(project, lake, files, compiled) for kind, files in alike.items()}
    return {
        source: _without_links(project, _as_built(native[rule.native_code], rule), {})
        | {"name": module or _place(project, real[source])[1]}
        for source, (module, rule) in found.items()
    }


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


def _as_built(setup: dict[str, Any], rule: BuildRule) -> dict[str, Any]:
    """Lake's answer for the editor, with what a build gives Lean instead."""
    plugins, dynlibs = rule.plugins + setup.get("plugins", []), rule.dynlibs + setup.get("dynlibs", [])
    return setup | {"options": rule.options, "plugins": plugins, "dynlibs": dynlibs}


def _native_setup(project: Project, lake: Lake, files: list[Path], compiled: set[Path]) -> dict[str, Any]:
    """Lake's answer for one of `files`, as if it imported all that they import, or as much of that as is up to date."""
    imports = [name for file in files for name in parse_header(file.read_text("utf-8-sig", "replace")).imports]
    modules = [m for m in reach(project.packages, imports) if not (m.source and m.source.resolve() in compiled)]
    foreign = [module for module in modules if module.package != project.own]
    for names in dict.fromkeys(tuple(module.name for module in choice) for choice in (modules, foreign, [])):
        with suppress(OutOfDate, BadInput):
            return lake.setup(files[0], Header(names, False, 0))
    return {}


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


def _check_builder(project: Project, modules: Iterable[Module], lake: Lake) -> None:
    """Lake would rebuild all that another Lean built, and so break the project for that Lean."""
    toolchain = project.toolchain
    for module in modules:
        if module.built and (builder := toolchain.other_builder(module.olean)):
            other = "another build of Lean" if builder == toolchain.version else "Lean"
            raise EnvironmentFault(
                f"{module.name} was built by {other} {builder}, which Lean {toolchain.version} ({toolchain.prefix}) "
                "cannot read. With elan, each project gets its own Lean. " + lake.build_advice([], project.has_mathlib)
            )


def _has_mathlib(packages: Iterable[Package]) -> bool:
    return any(package.name == "mathlib" for package in packages)


def _refuse_long_build(project: Project, header: Header, targets: list[str], lake: Lake) -> None:
    """Only the project's own modules that have been built before are brought up to date, and never Mathlib's."""
    assert project.own
    reached = list(reach(project.packages, header.imports))
    unbuilt = [module for module in reached if not module.built]
    mathlib = _has_mathlib(module.package for module in reached)

    def is_quick(target: str) -> bool:
        name, _, facet = target.partition(":")
        if (module := project.find(name)) and module.package == project.own:
            return not _has_mathlib([module.package])
        # Lake names only the first targets of a build, and all of Mathlib may wait behind a dependency's native code.
        return facet in _NATIVE_CODE and not mathlib

    slow = [target for target in targets if not is_quick(target)]
    if targets and not unbuilt and not slow:
        return
    modules = [m.name for m in map(project.find, header.imports) if m and m.package != project.packages[-1]]
    if modules and (unbuilt or any(map(project.find, slow))):
        advice = lake.build_advice(modules, _has_mathlib(m.package for m in unbuilt) or (mathlib and bool(slow)))
    else:
        advice = lake.advice(shlex.join(["lake", "lean", os.path.relpath(project.file, lake.root)]))
    state = "not built" if unbuilt else "out of date"
    names = _some([module.name for module in unbuilt] or slow) or "see Lake"
    raise BadInput(f"{project.file.name} has imports that are {state}: {names}. {advice}")


def _complete(project: Project, header: Header, setup: dict[str, Any], shared: tuple[Path, ...]) -> Project:
    """Fills in the module's name, the setup and the paths, all of them without links."""
    file, packages = project.file, project.packages[:-1]
    sources = [folder for package in packages for folder in package.source_folders]
    base, module = _place(project, file, setup.get("name", "_unknown"))
    # With Mathlib the list of artifacts has megabytes, which each Lean would parse. The search path finds nearly all.
    setup = _without_links(project, setup, _off_the_path(setup.get("importArts", {}), packages)) | {"name": module}
    libraries = [package.library for package in packages]
    paths = {"LEAN_PATH": libraries, "LEAN_SRC_PATH": [base, *sources], SHARED_LIBRARY_PATH: list(shared)}
    environment = {name: os.pathsep.join(map(str, dict.fromkeys(path))) for name, path in paths.items() if path}
    project = replace(project, module=module, setup=setup, environment=environment, imports=header.imports)
    pinned = [package.folder for package in packages if package.revision and package.folder]
    artifacts = map(Path, _paths_in(list(setup["importArts"].values())))
    products = [*libraries, *shared, *project.native_libraries, *artifacts]
    # A lakefile can name the project's root, or a folder above it, as its build folder.
    safe = (path for path in (*pinned, *products) if not (project.root or base).is_relative_to(path))
    return replace(project, readable=tuple(dict.fromkeys([file, *safe])))


def _place(project: Project, file: Path, name: str = "_unknown") -> tuple[Path, str]:
    """The file's source folder and module. `name` is what Lake calls it."""
    if name != "_unknown":
        base = file.parents[len(name_parts(name)) - 1]
    else:
        # The server names a document after the first source folder that holds it, whatever Lake says.
        sources = (folder for package in project.packages[:-1] for folder in package.source_folders)
        base = next(filter(file.is_relative_to, sources), file.parent)
    return base, module_name(file.relative_to(base).with_suffix("").parts)


def _without_links(project: Project, setup: dict[str, Any], artifacts: dict[str, Any]) -> dict[str, Any]:
    """`setup` with these artifacts and with real paths, in which the text's own header decides the imports."""

    def real(value: Any) -> Any:
        if isinstance(value, dict):
            return {**value, "path": real(value["path"])}
        return list(map(real, value)) if isinstance(value, list) else os.path.realpath(Path(project.root or "", value))

    return {
        "options": {},
        **{key: value for key, value in setup.items() if key != "imports"},
        "isModule": False,
        "importArts": {name: real(files) for name, files in artifacts.items()},
        "dynlibs": real(setup.get("dynlibs", [])),
        "plugins": real(setup.get("plugins", [])),
    }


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
    first = ", ".join(names[:4])
    return f"{first} and {len(names) - 4} more" if len(names) > 4 else first
