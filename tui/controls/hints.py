"""Giving, rewording and withdrawing hints."""

from functools import partial

from coprover.agent.run import protocol
from coprover.lean.errors import BadInput
from coprover.tui.controls.control import Control
from coprover.tui.dialogs.menus import Choice, Menu
from coprover.tui.pages.hint_box import HintBox
from coprover.tui.panes.reflection import hint_state
from coprover.tui.render.text import gist, line, lines


class HintControl(Control):
    _unsent = ""
    """What was in the box when it was last closed."""

    why_not_hint = Control.why_not_steer

    @property
    def why_not_hints(self) -> str:
        return self.why_not_steer or ("" if self.link.state.hints.standing else "no hint stands")

    def action_hint(self) -> None:
        async def give(text: str, now: bool) -> None:
            await self.link.send(protocol.GiveHint(text=_checked(text), now=now))
            self._unsent = ""
            paused = self.link.state.paused
            waits = paused is not None and paused.reason not in ("stuck", "lean")
            self.view.acknowledge("Hint kept until you continue." if waits else "Hint sent.")

        def keep(text: str) -> None:
            self._unsent = text

        self.view.open(HintBox(self.link.state, self.panes, "Hint", give, self._unsent, keep))

    def action_hints(self) -> None:
        state = self.link.state
        choices = [
            Choice(gist(text), partial(self._choose_fate, number, text), hint_state(state.hints.by_number[number]))
            for number, text in state.hints.standing.items()
        ]
        self.view.open(Menu("Hints", [], choices))

    def _choose_fate(self, number: int, text: str) -> None:
        async def reword(new: str, _now: bool) -> None:
            await self.link.send(protocol.ChangeHint(id=number, text=_checked(new)))

        state, title = self.link.state, f"Hint {number}"
        choices = [
            Choice("Reword it", lambda: self.view.open(HintBox(state, self.panes, title, reword, text))),
            Choice("Withdraw it", partial(self.send, protocol.ChangeHint(id=number, text=None), "Hint withdrawn.")),
        ]
        self.view.open(Menu(title, [hint_state(state.hints.by_number[number]), line(), *lines(text)], choices))


def _checked(text: str) -> str:
    if not text.strip():
        raise BadInput("The hint is empty.")
    return text.strip()
