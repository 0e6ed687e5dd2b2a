"""Anthropic's Messages API."""

import json
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

import anthropic

from coprover.agent.models.base import Listener, ModelChoice
from coprover.agent.models.call_pieces import joined_arguments
from coprover.agent.models.conversation import Reply, Usage, json_object
from coprover.agent.models.draft import CUT_OFF, PartialReply, count, finished_call, mended
from coprover.agent.models.faults import Declined, refusal
from coprover.agent.models.history import NOTHING, History, ModelTurn, UserTurn, map_strings
from coprover.agent.models.providers import ANTHROPIC_TOKEN, Endpoint
from coprover.agent.models.remote import RemoteModel
from coprover.agent.models.wire import NO_KEY, TIMEOUT, failed_connection, http_client, read_events

BUDGETED = re.compile(r"claude-(3|[a-z]+-4(-[015])?(-\d{8})?$)")
"""Models up to 4.5 take a number of thinking tokens. Later ones think adaptively, and take an effort."""
THINKING_BUDGETS = {"low": 4_000, "medium": 12_000, "high": 32_000, "xhigh": 48_000, "max": 60_000}
SMALLEST_BUDGET = 1024
LOOKBACK = 20
"""How many blocks before a breakpoint the cache is searched."""
BAD_SCHEMA = "This call did not fit its tool's schema, so no call of this reply was run. Make it again."


class MessagesModel(RemoteModel):
    def __init__(self, choice: ModelChoice, endpoint: Endpoint) -> None:
        super().__init__(choice, endpoint, AnthropicWire(endpoint))
        self._budgeted = bool(BUDGETED.match(endpoint.model))
        thinks_long = choice.effort in ("xhigh", "max") and not self._budgeted
        self._max_tokens = choice.max_output_tokens or (128_000 if thinks_long else 64_000)
        self._cache_control = {"type": "ephemeral", "ttl": choice.cache_lifetime}

    def body(self, history: History) -> dict[str, Any]:
        conversation = history.conversation
        body: dict[str, Any] = {"model": self.endpoint.model, "stream": True, "max_tokens": self._max_tokens}
        body |= self._thinking(self.effort or "high")
        if history.goes_on:
            body["cache_control"] = self._cache_control
        if conversation.tools:
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in conversation.tools
            ]
        if conversation.system:
            body["system"] = conversation.system
        messages = [self._user(turn) if isinstance(turn, UserTurn) else _assistant(turn) for turn in history.turns()]
        if len(messages) > 2 and sum(len(message["content"]) for message in messages[-2:]) >= LOOKBACK:
            # The last request's end is out of sight from the end of this one.
            messages[-3]["content"][-1]["cache_control"] = self._cache_control
        return body | {"messages": messages}

    def draft(self, history: History, listener: Listener) -> PartialReply:
        return MessagesDraft(listener, long_writes=self.choice.cache_lifetime == "1h")

    def adapt(self, objection: Declined) -> bool:
        limit = re.search(r"max_tokens: \d+ > (\d+)", objection.said)
        if not limit or int(limit[1]) >= self._max_tokens:
            return super().adapt(objection)
        self._max_tokens = int(limit[1])
        return True

    def _thinking(self, effort: str) -> dict[str, Any]:
        if effort == "between_tools":
            return {"thinking": {"type": effort}}
        if effort != "none" and not self._budgeted:
            return {"thinking": {"type": "adaptive", "display": "summarized"}, "output_config": {"effort": effort}}
        # The answer needs room after the thinking.
        budget = min(THINKING_BUDGETS.get(effort, 0), self._max_tokens * 7 // 8)
        if budget < SMALLEST_BUDGET:
            return {"thinking": {"type": "disabled"}}
        return {"thinking": {"type": "enabled", "budget_tokens": budget, "display": "summarized"}}

    def _user(self, turn: UserTurn) -> dict[str, Any]:
        blocks: list[dict[str, Any]] = [
            {"type": "tool_result", "tool_use_id": result.call_id, "content": result.text, "is_error": result.failed}
            for result in turn.results
        ]
        for text in turn.texts:
            mark = {"cache_control": self._cache_control} if text.ends_preamble else {}
            blocks.append({"type": "text", "text": text.text, **mark})
        return {"role": "user", "content": blocks}


def _assistant(turn: ModelTurn) -> dict[str, Any]:
    blocks = turn.native
    if blocks is None:
        blocks = [{"type": "text", "text": turn.text}] if turn.text else []
        blocks += [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in turn.calls]
    for block in blocks:
        if block["type"] == "tool_use":
            block["input"] = json_object(block["input"]) or {}
    return {"role": "assistant", "content": blocks}


class MessagesDraft(PartialReply):
    """A call's `input` is kept as the pieces of text that the model wrote."""

    def __init__(self, listener: Listener, *, long_writes: bool) -> None:
        super().__init__(listener)
        self._long_writes = long_writes
        self._blocks: dict[int, dict[str, Any]] = {}
        self._explanation: str | None = None

    def feed(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "message_start":
                # The output count here is a placeholder.
                self.reported = (event["message"].get("usage") or {}) | {"output_tokens": 0}
            case "content_block_start":
                self._start(event["index"], event["content_block"])
            case "content_block_delta":
                self._add(self._blocks[event["index"]], event["delta"])
            case "message_delta":
                # These are totals, not additions; the split of the cache writes came only at the start.
                self.reported |= {kind: total for kind, total in (event.get("usage") or {}).items() if total}
                self.ending = event["delta"].get("stop_reason") or self.ending
                details = event["delta"].get("stop_details") or {}
                self._explanation = details.get("explanation") or details.get("category")
            case "message_stop":
                self.closed = True

    def feed_whole(self, reply: dict[str, Any]) -> None:
        for index, block in enumerate(reply.get("content") or ()):
            self._start(index, block)
        self.feed({"type": "message_delta", "delta": reply, "usage": reply.get("usage")})

    def call_arguments(self) -> list[str]:
        return [joined_arguments(block["input"]) for block in self._blocks.values() if block["type"] == "tool_use"]

    def usage(self) -> Usage:
        used = self.reported
        written = count(used, "cache_creation_input_tokens")
        if self._long_writes:
            long = max(written - count(used, "cache_creation", "ephemeral_5m_input_tokens"), 0)
        else:
            long = min(written, count(used, "cache_creation", "ephemeral_1h_input_tokens"))
        return Usage(
            uncached=count(used, "input_tokens"),
            cache_read=count(used, "cache_read_input_tokens"),
            cache_write=written - long,
            cache_write_long=long,
            output=count(used, "output_tokens"),
            reasoning=count(used, "output_tokens_details", "thinking_tokens"),
        )

    def finish(self) -> tuple[Reply, Any]:
        if self.ending == "refusal":
            raise refusal(self._explanation)
        blocks = [
            map_strings(b | {"input": joined_arguments(b["input"])} if b["type"] == "tool_use" else b, mended)
            for b in self._blocks.values()
        ]
        full = self.ending == "model_context_window_exceeded"
        cut_off = full or self.ending == "max_tokens"
        defect = BAD_SCHEMA if self.ending == "schema_enforcement_failed" else None
        reply = Reply(
            text="".join(block["text"] for block in blocks if block["type"] == "text"),
            thinking="\n\n".join(block["thinking"] for block in blocks if block.get("thinking")),
            calls=tuple(
                finished_call(b["id"], b["name"], b["input"], CUT_OFF if cut_off and b is blocks[-1] else defect)
                for b in blocks
                if b["type"] == "tool_use"
            ),
            stop="context_full" if full else "cut_off" if cut_off else "end",
        )
        # The API takes back no blank text, no thinking that was cut off unsigned, and no reply of thinking alone.
        if cut_off and blocks and blocks[-1]["type"] == "thinking" and not blocks[-1].get("signature"):
            blocks.pop()
        native = [block for block in blocks if block["type"] != "text" or block["text"].strip()]
        if not native or native[-1]["type"] in ("thinking", "redacted_thinking"):
            native.append({"type": "text", "text": NOTHING})
        return reply, native

    def _start(self, index: int, block: dict[str, Any]) -> None:
        self._blocks[index] = block = {key: value for key, value in block.items() if value is not None}
        if block["type"] == "tool_use":
            block["input"] = [json.dumps(block["input"], ensure_ascii=False) if block.get("input") else ""]
            self.hear("call", f"{block['name']} {block['input'][0]}")
        elif block["type"] in ("text", "thinking"):
            self.hear(block["type"], block.setdefault(block["type"], ""))

    def _add(self, block: dict[str, Any], delta: dict[str, Any]) -> None:
        match delta["type"]:
            case "text_delta" | "thinking_delta":
                part = block["type"]
                block[part] += delta[part]
                self.hear(part, delta[part])
            case "input_json_delta":
                block["input"].append(delta["partial_json"])
                self.hear("call", delta["partial_json"])
            case "signature_delta":
                block["signature"] = delta["signature"]


class AnthropicWire:
    def __init__(self, endpoint: Endpoint) -> None:
        # Gateways know the key by its older header.
        headers = {"anthropic-version": "2023-06-01"} | ({"X-Api-Key": endpoint.key} if endpoint.key else {})
        is_token = endpoint.key_variable == ANTHROPIC_TOKEN
        self._client = anthropic.AsyncAnthropic(
            api_key=None if is_token else endpoint.key or NO_KEY,
            auth_token=endpoint.key if is_token else None,
            base_url=endpoint.url,
            max_retries=0,
            timeout=TIMEOUT,
            open_telemetry=False,
            http_client=http_client(endpoint, headers),
        )

    async def events(self, body: bytes) -> AsyncGenerator[Any]:
        try:
            stream = await self._client.post(
                "/v1/messages", content=body, cast_to=object, stream=True, stream_cls=anthropic.AsyncStream[object]
            )
            async with aclosing(read_events(stream)) as events:
                async for event in events:
                    yield event
        except anthropic.APIStatusError as error:
            raise Declined(error.body, error.status_code, error.response.headers) from None
        except anthropic.APIConnectionError as error:
            raise failed_connection(error) from None

    async def close(self) -> None:
        await self._client.close()
