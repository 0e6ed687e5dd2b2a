"""One turn of a run, rebuilt from the journal: what was sent, what came back, and what the cache kept."""

import asyncio
import json
from dataclasses import dataclass

from coprover.agent.journal import events, history
from coprover.agent.journal.state import RunState
from coprover.agent.models.base import ModelChoice
from coprover.agent.models.conversation import Conversation, Reply
from coprover.agent.run.folder import RunFolder
from coprover.agent.text.amounts import duration
from coprover.lean.errors import BadInput

Place = tuple[int, int]
"""An iteration and a turn."""

_LIFETIME_SECONDS = {"5m": 300, "1h": 3600}
# Providers cache whole blocks of tokens, so the last few of a request are not read back.
_UNCACHED_TAIL_TOKENS = 1024


@dataclass(frozen=True)
class Turn:
    place: Place
    choice: ModelChoice
    conversation: Conversation
    replied: events.Replied


def load_turn(run: RunFolder, state: RunState, place: Place) -> Turn:
    offset = history.offset_before(run.journal, state, *place)
    before, replied = run.load(offset), history.event_at(run.journal, offset)
    assert isinstance(replied, events.Replied)
    return Turn(place, before.active.prover(), before.conversation(), replied)


def request_body(turn: Turn) -> tuple[str, str | None]:
    """The request as indented JSON, and why it is not in the provider's own form, if it is not."""
    from coprover.agent.models.catalog import open_model

    try:
        model = open_model(turn.choice)
    except BadInput as error:
        conversation = turn.conversation
        body = {
            "system": conversation.system,
            "tools": [tool.model_dump() for tool in conversation.tools],
            "messages": [message.model_dump(mode="json") for message in conversation.messages],
        }
        return as_json(body), str(error)
    body = model.request(turn.conversation)
    asyncio.run(model.close())
    return as_json(body), None


def as_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def cache_story(turn: Turn, previous: Turn | None) -> str:
    """Where this request stops being the one before, and whether the provider's figures agree."""
    if not turn.replied.charge.usage.input:
        return "No tokens were counted, so there is nothing to cache."
    if previous is None:
        return "This is the run's first request."
    if turn.choice.name != previous.choice.name:
        return f"The prefix broke at its start: the model changed from {previous.choice.name}."
    for (name, part), (_, earlier) in zip(_parts(turn.conversation), _parts(previous.conversation), strict=False):
        if part != earlier:
            return f"The prefix broke at {name}. All before that is as in the previous request."
    if len(turn.conversation.messages) < len(previous.conversation.messages):
        return "A new iteration: the prefix is the same up to the end of the challenge."
    read, sent = turn.replied.charge.usage.cache_read, previous.replied.charge.usage.input
    if read + _UNCACHED_TAIL_TOKENS >= sent:
        return f"The prefix held: this request extends the previous one, of {sent:,} tokens."
    gap = turn.replied.at - turn.replied.seconds - previous.replied.at
    if turn.choice.effort != previous.choice.effort:
        cause = "The effort changed."
    elif gap > _LIFETIME_SECONDS[turn.choice.cache_lifetime]:
        cause = f"It came {duration(gap)} later, so the cache had expired."
    else:
        cause = "The provider dropped the rest, or does not cache."
    return f"This request extends the previous one, but only {read:,} of its {sent:,} tokens were read back. {cause}"


def _parts(conversation: Conversation) -> list[tuple[str, object]]:
    parts: list[tuple[str, object]] = [("the tools", tuple(conversation.tools))]
    parts.append(("the system prompt", conversation.system))
    for number, message in enumerate(conversation.messages, 1):
        opening = "the challenge" if number == 1 else "the new iteration's opening"
        parts.append((f"message {number}, {'a reply' if isinstance(message, Reply) else opening}", message))
    return parts
