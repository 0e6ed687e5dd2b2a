"""Text on screen, a line at a time: only what is in view is ever drawn."""

from collections.abc import Callable

from rich.style import Style
from rich.text import Text
from textual import events
from textual.cache import LRUCache
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from coprover.tui.render.text import fitted, line, wrapped


class Lines(Widget):
    """Draws rows of text, each only once for as long as it looks the same."""

    def __init__(self, id: str | None = None) -> None:  # noqa: A002
        super().__init__(id=id)
        self._strips: LRUCache[object, Strip] = LRUCache(256)
        self._paper = (0, Style())

    def render_lines(self, crop: Region) -> list[Strip]:
        self._paper = self.size.width, self.rich_style
        return super().render_lines(crop)

    def strip_of(self, text: Text) -> Strip:
        look = (text.plain, tuple(text.spans), self._paper)
        if (strip := self._strips.get(look)) is None:
            width, style = self._paper
            strip = Strip(text.render(self.app.console)).adjust_cell_length(width).apply_style(style)
            self._strips[look] = strip
        return strip


class Bar(Lines):
    """A few lines that take no focus. It is hidden while it has none."""

    def __init__(self, id: str | None = None) -> None:  # noqa: A002
        super().__init__(id=id)
        self.rows: list[Text] = []
        self.display = False

    def show(self, *rows: Text) -> None:
        if list(rows) == self.rows:
            return
        if len(rows) != len(self.rows):
            self.display, self.styles.height = bool(rows), len(rows)
        self.rows = list(rows)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        return self.strip_of(self.rows[y] if y < len(self.rows) else line())


class ScrollingLines(Lines, ScrollView, can_focus=True):
    """Rows that the cursor keys go through."""

    def step(self, rows: int) -> None:
        raise NotImplementedError

    def action_cursor_up(self) -> None:
        self.step(-1)

    def action_cursor_down(self) -> None:
        self.step(1)

    def action_cursor_page_up(self) -> None:
        self.step(1 - self.size.height)

    def action_cursor_page_down(self) -> None:
        self.step(self.size.height - 1)

    def action_to_top(self) -> None:
        self.step(-self.virtual_size.height)

    def action_to_bottom(self) -> None:
        self.step(self.virtual_size.height)

    action_cursor_line_start = action_to_top
    action_cursor_line_end = action_to_bottom


class Reader(ScrollingLines):
    """Lines that wrap and scroll."""

    def __init__(self, rows: list[Text] | None = None, id: str | None = None) -> None:  # noqa: A002
        super().__init__(id=id)
        self.rows = rows or []
        self.rows_spared = 12
        self._wrapped: list[Text] = []
        self._width = 0

    def show(self, rows: list[Text], keep_place: bool = False) -> None:
        self.rows = rows
        self._wrap()
        if not keep_place:
            self.scroll_to(y=0, animate=False, immediate=True)

    def on_resize(self) -> None:
        if self._width != self.scrollable_content_region.width:
            self._wrap()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        """The height that the text needs, less what a dialog must keep for its answers."""
        most = max(viewport.height - self.rows_spared, 3)
        width -= self.styles.scrollbar_size_vertical
        return min(sum(len(wrapped(row, width)) for row in self.rows[:most]), most)

    def height_of(self, rows: list[Text]) -> int:
        return sum(len(wrapped(row, self.scrollable_content_region.width)) for row in rows)

    def _wrap(self) -> None:
        self._width = self.scrollable_content_region.width
        self._wrapped = [part for row in self.rows for part in wrapped(row, self._width)]
        self.virtual_size = Size(0, len(self._wrapped))
        self.refresh()

    def render_line(self, y: int) -> Strip:
        y += self.scroll_offset.y
        return self.strip_of(self._wrapped[y] if y < len(self._wrapped) else line())

    def step(self, rows: int) -> None:
        self.scroll_to(y=self.scroll_y + rows, animate=False, immediate=True, force=True)


class RowList(ScrollingLines):
    """Any number of one-line rows, and a cursor."""

    def __init__(self, draw: Callable[[int, int], Text], id: str | None = None) -> None:  # noqa: A002
        """`draw` takes a row's index and the width."""
        super().__init__(id=id)
        self._draw = draw
        self.count = self.cursor = 0
        self.moved: Callable[[], None] = lambda: None
        """The person has moved the cursor."""
        self.clicked: Callable[[], None] = lambda: None
        """The person has clicked the row that the cursor was on."""
        self.placeholder = ""

    def set_count(self, count: int) -> None:
        self.count, self.cursor = count, max(min(self.cursor, count - 1), 0)
        self.virtual_size = Size(0, count)
        self.refresh()

    def place_cursor(self, index: int) -> None:
        self.cursor = max(min(index, self.count - 1), 0)
        top = min(max(self.scroll_offset.y, self.cursor - self.size.height + 1), self.cursor)
        self.scroll_to(y=top, animate=False, immediate=True, force=True)
        self.refresh()

    def move_cursor(self, index: int) -> None:
        self.place_cursor(index)
        self.moved()

    def on_resize(self) -> None:
        self.place_cursor(self.cursor)

    def on_click(self, event: events.Click) -> None:
        place = event.get_content_offset(self)
        if place is not None and (index := place.y + self.scroll_offset.y) < self.count:
            again = index == self.cursor
            self.move_cursor(index)
            if again or not self.can_focus:
                self.clicked()

    def render_line(self, y: int) -> Strip:
        index, width = y + self.scroll_offset.y, self.scrollable_content_region.width
        if index >= self.count:
            return self.strip_of(line(("" if index else self.placeholder, "muted")))
        text = fitted(self._draw(index, width), width)
        if index == self.cursor:
            text.stylize("selected" if self.has_focus or not self.can_focus else "selected.elsewhere")
        return self.strip_of(text)

    def step(self, rows: int) -> None:
        self.move_cursor(self.cursor + rows)
