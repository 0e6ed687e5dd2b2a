"""The person's edits: in place, merged with the agent's, and never lost."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from coprover.agent.journal.events import Event
from coprover.agent.run import protocol
from coprover.tui.controls.control import Control
from coprover.tui.dialogs.choosing import Choice, Menu
from coprover.tui.drafts import Draft, has_draft_left_behind, open_draft
from coprover.tui.highlight import diff_lines
from coprover.tui.panes.status import Banner
from coprover.tui.text import heading, line

if TYPE_CHECKING:
    from coprover.tui.run_screen import RunScreen


class Editing(Control):
    def __init__(self, screen: "RunScreen") -> None:
        super().__init__(screen)
        self.draft: Draft | None = None
        self._left_behind = self.link.steerable and has_draft_left_behind(self.link.run)
        self._unwritable = ""
        self._was_following = False
        screen.file.changed = self._typed

    @property
    def changed(self) -> bool:
        return self.draft is not None and self.draft.text != self.draft.base

    def labels(self) -> tuple[str, str] | None:
        return ("File · editing", "unsaved · " * self.changed + "the agent's edits wait") if self.draft else None

    def banner(self) -> Banner | None:
        if self._unwritable:
            return Banner("bad", "Your draft is not on disk.", self._unwritable)
        if self._left_behind and self.can_edit and not self.draft:
            return Banner("person", "You have an unsaved draft.", offers=[("edit", "Go on with it")])
        return None

    def hear(self, update: Event | protocol.Live) -> None:
        # A hold ends with its connection.
        if self.draft and update == protocol.Connected(engine=True):
            self._tell_hold()

    @property
    def can_edit(self) -> bool:
        return self.steerable and not self.link.state.steering.loans

    def action_edit(self) -> None:
        file = self.screen.file
        if not self.draft:
            file.show(self.link.state.file)
            self.draft = open_draft(self.link.run, self.link.state.file.text)
            file.set_text(self.draft.text)
            self._was_following = file.following
            file.read_only = file.following = self._left_behind = False
            self.screen.panes.editing = True
            self._tell_hold()
        self.screen.arranging.show("file")

    def _tell_hold(self) -> None:
        async def tell() -> None:
            if self.draft:
                await self.link.wake(paused=True)
            # The edit may have ended while the engine was starting.
            if self.link.running and self.link.steerable:
                await self.link.remote.send(protocol.Hold(on=self.draft is not None))

        self.screen.spawn(tell)

    def _typed(self) -> None:
        if self.draft:
            self.draft.text = self.screen.file.value
            self.screen.call_after_refresh(self._write_draft)
            self.screen.redraw_soon()

    def _write_draft(self) -> None:
        self._unwritable = ""
        try:
            if self.draft:
                self.draft.write()
        except OSError as error:
            self._unwritable = f"{error.strerror}. Save it before you leave."

    def put_draft_aside(self) -> None:
        if self.draft:
            self._write_draft()
            self.draft.put_aside()
            self._left_behind, self.draft = self.changed, None

    def _finish(self, keep_draft: bool = False) -> None:
        if self.draft and not keep_draft:
            self.draft.discard()
            self.draft, self._unwritable = None, ""
        self.put_draft_aside()
        self.screen.file.read_only, self.screen.file.following = True, self._was_following
        self.screen.panes.editing = False
        self._tell_hold()

    @property
    def can_save(self) -> bool:
        return self.draft is not None

    @property
    def can_cancel(self) -> bool:
        return self.screen.box is not None

    def action_cancel(self) -> None:
        if not (self.draft and self.changed):
            self._finish()
            return
        choices = [
            Choice("Save it", self.action_save),
            Choice("Keep it as a draft, and let the agent go on", partial(self._finish, keep_draft=True)),
            Choice("Throw it away", self._finish),
        ]
        self.screen.open(Menu("Your edit is not saved", diff_lines(self.draft.base, self.draft.text), choices))

    def action_save(self) -> None:
        if not (self.draft and self.changed):
            self._finish()
            return
        self._write_draft()
        self.screen.acknowledge("Saving.")
        self.screen.spawn_before_keys(partial(self._save, self.draft, self.draft.text))

    async def _save(self, draft: Draft, text: str) -> None:
        saved = await self.link.send(protocol.Save(base=draft.base, text=text))
        if saved.conflict:
            self._show_conflict(draft, saved.conflict)
            return
        draft.base = text
        # What was typed while the save was on its way stays a draft.
        if self.draft is draft and not self.changed:
            self._finish()
            self.screen.file.following = True
        self._after_saving(saved)

    def _after_saving(self, saved: protocol.Saved) -> None:
        self.screen.acknowledge("Saved. The model will see the diff.")
        if saved.restated:
            self.screen.branching.offer_restating(saved.restated)

    def _show_conflict(self, draft: Draft, kept: Path) -> None:
        theirs = self.link.state.file.text

        def overwrite() -> None:
            draft.base = theirs
            self.action_save()

        question = [
            line(f"The same lines changed while you edited. Nothing was saved. Your version is kept in {kept}."),
            *[line(), heading("Yours"), *diff_lines(draft.base, draft.text, context=0)],
            *[line(), heading("Meanwhile"), *diff_lines(draft.base, theirs, context=0)],
        ]
        choices = [
            Choice("Go back to my draft"),
            Choice("Replace the working file with mine", overwrite),
            Choice("Keep the working file", self._finish),
        ]
        self.screen.open(Menu("Conflict", question, choices))
