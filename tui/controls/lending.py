"""Lending the working file to the person's own editor, and taking it back."""

from pathlib import Path

from textual.app import SuspendNotSupported

from coprover.agent import protocol
from coprover.agent.editor import chosen_editor, run_editor
from coprover.lean.errors import BadInput
from coprover.tui.controls.control import Control


class Lending(Control):
    @property
    def can_outside_editor(self) -> bool:
        return self.steerable and not self.screen.editing.draft

    def action_outside_editor(self) -> None:
        self.screen.act(self._edit_outside, "Opening your editor.")

    async def _edit_outside(self) -> None:
        if not (editor := chosen_editor()):
            raise BadInput(f"Set $EDITOR, or run `coprover edit {self.link.run.id}` and open the copy that it names.")
        copy = await self.link.send(protocol.Lend())
        try:
            with self.screen.app.suspend():
                problem = run_editor(editor, copy)
        except SuspendNotSupported:
            problem = "An editor cannot be run here: this is not a terminal."
        await self._hand_back(copy)
        if problem:
            raise BadInput(problem)

    @property
    def can_hand_back(self) -> bool:
        return self.steerable and bool(self.link.state.loans)

    def action_hand_back(self) -> None:
        self.screen.act(self._hand_back, "Taking the file back.")

    async def _hand_back(self, copy: Path | None = None) -> None:
        saved = await self.link.send(protocol.HandBack(copy_path=copy))
        if saved.conflict:
            raise BadInput(f"The same lines changed meanwhile, so that was not saved. It is kept in {saved.conflict}.")
        self.screen.acknowledge("The file is back with the agent.")
        if saved.restated:
            self.screen.branching.offer_restating(saved.restated)
