"""Who serves a model, at which address, and which key may go there."""

import os
import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from ipaddress import ip_address
from typing import Literal
from urllib.parse import urlsplit

from coprover.agent.models.base import ModelChoice
from coprover.lean.errors import BadInput

OTHER_KEY = "COPROVER_API_KEY"
ANTHROPIC_TOKEN = "ANTHROPIC_AUTH_TOKEN"


@dataclass(frozen=True)
class Provider:
    name: str
    key_variable: str
    url: str | None = None
    default_model: str | None = None
    api: Literal["messages", "responses", "chat"] = "chat"
    url_variable: str | None = None
    """The variable by which the provider's own SDK is moved to another address, key and all."""
    sdk_keys: tuple[str, ...] = ()
    """Where that SDK looks for a key, in order, if in more than one variable."""

    @property
    def key_in_use(self) -> str:
        """The variable that the key is read from."""
        return next(filter(setting, self.sdk_keys), self.key_variable)


PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider(
            "anthropic",
            "ANTHROPIC_API_KEY",
            "https://api.anthropic.com",
            "claude-opus-5-6",
            "messages",
            "ANTHROPIC_BASE_URL",
            sdk_keys=("ANTHROPIC_API_KEY", ANTHROPIC_TOKEN),
        ),
        Provider(
            "openai", "OPENAI_API_KEY", "https://api.openai.com/v1", "gpt-6.2-sol", "responses", "OPENAI_BASE_URL"
        ),
        Provider(
            "gemini",
            "GEMINI_API_KEY",
            "https://generativelanguage.googleapis.com/v1beta/openai",
            "gemini-4-carbon",
            sdk_keys=("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        ),
        Provider("deepseek", "DEEPSEEK_API_KEY", "https://api.deepseek.com", "deepseek-flash"),
        Provider("mistral", "MISTRAL_API_KEY", "https://api.mistral.ai/v1", "mistral-medium-latest"),
        Provider("openrouter", "OPENROUTER_API_KEY", "https://openrouter.ai/api/v1", "anthropic/claude-opus-5.6"),
        Provider("compatible", OTHER_KEY),
    )
}


@dataclass(frozen=True)
class Endpoint:
    provider: Provider
    model: str
    url: str
    key_variable: str
    key: str = field(repr=False)

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def is_custom(self) -> bool:
        return not _same_origin(self.url, self.provider.url)

    @property
    def states_cost(self) -> bool:
        """Whether each reply says what it cost."""
        openrouter = PROVIDERS["openrouter"]
        return self.provider == openrouter or _same_origin(self.url, openrouter.url)

    @property
    def is_loopback(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        try:
            address = ip_address(host)
        except ValueError:
            return host == "localhost"
        # Local servers announce themselves as 0.0.0.0, which connects to this machine.
        return address.is_loopback or address.is_unspecified


def setting(variable: str | None) -> str:
    return os.environ.get(variable, "").strip() if variable else ""


def find_endpoint(choice: ModelChoice) -> Endpoint:
    """A provider's key goes to its own address, or to the one in its SDK's variable. Any other gets `OTHER_KEY`."""
    provider, model = split_name(choice.name)
    home = provider.url
    if moved := setting(provider.url_variable):
        home = _checked_url(moved, str(provider.url_variable))
    url = _checked_url(choice.base_url, "The base URL") if choice.base_url else home
    if url is None:
        raise BadInput(f"{choice.name} needs its server's address. Add it, as in --base-url http://127.0.0.1:8000/v1.")
    if provider.api == "messages":
        url = url.removesuffix("/v1")
    at_home = _same_origin(url, home) or _same_origin(url, provider.url)
    variable = provider.key_in_use if at_home else OTHER_KEY
    key = setting(variable)
    if at_home and not key:
        raise BadInput(f"{choice.name} needs a key, and {variable} is not set. Set it, or use --model tactics.")
    if not re.fullmatch(r"[ -~]*", key):
        raise BadInput(f"{variable} holds a line break or another character that no key has. Set it again.")
    return Endpoint(provider, model, url, variable, key)


def without_keys(text: str) -> str:
    """Servers quote a key that they reject, whole or with its middle starred."""
    for variable in (name for each in PROVIDERS.values() for name in (each.key_variable, *each.sdk_keys)):
        # A shorter one is a stand-in such as `none`, and a part of ordinary words.
        if len(key := setting(variable)) > 5:
            text = text.replace(key, "[key]")
    return " ".join("[key]" if "****" in word else word for word in text.split())


def split_name(name: str) -> tuple[Provider, str]:
    prefix, colon, model = name.partition(":")
    if provider := PROVIDERS.get(prefix):
        if re.fullmatch(r"\S(.*\S)?", model):
            return provider, model
        example = f"{prefix}:{provider.default_model or 'NAME'}"
        raise BadInput(f"{name!r} names no model. Write PROVIDER:NAME, as in {example}.")
    guess = _nearest_name(name, prefix, model if colon else None)
    raise BadInput(
        (f"There is no provider {prefix!r}. " if colon else f"The model {name!r} has no provider. ")
        + (f"Did you mean {guess}? " if guess else "")
        + f"Write PROVIDER:NAME with one of {', '.join(PROVIDERS)}; or write tactics."
    )


def _nearest_name(name: str, prefix: str, model: str | None) -> str | None:
    if prefix in ("ollama", "vllm", "llamacpp", "local") and model:
        return f"compatible:{model} with --base-url"
    if "/" in prefix:
        vendor, _, rest = name.partition("/")
        return f"{vendor}:{rest}" if vendor in PROVIDERS else f"openrouter:{name}"
    families = {"claude": "anthropic", "gpt": "openai", "google": "gemini"} | {known: known for known in PROVIDERS}
    word = prefix.lower().partition("-")[0]
    for near in get_close_matches(word, [*families, "tactics"], n=1):
        if near == "tactics":
            return near
        provider = PROVIDERS[families[near]]
        return f"{provider.name}:{model or (name if '-' in name else provider.default_model or 'NAME')}"
    return None


def _checked_url(url: str, source: str) -> str:
    # The address is not quoted back: it may hold a secret.
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        if re.fullmatch(r"[0-9.]+", parts.hostname or ""):
            ip_address(str(parts.hostname))
    except ValueError:
        usable = False
    if not usable or not re.fullmatch(r"[!-~]+", url):
        raise BadInput(f"{source} is not an HTTP address. Write it like http://127.0.0.1:8000/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise BadInput(f"{source} holds a login or a query. Give the bare address, and put any key in {OTHER_KEY}.")
    return re.sub(r"/(chat/completions|responses|messages)$", "", url.rstrip("/"))


def _same_origin(url: str, other: str | None) -> bool:
    return other is not None and urlsplit(url.lower())[:2] == urlsplit(other.lower())[:2]
