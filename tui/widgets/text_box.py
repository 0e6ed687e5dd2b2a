"""Every place to type in, from a one-line field to the working file."""

import re
from collections.abc import Callable

from rich.text import Text
from textual.widgets import TextArea
from textual.widgets.text_area import Edit, EditResult, Location

from coprover.agent.text.visible import visible
from coprover.keymaps.abbreviations import CURSOR
from coprover.keymaps.actions import Mode
from coprover.tui.widgets.keyboard import host_of

INDENT = "  "
# TextArea would end a line at each of these, and Lean does not. Surrogates stand in, as no valid text has one.
_SEPARATORS = "\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"
_STAND_INS = "".join(chr(0xD800 + number) for number in range(len(_SEPARATORS)))


def to_buffer(text: str) -> str:
    return _swapped(text, _SEPARATORS, _STAND_INS)


def from_buffer(text: str) -> str:
    return _swapped(text, _STAND_INS, _SEPARATORS)


def _swapped(text: str, old: str, new: str) -> str:
    for character, replacement in zip(old, new, strict=True):
        text = text.replace(character, replacement)
    return text


class TextBox(TextArea):
    def __init__(self, mode: Mode, text: str = "", placeholder: str = "", abbreviates: bool = True) -> None:
        """`placeholder` is coprover's own words."""
        super().__init__(
            to_buffer(text), soft_wrap=mode != Mode.FIELD, placeholder=placeholder, highlight_cursor_line=False
        )
        self.mode = mode
        self.changed: Callable[[], None] = lambda: None
        self.cursor_blink = False
        self.indent_width = len(INDENT)
        self.set_class(mode == Mode.FIELD, "field")
        self._abbreviates = abbreviates
        self._backslash: Location | None = None

    def on_mount(self) -> None:
        if not self.read_only:
            self.action_to_bottom()

    @property
    def value(self) -> str:
        return from_buffer(self.text)

    def set_value(self, text: str) -> None:
        self.replace(to_buffer(text), (0, 0), self.document.end, maintain_selection_offset=False)

    def get_line(self, line_index: int) -> Text:
        return Text(visible(self.document.get_line(line_index)), end="", no_wrap=True)

    def find_matching_bracket(self, bracket: str, search_from: Location) -> None:
        """Finds none. TextArea would search to the end of the text for the partner of a bracket that has none yet."""

    def edit(self, edit: Edit) -> EditResult:
        result = super().edit(edit)
        self.text_changed()
        return result

    def undo(self) -> None:
        super().undo()
        self.text_changed()

    def redo(self) -> None:
        super().redo()
        self.text_changed()

    def text_changed(self) -> None:
        self.changed()

    def put(self, text: str) -> None:
        """Writes the text in place of the selection."""
        text = text.replace("\n", " ") if self.mode == Mode.FIELD else text
        self.replace(to_buffer(text), *self.selection, maintain_selection_offset=False)

    def write(self, character: str) -> None:
        """Takes a typed character, which may begin, continue or end an abbreviation."""
        table, typed = host_of(self).keyboard.abbreviations, self._abbreviation()
        if typed is not None and table.expansion(typed + character) is not None:
            self.put(character)
            self.suggestion = visible(f" {table.expansion(typed + character)}".replace(CURSOR, "").replace("\n", " "))
            if table.is_finished(typed + character):
                self.finish_abbreviation()
            return
        self.finish_abbreviation()
        start = min(self.selection)
        self.put(character)
        if character == "\\" and self._abbreviates:
            self._backslash = start

    def finish_abbreviation(self) -> bool:
        start, expansion = self._backslash, host_of(self).keyboard.abbreviations.expansion(self._abbreviation() or "")
        self._backslash, self.suggestion = None, ""
        if start is None or expansion is None:
            return False
        before, _, after = to_buffer(expansion).partition(CURSOR)
        cursor = self.replace(before, start, self.cursor_location, maintain_selection_offset=False).end_location
        if after:
            self.insert(after)
            self.move_cursor(cursor)
        return True

    def _abbreviation(self) -> str | None:
        """What has been typed since the backslash, if the cursor is still there."""
        if self._backslash is None or self._backslash[0] != self.cursor_location[0] or not self.selection.is_empty:
            return None
        typed = self.document.get_line(self._backslash[0])[self._backslash[1] : self.cursor_location[1]]
        return typed[1:] if typed.startswith("\\") else None

    @property
    def can_cursor_up(self) -> bool:
        """Whether the box takes these keys. A field leaves them to the list below it."""
        return self.mode != Mode.FIELD

    can_cursor_down = can_cursor_page_up = can_cursor_page_down = can_cursor_up

    def action_newline(self) -> None:
        row, column = min(self.selection)
        before = self.document.get_line(row)[:column]
        depth = len(before) - len(before.lstrip(" ·" if self.mode == Mode.EDIT else " "))
        opens = self.mode == Mode.EDIT and re.search(r"(?:\bby|:=|=>)$", before.rstrip())
        self.put("\n" + " " * depth + (INDENT if opens else ""))

    def action_indent(self) -> None:
        if self.selection.is_empty:
            self.put(INDENT)
        else:
            for row in self.selected_rows():
                self.insert(INDENT, (row, 0))

    def action_dedent(self) -> None:
        for row in self.selected_rows():
            start = self.document.get_line(row)[: len(INDENT)]
            self.delete((row, 0), (row, len(start) - len(start.lstrip(" "))))

    def selected_rows(self) -> range:
        (first, _), (last, column) = sorted(self.selection)
        return range(first, last + (column > 0 or last == first))

    def action_delete_to_end_of_line(self) -> None:
        if self.cursor_at_end_of_line:
            self.action_delete_right()
        else:
            super().action_delete_to_end_of_line()

    def action_copy(self) -> None:
        if self.selected_text:
            self.app.copy_to_clipboard(visible(self.selected_text))

    def action_cut(self) -> None:
        self.action_copy()
        self.put("")

    def action_paste(self) -> None:
        self.put(self.app.clipboard)

    def action_to_top(self) -> None:
        self.move_cursor((0, 0))

    def action_to_bottom(self) -> None:
        self.move_cursor(self.document.end)

    def action_select_up(self) -> None:
        self.action_cursor_up(select=True)

    def action_select_down(self) -> None:
        self.action_cursor_down(select=True)

    def action_select_left(self) -> None:
        self.action_cursor_left(select=True)

    def action_select_right(self) -> None:
        self.action_cursor_right(select=True)

    def action_select_to_start(self) -> None:
        self.action_cursor_line_start(select=True)

    def action_select_to_end(self) -> None:
        self.action_cursor_line_end(select=True)
