"""The validator's verdict, and applying an accepted proof to the person's file."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from rich.text import Text

from coprover.agent.journal.state import RunState
from coprover.agent.system.blocking import in_thread
from coprover.agent.text.amounts import dollars, duration
from coprover.lean.errors import CoproverError
from coprover.tui.dialogs.dialog import Note
from coprover.tui.dialogs.menus import Choice, Menu
from coprover.tui.model import clock
from coprover.tui.model.link import Link
from coprover.tui.render.highlight import code_listing, diff_lines, lean_lines
from coprover.tui.render.text import Part, heading, line, lines, table
from coprover.tui.widgets.keyboard import Offer
from coprover.tui.widgets.screen import Work

if TYPE_CHECKING:
    from coprover.agent.client.apply import Change


class VerdictPage(Note):
    def __init__(self, link: Link, polish: Callable[[], None]) -> None:
        state, self._polish = link.state, polish
        self._link, self._shown = link, (state.start.file_text, state.accepted_text)
        super().__init__("Verdict", self._lines())

    @property
    def why_not_apply(self) -> str:
        return self._link.why_no_proof or ("it is being applied" if self._link.applying else "")

    why_not_polish = why_not_apply

    def action_polish(self) -> None:
        self.close()
        self._polish()

    def offers(self) -> list[Offer]:
        return [("apply", f"Apply to {self._link.state.start.file.name}"), "polish", ("yank", "Copy the proof")]

    @property
    def why_not_yank(self) -> str:
        return "there is no proof to copy" if self._link.state.accepted_text is None else ""

    def action_yank(self) -> None:
        self.copy(self._link.state.accepted_text or "")

    def action_apply(self) -> None:
        self._work(self._prepare)

    def _work(self, work: Work) -> None:
        async def to_the_end() -> None:
            try:
                await in_thread(lambda: importlib.import_module("coprover.agent.client.apply"))
                await work()
            except CoproverError as error:
                if self.is_attached:
                    self._report(str(error), "bad")
                else:
                    self.complain(str(error))
            finally:
                self._link.applying = None
                if self.is_attached:
                    self.redraw()

        self._report("Checking the proof against your file as it is now…", "open")
        # It belongs to the app, so that closing this page does not abandon it.
        self._link.applying = self.app.run_worker(to_the_end())

    async def _prepare(self) -> None:
        from coprover.agent.client.apply import prepare

        change = await prepare(self._link.run, progress=self._progress)
        if change.is_empty:
            self._link.applied = True
            self._report(f"✓ {clock.short_path(change.file)} has it already.", "good.strong")
        elif self._shown != (change.source.text, change.text):
            self._shown = change.source.text, change.text
            self._report("Not applied yet: this is the patch for your file as it is now. Look, and apply it.", "open")
        elif change.code:
            danger = "The proof needs code of the model's, which runs with your rights whenever the file is built."
            question = lines(danger) + code_listing(change.code)
            allow = Choice("Allow these lines, and apply", lambda: self._work(partial(self._apply, change)))
            self._report("Not applied: it needs code of the model's.", "open")
            if self.is_attached:
                self.open(Menu("Take the model's code?", question, [Choice("Leave the file as it is"), allow]))
        else:
            await self._apply(change)

    async def _apply(self, change: "Change") -> None:
        from coprover.agent.client.apply import apply

        await apply(self._link.run, change, change.code, self._progress)
        self._link.applied = True
        merged = ", merged with your changes" if change.merged else ""
        self._report(f"✓ Applied to {clock.short_path(change.file)}{merged}.", "good.strong")

    def _progress(self, words: str) -> None:
        """Shows how far the work is. Lake reports from another thread."""

        def show() -> None:
            if self.is_attached and self._link.applying:
                self._report(f"{words}…", "open")

        self.app.call_later(show)

    def _lines(self) -> list[Text]:
        rows, (before, after) = _verdict_lines(self._link.state), self._shown
        if after is None:
            return rows
        return [*rows, line(), heading("Changes", self._link.state.start.file.name), *diff_lines(before, after, 1)]

    def _report(self, words: str, style: str) -> None:
        if self.is_attached:
            self.reader.show([*lines(words, style), line(), *self._lines()])
            self.reader.refresh(layout=True)
            self.redraw()
        else:
            self.app.notify(line(words).plain, markup=False)


def _verdict_lines(state: RunState) -> list[Text]:
    assert state.cycle.judged
    verdict, start = state.cycle.judged.verdict, state.start
    badge = (f" {verdict.outcome.upper()} ", "good.badge" if verdict.accepted else "bad.badge")
    rows = [line(badge, "  ", (", ".join(target.name for target in start.challenge.targets), "strong")), line()]
    rows += [*lines(verdict.reason), line()] if verdict.reason and verdict.outcome != "proved" else []
    if state.cycle.judged.interim:
        rows += [line(("This version is accepted, and polishing goes on.", "open")), line()]
    rows += [*lines(figures), line()] if (figures := state.polishing.report()) else []
    if state.accepted_text is None:
        return rows[:-1]
    for name, answer in verdict.answers.items():
        rows += [line(("Review this answer: ", "open.strong"), name), *lean_lines(answer, "  "), line()]
    if verdict.answers:
        rows += [line(("A restatement of the question passes every check. Only you can tell.", "open")), line()]
    facts: list[tuple[str, Part]] = [("Axioms", ", ".join(verdict.axioms) or "none")]
    if verdict.assumed:
        facts.append(("Assumes", (", ".join(verdict.assumed), "open")))
    facts += [("Warning", (warning, "open")) for warning in verdict.warnings]
    if start.restated_from:
        facts.append(("Restated", f"from run {start.restated_from}"))
    took = f"{duration(state.bill.active_seconds)} and {dollars(state.cost_usd)}"
    facts.append(("Took", f"{took}, with your help" if state.steering.helped else took))
    return [*rows, *table(facts)]
