"""The conversation of the present iteration."""

from coprover.agent.journal import events
from coprover.agent.journal.folds.base import Folded
from coprover.agent.models.conversation import Message, Reply, Text, ToolCall


class Dialogue(Folded):
    turn: int = 0
    preamble: events.Preamble | None = None
    messages: list[Message] = []
    pending_calls: list[ToolCall] = []
    call_has_edited: bool = False
    call_has_submitted: bool = False
    """These two are of the first pending call, which is made again if the engine dies before its result."""
    calls_on_this_text: dict[str, int] = {}
    silent_replies: int = 0
    context_used: int = 0
    context_tokens: int | None = None

    @property
    def last_reply(self) -> Reply | None:
        return next((message for message in reversed(self.messages) if isinstance(message, Reply)), None)

    def times_made(self, call: ToolCall) -> int:
        """How often this very call has been answered since the file last changed."""
        return self.calls_on_this_text.get(f"{call.name} {call.arguments}", 0)

    def apply(self, event: events.Event) -> None:
        match event:
            case events.IterationStarted():
                self.preamble = event.preamble or self.preamble
                self.messages = [Text(text=event.progress)] if event.progress else []
                self.pending_calls, self.calls_on_this_text = [], {}
                self.turn = self.silent_replies = self.context_used = 0
            case events.Said():
                self.messages.append(event.message)
            case events.Replied():
                self.messages.append(event.reply)
                self.turn += 1
                self.pending_calls, self.call_has_edited = list(event.reply.calls), False
                silent = not event.reply.calls and event.reply.stop != "exhausted"
                self.silent_replies = self.silent_replies + 1 if silent else 0
                self.context_used = event.charge.usage.input + event.charge.usage.output
                self.context_tokens = event.context_tokens
            case events.Edited():
                self.calls_on_this_text = {}
                self.call_has_edited |= event.author == "agent"
            case events.Submitted(by="model"):
                self.call_has_submitted = bool(self.pending_calls)
            case events.ToolFinished():
                self.messages.append(event.result)
                call, self.call_has_edited, self.call_has_submitted = self.pending_calls.pop(0), False, False
                self.calls_on_this_text[f"{call.name} {call.arguments}"] = self.times_made(call) + 1
            case events.Judged(last_look=False):
                self.pending_calls, self.call_has_submitted = [], False
