"""A model behind an HTTP API: one policy for retries, and a charge for every request that is billed."""

import asyncio
import random
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from datetime import UTC, datetime
from typing import Any, Protocol

import stamina
from pydantic_core import to_json

from coprover.agent.models.base import Listener, ModelChoice, Refused, RequestFailed
from coprover.agent.models.conversation import Charge, Conversation, Reply
from coprover.agent.models.draft import PartialReply
from coprover.agent.models.faults import Broken, Declined, Fault, Stalled, WebPage
from coprover.agent.models.history import History
from coprover.agent.models.meter import Meter
from coprover.agent.models.prices import find_tariff
from coprover.agent.models.providers import Endpoint, without_keys
from coprover.agent.models.retries import Retries
from coprover.agent.models.written_calls import with_written_calls

FIRST_WAIT = 0.5
LONGEST_WAIT = 60
STALL_SECONDS = 600
LOCAL_STALL_SECONDS = 3600
USAGE_SECONDS = 10
"""How long to wait for the usage figures once a reply has ended."""
LOWEST_EFFORTS = ("none", "between_tools", "minimal", "low", "medium", "high", None)
"""Tried in turn for the effort `none`. A model that takes none of them does not think."""
RARE_EFFORTS = ("between_tools", "minimal")
"""Tried only where the server offers them."""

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
        tariff = find_tariff(choice, endpoint)
        self._meter = Meter(choice, tariff)
        self.context_tokens = choice.context_tokens or tariff.context_tokens
        self._patience = choice.stall_seconds or (LOCAL_STALL_SECONDS if endpoint.is_loopback else STALL_SECONDS)
        self._disownings = 0
        self._has_replied = False
        self.effort: str | None = choice.effort
        self.extras: set[str] = set()
        """Fields that nobody asked for, each by the word that an objection to it would hold. It is then left out."""

    @abstractmethod
    def body(self, history: History) -> dict[str, Any]: ...

    @abstractmethod
    def draft(self, history: History, listener: Listener) -> PartialReply: ...

    def adapt(self, objection: Declined) -> bool:
        """Changes later requests to meet the objection, if that can be done."""
        unwanted = {
            extra for extra in self.extras if extra in objection.said.lower() and objection.status in (400, 422)
        }
        self.extras -= unwanted
        return bool(unwanted)

    def request(self, conversation: Conversation) -> dict[str, Any]:
        return self.body(self._history(conversation))

    async def reply(self, conversation: Conversation, listener: Listener) -> tuple[Reply, Charge]:
        retries = Retries(self.endpoint, self._history(conversation))
        async for attempt in stamina.retry_context(
            on=lambda error: error.seconds if isinstance(error, _Wait) else False,
            attempts=None,
            timeout=None,
            wait_initial=FIRST_WAIT,
            wait_max=LONGEST_WAIT,
        ):
            history = self._history(conversation)
            draft = self.draft(history, listener)
            with attempt:
                try:
                    return await self._ask(history, draft, listener)
                except Fault as fault:
                    wait = 0.0
                    if not (isinstance(fault, Declined) and self._meet(fault, history)):
                        retries.count(
                            fault, billed=self._is_billed(fault, draft, history), proven=self._proven(history)
                        )
                        # Jitter keeps the runs of a batch from coming back together.
                        wait = max(attempt.next_wait * random.uniform(1, 1.25), fault.retry_after)
                    listener.retrying(attempt.num, wait, without_keys(f"{self.endpoint.host}: {fault}"))
                    raise _Wait(wait) from None
        raise AssertionError("the attempts have no end")

    async def close(self) -> None:
        await self._wire.close()

    def _history(self, conversation: Conversation) -> History:
        return History(f"{self.choice.name} {self._disownings}", conversation)

    def _proven(self, history: History) -> bool:
        return not self.endpoint.is_custom or self.endpoint.url in _proven_urls or history.has_replies

    def _meet(self, objection: Declined, history: History) -> bool:
        """Changes the request to meet the objection, and tells whether it could. Raises if waiting cannot help."""
        if objection.rejects_thinking and history.has_own_replies:
            # Thinking that was signed for another account or gateway: go on with the text and calls alone.
            self._disownings += 1
            return True
        if self.adapt(objection):
            return True
        final = objection.final(self.endpoint)
        if isinstance(final, RequestFailed) and not isinstance(final, Refused) and self._raise_effort(objection):
            return True
        if final:
            raise final from None
        _proven_urls.add(self.endpoint.url)
        return False

    def _raise_effort(self, objection: Declined) -> bool:
        """Moves on from an effort that may be too low for the model, whatever words it was rejected in."""
        if self.choice.effort != "none" or self._has_replied:
            return False
        higher = LOWEST_EFFORTS[LOWEST_EFFORTS.index(self.effort) + 1 :]
        offered = [level for level in higher if level not in RARE_EFFORTS or str(level) in objection.said]
        self.effort = offered[0] if offered else "none"
        return bool(offered)

    async def _ask(self, history: History, draft: PartialReply, listener: Listener) -> tuple[Reply, Charge]:
        body = to_json(self.body(history), inf_nan_mode="null")
        sent = datetime.now(UTC)
        try:
            with _garbage_as_broken():
                reply, native = await self._read(body, draft)
        except BaseException as error:
            if self._is_billed(error, draft, history):
                listener.wasted(self._meter.charge(history, draft, sent))
            raise
        _proven_urls.add(self.endpoint.url)
        self._has_replied = True
        charge = self._meter.charge(history, draft, sent, reply)
        if recovered := with_written_calls(reply, history.conversation):
            reply, native = recovered, None
        return history.stored(reply, native, charge.usage), charge

    async def _read(self, body: bytes, draft: PartialReply) -> tuple[Reply, Any]:
        try:
            await self._stream(body, draft)
        except Fault as fault:
            # A whole reply is paid for and kept, whatever then happens to the connection.
            if draft.ending is None and not (isinstance(fault, Broken) and draft.conclude()):
                raise
        if not draft.conclude():
            raise Broken("the reply stopped before its end")
        return draft.finish()

    async def _stream(self, body: bytes, draft: PartialReply) -> None:
        clock, patience = asyncio.get_running_loop().time, self._patience
        try:
            with _garbage_as_broken():
                async with asyncio.timeout(patience) as silence, aclosing(self._wire.events(body)) as events:
                    async for event in events:
                        draft.take(event)
                        silence.reschedule(clock() + (patience if draft.ending is None else USAGE_SECONDS))
        except TimeoutError:
            if draft.ending is None:
                # A model that thinks in silence for longer must not be paid and cut short for ever.
                self._patience *= 2
            raise Stalled(f"nothing came for {patience:g} seconds") from None

    def _is_billed(self, error: BaseException, draft: PartialReply, history: History) -> bool:
        if draft.heard or draft.usage().input:
            return True
        if isinstance(error, WebPage):
            return self._proven(history)
        # The server may be at work on a request that is abandoned before its first word.
        return isinstance(error, Broken | asyncio.CancelledError)


@contextmanager
def _garbage_as_broken() -> Iterator[None]:
    """A server may send any JSON in any place."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise Broken(f"the reply was garbled ({type(error).__name__})") from None
