"""The box in which a hint is written."""

from collections.abc import Awaitable, Callable

from coprover.agent.journal.state import RunState
from coprover.tui.dialogs.text_entry import Compose
from coprover.tui.panes.layout import Panes
from coprover.tui.widgets.keyboard import Offer
from coprover.tui.widgets.text_box import from_buffer

Send = Callable[[str, bool], Awaitable[None]]
"""Takes the hint, and whether to interrupt the reply that is under way."""
Keep = Callable[[str], None]
"""Takes a new hint that was not sent. A rewording has none."""


class HintBox(Compose):
    def __init__(
        self, state: RunState, panes: Panes, title: str, send: Send, text: str, keep: Keep | None = None
    ) -> None:
        tactics = state.active.model == "tactics"
        note = "Name tactics or lemmas to try." if tactics else "It stands in every iteration until you withdraw it."
        super().__init__(title, f"{note} Type \\alpha for α.", lambda text: send(text, False), text)
        self._panes, self._send, self._keep = panes, send, keep
        self._history = [hint.text for hint in state.hints.by_number.values() if hint.text] + [text]
        self._recalled = len(self._history) - 1
        self.why_not_send_now = "" if keep else "only a new hint can interrupt"

    def servers(self) -> list[object]:
        return [self, self.focused]

    def offers(self) -> list[Offer]:
        return [("save", "Send"), "send_now", "quote_lines", "quote_goal", ("cursor_up", "History")]

    def action_send_now(self) -> None:
        self.hand_over(lambda text: self._send(text, True))

    def action_cancel(self) -> None:
        if self._keep:
            self._keep(self.text_box.value)
        self.close()

    @property
    def can_cursor_up(self) -> bool:
        return self._recalled > 0 and self.text_box.navigator.is_first_wrapped_line(self.text_box.cursor_location)

    @property
    def can_cursor_down(self) -> bool:
        at_end = self.text_box.navigator.is_last_wrapped_line(self.text_box.cursor_location)
        return self._recalled < len(self._history) - 1 and at_end

    def action_cursor_up(self) -> None:
        self._recall(-1)

    def action_cursor_down(self) -> None:
        self._recall(1)

    def _recall(self, step: int) -> None:
        self._history[self._recalled] = self.text_box.value
        self._recalled += step
        self.text_box.set_value(self._history[self._recalled])

    def action_quote_lines(self) -> None:
        file = self._panes.file
        rows = file.selected_rows()
        place = f"Line {rows[0] + 1}" if len(rows) == 1 else f"Lines {rows[0] + 1}-{rows[-1] + 1}"
        self._quote(place, from_buffer("\n".join(file.document.get_line(row) for row in rows)))

    @property
    def why_not_quote_goal(self) -> str:
        return "" if self._panes.goals.goal else "no goal is on screen"

    def action_quote_goal(self) -> None:
        self._quote("The goal", self._panes.goals.goal)

    def _quote(self, title: str, text: str) -> None:
        new_line = "" if self.text_box.cursor_at_start_of_line else "\n"
        self.text_box.put(f"{new_line}{title}:\n```lean\n{text}\n```\n")
