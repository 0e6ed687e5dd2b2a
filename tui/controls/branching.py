"""New runs from the one on screen: a rewind, a fork, or a restated challenge."""

from collections.abc import Callable
from functools import partial

from coprover.agent.journal import events
from coprover.agent.run import protocol
from coprover.agent.run.folder import RunFolder
from coprover.agent.system.blocking import in_thread
from coprover.tui.controls.control import Control
from coprover.tui.dialogs.choosing import Choice, Menu
from coprover.tui.text import line, lines


class Branching(Control):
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
            from coprover.agent.client import fork, launch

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
            from coprover.agent.client import fork

            return fork.restate(self.link.run, attended=True, progress=self.link.report)

        changed = f"You changed the statement or definition of {', '.join(names)}. " * bool(names)
        question = lines(
            f"{changed}This run can only prove the original. Restating stops it, and starts a run with your "
            "statements, the working file, your hints and the reflection. Its certificate says that it was restated."
        )
        restate = Choice("Restate", lambda: self.screen.spawn(partial(self._move_to, start, True)))
        self.screen.open(Menu("Restate the challenge?", question, [restate, Choice("Keep the original challenge")]))
