"""A conversation made fit to send, and the stored form of a provider's own replies."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, TypeVar

from pydantic_core import to_json

from coprover.agent.models.conversation import Conversation, Reply, Text, ToolCall, ToolResult, Usage, json_object

NOTHING = "(nothing)"
"""Stands for an empty reply or result, which providers refuse."""
BYTES_PER_TOKEN = 3
"""Lean and JSON take more tokens than prose, and an estimate should err high."""
SPAN = "$span"
SHORTEST_SPAN = 40

Words = TypeVar("Words", Text, ToolResult)


@dataclass
class UserTurn:
    results: list[ToolResult] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)


@dataclass
class ModelTurn:
    text: str
    calls: tuple[ToolCall, ...]
    native: Any = None
    """None for a reply that was made elsewhere."""


class History:
    """Signed thinking is valid only for the model, prompt and tools that it was made with.

    A reply made with others, as before a fork, goes as its text and calls alone.
    """

    def __init__(self, signer: str, conversation: Conversation) -> None:
        self.conversation = conversation
        self.origin = sha256(to_json([signer, conversation.system, list(conversation.tools)])).hexdigest()[:12]

    @property
    def goes_on(self) -> bool:
        """Whether a later request may extend this one. A lone question is not worth the price of caching."""
        return bool(self.conversation.tools) or self.has_replies

    @property
    def has_replies(self) -> bool:
        return any(isinstance(message, Reply) for message in self.conversation.messages)

    @property
    def has_own_replies(self) -> bool:
        return any(isinstance(message, Reply) and self._owns(message) for message in self.conversation.messages)

    @property
    def cache_key(self) -> str:
        key = self.conversation.cache_key or self.origin
        return key if len(key) <= 64 else sha256(key.encode()).hexdigest()

    def turns(self) -> list[UserTurn | ModelTurn]:
        turns: list[UserTurn | ModelTurn] = []
        renamed: dict[str, str] = {}
        user: UserTurn | None = None
        for message in self.conversation.messages:
            if isinstance(message, Reply):
                turn = self._model_turn(message, len(turns))
                renamed = {old.id: new.id for old, new in zip(message.calls, turn.calls, strict=False)}
                turns.append(turn)
                user = None
                continue
            if user is None:
                turns.append(user := UserTurn())
            if isinstance(message, Text):
                user.texts.append(_filled(message))
            elif message.call_id not in renamed:
                user.texts.append(Text(text=f"Result of {message.name}:\n{message.text}"))
            elif renamed[message.call_id] == message.call_id:
                user.results.append(_filled(message))
            else:
                user.results.append(_filled(message.model_copy(update={"call_id": renamed[message.call_id]})))
        return turns

    def stored(self, reply: Reply, native: Any, usage: Usage) -> Reply:
        """`reply` with its native form, in which long strings point into the reply and are not held twice."""
        sources = _sources(reply)

        def shorten(text: str) -> Any:
            if len(text) >= SHORTEST_SPAN:
                for index, source in enumerate(sources):
                    if (start := source.find(text)) >= 0:
                        return {SPAN: [index, start, start + len(text)]}
            return text

        kept = {"origin": self.origin, "content": map_strings(native, shorten)}
        if not usage.estimated:
            kept |= {"input": usage.input, "cached": usage.input > usage.uncached}
        return reply.model_copy(update={"native": kept})

    def last_counted(self) -> tuple[int, dict[str, Any]] | None:
        """The position and stored form of the last reply for which the provider counted the input."""
        for position, message in reversed(list(enumerate(self.conversation.messages))):
            if isinstance(message, Reply) and self._owns(message) and "input" in message.native:
                return position, message.native
        return None

    def estimated_input(self) -> Usage:
        """What was counted last time, and a guess for what came since."""
        if counted := self.last_counted():
            position, native = counted
            added = estimated_tokens(self.visible_text(position))
            cached = native["input"] if native["cached"] else 0
            return Usage(cache_read=cached, uncached=native["input"] - cached + added, estimated=True)
        return Usage(uncached=estimated_tokens(self.visible_text()), estimated=True)

    def visible_text(self, start: int = 0) -> str:
        """All but the thinking, from a message on."""
        parts = [] if start else [self.conversation.system, to_json(list(self.conversation.tools)).decode()]
        for message in self.conversation.messages[start:]:
            parts.append(message.text)
            if isinstance(message, Reply):
                parts.extend(call.arguments for call in message.calls)
        return "\n".join(parts)

    def _owns(self, reply: Reply) -> bool:
        return isinstance(reply.native, dict) and reply.native.get("origin") == self.origin

    def _model_turn(self, reply: Reply, position: int) -> ModelTurn:
        if reply.calls and not self.conversation.tools:
            return ModelTurn("\n".join([reply.text, *(f"{c.name}({c.arguments})" for c in reply.calls)]).strip(), ())
        if self._owns(reply):
            return ModelTurn(reply.text, reply.calls, _restored(reply.native["content"], _sources(reply)))
        calls = tuple(
            ToolCall(id=call_id(position, index), name=tool_name(call.name), arguments=object_json(call.arguments))
            for index, call in enumerate(reply.calls)
        )
        return ModelTurn(reply.text if reply.text.strip() else "" if calls else NOTHING, calls)


def call_id(position: int, index: int) -> str:
    """Nine letters and digits: the one shape that every provider takes."""
    return f"c{position:05}{index:03}"


def tool_name(name: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:64] or "unnamed"


def object_json(arguments: str) -> str:
    """Servers parse the arguments of past calls, so one malformed call would fail every later request."""
    return "{}" if json_object(arguments) is None else arguments


def estimated_tokens(text: str) -> int:
    return len(text.encode()) // BYTES_PER_TOKEN + 1


def map_strings(value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, dict):
        return {key: map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _restored(value: Any, sources: list[str]) -> Any:
    if isinstance(value, list):
        return [_restored(item, sources) for item in value]
    if not isinstance(value, dict):
        return value
    if SPAN in value:
        index, start, end = value[SPAN]
        return sources[index][start:end]
    return {key: item if isinstance(item, str) else _restored(item, sources) for key, item in value.items()}


def _sources(reply: Reply) -> list[str]:
    return [reply.text, reply.thinking, *(call.arguments for call in reply.calls)]


def _filled(message: Words) -> Words:
    return message if message.text and not message.text.isspace() else message.model_copy(update={"text": NOTHING})
