"""What `lake build` gives Lean for a file. Lake tells the editor less: it leaves out the lakefile's arguments."""

import argparse
import json
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from coprover.lean.errors import BadInput
from coprover.lean.project.modules import module_name, name_parts

_STRING = r'"(?:\\.|[^"\\])*"'
_KEY_PART = rf"{_STRING}|[\w-]+"
_KEY_OR_STRING = re.compile(rf"((?:{_KEY_PART})(?:\.(?:{_KEY_PART}))*)(?= = )|{_STRING}")


@dataclass(frozen=True)
class BuildRule:
    """How the files of one library or executable are built."""

    options: dict[str, Any]
    plugins: list[Any]
    dynlibs: list[str]
    """These two hold only what the arguments name. Lake knows the rest."""
    arguments: tuple[str, ...]
    """What a `ModuleSetup` has no field for."""
    native_code: str
    """Equal for rules under which Lake loads the same native code for the same imports."""

    @classmethod
    def of(cls, package: dict[str, Any], target: dict[str, Any]) -> Self:
        both = (package, target)
        given = _parse_arguments([a for key in ("weakLeanArgs", "moreLeanArgs") for t in both for a in t.get(key, [])])
        # Lean lets `leanOptions` override its command line.
        options = {name.strip(): _value(text) for name, _, text in (option.partition("=") for option in given.D)}
        if any(table.get("buildType") == "debug" for table in both):
            options["debugAssertions"] = True
        plugins = (plugin.partition("=") for plugin in given.plugin)
        return cls(
            options | package.get("leanOptions", {}) | target.get("leanOptions", {}),
            [{"path": path, "initFn": start} if start else path for path, _, start in plugins],
            given.load_dynlib,
            tuple(f"--tstack={size}" for size in given.tstack),
            repr([bool(target), *map(target.get, ("precompileModules", "plugins", "dynlibs"))]),
        )


@dataclass(frozen=True)
class BuildRules:
    root: Path
    package: dict[str, Any]

    @classmethod
    def parse(cls, root: Path, translated: str) -> Self:
        """The rules in what `lake translate-config toml` wrote."""

        # Lake writes `pp.proofs` and `pp.proofs.withType` side by side, which TOML forbids unless they are quoted.
        def whole_key(found: re.Match[str]) -> str:
            if found[1] is None:
                return found[0]
            parts = (tomllib.loads(f"{part} = 0").popitem()[0] for part in re.findall(_KEY_PART, found[1]))
            return json.dumps(module_name(parts), ensure_ascii=False)

        return cls(root, tomllib.loads(_KEY_OR_STRING.sub(whole_key, translated)))

    def for_file(self, file: Path) -> tuple[str | None, BuildRule]:
        """The file's module and its rule. A file that no target has is given the package's rule, as by `lake lean`."""
        # Where several have it, Lake takes the last library.
        for kind, has in (("lean_lib", _library_has), ("lean_exe", _executable_has)):
            for target in reversed(self.package.get(kind, [])):
                folder = (self.root / self.package.get("srcDir", "") / target.get("srcDir", "")).resolve()
                if file.is_relative_to(folder):
                    module = list(file.relative_to(folder).with_suffix("").parts)
                    if has(target, module):
                        return module_name(module), BuildRule.of(self.package, target)
        return None, BuildRule.of(self.package, {})


def _library_has(library: dict[str, Any], module: list[str]) -> bool:
    roots = library.get("roots", [library["name"]])
    globs = [name_parts(glob) for glob in library.get("globs", roots)]

    def matched(name: list[str]) -> bool:
        above = [name[:length] for length in range(len(name))]
        return any(glob in globs for glob in (name, [*name, "*"], *([*p, mark] for p in above for mark in "*+")))

    return matched(module) or any(module[: len(root)] == root and matched(root) for root in map(name_parts, roots))


def _executable_has(executable: dict[str, Any], module: list[str]) -> bool:
    return module == name_parts(executable.get("root", executable["name"]))


def _parse_arguments(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False)
    for names in (["-D"], ["--plugin"], ["--load-dynlib"], ["--tstack", "-s"]):
        parser.add_argument(*names, action="append", default=[])
    try:
        return parser.parse_known_args(arguments)[0]
    except argparse.ArgumentError as error:
        raise BadInput(f"The lakefile gives Lean a bad {error}. Correct `moreLeanArgs` or `weakLeanArgs`.") from None


def _value(text: str) -> bool | int | str:
    return int(text) if text.isdecimal() else {"true": True, "false": False}.get(text, text)
