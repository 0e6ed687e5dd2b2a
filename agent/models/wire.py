"""The HTTP client under both SDKs: what leaves the machine, and what comes back."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, Protocol

import httpx2

from coprover.agent.models.faults import Broken, Fault, Unreachable
from coprover.agent.models.providers import OTHER_KEY, Endpoint
from coprover.lean.errors import EnvironmentFault

# Silence during a reply is timed by its events, as keep-alive bytes would hide a stall.
TIMEOUT = httpx2.Timeout(None, connect=20)
NO_KEY = "none"
"""The SDKs insist on a key, and look in the environment if they are given none."""
NOT_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)
END_MARKER = b"[DONE]"


@dataclass(frozen=True)
class Unstreamed:
    """An answer that held no event."""

    body: str


class EndMarker:
    """The server said that its stream is complete."""


class Stream(Protocol):
    response: httpx2.Response

    def __aiter__(self) -> AsyncIterator[Any]: ...


def http_client(endpoint: Endpoint, api_headers: dict[str, str]) -> httpx2.AsyncClient:
    """Follows no redirect, and reaches this machine through no proxy."""

    async def own_headers_only(request: httpx2.Request) -> None:
        # An SDK adds its vendor's organisation, project and custom headers from the environment.
        request.headers = httpx2.Headers(
            {
                "Host": endpoint.host,
                "User-Agent": "coprover",
                "Content-Type": "application/json",
                "Content-Length": str(len(request.content)),
                **({"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}),
                **api_headers,
            }
        )

    is_sdk_vendor = endpoint.provider.url_variable is not None and endpoint.key_variable != OTHER_KEY
    try:
        return httpx2.AsyncClient(
            follow_redirects=False,
            trust_env=not endpoint.is_loopback,
            timeout=TIMEOUT,
            event_hooks={"request": [] if is_sdk_vendor else [own_headers_only]},
        )
    except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
        # The error is not quoted: a proxy's address may hold a password.
        raise EnvironmentFault(
            f"The network settings are unusable ({type(error).__name__}). HTTPS_PROXY and ALL_PROXY must name an"
            " HTTP proxy, and SSL_CERT_FILE a file of certificates."
        ) from None


async def read_events(stream: Stream) -> AsyncGenerator[Any]:
    """An SDK's events, then what it passes over in silence: a body without any, or the end marker."""
    response, seen, any_event = stream.response, bytearray(), False

    async def watched() -> AsyncGenerator[bytes]:
        async for chunk in response.aiter_bytes():
            if any_event:
                del seen[: -2 * len(END_MARKER)]
            seen.extend(chunk)
            yield chunk

    async with aclosing(response), aclosing(watched()) as chunks:
        stream.response = httpx2.Response(200, content=chunks, request=response.request)
        async for event in stream:
            any_event = True
            yield event
    if not any_event:
        yield Unstreamed(seen.decode("utf-8-sig", "replace").strip())
    elif seen.rstrip().endswith(END_MARKER):
        yield EndMarker()


def failed_connection(error: Exception) -> Fault:
    cause: BaseException = error
    while cause.__cause__ and str(cause.__cause__):
        cause = cause.__cause__
    return (Unreachable if isinstance(error.__cause__, NOT_SENT) else Broken)(f"the connection failed: {cause}")
