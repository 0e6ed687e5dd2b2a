"""Asking Lake about a project. It runs outside the sandbox, on trusted files only, and never fetches anything."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coprover.lean.errors import BadInput, EnvironmentFault
from coprover.lean.project.build_rules import BuildRules
from coprover.lean.project.lakefile import MAX_LAKEFILE_BYTES, read_lakefile, uses_mathlib
from coprover.lean.project.modules import Package, name_parts
from coprover.lean.project.toolchain import NEEDS_RELEASE, Toolchain
from coprover.lean.text.files import read_text
from coprover.lean.text.header import Header

SHARED_LIBRARY_PATH = "DYLD_LIBRARY_PATH" if sys.platform == "darwin" else "LD_LIBRARY_PATH"
_NEEDS_BUILD = 3
# A lakefile and the modules that Lake builds can run any code, so they get only variables known to be harmless.
_PASSED_ON = """
    HOME USER LOGNAME TMPDIR TZ LANG LC_ALL LC_CTYPE XDG_CACHE_HOME XDG_CONFIG_HOME GIT_CONFIG_GLOBAL GIT_EXEC_PATH
    ELAN ELAN_HOME ELAN_TOOLCHAIN LEAN_GITHASH LEAN_NUM_THREADS LEAN_CC LEAN_AR
    LAKE_ARTIFACT_CACHE LAKE_CACHE_DIR LAKE_CONFIG LAKE_PKG_URL_MAP
    CC CXX AR CFLAGS CXXFLAGS LDFLAGS CPATH LIBRARY_PATH PKG_CONFIG_PATH LD_LIBRARY_PATH DYLD_LIBRARY_PATH
    SDKROOT DEVELOPER_DIR MACOSX_DEPLOYMENT_TARGET NIX_CFLAGS_COMPILE NIX_LDFLAGS NIX_LD NIX_LD_LIBRARY_PATH
"""


class OutOfDate(Exception):
    def __init__(self, targets: list[str]) -> None:
        self.targets = targets


@dataclass(frozen=True)
class Workspace:
    own: Package
    dependencies: tuple[Package, ...]
    shared_libraries: tuple[Path, ...]


@dataclass(frozen=True)
class _Entry:
    name: str
    revision: str | None
    folder: Path


@dataclass(frozen=True)
class Lake:
    toolchain: Toolchain
    root: Path

    def workspace(self) -> Workspace:
        name, entries = self._manifest()
        printed = self._load("env")
        variables = dict(line.split("=", 1) for line in printed.splitlines() if "=" in line)
        own = _Entry(name, None, self.root)
        homes = [(form, entry) for entry in (own, *entries) for form in (entry.folder, entry.folder.resolve())]
        homes.sort(key=lambda home: len(home[0].parts), reverse=True)

        def folders(variable: str) -> list[tuple[Path, _Entry | None]]:
            """Each folder of a search path, with the package that it lies in."""
            paths = [Path(os.path.normpath(self.root / p)) for p in variables.get(variable, "").split(os.pathsep) if p]
            toolchain = (self.toolchain.prefix / "lib", self.toolchain.sources)
            return [
                (path.resolve(), next((entry for home, entry in homes if path.is_relative_to(home)), None))
                for path in paths
                if not any(map(path.resolve().is_relative_to, toolchain))
            ]

        sources = folders("LEAN_SRC_PATH")

        def package(library: Path, entry: _Entry) -> Package:
            its_sources = dict.fromkeys(path for path, owner in sources if (owner or own) == entry)
            return Package(entry.name, entry.revision, tuple(its_sources), library, entry.folder.resolve())

        # Lake lists the root package's library last.
        *others, (library, _) = folders("LEAN_PATH")
        return Workspace(
            package(library, own),
            tuple(package(path, entry or _Entry(path.name, None, path)) for path, entry in others),
            tuple(path for path, entry in folders(SHARED_LIBRARY_PATH) if entry and path.is_dir()),
        )

    def build_rules(self) -> BuildRules:
        """The package's configuration as Lake has evaluated it, whatever the lakefile's language."""
        with tempfile.TemporaryDirectory(prefix="coprover-lake-") as folder:
            translated = Path(folder, "lakefile.toml")
            self._load("translate-config", "toml", str(translated))
            return BuildRules.parse(self.root, translated.read_text("utf-8"))

    def setup(self, file: Path, header: Header, progress: Callable[[str], None] | None = None) -> dict[str, Any]:
        """The `ModuleSetup` of `file` with `header`. Only with `progress` does Lake build what is out of date."""
        imports = [{"module": name, "importAll": False, "isExported": True, "isMeta": True} for name in header.imports]
        # This is how Lean's own server asks.
        arguments = ["setup-file", str(file), "-", *([] if progress else ["--no-build"])]
        given = json.dumps({"imports": imports, "isModule": header.is_module}, ensure_ascii=False)
        status, printed, log = self._run(*arguments, given=given, progress=progress)
        targets = re.findall(r"^- (.+)$", log.rpartition("logged failures:")[2], re.MULTILINE)
        targets = [target for target in targets if not target.startswith("setup-file")]
        if status == _NEEDS_BUILD:
            raise OutOfDate(targets)
        if status:
            raise BadInput(
                f"{file.name} imports {', '.join(targets[:5]) or 'a module'}, which does not build:\n{_errors(log)}\n"
                f"Correct that first. {self.advice(shlex.join(['lake', 'build', *targets[:5]]))}"
            )
        setup: dict[str, Any] = json.loads(printed.splitlines()[-1])
        return setup

    def is_up_to_date(self, file: Path, module: str) -> bool:
        try:
            self._manifest()
            self.setup(file, Header((module,), False, 0))
        except (OutOfDate, BadInput):
            return False
        return True

    def advice(self, command: str) -> str:
        """A command to suggest. Without elan, the `lake` that fits may not be on the person's PATH."""
        on_path = any(Path(folder, "lake").exists() for folder in os.get_exec_path())
        return f"Run `{command}` in {self.root}" + (
            "." if on_path else f" (`lake` is in {self.toolchain.lake.parent})."
        )

    def build_advice(self, modules: list[str], mathlib: bool) -> str:
        command = shlex.join(["lake", "build", *modules])
        if not mathlib:
            return self.advice(command)
        advice = self.advice(f"lake exe cache get && {command}")
        return (
            f"{advice} But that would build all of Mathlib. {NEEDS_RELEASE}" if self.toolchain.is_repackaged else advice
        )

    def _fetch_advice(self) -> str:
        return self.build_advice([], uses_mathlib(self.root))

    def _load(self, *arguments: str) -> str:
        status, printed, log = self._run(*arguments)
        if status:
            raise BadInput(f"Lake cannot load the project in {self.root}:\n{_errors(log)}\n{self.advice('lake build')}")
        return printed

    def _manifest(self) -> tuple[str, list[_Entry]]:
        """Lake clones, moves or deletes a dependency that is not as pinned, whatever it was asked. So look first."""
        path, lakefile = self.root / "lake-manifest.json", read_lakefile(self.root)
        if not path.exists():
            if re.search(r"^\s*(\[\[\s*)?require\b", lakefile, re.MULTILINE):
                raise BadInput(f"The project's dependencies have not been fetched. {self._fetch_advice()}")
            return self.root.name, []
        try:
            manifest = json.loads(read_text(path, MAX_LAKEFILE_BYTES))
            listed = manifest.get("packages", [])
            if (overrides := self.root / ".lake" / "package-overrides.json").exists():
                listed += json.loads(read_text(overrides, MAX_LAKEFILE_BYTES))["packages"]
            checkouts = self.root / (manifest.get("packagesDir") or ".lake/packages")
            entries = [self._entry(entry, checkouts) for entry in {entry["name"]: entry for entry in listed}.values()]
        except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            fix = self.advice("lake update")
            raise BadInput(f"{path} cannot be read ({error}). {fix}") from None
        return ".".join(name_parts(manifest.get("name") or self.root.name)), entries

    def _entry(self, listed: dict[str, Any], checkouts: Path) -> _Entry:
        name = ".".join(name_parts(listed["name"]))
        if listed["type"] == "path":
            return _Entry(name, None, Path(os.path.normpath(self.root / listed["dir"])))
        checkout = checkouts / name
        if not checkout.is_dir():
            raise BadInput(f"The dependency {name} has not been fetched. {self._fetch_advice()}")
        try:
            head = subprocess.run(
                ["git", "rev-parse", "HEAD"], cwd=checkout, env=self._environment(), capture_output=True, text=True
            )
        except FileNotFoundError:
            raise EnvironmentFault(f"Lake needs git to check the dependency {name}. Install git.") from None
        if head.stdout.strip() != listed["rev"]:
            raise BadInput(
                f"The dependency {name} ({checkout}) is not at {listed['rev'][:12]}, the revision that the project "
                f"pins. {head.stderr}{self._fetch_advice()}"
            )
        return _Entry(name, listed["rev"], checkout / (listed.get("subDir") or ""))

    def _environment(self) -> dict[str, str]:
        names = f"{_PASSED_ON} {os.environ.get('COPROVER_LAKE_VARIABLES', '')}".replace(",", " ").split()
        return {
            **{name: os.environ[name] for name in names if name in os.environ},
            "PATH": os.pathsep.join([str(self.toolchain.lake.parent), *os.get_exec_path()]),
            "GIT_ALLOW_PROTOCOL": "none",
            # Lake's artifact cache otherwise keeps modules where no search path leads.
            "LAKE_RESTORE_ARTIFACTS": "true",
        }

    def _run(
        self, *arguments: str, given: str = "", progress: Callable[[str], None] | None = None
    ) -> tuple[int, str, str]:
        command = [str(self.toolchain.lake), "--no-cache", "--keep-toolchain", "--no-ansi", *arguments]
        log = []
        with (
            tempfile.TemporaryFile("w+", encoding="utf-8") as output,
            subprocess.Popen(
                command,
                cwd=self.root,
                env=self._environment(),
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
            ) as lake,
        ):
            assert lake.stdin
            assert lake.stderr
            with suppress(BrokenPipeError), lake.stdin:
                lake.stdin.write(given)
            for line in lake.stderr:
                log.append(line)
                if progress and (step := re.search(r"^. (\[\d+/\d+\] Built .*)", line)):
                    progress(step[1])
            lake.wait()
            output.seek(0)
            return lake.returncode, output.read(), "".join(log)


def _errors(log: str) -> str:
    """The first errors of Lake's log, without its warnings and the commands that it ran."""
    errors = re.findall(r"^error: .*(?:\n(?!error:|warning:|info:|trace:|Some required|. \[\d).*)*", log, re.MULTILINE)
    return "\n".join(("\n".join(errors) or log).strip().splitlines()[:12])
