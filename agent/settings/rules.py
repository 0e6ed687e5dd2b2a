"""The kinds of rule that a setting can have. Like `declarations`, this imports nothing slow."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal


class Bound:
    """A limit on a number, in pydantic's words. Its own classes for this would make every command start later."""

    def __init__(self, **limit: int) -> None:
        self._limit = limit

    def __get_pydantic_core_schema__(self, source: type, handler: Callable[[type], dict[str, Any]]) -> dict[str, Any]:
        return handler(source) | self._limit


@dataclass(frozen=True)
class Flag:
    """A setting's option on the command line."""

    metavar: str | None
    """None for a switch."""
    help: str
    name: str | None = None
    """By default the setting's own, with dashes."""
    sets: object = True
    """The value that a switch gives."""
    repeats: bool = False


@dataclass(frozen=True)
class Rule:
    flag: Flag | None = None
    project: Literal["can", "lower", "only on", "only off", "same seller", "ignored", "refused"] = "can"
    """What a project's file may do with it."""
    changes: Literal["any time", "new conversation", "on resume", "never"] = "any time"
    """When it can change in a run. A fork that changes one of the second kind opens a new conversation."""
    batch: Literal["method", "limit", "circumstance", "incidental"] = "method"
    """Another method is another experiment. A limit can be raised, and the others can change freely."""
    parse: Callable[[object], object] = lambda value: value
    """From what a person writes to what the type takes. Raises `ValueError`."""
    is_path: Callable[[object], bool] = lambda _: False
    """Whether this value names files or folders, which are relative to where it is written."""
    of_model: bool = False
    """It is dropped when the model changes."""
    after_takeover: bool = False
    """An outside agent's run has no use for it, so it is read anew when a model takes that run over."""
