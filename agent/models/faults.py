"""Why a request failed, in one form for every provider, and what can be done about it."""

import json
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from coprover.agent.models.base import ContextFull, NeedsPerson, Refused, RequestFailed
from coprover.agent.models.providers import Endpoint, without_keys

LONGEST_QUOTE = 600
LONGEST_RETRY_AFTER = 3600

# These wordings only shorten the way or sharpen the advice: a failure that none matches is a `RequestFailed`.
TOO_LONG = re.compile(
    r"context_length_exceeded|request_too_large|exceed_context_size|prompt is too long|maximum context length"
    r"|exceeds? (the )?(available |model's )?context|input token count.{0,40}exceeds|maximum model length"
    r"|request too large for|longer than the model's context",
    re.IGNORECASE,
)
NO_MONEY = re.compile(
    r"insufficient_quota|billing_error|billing_hard_limit|spend_limit|credit balance|insufficient (balance|credits)"
    r"|specified (workspace )?API usage limits|spending cap|limit: 0\b",
    re.IGNORECASE,
)
BAD_KEY = re.compile(r"authentication_error|invalid_api_key|api key (not valid|expired)|valid api key", re.IGNORECASE)
BAD_SEAL = re.compile(r"(invalid|corrupted) [`a-z_ ]{0,10}signature|encrypted.content", re.IGNORECASE)
# llama.cpp answers a request that it can never take with a 500.
BAD_TEMPLATE = re.compile(r"jinja|chat template", re.IGNORECASE)
REFUSED = re.compile(r"refusal|content_filter|invalid_prompt|_policy")
BUSY = re.compile(r"overloaded|rate.limit|slow_down|insufficient_system_resource", re.IGNORECASE)
OUTAGE_STATUSES = (409, 425, 429, 498, 499, 503, 529)
GATEWAY_STATUSES = (408, 502, 504, *range(520, 531))
# An error inside a stream comes with the status 200.
STATUS_OF_CODE = {
    "invalid_request_error": 400,
    "data_residency_mismatch": 400,
    "permission_error": 403,
    "not_found_error": 404,
    "model_not_found": 404,
    "rate_limit_exceeded": 429,
    "server_error": 500,
} | {str(status): status for status in range(400, 600)}


class Fault(Exception):
    """A request that gave no reply."""

    retry_after = 0.0


class Unreachable(Fault):
    """The request never arrived."""


class Broken(Fault):
    """The request was taken, and what came back was not a whole reply."""


class WebPage(Broken):
    """A page came in place of a reply."""


class Stalled(Broken):
    """Nothing came for too long."""


class Declined(Fault):
    """The server said why it would not answer."""

    def __init__(self, body: object, status: int = 200, headers: Mapping[str, str] | None = None) -> None:
        error = _error_object(body)
        details = error.get("details")
        codes = [error.get("code"), error.get("type"), details.get("error_code") if isinstance(details, dict) else None]
        self.codes = " ".join(code for code in codes if isinstance(code, str))
        stated = (STATUS_OF_CODE.get(str(code)) for code in codes)
        self.status = status if status != 200 else next(filter(None, stated), 500)
        self.retry_after = _retry_after(headers or {})
        self.said = _message(error)
        label = " ".join(filter(None, [f"HTTP {status}" if status != 200 else "", self.codes]))
        super().__init__(without_keys(": ".join(filter(None, [label, self.said])))[:LONGEST_QUOTE])

    @property
    def rejects_thinking(self) -> bool:
        return self.status == 400 and bool(BAD_SEAL.search(f"{self.codes} {self.said}"))

    @property
    def is_outage(self) -> bool:
        """Whether the server says that the trouble is its own, and will pass."""
        return self.status in OUTAGE_STATUSES or self.retry_after > 0 or bool(BUSY.search(f"{self.codes} {self.said}"))

    @property
    def is_from_gateway(self) -> bool:
        return self.status in GATEWAY_STATUSES

    def final(self, endpoint: Endpoint) -> ContextFull | NeedsPerson | None:
        """What to raise, if asking again cannot help."""
        everything = f"{self.codes} {self.said}"
        about_request: type[RequestFailed] | None = None
        if self.status == 402 or NO_MONEY.search(everything):
            cause, fix = "says that the account is out of credit or at its limit", "Add credit or raise the limit"
        elif self.status == 413 or TOO_LONG.search(everything):
            return ContextFull(f"The conversation is too long for {endpoint.model} ({self}).")
        elif self.status == 401 or BAD_KEY.search(everything):
            cause = "rejected the key" if endpoint.key else "wants a key"
            fix = f"Set {endpoint.key_variable} to a key for {endpoint.host}, and stop the run if it is still going"
        elif REFUSED.search(self.codes):
            cause = "refused to answer, which can happen on harmless mathematics"
            fix = "Give a hint or fork the run with another model"
            about_request = Refused
        elif BAD_TEMPLATE.search(self.said):
            cause, fix = "cannot put the conversation into its chat template", "Start it with a template for tool calls"
            about_request = RequestFailed
        elif self.status in (*OUTAGE_STATUSES, *GATEWAY_STATUSES) or (self.status >= 500 and self.status != 501):
            return None
        elif self.status < 400:
            cause, fix = "redirects elsewhere, and redirects are not followed", "Give the final address as --base-url"
        elif self.status in (404, 405):
            cause, fix = f"has no model {endpoint.model} at {endpoint.url}", "Check --model and --base-url"
        elif self.status == 403:
            cause, fix = "denied access", f"Check that the key in {endpoint.key_variable} may use {endpoint.model}"
        else:
            cause, fix = "rejected the request", f"Check that {endpoint.model} takes tools and this --effort"
            about_request = RequestFailed
        cause = f"{endpoint.host} {cause} ({self})."
        return about_request(cause, fix) if about_request else NeedsPerson(f"{cause} {fix}, then resume.")


def refusal(explanation: str | None) -> Declined:
    return Declined({"code": "refusal", "message": explanation})


def _error_object(body: object) -> dict[str, Any]:
    if isinstance(body, list) and body:  # Gemini wraps its error in a list.
        return _error_object(body[0])
    if isinstance(body, dict):
        return _error_object(body["error"]) if body.get("error") else body
    return {"message": body}


def _message(error: dict[str, Any]) -> str:
    metadata = error.get("metadata")
    upstream = metadata.get("raw") if isinstance(metadata, dict) else None  # OpenRouter passes on its provider's words.
    parts = filter(None, [error.get("message"), error.get("detail"), upstream])
    said = " ".join(part if isinstance(part, str) else json.dumps(part) for part in parts)
    unknown = {key: value for key, value in error.items() if value and key not in ("code", "type")}
    return said or (json.dumps(unknown, ensure_ascii=False) if unknown else "")


def _retry_after(headers: Mapping[str, str]) -> float:
    seconds = 0.0
    for name, unit in (("retry-after", 1), ("retry-after-ms", 0.001)):
        value = headers.get(name, "")
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
            seconds = float(value) * unit
        elif date := parsedate_tz(value):
            seconds = mktime_tz(date) - time.time()
    return min(seconds, LONGEST_RETRY_AFTER)
