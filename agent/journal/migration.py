"""What the events of format 1 mean in today's terms. It is frozen, and so takes no rule from `Settings`.

A journal is never rewritten, so its offsets hold: each event is migrated as it is read.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from coprover.agent.journal import events
from coprover.agent.models.conversation import ToolResult
from coprover.lean.text import splices
from coprover.lean.text.commands import Range

_TOOL_GROUPS = {
    "file": "view_working_file view_original_file edit_working_file undo_edit_working_file submit_working_file",
    "search": "lean_leanexplore lean_loogle grep_mathlib",
    "scratch": "lean_repl_run_scratch_code",
    "server": "lean_goal lean_term_goal lean_diagnostic_messages lean_hover_info lean_declaration_file "
    "lean_references lean_file_outline",
}
_REFUSED_IMPORT = "undone, because of a bad import"
_PRICES = ("price", "reflection_price")
_LISTS = ("tools", "assume", "index_modules", "allow_read", *_PRICES)
_DURATIONS = ("stall_seconds", "time_limit", "check_timeout", "scratch_timeout")
_RATES = ("input", "output", "cache_read", "cache_write", "cache_write_long")
_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def migrated_start(start: events.RunStarted) -> events.RunStarted:
    """The start in today's terms. Format 1 seldom tells where its run was kept, and never whose text is whose."""
    if start.format != 1:
        return start
    update: dict[str, Any] = {"home": Path(chosen).resolve()} if (chosen := start.settings.get("runs_dir")) else {}
    if start.restated_from:
        inherited = events.Inherited(
            text=start.challenge.text, marks=tuple(_approved(start.file_text, start.challenge.text))
        )
        update |= {"own_text": start.file_text, "inherited": inherited}
    return start.model_copy(update=update)


def _approved(saved: str, challenge: str) -> Iterator[Range]:
    """Where a restated challenge rewords the person's lines, which they approved. What it adds stays the model's."""
    shift = 0
    for lines in splices.between(saved, challenge):
        old, at = saved[lines.start : lines.stop], lines.start + shift
        for words in splices.between(old, lines.text, splices.words) if old.strip() else ():
            if "\n\n" not in words.text and "sorry" not in old[words.start : words.stop]:
                yield Range(at + words.start, at + words.start)
            at += words.growth
        shift += lines.growth


def with_values(event: events.Event, settings: dict[str, Any]) -> events.Event:
    """The event with the values that a change of format 1 gave to `settings`, which are those just before it."""
    if isinstance(event, events.SettingsChanged) and event.values is None:
        given = {name: _value(name, text) for name, text in event.changes.items()}
        return event.model_copy(update={"values": dict.fromkeys(_outdated(settings["model"], given)) | given})
    return event


def with_codes(event: events.Event) -> events.Event:
    """The event with a code where format 1 has only words. One that has its code is left as it is."""
    match event:
        case events.ToolFinished(result=ToolResult(failed=True, fault=None) as result):
            fault = "bad import" if _REFUSED_IMPORT in result.text else "other"
            return event.model_copy(update={"result": result.model_copy(update={"fault": fault})})
        case events.Submitted(fault=None) if _REFUSED_IMPORT in event.reason:
            return event.model_copy(update={"fault": "bad import"})
        case events.Edited(author="harness", fault=None):
            is_import = event.reason.startswith("Its imports do not load")
            return event.model_copy(update={"fault": "bad import" if is_import else "lean"})
        case events.Judged(is_patch=False) if event.verdict.reason.startswith("The file has errors."):
            return event.model_copy(update={"verdict": event.verdict.model_copy(update={"cause": "errors"})})
    return event


def _outdated(model: str, changes: dict[str, Any]) -> list[str]:
    new = changes.get("model", model)
    if model in (new, "tactics"):
        return []
    details = ["price", "context_tokens", "max_output_tokens"]
    return details if new.partition(":")[0] == model.partition(":")[0] else [*details, "base_url"]


def _value(name: str, given: Any) -> Any:
    """A change holds what the person typed, which was valid then."""
    if isinstance(given, str) and name in _DURATIONS:
        text = given.strip()
        return float(text.rstrip("smhd")) * _SECONDS_IN.get(text[-1], 1)
    if isinstance(given, str) and name in _LISTS:
        given = [part.strip() for part in given.split(",") if part.strip()]
    if isinstance(given, list) and name in _PRICES:
        return dict(zip(_RATES, given, strict=False))
    if name == "tools":
        groups = _TOOL_GROUPS | {"all": " ".join(_TOOL_GROUPS.values())}
        chosen = {tool for group in ("file", *given) for tool in groups.get(group, group).split()}
        return [tool for tool in groups["all"].split() if tool in chosen]
    return given
