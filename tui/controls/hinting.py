"""Giving, rewording and withdrawing hints."""

from collections.abc import Awaitable, Callable
from functools import partial

from coprover.agent.run import protocol
from coprover.lean.errors import BadInput
from coprover.tui.controls.control import Control
from coprover.tui.dialogs.asking import Compose
from coprover.tui.dialogs.choosing import Choice, Menu
from coprover.tui.keyboard import Offer
from coprover.tui.panes.reflection import hint_state
from coprover.tui.text import gist, line, lines
from coprover.tui.widgets.text_box import from_buffer


class HintBox(Compose):
    def __init__(self, hinting: "Hinting", title: str, send: Callable[[str, bool], Awaitable[None]], text: str) -> None:
        tactics = hinting.link.state.active.model == "tactics"
        note = "Name tactics or lemmas to try." if tactics else "It stands in every iteration until you withdraw it."
        super().__init__(title, f"{note} Type \\alpha for α.", lambda text: send(text, False), text)
        self._hinting, self._send = hinting, send
        self._history = [hint.text for hint in hinting.link.state.hints.by_number.values() if hint.text] + [text]
        self._recalled = len(self._history) - 1
        self.can_send_now = not text or text == hinting.unsent

    def servers(self) -> list[object]:
        return [self, self.focused]

    def offers(self) -> list[Offer]:
        return [("save", "Send"), "send_now", "quote_lines", "quote_goal", ("cursor_up", "History")]

    def action_send_now(self) -> None:
        self.hand_over(lambda text: self._send(text, True))

    def action_cancel(self) -> None:
        if self.can_send_now:
            self._hinting.unsent = self.text_box.value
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
        file = self._hinting.screen.file
        rows = file.selected_rows()
        place = f"Line {rows[0] + 1}" if len(rows) == 1 else f"Lines {rows[0] + 1}-{rows[-1] + 1}"
        self._quote(place, from_buffer("\n".join(file.document.get_line(row) for row in rows)))

    @property
    def can_quote_goal(self) -> bool:
        return bool(self._hinting.screen.goals.goal)

    def action_quote_goal(self) -> None:
        self._quote("The goal", self._hinting.screen.goals.goal)

    def _quote(self, title: str, text: str) -> None:
        self.text_box.put("\n" * (not self.text_box.cursor_at_start_of_line) + f"{title}:\n```lean\n{text}\n```\n")


class Hinting(Control):
    unsent = ""
    """What was in the box when it was last closed."""

    @property
    def can_hint(self) -> bool:
        return self.steerable

    @property
    def can_hints(self) -> bool:
        return self.steerable and bool(self.link.state.hints.standing)

    def action_hint(self) -> None:
        async def give(text: str, now: bool) -> None:
            await self.link.send(protocol.GiveHint(text=_checked(text), now=now))
            self.unsent = ""
            paused = self.link.state.paused
            waits = paused is not None and paused.reason not in ("stuck", "lean")
            self.screen.acknowledge("Hint kept until you continue." if waits else "Hint sent.")

        self.screen.open(HintBox(self, "Hint", give, self.unsent))

    def action_hints(self) -> None:
        state = self.link.state
        choices = [
            Choice(gist(text), partial(self._choose_fate, number, text), hint_state(state.hints.by_number[number]))
            for number, text in state.hints.standing.items()
        ]
        self.screen.open(Menu("Hints", [], choices))

    def _choose_fate(self, number: int, text: str) -> None:
        async def reword(new: str, _now: bool) -> None:
            await self.link.send(protocol.ChangeHint(id=number, text=_checked(new)))

        withdraw = partial(self.screen.send, protocol.ChangeHint(id=number, text=None), "Hint withdrawn.")
        choices = [
            Choice("Reword it", lambda: self.screen.open(HintBox(self, f"Hint {number}", reword, text))),
            Choice("Withdraw it", withdraw),
        ]
        self.screen.open(
            Menu(f"Hint {number}", [hint_state(self.link.state.hints.by_number[number]), line(), *lines(text)], choices)
        )


def _checked(text: str) -> str:
    if not text.strip():
        raise BadInput("The hint is empty.")
    return text.strip()
