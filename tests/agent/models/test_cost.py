"""Dollars, worked by hand; and how much of a run is read from the cache."""

from datetime import UTC, datetime

import pytest

from coprover.agent.models.base import ModelChoice, Price
from coprover.agent.models.catalog import check_choice
from coprover.agent.models.conversation import Text, Usage
from coprover.agent.models.prices import find_tariff
from coprover.agent.models.providers import find_endpoint
from tests.scripted import call, events, say
from tests.scripted.chat import OPENROUTER_COST

MIXED = {"uncached": 1000, "cache_read": 80_000, "cache_write": 2000, "cache_write_long": 3000, "output": 500}
READ = {"uncached": 1000, "cache_read": 80_000, "output": 500, "reasoning": 400}


def tariff(name, url="http://127.0.0.1:1"):
    choice = ModelChoice(name=name, base_url=url)
    return find_tariff(choice, find_endpoint(choice))


@pytest.mark.parametrize(
    ("name", "tokens", "card"),
    [
        ("anthropic:claude-haiku-4-5", 1, [1, 0.1, 1.25, 2, 5]),
        ("anthropic:claude-opus-4-5", 1, [5, 0.5, 6.25, 10, 25]),
        ("anthropic:claude-opus-4-8", 900_000, [5, 0.5, 6.25, 10, 25]),
        ("gemini:gemini-3-flash-preview", 1, [0.5, 0.05, 0.5, 0.5, 3]),
        ("gemini:gemini-3.1-pro-preview", 200_000, [2, 0.2, 2, 2, 12]),
        ("gemini:gemini-3.1-pro-preview", 200_001, [4, 0.4, 4, 4, 18]),
    ],
)
def test_rates_match_the_paper_s_price_table(name, tokens, card):
    assert list(tariff(name).rates(tokens, datetime(2026, 9, 24, tzinfo=UTC)).values()) == card


def test_rates_follow_the_hour_of_the_request():
    deepseek = tariff("deepseek:deepseek-flash")
    assert [deepseek.rates(1, datetime(2026, 12, 1, hour, tzinfo=UTC))["output"] for hour in (2, 12)] == [1.2, 0.6]


def test_a_known_host_has_its_prices_as_a_compatible_server():
    assert tariff("compatible:gpt-4.1", "https://api.openai.com/v1").rates(1, datetime.now(UTC))["output"] == 8


@pytest.mark.parametrize(
    ("dialect", "settings", "tokens", "micro_dollars"),
    [
        # 1000 × 5 + 80,000 × 0.5 + 2000 × 6.25 + 3000 × 10 + 500 × 25
        ("anthropic", {"model": "claude-opus-4-8"}, MIXED | {"reasoning": 400}, 100_000),
        ("anthropic", {"model": "claude-opus-4-8", "cache_lifetime": "5m"}, MIXED, 100_000),
        # Past 100,000 tokens, cached ones too: 1000 × 0.5 + 100,000 × 0.05 + 100 × 2.5
        ("anthropic", {"model": "claude-haiku-5-5"}, {"uncached": 1000, "cache_read": 100_000, "output": 100}, 5750),
        # 1000 × 2 + 80,000 × 0.1 + 2000 × 2.5 + 3000 × 4 + 500 × 10
        ("openai", {"model": "gpt-6.2-sol"}, MIXED | {"reasoning": 400}, 32_000),
        # Past 272,000 tokens: 1000 × 4 + 300,000 × 0.2 + 2000 × 5 + 3000 × 8 + 500 × 15
        ("openai", {"model": "gpt-6.2-sol"}, MIXED | {"cache_read": 300_000}, 105_500),
        # 1000 × 2 + 80,000 × 0.2 + 500 × 12, though the completion count says 100
        ("gemini", {"model": "gemini-3.1-pro-preview"}, READ, 24_000),
        # 1000 × 3 + 80,000 × 0.5 + 500 × 7, though the cached tokens are reported twice
        ("deepseek", {"price": Price(input=3, output=7, cache_read=0.5)}, READ, 46_500),
        # 81,000 × 3 + 500 × 7
        ("compatible", {"price": Price(input=3, output=7)}, READ, 246_500),
        # 81,000 × 1 + 5000 × 4 + 500 × 2
        ("anthropic", {"price": Price(input=1, output=2, cache_write=4)}, MIXED, 102_000),
        ("compatible", {"model": "gpt-6.2-sol"}, READ, 0),
        ("openrouter", {}, READ | {"cache_write_long": 50}, OPENROUTER_COST * 1e6),
    ],
)
async def test_a_call_costs_what_was_worked_by_hand(talk, dialect, settings, tokens, micro_dollars):
    chat = talk(dialect, [say("Hello.").using(**tokens)], **settings)
    await chat.turn()
    (charge,) = chat.charges
    assert charge.usage == Usage(**tokens)
    assert charge.usd == micro_dollars / 1e6
    assert charge.reported
    assert charge.model == chat.server.choice(dialect, **settings).name


async def test_openrouter_s_fee_is_added_to_what_an_own_key_is_billed(talk):
    usage = {"prompt_tokens": 9, "cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}
    chat = talk("openrouter", [events({"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": usage})])
    await chat.turn()
    assert chat.charges[0].usd == 5.25


async def test_an_openrouter_model_with_no_listed_price_is_charged_as_stated_and_never_free(talk):
    check_choice(ModelChoice(name="openrouter:new/unlisted", base_url="https://gateway.invalid/v1"))
    broken = say("Hello.").broken()
    chat = talk("openrouter", [broken, say("Hello."), broken, say("Hello.")], model="new/unlisted")
    await chat.turn()
    await chat.turn()
    assert [charge.usd for charge in chat.charges] == [OPENROUTER_COST] * 2
    assert chat.waste[0].rates["uncached"] == 15
    assert chat.waste[1].usd == pytest.approx(OPENROUTER_COST, rel=0.1)


@pytest.mark.parametrize("dialect", ["anthropic", "openai", "deepseek"])
async def test_usage_that_is_missing_or_zero_is_estimated(talk, dialect):
    words = say("word " * 400)
    for step in (words.without_usage(), words.using(output=0)):
        chat = talk(dialect, [step])
        await chat.turn()
        (charge,) = chat.charges
        assert charge.usage.estimated
        assert chat.sent.tokens <= charge.usage.uncached <= 2 * chat.sent.tokens
        assert 500 <= charge.usage.output <= 1000
        assert charge.usd > 0


def next_iteration(chat, number):
    chat.messages[1:] = [Text(text=f"The reflection on iteration {number}. " * 40)]


@pytest.mark.parametrize("dialect", ["anthropic", "openai", "openrouter", "deepseek"])
@pytest.mark.long
async def test_nineteen_twentieths_of_a_run_s_input_are_cache_reads(talk, dialect):
    chat = talk(dialect, lambda request: call("lean_goal", line=request.number))
    for iteration in range(2):
        next_iteration(chat, iteration)
        for _ in range(50):
            await chat.turn(result="h : a ≤ b\n" * 40)
    usages = [charge.usage for charge in chat.charges]
    assert sum(usage.cache_read for usage in usages) / sum(usage.input for usage in usages) > 0.95
    assert all(usages[turn + 1].cache_read == usages[turn].input for turn in range(49))
    assert 1024 < usages[50].cache_read < usages[50].input, "the preamble is cached across iterations"


async def test_many_calls_in_one_reply_do_not_hide_the_cache(talk):
    many = sum((call("lean_goal", line=line) for line in range(12)), say("All at once."))
    chat = talk("anthropic", lambda _: many)
    for _ in range(4):
        await chat.turn()
    assert chat.charges[3].usage.cache_read == chat.charges[2].usage.input


@pytest.mark.parametrize("dialect", ["anthropic", "openai", "openrouter"])
@pytest.mark.parametrize(("settings", "survives"), [({}, True), ({"cache_lifetime": "5m"}, False)])
async def test_the_default_lifetime_outlasts_long_thinking_and_a_slow_check(talk, dialect, settings, survives):
    chat = talk(dialect, lambda _: call("lean_goal"), **settings)
    await chat.turn()
    chat.server.skip_time(15 * 60 + 1200)
    await chat.turn()
    first, second = (charge.usage for charge in chat.charges)
    assert (first.cache_write_long, second.cache_read) == (first.input * survives,) * 2


@pytest.mark.parametrize("dialect", ["anthropic", "openai", "openrouter"])
async def test_a_lone_question_pays_for_no_cache_write(talk, dialect):
    chat = talk(dialect, [say("A reflection.")])
    chat.tools, chat.messages = [], [Text(text="A long transcript. " * 1000)]
    await chat.turn()
    assert chat.charges[0].usage.uncached == chat.charges[0].usage.input > 4000
