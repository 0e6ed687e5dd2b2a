"""Where the loop is, and what the last iteration came to."""

from typing import Literal

from coprover.agent.journal import events
from coprover.agent.journal.folds.base import Folded

Stage = Literal["opening", "proving", "judging", "reflecting"]


class Cycle(Folded):
    stage: Stage = "opening"
    iteration: int = 0
    submission: events.Submitted | None = None
    judged: events.Judged | None = None
    accepted_text: str | None = None
    facts: str = ""
    """What Lean says is finished."""
    surveyed: bool = False
    review: str | None = None
    reflection: str = ""
    reflected_in: int = 0

    def apply(self, event: events.Event, working_text: str) -> None:
        match event:
            case events.IterationStarted():
                self.stage, self.iteration = "proving", event.number
            case events.Submitted():
                self.stage, self.submission = "judging", event
            case events.Judged():
                self.judged = event
                if event.verdict.accepted and not event.interim:
                    self.accepted_text = working_text if event.text is None else event.text
                if not event.last_look:
                    self.surveyed, self.review = False, None
                    self.stage = "opening" if self.reflected_in == self.iteration else "reflecting"
            case events.Surveyed():
                self.facts, self.surveyed = event.facts, True
            case events.Reviewed():
                self.review = event.text
            case events.Reflected():
                self.reflection = event.text
                if event.author != "person" and self.stage == "reflecting":
                    self.stage, self.reflected_in = "opening", self.iteration
            case events.Forked(new_conversation=True):
                self.stage = "opening"
