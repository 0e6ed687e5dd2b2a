"""A titled frame over the screen beneath, with its keys on the last line."""

from collections.abc import Iterable

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget

from coprover.tui.render.text import line, plain
from coprover.tui.widgets.keyboard import Offer
from coprover.tui.widgets.lines import Bar, Reader
from coprover.tui.widgets.screen import KeyedScreen


class Dialog(KeyedScreen):
    WAY_OUT: Offer = "cancel"

    def __init__(self, title: str) -> None:
        super().__init__()
        self.frame = Vertical(id="frame")
        self._keys = Bar("keys")
        self.retitle(title)

    def retitle(self, title: str) -> None:
        self.title_text = title
        self.frame.border_title = Content(line(title).plain)

    def contents(self) -> Iterable[Widget]:
        raise NotImplementedError

    def offers(self) -> list[Offer]:
        return []

    def compose(self) -> ComposeResult:
        with self.frame:
            yield from self.contents()
            yield self._keys

    def begin(self) -> None:
        self.focus_next()
        self.call_after_refresh(self.redraw)

    def redraw(self) -> None:
        self._keys.show(self.key_line(self.offers(), [self.WAY_OUT], self._keys.size.width or self.app.size.width))

    def close(self) -> None:
        if self.app.screen is self:
            self.app.pop_screen()

    def action_cancel(self) -> None:
        self.close()

    def action_quit(self) -> None:
        self.action_cancel()


class Page(Dialog):
    """A dialog with a text to read and copy."""

    def __init__(self, title: str, rows: list[Text] | None = None) -> None:
        super().__init__(title)
        self.reader = Reader(rows)

    def contents(self) -> Iterable[Widget]:
        yield self.reader

    def offers(self) -> list[Offer]:
        return ["yank"]

    def action_yank(self) -> None:
        self.copy(plain(self.reader.rows))


class Note(Page):
    """A page that is no larger than its text."""

    def __init__(self, title: str, rows: list[Text]) -> None:
        super().__init__(title, rows)
        self.reader.rows_spared = 4

    def action_accept(self) -> None:
        self.close()
