"""Lending the working file to the person's own editor, and taking it back."""

from functools import partial
from pathlib import Path

from textual.app import SuspendNotSupported

from coprover.agent.run import protocol
from coprover.agent.system.editor import chosen_editor, run_editor
from coprover.lean.errors import BadInput
from coprover.lean.validator.records import Code
from coprover.tui.controls.control import Control
from coprover.tui.dialogs.choosing import Choice, Menu
from coprover.tui.text import line, lines


class Lending(Control):
    @property
    def can_outside_editor(self) -> bool:
        return self.steerable and not self.screen.editing.draft

    def action_outside_editor(self) -> None:
        self.screen.act(self._edit_outside, "Opening your editor.")

    async def _edit_outside(self, allowed: tuple[Code, ...] = ()) -> None:
        if not (editor := chosen_editor()):
            raise BadInput(f"Set $EDITOR, or run `coprover edit {self.link.run.id}` and open the copy that it names.")
        if not allowed and (code := await self.link.send(protocol.CodeInCopy())):
            question = lines("The file has code of the model's. Your editor's Lean would run it with your rights.")
            question += [row for piece in code for row in (line(), *lines(piece.listing))]
            allow = partial(self.screen.act, partial(self._edit_outside, code), "Opening your editor.")
            self.screen.open(
                Menu("Open it all the same?", question, [Choice("No"), Choice("Allow these lines", allow)])
            )
            return
        copy = await self.link.send(protocol.Lend(allowed=allowed))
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
        return self.steerable and bool(self.link.state.steering.loans)

    def action_hand_back(self) -> None:
        self.screen.act(self._hand_back, "Taking the file back.")

    async def _hand_back(self, copy: Path | None = None) -> None:
        saved = await self.link.send(protocol.HandBack(copy_path=copy))
        if saved.conflict:
            raise BadInput(f"The same lines changed meanwhile, so that was not saved. It is kept in {saved.conflict}.")
        self.screen.acknowledge("The file is back with the agent.")
        if saved.restated:
            self.screen.branching.offer_restating(saved.restated)
