"""A verdict, and applying its proof."""

from coprover.agent.journal import events
from coprover.agent.run import protocol
from coprover.tui.controls.control import Control
from coprover.tui.pages.verdict import VerdictPage


class VerdictControl(Control):
    def hear(self, update: events.Event | protocol.Live) -> None:
        if isinstance(update, events.Judged) and update.verdict.accepted and self.undisturbed:
            self.action_verdict()

    @property
    def can_verdict(self) -> bool:
        return self.link.state.cycle.judged is not None

    def action_verdict(self) -> None:
        self.view.open(VerdictPage(self.link))

    @property
    def can_apply(self) -> bool:
        return self.link.state.accepted_text is not None and not self.link.replaying

    # The diff and the answers are put before the person first.
    action_apply = action_verdict
