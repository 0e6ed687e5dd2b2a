"""The working file: read while the agent works, and edited in place."""

import re
from collections.abc import Callable
from typing import Any

from rich.segment import Segment
from rich.text import Text
from textual.cache import LRUCache
from textual.geometry import Offset, Region
from textual.strip import Strip
from textual.widgets.text_area import DocumentNavigator, Location, Selection

from coprover.agent.journal.events import Edited
from coprover.agent.journal.folds.working_text import WorkingText
from coprover.agent.workspace.completion import open_target
from coprover.keymaps.actions import Mode
from coprover.lean.server.check import Check
from coprover.lean.text.header import parse_header
from coprover.lean.text.positions import Position, changed_span, lines_of, offset_at, position_at
from coprover.lean.text.splices import Splice
from coprover.lean.validator.records import Challenge
from coprover.tui.render.highlight import lean_line
from coprover.tui.widgets.documents import LongDocument, LongWrapping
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
        self.document = self._source = LongDocument()
        self.wrapped_document = LongWrapping(self._source, self.indent_width)
        self.navigator = DocumentNavigator(self.wrapped_document)
        self.read_only = self.show_line_numbers = True
        self.soft_wrap = text.count("\n") <= WRAPPED_UP_TO_LINES
        self.following = True
        self.moved: Callable[[], None] = lambda: None
        self.wrote: Callable[[], None] = lambda: None
        """The person has typed a character that is no part of an abbreviation, or deleted one."""
        self.jumped_from: list[Location] = []
        self.check = Check()
        self.stale = False
        self._text = ""
        self._signs: dict[int, tuple[str, str]] = {}
        self._flaws: dict[int, tuple[tuple[int, int | None], ...]] = {}
        self._drawn: LRUCache[object, Strip] = LRUCache(512)
        self._view: object = None
        self._height = 0
        self._checking: Spans = ()
        self._edit: Edited | None = None
        self._edited: Spans = ()
        self._agent_at: Location = (0, 0)

    @property
    def position(self) -> Position:
        return Position(self.cursor_location[0] + 1, self.cursor_location[1] + 1)

    @property
    def code_at_cursor(self) -> str:
        """The cursor's line, with its comments and literals masked."""
        return self._source.code_line(self.cursor_location[0])

    def write(self, character: str) -> None:
        super().write(character)
        if self._abbreviation() is None:
            self.wrote()

    def action_delete_left(self) -> None:
        super().action_delete_left()
        if self._abbreviation() is None:
            self.wrote()

    def open_at(self, text: str, position: Position) -> None:
        """Shows a text that is no run's."""
        self.set_text(text)
        self._agent_at = position.line - 1, position.column - 1
        self.follow()

    def show(self, file: WorkingText, challenge: Challenge) -> None:
        """Shows the working file and its check. It is not called while the person edits."""
        if file.text != self._text or file.last_edit is not self._edit:
            self.set_text(file.text)
            self._mark_edit(file, challenge)
            self.notify_style_update()
            self.refresh()
            if self.following:
                self.follow()
        self.show_check(file.check, stale=not file.answered or file.failure is not None)

    def set_text(self, text: str) -> None:
        """Replaces the text. The cursor and the view stay where they are."""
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
        self._flaws = {}
        for start, end in ((error.start, error.end) for error in check.errors if not stale):
            flaw = start.column - 1, end.column - 1 if end.line == start.line else None
            self._flaws[start.line] = (*self._flaws.get(start.line, ()), flaw)
        self.notify_style_update()
        self.refresh()

    def show_checking(self, spans: Spans) -> None:
        # Lean reports its progress many times a second, and mostly on lines that are out of sight.
        before, self._checking = self._checking, spans
        if before != spans and self._lines_in_view(before) != self._lines_in_view(spans):
            self.refresh()

    def _lines_in_view(self, spans: Spans) -> set[int]:
        top, bottom = (
            self.wrapped_document.offset_to_location(Offset(0, self.scroll_offset.y + y))[0] + 1
            for y in (0, self.size.height)
        )
        return {number for first, last in spans for number in range(max(first, top), min(last, bottom) + 1)}

    def splice(self, splice: Splice) -> None:
        text = self.value
        ends = _location(text, splice.start), _location(text, splice.stop)
        self.history.checkpoint()
        self.replace(to_buffer(splice.text), *ends, maintain_selection_offset=False)

    def put_name(self, name: str) -> None:
        """Writes the name in place of the selection, or else of the `sorry` at the cursor."""
        row, column = self.cursor_location
        for hole in re.finditer(r"(?<![\w.'])sorry(?![\w'])", self.document.get_line(row)):
            if self.selection.is_empty and hole.start() <= column <= hole.end():
                self.selection = Selection((row, hole.start()), (row, hole.end()))
        self.put(name)

    def add_import(self, line: str) -> None:
        """The cursor stays with its text."""
        end = parse_header(self.value).end
        self.insert(f"\n{line}" if end else f"{line}\n\n", _location(self.value, end))

    def follow(self) -> None:
        self.following = True
        self._centre(self._agent_at)

    def jump_to(self, position: Position) -> None:
        self.following = False
        self.jumped_from.append(self.cursor_location)
        self._centre((position.line - 1, position.column - 1))

    def jump_back(self) -> None:
        self.following = False
        self._centre(self.jumped_from.pop())

    def _centre(self, location: Location) -> None:
        top = self.scroll_offset.y
        self.selection = Selection.cursor(self.clamp_visitable(location))
        self._scroll_from(top)

    def _scroll_from(self, top: int) -> None:
        """Stays at `top` while the cursor is well in view. A long edit by the agent hides no line's start."""
        y, height = self.wrapped_document.location_to_offset(self.cursor_location).y, self.size.height
        in_view = top + height // 6 <= y < top + height * 5 // 6
        x = 0 if self.following else None
        self.scroll_to(x, top if in_view else y - height // 2, animate=False, immediate=True)

    def scroll_cursor_visible(self, center: bool = False, animate: bool = False) -> Offset:
        """Scrolls to the cursor. TextArea would centre it sideways too, and take a hidden pane to have no width."""
        if self.following:
            self._scroll_from(self.scroll_offset.y)
        elif self.size.area:
            return super().scroll_cursor_visible(animate=animate)
        return Offset()

    def _mark_edit(self, file: WorkingText, challenge: Challenge) -> None:
        self._edit, spans, shift = file.last_edit, [], 0
        at = Position(1, 1) if file.last_edit and file.last_edit.splices else _open_place(file, challenge)
        for splice in file.last_edit.splices if file.last_edit else ():
            start = splice.start + shift
            first = position_at(file.text, start + len(splice.text) - len(splice.text.lstrip("\n")))
            at = position_at(file.text, start + len(splice.text.rstrip()))
            spans.append((first.line, max(at.line, first.line)))
            shift += splice.growth
        self._edited = tuple(spans)
        self._agent_at = at.line - 1, len(lines_of(file.text)[at.line - 1]) if spans else at.column - 1

    def text_changed(self) -> None:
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
        text = lean_line(self.document.get_line(line_index), self._source.code_line(line_index))
        for start, stop in self._flaws.get(line_index + 1, ()):
            text.stylize("flawed", start, stop)
        return text

    @property
    def gutter_width(self) -> int:
        """The gutter's width, with room for a sign before the number."""
        return super().gutter_width + 2

    def render_lines(self, crop: Region) -> list[Strip]:
        self._view = (self.scrollable_content_region.width, self.scroll_offset.x, self.gutter_width, self.soft_wrap)
        self._height = self.wrapped_document.height
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        """One row, kept for as long as it looks the same. TextArea draws every row anew at each key."""
        place = y + self.scroll_offset.y
        if place >= self._height:
            return Strip.blank(self.size.width, self.rich_style)
        row, column = self.wrapped_document.offset_to_location(Offset(0, place))
        sign, author = self._sign_of(row + 1, column == 0), self._author_of(row + 1)
        words = self.document.get_line(row), self._source.code_line(row), self._flaws.get(row + 1)
        look = (self._view, row, column, tuple(self.wrapped_document.get_offsets(row)), words, sign, author)
        (first, _), (last, _) = sorted(self.selection)
        if not first <= row <= last and (kept := self._drawn.get(look)):
            return kept
        strip = super().render_line(y)
        strip = self._with_mark(strip, 0, *sign) if sign else strip
        strip = self._with_mark(strip, self.gutter_width - 1, "▎", author) if author else strip
        if not first <= row <= last:
            self._drawn[look] = strip
        return strip

    def _sign_of(self, number: int, first_row: bool) -> tuple[str, str] | None:
        if any(first <= number <= last for first, last in self._checking):
            return CHECKING
        sign = self._signs.get(number) if first_row else None
        return (sign[0], "muted") if sign and self.stale else sign

    def _author_of(self, number: int) -> str | None:
        marked = any(first <= number <= last for first, last in self._edited)
        return AUTHORS[self._edit.author] if self._edit and marked else None

    def _with_mark(self, strip: Strip, x: int, mark: str, style: str) -> Strip:
        cell = Strip([Segment(mark, self.rich_style + self.app.console.get_style(style))])
        return Strip.join([strip.crop(0, x), cell, strip.crop(x + 1)])


def _open_place(file: WorkingText, challenge: Challenge) -> Position:
    """The first `sorry` or error of a target. Other theorems may be open too."""
    target = open_target(challenge, file.text, file.check)
    start, stop = (target.start, target.stop) if target else (0, len(file.text))
    places = (found.start for found in (*file.check.goals, *file.check.errors))
    return next((at for at in places if start <= offset_at(file.text, at) < stop), position_at(file.text, start))


def _location(text: str, offset: int) -> Location:
    line, column = position_at(text, offset)
    return line - 1, column - 1
