"""Completing a name while the person types. No key waits for Lean."""

import asyncio
from contextlib import suppress
from functools import partial

from textual.geometry import Offset

from coprover.agent.run import protocol
from coprover.lean.errors import CoproverError
from coprover.lean.server.completions import matching, name_before
from coprover.lean.text.positions import Position
from coprover.tui.controls.control import Control, RunView
from coprover.tui.widgets.text_box import to_buffer

TYPING_PAUSE_SECONDS = 0.15
OFFERED_FROM_LETTERS = 3
"""Fewer match much of the library, which takes Lean long to list."""


class CompletionControl(Control):
    def __init__(self, view: RunView) -> None:
        super().__init__(view)
        self._list = self.panes.completions
        self._list.clicked = self.action_indent
        self._start: Position | None = None
        """Where the word that is being completed begins."""
        self._names: dict[str, str] = {}
        self.file.wrote = self._wrote

    def _word(self) -> tuple[Position, str, str]:
        """The start of the word at the cursor, what qualifies it, and the word. A comment has none."""
        row, column = self.file.position
        qualifier, typed = name_before(self.file.code_at_cursor, column)
        return Position(row, column - len(typed)), qualifier, typed

    def show(self) -> None:
        """Narrows the last answer to what has been typed since. Leaving the word closes the list."""
        if self._start is None:
            return
        start, _, typed = self._word()
        if start != self._start or not (self.panes.is_typing and self.file.selection.is_empty):
            self.action_cancel()
            return
        names = sorted(matching(typed, self._names), key=lambda name: not name.startswith(typed))
        entries = [] if names == [typed] else [(name, self._names[name]) for name in names]
        self._list.show(entries, self.file.cursor_screen_offset - Offset(len(typed), 0))

    def _wrote(self) -> None:
        start, qualifier, typed = self._word()
        is_wanted = qualifier or len(typed) >= OFFERED_FROM_LETTERS or start == self._start
        if is_wanted and self.link.running and not (qualifier + typed)[:1].isdigit():
            self._ask(by_key=False)
        self.show()

    @property
    def why_not_complete(self) -> str:
        return "" if self.panes.is_typing else "you are not editing"

    def action_complete(self) -> None:
        if self._list.entries:
            self._list.step(1)
        else:
            self.view.acknowledge("Asking Lean.")
            self._ask(by_key=True)

    def _ask(self, by_key: bool) -> None:
        if (start := self._word()[0]) != self._start:
            self._start, self._names = start, {}
        self.view.spawn(partial(self._fetch_now if by_key else self._fetch_in_a_pause, start), only_latest="complete")

    async def _fetch_in_a_pause(self, start: Position) -> None:
        await asyncio.sleep(TYPING_PAUSE_SECONDS)
        # The goals tell of any trouble with Lean.
        with suppress(CoproverError):
            await self._fetch(start)

    async def _fetch_now(self, start: Position) -> None:
        await self._fetch(start)
        self.view.acknowledge("" if self._names or start != self._start else "Lean has no completion here.")

    async def _fetch(self, start: Position) -> None:
        if start == self._start:
            names = await self.link.send(protocol.CompletionsAt(position=self.file.position, draft=self.file.value))
            if start == self._start:
                self._names = names

    @property
    def can_cancel(self) -> bool:
        """While the list is open, it takes these keys from the editor."""
        return bool(self._list.entries)

    can_indent = can_cursor_up = can_cursor_down = can_cancel

    def action_cancel(self) -> None:
        self._start, self._names = None, {}
        self._list.show([], Offset())

    def action_indent(self) -> None:
        (row, column), name = self._word()[0], self._list.entries[self._list.cursor][0]
        self.action_cancel()
        self.file.history.checkpoint()
        self.file.replace(
            to_buffer(name), (row - 1, column - 1), self.file.cursor_location, maintain_selection_offset=False
        )

    def action_cursor_up(self) -> None:
        self._list.step(-1)

    def action_cursor_down(self) -> None:
        self._list.step(1)
