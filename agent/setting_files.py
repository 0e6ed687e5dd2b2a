"""Where settings are written down: `COPROVER_*` variables, the project's `coprover.toml` and the user's."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from coprover.agent.runs import project_folder
from coprover.lean.errors import BadInput

FILE_NAME = "coprover.toml"
# A cloned project must not be able to redirect requests, misstate their price, or widen the sandbox.
PERSONAL = {
    *("base_url", "leanexplore_url", "loogle_url", "leansearch_url", "tavily_url"),
    *("online_search", "web_search", "sandbox", "allow_read"),
    *("price", "reflection_price"),
}


def user_file() -> Path:
    return platformdirs.user_config_path("coprover") / FILE_NAME


def setting_files(near: Path) -> dict[Path, dict[str, Any]]:
    """The user's, then the project's. `near` is a Lean file or a folder, which decides the project."""
    user, project = user_file(), project_folder(near) / FILE_NAME
    tables = {path: _read(path) for path in (user, project)}
    if project != user and (refused := sorted(PERSONAL.intersection(tables[project]))):
        raise BadInput(f"{project}: a project may not set `{refused[0]}`. Pass it as a flag, or set it in {user}.")
    return tables


def variable(name: str) -> str | None:
    return os.environ.get(f"COPROVER_{name.upper()}") or None


def configured_runs_dir(near: Path) -> Path | None:
    """The one setting that finding a run needs, read without the cost of validating the others."""
    places = [(path.parent, table.get("runs_dir")) for path, table in setting_files(near).items()]
    places.append((Path.cwd(), variable("runs_dir")))
    return next((folder / Path(str(value)).expanduser() for folder, value in reversed(places) if value), None)


@contextmanager
def naming_origin(near: Path, name: str, value: object) -> Iterator[None]:
    """For a setting that only its user can check: a complaint then names the file that gave it this value."""
    try:
        yield
    except BadInput as mistake:
        givers = [path for path, table in setting_files(near).items() if name in table and table[name] == value]
        if not givers:
            raise
        raise BadInput(f"{givers[-1]}: {mistake}") from None


def _read(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise BadInput(f"{path} cannot be read as UTF-8 TOML: {error}") from None
    for name in (name for name, value in table.items() if isinstance(value, dict) and not name.endswith("price")):
        raise BadInput(f"{path}: settings go at the top of the file, and not in a table. Remove the line `[{name}]`.")
    return {name.replace("-", "_"): value for name, value in table.items()}
