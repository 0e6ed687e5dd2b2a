import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coprover.agent.models.base import ModelChoice, Price
from coprover.agent.models.catalog import check_choice, default_model, key_report
from coprover.agent.models.providers import PROVIDERS
from coprover.lean.errors import BadInput

HOSTED = [provider for provider in PROVIDERS.values() if provider.url]
LOCAL = "http://127.0.0.1:1/v1"


def test_without_a_key_the_default_is_the_embedded_prover(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", " ")
    monkeypatch.setenv("COPROVER_API_KEY", "for-a-server-of-my-own")
    assert default_model() == "tactics"
    check_choice(ModelChoice(name="tactics"))


@pytest.mark.parametrize("provider", HOSTED, ids=lambda provider: provider.name)
def test_a_key_alone_gives_a_default_that_can_start(monkeypatch, provider):
    monkeypatch.setenv(provider.key_variable, "a-key-for-testing")
    assert default_model().startswith(f"{provider.name}:")
    check_choice(ModelChoice(name=default_model()))
    assert [row[:2] for row in key_report() if row[2]] == [(provider.name, provider.key_variable)]


@pytest.mark.parametrize(
    ("choice", "advice"),
    [
        ({"name": "antropic:claude-opus-5-6"}, "Did you mean anthropic:claude-opus-5-6?"),
        ({"name": "claude-opus-5-6"}, "Did you mean anthropic:claude-opus-5-6?"),
        ({"name": "gpt-6.2-sol"}, "Did you mean openai:gpt-6.2-sol?"),
        ({"name": "openai/gpt-6.2-sol"}, "Did you mean openai:gpt-6.2-sol?"),
        ({"name": "google:gemini-3.8-flash"}, "Did you mean gemini:gemini-3.8-flash?"),
        ({"name": "ollama:qwen3:8b"}, "compatible:qwen3:8b with --base-url"),
        ({"name": "tactic"}, "Did you mean tactics?"),
        ({"name": ""}, "PROVIDER:NAME"),
        ({"name": "anthropic"}, "as in anthropic:claude-"),
        ({"name": "openai: "}, "names no model"),
        ({"name": "openai:gpt-6.2-sol"}, "OPENAI_API_KEY is not set"),
        ({"name": "compatible:m"}, "--base-url"),
        ({"name": "compatible:m", "base_url": "localhost:8000"}, "not an HTTP address"),
        ({"name": "compatible:m", "base_url": "http://localhost:port"}, "not an HTTP address"),
        ({"name": "compatible:m", "base_url": "http://[::1"}, "not an HTTP address"),
        ({"name": "compatible:m", "base_url": "http://999.0.0.1/v1"}, "not an HTTP address"),
        ({"name": "compatible:m", "base_url": "https://me:hunter2@models.invalid"}, "COPROVER_API_KEY"),
        ({"name": "compatible:m", "base_url": "https://models.invalid/v1?key=hunter2"}, "COPROVER_API_KEY"),
        ({"name": "compatible:m", "base_url": "https://models.invalid/v1"}, "--price IN,OUT[,CACHE_READ"),
        ({"name": "compatible:m", "base_url": "http://localhost.models.invalid/v1"}, "No price is known"),
        ({"name": "compatible:m", "base_url": "http://127.0.0.1.models.invalid/v1"}, "No price is known"),
        ({"name": "mistral:labs-leanstral-1-5-1"}, "`price` in the settings"),
        ({"name": "mistral:mistrel-medium-latest"}, "nearest name with a price is mistral:mistral-medium-latest"),
        ({"name": "mistral:m", "price": Price(input=-1, output=1)}, "zero or more"),
        ({"name": "mistral:m", "price": Price(input=1, output=1, cache_read=float("nan"))}, "zero or more"),
        ({"name": "compatible:m", "base_url": LOCAL, "max_output_tokens": 0}, "above zero"),
    ],
)
def test_a_bad_choice_is_refused_with_its_fix(monkeypatch, choice, advice):
    monkeypatch.setenv("MISTRAL_API_KEY", "a-key-for-testing")
    with pytest.raises(BadInput) as refused:
        check_choice(ModelChoice(**choice))
    assert advice in str(refused.value)
    assert "hunter2" not in str(refused.value)


@pytest.mark.parametrize("url", [LOCAL, "http://localhost:11434/v1/", "http://[::1]:8000", "http://0.0.0.0:8000/v1"])
def test_a_server_on_this_machine_needs_no_key_and_no_price(url):
    check_choice(ModelChoice(name="compatible:qwen3:8b", base_url=url))
    check_choice(ModelChoice(name="anthropic:unheard-of", base_url=url))


def test_a_key_that_no_header_can_carry_is_refused_unquoted(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "hunter2\nhunter2")
    with pytest.raises(BadInput, match="OPENAI_API_KEY holds") as refused:
        check_choice(ModelChoice(name="openai:gpt-6.2-sol"))
    assert "hunter2" not in str(refused.value)


PIECES = st.lists(st.sampled_from(["http://", "compatible", "openai", "localhost", "1", "é", *":/[]@.-% \n"]))


@given(name=PIECES.map("".join), url=PIECES.map("".join))
def test_any_name_and_address_pass_or_are_bad_input(name, url):
    for choice in (ModelChoice(name=name), ModelChoice(name="compatible:m", base_url=f"http://{url}")):
        try:
            check_choice(choice)
        except BadInput as refused:
            message = str(refused)
        else:
            message = "Accepted."
        assert message.endswith(".")


def test_checking_a_choice_imports_no_sdk():
    program = f"""
import sys
from coprover.agent.models.base import ModelChoice
from coprover.agent.models.catalog import check_choice
check_choice(ModelChoice(name="compatible:m", base_url="{LOCAL}"))
print(*sorted({{"anthropic", "openai", "genai_prices", "stamina"}} & sys.modules.keys()), end=";")
check_choice(ModelChoice(name="anthropic:claude-opus-5-6", base_url="{LOCAL}"))
print(*sorted({{"anthropic", "openai"}} & sys.modules.keys()))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == ";\n"
