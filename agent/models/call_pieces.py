"""Whole tool calls from the pieces that a server streams, however it numbers, names and repeats them."""

import json
from dataclasses import dataclass, field
from typing import Any

from coprover.agent.models.conversation import json_object


@dataclass
class StreamedCall:
    index: int | None
    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    vendor_fields: dict[str, Any] = field(default_factory=dict)

    @property
    def arguments(self) -> str:
        return joined_arguments(self.pieces)


class CallAssembler:
    """When in doubt a piece begins a call of its own, and `calls` drops those that only echo another."""

    def __init__(self) -> None:
        self._begun: list[StreamedCall] = []

    def add(self, index: int | None, identifier: str, name: str, text: str) -> StreamedCall:
        """The call that the piece belongs to."""
        call = self._owner(index, identifier, name, text)
        if call is None:
            self._begun.append(call := StreamedCall(index))
        call.id, call.name = call.id or identifier, call.name or name
        if text:
            call.pieces.append(text)
        return call

    def calls(self) -> list[StreamedCall]:
        kept: list[StreamedCall] = []
        for call in self._begun:
            if twin := next((earlier for earlier in reversed(kept) if _echoes(call, earlier)), None):
                twin.pieces = [max(twin.arguments, call.arguments, key=len)]
                twin.vendor_fields = call.vendor_fields | twin.vendor_fields
            elif call.name or call.pieces:
                kept.append(StreamedCall(**vars(call)))
        return kept

    def _owner(self, index: int | None, identifier: str, name: str, text: str) -> StreamedCall | None:
        if not self._begun:
            return None
        last = self._begun[-1]
        same_id = [call for call in self._begun if identifier and call.id == identifier]
        same_index = [call for call in same_id or self._begun if index is not None and call.index == index]
        call = (same_index or same_id or [last])[-1]
        if name and call.name and name != call.name:
            return None
        new_id = bool(identifier and call.id and not same_id)
        new_index = index != call.index and index is not None
        if text and not (name and text.lstrip().startswith("{")):
            # The middle of some arguments. A call that is whole takes no more, unless they come again.
            strayed = call is not last and not same_id and text != call.arguments and json_object(call.arguments)
            return last if strayed else call
        if not name:
            return None if new_id and new_index else call
        if not call.name:
            return call
        goes_on = not new_id and not (new_index and not (same_id and text)) and json_object(call.arguments) is None
        return call if goes_on else None


def joined_arguments(pieces: list[str]) -> str:
    """The one JSON object that the pieces mean, or else their text as it came."""
    text = "".join(pieces)
    if json_object(text) is not None:
        return text
    if pieces and json_object(pieces[-1]) and all(pieces[-1].startswith(p) for p in pieces if p != "{}"):
        return pieces[-1]  # Each piece held all the text so far.
    values = _json_values(text)
    fullest = max(values, key=len, default=text)
    if json_object(fullest) is not None and all(_adds_nothing(value, fullest) for value in values):
        return fullest
    return "" if text.strip() == "null" else text


def _json_values(text: str) -> list[str]:
    """The values that are written one after another, each unwrapped if it was quoted. Empty for any other text."""
    values, rest = [], text.strip()
    while rest:
        try:
            value, end = json.JSONDecoder().raw_decode(rest)
        except (ValueError, RecursionError):
            return []
        values.append(value if isinstance(value, str) else rest[:end])
        rest = rest[end:].lstrip()
    return values


def _adds_nothing(arguments: str, to: str) -> bool:
    part = json_object(arguments or "{}")
    return part is not None and part.items() <= (json_object(to) or {}).items()


def _echoes(call: StreamedCall, earlier: StreamedCall) -> bool:
    if call.name != earlier.name or (call.id and earlier.id and call.id != earlier.id):
        return False
    shorter, longer = sorted([call.arguments, earlier.arguments], key=len)
    if earlier.id or call.index == earlier.index:
        return _adds_nothing(shorter, longer)
    # Only the index sets them apart, and some servers count it up with every piece.
    return shorter == longer and bool(json_object(longer))
