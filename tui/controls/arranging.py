"""Focus, zoom, sizes, and the command palette."""

from functools import partial

from coprover.keymaps.actions import CURSOR_GROUPS, GROUPS
from coprover.tui.controls.control import Control
from coprover.tui.dialogs.choosing import Choice, Chooser
from coprover.tui.keyboard import keyboard_of
from coprover.tui.panes.layout import TITLES
from coprover.tui.text import line


class Arranging(Control):
    def arrange(self) -> None:
        panes = self.screen.panes
        clicked = [name for name, pane in panes.by_name.items() if pane.main is self.screen.focused]
        panes.current = clicked[0] if clicked else panes.current
        panes.arrange_for(*self.screen.app.size)

    def show(self, name: str) -> None:
        panes = self.screen.panes
        panes.current = name
        panes.arrange_for(*self.screen.app.size)
        self.screen.set_focus(panes.by_name[name].main, scroll_visible=False)

    def _show_neighbour(self, step: int) -> None:
        names = list(TITLES)
        self.show(names[(names.index(self.screen.panes.current) + step) % len(names)])

    def action_next_pane(self) -> None:
        self._show_neighbour(1)

    def action_previous_pane(self) -> None:
        self._show_neighbour(-1)

    def action_show_file(self) -> None:
        self.show("file")

    def action_show_goals(self) -> None:
        self.show("goals")

    def action_show_calls(self) -> None:
        self.show("calls")

    def action_show_reflection(self) -> None:
        self.show("reflection")

    def action_zoom(self) -> None:
        self.screen.panes.zoomed = not self.screen.panes.zoomed

    def action_wider(self) -> None:
        self.screen.panes.grow(1, 0)

    def action_narrower(self) -> None:
        self.screen.panes.grow(-1, 0)

    def action_taller(self) -> None:
        self.screen.panes.grow(0, 1)

    def action_shorter(self) -> None:
        self.screen.panes.grow(0, -1)

    def action_wrap(self) -> None:
        self.screen.file.soft_wrap = not self.screen.file.soft_wrap

    def action_cancel(self) -> None:
        """Back towards the plain view, a step at a time."""
        screen = self.screen
        if screen.digest:
            screen.digest = None
        elif screen.panes.zoomed:
            screen.panes.zoomed = False
        elif screen.calls.filter:
            screen.calls.clear_filter()
        else:
            screen.browsing.action_follow()

    def action_palette(self) -> None:
        screen, keyboard = self.screen, keyboard_of(self.screen)
        choices = [
            Choice(
                line((action.label.ljust(16), "strong"), action.description),
                partial(screen.perform, action.name),
                (keyboard.key(action.name, screen.mode), "key"),
            )
            for group, actions in GROUPS.items()
            for action in actions
            if group not in CURSOR_GROUPS and action.name not in ("palette", "accept", "cancel")
            if screen.handler(action.name)
        ]
        screen.open(Chooser("Commands", choices))
