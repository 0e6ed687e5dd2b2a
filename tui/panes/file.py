"""The working file: read while the agent works, and edited in place."""

from collections.abc import Callable
from typing import Any

from rich.segment import Segment
from rich.text import Text
from textual.geometry import Offset
from textual.strip import Strip
from textual.widgets.text_area import Location, Selection

from coprover.agent.journal.events import Edited
from coprover.agent.journal.state import WorkingText
from coprover.agent.splices import Splice
from coprover.keymaps.actions import Mode
from coprover.lean.check import Check, Finding
from coprover.lean.positions import Position, changed_span, lines_of, position_at
from coprover.tui.highlight import code_lines, lean_line
from coprover.tui.widgets.text_box import TextBox, to_buffer

WRAPPED_UP_TO_LINES = 1500
"""TextArea wraps the whole text at every change of width, which a longer file would feel."""
SIGNS = {"error": ("✗", "bad.strong"), "sorry": ("○", "open.strong"), "warning": ("!", "open"), "info": ("i", "agent")}
CHECKING = ("┊", "open")
AUTHORS = {"agent": "agent", "person": "person", "harness": "muted"}
Spans = tuple[tuple[int, int], ...]


class FilePane(TextBox):
    def __init__(self, text: str) -> None:
        super().__init__(Mode.EDIT)
        self.read_only = self.show_line_numbers = True
        self.soft_wrap = text.count("\n") <= WRAPPED_UP_TO_LINES
        self.following = True
        self.moved: Callable[[], None] = lambda: None
        self.check = Check()
        self.stale = False
        self._text = ""
        self._code: list[str] | None = None
        self._signs: dict[int, tuple[str, str]] = {}
        self._checking: Spans = ()
        self._edit: Edited | None = None
        self._edited: Spans = ()
        self._agent_at: Location = (0, 0)

    @property
    def position(self) -> Position:
        return Position(self.cursor_location[0] + 1, self.cursor_location[1] + 1)

    def show(self, file: WorkingText) -> None:
        """While the person is not editing."""
        if file.text != self._text or file.last_edit is not self._edit:
            self.set_text(file.text)
            self._mark_edit(file)
            self.notify_style_update()
            self.refresh()
            if self.following:
                self.follow()
        self.show_check(file.check, stale=not file.answered or file.failure is not None)

    def set_text(self, text: str) -> None:
        """The cursor and the view stay where they are."""
        start, old_stop, new_stop = changed_span(old := self.value, text)
        if old != text:
            top = self.scroll_y
            self.replace(to_buffer(text[start:new_stop]), _location(old, start), _location(old, old_stop))
            self.scroll_to(y=top, animate=False, immediate=True)
        self.history.clear()
        self._text = text

    def show_check(self, check: Check, stale: bool) -> None:
        if check is self.check and stale == self.stale:
            return
        self.check, self.stale = check, stale
        marked = [(found.severity, found) for found in check.diagnostics] + [("sorry", goal) for goal in check.goals]
        marked.sort(key=lambda mark: -list(SIGNS).index(mark[0]))
        self._signs = {found.start.line: SIGNS[kind] for kind, found in marked}
        self.notify_style_update()
        self.refresh()

    def show_checking(self, spans: Spans) -> None:
        if spans != self._checking:
            self._checking = spans
            self.refresh()

    def splice(self, splice: Splice) -> None:
        text = self.value
        ends = _location(text, splice.start), _location(text, splice.stop)
        self.history.checkpoint()
        self.replace(to_buffer(splice.text), *ends, maintain_selection_offset=False)

    def follow(self) -> None:
        self.following = True
        self._centre(self._agent_at)

    def jump_to(self, position: Position) -> None:
        self.following = False
        self._centre((position.line - 1, position.column - 1))

    def _centre(self, location: Location) -> None:
        top, height = self.scroll_offset.y, self.size.height
        self.selection = Selection.cursor(location)
        y = self.wrapped_document.location_to_offset(self.cursor_location).y
        in_view = top + height // 6 <= y < top + height * 5 // 6
        self.scroll_to(y=top if in_view else y - height // 2, animate=False, immediate=True)

    def _mark_edit(self, file: WorkingText) -> None:
        self._edit, spans, shift = file.last_edit, [], 0
        places: list[Finding] = [*file.check.goals, *file.check.errors]
        at = places[0].start if places else Position(1, 1)
        for splice in file.last_edit.splices if file.last_edit else ():
            start = splice.start + shift
            first = position_at(file.text, start + len(splice.text) - len(splice.text.lstrip("\n")))
            at = position_at(file.text, start + len(splice.text.rstrip()))
            spans.append((first.line, max(at.line, first.line)))
            shift += splice.growth
        self._edited, self._agent_at = (
            tuple(spans),
            (at.line - 1, len(lines_of(file.text)[at.line - 1]) if spans else at.column - 1),
        )

    def text_changed(self) -> None:
        self._code = None
        if not self.read_only:
            self._text, self._edited = "", ()
            super().text_changed()

    def move_cursor(self, *arguments: Any, **options: Any) -> None:
        self.following = False
        super().move_cursor(*arguments, **options)

    def let_go(self) -> None:
        self.following = False
        self.moved()

    on_mouse_scroll_up = on_mouse_scroll_down = on_mouse_down = on_scroll_to = on_scroll_up = on_scroll_down = let_go

    def on_text_area_selection_changed(self) -> None:
        self.moved()

    def on_resize(self) -> None:
        if self.following:
            self.call_after_refresh(lambda: self.follow() if self.following else None)

    def get_line(self, line_index: int) -> Text:
        if self._code is None:
            self._code = code_lines(self.text)
        text = lean_line(self.document.get_line(line_index), self._code[line_index])
        number = line_index + 1
        if not self.stale and self._signs.get(number) == SIGNS["error"]:
            for error in self.check.errors:
                if error.start.line == number:
                    text.stylize(
                        "flawed", error.start.column - 1, error.end.column - 1 if error.end.line == number else None
                    )
        return text

    @property
    def gutter_width(self) -> int:
        """With room for a sign before the number."""
        return super().gutter_width + 2

    def render_line(self, y: int) -> Strip:
        strip, y = super().render_line(y), y + self.scroll_offset.y
        if y >= self.wrapped_document.height:
            return strip
        row, column = self.wrapped_document.offset_to_location(Offset(0, y))
        sign = self._signs.get(row + 1) if column == 0 else None
        if any(first <= row + 1 <= last for first, last in self._checking):
            sign = CHECKING
        elif sign and self.stale:
            sign = (sign[0], "muted")
        if sign:
            strip = self._with_mark(strip, 0, *sign)
        if self._edit and any(first <= row + 1 <= last for first, last in self._edited):
            strip = self._with_mark(strip, self.gutter_width - 1, "▎", AUTHORS[self._edit.author])
        return strip

    def _with_mark(self, strip: Strip, x: int, mark: str, style: str) -> Strip:
        cell = Strip([Segment(mark, self.rich_style + self.app.console.get_style(style))])
        return Strip.join([strip.crop(0, x), cell, strip.crop(x + 1)])


def _location(text: str, offset: int) -> Location:
    line, column = position_at(text, offset)
    return line - 1, column - 1
