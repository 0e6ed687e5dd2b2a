"""What all controls share, and all that they may ask of the screen."""

from typing import Protocol

from coprover.agent.journal.events import Event
from coprover.agent.run.protocol import Live, Request
from coprover.tui.model.link import Link
from coprover.tui.panes.layout import Panes
from coprover.tui.widgets.screen import KeyedScreen, Work


class RunView(Protocol):
    link: Link
    panes: Panes

    @property
    def is_active(self) -> bool: ...
    def open(self, screen: KeyedScreen) -> None: ...
    def spawn(self, work: Work, only_latest: str = "") -> None: ...
    def spawn_before_keys(self, work: Work) -> None: ...
    def acknowledge(self, words: str) -> None: ...
    def copy(self, text: str) -> None: ...
    def redraw_soon(self) -> None: ...
    def switch_to(self, link: Link) -> None: ...


class Control:
    def __init__(self, view: RunView) -> None:
        self.view, self.link, self.panes = view, view.link, view.panes
        self.file, self.calls = view.panes.file, view.panes.calls

    def begin(self) -> None:
        """Called once the screen is mounted."""

    def hear(self, update: Event | Live) -> None:
        """Called with each event and live notice of the run, but for streamed text."""

    def act(self, work: Work, acknowledgement: str) -> None:
        self.view.acknowledge(acknowledgement)
        self.view.spawn(work)

    def send(self, request: Request[None], acknowledgement: str) -> None:
        self.act(lambda: self.link.send(request), acknowledgement)

    @property
    def why_not_steer(self) -> str:
        """Empty if the screen shows the present of a run that can go on."""
        if self.link.past:
            return "not available in a replay"
        return "" if self.link.steerable else "the run is over, since its proof was accepted"

    @property
    def why_not_leave_draft(self) -> str:
        return "save or leave your edit first" if self.link.draft else ""

    @property
    def undisturbed(self) -> bool:
        """Whether a dialog may open by itself, as no key is on its way to something else."""
        return self.view.is_active and not self.link.draft
