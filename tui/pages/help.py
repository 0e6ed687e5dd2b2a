"""The keys of the keymap in use, and what the marks mean."""

from rich.text import Text

from coprover.keymaps import keys
from coprover.keymaps.actions import GROUPS
from coprover.keymaps.keymap import Keymap
from coprover.tui.dialogs.dialog import Page
from coprover.tui.panes.file import CHECKING, SIGNS
from coprover.tui.render.text import fitted, heading, line, wrapped
from coprover.tui.widgets.keyboard import host_of

NARROWEST_COLUMN = 48
KEYS_WIDTH = 11
_MARKS = [
    (SIGNS["error"], "An error"),
    (SIGNS["sorry"], "A sorry: an open goal"),
    (CHECKING, "Lean is checking these lines"),
    (("▎", "agent"), "The last edit, by the agent"),
    (("▎", "person"), "The last edit, by you"),
    (("+ -", "good"), "In a goal: what the last tactic added or took away"),
    (("^s", "key"), "A key with ctrl. Most keys on screen can be clicked"),
    (("\\to", "symbol"), "Wherever you type, Lean's abbreviations give → and the rest"),
]


class HelpPage(Page):
    can_help = False

    def __init__(self) -> None:
        super().__init__("Help")
        self._width = 0

    def redraw(self) -> None:
        super().redraw()
        if self._width == self.reader.scrollable_content_region.width:
            return
        self._width = self.reader.scrollable_content_region.width
        count = max(self._width // NARROWEST_COLUMN, 1)
        width = self._width // count
        sections = _sections(host_of(self).keyboard.keymap, width - 2)
        columns: list[list[Text]] = [[] for _ in range(count)]
        for section in sections:
            min(columns, key=len).extend([*section, line()])
        height = max(map(len, columns))
        padded = [[*column, *[line()] * (height - len(column))] for column in columns]
        rows = [line(*(fitted(cell, width) for cell in row)) for row in zip(*padded, strict=True)]
        self.reader.show(rows, keep_place=True)


def _sections(keymap: Keymap, width: int) -> list[list[Text]]:
    sections = []
    for group, actions in GROUPS.items():
        rows = [heading(group)]
        for action in actions:
            bound = " ".join(map(keys.shown, keymap.keys.get(action.name, ())))
            rows += _entry((bound, "key") if bound else ("palette", "muted"), action.description, width)
        sections.append(rows)
    marks = [heading("Marks"), *(row for mark, meaning in _MARKS for row in _entry(mark, meaning, width))]
    return [*sections[:2], marks, *sections[2:]]


def _entry(key: tuple[str, str], meaning: str, width: int) -> list[Text]:
    indent = max(KEYS_WIDTH, len(key[0]) + 2)
    first, *rest = wrapped(line(meaning), width - indent)
    return [line(fitted(line(" ", key), indent), first), *(line(" " * indent, part) for part in rest)]
