"""Settings from flags, then `COPROVER_*` variables, then the project's `coprover.toml`, then the user's."""

import os
import tomllib
from pathlib import Path
from typing import Any

import platformdirs

from coprover.agent.models.catalog import default_model
from coprover.agent.prompts import PROMPT_SETS
from coprover.agent.runs import project_folder
from coprover.agent.settings import Settings
from coprover.lean.errors import BadInput

FILE_NAME = "coprover.toml"
# A cloned project must not be able to redirect requests, or to widen what the model's code can reach.
PERSONAL = {"base_url", "online_search", "leanexplore_url", "loogle_url", "leansearch_url", "sandbox", "allow_read"}


def user_file() -> Path:
    return platformdirs.user_config_path("coprover") / FILE_NAME


def load_settings(near: Path, flags: dict[str, Any] | None = None) -> Settings:
    """`near` is a Lean file or a folder, which decides the project. A flag that is None was not given."""
    project_file = project_folder(near) / FILE_NAME
    from_project = _read(project_file) if project_file != user_file() else {}
    for name in sorted(PERSONAL.intersection(from_project)):
        raise BadInput(f"{project_file}: a project may not set `{name}`. Pass it as a flag, or set it in {user_file()}.")
    variables = {name: os.environ.get(f"COPROVER_{name.upper()}") or None for name in Settings.model_fields}
    settings = Settings()
    named_model = False
    for origin, folder, layer in (
        (f"{user_file()}: ", user_file().parent, _read(user_file())),
        (f"{project_file}: ", project_file.parent, from_project),
        ("In the COPROVER_* variables, ", Path.cwd(), variables),
        ("", Path.cwd(), flags or {}),
    ):
        changes = anchored(layer, folder)
        settings = settings.changed(changes, origin)
        named_model |= "model" in changes
    return settings if named_model else settings.changed({"model": default_model()})


def anchored(layer: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The values that are given, with absolute paths, since a run can be resumed from anywhere."""

    def absolute(path: object) -> object:
        return str(folder / Path(path).expanduser()) if isinstance(path, str | Path) else path

    given = {name: value for name, value in layer.items() if value is not None}
    for name, value in given.items():
        named_prompt = name.endswith("prompt") and value not in PROMPT_SETS
        if name in ("runs_dir", "abbreviations") or named_prompt or (name == "keymap" and str(value).endswith(".toml")):
            given[name] = absolute(value)
        elif name == "allow_read" and isinstance(value, str | list):
            given[name] = [absolute(path) for path in (value.split(",") if isinstance(value, str) else value)]
    return given


def _read(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise BadInput(f"{path} cannot be read as UTF-8 TOML: {error}") from None
    return {name.replace("-", "_"): value for name, value in table.items()}
