"""A model behind an HTTP API: one policy for retries, and a charge for every request that is billed."""

import asyncio
import random
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator
from contextlib import aclosing
from datetime import UTC, datetime
from typing import Any, Protocol

import stamina
from pydantic_core import to_json

from coprover.agent.conversation import Charge, Conversation, Reply
from coprover.agent.models.base import Listener, ModelChoice, NeedsPerson
from coprover.agent.models.draft import Draft
from coprover.agent.models.faults import Broken, Declined, Fault, Stalled
from coprover.agent.models.history import History, estimated_tokens
from coprover.agent.models.prices import dollars, find_tariff
from coprover.agent.models.providers import Endpoint, without_keys

FIRST_WAIT = 0.5
LONGEST_WAIT = 60
STALL_SECONDS = 600
LOCAL_STALL_SECONDS = 3600
USAGE_SECONDS = 10
"""How long to wait for the usage figures once a reply has ended."""
TRIES_OF_A_NEW_ADDRESS = 6

# The listener reports retries; stamina would also log them.
stamina.instrumentation.set_on_retry_hooks([])

_proven_urls: set[str] = set()
"""Addresses that have spoken their API. A failure there is an outage; elsewhere it may be a typing mistake."""


class Wire(Protocol):
    def events(self, body: bytes) -> AsyncGenerator[Any]:
        """Posts the body as it is. The SDKs' typed methods would walk and copy the whole conversation each turn."""

    async def close(self) -> None: ...


class _Wait(Exception):
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class RemoteModel(ABC):
    def __init__(self, choice: ModelChoice, endpoint: Endpoint, wire: Wire) -> None:
        self.choice = choice
        self.endpoint = endpoint
        self._wire = wire
        self._tariff = find_tariff(choice, endpoint)
        self.context_tokens = choice.context_tokens or self._tariff.context_tokens
        self._patience = choice.stall_seconds or (LOCAL_STALL_SECONDS if endpoint.is_loopback else STALL_SECONDS)
        self._disownings = 0
        self.extras: set[str] = set()
        """Fields that nobody asked for, each by the word that an objection to it would hold. It is then left out."""

    @abstractmethod
    def body(self, history: History) -> dict[str, Any]: ...

    @abstractmethod
    def draft(self, history: History, listener: Listener) -> Draft: ...

    def adapt(self, objection: Declined) -> bool:
        """Changes later requests to meet the objection, if that can be done."""
        unwanted = {extra for extra in self.extras if extra in objection.said and objection.status in (400, 422)}
        self.extras -= unwanted
        return bool(unwanted)

    def request(self, conversation: Conversation) -> dict[str, Any]:
        return self.body(self._history(conversation))

    async def reply(self, conversation: Conversation, listener: Listener) -> tuple[Reply, Charge]:
        async for attempt in stamina.retry_context(
            on=lambda error: error.seconds if isinstance(error, _Wait) else False,
            attempts=None,
            timeout=None,
            wait_initial=FIRST_WAIT,
            wait_max=LONGEST_WAIT,
        ):
            history = self._history(conversation)
            with attempt:
                try:
                    return await self._ask(history, listener)
                except Fault as fault:
                    # Jitter keeps the runs of a batch from coming back together.
                    wait = self._recover(fault, history, attempt.num, attempt.next_wait * random.uniform(1, 1.25))
                    listener.retrying(attempt.num, wait, without_keys(f"{self.endpoint.host}: {fault}"))
                    raise _Wait(wait) from None
        raise AssertionError("the attempts have no end")

    async def close(self) -> None:
        await self._wire.close()

    def _history(self, conversation: Conversation) -> History:
        return History(f"{self.choice.name} {self._disownings}", conversation)

    def _recover(self, fault: Fault, history: History, attempt: int, backoff: float) -> float:
        """The seconds to wait before the next attempt. Raises if there should be none."""
        endpoint = self.endpoint
        if isinstance(fault, Declined):
            if fault.rejects_thinking and history.has_own_replies:
                # Thinking that was signed for another account or gateway: go on with the text and calls alone.
                self._disownings += 1
                return 0.0
            if self.adapt(fault):
                return 0.0
            if final := fault.final(endpoint):
                raise final from None
            _proven_urls.add(endpoint.url)
            return max(backoff, fault.retry_after)
        if isinstance(fault, Stalled):
            # A model that thinks in silence for longer must not be paid and cut short for ever.
            self._patience *= 2
        proven = not endpoint.is_custom or endpoint.url in _proven_urls or history.has_replies
        if not proven and attempt >= TRIES_OF_A_NEW_ADDRESS:
            raise NeedsPerson(
                without_keys(f"No model answers at {endpoint.url} ({fault}).")
                + " Start the server or correct the address, then resume."
            ) from None
        return backoff

    async def _ask(self, history: History, listener: Listener) -> tuple[Reply, Charge]:
        body = to_json(self.body(history), inf_nan_mode="null")
        draft = self.draft(history, listener)
        sent = datetime.now(UTC)
        try:
            reply, native = await self._read(body, draft)
        except BaseException as error:
            if _is_billed(error, draft):
                listener.wasted(self._charge(history, draft, sent))
            raise
        _proven_urls.add(self.endpoint.url)
        charge = self._charge(history, draft, sent)
        return history.stored(reply, native, charge.usage), charge

    async def _read(self, body: bytes, draft: Draft) -> tuple[Reply, Any]:
        try:
            await self._stream(body, draft)
        except Fault:
            # A reply that has ended is paid for and whole, whatever then happens to the connection.
            if draft.ending is None:
                raise
        if draft.ending is None:
            raise Broken("the reply stopped before its end" if draft.started else "the answer was not an event stream")
        return draft.finish()

    async def _stream(self, body: bytes, draft: Draft) -> None:
        clock = asyncio.get_running_loop().time
        try:
            async with asyncio.timeout(self._patience) as silence, aclosing(self._wire.events(body)) as events:
                async for event in events:
                    draft.started = True
                    draft.feed(event)
                    silence.reschedule(clock() + (self._patience if draft.ending is None else USAGE_SECONDS))
        except TimeoutError:
            raise Stalled(f"nothing came for {self._patience:g} seconds") from None
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise Broken(f"the reply was garbled ({type(error).__name__})") from None

    def _charge(self, history: History, draft: Draft, sent: datetime) -> Charge:
        usage = draft.usage()
        if not usage.input:
            usage = history.estimated_input().model_copy(update={"output": usage.output, "reasoning": usage.reasoning})
        if draft.ending is None or (draft.heard and not usage.output):
            output = max(usage.output, estimated_tokens("".join(draft.heard)))
            usage = usage.model_copy(update={"output": output, "estimated": True})
        rates = self._tariff.rates(usage.input, sent)
        billed = draft.billed()
        usd = dollars(usage, rates) if billed is None else billed
        return Charge(model=self.choice.name, usage=usage, usd=usd, rates=rates, reported=draft.reported)


def _is_billed(error: BaseException, draft: Draft) -> bool:
    if draft.heard or draft.usage().input:
        return True
    if isinstance(error, Declined):
        return False
    # The server may be at work on a request that is abandoned before its first word.
    return draft.started or isinstance(error, Stalled | asyncio.CancelledError)
