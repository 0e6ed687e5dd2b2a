"""Showing the file, goals and reflection as they were at the selected row. Only the journal is read."""

from functools import partial

from coprover.agent.journal import events
from coprover.agent.journal.history import Row
from coprover.agent.journal.reader import read_events
from coprover.agent.run.folder import RunFolder
from coprover.agent.system.blocking import in_thread
from coprover.tui.controls.control import Control

FOLDED_AT_ONCE_BYTES = 200_000


class ReplayControl(Control):
    def begin(self) -> None:
        self.calls.moved = self._travel
        if self.link.past:
            self._show_transcript()

    def _show_transcript(self) -> None:
        self.calls.following = False
        self.panes.show("file" if self.panes.tabbed else "calls")

    def _travel(self) -> None:
        if self.link.past and (row := self.calls.selected):
            self.view.spawn(partial(self._go_to, row), only_latest="replay")

    async def _go_to(self, row: Row) -> None:
        end = _end_with_checks(self.link.run, row)
        if self.link.past and 0 <= end - self.link.past.offset < FOLDED_AT_ONCE_BYTES:
            for _, size, event in read_events(self.link.run.journal, self.link.past.offset, end):
                self.link.past.apply(event, size)
        else:
            state = await in_thread(partial(self.link.run.load, end))
            self.link.past = state if self.link.past else None

    @property
    def why_not_look_back(self) -> str:
        return "this is a replay already" if self.link.replaying else self.why_not_leave_draft

    def action_look_back(self) -> None:
        self.file.following = True
        if self.link.past:
            self.link.past = None
            self.calls.follow()
        else:
            self.link.past = self.link.state.model_copy(deep=True)
            self._show_transcript()
            self._travel()

    @property
    def can_cancel(self) -> bool:
        return self.link.past is not None and not self.why_not_look_back

    action_cancel = action_look_back

    @property
    def can_next(self) -> bool:
        return self.link.past is not None

    can_previous = can_next

    def action_next(self) -> None:
        self.calls.action_cursor_down()

    def action_previous(self) -> None:
        self.calls.action_cursor_up()


def _end_with_checks(run: RunFolder, row: Row) -> int:
    """The journal's offset after a row and its checks. What Lean said of a person's edit comes after its row."""
    end = row.end
    for offset, size, event in read_events(run.journal, end):
        if not isinstance(event, events.Checked):
            break
        end = offset + size
    return end
