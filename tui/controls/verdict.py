"""A verdict, and applying its proof."""

from coprover.agent.journal import events
from coprover.agent.run import protocol
from coprover.tui.controls.control import Control, RunView
from coprover.tui.controls.forks import ForkControl
from coprover.tui.pages.verdict import VerdictPage


class VerdictControl(Control):
    def __init__(self, view: RunView, forks: ForkControl) -> None:
        super().__init__(view)
        self._forks = forks

    def hear(self, update: events.Event | protocol.Live) -> None:
        if isinstance(update, events.Judged) and update.verdict.accepted and not update.interim and self.undisturbed:
            self.action_verdict()

    @property
    def why_not_verdict(self) -> str:
        return "" if self.link.state.cycle.judged else "nothing has been submitted yet"

    def action_verdict(self) -> None:
        self.view.open(VerdictPage(self.link, self._forks.action_polish))

    @property
    def why_not_apply(self) -> str:
        return self.link.why_no_proof

    # The diff and the answers are put before the person first.
    action_apply = action_verdict
