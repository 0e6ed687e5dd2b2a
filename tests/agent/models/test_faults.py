"""Outages are waited out, and what waiting cannot mend is told to the person."""

import asyncio
import socket
import time
from email.utils import formatdate

import pytest

from coprover.agent.models import meter, providers, remote, retries
from coprover.agent.models.base import ContextFull, ModelChoice, NeedsPerson, RequestFailed
from tests.scripted import APIS, Gate, call, events, fail, hang_up, refuse, say, think

WORDS = "So far, so good. " * 30


class BudgetSpent(Exception):
    pass


def stop_at_the_first_retry(chat):
    def retrying(*report):
        chat.retries.append(report)
        raise BudgetSpent

    chat.retrying = retrying


@pytest.mark.parametrize("dialect", APIS)
async def test_an_outage_is_waited_out_and_costs_nothing(talk, dialect):
    outage = [fail(status) for status in (408, 409, 429, 500, 503, 529) * 2] + [fail(502, body="<h1>Bad Gateway</h1>")]
    chat = talk(dialect, [*outage, say("Back.")])
    assert (await chat.turn()).text == "Back."
    attempts, waits, causes = zip(*chat.retries, strict=True)
    assert attempts == tuple(range(1, 14))
    assert waits[0] < waits[1] < waits[2] < 2 * remote.LONGEST_WAIT > max(waits)
    assert "HTTP 429" in causes[2]
    assert not chat.waste
    assert all(request.body == chat.sent.body for request in chat.server.requests)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "90"}, 90),
        ({"Retry-After": "1", "retry-after-ms": "1500"}, 1.5),
        ({"Retry-After": "999999999"}, 3600),
        ({"Retry-After": formatdate(time.time() + 86_400, usegmt=True)}, 3600),
        ({"Retry-After": "soon"}, 0),
        ({"Retry-After": "Mon, 01 Jan 99999 00:00:00 GMT"}, 0),
    ],
    ids=["seconds", "milliseconds", "huge", "date", "words", "no such date"],
)
async def test_retry_after_is_honoured_and_the_listener_can_end_the_attempts(talk, headers, seconds):
    chat = talk("anthropic", [fail(429, headers=headers)])
    stop_at_the_first_retry(chat)
    with pytest.raises(BudgetSpent):
        await chat.turn()
    assert chat.retries[0][1] == pytest.approx(seconds, abs=0.01)


@pytest.mark.parametrize("dialect", APIS)
@pytest.mark.parametrize(
    "step",
    [say(WORDS).broken(), say(WORDS).broken(cleanly=True), say(WORDS) + fail(529)],
    ids=["dropped", "ended early", "error inside"],
)
async def test_a_broken_stream_is_charged_and_asked_again(talk, dialect, step):
    chat = talk(dialect, [call("lean_goal"), step, call("lean_goal", line=1)])
    await chat.turn()
    reply = await chat.turn()
    assert (reply.text, len(reply.calls), len(chat.retries)) == ("", 1, 1)
    (waste,) = chat.waste
    counted = chat.charges[1].usage
    assert waste.usage.estimated
    assert waste.usage.input == pytest.approx(counted.input, rel=0.1)
    assert waste.usage.output >= len(WORDS) // 4


@pytest.mark.parametrize("dialect", APIS)
@pytest.mark.parametrize("data", ["{not json", "[1]", {"type": "content_block_delta", "choices": 3}])
async def test_garbage_in_the_stream_is_asked_again(talk, dialect, data):
    chat = talk(dialect, [events(data), say("Better.")])
    assert (await chat.turn()).text == "Better."
    assert len(chat.retries) == 1


async def test_a_reply_that_ended_is_kept_though_its_usage_never_came(talk):
    whole = events({"choices": [{"delta": {"content": WORDS}, "finish_reason": "stop"}]}).broken()
    chat = talk("deepseek", [whole])
    assert (await chat.turn()).text == WORDS
    assert chat.charges[0].usage.estimated
    assert not chat.waste


@pytest.mark.parametrize("dialect", APIS)
@pytest.mark.parametrize("midway", [False, True])
async def test_a_stall_is_noticed_and_the_next_attempt_gets_longer(talk, dialect, midway):
    chat = talk(dialect, lambda _: say(WORDS).held(Gate(), midway=midway), stall_seconds=0.05)
    note = chat.retrying

    def retrying(attempt, *report):
        note(attempt, *report)
        if attempt == 2:
            raise BudgetSpent

    chat.retrying = retrying
    with pytest.raises(BudgetSpent):
        await chat.turn()
    assert [cause.partition(": ")[2] for _, _, cause in chat.retries] == [
        "nothing came for 0.05 seconds",
        "nothing came for 0.1 seconds",
    ]
    assert len(chat.waste) == 2


@pytest.mark.parametrize("dialect", ["anthropic", "openai", "deepseek"])
@pytest.mark.parametrize("midway", [False, True])
async def test_an_interrupted_request_is_charged_and_the_model_goes_on(talk, dialect, midway):
    chat = talk(dialect, [think(WORDS).held(Gate(), midway=midway), say("Again.")])
    thought = asyncio.Event()
    chat.streamed = lambda *_: thought.set()
    turn = asyncio.create_task(chat.turn())
    await (thought.wait() if midway else asyncio.to_thread(chat.server.wait_for_request, 1))
    turn.cancel()
    with pytest.raises(asyncio.CancelledError):
        await turn
    (waste,) = chat.waste
    assert waste.usd > 0
    assert waste.usage.estimated
    assert (waste.usage.output > 50) == midway
    assert (await chat.turn()).text == "Again."


async def test_an_interrupt_between_attempts_costs_nothing(talk):
    chat = talk("openai", [fail(429, retry_after=60)])
    turn = asyncio.create_task(chat.turn())
    chat.retrying = lambda *_: asyncio.get_running_loop().call_soon(turn.cancel)
    with pytest.raises(asyncio.CancelledError):
        await turn
    assert not chat.waste


@pytest.mark.parametrize(
    ("dialect", "step", "advice"),
    [
        ("anthropic", fail(402), "Add credit"),
        ("anthropic", fail(429, code="enforced_spend_limit_reached"), "Add credit"),
        ("anthropic", fail(400, "Your credit balance is too low."), "Add credit"),
        ("anthropic", fail(401), "Set COPROVER_API_KEY"),
        ("anthropic", fail(403), "denied access"),
        ("anthropic", fail(404), "has no model claude-opus-5-6"),
        ("anthropic", fail(400, "No such effort."), "No such effort."),
        ("anthropic", say("a") + fail(400, "Not this."), "Not this."),
        ("openai", fail(429, code="insufficient_quota"), "Add credit"),
        ("openai", say("a") + fail(400, code="invalid_prompt"), "refused to answer"),
        ("openai", events({"type": "error", "code": "insufficient_quota", "message": "No."}), "Add credit"),
        ("gemini", fail(400, "Please pass a valid API key"), "Set COPROVER_API_KEY"),
        ("gemini", fail(429, "Quota exceeded for metric: free_tier_requests, limit: 0, model: pro"), "Add credit"),
        ("deepseek", fail(402, "Insufficient Balance"), "Add credit"),
        ("mistral", fail(422, body={"detail": [{"loc": ["body", "x"], "msg": "Not allowed"}]}), "Not allowed"),
        ("llamacpp", fail(500, "tools param requires --jinja flag"), "a template for tool calls"),
        ("openrouter", say("a") + fail(402), "Add credit"),
    ],
)
async def test_what_retrying_cannot_mend_parks_the_run(talk, dialect, step, advice):
    chat = talk(dialect, [step])
    with pytest.raises(NeedsPerson) as parked:
        await chat.turn()
    assert advice in str(parked.value)
    assert not chat.retries


@pytest.mark.parametrize(
    ("dialect", "step"),
    [
        ("gemini", fail(429, "You exceeded your current quota, please check your plan and billing details.")),
        ("deepseek", say("a").ending_with("insufficient_system_resource")),
        ("openrouter", events({"choices": [{"error": {"code": 502, "message": "Upstream"}, "delta": {}}]})),
        ("openai", events({"error": {"type": "invalid_request_error", "code": "rate_limit_exceeded"}})),
    ],
)
async def test_passing_troubles_that_sound_final_are_retried(talk, dialect, step):
    chat = talk(dialect, [step, say("Back.")])
    assert (await chat.turn()).text == "Back."


@pytest.mark.parametrize("dialect", ["anthropic", "openai", "gemini"])
async def test_a_refusal_parks_the_run_and_is_charged_as_reported(talk, dialect):
    chat = talk(dialect, [(say("I would") + refuse()).using(uncached=1000, output=10)])
    with pytest.raises(NeedsPerson, match="refused to answer"):
        await chat.turn()
    (waste,) = chat.waste
    assert (waste.usage.input, waste.usage.output, waste.usage.estimated) == (1000, 10, False)


@pytest.mark.parametrize("dialect", [*APIS, "gemini", "mistral", "llamacpp", "ollama"])
async def test_a_conversation_that_outgrows_the_context_is_told_apart(talk, dialect):
    chat = talk(dialect, lambda _: call("lean_goal"), {"context_tokens": 2000})
    await chat.turn()
    await chat.turn(result="long " * 4000)
    with pytest.raises(ContextFull):
        await chat.turn()


async def test_ollama_s_silent_truncation_shows_when_its_count_stops_growing(talk):
    chat = talk("ollama", lambda _: call("lean_goal"), {"context_tokens": 1300})
    await chat.turn()
    with pytest.raises(ContextFull, match="OLLAMA_CONTEXT_LENGTH"):
        await chat.turn()


async def test_an_address_that_never_answered_is_not_tried_for_ever(talk):
    chat = talk("compatible", [])
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        chat.switch(ModelChoice(name="compatible:m", base_url=f"http://127.0.0.1:{closed.getsockname()[1]}/typo"))
        with pytest.raises(NeedsPerson, match=r"No model answers at .*/typo \(the connection failed"):
            await chat.turn()
    assert not chat.waste


async def test_a_web_page_in_place_of_a_model_is_not_tried_for_ever(talk, monkeypatch):
    monkeypatch.setattr(remote, "_proven_urls", set())
    chat = talk("compatible", lambda _: fail(200, body="<html>Welcome</html>"))
    with pytest.raises(NeedsPerson, match="not an event stream"):
        await chat.turn()
    assert not chat.waste


@pytest.mark.parametrize("dialect", APIS)
@pytest.mark.parametrize(
    ("step", "words"),
    [
        (lambda request: fail(500, f"Kernel panic in request {request.number}."), "Kernel panic in request 5"),
        (fail(500, body={"oops": "Kernel panic."}), "Kernel panic"),
        (fail(200, body={"error": {"message": "Kernel panic."}}), "Kernel panic"),
        (fail(200, body={"result": "queued"}), "queued"),
        (say(WORDS) + fail(500, "Kernel panic."), "Kernel panic"),
        (say(WORDS).broken(), "the connection failed"),
        (hang_up(), "the connection failed"),
    ],
    ids=["500", "odd shape", "error as 200", "unknown 200", "inside", "dropped", "hung up"],
)
async def test_a_request_that_fails_each_time_is_given_up_in_the_server_s_words(talk, dialect, step, words):
    chat = talk(dialect, [step] * retries.FEW_TRIES)
    with pytest.raises(RequestFailed, match=words):
        await chat.turn()
    assert chat.server.request_count == retries.FEW_TRIES


@pytest.mark.parametrize(
    "step",
    [fail(429), fail(503), fail(529), fail(502), fail(500, retry_after=0.001), fail(500, "Model is overloaded.")],
    ids=["429", "503", "529", "502", "Retry-After", "in words"],
)
@pytest.mark.long
async def test_what_says_that_it_will_pass_is_never_given_up(talk, step):
    chat = talk("compatible", [*[step] * (retries.MANY_TRIES + 2), say("Back.")])
    assert (await chat.turn()).text == "Back."


async def test_a_server_that_is_down_is_waited_for_and_costs_nothing(talk):
    chat = talk("deepseek", [say("Here.")])
    await chat.turn()
    note = chat.retrying

    def retrying(attempt, *report):
        note(attempt, *report)
        if attempt > retries.MANY_TRIES:
            raise BudgetSpent

    chat.retrying = retrying
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        chat.switch(ModelChoice(name="deepseek:deepseek-flash", base_url=f"http://127.0.0.1:{closed.getsockname()[1]}"))
        with pytest.raises(BudgetSpent):
            await chat.turn()
    assert not chat.waste


@pytest.mark.parametrize(
    ("is_local", "step", "tries"),
    [(False, fail(500), retries.MANY_TRIES), (True, fail(504), retries.MANY_TRIES), (False, hang_up(), 5)],
    ids=["hosted", "gateway", "billed"],
)
async def test_a_likely_outage_gets_more_tries_unless_they_are_billed(talk, monkeypatch, is_local, step, tries):
    chat = talk("compatible", [say("Here."), *[step] * tries])
    monkeypatch.setattr(providers.Endpoint, "is_loopback", is_local)
    await chat.turn()
    with pytest.raises(RequestFailed, match=f"failed {tries} times"):
        await chat.turn()


@pytest.mark.parametrize("dialect", ["anthropic", "openai", "deepseek"])
@pytest.mark.parametrize(
    "step", [hang_up(), fail(200, body={"result": "queued"}), fail(200, body="<html>"), fail(200, body="OK")]
)
@pytest.mark.long
async def test_a_request_that_was_taken_and_gave_no_reply_is_charged(talk, dialect, step):
    chat = talk(dialect, [say("Here."), step, say("Back.")])
    await chat.turn()
    await chat.turn()
    (waste,) = chat.waste
    assert waste.usage.input == pytest.approx(chat.charges[1].usage.input, rel=0.1)
    assert waste.usd > 0


async def test_thinking_that_was_never_streamed_is_charged_by_its_time(talk, monkeypatch):
    monkeypatch.setattr(meter, "TOKENS_A_SECOND", 100_000)
    chat = talk("openai", [say("a").slowly(0.05).broken(), say("Back.")], max_output_tokens=3000)
    await chat.turn()
    assert chat.waste[0].usage.output == 3000


async def test_sglang_s_words_for_a_full_context_are_known(talk):
    words = "The input (9000 tokens) is longer than the model's context length (8192 tokens)."
    chat = talk("compatible", [fail(400, body={"object": "error", "message": words, "code": 400})])
    with pytest.raises(ContextFull):
        await chat.turn()


@pytest.mark.parametrize(
    "step",
    [
        say("").ending_with("function_call_filter: MALFORMED_FUNCTION_CALL"),
        (say("So:") + call("lean_goal")).ending_with("MALFORMED_FUNCTION_CALL"),
        say("").ending_with("A_REASON_OF_NEXT_YEAR"),
    ],
)
async def test_a_reply_that_gemini_gave_up_on_is_charged_and_asked_again(talk, step):
    chat = talk("gemini", [step, call("lean_goal", line=1), *[step] * retries.FEW_TRIES])
    assert (await chat.turn()).calls[0].arguments == '{"line": 1}'
    assert len(chat.waste) == 1
    with pytest.raises(RequestFailed, match=step.ending):
        await chat.turn()


async def test_a_server_that_has_answered_is_waited_for(talk):
    chat = talk("compatible", [say("Here."), *[fail(503), events().broken()] * 6, say("Back.")])
    await chat.turn()
    del chat.messages[2:]
    assert (await chat.turn()).text == "Back."


@pytest.mark.parametrize("dialect", ["anthropic", "openai"])
async def test_thinking_that_the_provider_no_longer_accepts_is_left_behind(talk, dialect):
    chat = talk(dialect, lambda _: think("Hm.") + call("lean_goal"), {"strict": False})
    await chat.turn()
    thought = chat.messages[2].native["content"][0]
    thought["signature" if dialect == "anthropic" else "encrypted_content"] = "made-for-another-account"
    await chat.turn()
    await chat.turn()
    assert len(chat.server.violations) == len(chat.retries) == 1
    assert chat.sent.extends(chat.server.requests[-2])
    assert "Hm." in str(chat.sent.body)


@pytest.mark.parametrize("dialect", APIS)
async def test_a_reply_without_end_is_cut_short_and_charged(talk, dialect):
    chat = talk(dialect, [say("again " * 700_000).held(Gate(), midway=True)])
    with pytest.raises(NeedsPerson, match="passed 4,000,000 characters"):
        await chat.turn()
    assert len(chat.waste) == 1
