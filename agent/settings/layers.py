"""Settings from flags, then `COPROVER_*` variables, then the project's `coprover.toml`, then the user's."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from coprover.agent.models.catalog import OUTSIDE, TACTICS, default_model
from coprover.agent.models.providers import split_name
from coprover.agent.settings.declarations import RULES, named
from coprover.agent.settings.files import IN_VARIABLES, absolute, setting_files, user_file, variable
from coprover.agent.settings.project_limits import objection
from coprover.agent.settings.settings import Settings
from coprover.agent.text.visible import visible
from coprover.lean.errors import prefixed

_MODELS = named(project="same seller")


@dataclass(frozen=True)
class _Layer:
    origin: str
    values: dict[str, Any]


def load_settings(near: Path, flags: dict[str, Any] | None = None) -> Settings:
    """The settings for the project of `near`, a Lean file or a folder. A flag that is None was not given."""
    user, *projects = (_layer(f"{path}: ", table, path.parent) for path, table in setting_files(near).items())
    variables = _layer(IN_VARIABLES, {name: variable(name) for name in Settings.model_fields}, Path.cwd())
    above = [variables, _layer("", flags or {}, Path.cwd())]
    return _merge([user, *(_permitted(project, user, above) for project in projects), *above])


def anchored(layer: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The values that are given, with absolute paths, since a run can be resumed from anywhere."""

    def anchor(name: str, path: object) -> object:
        return str(absolute(name, path, folder)) if isinstance(path, str | Path) else path

    given = {name: value for name, value in layer.items() if value is not None}
    for name, value in given.items():
        if name in RULES and RULES[name].is_path(value):
            paths = RULES[name].parse(value)
            # An empty part would stand for the whole of `folder`.
            given[name] = (
                [anchor(name, path) for path in paths if path != ""]
                if isinstance(paths, list | tuple)
                else anchor(name, value)
            )
    return given


def _layer(origin: str, values: dict[str, Any], folder: Path) -> _Layer:
    """A layer whose values are valid, whether or not they come to apply."""
    with prefixed(origin):
        given = anchored(values, folder)
        alone = Settings().changed(given)
        for name in {alone.model, alone.reflection_model or TACTICS} - {TACTICS, OUTSIDE}:
            split_name(name)
    return _Layer(origin, given)


def _merge(layers: list[_Layer]) -> Settings:
    # A price belongs to the first model that is named, even if a later layer names it.
    first = {name: layer.values[name] for layer in reversed(layers) for name in _MODELS if name in layer.values}
    settings = Settings().changed({"model": default_model()} | first)
    for layer in layers:
        settings = settings.changed(layer.values, layer.origin)
    return settings


def _permitted(project: _Layer, user: _Layer, above: list[_Layer]) -> _Layer:
    """What a project may set of its layer. The person is told of the rest, unless they override it anyway."""
    own, wanted = _merge([user, *above]), Settings().changed(project.values)
    overridden = {name for layer in above for name in layer.values}
    permitted = {}
    for name, value in project.values.items():
        if name in overridden:
            continue
        if reason := objection(name, wanted, own, overridden | user.values.keys()):
            fix = f"To have it, set COPROVER_{name.upper()}, or put it in {user_file()}."
            logging.getLogger(__name__).warning(
                visible(f"{project.origin}`{name}` = {value} is ignored: {reason}. {fix}")
            )
        else:
            permitted[name] = value
    if "model" in project.values and "model" not in permitted and wanted.model != own.model:
        permitted = {name: value for name, value in permitted.items() if name not in named(of_model=True)}
    return replace(project, values=permitted)
