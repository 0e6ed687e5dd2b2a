"""Settings as a journal or a manifest holds them: plain values, which outlive any change to `Settings`."""

from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationError

from coprover.agent.settings.settings import Settings

RENAMED: dict[str, str | None] = {}
"""The present name of each setting that has had another. None for one that is removed."""
BEFORE_IT_EXISTED: dict[str, Any] = {"assist": ["nudges", "countdown", "names", "early"], "follow": False}
"""For each later setting whose default is not how earlier runs behaved, the value that is."""


def values_of(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(mode="json")


def settings_of(values: dict[str, Any]) -> Settings:
    """Today's settings for stored values. One that this release cannot take gives way to the default."""
    named = {RENAMED.get(name, name): value for name, value in values.items()}
    known = BEFORE_IT_EXISTED | {name: value for name, value in named.items() if name and name in Settings.model_fields}
    try:
        return Settings.model_validate(known)
    except ValidationError as invalid:
        refused = {name for error in invalid.errors() for name in error["loc"][:1]}
        return Settings.model_validate({name: value for name, value in known.items() if name not in refused})


Values = Annotated[
    dict[str, Any], BeforeValidator(lambda given: values_of(given) if isinstance(given, Settings) else given)
]
StoredSettings = Annotated[
    Settings, BeforeValidator(lambda given: settings_of(given) if isinstance(given, dict) else given)
]
