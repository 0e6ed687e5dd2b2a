"""What each provider is asked for, and the odd ways in which some answer."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coprover.agent.conversation import Conversation, Reply, Text, ToolCall, Usage
from coprover.agent.models.base import NeedsPerson
from coprover.agent.models.history import History
from tests.agent.models.talk import GOAL, JOURNAL
from tests.scripted import call, events, fail, say

ADAPTIVE = {"type": "adaptive", "display": "summarized"}


def budgeted(tokens):
    return {"thinking": {"type": "enabled", "budget_tokens": tokens, "display": "summarized"}, "output_config": None}


@pytest.mark.parametrize(
    ("dialect", "settings", "fields"),
    [
        ("anthropic", {}, {"thinking": ADAPTIVE, "output_config": {"effort": "high"}, "max_tokens": 64_000}),
        ("anthropic", {"effort": "max"}, {"output_config": {"effort": "max"}, "max_tokens": 128_000}),
        ("anthropic", {"effort": "none"}, {"thinking": {"type": "disabled"}, "output_config": None}),
        ("anthropic", {"model": "claude-opus-4-6"}, {"thinking": ADAPTIVE}),
        ("anthropic", {"model": "claude-haiku-4-5", "effort": "low"}, budgeted(4000)),
        ("anthropic", {"model": "claude-opus-4-5-20251101", "max_output_tokens": 8000}, budgeted(7000)),
        ("openai", {}, {"reasoning": {"effort": "high", "summary": "auto"}, "prompt_cache_key": "run-1"}),
        ("openai", {"model": "gpt-5.5", "max_output_tokens": 99}, {"max_output_tokens": 99}),
        ("gemini", {"effort": "max"}, {"reasoning_effort": "high"}),
        ("deepseek", {"effort": "max"}, {"reasoning_effort": "max", "max_tokens": 64_000}),
        ("deepseek", {"effort": "none"}, {"thinking": {"type": "disabled"}, "reasoning_effort": None}),
        ("mistral", {"effort": "low"}, {"reasoning_effort": "high", "prompt_cache_key": "run-1"}),
        ("openrouter", {"effort": "low"}, {"reasoning": {"effort": "low"}}),
        ("compatible", {}, {"reasoning_effort": None, "max_tokens": None}),
        ("compatible", {"effort": "low", "max_output_tokens": 99}, {"reasoning_effort": "low", "max_tokens": 99}),
    ],
)
async def test_effort_and_limits_go_in_the_provider_s_own_fields(talk, dialect, settings, fields):
    chat = talk(dialect, [say("Hello.")], **settings)
    await chat.turn()
    assert {name: chat.sent.body.get(name) for name in fields} == fields


async def test_the_context_window_is_the_given_one_or_the_published_one(talk):
    assert talk("anthropic", [], model="claude-haiku-4-5").model.context_tokens == 200_000
    assert talk("anthropic", [], context_tokens=5000).model.context_tokens == 5000
    assert talk("compatible", []).model.context_tokens is None


@pytest.mark.parametrize(
    ("dialect", "objection", "field", "value"),
    [
        ("openai", "Your organization must be verified for reasoning summaries.", "reasoning", {"effort": "high"}),
        ("openai", "Unsupported parameter: 'reasoning.effort'.", "reasoning", None),
        ("mistral", "reasoning_effort is not enabled for this model", "reasoning_effort", None),
        ("anthropic", "max_tokens: 64000 > 32000, which is the maximum", "max_tokens", 32_000),
    ],
)
async def test_a_default_that_the_model_refuses_is_dropped_once(talk, dialect, objection, field, value):
    chat = talk(dialect, [fail(400, objection), say("Hello."), fail(400, objection)])
    await chat.turn()
    assert chat.sent.body.get(field) == value
    with pytest.raises(NeedsPerson):
        await chat.turn()


async def test_an_effort_that_the_person_chose_is_never_dropped(talk):
    chat = talk("openai", [fail(400, "Unsupported value for 'reasoning.effort'.")], effort="max")
    with pytest.raises(NeedsPerson, match="--effort"):
        await chat.turn()


async def test_an_older_server_gets_alternating_roles_and_no_extra_fields(talk):
    chat = talk("strict", lambda _: call("lean_goal"), {"strict": False})
    await chat.turn(then="Try omega.")
    await chat.turn()
    await chat.turn()
    assert len(chat.server.violations) == 2
    assert chat.sent.texts[1:] == ["Begin.", "Try omega."]
    assert chat.sent.extends(chat.server.requests[-2])


@pytest.mark.parametrize(
    ("reason", "stop", "held_back"),
    [
        ("schema_enforcement_failed", "end", [True, True]),
        ("model_context_window_exceeded", "context_full", [False, True]),
        ("pause_turn", "end", [False, False]),
    ],
)
async def test_anthropic_s_rarer_stop_reasons(talk, reason, stop, held_back):
    chat = talk("anthropic", [(call("lean_goal", line=1) + call("lean_goal", line=2)).ending_with(reason)])
    reply = await chat.turn()
    assert (reply.stop, [bool(each.defect) for each in reply.calls]) == (stop, held_back)


async def test_redacted_thinking_goes_back_untouched_and_in_order(talk):
    blocks = [{"type": "redacted_thinking", "data": "opaque" * 20}, {"type": "text", "text": "Hello."}]
    starts = [{"type": "content_block_start", "index": i, "content_block": block} for i, block in enumerate(blocks)]
    chat = talk("anthropic", [events(*starts, {"type": "message_delta", "delta": {"stop_reason": "end_turn"}})])
    await chat.turn()
    assert chat.model.request(chat.conversation)["messages"][1]["content"] == blocks


def piece(name=None, arguments=None, **fields):
    function = {"name": name, "arguments": arguments}
    return {"choices": [{"delta": {"tool_calls": [{"function": function, **fields}]}}]}


@pytest.mark.parametrize(
    "pieces",
    [
        [piece("f", '{"a": 1}'), piece("f", '{"a": 2}')],
        [piece("f", {"a": 1}, id=""), piece("f", {"a": 2}, id="")],
        [piece("f", '{"a"', id="x"), piece(None, ": 1}"), piece("f", '{"a": 2}', id="y")],
        [piece("f", '{"a": 1}', id="same", index=0), piece("f", '{"a": 2}', id="same", index=1)],
        [
            piece("f", index=0),
            piece("f", '{"a"', index=1),
            piece(None, '{"a": 1}', index=0),
            piece("", ": 2}", index=1),
        ],
        [piece("f", text, id=f"c{i}", index=i) for i in (1, 2) for text in ('{"a"', f": {i}}}", "")],
    ],
    ids=["no index or id", "objects", "no index", "one id twice", "interleaved", "name in every chunk"],
)
async def test_calls_are_told_apart_however_they_are_streamed(talk, pieces):
    end = {"choices": [{"delta": None, "finish_reason": "stop"}]}
    chat = talk("compatible", [events(*pieces, end), say("Fine.")])
    reply = await chat.turn()
    assert [(each.name, each.arguments) for each in reply.calls] == [("f", '{"a": 1}'), ("f", '{"a": 2}')]
    await chat.turn()
    assert len(chat.sent.results) == 2


LONG = st.text("ab𝓝\n", min_size=40, max_size=60)


@given(st.lists(LONG, min_size=4, max_size=4), st.integers(0, 20), st.lists(LONG | st.integers() | st.none()))
def test_any_native_form_comes_back_from_the_journal_unchanged(texts, start, others):
    text, first, second, arguments = texts
    reply = Reply(text=text, thinking=first + second, calls=(ToolCall(id="1", name="f", arguments=arguments),))
    native = [{"z": second, "a": [first, text[start:], {"deep": arguments}]}, *others]
    stored = History("m", Conversation("", [GOAL], [])).stored(reply, native, Usage())
    messages = [Text(text="Go."), JOURNAL.validate_json(stored.model_dump_json())]
    assert repr(History("m", Conversation("", [GOAL], messages)).turns()[1].native) == repr(native)
