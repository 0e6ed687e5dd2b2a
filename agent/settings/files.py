"""Where settings are written down: `COPROVER_*` variables, the project's `coprover.toml` and the user's."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from coprover.agent.settings.declarations import RULES, named
from coprover.lean.errors import BadInput, prefixed
from coprover.lean.project.lakefile import project_folder
from coprover.lean.text.files import MAX_TABLE_BYTES, flaw, parse_table, read_text

FILE_NAME = "coprover.toml"
IN_VARIABLES = "In the COPROVER_* variables, "
_MAX_NAME_BYTES = 255
_PRIVATE = re.compile(r"\.git|\.lake|\.env.*", re.IGNORECASE)


def user_file() -> Path:
    return platformdirs.user_config_path("coprover") / FILE_NAME


def setting_files(near: Path) -> dict[Path, dict[str, Any]]:
    """The user's, then the project's. `near` is a Lean file or a folder, which decides the project."""
    user, project = user_file(), project_folder(near) / FILE_NAME
    tables = {path: _read(path) for path in (user, project)}
    if project != user:
        with prefixed(f"{project}: "):
            _refuse_overreach(tables[project], project.parent)
    return tables


def absolute(name: str, path: str | Path, folder: Path) -> Path:
    """The path that the setting `name` gives, seen from `folder`."""
    if problem := flaw(path):
        raise BadInput(f"`{name}` {problem}.")
    if any(len(part.encode()) > _MAX_NAME_BYTES for part in Path(path).parts):
        raise BadInput(f"`{name}` has a file name of more than {_MAX_NAME_BYTES} bytes.")
    try:
        return folder / Path(path).expanduser()
    except RuntimeError:
        raise BadInput(f"`{name}` cannot be {path}: no such home folder is known. Write the path in full.") from None


def variable(name: str) -> str | None:
    return os.environ.get(f"COPROVER_{name.upper()}") or None


def configured_runs_dir(near: Path) -> Path | None:
    """The one setting that finding a run needs, read without the cost of validating the others."""
    places = [(f"{path}: ", path.parent, table.get("runs_dir")) for path, table in setting_files(near).items()]
    for origin, folder, value in reversed([*places, (IN_VARIABLES, Path.cwd(), variable("runs_dir"))]):
        if value:
            with prefixed(origin):
                return absolute("runs_dir", str(value), folder)
    return None


@contextmanager
def naming_origin(near: Path, name: str, value: object) -> Iterator[None]:
    """Makes a complaint about a setting that only its user can check name the file that gave it this value."""
    try:
        yield
    except BadInput as mistake:
        givers = [path for path, table in setting_files(near).items() if name in table and table[name] == value]
        if not givers:
            raise
        raise BadInput(f"{givers[-1]}: {mistake}") from None


def _refuse_overreach(table: dict[str, Any], project: Path) -> None:
    """A project's file must not have the person's files read, sent to a model or written over."""
    fix = f"Pass it as a flag, or set it in {user_file()}."
    for name in sorted(table.keys() & named(project="refused")):
        raise BadInput(f"a project may not set `{name}`. {fix}")
    root = project.resolve()
    for name, value in table.items():
        if isinstance(value, str) and name in RULES and RULES[name].is_path(value):
            path = absolute(name, value, root)
            for given in (path, *(path.glob("*.md") if name.endswith("prompt") else ())):
                real = Path(os.path.realpath(given))
                if not real.is_relative_to(root) or (real == root and name == "runs_dir"):
                    raise BadInput(f"a project's `{name}` must lie inside it, and {real} does not. {fix}")
                private = any(_PRIVATE.fullmatch(part) for part in real.relative_to(root).parts)
                if private or (given != path and real.suffix != ".md"):
                    raise BadInput(f"a project's `{name}` may not lead to {real}. {fix}")


def _read(path: Path) -> dict[str, Any]:
    table = parse_table(path, read_text(path, MAX_TABLE_BYTES), "TOML") if os.path.lexists(path) else {}
    for name in (name for name, value in table.items() if isinstance(value, dict) and not name.endswith("price")):
        raise BadInput(f"{path}: settings go at the top of the file, and not in a table. Remove the line `[{name}]`.")
    return {name.replace("-", "_"): value for name, value in table.items()}
