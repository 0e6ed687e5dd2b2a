"""Dollars for tokens: the person's price, else the published one, else nothing on this machine."""

import math
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from difflib import get_close_matches
from typing import TYPE_CHECKING

from coprover.agent.models.base import ModelChoice, Price
from coprover.agent.models.conversation import Usage
from coprover.agent.models.providers import Endpoint
from coprover.lean.errors import BadInput

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

MILLION = 1_000_000
HOW_TO_PRICE = (
    "dollars for a million tokens with --price IN,OUT[,CACHE_READ[,CACHE_WRITE[,CACHE_WRITE_LONG]]],"
    " or with `price` in the settings"
)
STAND_IN = Price(input=15, output=75)
"""A dear model's rates, for an unlisted one whose provider states what each call cost."""


@dataclass(frozen=True)
class Tariff:
    given: Price | None
    listed: "ModelInfo | None"
    is_guess: bool = False

    @property
    def context_tokens(self) -> int | None:
        return self.listed.context_window if self.listed else None

    def rates(self, input_tokens: int, when: datetime) -> dict[str, float]:
        """Dollars for a million tokens, by the fields of `Usage`."""
        price = self.given or (_published(self.listed, input_tokens, when) if self.listed else Price(input=0, output=0))
        cache = price.model_dump(exclude={"input", "output"})
        cache_rates = {kind: price.input if rate is None else rate for kind, rate in cache.items()}
        if price.cache_write_long is None:
            cache_rates["cache_write_long"] = cache_rates["cache_write"]
        return {"uncached": price.input, **cache_rates, "output": price.output}


def dollars(usage: Usage, rates: dict[str, float]) -> float:
    return float(sum(getattr(usage, kind) * Decimal(str(rate)) for kind, rate in rates.items()) / MILLION)


def find_tariff(choice: ModelChoice, endpoint: Endpoint) -> Tariff:
    if choice.price and not all(0 <= rate < math.inf for rate in choice.price.model_dump(exclude_none=True).values()):
        raise BadInput(f"A price must be a number, zero or more. Give {HOW_TO_PRICE}.")
    if endpoint.is_loopback and endpoint.provider.url is None:
        return Tariff(choice.price, None)
    seller = _seller(endpoint)
    listed = seller.find_model(endpoint.model.lower()) if seller else None
    if endpoint.states_cost and not (listed or choice.price):
        return Tariff(STAND_IN, None, is_guess=True)
    if listed or choice.price or endpoint.is_loopback:
        return Tariff(choice.price, listed)
    near = get_close_matches(endpoint.model, [model.id for model in seller.models], n=1) if seller else []
    raise BadInput(
        f"No price is known for {choice.name}, so no budget could be kept. Give {HOW_TO_PRICE}."
        + "".join(f" The nearest name with a price is {endpoint.provider.name}:{name}." for name in near)
    )


def _seller(endpoint: Endpoint) -> "Provider | None":
    # The bundled table takes a while to load, and local servers do without it. It is never updated over the network.
    from genai_prices.data_snapshot import get_snapshot

    try:
        if endpoint.provider.url is None:
            return get_snapshot().find_provider(None, None, endpoint.url)
        return get_snapshot().find_provider(None, endpoint.provider.name, None)
    except LookupError:
        return None


def _published(model: "ModelInfo", input_tokens: int, when: datetime) -> Price:
    from genai_prices.types import calc_unit_price

    card = model.get_prices(when)

    def rate(key: str) -> float | None:
        price = getattr(card, key)
        return None if price is None else float(calc_unit_price(price, 1, input_tokens, 1))

    uncached, write = rate("input_mtok") or 0, rate("cache_write_mtok")
    return Price(
        input=uncached,
        output=rate("output_mtok") or 0,
        cache_read=rate("cache_read_mtok"),
        cache_write=write,
        # The table lacks OpenAI's 12-hour writes. Like Anthropic's long ones, they cost twice the input.
        cache_write_long=rate("cache_write_1h_mtok") or (2 * uncached if write else None),
    )
