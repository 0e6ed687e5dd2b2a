"""What a project's `coprover.toml` may change. Whoever wrote it is not the person who pays, or who trusts a verdict."""

import math
from collections.abc import Collection

from coprover.agent.models.catalog import TACTICS
from coprover.agent.settings.declarations import RULES
from coprover.agent.settings.settings import Settings, provider_of


def objection(name: str, wanted: Settings, own: Settings, chosen: Collection[str]) -> str | None:
    """Why the project cannot give `name` the value that it has in `wanted`.

    `own` is what would hold without the project, and `chosen` names the settings that the person has set.
    """
    theirs, ours = getattr(wanted, name), getattr(own, name)
    if theirs == ours:
        return None
    match RULES[name].project:
        case "lower" if name == "memory_limit_mb":
            from coprover.lean.process.usage import default_memory_limit

            return _if_raised(theirs, ours or default_memory_limit() >> 20)
        # Turns alone bound nothing, since another iteration follows.
        case "lower" if name != "turns" or name in chosen or own.iterations:
            return _if_raised(theirs, ours)
        case "same seller" if _moves_spending(name, wanted, own, chosen):
            return "a project cannot move your spending to another model"
        case "only on" | "only off" as way if bool(theirs) != (way == "only on"):
            return "a project cannot widen what the validator accepts"
        case "ignored":
            return "a project cannot set it"
    return None


def _if_raised(theirs: float, ours: float | None) -> str | None:
    if theirs <= (math.inf if ours is None else ours):
        return None
    return f"a project can lower this limit but not raise it, so it stays {ours:.10g}"


def _moves_spending(name: str, wanted: Settings, own: Settings, chosen: Collection[str]) -> bool:
    """A project may pick a model only for a person who has picked none, and only where they would pay anyway."""
    if any(setting in chosen for setting in ("model", "reflection_model", "reflection_price")):
        return name == "model" or wanted.reflection_model != (own.reflection_model or own.model)
    if own.base_url:
        return name != "model" and provider_of(wanted.reflection_model) != provider_of(wanted.model)
    model = getattr(wanted, name)
    # With `tactics` on either side, nothing is spent or no key is set.
    return TACTICS not in (model, own.model) and (own.price is not None or _seller(model) != _seller(own.model))


def _seller(model: str) -> str:
    """The provider and, behind a router, the vendor."""
    return model.rpartition("/")[0] or provider_of(model)
