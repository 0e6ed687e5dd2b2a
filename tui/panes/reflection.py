"""What carries over from one iteration to the next: the person's hints, and the reflections."""

from collections.abc import Callable
from pathlib import Path

from rich.text import Text

from coprover.agent.journal import events, history
from coprover.agent.journal.folds.hints import Hint
from coprover.agent.journal.state import RunState
from coprover.keymaps.actions import Mode
from coprover.tui.render.highlight import diff_lines
from coprover.tui.render.markdown import markdown_lines
from coprover.tui.render.text import fitted, gist, line
from coprover.tui.widgets.keyboard import host_of
from coprover.tui.widgets.lines import Reader

LISTED_HINTS = 5
HINT_CHARACTERS = 140
SHORT_BELOW_ROWS = 8
"""In a pane that short, each hint gets one line."""
_GUIDE = [
    ("hint", "Give a hint. It stands until you withdraw it."),
    ("edit", "Edit the file yourself, with live goals."),
    ("pause", "Pause. Nothing is lost, and nothing is spent."),
    ("submit", "Have the validator judge the file now."),
]


def hint_state(hint: Hint) -> Text:
    return line(("✓ delivered", "good") if hint.told == hint.text else ("… pending  ", "open"))


class ReflectionPane(Reader):
    def __init__(self, journal: Path) -> None:
        super().__init__()
        self.comparing = False
        self.title = ""
        self.text = ""
        self._journal = journal
        self._written: list[tuple[int, int]] = []
        """The iteration and the offset of each reflection."""
        self._chosen: int | None = None
        self._shown: tuple[object, object] | None = None
        self.resized: Callable[[], None] = lambda: None

    def on_resize(self) -> None:
        self.resized()

    def show_state(self, state: RunState, guide: bool) -> None:
        """Shows the hints and a reflection. With `guide`, an empty pane tells a newcomer how to join in."""
        hints = {number: (hint.text, hint.told) for number, hint in state.hints.by_number.items()}
        showing = (state.cycle.reflection, state.cycle.reflected_in, self._chosen, self.comparing, hints, guide)
        if (showing, self.size) == self._shown:
            return
        is_resized = self._shown is not None and showing == self._shown[0]
        self._shown = showing, self.size
        offsets = enumerate(chapter.reflection_offset for chapter in state.chapters)
        self._written = [(iteration, offset) for iteration, offset in offsets if offset is not None]
        rows = [
            *_hint_lines(state, self._room if self.size.height < SHORT_BELOW_ROWS else HINT_CHARACTERS),
            *self._reflection_lines(state),
        ]
        if guide and not (self._written or state.hints.by_number):
            keyboard = host_of(self).keyboard
            rows += [line(), *(keyboard.button(offer, Mode.WATCH) for offer in _GUIDE)]
        self.show(rows, keep_place=is_resized)

    def _reflection_lines(self, state: RunState) -> list[Text]:
        self.title = self.text = ""
        if not self._written:
            off = state.settings.reflection == "off"
            none = "Reflection is off." if off else "A reflection comes after each rejected submission."
            return [line((none, "muted"))]
        index = self._index
        event = self._read(index)
        self.text = event.text
        author = " · edited by you" if event.author == "person" else ""
        self.title = f"{index + 1}/{len(self._written)} · iteration {self._written[index][0]}{author}"
        if not self.comparing:
            return markdown_lines(event.text, self._room)
        self.title += " · changes"
        earlier = self._read(index - 1).text if index else ""
        return diff_lines(earlier, event.text, context=1, lean=False) or [line(("Nothing changed.", "muted"))]

    @property
    def _room(self) -> int:
        return self.scrollable_content_region.width or 80

    @property
    def has_reflection(self) -> bool:
        return bool(self._written)

    @property
    def _index(self) -> int:
        return len(self._written) - 1 if self._chosen is None else min(self._chosen, len(self._written) - 1)

    def _read(self, index: int) -> events.Reflected:
        event = history.event_at(self._journal, self._written[index][1])
        assert isinstance(event, events.Reflected)
        return event

    @property
    def can_cursor_left(self) -> bool:
        return self._index > 0

    @property
    def can_cursor_right(self) -> bool:
        return self._index < len(self._written) - 1

    def action_cursor_left(self) -> None:
        self._chosen = self._index - 1

    def action_cursor_right(self) -> None:
        self._chosen = self._index + 1 if self._index + 2 < len(self._written) else None


def _hint_lines(state: RunState, width: int) -> list[Text]:
    standing = list(state.hints.standing.items())
    earlier = len(standing) - LISTED_HINTS
    rows = [line((f"and {earlier} earlier hints", "muted"))] if earlier > 0 else []
    for number, text in standing[-LISTED_HINTS:]:
        row = line((f"◆ hint {number} ", "person"), hint_state(state.hints.by_number[number]), " ", gist(text))
        rows.append(fitted(row, width) if row.cell_len > width else row)
    return [*rows, line()] if rows else []
