"""From a model's name to something that answers. No SDK is imported until a model is opened."""

from coprover.agent.models.base import Model, ModelChoice
from coprover.agent.models.prices import find_tariff
from coprover.agent.models.providers import PROVIDERS, find_endpoint, setting, split_name
from coprover.lean.errors import BadInput

TACTICS = "tactics"
OUTSIDE = "mcp"
"""Stands for the agent that `coprover mcp` serves."""


def default_model() -> str:
    """A model of the first provider whose key is set."""
    for provider in PROVIDERS.values():
        if provider.default_model and setting(provider.key_in_use):
            return f"{provider.name}:{provider.default_model}"
    return TACTICS


def key_report() -> list[tuple[str, str, bool]]:
    """Each provider, the variable that holds its key, and whether that is set."""
    return [(each.name, each.key_in_use, bool(setting(each.key_in_use))) for each in PROVIDERS.values()]


def check_choice(choice: ModelChoice) -> None:
    """Raises `BadInput` for whatever can be known to be wrong without a request."""
    if choice.name in (TACTICS, OUTSIDE):
        return
    find_tariff(choice, find_endpoint(choice))
    for limit in ("max_output_tokens", "context_tokens", "stall_seconds"):
        value = getattr(choice, limit)
        if value is not None and not value > 0:
            raise BadInput(f"{limit} is {value}. Give a number above zero, or leave it out.")


def module_of(choice: ModelChoice) -> str:
    """What opening the model imports. With an SDK, that takes seconds."""
    local = choice.name in (TACTICS, OUTSIDE)
    return f"coprover.agent.models.{TACTICS if local else split_name(choice.name)[0].api}"


def open_model(choice: ModelChoice) -> Model:
    if choice.name == TACTICS:
        from coprover.agent.models.tactics import Tactics

        return Tactics()
    check_choice(choice)
    endpoint = find_endpoint(choice)
    match endpoint.provider.api:
        case "messages":
            from coprover.agent.models.messages import MessagesModel

            return MessagesModel(choice, endpoint)
        case "responses":
            from coprover.agent.models.responses import ResponsesModel

            return ResponsesModel(choice, endpoint)
        case "chat":
            from coprover.agent.models.chat import ChatModel

            return ChatModel(choice, endpoint)
