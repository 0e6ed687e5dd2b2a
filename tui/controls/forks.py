"""New runs from the one on screen: a rewind, a fork, or a restated challenge."""

from collections.abc import Callable
from functools import partial

from coprover.agent.journal import events
from coprover.agent.run import protocol
from coprover.agent.run.folder import RunFolder
from coprover.agent.system.blocking import in_thread
from coprover.tui.controls.control import Control
from coprover.tui.dialogs.menus import Choice, Menu
from coprover.tui.model.link import Link
from coprover.tui.render.text import line, lines


class ForkControl(Control):
    @property
    def can_fork(self) -> bool:
        return not self.link.draft and self.calls.selected is not None

    def action_fork(self) -> None:
        row = self.calls.selected
        assert row
        if row.reply_offset is not None and isinstance(row.event, events.Replied | events.ToolFinished):
            offset, place = row.reply_offset, f"before turn {row.turn} of iteration {row.iteration}"
        else:
            offset, place = max(row.offset, 1), f"before the selected row, in iteration {row.iteration}"
        question = lines(f"A new run begins {place}. It is paused at first, and has a budget of its own.")
        question += [line(), line((f"Run {self.link.run.id} keeps its whole history.", "muted"))]
        choices = [Choice("Rewind", partial(self._fork, offset, True), ("this run stops", "muted"))]
        if self.link.running:
            choices.append(
                Choice("Fork", partial(self._fork, offset, False), ("this run goes on, and spends", "muted"))
            )
        self.view.open(Menu("Rewind or fork", question, [*choices, Choice("Neither")]))

    def _fork(self, offset: int, stop: bool) -> None:
        def start() -> RunFolder:
            from coprover.agent.client import fork, launch

            run = fork.fork(self.link.run, offset)
            launch.resume(run, attended=True, paused=True, progress=self.link.report)
            return run

        self.view.spawn(partial(self._move_to, start, stop))

    async def _move_to(self, start: Callable[[], RunFolder], stop: bool) -> None:
        self.link.report("Starting a new run")
        self.view.redraw_soon()
        try:
            run = await in_thread(start)
        finally:
            self.link.report("")
        if stop and self.link.running:
            await self.link.send(protocol.Stop())
        self.view.switch_to(Link(run))

    @property
    def can_restate(self) -> bool:
        return self.steerable and not self.link.draft and self.link.state.file.person_version > 0

    def action_restate(self) -> None:
        self.offer_restating(())

    def offer_restating(self, names: tuple[str, ...]) -> None:
        def start() -> RunFolder:
            from coprover.agent.client import fork

            return fork.restate(self.link.run, attended=True, progress=self.link.report)

        changed = f"You changed the statement or definition of {', '.join(names)}. " if names else ""
        question = lines(
            f"{changed}This run can only prove the original. Restating stops it, and starts a run with your "
            "statements, the working file, your hints and the reflection. Its certificate says that it was restated."
        )
        restate = Choice("Restate", lambda: self.view.spawn(partial(self._move_to, start, True)))
        self.view.open(Menu("Restate the challenge?", question, [restate, Choice("Keep the original challenge")]))
