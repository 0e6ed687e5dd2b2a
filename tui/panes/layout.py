"""Where the four panes go: three columns, two, or one at a time behind tabs."""

from dataclasses import dataclass
from typing import Literal

from rich.style import Style
from rich.text import Text
from textual.containers import Container, Vertical
from textual.content import Content
from textual.widget import Widget

from coprover.tui.model.link import Link
from coprover.tui.panes.calls import CallsPane
from coprover.tui.panes.completions import CompletionList
from coprover.tui.panes.file import FilePane
from coprover.tui.panes.goals import GoalsPane
from coprover.tui.panes.reflection import ReflectionPane
from coprover.tui.render.text import line
from coprover.tui.widgets.lines import Bar

TABS_BELOW_COLUMNS = 100
TABS_BELOW_ROWS = 22
SHORT_BELOW_ROWS = 36
THREE_COLUMNS_FROM = 170
TITLES = {"file": "File", "goals": "Goals", "calls": "Tool calls", "reflection": "Reflection"}

Shape = Literal["three", "two", "short", "reading", "editing", "pair", "one"]


@dataclass
class Grid:
    columns: list[int]
    rows: list[int]
    cells: dict[str, tuple[int, int, int]]
    """Each pane's column, row, and number of rows."""


class Pane(Vertical):
    def __init__(self, name: str, main: Widget, *others: Widget) -> None:
        super().__init__(main, *others, id=name)
        self.main = main
        self._labels: tuple[str, ...] = ()

    def label(self, key: str, title: str, note: str = "") -> None:
        if (key, title, note) != self._labels:
            self._labels = key, title, note
            self.border_title = Content.assemble((f"{key} " if key else "", "not bold $warning"), line(title).plain)
            self.border_subtitle = Content(line(note).plain)


class Panes(Container):
    def __init__(self, link: Link) -> None:
        self.file, self.goals = FilePane(link.state.file.text), GoalsPane()
        self.calls, self.stream = CallsPane(link), Bar("stream")
        self.reflection = ReflectionPane(link.run.journal)
        self.completions = CompletionList()
        """The screen lays it over the panes."""
        panes = Pane("file", self.file), Pane("goals", self.goals), Pane("calls", self.calls, self.stream)
        self.by_name = {str(pane.id): pane for pane in (*panes, Pane("reflection", self.reflection))}
        super().__init__(*self.by_name.values())
        self.current = "file"
        self.zoomed = self.editing = False
        self.shape: Shape = "two"
        self._arranged = ""
        three = {"file": (0, 0, 2), "goals": (1, 0, 1), "calls": (2, 0, 2), "reflection": (1, 1, 1)}
        two = {"file": (0, 0, 2), "goals": (1, 0, 1), "calls": (1, 1, 2), "reflection": (0, 2, 1)}
        # Shared, so that the file keeps its width and its wrapping when an edit begins.
        columns = [11, 9]
        self._grids: dict[Shape, Grid] = {
            "three": Grid([16, 11, 13], [12, 8], three),
            "two": Grid(columns, [8, 6, 6], two),
            # A short screen has room for a whole goal, or for a reflection while that has the focus.
            "short": Grid(columns, [11, 4, 5], two),
            "reading": Grid(columns, [5, 3, 12], two),
            "editing": Grid(columns, [13, 7], {"file": (0, 0, 2), "goals": (1, 0, 1), "calls": (1, 1, 1)}),
            # A narrow screen keeps the goals under the file, since editing needs both.
            "pair": Grid([1], [12, 8], {"file": (0, 0, 1), "goals": (0, 1, 1)}),
        }

    @property
    def tabbed(self) -> bool:
        return self.shape in ("pair", "one")

    @property
    def is_typing(self) -> bool:
        return self.editing and self.current == "file"

    def show(self, name: str) -> None:
        self.current = name
        self._lay_out()
        self.screen.set_focus(self.by_name[name].main, scroll_visible=False)

    def sync(self) -> None:
        """Follows the terminal's size, and the focus, which a click can move."""
        focused = self.screen.focused
        self.current = next((name for name, pane in self.by_name.items() if pane.main is focused), self.current)
        self._lay_out()

    def _lay_out(self) -> None:
        width, height = self.app.size
        self.by_name["file"].set_class(self.editing, "editing")
        narrow = width < TABS_BELOW_COLUMNS or height < TABS_BELOW_ROWS
        if self.zoomed or narrow:
            self.shape = "pair" if self.current == "file" and not self.zoomed else "one"
        elif width >= THREE_COLUMNS_FROM:
            self.shape = "three"
        elif self.editing and self.current != "reflection":
            self.shape = "editing"
        elif height < SHORT_BELOW_ROWS:
            self.shape = "reading" if self.current == "reflection" else "short"
        else:
            self.shape = "two"
        grid = self._grids.get(self.shape) or Grid([1], [1], {self.current: (0, 0, 1)})
        if repr(grid) == self._arranged:
            return
        self._arranged = repr(grid)
        for name, pane in self.by_name.items():
            pane.display = name in grid.cells
            pane.styles.row_span = grid.cells.get(name, (0, 0, 1))[2]
        self.styles.grid_size_columns, self.styles.grid_size_rows = len(grid.columns), len(grid.rows)
        self.styles.grid_columns = " ".join(f"{share}fr" for share in grid.columns)
        self.styles.grid_rows = " ".join(f"{share}fr" for share in grid.rows)
        self.refresh(layout=True)

    def grow(self, across: int, down: int) -> None:
        """The current pane takes room from a neighbour, or gives it some."""
        if grid := self._grids.get(self.shape):
            column, row, span = grid.cells[self.current]
            _shift(grid.columns, column, column, across)
            _shift(grid.rows, row, row + span - 1, down)

    def tabs(self, keys: dict[str, str]) -> Text:
        tabs = []
        for name, title in TITLES.items():
            tab = line(" ", (keys[name], "key"), (f" {title} ", "strong" if name == self.current else "muted"))
            tab.stylize(Style(meta={"action": f"show_{name}"}))
            tab.stylize("selected" if name == self.current else "none")
            tabs.append(tab)
        return line(*tabs)


def _shift(shares: list[int], first: int, last: int, amount: int) -> None:
    own, other = (last, last + 1) if last + 1 < len(shares) else (first, first - 1)
    if other >= 0 and min(shares[own] + amount, shares[other] - amount) >= 3:
        shares[own] += amount
        shares[other] -= amount
