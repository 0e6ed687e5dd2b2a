"""Which settings make an experiment what it is, and which may change while it goes on."""

import math
from typing import Any

from coprover.agent.settings.declarations import named
from coprover.agent.settings.settings import Settings
from coprover.agent.tools.toolbox import BUILT_IN, Toolbox

LIMITS = named(batch="limit")
"""They can be raised, and an attempt that had reached one then goes on."""
CIRCUMSTANCES = named(batch="circumstance")


def method(settings: Settings) -> dict[str, Any]:
    """Attempts that differ in any of these are not samples of one experiment."""
    values = settings.model_dump(mode="json", include=set(named(batch="method")))
    # `assist` says whether those are offered, and a batch from before they existed is the same without them.
    return values | {"tools": [name for name in settings.tools if not (name in BUILT_IN and BUILT_IN[name].assist)]}


def lower_limits(settings: Settings, than: Settings) -> list[str]:
    def height(limit: float | None) -> float:
        return math.inf if limit is None else limit

    return [name for name in LIMITS if height(getattr(settings, name)) < height(getattr(than, name))]


def distinctive(settings: Settings) -> dict[str, Any]:
    """The settings of the method that are not the defaults."""
    defaults = method(Settings().changed({"tools": Toolbox().chosen(["all"])}))
    return {name: value for name, value in method(settings).items() if value != defaults[name]}
