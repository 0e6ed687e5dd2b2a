"""What can be taken out of a run: its transcript as Markdown, and a word on the code in its file."""

import asyncio
import re
from collections.abc import Iterator

from coprover.agent.client.narration import narrate
from coprover.agent.journal import events
from coprover.agent.journal.reader import read_events
from coprover.agent.journal.state import RunState
from coprover.agent.run.folder import RunFolder
from coprover.agent.workspace.sandbox import open_sandboxed
from coprover.lean.errors import CoproverError
from coprover.lean.process.process import LeanFailure
from coprover.lean.validator.reading import find_code
from coprover.lean.validator.records import Code


def code_remarks(state: RunState) -> list[str]:
    """One for each piece of the model's code in the proof, or else in the working file."""
    text, authorship = state.accepted_text or state.file.text, state.file.authorship
    if state.accepted_text is not None and state.cycle.judged and state.cycle.judged.is_patch:
        code = state.cycle.judged.verdict.code
    else:
        try:
            code = () if text == authorship.own else asyncio.run(_find_code(state, text))
        except (CoproverError, LeanFailure) as failure:
            return [f"Read this file before you build it. It could not be searched for code of the model's: {failure}"]
    return [f"This runs with your rights when the file is built. {piece.listing}" for piece in code]


async def _find_code(state: RunState, text: str) -> tuple[Code, ...]:
    lean = await open_sandboxed(state.start.file, state.settings)
    return (await find_code(lean, state.file.authorship.own, text, state.settings.check_timeout))[1]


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
    """The text in a fence longer than any within, so that nothing in it is read as Markdown or HTML."""
    if text:
        fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall(r"`+", text))])
        yield f"**{title}**\n\n{fence}{language}\n{text.rstrip()}\n{fence}"
