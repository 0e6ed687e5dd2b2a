"""The list of completions, which floats at the cursor."""

from rich.text import Text
from textual.geometry import Offset

from coprover.tui.render.text import gist, line
from coprover.tui.widgets.lines import RowList

ROWS = 6
WIDTH = 72


class CompletionList(RowList, can_focus=False):
    def __init__(self) -> None:
        super().__init__(self._row)
        self.entries: list[tuple[str, str]] = []
        """Each name and its type."""
        self.display = False

    def show(self, entries: list[tuple[str, str]], word_at: Offset) -> None:
        """Shows them under the word, or above it where there is no room. With none, the list is hidden."""
        if entries != self.entries:
            # An answer that comes late must not change what the person has chosen.
            chosen = self.entries[self.cursor] if self.cursor else None
            self.entries = entries
            self.set_count(len(entries))
            self.place_cursor(entries.index(chosen) if chosen in entries else 0)
            self.display = bool(entries)
        if entries:
            screen, height = self.app.size, min(len(entries), ROWS)
            width = min(max(self._row(index, 0).cell_len for index in range(len(entries))) + 2, WIDTH, screen.width)
            y = word_at.y + 1 if word_at.y + height + 3 <= screen.height else word_at.y - height
            self.styles.width, self.styles.height = width, height
            self.styles.offset = max(min(word_at.x - 1, screen.width - width), 0), max(y, 0)

    def _row(self, index: int, _width: int) -> Text:
        name, its_type = self.entries[index]
        return line(" ", (name, "strong"), (f" : {gist(its_type)}" if its_type else "", "muted"))
