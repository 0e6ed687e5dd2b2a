"""The person's file, for as long as Lean reads it and there is no run to show."""

import time
from collections.abc import Iterable

from textual.widget import Widget

from coprover.agent.client.launch import BackgroundStart
from coprover.lean.text.positions import position_at
from coprover.lean.text.scanner import sorry_offsets
from coprover.tui.dialogs.dialog import Dialog
from coprover.tui.model.link import Link
from coprover.tui.panes.file import FilePane
from coprover.tui.render.text import line
from coprover.tui.screens.run import RunScreen
from coprover.tui.widgets.lines import Bar

LOOK_SECONDS = 0.03


class StartingScreen(Dialog):
    def __init__(self, start: BackgroundStart, text: str) -> None:
        super().__init__(f"⊢ coprover · {start.plan.file.name}")
        self._start, self._text, self._began = start, text, time.monotonic()
        self._file, self._progress = FilePane(text), Bar("progress")

    def contents(self) -> Iterable[Widget]:
        return self._file, self._progress

    def begin(self) -> None:
        super().begin()
        self._file.set_text(self._text)
        for offset in sorry_offsets(self._text)[:1]:
            self.call_after_refresh(self._file.jump_to, position_at(self._text, offset))
        self._looking = self.set_interval(LOOK_SECONDS, self._look)

    def _look(self) -> None:
        self._progress.show(
            line((self._start.progress, "agent"), (f" · {time.monotonic() - self._began:.0f} s", "muted"))
        )
        if (outcome := self._start.outcome).done():
            self._looking.stop()
            if outcome.exception():
                self.app.exit()
            else:
                self._start.is_shown = True
                self.replace_with(RunScreen(Link(outcome.result())))

    def action_cancel(self) -> None:
        self.app.exit()
