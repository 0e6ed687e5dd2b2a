"""Which pane has the focus, and how large each is."""

from coprover.tui.controls.control import Control
from coprover.tui.panes.layout import TITLES


class LayoutControl(Control):
    def _show_neighbour(self, step: int) -> None:
        names = list(TITLES)
        self.panes.show(names[(names.index(self.panes.current) + step) % len(names)])

    def action_next_pane(self) -> None:
        self._show_neighbour(1)

    def action_previous_pane(self) -> None:
        self._show_neighbour(-1)

    def action_show_file(self) -> None:
        self.panes.show("file")

    def action_show_goals(self) -> None:
        self.panes.show("goals")

    def action_show_calls(self) -> None:
        self.panes.show("calls")

    def action_show_reflection(self) -> None:
        self.panes.show("reflection")

    def action_zoom(self) -> None:
        self.panes.zoomed = not self.panes.zoomed

    def action_wider(self) -> None:
        self.panes.grow(1, 0)

    def action_narrower(self) -> None:
        self.panes.grow(-1, 0)

    def action_taller(self) -> None:
        self.panes.grow(0, 1)

    def action_shorter(self) -> None:
        self.panes.grow(0, -1)

    def action_wrap(self) -> None:
        self.file.soft_wrap = not self.file.soft_wrap
