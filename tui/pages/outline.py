"""The declarations of the working file, each with its state."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from coprover.agent.run import protocol
from coprover.lean.server.check import Check
from coprover.lean.text.positions import Position, position_at
from coprover.lean.text.scanner import PROOF_KINDS, declarations
from coprover.tui.dialogs.choosing import Choice, Chooser
from coprover.tui.link import Link
from coprover.tui.panes.file import FilePane
from coprover.tui.text import line

_MARKS = {
    "proved": ("✓", "good"),
    "complete": ("✓", "good"),
    "has sorry": ("○", "open"),
    "depends on sorry": ("◐", "open"),
    "has error": ("✗", "bad"),
}


@dataclass(frozen=True)
class Item:
    kind: str
    name: str
    first_line: int
    state: str


class Outline(Chooser):
    """Read from the text at once. Lean alone can say `proved`, and is asked if there is a `link`."""

    def __init__(self, file: FilePane, link: Link | None, jump: Callable[[Position], None]) -> None:
        self._link, self._jump = link, jump
        items = _from_text(file.value, file.check)
        above = sum(item.first_line <= file.position.line for item in items)
        super().__init__("Outline", list(map(self._choice, items)), at=max(above - 1, 0))

    def begin(self) -> None:
        super().begin()
        self.spawn(self._ask_lean)

    async def _ask_lean(self) -> None:
        if self._link:
            items = []
            for entry in await self._link.remote.send(protocol.GetOutline()):
                state = f"uses {', '.join(entry.extra_axioms)}" if entry.extra_axioms else entry.state
                state = "complete" if state == "proved" and entry.kind not in PROOF_KINDS else state
                items.append(Item(entry.kind, entry.name, entry.first_line, state))
            self.offer(list(map(self._choice, items)))

    def _choice(self, item: Item) -> Choice:
        mark, tone = _MARKS.get(item.state, ("·", "muted"))
        label = line((f"{mark} ", tone), (f"{item.kind} ", "keyword"), item.name)
        note = line((item.state, tone), (f"{item.first_line:>6}", "muted"))
        return Choice(label, partial(self._jump, Position(item.first_line, 1)), note)


def _from_text(text: str, check: Check) -> list[Item]:
    errors, goals = (sorted(found.start.line for found in group) for group in (check.errors, check.goals))
    items = []
    for declaration in declarations(text):
        number = position_at(text, declaration.start).line
        stop = position_at(text, declaration.stop).line + (declaration.stop == len(text))
        has_error, has_sorry = (bisect_left(found, number) < bisect_left(found, stop) for found in (errors, goals))
        state = "has error" if has_error else "has sorry" if has_sorry else "no error"
        items.append(Item(declaration.kind, declaration.name, number, state))
    return items
