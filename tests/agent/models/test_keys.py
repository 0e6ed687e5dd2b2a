"""A key goes to its own provider and nowhere else."""

import dataclasses
import json
import traceback

import pytest

from coprover.agent.models.base import ModelChoice, NeedsPerson
from coprover.agent.models.catalog import default_model, key_report
from coprover.agent.models.providers import PROVIDERS, find_endpoint
from tests.scripted import APIS, KEY, ScriptedServer, fail, say

AMBIENT = {
    **{provider.key_variable: f"ambient-{provider.name}" for provider in PROVIDERS.values() if provider.url},
    "ANTHROPIC_AUTH_TOKEN": "ambient-token",
    "ANTHROPIC_CUSTOM_HEADERS": "X-Team: ambient-team",
    "GOOGLE_API_KEY": "ambient-google",
    "OPENAI_ADMIN_KEY": "ambient-admin",
    "OPENAI_ORG_ID": "ambient-organisation",
    "OPENAI_PROJECT_ID": "ambient-project",
    "OPENAI_CUSTOM_HEADERS": "Authorization: Bearer ambient-header\nX-Team: ambient-team\nUser-Agent: ambient-agent",
}


@pytest.fixture
def export(monkeypatch):
    return lambda variables: [monkeypatch.setenv(name, value) for name, value in variables.items()]


@pytest.mark.parametrize("dialect", ["anthropic", "openai", "gemini", "deepseek", "compatible"])
@pytest.mark.parametrize("own_key", [None, KEY])
async def test_another_address_gets_nothing_from_any_provider_s_variables(talk, export, dialect, own_key):
    with ScriptedServer() as bystander:
        export(AMBIENT | {"OPENAI_BASE_URL": bystander.url("openai"), "ANTHROPIC_BASE_URL": bystander.url("anthropic")})
        export({"COPROVER_API_KEY": own_key or ""})
        chat = talk(dialect, [say("Hello.")])
        await chat.turn()
    assert "ambient" not in json.dumps(chat.sent.headers)
    assert chat.sent.headers.get("authorization") == (own_key and f"Bearer {own_key}")


@pytest.mark.parametrize("dialect", ["anthropic", "openai"])
async def test_an_sdk_s_own_variable_moves_the_provider_with_its_key_and_price(talk, export, dialect):
    chat = talk(dialect, [say("Hello.")])
    export(chat.server.environment(dialect) | {"COPROVER_API_KEY": "for-elsewhere", "OPENAI_ORG_ID": "our-org"})
    chat.switch(ModelChoice(name=chat.server.choice(dialect).name))
    await chat.turn()
    assert chat.sent.headers["authorization"] == f"Bearer {KEY}"
    assert chat.sent.headers.get("openai-organization") == ("our-org" if dialect == "openai" else None)
    assert chat.charges[0].usd > 0


@pytest.mark.parametrize(
    ("dialect", "variables"),
    [
        ("anthropic", {"ANTHROPIC_AUTH_TOKEN": KEY}),
        ("anthropic", {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_AUTH_TOKEN": "second-choice"}),
        ("gemini", {"GOOGLE_API_KEY": KEY}),
        ("gemini", {"GOOGLE_API_KEY": KEY, "GEMINI_API_KEY": "second-choice"}),
    ],
)
async def test_keys_are_looked_for_as_the_provider_s_sdk_does(talk, export, monkeypatch, dialect, variables):
    chat, variable = talk(dialect, [fail(401, f"Wrong: {KEY}")]), next(iter(variables))
    monkeypatch.setitem(PROVIDERS, dialect, dataclasses.replace(PROVIDERS[dialect], url=chat.server.url(dialect)))
    export(variables)
    assert (dialect, variable, True) in key_report()
    chat.switch(ModelChoice(name=default_model()))
    with pytest.raises(NeedsPerson, match=rf"Wrong: \[key\].* Set {variable}"):
        await chat.turn()
    assert chat.sent.headers["authorization"] == f"Bearer {KEY}"
    assert "second-choice" not in json.dumps(chat.sent.headers)


@pytest.mark.parametrize(
    ("url", "key"),
    [
        (None, "ambient-deepseek"),
        ("https://API.deepseek.com/beta", "ambient-deepseek"),
        ("http://api.deepseek.com", ""),
        ("https://api.deepseek.com.models.invalid", ""),
        ("https://api.openai.com/v1", ""),
    ],
)
def test_a_provider_s_key_is_for_its_own_origin(export, url, key):
    export(AMBIENT)
    endpoint = find_endpoint(ModelChoice(name="deepseek:deepseek-flash", base_url=url))
    assert endpoint.key == key
    assert "ambient" not in repr(endpoint)


@pytest.mark.parametrize("dialect", APIS)
async def test_neither_a_proxy_nor_a_redirect_carries_a_request_away(talk, export, dialect):
    with ScriptedServer() as elsewhere:
        proxy = elsewhere.url().removesuffix("/compatible/v1")
        export({"http_proxy": proxy, "all_proxy": proxy, "no_proxy": "", "NO_PROXY": ""})
        chat = talk(dialect, [fail(307, headers={"Location": elsewhere.url() + "/chat/completions"})])
        with pytest.raises(NeedsPerson, match="redirects"):
            await chat.turn()
        assert (chat.server.request_count, elsewhere.request_count) == (1, 0)


@pytest.mark.parametrize("dialect", APIS)
async def test_a_key_that_the_server_quotes_is_not_repeated(talk, export, caplog, dialect):
    export({"COPROVER_API_KEY": KEY})
    quote = f"{'x' * 570} {KEY} is wrong."
    script = [fail(503, quote), say("a") + fail(500, f"'{KEY}'"), fail(401, f"Wrong: {KEY[:12]}*****cdef or {KEY}.")]
    chat = talk(dialect, script)
    with pytest.raises(NeedsPerson, match="COPROVER_API_KEY") as parked:
        await chat.turn()
    assert len(chat.retries) == 2
    assert KEY[:6] not in f"{chat.retries} {chat.waste} {traceback.format_exception(parked.value)} {caplog.text}"
