"""Whether the run goes, waits or has ended, and what the person has asked of it."""

from pathlib import Path

from coprover.agent.journal import events
from coprover.agent.journal.folds.base import Folded


class Steered(Folded):
    engine: events.EngineStarted | None = None
    paused: events.Paused | None = None
    ended: events.Ended | None = None
    continued_at: float = 0
    submit_requested: bool = False
    judge_while_paused: bool = False
    call_allowed: bool = False
    step_replies: int | None = None
    """How many more model calls a single step may make."""
    breakpoints: events.Breakpoints = events.Breakpoints()
    loans: list[Path] = []
    """The copies that outside editors have."""
    helped: bool = False
    offer: events.Flagged | None = None
    """The last note that came with something to do about it."""
    is_outdated: bool = False
    """The person's file has a statement that the run has not taken in."""

    @property
    def sandbox(self) -> str:
        return self.engine.sandbox if self.engine else ""

    def apply(self, event: events.Event, has_pending_calls: bool) -> None:
        self.helped |= _is_help(event)
        if (
            isinstance(event, events.Replied | events.Reviewed | events.Reflected)
            and event.charge
            and self.step_replies
        ):
            self.step_replies -= 1
        match event:
            case events.EngineStarted():
                self.engine, self.ended, self.paused, self.step_replies = event, None, None, None
            case events.Forked():
                self.ended, self.paused, self.submit_requested, self.loans = None, None, False, []
            case events.Replied() | events.ToolFinished():
                self.call_allowed = False
            case events.SubmitRequested():
                self.submit_requested = True
            case events.Submitted():
                self.submit_requested, self.judge_while_paused = False, event.by == "person"
            case events.Judged():
                self.judge_while_paused = False
            case events.BreakpointsSet():
                self.breakpoints = event.breakpoints
            case events.Lent(copy_path=Path() as copy):
                self.loans.append(copy)
            case events.Lent():
                self.loans = [copy for copy in self.loans if event.returned not in (None, copy.parent.name)]
            case events.Rebased():
                self.is_outdated = False
            case events.Paused():
                self.is_outdated |= event.reason == "statement"
                self.paused, self.judge_while_paused, self.step_replies = event, False, None
            case events.Continued():
                self.continued_at = event.at
                self.call_allowed = self.paused is not None and self.paused.reason == "tool"
                self.paused, self.step_replies = None, (0 if has_pending_calls else 1) if event.step else None
            case events.Flagged(offer=str()):
                self.offer = event
            case events.Ended():
                self.ended = event


def _is_help(event: events.Event) -> bool:
    if isinstance(event, events.Edited | events.Reflected):
        return event.author == "person"
    return isinstance(event, events.HintChanged) or (isinstance(event, events.ToolFinished) and event.refused)
