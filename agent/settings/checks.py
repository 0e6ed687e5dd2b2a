"""What settings must hold together, and against the machine, before a run takes them."""

from collections.abc import Iterable

from coprover.agent.models.catalog import TACTICS, check_choice
from coprover.agent.models.providers import setting
from coprover.agent.settings.declarations import named
from coprover.agent.settings.settings import Settings
from coprover.lean.errors import BadInput

WEB_KEY = "TAVILY_API_KEY"


def check_models(settings: Settings) -> None:
    check_choice(settings.prover())
    if settings.reflection != "off":
        check_choice(settings.reflector())
    if settings.strategy == "refine" and settings.model == TACTICS:
        raise BadInput("The `refine` loop needs a language model. Pass --model, or leave out --strategy.")
    if settings.web_search and not setting(WEB_KEY):
        raise BadInput(f"Web search needs a Tavily key. Set {WEB_KEY}, or leave out --web-search.")


def check_changes(names: Iterable[str], is_running: bool = False) -> None:
    """Raises `BadInput` for a setting that cannot change now."""
    for name in sorted(names):
        if name in named(changes="never"):
            raise BadInput(f"`{name}` is part of the challenge, so it cannot change in a run. Start a new one.")
        if is_running and name in named(changes="on resume"):
            raise BadInput(f"`{name}` can change only when a run is resumed. Stop it first.")
