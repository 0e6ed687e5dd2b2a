"""New runs from the one on screen: a rewind, a fork, a restated challenge, or a polishing of its proof."""

from collections.abc import Callable
from functools import partial

from coprover.agent.journal import events
from coprover.agent.run import protocol
from coprover.agent.run.folder import RunFolder
from coprover.agent.system.blocking import in_thread
from coprover.agent.text.amounts import dollars
from coprover.lean.text.source import reads_as
from coprover.tui.controls.control import Control
from coprover.tui.dialogs.menus import Choice, Menu
from coprover.tui.dialogs.text_entry import Ask
from coprover.tui.model.link import Link
from coprover.tui.render.text import line, lines


class ForkControl(Control):
    _polishing_request = ""
    """Kept in case the start is refused."""

    @property
    def why_not_fork(self) -> str:
        return self.why_not_leave_draft or ("" if self.calls.selected else "no row of the tool calls is selected")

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
    def why_not_restate(self) -> str:
        file, start = self.link.state.file, self.link.state.start
        # A run that is paused already does not pause again for a change in the person's own file.
        has_changed = file.person_version or self._saved_change or not reads_as(start.file, start.file_text)
        return self.why_not_steer or self.why_not_leave_draft or ("" if has_changed else "you have changed nothing")

    @property
    def _saved_change(self) -> events.Paused | None:
        """The pause for a statement that the person has changed in their own file."""
        paused = self.link.state.paused
        return paused if paused and paused.reason == "statement" else None

    def hear(self, update: events.Event | protocol.Live) -> None:
        if update is self._saved_change and self.undisturbed and not self.why_not_restate:
            self.action_restate()

    def action_restate(self) -> None:
        self.offer_restating(())

    def offer_restating(self, names: tuple[str, ...]) -> None:
        def start() -> RunFolder:
            from coprover.agent.client import fork

            return fork.restate(self.link.run, attended=True, progress=self.link.report)

        changed = f"You changed the statement or definition of {', '.join(names)}. " if names else ""
        changed += "This run can only prove the original. "
        keep = Choice("Keep the original challenge")
        if not names and (paused := self._saved_change):
            changed = f"{paused.detail}\n\n"
            keep = Choice("Continue this run", partial(self.send, protocol.Continue(), "Continuing."))
        question = lines(
            f"{changed}Restating stops this run, and starts one with your "
            "statements, the working file, your hints and the reflection. Its certificate says that it was restated."
        )
        restate = Choice("Restate", lambda: self.view.spawn(partial(self._move_to, start, True)))
        self.view.open(Menu("Restate the challenge?", question, [restate, keep]))

    @property
    def why_not_polish(self) -> str:
        if self.link.launching:
            return "a new run is starting"
        return self.link.why_no_proof or ("the proof is being applied" if self.link.applying else "")

    def action_polish(self) -> None:
        def start() -> RunFolder:
            from coprover.agent.client.polish import polish_run

            return polish_run(self.link.run, self._polishing_request, attended=True, progress=self.link.report)

        def take(request: str) -> None:
            self._polishing_request = request
            self.view.spawn(partial(self._move_to, start, False))

        settings = self.link.state.settings
        note = "A new run drops what the proof does not use, and keeps the best accepted version. "
        if settings.model == "tactics":
            note += "An instruction needs a language model, so leave this empty."
        else:
            note += f"Then {settings.model} does as you ask, for up to {dollars(settings.budget)}. "
            note += "Leave this empty for shorter and clearer."
        self.view.open(Ask("Polish the proof", note, take, self._polishing_request))
