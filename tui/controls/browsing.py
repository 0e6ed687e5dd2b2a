"""Finding one's way in the file, the transcript and the reflections."""

import re
from functools import partial

from coprover.agent.text.amounts import counted, dollars
from coprover.lean.text.positions import Position, offset_at, position_at
from coprover.tui import figures
from coprover.tui.controls.control import Control
from coprover.tui.dialogs.asking import Ask
from coprover.tui.dialogs.choosing import Choice, Chooser, Menu
from coprover.tui.pages.details import Details
from coprover.tui.pages.outline import Outline
from coprover.tui.pages.timeline import Timeline
from coprover.tui.rows import row_text
from coprover.tui.text import line
from coprover.tui.transcript import FILTERS
from coprover.tui.widgets.text_box import from_buffer


class Browsing(Control):
    _wanted = ""
    _in_file = False

    def begin(self) -> None:
        self.screen.calls.clicked = self.action_accept

    @property
    def note(self) -> str:
        calls = self.screen.calls
        place = "following" if calls.following else f"{calls.cursor + 1}/{calls.count}"
        return " · ".join(filter(None, [calls.filter and f"only: {calls.filter.lower()}", place]))

    @property
    def can_follow(self) -> bool:
        return not (self.screen.file.following and (self.screen.calls.following or self.screen.replaying.past))

    def action_follow(self) -> None:
        if not self.screen.editing.draft:
            self.screen.file.follow()
        if not self.screen.replaying.past:
            self.screen.calls.follow()

    def action_outline(self) -> None:
        exact = self.link.running and not self.screen.replaying.past and not self.screen.editing.changed
        self.screen.open(Outline(self.screen.file, self.link if exact else None, self._jump))

    def _jump(self, position: Position) -> None:
        if self.screen.panes.current != "goals":
            self.screen.arranging.show("file")
        self.screen.file.jump_to(position)

    def action_next(self) -> None:
        self._go_round(self._open_places(), 1, "There is no error and no sorry.")

    def action_previous(self) -> None:
        self._go_round(self._open_places(), -1, "There is no error and no sorry.")

    def _open_places(self) -> list[Position]:
        check = self.screen.file.check
        return sorted(finding.start for finding in (*check.errors, *check.goals))

    def _go_round(self, places: list[Position], step: int, if_none: str) -> None:
        here = self.screen.file.position
        ahead = [place for place in places[::step] if (place > here if step > 0 else place < here)]
        if places:
            self._jump((ahead or places[::step])[0])
        else:
            self.screen.acknowledge(if_none)

    def action_search(self) -> None:
        in_file = self.screen.panes.current == "file"

        def take(text: str) -> None:
            self._wanted, self._in_file = text, in_file
            if text:
                self._search(1 if in_file or self.screen.replaying.past else -1)

        where = "the file" if in_file else "the tool calls"
        self.screen.open(Ask(f"Search {where}", "Capitals make no difference.", take, self._wanted))

    @property
    def can_search_next(self) -> bool:
        return bool(self._wanted)

    can_search_previous = can_search_next

    def action_search_next(self) -> None:
        self._search(1)

    def action_search_previous(self) -> None:
        self._search(-1)

    def _search(self, step: int) -> None:
        if not self._in_file:
            self.screen.acknowledge("Searching.")
            self.screen.spawn(partial(self._search_calls, step), only_latest="search")
            return
        text = self.screen.file.value
        here = offset_at(text, self.screen.file.position)
        found = [match.start() for match in re.finditer(re.escape(self._wanted), text, re.IGNORECASE)]
        ahead = [offset for offset in found[::step] if (offset - here) * step > 0] or found[::step]
        if ahead:
            self._jump(position_at(text, ahead[0]))
        self.screen.acknowledge(f"Match {found.index(ahead[0]) + 1} of {len(found)}." if ahead else "No match.")

    async def _search_calls(self, step: int) -> None:
        calls = self.screen.calls
        number = await calls.transcript.find(self._wanted, calls.number, step)
        self.screen.acknowledge("No match." if number is None else "")
        if number is not None:
            calls.clear_filter()
            self._show_row(number)

    def _show_row(self, number: int) -> None:
        self.screen.arranging.show("calls")
        self.screen.calls.go_to(number)

    def action_filter(self) -> None:
        def choose(name: str) -> None:
            self.screen.arranging.show("calls")
            self.screen.spawn(partial(self.screen.calls.set_filter, name), only_latest="filter")

        choices = [Choice("Everything", self.screen.calls.clear_filter)]
        self.screen.open(Menu("Show only", [], choices + [Choice(name, partial(choose, name)) for name in FILTERS]))

    def action_go_to_iteration(self) -> None:
        choices = []
        for number, chapter in list(enumerate(self.link.state.chapters))[1:]:
            facts = f"{counted(chapter.turns, 'turn')} · {chapter.open_goals} open · {dollars(chapter.usd)}"
            label = line((f"{number:<5}", "strong"), (figures.date_and_time(chapter.at), "muted"), "  ", facts)
            choices.append(Choice(label, partial(self._show_row, self.screen.calls.transcript.first_of(number))))
        self.screen.open(Chooser("Go to an iteration", choices, "Type its number", at=max(len(choices) - 1, 0)))

    @property
    def can_compare(self) -> bool:
        return bool(self.screen.reflection.title)

    def action_compare(self) -> None:
        self.screen.reflection.comparing = not self.screen.reflection.comparing
        self.screen.arranging.show("reflection")

    def action_timeline(self) -> None:
        self.screen.open(Timeline(self.link.run, self.link.state))

    def action_yank(self) -> None:
        screen = self.screen
        match screen.panes.current:
            case "file":
                screen.copy(from_buffer(screen.file.selected_text) or screen.file.value)
            case "goals":
                screen.copy(screen.goals.copied)
            case "calls" if row := screen.calls.selected:
                screen.copy(row_text(row))
            case "reflection":
                screen.copy(screen.reflection.text)

    @property
    def can_accept(self) -> bool:
        return self.screen.panes.current == "calls"

    def action_accept(self) -> None:
        if self.screen.calls.selected:
            self.screen.open(Details(self.link.run, self.screen.calls))
