"""OpenAI's Responses API, with nothing stored at OpenAI: each request carries every earlier item."""

import re
from typing import Any

from coprover.agent.models.base import Listener, ModelChoice
from coprover.agent.models.call_pieces import joined_arguments
from coprover.agent.models.conversation import Reply, Usage
from coprover.agent.models.draft import CUT_OFF, UNSTATED, PartialReply, count, finished_call, mended
from coprover.agent.models.faults import Declined, refusal
from coprover.agent.models.history import NOTHING, History, ModelTurn, UserTurn, map_strings, object_json
from coprover.agent.models.openai_wire import OpenAIWire
from coprover.agent.models.providers import Endpoint
from coprover.agent.models.remote import RemoteModel

LIFETIMES = {"5m": "30m", "1h": "12h"}
"""The shortest of OpenAI's cache lifetimes that is at least the one asked for."""
SUMMARIES = "summar"
"""An organisation that is not verified is refused `reasoning.summary`, or "reasoning summaries"."""


class ResponsesModel(RemoteModel):
    def __init__(self, choice: ModelChoice, endpoint: Endpoint) -> None:
        super().__init__(choice, endpoint, OpenAIWire(endpoint, "/responses"))
        self.extras = {SUMMARIES, "prompt_cache_key"}
        if choice.effort is None:
            self.extras.add("reasoning.effort")
        version = re.match(r"gpt-(\d+)(?:\.(\d+))?", endpoint.model)
        self._marks_cache = version is not None and (int(version[1]), int(version[2] or 0)) >= (5, 6)

    def body(self, history: History) -> dict[str, Any]:
        conversation = history.conversation
        body: dict[str, Any] = {"model": self.endpoint.model, "stream": True, "store": False}
        if self.effort or "reasoning.effort" in self.extras:
            summary = {"summary": "auto"} if SUMMARIES in self.extras else {}
            body["reasoning"] = {"effort": self.effort or "high", **summary}
        if self.choice.max_output_tokens:
            body["max_output_tokens"] = self.choice.max_output_tokens
        if "prompt_cache_key" in self.extras:
            body["prompt_cache_key"] = history.cache_key
        if self._marks_cache:
            mode = "implicit" if history.goes_on else "explicit"
            body["prompt_cache_options"] = {"mode": mode, "ttl": LIFETIMES[self.choice.cache_lifetime]}
        if conversation.tools:
            # A strict schema would make every optional argument required.
            body["tools"] = [{"type": "function", **dict(tool), "strict": False} for tool in conversation.tools]
        if conversation.system:
            body["instructions"] = conversation.system
        items: list[dict[str, Any]] = []
        for turn in history.turns():
            items += self._user(turn) if isinstance(turn, UserTurn) else turn.native or _plain(turn)
        return body | {"input": items}

    def draft(self, history: History, listener: Listener) -> PartialReply:
        return ResponsesDraft(listener, long_writes=self._marks_cache and self.choice.cache_lifetime == "1h")

    def _user(self, turn: UserTurn) -> list[dict[str, Any]]:
        items: list[dict[str, Any]] = [
            {"type": "function_call_output", "call_id": result.call_id, "output": result.text}
            for result in turn.results
        ]
        for text in turn.texts:
            mark = {"prompt_cache_breakpoint": {"mode": "explicit"}} if text.ends_preamble and self._marks_cache else {}
            part = {"type": "input_text", "text": text.text, **mark}
            items.append({"type": "message", "role": "user", "content": [part]})
        return items


def _plain(turn: ModelTurn) -> list[dict[str, Any]]:
    part = {"type": "output_text", "text": turn.text}
    return [
        *([{"type": "message", "role": "assistant", "content": [part]}] if turn.text else []),
        *({"type": "function_call", "call_id": c.id, "name": c.name, "arguments": c.arguments} for c in turn.calls),
    ]


class ResponsesDraft(PartialReply):
    def __init__(self, listener: Listener, *, long_writes: bool) -> None:
        super().__init__(listener)
        self._long_writes = long_writes
        self._items: list[dict[str, Any]] = []

    def feed(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "response.output_text.delta":
                self.hear("text", event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self.hear("thinking", event["delta"])
            case "response.reasoning_summary_part.added" if self.heard:
                self.hear("thinking", "\n\n")
            case "response.function_call_arguments.delta":
                self.hear("call", event["delta"])
            case "response.output_item.added" if event["item"]["type"] == "function_call":
                self.hear("call", f"{event['item']['name']} ")
            case "response.output_item.done":
                self._items.append(event["item"])
            case "response.completed" | "response.incomplete" | "response.failed" as kind:
                self._end(kind, event["response"])
            case "error":
                raise Declined(event)

    def feed_whole(self, reply: dict[str, Any]) -> None:
        if "output" in reply:
            self._end(f"response.{reply.get('status') or UNSTATED}", reply)

    def call_arguments(self) -> list[str]:
        return [joined_arguments([item["arguments"]]) for item in self._items if item["type"] == "function_call"]

    def usage(self) -> Usage:
        details = self.reported.get("input_tokens_details") or {}
        read, written = count(details, "cached_tokens"), count(details, "cache_write_tokens")
        long = written if self._long_writes else 0
        if details.get("cache_write_tokens_details"):
            long = min(written, count(details, "cache_write_tokens_details", "ttl_12h_tokens"))
        return Usage(
            uncached=max(count(self.reported, "input_tokens") - read - written, 0),
            cache_read=read,
            cache_write=written - long,
            cache_write_long=long,
            output=count(self.reported, "output_tokens"),
            reasoning=count(self.reported, "output_tokens_details", "reasoning_tokens"),
        )

    def finish(self) -> tuple[Reply, Any]:
        items = map_strings(self._items, mended)
        calls = [item for item in items if item["type"] == "function_call"]
        for item in calls:
            item["arguments"] = joined_arguments([item["arguments"]])
        said, thoughts = _parts(items, "message"), _parts(items, "reasoning")
        refused = " ".join(part["refusal"] for part in said if part.get("refusal"))
        if refused or self.ending == "content_filter":
            raise refusal(refused or self.ending)
        cut_off = self.ending not in ("completed", UNSTATED)
        reply = Reply(
            text="".join(part.get("text", "") for part in said),
            thinking="\n\n".join(part["text"] for part in thoughts if part.get("text")),
            calls=tuple(
                finished_call(
                    item["call_id"],
                    item["name"],
                    item["arguments"],
                    CUT_OFF if item.get("status") == "incomplete" or (cut_off and item is items[-1]) else None,
                )
                for item in calls
            ),
            stop="cut_off" if cut_off else "end",
        )
        # The API takes reasoning back only with the item that followed it.
        while items and items[-1]["type"] == "reasoning":
            items.pop()
        for item in calls:
            item["arguments"] = object_json(item["arguments"])
        return reply, items or _plain(ModelTurn(NOTHING, ()))

    def _end(self, kind: str, response: dict[str, Any]) -> None:
        self.reported = response.get("usage") or {}
        if kind == "response.failed":
            raise Declined(response.get("error") or "the reply failed")
        # An item that was cut off may have had no event of its own.
        self._items += (response.get("output") or [])[len(self._items) :]
        reason = (response.get("incomplete_details") or {}).get("reason")
        self.ending = reason or kind.removeprefix("response.")


def _parts(items: list[dict[str, Any]], kind: str) -> list[dict[str, Any]]:
    of_kind = (item for item in items if item["type"] == kind)
    return [part for item in of_kind for part in item.get("summary") or item.get("content") or ()]
