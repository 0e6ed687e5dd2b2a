"""Replies come in whole and go back as each provider demands. The server fails a test that breaks a rule."""

import json

import pytest

from tests.scripted import APIS, DIALECTS, call, raw_call, say, think

THOUGHT = "Perhaps induction on 𝓝 will do, with the second argument generalised.\n"
REMARK = "I shall look at both of the goals before I change anything at all."
SERVED = [dialect for dialect in DIALECTS if dialect != "strict"]


@pytest.mark.parametrize("dialect", SERVED)
async def test_thinking_calls_and_a_hint_round_trip(talk, dialect):
    first = think(THOUGHT) + say(REMARK) + call("lean_goal", line=1) + call("lean_goal", line=2, note="α" * 50)
    chat = talk(dialect, [first, call("lean_goal"), say("Done.")])
    reply = await chat.turn(then="Try omega.")
    assert reply.text == chat.all_heard("text") == REMARK
    assert reply.thinking == chat.all_heard("thinking") == THOUGHT
    assert [json.loads(each.arguments) for each in reply.calls] == [{"line": 1}, {"line": 2, "note": "α" * 50}]
    assert chat.all_heard("call").startswith('lean_goal {"line": 1}')
    stored = json.dumps(reply.native, ensure_ascii=False)
    assert not any(text in stored for text in (THOUGHT.strip(), REMARK, "α" * 50))

    await chat.turn(result="")
    promised = chat.model.request(chat.conversation)
    assert (await chat.turn()).stop == "end"
    assert chat.sent.body == promised
    one, two, three = chat.server.requests
    assert two.extends(one)
    assert three.extends(two)
    assert two.entries[-3:] == [("result", "⊢ True"), ("result", "⊢ True"), ("text", "Try omega.")]
    assert (three.turn, three.system, three.tools) == (2, "You prove theorems.", ["lean_goal"])
    assert (json.dumps(THOUGHT) in json.dumps(three.body)) == (dialect != "gemini")
    assert not chat.retries
    assert not any(charge.usage.estimated for charge in chat.charges)


@pytest.mark.parametrize("dialect", APIS)
@pytest.mark.parametrize("arguments", ['{"line": ', "[1]", '{"line": NaN}', '{"a": "\\ud83d"}'])
async def test_malformed_arguments_reach_the_tool_and_spoil_no_later_request(talk, dialect, arguments):
    chat = talk(dialect, [raw_call("lean_goal", arguments), say("Oh.")])
    assert (await chat.turn()).calls[0].arguments == arguments
    assert (await chat.turn()).text == "Oh."


@pytest.mark.parametrize("dialect", SERVED)
async def test_only_the_call_that_was_cut_off_is_held_back(talk, dialect):
    chat = talk(dialect, [(call("lean_goal", line=1) + call("lean_goal", line=23456)).cut_off(), say("Oh.")])
    reply = await chat.turn()
    assert reply.stop == "cut_off"
    assert [bool(each.defect) for each in reply.calls] == [False, True]
    await chat.turn()
    assert "cut off" in chat.sent.last_result


@pytest.mark.parametrize("dialect", SERVED)
async def test_the_conversation_survives_replies_with_nothing_in_them(talk, dialect):
    script = [say(""), say(" \n"), think(THOUGHT), think(THOUGHT).cut_off(), say("\n\n") + call("lean_goal"), say("Hi")]
    chat = talk(dialect, script)
    replies = [await chat.turn() for _ in script]
    assert [reply.text.strip() for reply in replies] == ["", "", "", "", "", "Hi"]
    assert chat.sent.turn == 5


async def test_a_conversation_passes_through_every_provider_and_back(talk):
    chat = talk("anthropic", lambda request: think(THOUGHT) + call("lean_goal", line=request.turn) + call("lean_goal"))
    for dialect in [*SERVED, *SERVED]:
        chat.switch(chat.server.choice(dialect))
        await chat.turn()
    assert chat.sent.turn == 2 * len(SERVED) - 1
    assert len(chat.sent.results) == 2 * chat.sent.turn


@pytest.mark.parametrize("dialect", ["anthropic", "openai", "gemini", "openrouter"])
@pytest.mark.parametrize("change", ["prompt", "tools", "model"])
async def test_a_fork_may_change_what_the_thinking_was_signed_over(talk, dialect, change):
    chat = talk(dialect, lambda _: think(THOUGHT) + call("lean_goal", line=1))
    await chat.turn()
    if change == "prompt":
        chat.system = "Be brief."
    elif change == "tools":
        chat.tools = [chat.tools[0].model_copy(update={"description": "The goal."})]
    else:
        chat.switch(chat.server.choice(dialect, model="other"))
    await chat.turn()
    await chat.turn()
    assert chat.sent.turn == 2
    assert chat.sent.extends(chat.server.requests[1])


@pytest.mark.parametrize("dialect", APIS)
async def test_without_tools_earlier_calls_are_told_as_text(talk, dialect):
    chat = talk(dialect, [call("lean_goal", line=7), say("A reflection.")])
    await chat.turn()
    chat.tools = []
    assert (await chat.turn()).text == "A reflection."
    assert "tools" not in chat.sent.body
    assert chat.sent.entries[-2:] == [("said", 'lean_goal({"line": 7})'), ("text", "Result of lean_goal:\n⊢ True")]


@pytest.mark.parametrize("dialect", APIS)
async def test_half_a_surrogate_pair_can_be_journalled(talk, dialect):
    # The text is streamed in two pieces, which part the pair.
    chat = talk(dialect, [say("ab\ud835\udcdd\ud835"), say("Fine.")])
    assert (await chat.turn()).text == "ab𝓝\ufffd"
    chat.all_heard("text").encode()
    await chat.turn()
