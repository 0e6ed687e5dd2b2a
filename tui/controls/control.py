"""What all controls share."""

from typing import TYPE_CHECKING

from coprover.agent.journal.events import Event
from coprover.agent.run.protocol import Live

if TYPE_CHECKING:
    from coprover.tui.run_screen import RunScreen


class Control:
    def __init__(self, screen: "RunScreen") -> None:
        self.screen = screen
        self.link = screen.link

    def begin(self) -> None:
        """The screen has been mounted."""

    def hear(self, update: Event | Live) -> None:
        """Something has happened in the run."""

    @property
    def steerable(self) -> bool:
        """The screen shows the present of a run that can go on."""
        return self.link.steerable and self.screen.replaying.past is None

    @property
    def undisturbed(self) -> bool:
        """A dialog may open by itself, as no key is on its way to something else."""
        return self.screen.app.screen is self.screen and not self.screen.editing.draft
