"""Requests to Chat Completions servers, each in its own dialect."""

import re
from typing import Any

from coprover.agent.models.base import Listener, ModelChoice
from coprover.agent.models.chat_draft import ChatDraft, call_json
from coprover.agent.models.conversation import Text
from coprover.agent.models.faults import Declined
from coprover.agent.models.history import NOTHING, History, ModelTurn, UserTurn
from coprover.agent.models.openai_wire import OpenAIWire
from coprover.agent.models.providers import Endpoint
from coprover.agent.models.remote import RemoteModel

ROLE_ORDER = re.compile(r"role '?user'? after role '?tool|roles must alternate", re.IGNORECASE)
UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
"""What Gemini takes in place of a signature, on a call that it did not make."""
DEEPSEEK_OUTPUT_TOKENS = 64_000
GEMINI_THOUGHTS = {"extra_body", "thinking"}


class ChatModel(RemoteModel):
    def __init__(self, choice: ModelChoice, endpoint: Endpoint) -> None:
        super().__init__(choice, endpoint, OpenAIWire(endpoint, "/chat/completions"))
        self._vendor = endpoint.provider.name
        self._marks_cache = self._vendor == "openrouter" and "anthropic/" in endpoint.model
        self._alternates = False
        self.extras = {"prompt_cache_key" if self._vendor == "mistral" else "stream_options"}
        if choice.effort is None and self._vendor != "compatible":
            self.extras.add("reasoning")
        if self._vendor == "gemini" and choice.effort != "none":
            self.extras |= GEMINI_THOUGHTS

    def body(self, history: History) -> dict[str, Any]:
        conversation = history.conversation
        body: dict[str, Any] = {"model": self.endpoint.model, "stream": True}
        if "stream_options" in self.extras:
            body["stream_options"] = {"include_usage": True}
        if "prompt_cache_key" in self.extras:
            body["prompt_cache_key"] = history.cache_key
        if self.effort or "reasoning" in self.extras:
            body |= self._effort_fields(self.effort or "high")
        if limit := self.choice.max_output_tokens or (DEEPSEEK_OUTPUT_TOKENS if self._vendor == "deepseek" else None):
            body["max_tokens"] = limit
        if self._marks_cache and history.goes_on:
            body["cache_control"] = self._cache_control()
        if conversation.tools:
            body["tools"] = [{"type": "function", "function": dict(tool)} for tool in conversation.tools]
        messages = [{"role": "system", "content": conversation.system}] if conversation.system else []
        for turn in history.turns():
            messages += self._user(turn) if isinstance(turn, UserTurn) else [self._assistant(turn)]
        return body | {"messages": messages}

    def draft(self, history: History, listener: Listener) -> ChatDraft:
        long_writes = self._marks_cache and self.choice.cache_lifetime == "1h"
        return ChatDraft(listener, history, states_cost=self.endpoint.states_cost, long_writes=long_writes)

    def adapt(self, objection: Declined) -> bool:
        if not self._alternates and ROLE_ORDER.search(objection.said):
            self._alternates = True
            return True
        return super().adapt(objection)

    def _effort_fields(self, effort: str) -> dict[str, Any]:
        match self._vendor, effort:
            case "gemini", "xhigh" | "max":
                return self._effort_fields("high")
            case "gemini", _ if self.extras.issuperset(GEMINI_THOUGHTS):
                # Gemini refuses `reasoning_effort` beside this.
                thinking = {"thinking_level": effort, "include_thoughts": True}
                return {"extra_body": {"google": {"thinking_config": thinking}}}
            case "openrouter", _:
                return {"reasoning": {"effort": effort}}
            case "deepseek", "none":
                return {"thinking": {"type": "disabled"}}
            case "deepseek", _:
                return {"thinking": {"type": "enabled"}, "reasoning_effort": effort}
            case "mistral", _ if effort != "none":
                return {"reasoning_effort": "high"}
            case _:
                return {"reasoning_effort": effort}

    def _cache_control(self) -> dict[str, str]:
        return {"type": "ephemeral", "ttl": self.choice.cache_lifetime}

    def _user(self, turn: UserTurn) -> list[dict[str, Any]]:
        results = [{"role": "tool", "tool_call_id": result.call_id, "content": result.text} for result in turn.results]
        if not (self._alternates and turn.texts):
            return [*results, *({"role": "user", "content": self._content(text)} for text in turn.texts)]
        bridge = [self._assistant(ModelTurn(NOTHING, ()))] if results else []
        return [*results, *bridge, {"role": "user", "content": [{"type": "text", "text": t.text} for t in turn.texts]}]

    def _content(self, text: Text) -> Any:
        if text.ends_preamble and self._marks_cache:
            return [{"type": "text", "text": text.text, "cache_control": self._cache_control()}]
        return text.text

    def _assistant(self, turn: ModelTurn) -> dict[str, Any]:
        message: dict[str, Any] = {"role": "assistant", **(turn.native or {"content": turn.text})}
        if turn.native is None and turn.calls:
            message["tool_calls"] = [call_json(call) for call in turn.calls]
            if "gemini" in self._vendor + self.endpoint.model:
                message["tool_calls"][0]["extra_content"] = UNSIGNED
        if self._vendor == "deepseek":
            message.setdefault("reasoning_content", "")
        return message
