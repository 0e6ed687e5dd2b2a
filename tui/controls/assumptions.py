"""Allowing the open theorems that the model leans on."""

from coprover.agent.run import protocol
from coprover.lean.validator.records import ASSUME_OPEN
from coprover.tui.controls.control import Control
from coprover.tui.panes.status import Banner


class AssumptionControl(Control):
    _is_dismissed = False

    def banner(self) -> Banner | None:
        offer = self.link.state.steering.offer
        if not offer or self.why_not_assume_open or self._is_dismissed or self.link.draft:
            return None
        offers = [("assume_open", "Allow open theorems: the result is conditional"), ("cancel", "Not now")]
        return Banner("person", "Allow it?", offer.text, [*offers])

    @property
    def why_not_assume_open(self) -> str:
        if ASSUME_OPEN in self.link.state.settings.assume:
            return "open theorems are allowed already"
        return self.why_not_steer or (
            "" if self.link.state.steering.offer else "the model has leaned on no open theorem"
        )

    def action_assume_open(self) -> None:
        change = protocol.ChangeSettings(changes={"assume": [*self.link.state.settings.assume, ASSUME_OPEN]})
        self.send(change, "Allowing open theorems.")

    @property
    def can_cancel(self) -> bool:
        return self.banner() is not None

    def action_cancel(self) -> None:
        self._is_dismissed = True
