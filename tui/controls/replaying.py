"""Showing the file, goals and reflection as they were at the selected row. Only the journal is read."""

from functools import partial
from typing import TYPE_CHECKING

from coprover.agent.journal import events
from coprover.agent.journal.history import Row
from coprover.agent.journal.reader import read_events
from coprover.agent.journal.state import RunState
from coprover.agent.run.folder import RunFolder
from coprover.agent.system.blocking import in_thread
from coprover.tui.controls.control import Control

if TYPE_CHECKING:
    from coprover.tui.run_screen import RunScreen

FOLDED_AT_ONCE_BYTES = 200_000


class Replaying(Control):
    def __init__(self, screen: "RunScreen") -> None:
        super().__init__(screen)
        self.past: RunState | None = self.link.run.load(1) if self.link.replaying else None
        screen.calls.moved = self._travel

    def begin(self) -> None:
        if self.past:
            self.screen.calls.following = False
            self.screen.arranging.show("file" if self.screen.panes.tabbed else "calls")

    def _travel(self) -> None:
        if self.past and (row := self.screen.calls.selected):
            self.screen.spawn(partial(self._go_to, row), only_latest="replay")

    async def _go_to(self, row: Row) -> None:
        end = _end_with_checks(self.link.run, row)
        if self.past and 0 <= end - self.past.offset < FOLDED_AT_ONCE_BYTES:
            for _, size, event in read_events(self.link.run.journal, self.past.offset, end):
                self.past.apply(event, size)
        else:
            state = await in_thread(partial(self.link.run.load, end))
            self.past = state if self.past else None

    @property
    def can_look_back(self) -> bool:
        return not self.link.replaying and not self.screen.editing.draft

    def action_look_back(self) -> None:
        self.screen.file.following = True
        if self.past:
            self.past = None
            self.screen.calls.follow()
        else:
            self.past = self.link.state.model_copy(deep=True)
            self.screen.calls.following = False
            self.screen.arranging.show("file" if self.screen.panes.tabbed else "calls")
            self._travel()

    @property
    def can_cancel(self) -> bool:
        return self.past is not None and self.can_look_back

    action_cancel = action_look_back

    @property
    def can_next(self) -> bool:
        return self.past is not None

    can_previous = can_next

    def action_next(self) -> None:
        self.screen.calls.action_cursor_down()

    def action_previous(self) -> None:
        self.screen.calls.action_cursor_up()


def _end_with_checks(run: RunFolder, row: Row) -> int:
    """What Lean said of a person's edit comes after its row."""
    end = row.end
    for offset, size, event in read_events(run.journal, end):
        if not isinstance(event, events.Checked):
            break
        end = offset + size
    return end
