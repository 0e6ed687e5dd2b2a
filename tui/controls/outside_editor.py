"""Lending the working file to the person's own editor, and taking it back."""

from functools import partial
from pathlib import Path

from textual.app import SuspendNotSupported

from coprover.agent.run import protocol
from coprover.agent.system.editor import chosen_editor, run_editor
from coprover.lean.errors import BadInput
from coprover.lean.validator.records import Code
from coprover.tui.controls.control import Control, RunView
from coprover.tui.controls.forks import ForkControl
from coprover.tui.dialogs.menus import Choice, Menu
from coprover.tui.render.highlight import code_listing
from coprover.tui.render.text import lines


class OutsideEditorControl(Control):
    def __init__(self, view: RunView, forks: ForkControl) -> None:
        super().__init__(view)
        self._forks = forks

    @property
    def why_not_outside_editor(self) -> str:
        return self.why_not_steer or self.why_not_leave_draft

    def action_outside_editor(self, allowed: tuple[Code, ...] = ()) -> None:
        self.act(partial(self._edit_outside, allowed), "Opening your editor.")

    async def _edit_outside(self, allowed: tuple[Code, ...]) -> None:
        if not (editor := chosen_editor()):
            raise BadInput(f"Set $EDITOR, or run `coprover edit {self.link.run.id}` and open the copy that it names.")
        if not allowed and (code := await self.link.send(protocol.CodeInCopy())):
            self.view.acknowledge("")
            question = lines("The file has code of the model's. Your editor's Lean would run it with your rights.")
            allow = Choice("Allow these lines", partial(self.action_outside_editor, code))
            self.view.open(Menu("Open it all the same?", question + code_listing(code), [Choice("No"), allow]))
            return
        copy = await self.link.send(protocol.Lend(allowed=allowed))
        try:
            with self.panes.app.suspend():
                problem = run_editor(editor, copy)
        except SuspendNotSupported:
            problem = "An editor cannot be run here: this is not a terminal."
        await self._hand_back(copy)
        if problem:
            raise BadInput(problem)

    @property
    def why_not_hand_back(self) -> str:
        return self.why_not_steer or ("" if self.link.state.steering.loans else "no outside editor has the file")

    def action_hand_back(self) -> None:
        self.act(self._hand_back, "Taking the file back.")

    async def _hand_back(self, copy: Path | None = None) -> None:
        saved = await self.link.send(protocol.HandBack(copy_path=copy))
        if saved.conflict:
            raise BadInput(f"The same lines changed meanwhile, so that was not saved. It is kept in {saved.conflict}.")
        self.view.acknowledge("The file is back with the agent.")
        if saved.restated:
            self._forks.offer_restating(saved.restated)
