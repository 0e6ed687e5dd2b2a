"""Which settings make an experiment what it is, and which may change while it goes on."""

import math
from typing import Any

from coprover.agent.settings import Settings

LIMITS = ("budget", "iterations", "time_limit")
"""They can be raised, and an attempt that had reached one then goes on."""
CIRCUMSTANCES = (
    *("stall_seconds", "check_timeout", "scratch_timeout", "memory_limit_mb", "sandbox", "allow_read"),
    *(name for name in Settings.model_fields if name.endswith("_url")),
)
_INCIDENTAL = ("runs_dir", "sealed_file", "keymap", "abbreviations", "theme")


def method(settings: Settings) -> dict[str, Any]:
    """Attempts that differ in any of these are not samples of one experiment."""
    return settings.model_dump(mode="json", exclude={*LIMITS, *CIRCUMSTANCES, *_INCIDENTAL})


def lower_limits(settings: Settings, than: Settings) -> list[str]:
    def height(limit: float | None) -> float:
        return math.inf if limit is None else limit

    return [name for name in LIMITS if height(getattr(settings, name)) < height(getattr(than, name))]


def distinctive(settings: Settings) -> dict[str, Any]:
    """The settings of the method that are not the defaults."""
    defaults = method(Settings())
    return {name: value for name, value in method(settings).items() if value != defaults[name]}
