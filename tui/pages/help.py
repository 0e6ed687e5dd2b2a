"""The keys of the keymap in use, and what the marks mean."""

from rich.text import Text

from coprover.keymaps import keys
from coprover.keymaps.actions import GROUPS
from coprover.keymaps.keymap import Keymap
from coprover.tui.dialogs.dialog import Page
from coprover.tui.keyboard import keyboard_of
from coprover.tui.panes.file import CHECKING, SIGNS
from coprover.tui.text import fitted, heading, line

COLUMN_WIDTH = 78
_MARKS = [
    (SIGNS["error"], "An error"),
    (SIGNS["sorry"], "A sorry: an open goal"),
    (CHECKING, "Lean is checking these lines"),
    (("▎", "agent"), "The last edit, by the agent"),
    (("▎", "person"), "The last edit, by you"),
    (("+ -", "good"), "In a goal: what the last tactic added or took away"),
    (("\\to", "symbol"), "Wherever you type, Lean's abbreviations give → and the rest"),
]


class HelpPage(Page):
    can_help = False

    def __init__(self) -> None:
        super().__init__("Help")

    def redraw(self) -> None:
        super().redraw()
        sections = _sections(keyboard_of(self).keymap)
        count = max(self.reader.size.width // COLUMN_WIDTH, 1)
        columns: list[list[Text]] = [[] for _ in range(count)]
        for section in sections:
            min(columns, key=len).extend([*section, line()])
        height = max(map(len, columns))
        padded = [[*column, *[line()] * (height - len(column))] for column in columns]
        rows = [line(*(fitted(cell, COLUMN_WIDTH) for cell in row[:-1]), row[-1]) for row in zip(*padded, strict=True)]
        self.reader.show(rows, keep_place=True)


def _sections(keymap: Keymap) -> list[list[Text]]:
    sections = []
    for group, actions in GROUPS.items():
        rows = [heading(group)]
        for action in actions:
            bound = " ".join(map(keys.shown, keymap.keys.get(action.name, ())))
            rows.append(
                line(" ", (bound.ljust(11), "key") if bound else ("palette    ", "muted"), " ", action.description)
            )
        sections.append(rows)
    marks = [heading("Marks"), *(line(" ", (mark.ljust(12), style), meaning) for (mark, style), meaning in _MARKS)]
    return [*sections[:2], marks, *sections[2:]]
