"""The source of a library's module, to read."""

from collections.abc import Iterable
from pathlib import Path

from textual.widget import Widget

from coprover.lean.text.positions import Position
from coprover.tui.dialogs.dialog import Dialog
from coprover.tui.panes.file import FilePane
from coprover.tui.widgets.keyboard import Offer
from coprover.tui.widgets.text_box import from_buffer

SHOWN_PATH_PARTS = 4


class SourcePage(Dialog):
    def __init__(self, path: Path, text: str, position: Position) -> None:
        super().__init__(f"{Path(*path.parts[-SHOWN_PATH_PARTS:])} · read-only")
        self._path, self._text, self._position = path, text, position
        self._file = FilePane(text)

    def contents(self) -> Iterable[Widget]:
        yield self._file

    def begin(self) -> None:
        super().begin()
        self._file.open_at(self._text, self._position)

    def offers(self) -> list[Offer]:
        return [("yank", "Copy the selection, or the path")]

    def action_yank(self) -> None:
        self.copy(from_buffer(self._file.selected_text) or f"{self._path}:{self._file.position.line}")
