"""The seam between the loops and whatever answers them."""

from typing import Any, Literal, Protocol

from coprover.agent.models.conversation import Charge, Conversation, Reply
from coprover.lean.record import Record

Effort = Literal["none", "low", "medium", "high", "xhigh", "max"]


class Price(Record):
    """Dollars for a million tokens. A cache rate that is left out is the input rate; a long write, the write rate."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None
    cache_write_long: float | None = None


class ModelChoice(Record):
    """All that decides a request besides the conversation. It is journalled, so it holds no key."""

    name: str
    """`PROVIDER:NAME`, or `tactics`."""
    base_url: str | None = None
    effort: Effort | None = None
    cache_lifetime: Literal["5m", "1h"] = "1h"
    max_output_tokens: int | None = None
    context_tokens: int | None = None
    price: Price | None = None
    stall_seconds: float | None = None
    """How long a reply may be silent before the request is sent again."""


class Listener(Protocol):
    """Hears of a call while it is under way."""

    def streamed(self, part: Literal["text", "thinking", "call"], text: str) -> None: ...

    def retrying(self, attempt: int, wait_seconds: float, cause: str) -> None:
        """What was streamed so far is void."""

    def wasted(self, charge: Charge) -> None:
        """A request was billed but gave no reply: it broke, was refused, or was cancelled."""


class ContextFull(Exception):
    """The conversation is too long for the model."""


class NeedsPerson(Exception):
    """Retrying cannot help: a bad key, an empty account, a refusal. The message says what to do."""


class RequestFailed(NeedsPerson):
    """This very request is rejected, or fails each time. A shorter one may do."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause} {fix}, then resume.")
        self.cause = cause


class Refused(RequestFailed):
    """The model would not answer."""


class Model(Protocol):
    context_tokens: int | None
    """The size of the context window, where it is known."""

    def request(self, conversation: Conversation) -> dict[str, Any]:
        """The exact body that `reply` sends."""

    async def reply(self, conversation: Conversation, listener: Listener) -> tuple[Reply, Charge]:
        """Retries through outages, for as long as they last. Raises `ContextFull` or `NeedsPerson`."""

    async def close(self) -> None: ...
