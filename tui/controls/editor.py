"""The person's edits: in place, merged with the agent's, and never lost."""

from functools import partial
from pathlib import Path

from coprover.agent.journal.events import Event
from coprover.agent.run import protocol
from coprover.tui.controls.control import Control, RunView
from coprover.tui.controls.forks import ForkControl
from coprover.tui.dialogs.menus import Choice, Menu
from coprover.tui.model.drafts import Draft, has_draft_left_behind, open_draft
from coprover.tui.panes.status import Banner
from coprover.tui.render.highlight import diff_lines
from coprover.tui.render.text import heading, line


class EditorControl(Control):
    def __init__(self, view: RunView, forks: ForkControl) -> None:
        super().__init__(view)
        self._forks = forks
        self._left_behind = self.link.steerable and has_draft_left_behind(self.link.run)
        self._unwritable = ""
        self._was_following = False
        self.file.changed = self._typed

    def banner(self) -> Banner | None:
        if self._unwritable:
            return Banner("bad", "Your draft is not on disk.", self._unwritable)
        if self._left_behind and not (self.why_not_edit or self.link.draft):
            return Banner("person", "You have an unsaved draft.", offers=[("edit", "Go on with it")])
        return None

    def hear(self, update: Event | protocol.Live) -> None:
        # A hold ends with its connection.
        if self.link.draft and update == protocol.Connected(engine=True):
            self._tell_hold()

    @property
    def why_not_edit(self) -> str:
        return self.why_not_steer or ("an outside editor has the file" if self.link.state.steering.loans else "")

    def action_edit(self) -> None:
        if not self.link.draft:
            self.file.show(self.link.state.file, self.link.state.start.challenge)
            self.link.draft = open_draft(self.link.run, self.link.state.file.text)
            self.file.set_text(self.link.draft.text)
            self._was_following = self.file.following
            self.file.read_only = self.file.following = self._left_behind = False
            self.panes.editing = True
            self._tell_hold()
        self.panes.show("file")

    def _tell_hold(self) -> None:
        async def tell() -> None:
            if self.link.draft:
                await self.link.wake(paused=True)
            # The edit may have ended while the engine was starting.
            if self.link.running and self.link.steerable:
                await self.link.remote.send(protocol.Hold(on=self.link.draft is not None))

        self.view.spawn(tell)

    def _typed(self) -> None:
        if self.link.draft:
            self.link.draft.text = self.file.value
            self.file.call_after_refresh(self._write_draft)
            self.view.redraw_soon()

    def _write_draft(self) -> None:
        self._unwritable = ""
        try:
            if self.link.draft:
                self.link.draft.write()
        except OSError as error:
            self._unwritable = f"{error.strerror}. Save it before you leave."

    def put_draft_aside(self) -> None:
        if self.link.draft:
            self._write_draft()
            self.link.draft.put_aside()
            self._left_behind, self.link.draft = self.link.has_unsaved_edit, None

    def _finish(self, keep_draft: bool = False) -> None:
        if self.link.draft and not keep_draft:
            self.link.draft.discard()
            self.link.draft, self._unwritable = None, ""
        self.put_draft_aside()
        self.file.read_only, self.file.following = True, self._was_following
        self.panes.editing = False
        self._tell_hold()

    @property
    def why_not_save(self) -> str:
        return "" if self.link.draft else "you are not editing"

    @property
    def can_cancel(self) -> bool:
        return self.panes.is_typing

    def action_cancel(self) -> None:
        if not (self.link.draft and self.link.has_unsaved_edit):
            self._finish()
            return
        choices = [
            Choice("Save it", self.action_save),
            Choice("Keep it as a draft, and let the agent go on", partial(self._finish, keep_draft=True)),
            Choice("Throw it away", self._finish),
        ]
        self.view.open(Menu("Your edit is not saved", diff_lines(self.link.draft.base, self.link.draft.text), choices))

    def action_save(self) -> None:
        if not (self.link.draft and self.link.has_unsaved_edit):
            self._finish()
            return
        self._write_draft()
        self.view.acknowledge("Saving.")
        self.view.spawn_before_keys(partial(self._save, self.link.draft, self.link.draft.text))

    async def _save(self, draft: Draft, text: str) -> None:
        saved = await self.link.send(protocol.Save(base=draft.base, text=text))
        if saved.conflict:
            self._show_conflict(draft, saved.conflict)
            return
        draft.base = text
        # What was typed while the save was on its way stays a draft.
        if self.link.draft is draft and not self.link.has_unsaved_edit:
            self._finish()
            self.file.following = True
        self.view.acknowledge("Saved. The model will see the diff.")
        if saved.restated:
            self._forks.offer_restating(saved.restated)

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
        self.view.open(Menu("Conflict", question, choices))
