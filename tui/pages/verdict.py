"""The validator's verdict, and applying an accepted proof to the person's file."""

import importlib

from rich.text import Text

from coprover.agent.amounts import dollars, duration
from coprover.agent.journal.state import RunState
from coprover.lean.errors import CoproverError
from coprover.tui import figures
from coprover.tui.dialogs.dialog import Note
from coprover.tui.highlight import diff_lines, lean_lines
from coprover.tui.keyboard import Offer
from coprover.tui.link import Link
from coprover.tui.text import Part, heading, line, lines, table
from coprover.tui.threads import in_thread


class VerdictPage(Note):
    def __init__(self, link: Link) -> None:
        super().__init__("Verdict", _verdict_lines(link.state))
        self.applies_at_once = False
        self.can_apply = link.state.accepted_text is not None and not link.replaying
        self._link, self._verdict = link, self.reader.rows

    def begin(self) -> None:
        super().begin()
        if self.applies_at_once:
            self.action_apply()

    def offers(self) -> list[Offer]:
        return [("apply", f"Apply to {self._link.state.start.file.name}"), ("yank", "Copy the proof")]

    @property
    def can_yank(self) -> bool:
        return self._link.state.accepted_text is not None

    def action_yank(self) -> None:
        self.copy(self._link.state.accepted_text or "")

    def action_apply(self) -> None:
        self.can_apply = False
        self._report("Checking the proof against your file as it is now…", "open")
        # It belongs to the app, so that closing this page does not abandon it.
        self.app.run_worker(self._apply())

    async def _apply(self) -> None:
        await in_thread(lambda: importlib.import_module("coprover.agent.apply"))
        from coprover.agent.apply import apply_proof

        try:
            applied = await apply_proof(self._link.run)
        except CoproverError as error:
            self.can_apply = True
            self._report(str(error), "bad")
            return
        self._link.applied = True
        merged = ", merged with your changes" * applied.merged
        file = figures.short_path(applied.file)
        self._report(f"✓ Applied to {file}{merged}." if applied.changed else f"✓ {file} has it already.", "good.strong")

    def _report(self, words: str, style: str) -> None:
        if self.is_attached:
            self.reader.show([*lines(words, style), line(), *self._verdict])
            self.reader.refresh(layout=True)
            self.redraw()
        elif style == "bad":
            self.complain(words)
        else:
            self.app.notify(line(words).plain, markup=False)


def _verdict_lines(state: RunState) -> list[Text]:
    assert state.judged
    verdict, start = state.judged.verdict, state.start
    badge = (f" {verdict.outcome.upper()} ", "good.badge" if verdict.accepted else "bad.badge")
    rows = [line(badge, "  ", (", ".join(target.name for target in start.challenge.targets), "strong")), line()]
    rows += [*lines(verdict.reason), line()] if verdict.reason and verdict.outcome != "proved" else []
    if state.accepted_text is None:
        return rows[:-1]
    for name, answer in verdict.answers.items():
        rows += [line(("Review this answer: ", "open.strong"), name), *lean_lines(answer, "  "), line()]
    if verdict.answers:
        rows += [line(("A restatement of the question passes every check. Only you can tell.", "open")), line()]
    facts: list[tuple[str, Part]] = [("Axioms", ", ".join(verdict.axioms) or "none")]
    facts += [("Assumes", (", ".join(verdict.assumed), "open"))] * bool(verdict.assumed)
    facts += [("Warning", (warning, "open")) for warning in verdict.warnings]
    facts += [("Restated", f"from run {start.restated_from}")] * bool(start.restated_from)
    took = f"{duration(state.active_seconds)} and {dollars(state.cost_usd)}"
    facts.append(("Took", took + ", with your help" * state.helped))
    before = start.file_text
    return [
        *rows,
        *table(facts),
        line(),
        heading("Changes", start.file.name),
        *diff_lines(before, state.accepted_text, 1),
    ]
