"""An event in one line."""

from coprover.agent.journal import events
from coprover.agent.models.conversation import ToolCall, json_object
from coprover.agent.text.amounts import counted

WIDTH = 110


def narrate(event: events.Event) -> str | None:
    """The event's line. None for one that says nothing to someone who follows a run."""
    match event:
        case events.IterationStarted():
            return f"Iteration {event.number}"
        case events.Replied() if event.reply.stop != "exhausted":
            said = [f"  {_brief(event.reply.text)}"] if event.reply.text.strip() else []
            return "\n".join([*said, *(f"  {_brief(describe_call(call))}" for call in event.reply.calls)]) or None
        case events.ToolFinished():
            return f"    {_brief(event.result.text.partition(chr(10))[0])} ({event.seconds:.2f} s)"
        case events.Edited(author="person"):
            return "The person edited the file."
        case events.Edited(author="harness"):
            return f"An edit was undone. {event.reason}"
        case events.CheckFailed():
            return f"Lean could not check the file. {event.reason}"
        case events.CallFailed():
            return event.reason
        case events.HintChanged():
            return f"Hint {event.id}: {_brief(event.text or 'withdrawn')}"
        case events.Submitted():
            return f"Submitted ({event.by})."
        case events.Judged() if not event.verdict.accepted:
            return f"{event.verdict.outcome.capitalize()}: {_brief(event.verdict.reason)}"
        case events.Judged(size=events.Size() as size, interim=True):
            return f"Accepted, with {counted(size.lines, 'line')}."
        case events.Reflected() if event.text and event.author != "harness":
            return f"Reflection: {_brief(event.text)}"
        case events.Reviewed():
            return f"Review: {_brief(event.text)}"
        case events.SettingsChanged():
            return f"Settings changed: {_brief(', '.join(f'{name} = {new}' for name, new in event.changes.items()))}"
        case events.Forked():
            return f"Forked from {event.parent}."
        case events.Flagged():
            return event.text
        case events.Paused():
            return f"Paused. {event.detail}".strip()
        case events.Continued():
            return "Continued."
        case events.Ended():
            return f"Ended, {event.outcome}. {event.detail}"
    return None


def describe_call(call: ToolCall) -> str:
    if (arguments := json_object(call.arguments)) is None:
        return f"{call.name} {call.arguments}"
    edits = [arguments, *(listed if isinstance(listed := arguments.get("edits"), list) else ())]
    shown = [edit["new_string"] for edit in edits if isinstance(edit, dict) and "new_string" in edit]
    return " ".join([call.name, *map(str, shown or arguments.values())])


def _brief(text: str) -> str:
    line = " ".join(text[: 10 * WIDTH].split())
    return line if len(line) <= WIDTH else line[: WIDTH - 1] + "…"
