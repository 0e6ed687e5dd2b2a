"""The way out: detaching from a run, or stopping it."""

import asyncio
from contextlib import suppress
from functools import partial

from rich.text import Text
from textual.worker import Worker

from coprover.agent.run import protocol
from coprover.agent.text.amounts import dollars
from coprover.tui.controls.control import Control
from coprover.tui.dialogs.menus import Choice, LiveMenu
from coprover.tui.render.text import line

KEEPING_SECONDS = 10
"""It takes an instant, unless the disk is full."""


class ExitControl(Control):
    def action_quit(self) -> None:
        if not self.link.running:
            self._leave()
            return
        if self.link.state.accepted_text is not None:
            self.view.spawn(self._leave_once_proof_is_kept)
            return
        choices = [
            Choice("Detach", self._leave, ("the run lives on", "muted")),
            Choice("Stop", partial(self.act, self._stop_and_leave, "Stopping."), ("it can be resumed", "muted")),
        ]
        self.view.open(LiveMenu("Detach or stop?", self._if_detached, choices))

    def _if_detached(self) -> list[Text]:
        state = self.link.state
        if not self.link.running:
            fate = "It has ended, and spends nothing more."
        elif state.paused:
            fate = "It is paused, and spends nothing until it is continued."
        elif not state.may_spend:
            fate = "A detached run keeps working. It uses no model, so it spends nothing."
        else:
            left = dollars(max(state.settings.budget - state.cost_usd, 0))
            fate = f"A detached run keeps working and keeps spending, up to {left} more."
        unsaved = [line(("Your unsaved edit is kept as a draft.", "person"))] if self.link.has_unsaved_edit else []
        return [line(fate), line((f"`coprover attach {self.link.run.id}` brings you back.", "muted")), *unsaved]

    async def _leave_once_proof_is_kept(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.link.until(lambda: not self.link.running), KEEPING_SECONDS)
        self._leave()

    async def _stop_and_leave(self) -> None:
        if self.link.running:
            await self.link.send(protocol.Stop())
        await self.link.until(lambda: not self.link.running)
        self._leave()

    def _leave(self) -> None:
        if applying := self.link.applying:
            self.act(partial(self._leave_after, applying), "Leaving once the proof is applied.")
        else:
            self.panes.app.exit(self.link.run)

    async def _leave_after(self, applying: Worker[None]) -> None:
        """Leaves once the patch is applied. If it is not, the screen stays to say why."""
        await applying.wait()
        if self.link.applied:
            self._leave()
