"""From a key to whatever serves its action.

An object serves an action with a method `action_NAME`. It declines for now with a reason in `why_not_NAME`, which
the person is told, or silently with a false `can_NAME`, for a key that has other uses.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol, cast

from rich.style import Style
from rich.text import Text
from textual import events
from textual.dom import DOMNode

from coprover.agent.settings.settings import Settings
from coprover.keymaps import keys
from coprover.keymaps.abbreviations import Abbreviations, load_abbreviations
from coprover.keymaps.actions import ACTIONS, Mode
from coprover.keymaps.keymap import Keymap, load_keymap
from coprover.tui.render.text import line

Offer = str | tuple[str, str]
"""An action to show with its key, and its label where that differs from the usual one."""


@dataclass(frozen=True)
class Keyboard:
    keymap: Keymap
    abbreviations: Abbreviations

    @classmethod
    def load(cls, settings: Settings) -> "Keyboard":
        return cls(load_keymap(settings.keymap), load_abbreviations(settings.abbreviations))

    def key(self, name: str, mode: Mode) -> str:
        return next(map(keys.shown, self.keymap.keys_for(name, mode)), "")

    def button(self, offer: Offer, mode: Mode) -> Text:
        """The key and the label. A click on it does the same as the key."""
        name, label = (offer, ACTIONS[offer].label) if isinstance(offer, str) else offer
        return button(self.key(name, mode), label, name)


@lru_cache(maxsize=256)
def button(key: str, label: str, action: str) -> Text:
    text = line((key or "»", "key"), f" {label}")
    text.stylize(Style(meta={"action": action}))
    return text


class Host(Protocol):
    """What widgets and controls may ask of the app, which they cannot import."""

    keyboard: Keyboard

    def alert(self, words: str) -> None: ...
    def open_help(self) -> None: ...


def host_of(node: DOMNode) -> Host:
    return cast(Host, node.app)


def key_name(event: events.Key) -> str:
    """The key as a keymap writes it."""
    typed = event.is_printable and event.key != "space" and not event.key.startswith(("ctrl+", "alt+"))
    return event.character if typed and event.character else event.key


def find_handler(name: str, servers: Iterable[object]) -> Callable[[], None] | None:
    for server in servers:
        handler = getattr(server, f"action_{name}", None)
        if handler and getattr(server, f"can_{name}", True) and not find_obstacle(name, [server]):
            return cast(Callable[[], None], handler)
    return None


def find_obstacle(name: str, servers: Iterable[object]) -> str:
    """The first reason for declining the action. Empty if none is given."""
    return next(filter(None, (getattr(server, f"why_not_{name}", "") for server in servers)), "")
