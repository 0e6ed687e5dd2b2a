"""Tool calls that a model wrote in its text, as happens when its server has no parser for their markup."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from coprover.agent.models.conversation import Conversation, Reply, ToolCall, ToolSpec
from coprover.agent.models.draft import mended
from coprover.agent.models.history import call_id

MOST_CANDIDATES = 500
LONGEST_MARKUP = 200
ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")
_TAG = r"<[^<>]*>|\[[A-Z_]+\]|```(?:json|xml|tool\w*)?"
# A call begins a line or follows markup. Inside a sentence it is only being talked about.
_SET_APART = re.compile(r"(\A|\n|[>\]}]|<[^<>\n]*|functions\.)[ \t,;]*\Z")
_OPENING_MARKUP = re.compile(rf"({_TAG}|\s)*(<[^<>\n]*|functions\.)?\Z")
_BEFORE_JSON = re.compile(rf"({_TAG}|json|:\d+|[\s(>:\"])*+(?=\{{)")
_TAGGED_ARGUMENT = re.compile(
    r'\s*(?:<[^<>]*parameter(?:=| name=)"?(\w+)[^<>]*>\n?(.*?)\n?</[^<>]*parameter>'
    r"|<arg_key>(\w+)</arg_key>\s*<arg_value>(.*?)</arg_value>)",
    re.DOTALL,
)
_END_OF_TAG = re.compile(r'"?>?')
_CLOSING_TAG = re.compile(r"\s*</[^<>]*(function|invoke|tool)")

Call = tuple[str, dict[str, Any]]


def with_written_calls(reply: Reply, conversation: Conversation) -> Reply | None:
    """The reply with the calls that it wrote as text. None if it wrote none, or made some in the proper way."""
    if reply.calls or reply.stop != "end" or not conversation.tools:
        return None
    text, written = _split(reply.text, conversation.tools)
    position = len(conversation.messages)
    calls = tuple(
        ToolCall(id=call_id(position, index), name=name, arguments=mended(json.dumps(arguments, ensure_ascii=False)))
        for index, (name, arguments) in enumerate(written)
    )
    return reply.model_copy(update={"text": text, "calls": calls}) if calls else None


def _split(text: str, tools: Sequence[ToolSpec]) -> tuple[str, list[Call]]:
    """The text before the first call, and the calls. What follows them was written without their results."""
    schemas = {tool.name: tool.parameters.get("properties", {}) for tool in tools}
    starts = re.compile(r'(?:\[\s*)?\{\s*"' + "".join(rf"|\b{re.escape(name)}\b" for name in schemas))
    calls: list[Call] = []
    before, position = text, text.rfind("</think>") + 1
    for found in islice(starts.finditer(text, position), MOST_CANDIDATES):
        start, name = found.start(), found[0]
        if start < position or not _SET_APART.search(text, max(start - LONGEST_MARKUP, 0), start):
            continue
        if name not in schemas:
            value, position = _json_at(text, start)
            more = list(_calls_within(value, schemas))
        else:
            arguments, position = _arguments_at(text, found.end(), schemas[name])
            more = [(name, arguments)] if isinstance(arguments, dict) else []
        if more and not calls:
            markup = _OPENING_MARKUP.search(text, max(start - LONGEST_MARKUP, 0), start)
            before = text[: markup.start() if markup else start]
        calls += more
    return before, calls


def _json_at(text: str, start: int) -> tuple[Any, int]:
    """The value, or None, and where to read on. Models write line breaks inside strings unescaped."""
    try:
        return json.JSONDecoder(strict=False).raw_decode(text, start)
    except (ValueError, RecursionError):
        return None, start


def _calls_within(value: Any, schemas: dict[str, Any], depth: int = 4) -> Iterator[Call]:
    fields = value if isinstance(value, dict) else {}
    if naming := next((key for key, item in fields.items() if isinstance(item, str) and item in schemas), None):
        beside = {key: item for key, item in fields.items() if key in schemas[fields[naming]]}
        arguments = next((fields[key] for key in ARGUMENT_KEYS if key in fields), beside) or {}
        if isinstance(arguments := _json_at(arguments, 0)[0] if isinstance(arguments, str) else arguments, dict):
            yield fields[naming], arguments
    elif depth:
        for item in value if isinstance(value, list) else fields.values():
            yield from _calls_within(item, schemas, depth - 1)


def _arguments_at(text: str, start: int, properties: dict[str, Any]) -> tuple[Any, int]:
    """What follows a tool's name, as a tag for each argument or as JSON, and where to read on."""
    arguments = {}
    end = tag.end() if (tag := _END_OF_TAG.match(text, start)) else start
    while tag := _TAGGED_ARGUMENT.match(text, end):
        name, written = tag.group(1, 2) if tag[1] else tag.group(3, 4)
        value, length = _json_at(written.strip(), 0)
        is_json = properties.get(name, {}).get("type") != "string" and length == len(written.strip())
        arguments[name], end = value if is_json else written, tag.end()
    if _CLOSING_TAG.match(text, end):
        return arguments, end
    gap = _BEFORE_JSON.match(text, start)
    return _json_at(text, gap.end()) if gap and not arguments else (None, start)
