"""Proved lemmas, open goals and cost, iteration by iteration."""

from collections.abc import Callable
from itertools import accumulate

from rich.text import Text

from coprover.agent.excerpts import counted
from coprover.agent.journal.state import RunState
from coprover.tui import figures
from coprover.tui.dialogs.dialog import Page
from coprover.tui.text import line, spread

AXIS_WIDTH = 10
WIDEST_BAR = 12
_EIGHTHS = " ▁▂▃▄▅▆▇█"


class Timeline(Page):
    def __init__(self, state: RunState) -> None:
        super().__init__("Timeline")
        self._state = state

    def redraw(self) -> None:
        super().redraw()
        state, (width, height) = self._state, self.reader.size
        width, height = max(width - AXIS_WIDTH - 1, 10), min(max((height - 8) // 3, 2), 12)
        chapters = state.chapters
        proved = accumulate((c.proved for c in chapters), lambda last, new: last if new is None else new, initial=0)
        series: list[tuple[str, str, list[float], Callable[[float], str]]] = [
            (
                "Proved lemmas, at the end of each iteration",
                "good",
                [float(count or 0) for count in proved][1:],
                "{:.0f}".format,
            ),
            ("Open goals", "open", [chapter.open_goals for chapter in chapters], "{:.0f}".format),
            ("Cost", "agent", [chapter.usd for chapter in chapters], figures.dollars),
        ]
        turns = counted(sum(chapter.turns for chapter in chapters), "turn")
        rows = [
            line(f"{counted(state.iteration, 'iteration')}, {turns}, {figures.duration(state.active_seconds)} of work")
        ]
        for title, tone, values, written in series:
            rows += [line(), line((title, f"{tone}.strong"), "  ", written(values[-1]))]
            rows += chart(values, width, height, tone, written)
        used = len(_columns(list(map(float, range(len(chapters)))), width))
        ends = spread(line(("start", "muted")), line((f"iteration {state.iteration}", "muted")), max(used, 20))
        self.reader.show([*rows, line(" " * AXIS_WIDTH, ends)], keep_place=True)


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
