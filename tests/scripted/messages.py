"""Anthropic's Messages API: its rules, its stream and its errors."""

import json
import re

from tests.scripted.cache import marked_lifetime
from tests.scripted.request import only_fields, require, seal, without

PATH = "/v1/messages"
FIELDS = {"model", "stream", "max_tokens", "thinking", "output_config", "cache_control", "tools", "system", "messages"}
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}
ENDINGS = {"cut_off": "max_tokens"}
THOUGHT = "toolu_thought"
"""Begins the id of a call that came after a thinking block."""


def read(request):
    body = request.body
    only_fields(body, FIELDS, "body")
    _check_thinking(body)
    request.system = body.get("system", "")
    request.tools = [tool["name"] for tool in body.get("tools", [])]
    require(all(tool["input_schema"]["type"] == "object" for tool in body.get("tools", [])), "input_schema.type")
    request.add_block([body["model"], body.get("tools"), request.system])
    open_calls, seen = [], set()
    for message in body["messages"]:
        blocks = message["content"]
        require(blocks, "all messages must have non-empty content")
        answered = [block.get("tool_use_id") for block in blocks[: len(open_calls)]]
        require(sorted(map(str, answered)) == sorted(open_calls), "tool_use ids without tool_result blocks right after")
        require(sum(b["type"] == "tool_result" for b in blocks) == len(open_calls), "unexpected tool_use_id")
        open_calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
        require(len(seen) + len(open_calls) == len(seen := seen.union(open_calls)), "tool_use ids must be unique")
        if message["role"] == "assistant":
            request.turn += 1
            _check_reply(request, blocks)
        for block in blocks:
            _read_block(request, message["role"], block)
    require(body["messages"][-1]["role"] == "user", "the conversation must end with a user message")
    if "cache_control" in body:
        request.breakpoints[len(request.prefixes) - 1] = marked_lifetime(body)
    require(len(request.breakpoints) <= 4, "a maximum of 4 blocks with cache_control may be provided")


def _check_thinking(body):
    thinking, old = body.get("thinking", {}), "-4-5" in body["model"]
    require(thinking.get("type") != ("adaptive" if old else "enabled"), "this thinking.type is not supported")
    require(not (old and "output_config" in body), "this model does not support the effort parameter")
    require(body.get("output_config", {}).get("effort") != "none", "output_config.effort: no such level")
    require(body["max_tokens"] <= (most := 64_000 if old else 128_000), f"max_tokens: {body['max_tokens']} > {most}")
    if thinking.get("type") == "enabled":
        require(1024 <= thinking["budget_tokens"] < body["max_tokens"], "budget_tokens is out of range")


def _check_reply(request, blocks):
    require("thinking" not in blocks[-1]["type"], "the final block in an assistant message cannot be thinking")
    thoughts = [block for block in blocks if block["type"] == "thinking"]
    for block in thoughts:
        require(block.get("signature") == seal(request.digest, block["thinking"]), "Invalid signature in thinking")
    followed_thinking = any(block.get("id", "").startswith(THOUGHT) for block in blocks)
    require(thoughts or not followed_thinking, "thinking blocks cannot be modified or removed")


def _read_block(request, role, block):
    match block["type"]:
        case "text":
            require(block["text"].strip(), "text content blocks must contain non-whitespace text")
            request.entries.append(("text" if role == "user" else "said", block["text"]))
        case "tool_use":
            require(request.tools, "requests with tool_use blocks must define tools")
            require(isinstance(block["input"], dict), "tool_use.input: Input should be a valid dictionary")
            require(re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]), "tool_use.id: String should match pattern")
            request.entries.append(("call", f"{block['name']} {json.dumps(block['input'], ensure_ascii=False)}"))
        case "tool_result":
            require(block["content"] or not block.get("is_error"), "content cannot be empty if is_error is true")
            request.entries.append(("result", block["content"]))
    request.add_block([role, without(block, "cache_control")], marked_lifetime(block))


def bill(request, prefix_cache):
    return prefix_cache.bill(request, lookback=20)


def stream(request, step):
    """The events of the reply's content, and those that end it."""
    used = request.usage
    counts = {
        "input_tokens": used["uncached"],
        "cache_read_input_tokens": used["cache_read"],
        "cache_creation_input_tokens": used["cache_write"] + used["cache_write_long"],
    }
    split = {"ephemeral_5m_input_tokens": used["cache_write"], "ephemeral_1h_input_tokens": used["cache_write_long"]}
    opening = counts | {"cache_creation": split, "output_tokens": 1} if step.reports_usage else None
    message = {"id": f"msg_{request.number}", "role": "assistant", "model": request.model, "content": []}
    content = [{"type": "message_start", "message": message | {"usage": opening}}, {"type": "ping"}]
    for index, (block, deltas) in enumerate(_blocks(request, step)):
        content.append({"type": "content_block_start", "index": index, "content_block": block})
        content += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        content.append({"type": "content_block_stop", "index": index})
    reason = ("tool_use" if step.calls else "end_turn") if step.ending == "end" else step.ending
    totals = counts | {"output_tokens": used["output"], "output_tokens_details": {"thinking_tokens": used["reasoning"]}}
    delta = {"stop_reason": ENDINGS.get(reason, reason)}
    end = {"type": "message_delta", "delta": delta, "usage": totals if step.reports_usage else None}
    return content, [end, {"type": "message_stop"}]


def whole(request, step):
    (start, *events), (end, _) = stream(request, step)
    blocks = []
    for event in events:
        if event["type"] == "content_block_start":
            blocks.append(event["content_block"])
        for field, piece in without(event.get("delta", {}), "type").items():
            blocks[-1][field] = blocks[-1].get(field, "") + piece
    for block in blocks:
        if "partial_json" in block:
            block["input"] = json.loads(block.pop("partial_json"))
    return start["message"] | end["delta"] | {"type": "message", "content": blocks, "usage": end["usage"]}


def _blocks(request, step):
    thinking = request.body.get("thinking", {"type": "disabled"})
    if thinks := thinking["type"] != "disabled":
        shown = step.thinking if thinking.get("display") == "summarized" else ""
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in step.pieces(shown)]
        if step.ending != "cut_off" or step.text or step.calls:
            deltas.append({"type": "signature_delta", "signature": seal(request.digest, shown)})
        yield {"type": "thinking", "thinking": "", "signature": ""}, deltas
    if step.text:
        deltas = [{"type": "text_delta", "text": piece} for piece in step.pieces(step.text)]
        yield {"type": "text", "text": "", "citations": None}, deltas
    for index, (name, arguments) in enumerate(step.calls):
        identifier = f"{THOUGHT if thinks else 'toolu'}_{request.digest:x}_{index}"
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in step.pieces(arguments)]
        yield {"type": "tool_use", "id": identifier, "name": name, "input": {}}, deltas


def error(request, failure):
    details = {"details": {"error_code": failure.code}} if failure.code else {}
    kind = ERROR_TYPES.get(failure.status, "api_error")
    return {"type": "error", "error": {"type": kind, "message": failure.message, **details}}


error_event = error


def overflow(request, limit):
    return f"prompt is too long: {request.tokens} tokens > {limit} maximum", None
