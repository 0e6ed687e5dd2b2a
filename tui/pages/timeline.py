"""Proved lemmas, open goals and cost over the run."""

from collections.abc import Callable
from itertools import accumulate

from rich.text import Text

from coprover.agent.journal import events
from coprover.agent.journal.reader import read_events
from coprover.agent.journal.state import Chapter, RunState
from coprover.agent.run.folder import RunFolder
from coprover.agent.text.amounts import counted, dollars, duration
from coprover.tui.dialogs.dialog import Page
from coprover.tui.render.text import line, spread

AXIS_WIDTH = 10
WIDEST_BAR = 12
BY_TURN_UP_TO_BYTES = 2 << 20
"""A longer run has enough iterations to plot, and those need no reading."""
_EIGHTHS = " ▁▂▃▄▅▆▇█"


class Timeline(Page):
    def __init__(self, run: RunFolder, state: RunState) -> None:
        super().__init__("Timeline")
        self._state = state
        self._by_turn = state.offset <= BY_TURN_UP_TO_BYTES
        self._samples = _each_turn(run, state.offset) if self._by_turn else list(state.chapters)

    def redraw(self) -> None:
        super().redraw()
        state, samples, (width, height) = self._state, self._samples, self.reader.size
        width, height = max(width - AXIS_WIDTH - 2, 10), min(max((height - 8) // 3, 2), 12)
        proved = accumulate((c.proved for c in samples), lambda last, new: last if new is None else new, initial=0)
        series: list[tuple[str, str, list[float], Callable[[float], str]]] = [
            ("Lemmas proved when an iteration ended", "good", [count or 0 for count in list(proved)[1:]], str),
            ("Open goals and errors", "open", [sample.open_goals + sample.errors for sample in samples], str),
            ("Cost", "agent", [sample.usd for sample in samples], dollars),
        ]
        turns = counted(sum(chapter.turns for chapter in state.chapters), "turn")
        worked = duration(state.bill.active_seconds)
        rows = [line(f"{counted(state.iteration, 'iteration')}, {turns}, {worked} of work")]
        for title, tone, values, written in series:
            rows += [line(), line((title, f"{tone}.strong"), "  ", written(values[-1]))]
            rows += chart(values, width, height, tone, written)
        used = len(_columns([0] * len(samples), width))
        axis = f"{'turn by turn' if self._by_turn else 'by iteration'} →"
        ends = spread(line((axis, "muted")), line((f"iteration {state.iteration}", "muted")), max(used, 32))
        self.reader.show([*rows, line(" " * AXIS_WIDTH, ends)], keep_place=True)


def _each_turn(run: RunFolder, stop: int) -> list[Chapter]:
    """How things stood before each reply, before each iteration, and at the end."""
    state, samples = run.load(1), []
    for _, size, event in read_events(run.journal, state.offset, stop):
        if isinstance(event, events.Replied) or (isinstance(event, events.IterationStarted) and event.number > 1):
            samples.append(state.chapters[-1].model_copy())
        state.apply(event, size)
    return [*samples, state.chapters[-1]]


def chart(values: list[float], width: int, height: int, tone: str, written: Callable[[float], str]) -> list[Text]:
    top, columns = max(values) or 1, _columns(values, width)
    rows = []
    for level in reversed(range(height)):
        label = written(top) if level == height - 1 else written(0) if level == 0 else ""
        eighths = (round(value / top * height * 8) - level * 8 for value in columns)
        bars = "".join(_EIGHTHS[min(max(filled, 0), 8)] for filled in eighths)
        rows.append(line((f"{label:>{AXIS_WIDTH - 2}} {'┤' if label else '│'}", "muted"), (bars, tone)))
    return rows


def _columns(values: list[float], width: int) -> list[float]:
    """A bar for each value where they fit, and else the last value of each stretch."""
    if len(values) > width:
        return [values[(column + 1) * len(values) // width - 1] for column in range(width)]
    bar = min(width // len(values), WIDEST_BAR)
    return [cell for value in values for cell in ([value] * (bar - 1) + [0] if bar > 2 else [value] * bar)]
