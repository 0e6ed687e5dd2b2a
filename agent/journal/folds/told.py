"""What the model has been told about the working file, and what it has yet to hear."""

from contextlib import suppress

from coprover.agent.journal import events
from coprover.agent.journal.folds.base import Folded
from coprover.agent.journal.folds.working_text import WorkingText
from coprover.lean.server.check import Check
from coprover.lean.text import splices


class ToldCheck(Folded):
    check: Check
    version: int = 0
    at: float = 0


class Told(Folded):
    last: ToldCheck
    """The check that the model read last."""
    on_its_way: ToldCheck | None = None
    """One that is in a message which has not been recorded yet, and is lost if the engine dies."""
    text: str | None = None
    """The text as the model knows it, if the person has changed it since."""
    edits: list[tuple[str, str]] = []
    """The text before and after each series of those changes. The agent's own edits can lie between two."""
    reverts: list[events.Edited] = []
    """The edits by which the model's own were taken back."""
    news: list[str] = []
    """What has changed around the file."""

    def apply(self, event: events.Event, before: str, file: WorkingText) -> None:
        """`before` is the working text before the event, and `file` is after it."""
        match event:
            case events.Edited(author="person"):
                self.text = before if self.text is None else self.text
                goes_on = self.edits and self.edits[-1][1] == before
                self.edits.append((self.edits.pop()[0] if goes_on else before, file.text))
            case events.Edited():
                if self.text is not None:
                    with suppress(splices.Conflict):
                        self.text = splices.merge(before, self.text, file.text)
                if event.author == "harness":
                    self.reverts.append(event)
            case events.Rebased() if event.news:
                self.news.append(event.news)
            case events.Reported():
                self.on_its_way = ToldCheck(check=file.check, version=file.version, at=event.at)
            case events.EngineStarted():
                self.on_its_way = None
            case events.IterationStarted() | events.Said(about="changes") | events.ToolFinished():
                self.last, self.on_its_way, self.reverts = self.on_its_way or self.last, None, []
                if not isinstance(event, events.ToolFinished):
                    self.text, self.edits, self.news = None, [], []
