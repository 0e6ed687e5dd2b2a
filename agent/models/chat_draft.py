"""Folds Chat Completions chunks into a reply, keeping each vendor's fields under the names they came with."""

import json
import math
import re
from typing import Any

from coprover.agent.models.base import ContextFull, Listener
from coprover.agent.models.call_pieces import CallAssembler
from coprover.agent.models.conversation import Reply, Text, ToolCall, Usage
from coprover.agent.models.draft import CUT_OFF, UNSTATED, PartialReply, count, finished_call, mended
from coprover.agent.models.faults import Declined, refusal
from coprover.agent.models.history import NOTHING, History, call_id, map_strings, object_json, tool_name

THINKING_FIELDS = ("reasoning_content", "reasoning")
MOST_LETTERS_PER_TOKEN = 5
CUT_SHORT = ("length", "model_length", "max_tokens")
GAVE_UP = re.compile(r"error|abort|insufficient_system_resource|malformed")


class ChatDraft(PartialReply):
    def __init__(self, listener: Listener, history: History, *, states_cost: bool, long_writes: bool) -> None:
        super().__init__(listener)
        self._history = history
        self._states_cost = states_cost
        self._long_writes = long_writes
        self._is_ollama = False
        self._said = {"text": "", "thinking": "", "refusal": ""}
        self._thinking_field: str | None = None
        self._thinking_chunk: dict[str, Any] | None = None
        self._vendor_fields: dict[str, Any] = {}
        self._in_thought = False
        self._calls = CallAssembler()

    def feed(self, event: dict[str, Any]) -> None:
        self.reported = event.get("usage") or self.reported
        self.closed |= bool(self.heard and event.get("usage") and not event.get("choices"))
        self._is_ollama |= event.get("system_fingerprint") == "fp_ollama"
        for choice in event.get("choices") or ():
            if choice.get("error"):
                raise Declined(choice["error"])
            if delta := choice.get("delta"):
                self._add(delta)
            elif not self.heard and (message := choice.get("message")):
                calls = [call | {"index": index} for index, call in enumerate(message.get("tool_calls") or ())]
                self._add(message | {"tool_calls": calls})
            self.ending = choice.get("finish_reason") or self.ending

    def feed_whole(self, reply: dict[str, Any]) -> None:
        self.feed(reply)

    def call_arguments(self) -> list[str]:
        return [call.arguments for call in self._calls.calls()]

    def usage(self) -> Usage:
        used = self.reported
        prompt = count(used, "prompt_tokens")
        read = count(used, "prompt_tokens_details", "cached_tokens") or count(used, "prompt_cache_hit_tokens")
        written = count(used, "prompt_tokens_details", "cache_write_tokens")
        completion = count(used, "completion_tokens")
        # Gemini's completion count can leave out the thinking, which its total includes.
        output = max(completion, count(used, "total_tokens") - prompt if prompt else 0)
        return Usage(
            uncached=max(prompt - read - written, 0),
            cache_read=read,
            cache_write=0 if self._long_writes else written,
            cache_write_long=written if self._long_writes else 0,
            output=output,
            reasoning=count(used, "completion_tokens_details", "reasoning_tokens") or output - completion,
        )

    def billed(self) -> float | None:
        cost = self.reported.get("cost")
        if not (self._states_cost and isinstance(cost, int | float) and 0 <= cost < math.inf):
            return None
        # With the account's own provider key, `cost` is only OpenRouter's fee.
        upstream = (self.reported.get("cost_details") or {}) if self.reported.get("is_byok") else {}
        return float(cost + (upstream.get("upstream_inference_cost") or 0))

    def finish(self) -> tuple[Reply, Any]:
        said = map_strings(self._said, mended)
        parts, ending = self._calls.calls(), str(self.ending).lower()
        if said["refusal"] or "content_filter" in ending:
            raise refusal(said["refusal"] or self.ending)
        unexplained = not (parts or said["text"].strip()) and ending not in ("stop", UNSTATED, *CUT_SHORT)
        if unexplained or GAVE_UP.search(ending):
            raise Declined({"code": self.ending, "message": "the server gave up on the reply"})
        if self._is_ollama and self._was_truncated():
            raise ContextFull(
                f"Ollama read only {self.usage().input} tokens of the conversation and dropped the rest."
                " Start it with a larger OLLAMA_CONTEXT_LENGTH."
            )
        cut_off = ending in CUT_SHORT
        calls: list[ToolCall] = []
        for part in parts:
            usable = part.id and all(call.id != part.id for call in calls)
            identifier = part.id if usable else call_id(len(self._history.conversation.messages), len(calls))
            defect = CUT_OFF if cut_off and part is parts[-1] else None
            calls.append(finished_call(mended(identifier), mended(part.name), mended(part.arguments), defect))
        reply = Reply(
            text=said["text"],
            thinking=said["thinking"],
            calls=tuple(calls),
            stop="context_full" if self.ending == "model_length" else "cut_off" if cut_off else "end",
        )
        return reply, self._native(reply, [map_strings(part.vendor_fields, mended) for part in parts])

    def _native(self, reply: Reply, call_fields: list[dict[str, Any]]) -> dict[str, Any]:
        text = reply.text if reply.text.strip() or reply.calls else NOTHING
        native: dict[str, Any] = {"content": text, **map_strings(self._vendor_fields, mended)}
        if self._thinking_field:
            native[self._thinking_field] = reply.thinking
        if self._thinking_chunk is not None:
            thinking = self._thinking_chunk | {"thinking": [{"type": "text", "text": reply.thinking}]}
            native["content"] = [thinking, {"type": "text", "text": text}] if text else [thinking]
        if reply.calls:
            native["tool_calls"] = [call_json(call) | more for call, more in zip(reply.calls, call_fields, strict=True)]
        return native

    def _add(self, delta: dict[str, Any]) -> None:
        # Some servers send the same thinking under both names.
        if field := next((name for name in THINKING_FIELDS if delta.get(name)), None):
            self._thinking_field = field
            self._add_thinking(delta[field])
        extra = delta.get("extra_content") or {}
        is_thought = bool((extra.get("google") or {}).pop("thought", False))
        content = delta.get("content") or []
        chunks: list[dict[str, Any]] = [{"type": "text", "text": content}] if isinstance(content, str) else content
        for chunk in chunks:
            if chunk["type"] == "thinking":
                self._thinking_chunk = (self._thinking_chunk or {}) | chunk
                self._add_thinking("".join(piece.get("text", "") for piece in chunk["thinking"]))
            elif chunk["type"] == "text":
                self._add_text(chunk["text"], is_thought)
        self._said["refusal"] += delta.get("refusal") or ""
        if any(extra.values()):
            self._vendor_fields["extra_content"] = extra
        for detail in delta.get("reasoning_details") or ():
            _add_detail(self._vendor_fields.setdefault("reasoning_details", []), detail)
        for piece in delta.get("tool_calls") or ():
            self._add_call(piece)
        if older_form := delta.get("function_call"):
            self._add_call({"function": older_form})

    def _add_text(self, text: str, is_thought: bool) -> None:
        """Gemini's thoughts come as content: flagged, in a tag, or both."""
        if text.startswith("<thought>") and not self._said["text"]:
            self._in_thought, text = True, text.removeprefix("<thought>")
        if is_thought or self._in_thought:
            thought, closing, text = text.partition("</thought>")
            self._in_thought &= not closing
            self._add_thinking(thought)
        self._said["text"] += text
        self.hear("text", text)

    def _add_thinking(self, text: str) -> None:
        self._said["thinking"] += text
        self.hear("thinking", text)

    def _add_call(self, piece: dict[str, Any]) -> None:
        function = piece.get("function") or {}
        name, arguments = function.get("name") or "", function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
        call = self._calls.add(piece.get("index"), str(piece.get("id") or ""), name, arguments)
        if name and call.pieces in ([], [arguments]):
            self.hear("call", f"{name} ")
        self.hear("call", arguments)
        if piece.get("extra_content"):
            call.vendor_fields["extra_content"] = piece["extra_content"]

    def _was_truncated(self) -> bool:
        """Ollama drops what does not fit and says nothing: it counts too few tokens, or no more than last time."""
        tokens = self.usage().input
        if not tokens:
            return False
        if counted := self._history.last_counted():
            position, native = counted
            # After a user's text, a chat template may rightly drop the thinking before it.
            since = self._history.conversation.messages[position:]
            if tokens <= native["input"] and not any(isinstance(message, Text) for message in since):
                return True
        return tokens * MOST_LETTERS_PER_TOKEN < sum(map(str.isalnum, self._history.visible_text()))


def call_json(call: ToolCall) -> dict[str, Any]:
    function = {"name": tool_name(call.name), "arguments": object_json(call.arguments)}
    return {"id": call.id, "type": "function", "function": function}


def _add_detail(details: list[dict[str, Any]], piece: dict[str, Any]) -> None:
    """OpenRouter streams one block of reasoning as many pieces, and wants the block back whole."""
    field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type", ""))
    last = details[-1] if details else {}
    if field and not last.get("signature") and all(last.get(key) == piece.get(key) for key in ("type", "index")):
        text = (last.get(field) or "") + (piece.get(field) or "")
        last |= {key: value for key, value in piece.items() if value} | {field: text}
    else:
        details.append(dict(piece))
