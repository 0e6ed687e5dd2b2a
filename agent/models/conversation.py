"""What is said to a model and what it answers, in terms that no provider owns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field
from pydantic_core import from_json

from coprover.lean.record import Record


class ToolSpec(Record):
    name: str
    description: str
    parameters: dict[str, Any]


class ToolCall(Record):
    id: str
    name: str
    arguments: str
    """JSON as the model wrote it, which may be malformed."""
    defect: str | None = None
    """Why the call must not run, such as having been cut off. It is answered with this text."""


def json_object(arguments: str) -> dict[str, Any] | None:
    """A call's arguments. None if they are malformed, nested too deeply, or not valid Unicode."""
    try:
        value = from_json(arguments, allow_inf_nan=False)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


class Usage(Record):
    """Tokens of one call. The input kinds do not overlap; `reasoning` is a part of `output`."""

    uncached: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_long: int = 0
    output: int = 0
    reasoning: int = 0
    estimated: bool = False
    """The provider did not report all of it, so it was counted from the text."""

    @property
    def input(self) -> int:
        return self.uncached + self.cache_read + self.cache_write + self.cache_write_long


class Charge(Record):
    """What one request cost, whether or not it ended in a reply."""

    model: str
    usage: Usage = Usage()
    usd: float = 0.0
    rates: dict[str, float] = {}
    """Dollars for a million tokens of each kind, as they applied to this call."""
    reported: dict[str, Any] = {}
    """The provider's own usage object."""


class Text(Record):
    """Words in the user's seat. The person's are never mixed into one block with the harness's."""

    kind: Literal["text"] = "text"
    source: Literal["harness", "person"] = "harness"
    text: str
    ends_preamble: bool = False
    """Everything up to here is the same in every iteration, and worth caching across them."""


class Reply(Record):
    kind: Literal["reply"] = "reply"
    text: str = ""
    thinking: str = ""
    calls: tuple[ToolCall, ...] = ()
    stop: Literal["end", "cut_off", "context_full", "exhausted"] = "end"
    """`exhausted`: a model-free prover has nothing new to try."""
    native: Any = None
    """The reply in the provider's own form, sent back untouched with every later request."""


Fault = Literal["bad call", "no match", "bad import", "undone", "lean", "declined", "plug-in", "other"]
"""Why a call or an edit came to nothing."""


class ToolResult(Record):
    kind: Literal["result"] = "result"
    call_id: str
    name: str
    text: str
    failed: bool = False
    fault: Fault | None = None
    closers: tuple[str, ...] = Field((), exclude_if=lambda closers: not closers)
    """Of the tactics that were tried, those that close the goal, for a prover that reads no prose."""


Message = Annotated[Text | Reply | ToolResult, Field(discriminator="kind")]


@dataclass(frozen=True)
class Situation:
    """What the messages say, as data, for a prover that reads no prose."""

    text: str = ""
    error_lines: Sequence[int] = ()
    not_to_prove: frozenset[str] = frozenset()
    not_to_use: frozenset[str] = frozenset()
    hints: Sequence[str] = ()
    can_try: bool = False
    """Whether tactics can be tried at a goal without an edit."""


@dataclass(frozen=True)
class Conversation:
    """Append-only. Every call of a reply has its result before any further text."""

    system: str
    tools: Sequence[ToolSpec]
    messages: Sequence[Message]
    cache_key: str = ""
    situation: Situation = Situation()
