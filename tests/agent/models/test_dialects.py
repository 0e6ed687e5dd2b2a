"""What each provider is asked for, and the odd ways in which some answer."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coprover.agent.models.base import NeedsPerson
from coprover.agent.models.conversation import Conversation, Reply, Text, ToolCall, Usage
from coprover.agent.models.history import History
from tests.agent.models.talk import GOAL, JOURNAL
from tests.scripted import call, events, fail, say

ADAPTIVE = {"type": "adaptive", "display": "summarized"}
THOUGHTS = {"google": {"thinking_config": {"thinking_level": "high", "include_thoughts": True}}}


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
        ("gemini", {"effort": "max"}, {"model": "gemini-4-carbon", "extra_body": THOUGHTS, "reasoning_effort": None}),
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
        ("gemini", "Thinking level is not supported for this model.", "reasoning_effort", "high"),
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


@pytest.mark.parametrize(
    ("dialect", "objections", "field", "value"),
    [
        ("anthropic", ["No."], "output_config", {"effort": "low"}),
        ("anthropic", ["Try between_tools."], "thinking", {"type": "between_tools"}),
        ("openai", ["Choose 'minimal', 'low' or 'high'."], "reasoning", {"effort": "minimal", "summary": "auto"}),
        ("openai", ["No.", "No."], "reasoning", {"effort": "medium", "summary": "auto"}),
        ("gemini", ["This model only works in thinking mode."], "reasoning_effort", "low"),
        ("openrouter", ["Reasoning is mandatory."], "reasoning", {"effort": "low"}),
        ("compatible", ["No such field."] * 4, "reasoning_effort", None),
    ],
)
async def test_no_effort_is_the_lowest_that_the_model_takes(talk, dialect, objections, field, value):
    script = [*(fail(400, words) for words in objections), say("Hello."), fail(400, "Something else.")]
    chat = talk(dialect, script, effort="none")
    await chat.turn()
    with pytest.raises(NeedsPerson, match="Something else"):
        await chat.turn()
    assert [request.body.get(field) for request in chat.server.requests[-2:]] == [value, value]


async def test_a_rejection_that_no_effort_mends_leaves_the_effort_as_it_was(talk):
    chat = talk("compatible", [*[fail(400, "Something else.")] * 5, say("Hello.")], effort="none")
    with pytest.raises(NeedsPerson, match="Something else"):
        await chat.turn()
    await chat.turn()
    assert chat.sent.body["reasoning_effort"] == "none"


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


LONG = st.text("ab𝓝\n", min_size=40, max_size=60)


@given(st.lists(LONG, min_size=4, max_size=4), st.integers(0, 20), st.lists(LONG | st.integers() | st.none()))
def test_any_native_form_comes_back_from_the_journal_unchanged(texts, start, others):
    text, first, second, arguments = texts
    reply = Reply(text=text, thinking=first + second, calls=(ToolCall(id="1", name="f", arguments=arguments),))
    native = [{"z": second, "a": [first, text[start:], {"deep": arguments}]}, *others]
    stored = History("m", Conversation("", [GOAL], [])).stored(reply, native, Usage())
    messages = [Text(text="Go."), JOURNAL.validate_json(stored.model_dump_json())]
    assert repr(History("m", Conversation("", [GOAL], messages)).turns()[1].native) == repr(native)
