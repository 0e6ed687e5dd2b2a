"""Whether a run that costs nothing is going in circles."""

from coprover.agent.journal import events
from coprover.agent.journal.folds.base import Folded
from coprover.agent.models.conversation import Charge

DIGESTS_KEPT = 20


class Repeats(Folded):
    digests: list[str] = []
    """Of the texts that were judged last."""
    in_a_row: int = 0
    """How many iterations cost nothing, had no help, and ended with a text that had been judged before."""

    def apply(self, event: events.Event) -> None:
        match event:
            case events.Judged(last_look=False):
                self.in_a_row = self.in_a_row + 1 if event.digest in self.digests else 0
                self.digests = [*self.digests[1 - DIGESTS_KEPT :], event.digest]
            case events.Replied(charge=Charge(usd=usd)) | events.Reflected(charge=Charge(usd=usd)) if usd:
                self.in_a_row = 0
            case events.Edited(author="person") | events.Reflected(author="person") | events.HintChanged():
                self.in_a_row = 0
            case events.SubmitRequested() | events.SettingsChanged() | events.Paused(reason="stuck") | events.Ended():
                self.in_a_row = 0
