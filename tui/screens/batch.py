"""All attempts of a batch as they go on. Any of them can be stepped into."""

from collections import Counter
from collections.abc import Callable, Iterable

from rich.text import Text
from textual.widget import Widget

from coprover.agent.run.folder import ACCEPTED
from coprover.agent.scheduling.scheduler import Scheduler
from coprover.agent.text.amounts import dollars, duration
from coprover.lean.errors import BadInput
from coprover.tui.dialogs.dialog import Dialog, Note
from coprover.tui.dialogs.menus import Choice, Menu
from coprover.tui.render.text import fitted, gist, joined, line, lines
from coprover.tui.widgets.keyboard import Offer
from coprover.tui.widgets.lines import Bar, RowList

REFRESH_SECONDS = 0.5
_GOING = ("starting", "running", "paused")
_TONES = dict.fromkeys(ACCEPTED, "good") | dict.fromkeys(("error", "refused", "interrupted"), "bad")
_TONES |= {"starting": "agent", "running": "agent", "paused": "person", "unsolved": "open"}


class BatchTable(Dialog):
    def __init__(self, scheduler: Scheduler, is_over: Callable[[], bool], at: int = 0) -> None:
        manifest = scheduler.batch.manifest
        super().__init__(f"⊢ coprover · {scheduler.batch.path.name} · {manifest.settings.model}")
        self._scheduler, self._is_over, self._at = scheduler, is_over, at
        self._widest = max(len(problem.name) for problem in manifest.problems)
        self._totals, self._heading, self._detail = Bar("totals"), Bar("heading"), Bar("detail")
        self.list = RowList(self._draw, id="attempts")
        self.list.moved, self.list.clicked = self.redraw, self.action_accept

    def contents(self) -> Iterable[Widget]:
        return self._totals, self._heading, self.list, self._detail

    def begin(self) -> None:
        super().begin()
        self.list.set_count(len(self._scheduler.slots))
        self.list.cursor = self._at
        self.set_interval(REFRESH_SECONDS, self._tick)

    def _tick(self) -> None:
        if self._is_over():
            self.app.exit()
        self.redraw()

    def redraw(self) -> None:
        super().redraw()
        scheduler, manifest = self._scheduler, self._scheduler.batch.manifest
        states = Counter(tally.state for tally in scheduler.tallies)
        spent = dollars(scheduler.spent)
        of = f" of {dollars(manifest.total_budget)}" if manifest.total_budget and scheduler.spent else ""
        totals = [line((f"Solved {len(scheduler.solved):,} of {len(manifest.problems):,}", "strong")), line(spent + of)]
        if scheduler.stopping.is_set():
            totals.append(line(("Stopping…", "person")))
        counts = [line((f"{count:,} {state}", _TONES.get(state, "muted"))) for state, count in states.most_common()]
        self._totals.show(joined(totals, " · "), joined(counts, " · "), line())
        cells = self._row("PROBLEM", "#", line("STATE"), "ITER", "TIME", "COST", "RUN")
        self._heading.show(line((cells.plain, "muted")))
        self._detail.show(line((gist(scheduler.tallies[self.list.cursor].detail), "muted")))
        self.list.refresh()

    def _draw(self, index: int, _width: int) -> Text:
        slot, tally = self._scheduler.slots[index], self._scheduler.tallies[index]
        state = line((tally.state, _TONES.get(tally.state, "muted")), (" helped" if tally.helped else "", "person"))
        begun = [str(tally.iterations), duration(tally.active_seconds), dollars(tally.cost_usd), slot.run.id]
        shown = begun if tally.iterations or tally.state in _GOING else [""] * 4
        return self._row(slot.problem.name, str(slot.number), state, *shown)

    def _row(self, name: str, number: str, state: Text, iterations: str, time: str, cost: str, run: str) -> Text:
        """A line of the table. A long name keeps its end, which tells problems apart, and the run's id gives way."""
        room = max(min(self._widest, self.app.size.width - 65), 16)
        name = name if len(name) <= room else f"…{name[1 - room :]}"
        numbers = f"{iterations:>5} {time:>8} {cost:>9}  "
        return line(fitted(line(name), room), f" {number:>3}  ", fitted(state, 17), numbers, (run, "muted"))

    def offers(self) -> list[Offer]:
        return [("accept", "Attach"), ("next", "Next going"), "help"]

    def key_line(self, offers: list[Offer], always: list[Offer], width: int) -> Text:
        return super().key_line(offers, [("quit", "Stop")], width)

    def action_accept(self) -> None:
        slot, tally = self._scheduler.slots[self.list.cursor], self._scheduler.tallies[self.list.cursor]
        try:
            slot.run.summary()
        except (OSError, BadInput):
            why = tally.detail or f"This attempt has not begun: it is {tally.state}."
            self.open(Note(slot.problem.name, lines(why)))
        else:
            self.app.exit(slot.run)

    def action_next(self) -> None:
        self._go_to_going(1)

    def action_previous(self) -> None:
        self._go_to_going(-1)

    def _go_to_going(self, step: int) -> None:
        tallies = self._scheduler.tallies
        around = ((self.list.cursor + step * distance) % len(tallies) for distance in range(1, len(tallies) + 1))
        self.list.move_cursor(next((at for at in around if tallies[at].state in _GOING), self.list.cursor))

    def action_cancel(self) -> None:
        question = lines("Every attempt stops where it is. Running the batch again resumes them.")
        choices = [Choice("Keep watching"), Choice("Stop the batch", self._scheduler.stopping.set)]
        self.open(Menu("Stop the batch?", question, choices))
