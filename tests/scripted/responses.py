"""OpenAI's Responses API: its rules, its stream and its errors."""

import re

from tests.scripted.cache import LIFETIMES
from tests.scripted.request import only_fields, require, require_object, seal, without

PATH = "/v1/responses"
FIELDS = {"model", "stream", "store", "reasoning", "max_output_tokens", "include", "tools", "instructions", "input"}
CACHE_FIELDS = {"prompt_cache_key", "prompt_cache_options"}
ENDINGS = {"cut_off": "max_output_tokens", "refusal": "content_filter"}


def _has_breakpoints(request):
    return request.model >= "gpt-5.6"


def read(request):
    body = request.body
    only_fields(body, FIELDS | CACHE_FIELDS, "body")
    require(body.get("store") is False, "the conversation would be stored at the provider")
    require(len(body.get("prompt_cache_key", "")) <= 64, "Invalid 'prompt_cache_key': string too long")
    require(_has_breakpoints(request) or "prompt_cache_options" not in body, "prompt_cache_options is not supported")
    request.system = body.get("instructions", "")
    request.tools = [tool["name"] for tool in body.get("tools", [])]
    request.add_block([body["model"], body.get("prompt_cache_key"), body.get("tools"), request.system])
    options = body.get("prompt_cache_options", {})
    lifetime = LIFETIMES[options.get("ttl", "30m")]
    open_calls, previous = set(), {"role": "user"}
    for item in body["input"]:
        request.turn += _is_output(item) and not _is_output(previous)
        _check_order(item, previous)
        marked = False
        match item["type"]:
            case "reasoning":
                sealed = seal(request.model, item["id"], item["summary"])
                require(item.get("encrypted_content") == sealed, "The encrypted content could not be verified")
            case "function_call":
                require(len(item["call_id"]) <= 64, "Invalid 'call_id': string too long")
                require(re.fullmatch(r"[a-zA-Z0-9_-]+", item["name"]), "Invalid 'name': string does not match pattern")
                require_object(item["arguments"])
                open_calls.add(item["call_id"])
                request.entries.append(("call", f"{item['name']} {item['arguments']}"))
            case "function_call_output":
                require(item["call_id"] in open_calls, "No tool call found for function call output")
                open_calls.remove(item["call_id"])
                request.entries.append(("result", item["output"]))
            case "message":
                is_user = item["role"] == "user"
                require(not (is_user and open_calls), "No tool output found for function call")
                require(is_user or "id" not in item or item.get("phase"), "a message came back without its phase")
                for part in item["content"]:
                    require(part["type"] == ("input_text" if is_user else "output_text"), "Invalid content type")
                    request.entries.append(("text" if is_user else "said", part["text"]))
                    marked |= "prompt_cache_breakpoint" in part
                item = item | {"content": [without(part, "prompt_cache_breakpoint") for part in item["content"]]}
        require(_has_breakpoints(request) or not marked, "prompt_cache_breakpoint is not supported on this model")
        request.add_block(item, lifetime if marked else None)
        previous = item
    require(not open_calls, "No tool output found for function call")
    if options.get("mode") != "explicit":
        request.breakpoints[len(request.prefixes) - 1] = lifetime


def _is_output(item):
    return item.get("role") != "user" and item.get("type") != "function_call_output"


def _check_order(item, previous):
    """An item's id ends in its place in the reply; the reasoning is at place 0."""
    follows = item.get("id", "").endswith("_1")
    require(follows == (previous.get("type") == "reasoning"), "a reasoning item and its following item go together")
    require(None not in item.values(), "Unknown parameter: a field that was not in the output")


def bill(request, prefix_cache):
    return prefix_cache.bill(request, automatic=not _has_breakpoints(request))


def stream(request, step):
    """The events of the reply's content, and those that end it."""
    response = {"id": f"resp_{request.number}", "model": request.model, "status": "in_progress", "output": []}
    content, output = [{"type": "response.created", "response": response}], []
    for index, (item, unfinished, kind, text) in enumerate(_items(request, step)):
        place = {"output_index": index}
        content.append({"type": "response.output_item.added", **place, "item": item | unfinished})
        content += [{"type": f"response.{kind}.delta", **place, "delta": piece} for piece in step.pieces(text)]
        content.append({"type": "response.output_item.done", **place, "item": item})
        output.append(item)
    if step.ending == "cut_off" and output:
        output[-1]["status"] = "incomplete"
    status = "completed" if step.ending == "end" else "incomplete"
    final = response | {"status": status, "output": output, "usage": _usage(request) if step.reports_usage else None}
    if step.ending != "end":
        final["incomplete_details"] = {"reason": ENDINGS.get(step.ending, step.ending)}
    return content, [{"type": f"response.{status}", "response": final}] if step.ending else []


def whole(request, step):
    return stream(request, step)[1][0]["response"]


def _items(request, step):
    reasoning = request.body.get("reasoning", {})
    reasons = reasoning.get("effort", "none") != "none"
    ids = (f"{request.digest:x}_{place if reasons else f'plain{place}'}" for place in range(1000))
    if reasons:
        shown = step.thinking if reasoning.get("summary") else ""
        item = {"type": "reasoning", "id": f"rs_{next(ids)}"}
        item["summary"] = [{"type": "summary_text", "text": shown}] if shown else []
        item["encrypted_content"] = seal(request.model, item["id"], item["summary"])
        yield item, {"summary": [], "encrypted_content": "partial"}, "reasoning_summary_text", shown
    if step.text:
        item = {"type": "message", "id": f"msg_{next(ids)}", "role": "assistant", "status": "completed"}
        item["phase"] = "commentary" if step.calls else "final_answer"
        item["content"] = [{"type": "output_text", "text": step.text, "annotations": []}]
        yield item, {"content": []}, "output_text", step.text
    for name, arguments in step.calls:
        identifier = next(ids)
        item = {"type": "function_call", "id": f"fc_{identifier}", "call_id": f"call_{identifier}", "name": name}
        item |= {"arguments": arguments, "status": "completed"}
        yield item, {"arguments": ""}, "function_call_arguments", arguments


def _usage(request):
    used = request.usage
    written = used["cache_write"] + used["cache_write_long"]
    total = used["uncached"] + used["cache_read"] + written
    return {
        "input_tokens": total,
        "input_tokens_details": {
            "cached_tokens": used["cache_read"],
            "cache_write_tokens": written,
            "cache_write_tokens_details": {
                "ttl_30m_tokens": used["cache_write"],
                "ttl_12h_tokens": used["cache_write_long"],
            },
        },
        "output_tokens": used["output"],
        "output_tokens_details": {"reasoning_tokens": used["reasoning"]},
        "total_tokens": total + used["output"],
    }


def error(request, failure):
    kind = "invalid_request_error" if failure.status < 429 else "server_error"
    return {"error": {"message": failure.message, "type": kind, "param": None, "code": failure.code}}


def error_event(request, failure):
    reason = {"code": failure.code or "server_error", "message": failure.message}
    return {"type": "response.failed", "response": {"status": "failed", "error": reason, "usage": None}}


def overflow(request, limit):
    return "Your input is too large for this model.", "context_length_exceeded"
