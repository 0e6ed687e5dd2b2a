"""A reply while it streams in."""

import time
from abc import ABC, abstractmethod
from typing import Any, Literal

from coprover.agent.models.base import Listener, NeedsPerson
from coprover.agent.models.conversation import Reply, ToolCall, Usage, json_object
from coprover.agent.models.faults import LONGEST_QUOTE, Broken, Declined, WebPage
from coprover.agent.models.providers import without_keys
from coprover.agent.models.wire import EndMarker, Unstreamed

MAX_REPLY_CHARACTERS = 4_000_000
CUT_OFF = "This call was cut off at the output limit, so it was not run. Make it again, in smaller steps."
UNSTATED = "unstated"
"""The ending of a reply that is whole, though the server gave no reason for its end."""


class PartialReply(ABC):
    """A reply so far. Each API folds its own events as plain JSON, since the SDKs' helpers lose or invent parts."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self.heard: list[str] = []
        self._length = 0
        self.started_at: float | None = None
        self.closed = False
        """The server has said that nothing more will come."""
        self.ending: str | None = None
        """The provider's word for why the reply ended, once it has."""
        self.reported: dict[str, Any] = {}

    @abstractmethod
    def feed(self, event: dict[str, Any]) -> None: ...

    @abstractmethod
    def feed_whole(self, reply: dict[str, Any]) -> None:
        """Takes the form that the API answers with when it does not stream."""

    @abstractmethod
    def call_arguments(self) -> list[str]:
        """The arguments of each call so far."""

    @abstractmethod
    def usage(self) -> Usage:
        """What the provider has reported so far. Zero input, or zero output, is unknown."""

    @abstractmethod
    def finish(self) -> tuple[Reply, Any]:
        """The reply, and the form in which it goes back to the provider."""

    def take(self, event: dict[str, Any] | Unstreamed | EndMarker) -> None:
        self.started_at = self.started_at or time.monotonic()
        if isinstance(event, Unstreamed):
            self._take_body(event.body)
        elif isinstance(event, EndMarker):
            self.closed = True
        else:
            self.feed(event)

    def conclude(self) -> bool:
        """Whether the reply is whole, now that no more will come. Some servers never say why one ended."""
        if self.ending is None:
            calls = [json_object(arguments) is not None for arguments in self.call_arguments()]
            if (self.closed and self.heard) or (calls and all(calls)):
                self.ending = UNSTATED
        return self.ending is not None

    def _take_body(self, body: str) -> None:
        answer = json_object(body) or {}
        if (answer.get("error") and not answer.get("usage")) or answer.get("object") == "error":
            raise Declined(answer)
        self.feed_whole(answer)
        self.closed = True
        if not self.conclude():
            quote = without_keys(body)[:LONGEST_QUOTE] or "nothing"
            raise (WebPage if body.startswith("<") else Broken)(f"the answer was not an event stream, but {quote}")

    def billed(self) -> float | None:
        """The dollars that the provider itself says it took."""
        return None

    def hear(self, part: Literal["text", "thinking", "call"], text: str | None) -> None:
        if text:
            self.heard.append(text := mended(text))
            self._length += len(text)
            if self._length > MAX_REPLY_CHARACTERS:
                raise NeedsPerson(
                    f"A reply passed {MAX_REPLY_CHARACTERS:,} characters. Set max_output_tokens, and resume."
                )
            self._listener.streamed(part, text)


def finished_call(call_id: str, name: str, arguments: str, defect: str | None) -> ToolCall:
    return ToolCall(id=call_id, name=name, arguments=arguments if arguments.strip() else "{}", defect=defect)


def count(usage: dict[str, Any], *path: str) -> int:
    """A number of tokens from a usage object, in which any level may be missing or null."""
    value: Any = usage
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return max(int(value), 0) if isinstance(value, int | float) else 0


def mended(text: str) -> str:
    """JSON can carry half of a surrogate pair, which UTF-8 cannot. Joins the halves, and replaces a lone one."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
