"""Where a run leads: a verdict and its proof, a fork, a restated challenge, or the way out."""

from collections.abc import Callable
from functools import partial
from typing import cast

from coprover.agent import protocol
from coprover.agent.journal import events
from coprover.agent.runs import RunFolder
from coprover.tui import figures
from coprover.tui.controls.control import Control
from coprover.tui.dialogs.choosing import Choice, Menu
from coprover.tui.pages.verdict import VerdictPage
from coprover.tui.text import line, lines
from coprover.tui.threads import in_thread

_STALLS = {
    "limit": "the run is at a limit",
    "stuck": "the prover has nothing new to try",
    "provider": "the model cannot be reached",
    "lean": "Lean is in trouble",
    "disk": "the disk is full",
    "breakpoint": "at a breakpoint",
    "tool": "at a breakpoint",
}


class Finishing(Control):
    # Each rings once, until the run has got past it.
    _retrying = _flagged = False

    def hear(self, update: events.Event | protocol.Live) -> None:
        match update:
            case events.Judged(verdict=verdict) if verdict.accepted:
                self._alert(verdict.outcome)
                if self.undisturbed:
                    self.action_verdict()
            case events.Paused(reason=reason) if reason in _STALLS:
                self._alert(_STALLS[reason])
            case events.Ended(outcome="unsolved" | "error"):
                self._alert("the run has ended without a proof")
            case protocol.Activity(kind="retrying") if not self._retrying:
                self._retrying = True
                self._alert("the model is not answering")
            case events.Flagged() if not self._flagged:
                self._flagged = True
                self._alert("the run needs a look")
            case events.Edited():
                self._flagged = False
            case events.Replied():
                self._retrying = False

    def _alert(self, words: str) -> None:
        from coprover.tui.app import CoproverApp

        cast(CoproverApp, self.screen.app).alert(words)

    @property
    def can_verdict(self) -> bool:
        return self.link.state.judged is not None

    def action_verdict(self) -> VerdictPage:
        page = VerdictPage(self.link)
        self.screen.open(page)
        return page

    @property
    def can_apply(self) -> bool:
        return self.link.state.accepted_text is not None and not self.link.replaying

    def action_apply(self) -> None:
        """Answers are put before the person first, as no check can vouch for them."""
        judged = self.link.state.judged
        self.action_verdict().applies_at_once = not (judged and judged.verdict.answers)

    @property
    def can_fork(self) -> bool:
        return not self.screen.editing.draft and self.screen.calls.selected is not None

    def action_fork(self) -> None:
        row = self.screen.calls.selected
        assert row
        if row.reply_offset is not None and isinstance(row.event, events.Replied | events.ToolFinished):
            offset, place = row.reply_offset, f"before turn {row.turn} of iteration {row.iteration}"
        else:
            offset, place = max(row.offset, 1), f"before the selected row, in iteration {row.iteration}"
        question = lines(f"A new run begins {place}. It is paused at first, and has a budget of its own.")
        question += [line(), line((f"Run {self.link.run.id} keeps its whole history.", "muted"))]
        choices = [Choice("Rewind", partial(self._branch, offset, True), ("this run stops", "muted"))]
        if self.link.running:
            choices.append(
                Choice("Fork", partial(self._branch, offset, False), ("this run goes on, and spends", "muted"))
            )
        self.screen.open(Menu("Rewind or fork", question, [*choices, Choice("Neither")]))

    def _branch(self, offset: int, stop: bool) -> None:
        def start() -> RunFolder:
            from coprover.agent import fork, launch

            run = fork.fork(self.link.run, offset)
            launch.resume(run, attended=True, paused=True, progress=self.link.report)
            return run

        self.screen.spawn(partial(self._move_to, start, stop))

    async def _move_to(self, start: Callable[[], RunFolder], stop: bool) -> None:
        self.link.report("Starting a new run")
        self.screen.redraw()
        try:
            run = await in_thread(start)
        finally:
            self.link.report("")
        if stop and self.link.running:
            await self.link.send(protocol.Stop())
        self.screen.switch_to(run)

    @property
    def can_restate(self) -> bool:
        return self.steerable and not self.screen.editing.draft and self.link.state.file.person_version > 0

    def action_restate(self) -> None:
        self.offer_restating(())

    def offer_restating(self, names: tuple[str, ...]) -> None:
        def start() -> RunFolder:
            from coprover.agent import fork

            return fork.restate(self.link.run, attended=True, progress=self.link.report)

        changed = f"You changed the statement or definition of {', '.join(names)}. " * bool(names)
        question = lines(
            f"{changed}This run can only prove the original. Restating stops it, and starts a run whose challenge is "
            "the working file, with your hints and the reflection. Its certificate says that it was restated."
        )
        restate = Choice("Restate", lambda: self.screen.spawn(partial(self._move_to, start, True)))
        self.screen.open(Menu("Restate the challenge?", question, [restate, Choice("Keep the original challenge")]))

    def action_quit(self) -> None:
        state = self.link.state
        if not self.link.running or state.accepted_text is not None:
            self._leave()
            return
        left = figures.dollars(max(state.settings.budget - state.cost_usd, 0))
        if state.paused:
            fate = "It is paused, and spends nothing until it is continued."
        elif state.active.model == "tactics":
            fate = "A detached run keeps working. It uses no model, so it spends nothing."
        else:
            fate = f"A detached run keeps working and keeps spending, up to {left} more."
        question = [line(fate), line((f"`coprover attach {self.link.run.id}` brings you back.", "muted"))]
        question += [line(("Your unsaved edit is kept as a draft.", "person"))] * self.screen.editing.changed
        choices = [
            Choice("Detach", self._leave, ("the run lives on", "muted")),
            Choice("Stop", partial(self.screen.act, self._stop_and_leave, "Stopping."), ("it can be resumed", "muted")),
        ]
        self.screen.open(Menu("Detach or stop?", question, choices))

    async def _stop_and_leave(self) -> None:
        if self.link.running:
            await self.link.send(protocol.Stop())
        await self.link.until(lambda: not self.link.running)
        self._leave()

    def _leave(self) -> None:
        self.screen.app.exit(self.link.run)
