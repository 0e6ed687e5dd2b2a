"""Settings from flags, then `COPROVER_*` variables, then the project's `coprover.toml`, then the user's."""

from pathlib import Path
from typing import Any

from coprover.agent.models.catalog import OUTSIDE, TACTICS, default_model
from coprover.agent.models.providers import split_name
from coprover.agent.prompts import PROMPT_SETS
from coprover.agent.setting_files import setting_files, variable
from coprover.agent.settings import Settings
from coprover.lean.errors import prefixed


def load_settings(near: Path, flags: dict[str, Any] | None = None) -> Settings:
    """`near` is a Lean file or a folder, which decides the project. A flag that is None was not given."""
    layers = [(f"{path}: ", path.parent, table) for path, table in setting_files(near).items()]
    variables = {name: variable(name) for name in Settings.model_fields}
    layers += [("In the COPROVER_* variables, ", Path.cwd(), variables), ("", Path.cwd(), flags or {})]
    settings, named_model = Settings(), False
    for origin, folder, layer in layers:
        changes = anchored(layer, folder)
        settings = settings.changed(changes, origin)
        for key in sorted(changes.keys() & {"model", "reflection_model"}):
            if (name := getattr(settings, key)) not in (TACTICS, OUTSIDE):
                with prefixed(origin):
                    split_name(name)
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
