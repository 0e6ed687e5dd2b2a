"""The charge for a request: what the provider reports, and an estimate that errs high for the rest."""

import time
from datetime import datetime

from coprover.agent.models.base import ModelChoice
from coprover.agent.models.conversation import Charge, Reply, Usage
from coprover.agent.models.draft import PartialReply
from coprover.agent.models.history import History, estimated_tokens
from coprover.agent.models.prices import Tariff, dollars

TOKENS_A_SECOND = 50
"""How fast a reply with no count is taken to have been written, since most thinking is never streamed."""
MOST_UNSEEN_TOKENS = 64_000


class Meter:
    def __init__(self, choice: ModelChoice, tariff: Tariff) -> None:
        self._choice = choice
        self._tariff = tariff
        self._scale = 1.0
        """What turns guessed rates into the cost that the provider last stated."""

    def charge(self, history: History, draft: PartialReply, sent: datetime, reply: Reply | None = None) -> Charge:
        usage, billed = self._usage(history, draft, reply), draft.billed()
        rates = self._tariff.rates(usage.input, sent)
        if self._tariff.is_guess:
            if billed is not None:
                self._scale = billed / dollars(usage, rates)
            rates = {kind: rate * self._scale for kind, rate in rates.items()}
        usd = dollars(usage, rates) if billed is None else billed
        return Charge(model=self._choice.name, usage=usage, usd=usd, rates=rates, reported=draft.reported)

    def _usage(self, history: History, draft: PartialReply, reply: Reply | None) -> Usage:
        usage, said = draft.usage(), "".join(draft.heard)
        if not usage.input:
            usage = history.estimated_input().model_copy(update={"output": usage.output, "reasoning": usage.reasoning})
        if reply and not said:
            said = "".join([reply.thinking, reply.text, *(call.arguments for call in reply.calls)])
        if draft.ending is None or (said and not usage.output):
            seconds = time.monotonic() - draft.started_at if draft.started_at else 0
            unseen = min(int(seconds * TOKENS_A_SECOND), self._choice.max_output_tokens or MOST_UNSEEN_TOKENS)
            output = max(usage.output, estimated_tokens(said), unseen)
            usage = usage.model_copy(update={"output": output, "estimated": True})
        return usage
