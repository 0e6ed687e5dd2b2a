"""Requests through OpenAI's SDK, for the Responses API and for Chat Completions servers."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

import openai

from coprover.agent.models.faults import Declined
from coprover.agent.models.providers import Endpoint
from coprover.agent.models.wire import NO_KEY, TIMEOUT, failed_connection, http_client, read_events


class OpenAIWire:
    def __init__(self, endpoint: Endpoint, path: str) -> None:
        self._path = path
        self._client = openai.AsyncOpenAI(
            api_key=endpoint.key or NO_KEY,
            base_url=endpoint.url,
            max_retries=0,
            timeout=TIMEOUT,
            http_client=http_client(endpoint, {}),
        )

    async def events(self, body: bytes) -> AsyncGenerator[Any]:
        try:
            stream = await self._client.post(
                self._path, content=body, cast_to=object, stream=True, stream_cls=openai.AsyncStream[object]
            )
            async with aclosing(read_events(stream)) as events:
                async for event in events:
                    yield event
        except openai.APIConnectionError as error:
            raise failed_connection(error) from None
        except openai.APIStatusError as error:
            raise Declined(error.body, error.status_code, error.response.headers) from None
        except openai.APIError as error:
            raise Declined(error.body) from None

    async def close(self) -> None:
        await self._client.close()
