"""The person's file, for as long as Lean reads it and there is no run to show."""

import time
from collections.abc import Iterable, Sequence

from textual.widget import Widget

from coprover.agent.client.launch import BackgroundStart
from coprover.lean.text.positions import Position, position_at
from coprover.lean.text.scanner import declarations, sorry_offsets
from coprover.tui.dialogs.dialog import Dialog
from coprover.tui.model.link import Link
from coprover.tui.panes.file import FilePane
from coprover.tui.render.text import line
from coprover.tui.screens.run import RunScreen
from coprover.tui.widgets.lines import Bar

LOOK_SECONDS = 0.03


def likely_target(text: str, select: Sequence[str]) -> Position:
    """The `sorry` of the first declaration that is selected by name or line, as the scanner guesses."""
    for found in declarations(text):
        span = range(position_at(text, found.start).line, position_at(text, found.stop - 1).line + 1)
        if any(f".{found.name}".endswith(f".{each}") or each in map(str, span) for each in select):
            return position_at(text, [*sorry_offsets(text, found.start, found.stop), found.start][0])
    return position_at(text, [*sorry_offsets(text), 0][0])


class StartingScreen(Dialog):
    WAY_OUT = ("cancel", "Call it off")

    def __init__(self, start: BackgroundStart, text: str) -> None:
        super().__init__(f"⊢ coprover · {start.plan.file.name}")
        self._start, self._text, self._began = start, text, time.monotonic()
        self._file, self._progress = FilePane(text), Bar("progress")

    def contents(self) -> Iterable[Widget]:
        return self._file, self._progress

    def begin(self) -> None:
        super().begin()
        self._file.open_at(self._text, likely_target(self._text, self._start.plan.select))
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
