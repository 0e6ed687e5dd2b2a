"""A run's transcript as Markdown."""

import re
from collections.abc import Iterator

from coprover.agent.journal import events
from coprover.agent.journal.reader import read_events
from coprover.agent.narration import narrate
from coprover.agent.runs import RunFolder


def transcript(run: RunFolder) -> Iterator[str]:
    """Block by block, so that a run of days needs no more memory than a short one."""
    yield f"# Run {run.id}"
    for _, _, event in read_events(run.journal):
        match event:
            case events.RunStarted():
                yield from _quoted("The challenge", event.challenge.text, "lean")
            case events.IterationStarted():
                yield f"## Iteration {event.number}"
                if event.preamble:
                    yield from _quoted("System prompt", event.preamble.system)
                    yield from _quoted("Opening message", event.preamble.challenge)
                yield from _quoted("Progress so far", event.progress)
            case events.Said():
                yield from _quoted(f"From the {event.message.source}", event.message.text)
            case events.Replied():
                yield from _quoted("Thinking", event.reply.thinking)
                yield from _quoted("Model", event.reply.text)
                for call in event.reply.calls:
                    yield from _quoted("Call", f"{call.name} {call.arguments}")
            case events.ToolFinished():
                yield from _quoted("Result", event.result.text)
            case events.Judged():
                yield from _quoted(f"Verdict: {event.verdict.outcome}", event.verdict.reason)
            case events.Reflected():
                yield from _quoted(f"Reflection, by the {event.author}", event.text)
            case events.Reviewed():
                yield from _quoted("Review", event.text)
            case _:
                yield from _quoted("Event", narrate(event) or "")


def _quoted(title: str, text: str, language: str = "text") -> Iterator[str]:
    """In a fence longer than any within, so that nothing in the text is read as Markdown or HTML."""
    if text:
        fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall(r"`+", text))])
        yield f"**{title}**\n\n{fence}{language}\n{text.rstrip()}\n{fence}"
