"""A model's takeover of a run from an outside agent, whose settings would not suit it."""

from typing import Any

from coprover.agent.journal.state import RunState
from coprover.agent.journal.stored_settings import settings_of, values_of
from coprover.agent.models.catalog import OUTSIDE
from coprover.agent.settings.declarations import named
from coprover.agent.settings.layers import load_settings


def with_takeover(state: RunState, changes: dict[str, Any]) -> dict[str, Any]:
    """`changes`, and if they are a takeover, the settings that the model would have had without the outside agent."""
    model = {"model": changes.get("model", OUTSIDE)}
    if state.settings.model != OUTSIDE or model["model"] == OUTSIDE:
        return changes
    first = settings_of(state.start.settings)
    own = values_of(load_settings(state.start.file, model) if first.model == OUTSIDE else first.changed(model))
    return {name: own[name] for name in named(after_takeover=True)} | changes
