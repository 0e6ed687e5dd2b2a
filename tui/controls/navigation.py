"""Finding one's way in the file, the transcript and the reflections."""

import re
from functools import partial

from coprover.agent.text.amounts import counted, dollars
from coprover.lean.text.positions import Position, offset_at, position_at
from coprover.tui.controls.control import Control, RunView
from coprover.tui.dialogs.dialog import Note
from coprover.tui.dialogs.menus import Choice, Chooser, Menu
from coprover.tui.dialogs.text_entry import Ask
from coprover.tui.model import clock
from coprover.tui.model.digest import digest
from coprover.tui.model.transcript import FILTERS
from coprover.tui.pages.details import Details
from coprover.tui.pages.outline import Outline
from coprover.tui.pages.timeline import Timeline
from coprover.tui.panes.status import run_banner
from coprover.tui.render.rows import row_text
from coprover.tui.render.text import line, lines
from coprover.tui.widgets.text_box import from_buffer


class NavigationControl(Control):
    def __init__(self, view: RunView) -> None:
        super().__init__(view)
        self.digest = None if self.link.replaying else digest(self.link.run, self.link.state)
        self._wanted, self._in_file = "", False
        self.calls.clicked = self.action_accept

    def action_cancel(self) -> None:
        """Goes back towards the plain view, a step at a time."""
        if self.digest:
            self.digest = None
        elif self.panes.zoomed:
            self.panes.zoomed = False
        elif self.calls.filter:
            self.calls.clear_filter()
        else:
            self.action_follow()

    @property
    def why_not_follow(self) -> str:
        follows = self.file.following and (self.calls.following or self.link.past)
        return "the screen follows the agent already" if follows else ""

    def action_follow(self) -> None:
        if not self.link.draft:
            self.file.follow()
        if not self.link.past:
            self.calls.follow()

    def action_outline(self) -> None:
        exact = self.link.running and not self.link.past and not self.link.has_unsaved_edit
        self.view.open(Outline(self.file, self.link if exact else None, self._jump))

    def _jump(self, position: Position) -> None:
        if self.panes.current != "goals":
            self.panes.show("file")
        self.file.jump_to(position)

    @property
    def why_not_go_back(self) -> str:
        return "" if self.file.jumped_from else "you have made no jump in the file"

    def action_go_back(self) -> None:
        self.panes.show("file")
        self.file.jump_back()

    def action_next(self) -> None:
        self._go_round(1)

    def action_previous(self) -> None:
        self._go_round(-1)

    def _go_round(self, step: int) -> None:
        check, here = self.file.check, self.file.position
        places = sorted(finding.start for finding in (*check.errors, *check.goals))[::step]
        if places:
            self._jump(next((place for place in places if (place > here if step > 0 else place < here)), places[0]))
        else:
            self.view.acknowledge("There is no error and no sorry.")

    def action_search(self) -> None:
        in_file = self.panes.current == "file"

        def take(text: str) -> None:
            self._wanted, self._in_file = text, in_file
            if text:
                self._search(1 if in_file or self.link.past else -1)

        where = "the file" if in_file else "the tool calls"
        self.view.open(Ask(f"Search {where}", "Capitals make no difference.", take, self._wanted))

    @property
    def why_not_search_next(self) -> str:
        return "" if self._wanted else "you have not searched yet"

    why_not_search_previous = why_not_search_next

    def action_search_next(self) -> None:
        self._search(1)

    def action_search_previous(self) -> None:
        self._search(-1)

    def _search(self, step: int) -> None:
        if not self._in_file:
            self.view.acknowledge("Searching.")
            self.view.spawn(partial(self._search_calls, step), only_latest="search")
            return
        text = self.file.value
        here = offset_at(text, self.file.position)
        found = [match.start() for match in re.finditer(re.escape(self._wanted), text, re.IGNORECASE)]
        ahead = [offset for offset in found[::step] if (offset - here) * step > 0] or found[::step]
        if ahead:
            self._jump(position_at(text, ahead[0]))
        self.view.acknowledge(f"Match {found.index(ahead[0]) + 1} of {len(found)}." if ahead else "No match.")

    async def _search_calls(self, step: int) -> None:
        number = await self.calls.transcript.find(self._wanted, row_text, self.calls.number, step)
        self.view.acknowledge("No match." if number is None else "")
        if number is not None:
            self.calls.clear_filter()
            self._show_row(number)

    def _show_row(self, number: int) -> None:
        self.panes.show("calls")
        self.calls.go_to(number)

    def action_filter(self) -> None:
        def choose(name: str) -> None:
            self.panes.show("calls")
            self.view.spawn(partial(self.calls.set_filter, name), only_latest="filter")

        choices = [Choice("Everything", self.calls.clear_filter)]
        self.view.open(Menu("Show only", [], choices + [Choice(name, partial(choose, name)) for name in FILTERS]))

    def action_go_to_iteration(self) -> None:
        choices = []
        for number, chapter in list(enumerate(self.link.state.chapters))[1:]:
            facts = f"{counted(chapter.turns, 'turn')} · {chapter.open_goals} open · {dollars(chapter.usd)}"
            label = line((f"{number:<5}", "strong"), (clock.date_and_time(chapter.at), "muted"), "  ", facts)
            choices.append(Choice(label, partial(self._show_row, self.calls.transcript.first_of(number))))
        self.view.open(Chooser("Go to an iteration", choices, "Type its number", at=max(len(choices) - 1, 0)))

    @property
    def why_not_compare(self) -> str:
        return "" if self.panes.reflection.has_reflection else "there is no reflection yet"

    def action_compare(self) -> None:
        self.panes.reflection.comparing = not self.panes.reflection.comparing
        self.panes.show("reflection")

    def action_timeline(self) -> None:
        self.view.open(Timeline(self.link.run, self.link.state))

    def action_yank(self) -> None:
        match self.panes.current:
            case "file":
                self.view.copy(from_buffer(self.file.selected_text) or self.file.value)
            case "goals":
                self.view.copy(self.panes.goals.copied)
            case "calls" if row := self.calls.selected:
                self.view.copy(row_text(row))
            case "reflection":
                self.view.copy(self.panes.reflection.text)

    @property
    def can_accept(self) -> bool:
        return self.panes.current == "calls" or run_banner(self.link) is not None

    def action_accept(self) -> None:
        if self.panes.current != "calls" and (banner := run_banner(self.link)):
            self.view.open(Note(banner.title.rstrip("."), lines(banner.text)))
        elif self.calls.selected:
            self.view.open(Details(self.link.run, self.calls))
