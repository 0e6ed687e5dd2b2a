"""The transcript, a line a row, and under it the reply that is streaming."""

from bisect import bisect_left

from rich.text import Text
from textual.cache import LRUCache

from coprover.agent.journal.history import Row
from coprover.agent.run.protocol import Doing
from coprover.tui.model.link import Link
from coprover.tui.model.transcript import FILTERS, Transcript
from coprover.tui.render.rows import row_line
from coprover.tui.render.text import line, wrapped
from coprover.tui.widgets.lines import RowList

_STREAM_STYLES = {"thinking": "aside", "text": "", "call": "symbol"}


class CallsPane(RowList):
    def __init__(self, link: Link) -> None:
        super().__init__(self._row_line)
        self.transcript = Transcript(link)
        self.following = True
        self.filter: str | None = None
        self.placeholder = "No row passes the filter."
        self._link = link
        self._passed: list[int] = []
        self._drawn: LRUCache[tuple[int, int], Text] = LRUCache(256)
        self._offset = -1
        self._tested = 0

    @property
    def number(self) -> int:
        """The number of the selected row in the whole transcript."""
        return self._passed[self.cursor] if self.filter and self._passed else self.cursor

    @property
    def selected(self) -> Row | None:
        return self.transcript.row(self.number) if self.count else None

    @property
    def note(self) -> str:
        place = "following" if self.following else f"{self.cursor + 1}/{self.count}"
        return f"only: {self.filter.lower()} · {place}" if self.filter else place

    def sync(self) -> None:
        if self._offset == self._link.state.offset:
            return
        self._offset = self._link.state.offset
        self.transcript.update()
        if self.filter:
            added = range(self._tested, len(self.transcript))
            self._passed += [n for n in added if (row := self.transcript.row(n)) and FILTERS[self.filter](row)]
        self._tested = len(self.transcript)
        self._recount()

    def go_to(self, number: int) -> None:
        self.move_cursor(bisect_left(self._passed, number) if self.filter else number)

    def move_cursor(self, index: int) -> None:
        self.following = index >= self.count - 1
        super().move_cursor(index)

    def follow(self) -> None:
        self.following = True
        self._recount()

    def let_go(self) -> None:
        self.following = False

    on_mouse_scroll_up = on_scroll_to = on_scroll_up = let_go

    def clear_filter(self) -> None:
        number, self.filter, self._passed = self.number, None, []
        self._recount()
        self.place_cursor(self.count if self.following else number)

    async def set_filter(self, name: str) -> None:
        """Keeps the rows that pass. The newest come first, so a long run has something to show at once."""
        self.filter, self._passed, self.following = name, [], True
        tested = self._tested
        async for numbers in self.transcript.passing(FILTERS[name], range(self._link.state.iteration, -1, -1)):
            if self.filter != name:
                return
            earlier = [number for number in numbers if number < tested]
            self._passed[:0] = earlier
            self.cursor += len(earlier)
            self._recount()
            self.place_cursor(self.cursor)

    def _recount(self) -> None:
        self.set_count(len(self._passed) if self.filter else len(self.transcript))
        if self.following:
            self.place_cursor(self.count)

    def _row_line(self, index: int, width: int) -> Text:
        number = self._passed[index] if self.filter else index
        if (number, width) not in self._drawn and (row := self.transcript.row(number)):
            self._drawn[number, width] = row_line(row, width)
        return self._drawn.get((number, width)) or line(("Not on disk yet.", "muted"))


def latest_line(calls: CallsPane, link: Link, width: int) -> list[Text]:
    """All that is seen of the transcript while its pane is behind a tab."""
    if link.stream and calls.following:
        part, text = link.stream[-1]
        words = " ".join(text[-2 * width :].split())
        return [line(("╌╌ ", "muted"), (words[3 - width :], _STREAM_STYLES[part]))]
    return [row_line(row, width)] if (row := calls.selected) else []


def stream_lines(link: Link, width: int, height: int) -> list[Text]:
    """The end of what the model is writing, under a rule that names it. The height is fixed, so nothing jumps."""
    if not link.stream or height < 2:
        return []
    reflecting = link.activity is not None and link.activity.kind == Doing.REFLECTING
    name = {"thinking": "thinking", "text": "reflecting" if reflecting else "writing", "call": "calling a tool"}
    title = line(("╌╌ ", "muted"), (name[link.stream[-1][0]], "agent"), " ")
    rows = [(row.expandtabs(2), _STREAM_STYLES[part]) for part, text in link.stream for row in text.strip().split("\n")]
    tail = [part for row in rows[1 - height :] for part in wrapped(line(row), width, last=height)][1 - height :]
    return [line(title, ("╌" * (width - title.cell_len), "muted")), *tail, *[line()] * (height - 1 - len(tail))]
