"""Asking LeanExplore, LeanSearch and Loogle. They follow the newest Mathlib, so their hits are only suggestions."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import httpx2
from pydantic import TypeAdapter

from coprover.lean.record import Record
from coprover.lean.search.records import OnlineSearch

SECONDS = 8.0
"""For a whole request, including the wait for its turn."""
REST_SECONDS = 60.0
"""How long a service is left alone after a failure, unless it asks for longer."""
INTERVALS = {"LeanExplore": 2.0, "LeanSearch": 1.0, "Loogle": 1.0}
ASKED = 20
MAX_CACHED = 500
MAX_REPLY_BYTES = 8 << 20
PACKAGES = "Mathlib,Batteries,Init,Std,Lean"
"""LeanExplore also holds collections of open problems and their solutions."""


class Suggestion(Record):
    name: str
    module: str | None = None


class ServiceAnswer(Record):
    suggestions: tuple[Suggestion, ...] = ()
    notices: tuple[str, ...] = ()


_SUGGESTIONS = TypeAdapter(tuple[Suggestion, ...])


@dataclass
class Service:
    name: str
    url: str
    request: Callable[[str], dict[str, Any]]
    read: Callable[[Any], Any]
    """From the reply to a list of `name` and `module`, or to the service's objection to the query."""
    _cache: dict[str, ServiceAnswer] = field(default_factory=dict)
    _next_turn: float = 0.0
    _outage: tuple[float, str] = (0.0, "")

    async def ask(self, client: httpx2.AsyncClient, query: str) -> ServiceAnswer:
        if query in self._cache:
            return self._cache[query]
        now = time.monotonic()
        until, cause = self._outage
        if now < until:
            return self._unavailable(cause)
        turn = max(now, self._next_turn)
        if turn - now > SECONDS / 2:
            return self._unavailable("too many queries at once")
        self._next_turn = turn + INTERVALS[self.name]
        rest = REST_SECONDS
        try:
            async with asyncio.timeout(SECONDS):
                await asyncio.sleep(turn - now)
                answer = await self._fetch(client, query)
        except httpx2.HTTPStatusError as error:
            cause, asked = f"HTTP {error.response.status_code}", error.response.headers.get("Retry-After", "")
            rest = max(rest, int(asked[:9])) if asked.isdecimal() else rest
        except (TimeoutError, httpx2.TimeoutException):
            cause = "no reply in time"
        except (httpx2.HTTPError, httpx2.InvalidURL):
            cause = "no connection"
        except (ValueError, LookupError, TypeError):
            cause = "a reply in an unknown form"
        else:
            if len(self._cache) >= MAX_CACHED:
                del self._cache[next(iter(self._cache))]
            self._cache[query] = answer
            return answer
        self._outage = (time.monotonic() + rest, cause)
        return self._unavailable(cause)

    async def _fetch(self, client: httpx2.AsyncClient, query: str) -> ServiceAnswer:
        body = bytearray()
        async with client.stream(url=self.url, **self.request(query)) as response:
            response.raise_for_status()
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise ValueError("The reply is too long.")
        found = self.read(TypeAdapter(Any).validate_json(body))
        if isinstance(found, str):
            return ServiceAnswer(notices=(f"{self.name} did not accept the query: {found[:200]}",))
        return ServiceAnswer(suggestions=_SUGGESTIONS.validate_python(found)[: 2 * ASKED])

    def _unavailable(self, cause: str) -> ServiceAnswer:
        return ServiceAnswer(notices=(f"{self.name} is unavailable ({cause}), so local search answered in its place.",))


def _read_leansearch(reply: Any) -> list[dict[str, str]]:
    results = [hit["result"] for hit in reply[0]]
    return [{"name": ".".join(map(str, r["name"])), "module": ".".join(map(str, r["module_name"]))} for r in results]


class Online:
    def __init__(self, endpoints: OnlineSearch) -> None:
        self._client = httpx2.AsyncClient(headers={"User-Agent": f"coprover/{version('coprover')}"}, timeout=SECONDS)
        self._ranked = [
            Service(
                "LeanExplore",
                endpoints.leanexplore or "",
                lambda query: {"method": "GET", "params": {"q": query, "limit": ASKED, "packages": PACKAGES}},
                lambda reply: reply["results"],
            ),
            Service(
                "LeanSearch",
                endpoints.leansearch or "",
                lambda query: {"method": "POST", "json": {"query": [query], "num_results": ASKED}},
                _read_leansearch,
            ),
        ]
        self._loogle = Service(
            "Loogle",
            endpoints.loogle or "",
            lambda query: {"method": "GET", "params": {"q": query}},
            lambda reply: str(reply["error"]) if "error" in reply else reply["hits"],
        )

    async def ask(self, query: str, *, loogle: bool) -> list[ServiceAnswer]:
        services = [self._loogle] if loogle else self._ranked
        return await asyncio.gather(*(service.ask(self._client, query) for service in services if service.url))

    async def close(self) -> None:
        await self._client.aclose()
