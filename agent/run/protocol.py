"""What viewers and an engine say to each other: one JSON object a line, over a Unix socket.

A connection either subscribes, and then gets events and live notices, or sends requests and gets their answers.
"""

import time
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import Field, TypeAdapter

from coprover.agent.journal.events import Breakpoints
from coprover.agent.models.conversation import ToolCall, ToolResult
from coprover.lean.record import Record
from coprover.lean.search.records import Results
from coprover.lean.server.check import Check, Entry
from coprover.lean.text.positions import Position
from coprover.lean.text.splices import Splice
from coprover.lean.validator.records import Code

MAX_LINE_BYTES = 64 << 20
MAX_HINT_CHARACTERS = 20_000
MAX_HINTS = 200

T = TypeVar("T")


class Request(Record, Generic[T]):
    """A message to the engine, whose answer has the type `T`."""

    @classmethod
    @cache
    def answers(cls) -> TypeAdapter[T]:
        return TypeAdapter(cls.__bases__[0].__pydantic_generic_metadata__["args"][0])  # type: ignore[attr-defined]


# Commands are journalled, and then acknowledged.


class Pause(Request[None]):
    """What is under way is finished first."""


class Continue(Request[None]):
    step: bool = False
    """Pause again after one turn."""


class Interrupt(Request[None]):
    """Drop the reply, check or validation that is under way, and pause."""


class Stop(Request[None]):
    why: str = "The person stopped the run."


class Submit(Request[None]):
    """Validate the working file now, even if the run is paused. A reply that is under way is dropped."""


class GiveHint(Request[int]):
    text: str
    now: bool = False
    """Interrupt the reply that is under way, so that the model hears it at once."""


class ChangeHint(Request[None]):
    id: int
    text: str | None
    """None withdraws it."""


class Saved(Record):
    version: int
    conflict: Path | None = None
    """If set, the working file is unchanged, and the person's text is kept in this file."""
    restated: tuple[str, ...] = ()
    """Declarations of the challenge whose statement or definition this save changed."""


class Save(Request[Saved]):
    base: str
    """The working text that the person began with. What has changed since is merged."""
    text: str


class Hold(Request[None]):
    """Hold the agent's edits while the person edits. A hold ends with its connection, so it is not journalled."""

    on: bool


class Lend(Request[Path]):
    """Make a new copy for an outside editor, and hold the agent's edits until it is handed back."""

    allowed: tuple[Code, ...] = ()
    """The model's code that the copy may have. With any other, it is refused."""


class CodeInCopy(Request[tuple[Code, ...]]):
    """The model's code that a copy would have now."""


class HandBack(Request[Saved]):
    copy_path: Path | None = None
    """None hands back every copy."""


class EditReflection(Request[None]):
    text: str


class ChangeSettings(Request[None]):
    changes: dict[str, Any]


class SetBreakpoints(Request[None]):
    breakpoints: Breakpoints


class RefuseCall(Request[None]):
    """At a breakpoint before a tool: answer the call with this reason, and continue."""

    reason: str


class OutsideCall(Request[None]):
    """The next turn of a run that is served over MCP. Its result comes as an event."""

    call: ToolCall


# Queries are not history. One with a `draft` is about that text, in a Lean process of its own.


class Goals(Record):
    goals: tuple[str, ...] | None
    """None outside a tactic proof."""
    before: tuple[str, ...] | None = None
    """The goals before the tactic on this line, to show what it changed."""
    expected_type: str | None = None


class GoalsAt(Request[Goals]):
    position: Position
    draft: str | None = None


class HoverAt(Request[str | None]):
    position: Position
    draft: str | None = None


class Source(Record):
    path: Path | None
    """None for the text that was asked about, which is not sent back."""
    text: str
    position: Position


class DefinitionAt(Request[Source | None]):
    position: Position
    draft: str | None = None


class CompletionsAt(Request[dict[str, str]]):
    """The best names for the word that ends here, in order, each with its type."""

    position: Position
    draft: str


class CheckDraft(Request[Check]):
    draft: str
    settled: bool = False
    """Wait for the whole file, not just for the edited proof."""


class GetSuggestions(Request[list[Splice]]):
    """The edit for each “Try this” on the line that is nearest to this one."""

    line: int
    draft: str


class GetOutline(Request[list[Entry]]):
    pass


class Search(Request[Results]):
    query: str
    loogle: bool = False
    limit: int = 20


class TryTool(Request[ToolResult]):
    """What the model would get for this call. An edit is made on a copy."""

    name: str
    arguments: str


class Subscribe(Request[None]):
    offset: int
    attending: bool = False
    """A person is there, so the run waits for them at a limit, where it would otherwise end."""


REQUESTS: dict[str, type[Request[Any]]] = {
    name: kind
    for name, kind in dict(globals()).items()
    if isinstance(kind, type) and issubclass(kind, Request) and kind is not Request and "[" not in name
}


class Envelope(Record):
    id: int
    name: str
    body: dict[str, Any]


class Answer(Record):
    id: int
    result: Any = None
    error: str | None = None
    exit_status: int = 0


# Live notices are not journalled. A new subscriber gets the current ones.


class Doing(StrEnum):
    STARTING = "starting"
    MODEL = "model"
    RETRYING = "retrying"
    TOOL = "tool"
    CHECKING = "checking"
    VALIDATING = "validating"
    REFLECTING = "reflecting"
    HELD = "held"
    """The agent's edit waits for the person's."""
    WAITING = "waiting"
    DISK_FULL = "disk full"

    @property
    def awaits_reply(self) -> bool:
        return self in (Doing.MODEL, Doing.RETRYING)

    @property
    def uses_lean(self) -> bool:
        return not self.awaits_reply and self != Doing.REFLECTING

    @property
    def yields_to_submission(self) -> bool:
        return self.awaits_reply or self in (Doing.TOOL, Doing.CHECKING, Doing.HELD)

    @property
    def is_resting(self) -> bool:
        return self in (Doing.WAITING, Doing.DISK_FULL)


class Activity(Record):
    live: Literal["activity"] = "activity"
    kind: Doing
    """Each `MODEL` or `REFLECTING` begins a new stream."""
    detail: str = ""
    since: float = Field(default_factory=time.time)


class Streamed(Record):
    live: Literal["streamed"] = "streamed"
    part: Literal["text", "thinking", "call"]
    text: str


class Checking(Record):
    live: Literal["checking"] = "checking"
    lines: tuple[tuple[int, int], ...]
    """The first and last line of each span that Lean is working on."""


class Indexing(Record):
    live: Literal["indexing"] = "indexing"
    done: int
    total: int


class Connected(Record):
    """Made by the viewer itself when it gains or loses the engine."""

    live: Literal["connected"] = "connected"
    engine: bool


Live = Activity | Streamed | Checking | Indexing | Connected
LIVE: TypeAdapter[Live] = TypeAdapter(Annotated[Live, Field(discriminator="live")])
LIVE_PREFIX = b'{"live":'
