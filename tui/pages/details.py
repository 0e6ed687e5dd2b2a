"""One row of the transcript in full."""

from functools import partial

from rich.text import Text

from coprover.agent.journal import events
from coprover.agent.journal.history import Row
from coprover.agent.run.folder import RunFolder
from coprover.agent.system.blocking import in_thread
from coprover.tui.dialogs.dialog import Page
from coprover.tui.model import clock
from coprover.tui.panes.calls import CallsPane
from coprover.tui.render.highlight import diff_lines
from coprover.tui.render.rows import detail_lines, summarize
from coprover.tui.widgets.keyboard import Offer


class Details(Page):
    def __init__(self, run: RunFolder, calls: CallsPane) -> None:
        super().__init__("")
        self._run, self._calls = run, calls

    def begin(self) -> None:
        super().begin()
        self._move(0)

    def offers(self) -> list[Offer]:
        return [("previous", "Earlier row"), ("next", "Later row"), "yank"]

    def action_next(self) -> None:
        self._move(1)

    def action_previous(self) -> None:
        self._move(-1)

    def _move(self, step: int) -> None:
        self._calls.move_cursor(self._calls.cursor + step)
        self._calls.let_go()
        if row := self._calls.selected:
            name = row.call.name if row.call else summarize(row).name
            self.retitle(f"{name} · iteration {row.iteration}, turn {row.turn} · {clock.date_and_time(row.event.at)}")
            self.reader.show(detail_lines(row, []))
            self.spawn(partial(self._add_diff, row), only_latest="diff")

    async def _add_diff(self, row: Row) -> None:
        offset = row.offset if isinstance(row.event, events.Edited) else row.edit_offset
        if offset is not None:
            self.reader.show(detail_lines(row, await in_thread(partial(self._diff_at, offset))))

    def _diff_at(self, offset: int) -> list[Text]:
        return diff_lines(self._run.load(offset).file.text, self._run.load(offset + 1).file.text, context=3)
