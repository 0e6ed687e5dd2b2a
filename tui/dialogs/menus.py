"""Choosing among a few answers, or among many by typing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from rich.text import Text
from textual.widget import Widget

from coprover.keymaps.actions import Mode
from coprover.tui.dialogs.dialog import Dialog
from coprover.tui.render.text import Part, line, spread
from coprover.tui.widgets.keyboard import Offer
from coprover.tui.widgets.lines import Reader, RowList
from coprover.tui.widgets.text_box import TextBox

REREAD_SECONDS = 0.25


@dataclass(frozen=True)
class Choice:
    label: Part
    then: Callable[[], None] = lambda: None
    note: Part = ""
    """At the right."""
    details: list[Text] = field(default_factory=list)


class ListDialog(Dialog):
    def __init__(self, title: str, choices: list[Choice]) -> None:
        super().__init__(title)
        self.list = RowList(self.draw, id="choices")
        self.list.can_focus = False
        self.list.clicked = self.action_accept
        self.list.moved = self.redraw
        self.choices = choices

    def begin(self) -> None:
        super().begin()
        self.list.set_count(len(self.choices))

    def draw(self, index: int, width: int) -> Text:
        choice = self.choices[index]
        return spread(line(" ", choice.label), line(choice.note, " "), width)

    def servers(self) -> list[object]:
        return [self.box, self, self.list]

    def offers(self) -> list[Offer]:
        return [("accept", "Choose")]

    def action_accept(self) -> None:
        if self.choices:
            self.close()
            self.choices[self.list.cursor].then()


class Menu(ListDialog):
    """A question. Each answer also has a digit."""

    def __init__(self, title: str, question: list[Text], choices: list[Choice]) -> None:
        super().__init__(title, choices)
        self.reader = Reader(question, id="question")
        self.reader.display = bool(question)

    def redraw(self) -> None:
        super().redraw()
        self.list.styles.height = min(len(self.choices), max(self.app.size.height - 12, 3))

    def contents(self) -> Iterable[Widget]:
        return self.reader, self.list

    def draw(self, index: int, width: int) -> Text:
        return line((f" {index + 1}" if index < 9 else "  ", "key"), super().draw(index, width - 2))

    def unbound(self, key: str) -> None:
        if key in tuple("123456789")[: len(self.choices)]:
            self.list.place_cursor(int(key) - 1)
            self.action_accept()

    def offers(self) -> list[Offer]:
        return [*super().offers(), *(["cursor_page_down"] if self.reader.max_scroll_y else [])]

    def action_cursor_page_up(self) -> None:
        self.reader.action_cursor_page_up()

    def action_cursor_page_down(self) -> None:
        self.reader.action_cursor_page_down()


class LiveMenu(Menu):
    """A question about a run, which goes on while the person reads."""

    def __init__(self, title: str, question: Callable[[], list[Text]], choices: list[Choice]) -> None:
        super().__init__(title, question(), choices)
        self._question = question

    def begin(self) -> None:
        super().begin()
        self.set_interval(REREAD_SECONDS, self._ask_again)

    def _ask_again(self) -> None:
        if (question := self._question()) != self.reader.rows:
            self.reader.show(question, keep_place=True)
            self.reader.refresh(layout=True)


class Chooser(ListDialog):
    """A list that typing narrows."""

    def __init__(self, title: str, choices: list[Choice], prompt: str = "Type to narrow the list", at: int = 0) -> None:
        super().__init__(title, choices)
        self.field = TextBox(Mode.FIELD, placeholder=prompt)
        self.field.changed = self.narrow
        self.list.placeholder = " Nothing matches."
        self._all, self._at = choices, at

    def contents(self) -> Iterable[Widget]:
        return self.field, self.list

    def begin(self) -> None:
        super().begin()
        self.list.cursor = self._at

    def offer(self, choices: list[Choice]) -> None:
        """Replaces the choices. The cursor stays."""
        self._all = choices
        self.choices = [choice for choice in choices if self.matches(choice)]
        self.choices.sort(key=lambda choice: not line(choice.label).plain.lower().startswith(self.field.value.lower()))
        self.list.set_count(len(self.choices))

    def matches(self, choice: Choice) -> bool:
        text = line(choice.label, " ", choice.note).plain.lower()
        return all(word in text for word in self.field.value.lower().split())

    def narrow(self) -> None:
        self.offer(self._all)
        self.list.move_cursor(0)


class DetailedChooser(Chooser):
    """A chooser with the details of the selected choice under the list."""

    def __init__(self, title: str, prompt: str) -> None:
        super().__init__(title, [], prompt)
        self.notices: list[Text] = []
        self._details = Reader(id="details")
        self._details.can_focus = False

    def contents(self) -> Iterable[Widget]:
        return *super().contents(), self._details

    def redraw(self) -> None:
        super().redraw()
        self._details.show([*self.notices, *(self.choices[self.list.cursor].details if self.choices else [])])
