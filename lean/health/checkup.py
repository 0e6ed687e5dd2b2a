"""The checks of `coprover doctor` that concern Lean: toolchain, project and sandbox."""

import asyncio
import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from coprover.lean.errors import BadInput, CoproverError
from coprover.lean.process.process import Lean, open_lean
from coprover.lean.project.lake import Lake
from coprover.lean.project.lakefile import find_root
from coprover.lean.project.modules import modules_under
from coprover.lean.project.project import Project, lone_project, open_project
from coprover.lean.project.toolchain import Toolchain, find_toolchain

_PROBE = """\
#eval show IO Unit from do
  for file in ({products} : List String) do discard <| IO.FS.Handle.mk file .read
  let readable ← (IO.FS.readFile {marker}).toBaseIO
  IO.println (if readable.toBool then "marker read" else "marker hidden")
"""


@dataclass(frozen=True)
class Diagnosis:
    subject: str
    ok: bool
    detail: str
    fix: str = ""


async def checkup(folder_or_file: Path, sandbox: str = "auto", allow_read: Sequence[Path] = ()) -> list[Diagnosis]:
    """The diagnoses of Lean's side. Without a toolchain there is only one; a broken project stops no other."""
    folder = (folder_or_file if folder_or_file.is_dir() else folder_or_file.parent).resolve()
    root = find_root(folder)
    try:
        toolchain = await asyncio.to_thread(find_toolchain, root or folder)
    except CoproverError as error:
        return [_failure("toolchain", error)]
    findings = [Diagnosis("toolchain", True, f"Lean {toolchain.version} in {toolchain.prefix}")]
    with tempfile.TemporaryDirectory(prefix="coprover-doctor-") as name:
        marker = Path(name, "Marker.txt").resolve()
        marker.touch()
        project = lone_project(marker.with_name("Probe.lean"), toolchain)
        try:
            opened = await asyncio.to_thread(_open, folder_or_file, root, toolchain)
            project = opened or project
            findings.append(Diagnosis("project", True, _describe(project)))
        except CoproverError as error:
            findings.append(_failure("project", error))
        try:
            # Importing Mathlib reads gigabytes, so that is left to whoever names a file.
            imports = () if folder_or_file.is_dir() else project.imports
            findings.append(await _try_sandbox(await open_lean(project, sandbox, allow_read), imports, marker))
        except CoproverError as error:
            findings.append(_failure("sandbox", error))
    return findings


def _open(path: Path, root: Path | None, toolchain: Toolchain) -> Project | None:
    """A project's folder is tried through the topmost of its built modules."""
    if not path.is_dir():
        return open_project(path)
    if root is None:
        return None
    lake = Lake(toolchain, root)
    own = lake.workspace().own
    built = sorted(modules_under(own.library, ".olean"), key=len)
    source = next(filter(None, map(own.source, built)), None)
    if source is None:
        raise BadInput(f"No module of the project is built. {lake.advice('lake build')}")
    return open_project(source)


def _describe(project: Project) -> str:
    if project.root is None:
        return "no Lake project here, so files can import only Lean's own library"
    dependencies = ", ".join(package.name for package in project.dependencies) or "none"
    return f"{project.root}, tried with {project.module}; dependencies: {dependencies}"


async def _try_sandbox(lean: Lean, imports: Sequence[str], marker: Path) -> Diagnosis:
    """Lean loads `imports`, opens a module of each package, and then tries to read a file that it must not see."""
    libraries = (package.library for package in lean.project.packages)
    products = [str(file) for library in libraries for file in islice(library.rglob("*.olean"), 1)]
    quoted = partial(json.dumps, ensure_ascii=False)
    text = "".join(f"import {name}\n" for name in imports)
    text += _PROBE.format(products=quoted(products), marker=quoted(str(marker)))
    _, printed = await lean.run("--setup", "setup.json", "Probe.lean", files={"Probe.lean": text})
    name = lean.sandbox.name
    if "marker hidden" in printed:
        return Diagnosis("sandbox", True, f"{name}, with {lean.memory_limit >> 20:,} MB for each Lean")
    if "marker read" not in printed:
        fix = "Add the folder that it names to `allow_read` in your own settings, or build the project again."
        return Diagnosis("sandbox", False, f"Lean fails in the sandbox ({name}): {printed[:1000]}", fix)
    fix = "Leave out --no-sandbox." if name == "none" else f"Take {marker.parents[1]} out of `allow_read`."
    return Diagnosis("sandbox", False, f"{name}: code that a model writes can read your files.", fix)


def _failure(subject: str, error: CoproverError) -> Diagnosis:
    """The last sentence of each of these errors is its fix."""
    message = str(error)
    end = max(message.rfind(". ") + 1, message.rfind("\n"))
    return Diagnosis(subject, False, message[:end], message[end:].strip())
