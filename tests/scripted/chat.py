"""Chat Completions, as each vendor and local server speaks it."""

import re

from tests.scripted.cache import marked_lifetime
from tests.scripted.request import only_fields, require, require_object, seal, without

PATH = "/v1/chat/completions"
COMMON_FIELDS = {"model", "stream", "max_tokens", "reasoning_effort", "tools", "messages"}
FIELDS = {
    "gemini": COMMON_FIELDS | {"stream_options", "extra_body"},
    "mistral": COMMON_FIELDS | {"prompt_cache_key"},
    "strict": COMMON_FIELDS,
}
THINKING_FIELDS = {"deepseek": "reasoning_content", "llamacpp": "reasoning_content"}
ENDINGS = {"cut_off": "length", "refusal": "content_filter"}
OPENROUTER_COST = 0.0125
"""What OpenRouter says that any request cost."""


def read(request):
    body, dialect = request.body, request.dialect
    only_fields(body, FIELDS.get(dialect, body.keys()), "body")
    levels = {"gemini": (None, "none", "low", "medium", "high"), "mistral": (None, "none", "high")}.get(dialect)
    thinking = _thinking_config(request)
    require(not (thinking and "reasoning_effort" in body), "only one of reasoning_effort and thinking_config")
    effort = thinking.get("thinking_level", body.get("reasoning_effort"))
    require(not levels or effort in levels, "this level of effort is not supported")
    require(body.get("tools") != [], "tools: [] is too short")
    request.tools = [tool["function"]["name"] for tool in body.get("tools", [])]
    request.add_block([body["model"], body.get("tools")])
    open_calls, previous = [], None
    for message in body["messages"]:
        role, content = message["role"], message["content"]
        parts = [{"type": "text", "text": content or ""}] if not isinstance(content, list) else content
        texts = [part["text"] for part in parts if part["type"] == "text"]
        require(role == "tool" or not open_calls, "tool_calls must be followed by a tool message for each")
        if dialect == "strict" and role == "user":
            require(previous != "tool", "Unexpected role 'user' after role 'tool'")
            require(previous != "user", "Conversation roles must alternate user/assistant/user/assistant/...")
        match role:
            case "system":
                request.system = content
            case "user":
                request.entries += [("text", text) for text in texts]
            case "tool":
                require(message["tool_call_id"] in open_calls, "a tool message must answer a preceding call")
                open_calls.remove(message["tool_call_id"])
                request.entries.append(("result", content))
            case "assistant":
                request.turn += 1
                request.entries += [("said", text) for text in texts if text]
                open_calls = _read_reply(request, message, any(texts))
        marked = next((part for part in parts if "cache_control" in part), {})
        plain = message | {"content": [without(part, "cache_control") for part in parts]} if marked else message
        request.add_block(plain, marked_lifetime(marked))
        previous = role
    require(not open_calls, "tool_calls must be followed by a tool message for each")
    if "cache_control" in body:
        request.breakpoints[len(request.prefixes) - 1] = marked_lifetime(body)


def _thinking_config(request):
    return request.body.get("extra_body", {}).get("google", {}).get("thinking_config", {})


def _read_reply(request, message, has_text):
    calls = message.get("tool_calls", [])
    require(has_text or calls, "Assistant message must have either content or tool_calls")
    ids = [call["id"] for call in calls]
    require(all(ids) and len(set(ids)) == len(ids), "Duplicate or empty tool call id")
    for call in calls:
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        require_object(arguments)
        request.entries.append(("call", f"{name} {arguments}"))
    match request.dialect:
        case "gemini" if calls:
            signature = calls[0].get("extra_content", {}).get("google", {}).get("thought_signature")
            valid = (seal(request.digest), "skip_thought_signature_validator")
            require(signature in valid, "Function call is missing a thought_signature")
        case "deepseek":
            require("reasoning_content" in message, "The reasoning_content must be passed back to the API")
        case "mistral":
            only_fields(message, {"role", "content", "tool_calls"}, "messages.assistant")
            require(all(re.fullmatch(r"[a-zA-Z0-9]{9}", each) for each in ids), "A call id is 9 letters and digits")
        case "openrouter":
            details = message.get("reasoning_details", [])
            require(details or not any(each.startswith("s") for each in ids), "reasoning_details must be preserved")
            for detail in details:
                require(detail.get("signature") == seal(request.digest, detail["text"]), "Invalid signature")
    return ids


def bill(request, prefix_cache):
    return prefix_cache.bill(request, automatic=not request.model.startswith("anthropic/"))


def stream(request, step):
    """The chunks of the reply's content, and those that end it."""
    dialect = request.dialect
    head = {"id": f"chat-{request.number}", "object": "chat.completion.chunk", "model": request.model}
    if dialect == "ollama":
        head["system_fingerprint"] = "fp_ollama"
    deltas = [{"role": "assistant", "content": None}, *_thinking(request, step)]
    deltas += [{"content": piece} for piece in step.pieces(step.text)]
    deltas += [{"tool_calls": [piece]} for piece in _calls(request, step)]
    content = [head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    natural = "tool_calls" if step.calls and dialect != "gemini" else "stop"
    reason = natural if step.ending == "end" else ENDINGS.get(step.ending, step.ending)
    ending = [head | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}]
    if step.reports_usage and dialect == "mistral":
        ending[0]["usage"] = _usage(request)
    elif step.reports_usage and request.body.get("stream_options", {}).get("include_usage"):
        ending.append(head | {"choices": [], "usage": _usage(request)})
    return content, [*ending, "[DONE]"]


def whole(request, step):
    calls = [{"type": "function", "function": {"name": name, "arguments": text}} for name, text in step.calls]
    message = {"role": "assistant", "content": step.text or None, "tool_calls": calls or None}
    choice = {"index": 0, "message": message, "finish_reason": step.ending and "stop"}
    return {"object": "chat.completion", "choices": [choice], "usage": _usage(request) if step.reports_usage else None}


def _thinking(request, step):
    pieces = step.pieces(step.thinking)
    match request.dialect:
        case "gemini" if pieces and _thinking_config(request).get("include_thoughts"):
            flag = {"extra_content": {"google": {"thought": True}}}
            thoughts = [{"content": piece} | flag for piece in ["<thought>" + pieces[0], *pieces[1:]]]
            return [*thoughts, {"content": "</thought>"}]
        case "gemini":
            return []
        case "mistral":
            return [{"content": [{"type": "thinking", "thinking": [{"type": "text", "text": p}]}]} for p in pieces]
        case "openrouter":
            detail = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
            signed = detail | {"text": "", "signature": seal(request.digest, step.thinking)}
            return [
                *({"reasoning": piece, "reasoning_details": [detail | {"text": piece}]} for piece in pieces),
                {"reasoning": None, "reasoning_details": [signed]},
            ]
        case dialect:
            return [{THINKING_FIELDS.get(dialect, "reasoning"): piece} for piece in pieces]


def _calls(request, step):
    for index, (name, arguments) in enumerate(step.calls):
        call = {"id": f"s{request.digest % 16**6:06x}{index:02x}", "type": "function"}
        whole = call | {"function": {"name": name, "arguments": arguments}}
        if request.dialect == "gemini":
            signature = {"extra_content": {"google": {"thought_signature": seal(request.digest)}}}
            yield whole if index else whole | signature
        elif request.dialect in ("mistral", "ollama"):
            yield whole | {"index": index if request.dialect == "mistral" else 0}
        else:
            yield call | {"index": index, "function": {"name": name, "arguments": ""}}
            yield from ({"index": index, "function": {"arguments": piece}} for piece in step.pieces(arguments))


def _usage(request):
    used = request.usage
    written = used["cache_write"] + used["cache_write_long"]
    prompt = used["uncached"] + used["cache_read"] + written
    usage = {"prompt_tokens": prompt, "completion_tokens": used["output"], "total_tokens": prompt + used["output"]}
    if request.dialect in ("llamacpp", "ollama"):
        return usage
    usage["prompt_tokens_details"] = {"cached_tokens": used["cache_read"]}
    if request.dialect == "gemini":
        return usage | {"completion_tokens": used["output"] - used["reasoning"]}
    usage["completion_tokens_details"] = {"reasoning_tokens": used["reasoning"]}
    if request.dialect == "deepseek":
        usage |= {"prompt_cache_hit_tokens": used["cache_read"], "prompt_cache_miss_tokens": used["uncached"]}
    if request.dialect == "openrouter":
        usage["prompt_tokens_details"]["cache_write_tokens"] = written
        usage["cost"] = OPENROUTER_COST
    return usage


def error(request, failure):
    if request.dialect == "mistral":
        return {"object": "error", "message": failure.message, "type": failure.code or "error", "code": None}
    body = error_event(request, failure)
    return [body] if request.dialect == "gemini" else body


def error_event(request, failure):
    return {"error": {"message": failure.message, "type": failure.code, "code": failure.status}}


def overflow(request, limit):
    return {
        "gemini": f"The input token count ({request.tokens}) exceeds the maximum number of tokens allowed ({limit}).",
        "llamacpp": f"request ({request.tokens} tokens) exceeds the available context size ({limit} tokens)",
    }.get(request.dialect, f"This model's maximum context length is {limit} tokens."), None
