"""The list of breakpoints. Choosing one sets or clears it."""

import math
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from coprover.agent.run import protocol
from coprover.agent.text.amounts import dollars
from coprover.lean.errors import BadInput
from coprover.tui.dialogs.menus import Choice, Menu
from coprover.tui.dialogs.text_entry import Ask
from coprover.tui.model.link import Link
from coprover.tui.render.text import line
from coprover.tui.widgets.keyboard import Offer
from coprover.tui.widgets.screen import Work

_SWITCHES = {
    "on_error": "On an error",
    "on_rejection": "On a rejection",
    "on_reflection": "After a reflection, before it is used",
}


class BreakpointList(Menu):
    def __init__(self, link: Link, spawn: Callable[[Work], None]) -> None:
        """`spawn` outlives this list, which may be closed before the engine has answered."""
        self._link, self._set, self._spawn = link, link.state.steering.breakpoints, spawn
        super().__init__("Breakpoints", [], self._choices())

    def offers(self) -> list[Offer]:
        return [("accept", "Set or clear")]

    def action_accept(self) -> None:
        self.choices[self.list.cursor].then()

    def _choices(self) -> list[Choice]:
        now = self._set
        choices = [
            _switch(label, getattr(now, name), partial(self._toggle, {name: not getattr(now, name)}))
            for name, label in _SWITCHES.items()
        ]
        if now.at_cost is None:
            choices.append(_switch("At a cost…", False, self._ask_cost))
        else:
            label = f"At a cost of {dollars(now.at_cost)}"
            choices.append(_switch(label, True, partial(self._toggle, {"at_cost": None})))
        preamble = self._link.state.dialogue.preamble
        for tool in [spec.name for spec in preamble.tools] if preamble else self._link.state.settings.tools:
            tools = tuple(sorted({*now.before_tools} ^ {tool}))
            toggle = partial(self._toggle, {"before_tools": tools})
            choices.append(_switch(f"Before {tool}", tool in now.before_tools, toggle))
        return choices

    def _toggle(self, change: dict[str, Any]) -> None:
        self._spawn(self._change(change))

    def _change(self, change: dict[str, Any]) -> Work:
        self._set = self._set.model_copy(update=change)
        self.choices = self._choices()
        self.list.refresh()
        return partial(self._link.send, protocol.SetBreakpoints(breakpoints=self._set))

    def _ask_cost(self) -> None:
        spent = self._link.state.cost_usd

        def take(text: str) -> Awaitable[None]:
            try:
                cost = float(text.strip().removeprefix("$"))
            except ValueError:
                cost = math.nan
            if not spent < cost < math.inf:
                raise BadInput(f"Give a number of dollars above the {dollars(spent)} that is spent.")
            return self._change({"at_cost": cost})()

        self.open(Ask("Pause at a cost", f"In dollars. {dollars(spent)} is spent.", take))


def _switch(label: str, on: bool, then: Callable[[], None]) -> Choice:
    return Choice(line(("● ", "bad") if on else ("○ ", "muted"), (label, "strong" if on else "")), then)
