"""The lines above and below the panes: which run this is, what it is doing, and what it waits for."""

from dataclasses import dataclass, field

from rich.text import Text

from coprover.agent.journal.events import PauseReason
from coprover.agent.journal.state import RunState
from coprover.agent.run.folder import ACCEPTED
from coprover.agent.run.protocol import Doing
from coprover.agent.text.amounts import counted, dollars, duration, thousands
from coprover.tui.model import clock
from coprover.tui.model.link import Link
from coprover.tui.render.text import gist, joined, line, spread
from coprover.tui.widgets.keyboard import Offer

NO_MODEL = "No language model is in use. To add one, set ANTHROPIC_API_KEY or OPENAI_API_KEY, or pass --model."
NO_MODEL_BRIEFLY = "No language model. Set ANTHROPIC_API_KEY or OPENAI_API_KEY, or pass --model."
_DOING = {
    Doing.STARTING: "starting Lean",
    Doing.MODEL: "asking the model",
    Doing.RETRYING: "retrying",
    Doing.TOOL: "",
    Doing.CHECKING: "checking the file",
    Doing.DISK_FULL: "waiting",
    Doing.VALIDATING: "validating",
    Doing.REFLECTING: "reflecting",
    Doing.HELD: "the agent waits for your edit",
    Doing.WAITING: "waiting",
}
_PAUSES: dict[PauseReason, tuple[str, list[Offer]]] = {
    "breakpoint": ("Breakpoint.", ["continue", "step", "breakpoints"]),
    "tool": ("Breakpoint.", ["review_call", ("continue", "Let it run")]),
    "limit": ("At a limit.", [("budget", "Raise the budget"), ("settings", "Other limits")]),
    "stuck": ("Over to you.", [("hint", "Hint a tactic"), ("edit", "Add a lemma, or edit")]),
    "provider": ("The model cannot be reached.", [("continue", "Try again"), ("settings", "Change the model")]),
    "lean": ("Lean is in trouble.", [("continue", "Try again"), "edit"]),
    "disk": ("The disk is full.", [("continue", "Try again")]),
    "statement": ("The statement has changed.", ["restate", ("continue", "Continue this run")]),
    "source": ("Your project has changed.", ["continue", "stop"]),
}


@dataclass(frozen=True)
class Banner:
    tone: str
    title: str
    text: str = ""
    offers: list[Offer] = field(default_factory=list)


def header_lines(link: Link, state: RunState, width: int) -> list[Text]:
    names = [target.name for target in state.start.challenge.targets]
    targets = ", ".join(names) if len(names) <= 2 else f"{names[0]} and {len(names) - 1} more"
    settings = state.active
    left = line(("⊢ coprover  ", "heading"), (state.start.file.name, "strong"), (" › ", "muted"), targets)
    if state.start.polish is not None:
        left = line(left, (" · polishing", "muted"))
    model = " ".join(filter(None, [settings.model, settings.effort]))
    unsafe = (" no sandbox ", "bad.strong") if settings.sandbox == "none" else ""
    rows = [
        spread(left, line(unsafe, (model, "agent"), (f"  run {link.run.id}" if width >= 100 else "", "muted")), width)
    ]
    if settings.model == "tactics":
        rows.append(line((NO_MODEL if width >= len(NO_MODEL) else NO_MODEL_BRIEFLY, "open")))
    return rows


def status_line(link: Link, acknowledgement: str, width: int) -> Text:
    """What the run is doing, and its figures. The least important give way on a narrow screen."""
    word, tone, doing = _situation(link)
    left = line((f" {word} ", f"{tone}.badge"), " ", (acknowledgement, "strong") if acknowledgement else doing)
    measures = _measures(link.past or link.state, width >= 140)
    room = width - 1 - (left.cell_len if acknowledgement else min(left.cell_len, 34))
    while measures and sum(text.cell_len + 2 for _, text in measures) > room:
        measures.remove(max(measures, key=lambda measure: measure[0]))
    return spread(left, line(joined([text for _, text in measures], "  "), " "), width)


def _situation(link: Link) -> tuple[str, str, str]:
    state, activity = link.state, link.activity
    worked = f"after {duration(state.bill.active_seconds)}"
    if link.past:
        return "REPLAY", "person", clock.date_and_time(link.past.bill.last_event_at)
    if link.launching:
        return "STARTING", "agent", gist(link.launching)
    if state.ended:
        outcome = state.ended.outcome
        return outcome.upper(), "good" if outcome in ACCEPTED else "bad" if outcome == "error" else "muted", worked
    if not link.engine:
        return "NO ENGINE", "bad", worked
    doing = ""
    if activity and link.busy:
        elapsed = duration(clock.now() - activity.since)
        verb = "choosing a tactic" if activity.kind == Doing.MODEL and state.active.model == "tactics" else None
        detail = "" if activity.kind == Doing.HELD else gist(activity.detail, 120)
        doing = " ".join(filter(None, [verb or _DOING[activity.kind], detail, "·", elapsed]))
    if link.indexing:
        doing = f"{doing} · indexing {link.indexing.done}/{link.indexing.total}".lstrip(" ·")
    if state.paused:
        return "PAUSING" if link.busy and not state.steering.judge_while_paused else "PAUSED", "open", doing
    return "RUNNING", "open" if activity and activity.kind in (Doing.RETRYING, Doing.HELD) else "agent", doing


def _measures(state: RunState, roomy: bool) -> list[tuple[int, Text]]:
    """The figures of the status line, each with its rank."""
    settings, check = state.settings, state.file.check
    errors, goals = len(check.errors), len(check.goals)
    limit = f"/{settings.iterations}" if settings.iterations else ""
    place = [("iteration " if roomy else "iter ", "muted"), f"{state.iteration}{limit}", (" turn ", "muted")]
    measures = [(1, line(*place, f"{state.turn}/{state.active.turns}"))]  # type: ignore[arg-type]
    if state.active.model != "tactics" or state.cost_usd:
        tone = "open.strong" if state.cost_usd >= 0.8 * settings.budget else ""
        measures.append((0, line((dollars(state.cost_usd), tone), (f"/${settings.budget:g}", "muted"))))
    usages = [spending.usage for spending in state.bill.spending.values()]
    if read := sum(usage.input for usage in usages):
        measures.append((4, line(("cache ", "muted"), f"{sum(usage.cache_read for usage in usages) / read:.0%}")))
    if state.dialogue.context_used:
        window = f"/{thousands(state.dialogue.context_tokens)}" if state.dialogue.context_tokens else ""
        used = thousands(state.dialogue.context_used)
        measures.append((3, line(("context " if roomy else "ctx ", "muted"), used, (window, "muted"))))
    if pending := sum(hint.text != hint.told for hint in state.hints.by_number.values()):
        measures.append((2, line((f"◆ {counted(pending, 'hint')} pending", "person"))))
    wrong = f"✗ {counted(errors, 'error') if roomy else errors}"
    unproved = f"○ {counted(goals, 'open goal') if roomy else goals}"
    return [*measures, (2, line((wrong, "bad" if errors else "muted"), " ", (unproved, "open" if goals else "muted")))]


def run_banner(link: Link) -> Banner | None:
    state = link.state
    if state.accepted_text is not None and state.cycle.judged:
        verdict = state.cycle.judged.verdict
        title = f"{verdict.outcome.capitalize()}."
        figures = state.polishing.report()
        if link.applied:
            return Banner("good", title, f"The proof is in {state.start.file.name}. {figures}", ["verdict", "polish"])
        text = (
            "Only you can tell whether the answers are real ones." if verdict.answers else "The validator accepts it."
        )
        return Banner("good", title, f"{text} {figures}", ["verdict", ("apply", "Apply to your file"), "polish"])
    if link.launching:
        return None
    if not link.running and not state.ended and link.run.has_engine():
        text = "The engine is starting, or runs on another machine. You can only watch."
        return Banner("open", "Out of reach.", text)
    if not link.running:
        title = f"{state.ended.outcome.capitalize()}." if state.ended else "The engine is gone."
        text = state.ended.detail if state.ended else "Nothing is lost."
        at_limit = state.ended and state.ended.outcome == "unsolved" and state.active.model != "tactics"
        return Banner("open", title, text, [("continue", "Resume"), *(_PAUSES["limit"][1] if at_limit else [])])
    if state.steering.loans:
        text = f"The agent's edits wait while {state.steering.loans[-1]} is out."
        return Banner("person", "In an outside editor.", text, ["hand_back"])
    if state.paused and state.paused.reason in _PAUSES:
        title, offers = _PAUSES[state.paused.reason]
        return Banner("open", title, state.paused.detail, offers)
    return None
