"""The server's rules can fail: a lawful request, spoilt in one place, is refused."""

import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from coprover.agent.models.catalog import open_model
from coprover.agent.models.conversation import Conversation, Text, ToolResult
from tests.agent.models.talk import GOAL
from tests.scripted import ScriptedServer, call, say, think

PATHS = {"anthropic": "/v1/messages", "openai": "/responses"}


class Deaf:
    streamed = retrying = wasted = staticmethod(lambda *_: None)


async def second_request(server, dialect):
    model, opening = open_model(server.choice(dialect)), Text(text="Begin.")
    reply, _ = await model.reply(Conversation("Prove.", [GOAL], [opening]), Deaf)
    await model.close()
    result = ToolResult(call_id=reply.calls[0].id, name="lean_goal", text="⊢ True")
    return model.request(Conversation("Prove.", [GOAL], [opening, reply, result, Text(text="A hint.")]))


def post(server, dialect, body):
    url = urlsplit(server.url(dialect))
    connection = HTTPConnection(url.netloc)
    connection.request("POST", url.path + PATHS.get(dialect, "/chat/completions"), json.dumps(body))
    status = connection.getresponse().status
    connection.close()
    return status


@pytest.mark.parametrize(
    ("dialect", "spoil", "rule"),
    [
        ("anthropic", lambda body: body.update(system="Changed."), "signature"),
        ("anthropic", lambda body: body.update(temperature=0), "temperature"),
        ("anthropic", lambda body: body["messages"][1]["content"].pop(0), "thinking blocks"),
        ("anthropic", lambda body: body["messages"][2]["content"].reverse(), "tool_result"),
        ("openai", lambda body: body["input"][1].update(encrypted_content="partial"), "encrypted"),
        ("openai", lambda body: body["input"].pop(1), "reasoning item"),
        ("openai", lambda body: body["input"][2].pop("phase"), "phase"),
        ("openai", lambda body: body["input"].pop(4), "No tool output"),
        ("gemini", lambda body: body["messages"][2]["tool_calls"][0].pop("extra_content"), "thought_signature"),
        ("deepseek", lambda body: body["messages"][2].pop("reasoning_content"), "reasoning_content"),
        ("mistral", lambda body: body.update(stream_options={}), "stream_options"),
        ("openrouter", lambda body: body["messages"][2].pop("reasoning_details"), "reasoning_details"),
        ("compatible", lambda body: body["messages"].pop(3), "tool message"),
    ],
)
async def test_a_broken_rule_is_a_400(dialect, spoil, rule):
    with ScriptedServer(lambda _: think("Hm.") + say("So:") + call("lean_goal"), strict=False) as server:
        body = await second_request(server, dialect)
        assert post(server, dialect, body) == 200
        spoil(body)
        assert post(server, dialect, body) == 400
    (violation,) = server.violations
    assert rule in violation


def test_a_request_past_the_script_s_end_fails_the_test():
    body = {"model": "m", "stream": True, "messages": [{"role": "user", "content": "Hello."}]}
    with pytest.raises(AssertionError, match="no step for request 1"), ScriptedServer() as server:
        post(server, "compatible", body)
