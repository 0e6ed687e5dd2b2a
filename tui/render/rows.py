"""A row of the transcript, on one line and in full."""

import json
import re
from dataclasses import dataclass
from typing import Any

from rich.text import Text

from coprover.agent.journal import events
from coprover.agent.journal.history import Row
from coprover.agent.models.conversation import ToolCall, json_object
from coprover.agent.text.amounts import counted, latency
from coprover.lean.text.positions import changed_span
from coprover.tui.model import clock
from coprover.tui.model.transcript import EDIT
from coprover.tui.render.highlight import diff_lines, lean_lines, prose_lines
from coprover.tui.render.markdown import markdown_lines
from coprover.tui.render.text import Part, fitted, gist, heading, line, lines, spread

_SHORT_NAMES = {
    "view_working_file": "view",
    "view_original_file": "original",
    EDIT: "edit",
    "undo_edit_working_file": "undo",
    "submit_working_file": "submit",
    "lean_leanexplore": "search",
    "grep_mathlib": "grep",
    "lean_repl_run_scratch_code": "scratch",
    "lean_diagnostic_messages": "messages",
    "lean_hover_info": "hover",
    "lean_declaration_file": "source",
    "lean_file_outline": "outline",
}
_CODE_ARGUMENTS = ("new_string", "code", "updated_file")
CLOCK_FROM_COLUMNS = 60


@dataclass(frozen=True)
class RowSummary:
    mark: str
    tone: str
    name: str
    text: str
    """All that there is to say. A row shows its beginning."""
    outcome: str = ""
    seconds: float | None = None
    style: str = ""


def arguments_of(call: ToolCall) -> dict[str, Any]:
    arguments = json_object(call.arguments or "{}")
    return {"unreadable arguments": call.arguments} if arguments is None else arguments


def summarize(row: Row) -> RowSummary:
    match event := row.event:
        case events.ToolFinished():
            return _summarize_call(row, event)
        case events.Replied(reply=reply):
            name = "says" if reply.text else "thinks" if reply.thinking else "silent"
            style = "" if reply.text else "aside"
            return RowSummary("·", "muted", name, reply.text or reply.thinking, seconds=event.seconds, style=style)
        case events.Said(about=about):
            name = {"hint": "heard", "changes": "told", "nudge": "nudged"}[about]
            return RowSummary("→", "muted" if about == "nudge" else "person", name, event.message.text)
        case events.HintChanged():
            return RowSummary("◆", "person", f"hint {event.id}", "withdrawn" if event.text is None else event.text)
        case events.Edited(author="person"):
            written = "\n".join(splice.text for splice in event.splices).strip()
            return RowSummary("◆", "person", "you", f"wrote {written}" if written else "edited the file")
        case events.Edited():
            return RowSummary("↶", "open", "undone", event.reason)
        case events.Submitted():
            by = {"model": "the working file", "person": "forced by you"}.get(event.by, f"forced by: {event.by}")
            return RowSummary("↑", "agent", "submits", by)
        case events.Judged(interim=True, size=events.Size() as size):
            words = f"{counted(size.lines, 'line')}, {'the best so far' if event.is_best else 'no better'}"
            return RowSummary("✓", "good", "accepted", words, seconds=event.verdict.seconds)
        case events.Judged(verdict=verdict):
            mark, tone = ("✓", "good") if verdict.accepted else ("✗", "bad")
            return RowSummary(mark, tone, verdict.outcome, verdict.reason, seconds=verdict.seconds)
        case events.Reflected():
            tone = "person" if event.author == "person" else "agent"
            return RowSummary("≡", tone, "reflects", event.text, seconds=event.seconds or None)
        case events.Reviewed():
            return RowSummary("≡", "agent", "reviews", event.text, seconds=event.seconds or None)
        case events.CallFailed():
            return RowSummary("✗", "bad", "no reply", f"{event.reason}\n\n{event.partial_text}".strip())
        case events.CheckFailed():
            return RowSummary("✗", "bad", "no check", event.reason)
        case events.Flagged():
            return RowSummary("!", "open", "note", event.text)
    return _summarize_control(event)


def _summarize_control(event: events.Event) -> RowSummary:
    match event:
        case events.RunStarted():
            targets = ", ".join(target.name for target in event.challenge.targets)
            return RowSummary("▸", "muted", "start", f"{targets}, in Lean {event.lean_version}")
        case events.IterationStarted():
            return RowSummary("─", "agent", f"Iteration {event.number}", event.progress)
        case events.Forked():
            return RowSummary("▸", "person", "fork", f"of run {event.parent}")
        case events.SettingsChanged():
            changes = ", ".join(f"{name} = {new}" for name, new in event.changes.items())
            return RowSummary("◆", "person", "setting", changes)
        case events.Lent():
            return RowSummary(
                "◆", "person", "editor", f"has {event.copy_path}" if event.copy_path else "handed it back"
            )
        case events.Paused():
            return RowSummary("‖", "open", "paused", event.detail)
        case events.Continued():
            return RowSummary("▸", "muted", "step" if event.step else "goes on", "")
        case events.Ended():
            return RowSummary("■", "muted", "ended", event.detail or event.outcome)
    return RowSummary("·", "muted", event.type, "")


def _summarize_call(row: Row, event: events.ToolFinished) -> RowSummary:
    result, arguments = event.result, arguments_of(row.call) if row.call else {}
    main = next(filter(None, map(arguments.get, (*_CODE_ARGUMENTS, "query", "pattern", "reasoning"))), None)
    text = str(main or ", ".join(f"{name} {value}" for name, value in arguments.items()))
    if isinstance(tactics := arguments.get("tactics"), list):
        text = f"tries {' | '.join(map(str, tactics))}"
    if result.name == EDIT:
        edits = [arguments, *_listed_edits(arguments)]
        text = " ".join(
            new_part(str(edit.get("old_string") or ""), str(edit.get("new_string") or "")) for edit in edits
        )
    mark, tone, outcome = "✓", "good", ""
    if result.failed:
        mark, tone, outcome = "✗", "bad", "refused" if event.refused else "failed"
    elif row.check and row.check.errors:
        mark, tone, outcome = "✗", "bad", counted(len(row.check.errors), "error")
    elif row.check and row.check.goals:
        mark, tone, outcome = "○", "open", f"{len(row.check.goals)} open"
    elif row.check:
        outcome = "clean"
    if event.repeated:
        outcome = f"{outcome} ×{event.repeated + 1}".strip()
    name = _SHORT_NAMES.get(result.name, result.name.removeprefix("lean_").replace("_", " "))
    return RowSummary(mark, tone, name, text, outcome, event.seconds)


def new_part(old: str, new: str) -> str:
    """What an edit wrote, from the first line that differs. It often quotes a whole statement to change a proof."""
    start, _, stop = changed_span(old, new)
    if not new[start:stop].strip() and len(new) < len(old):
        return f"removes {old[start:]}"
    return re.split(r"\n|:= by ", new[:start])[-1] + new[start:]


def row_line(row: Row, width: int) -> Text:
    summary = summarize(row)
    when: Part = (f"{clock.time_of_day(row.event.at)} ", "muted") if width >= CLOCK_FROM_COLUMNS else ""
    if isinstance(row.event, events.IterationStarted):
        title = line(when, ("── ", "muted"), (summary.name, "heading"), " ")
        return line(title, ("─" * (width - title.cell_len - 1), "muted"))
    called = isinstance(row.event, events.ToolFinished)
    turn = f"{row.turn:>2}" if called or isinstance(row.event, events.Replied) else "  "
    name = fitted(line((summary.name, "strong" if called else summary.tone)), max(8, min(len(summary.name), 12)))
    words = gist(summary.text), summary.style or ("muted" if summary.tone == "muted" else "")
    seconds = "" if summary.seconds is None else f" {latency(summary.seconds):>4}"
    left = line(when, (turn, "muted"), (f" {summary.mark} ", summary.tone), name, " ", words)
    return spread(left, line((summary.outcome, summary.tone), (seconds, "muted"), " "), width)


def row_text(row: Row) -> str:
    """What a search looks through, and what is copied."""
    if isinstance(row.event, events.ToolFinished) and row.call:
        arguments = (f"{name}: {value}" for name, value in arguments_of(row.call).items())
        return "\n".join([row.call.name, *arguments, "", row.event.result.text])
    if isinstance(row.event, events.Replied):
        return f"{row.event.reply.thinking}\n\n{row.event.reply.text}".strip()
    return summarize(row).text


def call_lines(call: ToolCall) -> list[Text]:
    arguments = arguments_of(call)
    if call.name == EDIT and (edits := _listed_edits(arguments)):
        del arguments["edits"]
        rows = [
            row for number, edit in enumerate(edits, 1) for row in (heading(f"Edit {number}"), *_argument_lines(edit))
        ]
        return _argument_lines(arguments) + rows
    return _argument_lines(arguments) or [line(("No arguments.", "muted"))]


def _listed_edits(arguments: dict[str, Any]) -> list[dict[str, Any]]:
    edits = arguments.get("edits")
    return edits if isinstance(edits, list) and all(isinstance(edit, dict) for edit in edits) else []


def _argument_lines(arguments: dict[str, Any]) -> list[Text]:
    shown = []
    if {"old_string", "new_string"} <= arguments.keys():
        shown = diff_lines(str(arguments.pop("old_string")), str(arguments.pop("new_string")), context=1000)[1:]
    for name, value in arguments.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        shown.append(line((name, "muted")))
        shown += lean_lines(text, "  ") if name in _CODE_ARGUMENTS else lines(text, indent="  ")
    return shown


def detail_lines(row: Row, diff: list[Text]) -> list[Text]:
    """A row in full. `diff` is what it did to the working file."""
    match event := row.event:
        case events.ToolFinished() if row.call:
            asked = [heading("Change"), *diff] if diff else [heading("Call"), *call_lines(row.call)]
            return [*asked, line(), heading("What the model saw"), *lines(event.result.text)]
        case events.Replied(reply=reply):
            thinking = [heading("Thinking"), *lines(reply.thinking, "aside"), line()] if reply.thinking else []
            return [*thinking, *([heading("Text"), *prose_lines(reply.text)] if reply.text else [])]
        case events.Edited():
            return [*(lines(event.reason) if event.reason else []), *diff]
        case events.Reflected() | events.Reviewed():
            return markdown_lines(event.text)
    return prose_lines(summarize(row).text)
