"""What the server does with one request. Steps add up: `think("Hm.") + say("So:") + call("lean_goal", line=3)`."""

import json
import threading
from dataclasses import dataclass, field, replace
from typing import Any


class Gate(threading.Event):
    """Holds a reply back until `release()`."""

    release = threading.Event.set


@dataclass(frozen=True)
class Failure:
    status: int
    message: str
    code: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    body: Any = None


@dataclass(frozen=True)
class Step:
    text: str = ""
    thinking: str = ""
    calls: tuple[tuple[str, str], ...] = ()
    ending: str | None = "end"
    """`end`, `cut_off`, `refusal`, the provider's own word, or None for a server that gives no reason."""
    failure: Failure | None = None
    """An error in place of the reply; in the middle of the stream, if the step also says something."""
    breaks: str | None = None
    streams: bool = True
    delay: float = 0
    pace: float = 0
    gate: Gate | None = None
    gate_midway: bool = False
    tokens: dict[str, int] | None = None
    reports_usage: bool = True
    raw_events: tuple[Any, ...] | None = None

    def __add__(self, other):
        return replace(
            other,
            text=self.text + other.text,
            thinking=self.thinking + other.thinking,
            calls=self.calls + other.calls,
        )

    def after(self, seconds):
        return replace(self, delay=seconds)

    def slowly(self, seconds):
        """Streams a few characters at a time, with this pause between them."""
        return replace(self, pace=seconds)

    def held(self, gate, *, midway=False):
        """Waits for the gate before the first byte, or just before the events that end the reply."""
        return replace(self, gate=gate, gate_midway=midway)

    def broken(self, *, cleanly=False):
        """Stops before the events that end the reply: with a dropped connection, or as if nothing were wrong."""
        return replace(self, breaks="cleanly" if cleanly else "dropped")

    def unstreamed(self):
        """Answers with one JSON body, as if no stream had been asked for."""
        return replace(self, streams=False)

    def cut_off(self):
        """Ends at the output limit, halfway through the last call if there is one."""
        halves = tuple((name, arguments[: len(arguments) // 2]) for name, arguments in self.calls[-1:])
        return replace(self, ending="cut_off", calls=self.calls[:-1] + halves)

    def ending_with(self, reason):
        return replace(self, ending=reason)

    def using(self, **tokens):
        """Reports these counts, named as in `Usage`, in place of the modelled ones. The others are zero."""
        return replace(self, tokens=tokens)

    def without_usage(self):
        return replace(self, reports_usage=False)

    def pieces(self, text):
        """Even a quick reply comes in two pieces, so that they have to be joined."""
        size = 8 if self.pace else len(text) // 2 + 1
        return [text[start : start + size] for start in range(0, len(text), size)]


def say(text):
    return Step(text=text)


def think(text):
    return Step(thinking=text)


def call(tool, /, **arguments):
    return raw_call(tool, json.dumps(arguments, ensure_ascii=False))


def raw_call(tool, arguments):
    """A call whose arguments are this text, be it JSON or not."""
    return Step(calls=((tool, arguments),))


def refuse():
    return Step(ending="refusal")


def hang_up():
    """Takes the request, and closes the connection without a byte."""
    return Step(breaks="at once")


def fail(status, message="Something went wrong.", *, code=None, retry_after=None, headers=None, body=None):
    """An error in the provider's own shape, unless a whole body is given."""
    headers = (headers or {}) | ({} if retry_after is None else {"Retry-After": str(retry_after)})
    return Step(failure=Failure(status, message, code, headers, body))


def events(*raw):
    """Exactly these events, each a JSON value or the text of its data line."""
    return Step(raw_events=raw)
