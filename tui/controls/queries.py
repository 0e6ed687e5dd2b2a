"""Asking Lean: goals at the cursor, a draft's errors, hovers, lemmas and suggestions."""

import asyncio
from dataclasses import replace
from functools import partial

from coprover.agent.journal.state import RunState
from coprover.agent.run import protocol
from coprover.lean.errors import CoproverError
from coprover.lean.search.records import Hit
from coprover.lean.server.check import Check
from coprover.lean.server.suggestions import is_suggestion
from coprover.lean.text.header import import_line, parse_header
from coprover.lean.text.positions import Position, position_at
from coprover.lean.text.splices import Splice
from coprover.tui.controls.control import Control, RunView
from coprover.tui.controls.editor import EditorControl
from coprover.tui.dialogs.dialog import Note
from coprover.tui.dialogs.menus import Choice, Menu
from coprover.tui.pages.lemmas import LemmaSearch
from coprover.tui.pages.source import SourcePage
from coprover.tui.panes.goals import GoalsView
from coprover.tui.render.highlight import lean_line
from coprover.tui.render.markdown import markdown_lines
from coprover.tui.render.text import gist

TYPING_PAUSE_SECONDS = 0.25
MOVING_PAUSE_SECONDS = 0.08
SETTLING_PAUSE_SECONDS = 1


class QueryControl(Control):
    def __init__(self, view: RunView, editor: EditorControl) -> None:
        super().__init__(view)
        self._editor = editor
        self.note = ""
        self._asked: tuple[str, Position] | None = None
        self._answered: tuple[str, Position] | None = None
        self._goals: protocol.Goals | None = None
        self._draft_check: tuple[str, Check] | None = None
        self._trouble: str | None = None
        self._shows_cast_types = self._is_unfolded = False

    @property
    def _draft(self) -> str | None:
        draft = self.link.draft
        return draft.text if draft and draft.text != self.link.state.file.text else None

    def show_goals(self, state: RunState, suggestion_key: str, unfold_key: str) -> None:
        pane, draft = self.file, self._draft
        check, stale = state.file.check, not state.file.answered or state.file.failure is not None
        if draft is not None:
            checked, check = self._draft_check or ("", check)
            stale = checked != draft
        else:
            self._draft_check = None
        if self.link.draft:
            pane.show_check(check, stale)
        key = "" if self.why_not_steer else suggestion_key
        accepted = state.accepted_text == state.file.text
        view = GoalsView(check, pane.position, None, stale, state.file.failure, accepted, key, self._shows_cast_types)
        view = replace(view, unfold_key=unfold_key, is_unfolded=self._is_unfolded)
        if pane.following or state is not self.link.state or not self.link.running:
            self._asked = self._answered = self._goals = None
        else:
            question = (state.file.text if draft is None else draft, pane.position)
            if question != self._asked:
                self._asked = question
                self.view.spawn(partial(self._ask, *question, draft), only_latest="goals")
            position = self._answered[1] if self._answered else pane.position
            view = replace(view, position=position, at_cursor=self._goals, trouble=self._trouble or view.trouble)
            view = replace(view, stale=stale or question != self._answered)
        self.panes.goals.show_view(view)
        place = "at your cursor" if not pane.following else "at the last edit" if state.file.last_edit else ""
        self.note = " · ".join(filter(None, [place, "stale" if view.stale else "" if check.settled else "provisional"]))

    async def _ask(self, text: str, position: Position, draft: str | None) -> None:
        unchecked = draft is not None and (not self._draft_check or self._draft_check[0] != draft)
        await asyncio.sleep(TYPING_PAUSE_SECONDS if unchecked else MOVING_PAUSE_SECONDS)
        try:
            if unchecked:
                self._draft_check = text, await self.link.remote.send(protocol.CheckDraft(draft=text))
            check = self._draft_check[1] if draft is not None and self._draft_check else self.link.state.file.check
            # After a `sorry` Lean sees no goal, but the person is there to close it.
            place = next((goal.start for goal in check.goals if goal.start < position <= goal.end), position)
            self._goals = await self.link.remote.send(protocol.GoalsAt(position=place, draft=draft))
            self._answered, self._trouble = (text, position), None
            if draft is not None and self._draft_check and not self._draft_check[1].settled:
                self.view.redraw_soon()
                await asyncio.sleep(SETTLING_PAUSE_SECONDS)
                self._draft_check = text, await self.link.remote.send(protocol.CheckDraft(draft=text, settled=True))
        except CoproverError as error:
            self._trouble = str(error)

    def action_cast_types(self) -> None:
        self._shows_cast_types = not self._shows_cast_types
        self.view.acknowledge(f"The types of casts are {'shown' if self._shows_cast_types else 'hidden'}.")

    @property
    def why_not_unfold(self) -> str:
        return "" if self._is_unfolded or self.panes.goals.has_long_message else "no message is folded"

    def action_unfold(self) -> None:
        self._is_unfolded = not self._is_unfolded
        self.view.acknowledge(f"Long messages are {'unfolded' if self._is_unfolded else 'folded'}.")

    why_not_hover = why_not_definition = why_not_find_lemma = Control.why_not_steer

    def action_hover(self) -> None:
        request = protocol.HoverAt(position=self.file.position, draft=self._draft)

        async def hover() -> None:
            text = await self.link.send(request)
            self.view.acknowledge("" if text else "Lean knows nothing about this place.")
            if text and self.view.is_active and self.file.position == request.position:
                self.view.open(Note(f"At {request.position.line}:{request.position.column}", markdown_lines(text)))

        self.act(hover, "Asking Lean.")

    def action_definition(self) -> None:
        request = protocol.DefinitionAt(position=self.file.position, draft=self.file.value)

        async def go() -> None:
            found = await self.link.send(request)
            self.view.acknowledge("" if found else "Lean knows no source for what is at the cursor.")
            has_moved = (self.file.position, self.file.value) != (request.position, request.draft)
            if not found or has_moved or not self.view.is_active:
                return
            if found.path:
                self.view.open(SourcePage(found.path, found.text, found.position))
            else:
                self.panes.show("file")
                self.file.jump_to(found.position)

        self.act(go, "Asking Lean.")

    def action_find_lemma(self) -> None:
        if self.panes.is_typing:
            self.view.open(LemmaSearch(self.link, self._insert_lemma, "Insert"))
        else:
            self.view.open(LemmaSearch(self.link, lambda hit: self.view.copy(hit.name), "Copy name"))

    def _insert_lemma(self, hit: Hit) -> None:
        self.file.put_name(hit.name)
        header = parse_header(self.file.value)
        if not hit.imported and hit.importable and hit.module not in header.imports:
            wanted = import_line(header, hit.module)
            choices = [Choice(f"Add {wanted}", partial(self.file.add_import, wanted)), Choice("Leave the imports")]
            self.view.open(Menu(f"{hit.name} is not imported", [], choices))

    @property
    def why_not_try_this(self) -> str:
        if reason := self._editor.why_not_edit or ("Lean has not checked this text yet" if self.file.stale else ""):
            return reason
        return "" if any(map(is_suggestion, self.file.check.diagnostics)) else "Lean suggests nothing. Write `exact?`"

    def action_try_this(self) -> None:
        request = protocol.GetSuggestions(line=self.file.position.line, draft=self.file.value)

        def accept(suggestion: Splice) -> None:
            self._editor.action_edit()
            if self.file.value == request.draft:
                self.file.splice(suggestion)
            else:
                self.view.acknowledge("The text has changed since that suggestion.")

        async def offer() -> None:
            found = await self.link.send(request)
            self.view.acknowledge("" if found else "Lean gives no edit for that suggestion.")
            if len(found) == 1:
                accept(found[0])
            elif found:
                choices = [Choice(lean_line(gist(each.text)), partial(accept, each)) for each in found]
                place = position_at(request.draft, found[0].start)
                self.view.open(Menu(f"Try this, on line {place.line}", [], choices))

        self.act(offer, "Asking Lean.")
