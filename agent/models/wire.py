"""The HTTP client under both SDKs, which decides what leaves the machine."""

import httpx2

from coprover.agent.models.faults import Broken
from coprover.agent.models.providers import Endpoint
from coprover.lean.errors import EnvironmentFault

# Silence during a reply is timed by its events, as keep-alive bytes would hide a stall.
TIMEOUT = httpx2.Timeout(None, connect=20)
NO_KEY = "none"
"""The SDKs insist on a key, and look in the environment if they are given none."""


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

    provider = endpoint.provider
    is_sdk_vendor = provider.url_variable is not None and endpoint.key_variable == provider.key_variable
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


def broken_connection(error: Exception) -> Broken:
    cause: BaseException = error
    while cause.__cause__ and str(cause.__cause__):
        cause = cause.__cause__
    return Broken(f"the connection failed: {cause}")
