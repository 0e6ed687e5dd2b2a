"""The person's hints, and which of them the present conversation has."""

from coprover.agent.journal import events
from coprover.agent.journal.folds.base import Folded


class Hint(Folded):
    text: str | None
    """None once it is withdrawn."""
    told: str | None = None
    """The wording that the present conversation has."""


class Hints(Folded):
    by_number: dict[int, Hint] = {}

    @property
    def standing(self) -> dict[int, str]:
        return {number: hint.text for number, hint in self.by_number.items() if hint.text is not None}

    @property
    def untold(self) -> dict[int, Hint]:
        return {number: hint for number, hint in self.by_number.items() if hint.text != hint.told}

    def apply(self, event: events.Event) -> None:
        match event:
            case events.HintChanged():
                self.by_number.setdefault(event.id, Hint(text=None)).text = event.text
            case events.Said(hint=int(number)):
                self.by_number[number].told = self.by_number[number].text
            case events.IterationStarted():
                self.by_number = {number: Hint(text=hint.text) for number, hint in self.by_number.items()}
