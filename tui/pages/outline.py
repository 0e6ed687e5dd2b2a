"""The declarations of the working file, each with its state."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import partial

from coprover.agent.run import protocol
from coprover.lean.server.check import Check, Entry
from coprover.lean.text.positions import Position, position_at
from coprover.lean.text.scanner import PROOF_KINDS, declarations
from coprover.tui.dialogs.menus import Choice, Chooser
from coprover.tui.model.link import Link
from coprover.tui.panes.file import FilePane
from coprover.tui.render.text import line

Standing = tuple[str, str, str]
"""A mark, its tone, and the words for it."""

_MARKS = {
    "proved": ("✓", "good"),
    "has sorry": ("○", "open"),
    "depends on sorry": ("◐", "open"),
    "has error": ("✗", "bad"),
}


class Outline(Chooser):
    """The declarations, read from the text at once. Lean alone can say `proved`, and is asked if there is a `link`."""

    def __init__(self, file: FilePane, link: Link | None, jump: Callable[[Position], None]) -> None:
        self._link, self._jump = link, jump
        entries = list(_from_text(file.value, file.check))
        above = sum(first_line <= file.position.line for _, _, first_line, _ in entries)
        super().__init__("Outline", [self._choice(*entry) for entry in entries], at=max(above - 1, 0))

    def begin(self) -> None:
        super().begin()
        self.spawn(self._ask_lean)

    async def _ask_lean(self) -> None:
        if self._link:
            entries = await self._link.remote.send(protocol.GetOutline())
            self.offer([self._choice(each.kind, each.name, each.first_line, _standing(each)) for each in entries])

    def _choice(self, kind: str, name: str, first_line: int, standing: Standing) -> Choice:
        mark, tone, words = standing
        label = line((f"{mark} ", tone), (f"{kind} ", "keyword"), name)
        note = line((words, tone), (f"{first_line:>6}", "muted"))
        return Choice(label, partial(self._jump, Position(first_line, 1)), note)


def _standing(entry: Entry) -> Standing:
    if entry.extra_axioms:
        return "·", "muted", f"uses {', '.join(entry.extra_axioms)}"
    return *_MARKS[entry.state], "complete" if entry.finished and entry.kind not in PROOF_KINDS else entry.state


def _from_text(text: str, check: Check) -> Iterator[tuple[str, str, int, Standing]]:
    """The kind, name, first line and standing of each declaration, as the scanner guesses them."""
    errors, goals = (sorted(found.start.line for found in group) for group in (check.errors, check.goals))
    for declaration in declarations(text):
        number = position_at(text, declaration.start).line
        stop = position_at(text, declaration.stop).line + (declaration.stop == len(text))
        has_error, has_sorry = (bisect_left(found, number) < bisect_left(found, stop) for found in (errors, goals))
        state = "has error" if has_error else "has sorry" if has_sorry else None
        standing = (*_MARKS[state], state) if state else ("·", "muted", "no error")
        yield declaration.kind, declaration.name, number, standing
