"""TextArea's documents, made to cost the same for any length. Its own go through every line for each row drawn."""

from rich.cells import cell_len
from textual.geometry import Size
from textual.widgets.text_area import Document, EditResult, Location, WrappedDocument

from coprover.tui.render.highlight import code_lines

READ_AHEAD_LINES = 100


class LongDocument(Document):
    def __init__(self) -> None:
        super().__init__("")
        self.version = 0
        self._joined: str | None = None
        self._widths = [0]
        self._code: list[str] = []

    @property
    def text(self) -> str:
        if self._joined is None:
            self._joined = super().text
        return self._joined

    def replace_range(self, start: Location, end: Location, text: str) -> EditResult:
        result = super().replace_range(start, end, text)
        (top, _), (bottom, _) = sorted((start, end))
        written = self.lines[top : result.end_location[0] + 1]
        self._widths[top : bottom + 1] = [cell_len(row.replace("\t", "  ")) for row in written]
        self._joined, self.version = None, self.version + 1
        del self._code[top:]
        return result

    def code_line(self, row: int) -> str:
        """That line of `code_only(text)`. After an edit, reading goes on from the last command before it."""
        if row >= len(self._code):
            # Comments and literals are masked, so a line whose code begins with a letter begins outside them.
            start = next((n for n in reversed(range(len(self._code))) if self._code[n][:1].isalpha()), 0)
            self._code[start:] = code_lines("\n".join(self.lines[start : row + READ_AHEAD_LINES]))
        return self._code[row]

    def get_size(self, tab_width: int) -> Size:
        return Size(max(self._widths), self.line_count)


class LongWrapping(WrappedDocument):
    def __init__(self, document: LongDocument, tab_width: int) -> None:
        self._long = document
        self._wrapped_at = (0, -1)
        """The width and the version."""
        super().__init__(document, tab_width=tab_width)

    @property
    def height(self) -> int:
        last = self.document.line_count - 1
        return self.location_to_offset((last, 0)).y + len(self.get_offsets(last)) + 1

    def wrap(self, width: int, tab_width: int | None = None) -> None:
        if self._wrapped_at != (width, self._long.version):
            self._wrapped_at = width, self._long.version
            super().wrap(width, tab_width)

    def wrap_range(self, start: Location, old_end: Location, new_end: Location) -> None:
        self._wrapped_at = self._wrapped_at[0], self._long.version
        super().wrap_range(start, old_end, new_end)
