"""Asking for a text. The box closes only once the text has been taken, so a refusal loses nothing."""

from collections.abc import Awaitable, Callable, Iterable

from textual.widget import Widget

from coprover.keymaps.actions import Mode
from coprover.lean.errors import CoproverError
from coprover.tui.dialogs.dialog import Dialog
from coprover.tui.render.text import lines
from coprover.tui.widgets.keyboard import Offer
from coprover.tui.widgets.lines import Reader
from coprover.tui.widgets.text_box import TextBox

Take = Callable[[str], Awaitable[None] | None]
"""Raises a `CoproverError` to refuse the text."""


class Ask(Dialog):
    """A dialog that asks for one line."""

    MODE = Mode.FIELD

    def __init__(self, title: str, note: str, take: Take, text: str = "") -> None:
        super().__init__(title)
        self.note = Reader(lines(note, "muted"), id="question")
        self.note.can_focus = False
        self.text_box = TextBox(self.MODE, text)
        self._take = take

    def contents(self) -> Iterable[Widget]:
        return self.note, self.text_box

    def begin(self) -> None:
        super().begin()
        if self.MODE == Mode.FIELD:
            self.text_box.select_all()

    def offers(self) -> list[Offer]:
        return [("accept", "OK")]

    def action_save(self) -> None:
        self.hand_over(self._take)

    def action_accept(self) -> None:
        self.action_save()

    def hand_over(self, take: Take) -> None:
        if self.text_box.read_only:
            return
        try:
            taking = take(self.text_box.value)
        except CoproverError as refusal:
            self._refused(refusal)
            return
        if taking is None:
            self.close()
        else:
            self.text_box.read_only = True
            self.spawn_before_keys(lambda: self._wait_for(taking))

    async def _wait_for(self, taking: Awaitable[None]) -> None:
        try:
            await taking
        except CoproverError as refusal:
            self._refused(refusal)
        else:
            self.close()

    def _refused(self, refusal: CoproverError) -> None:
        self.text_box.read_only = False
        self.note.show(lines(str(refusal), "bad"))
        self.note.refresh(layout=True)


class Compose(Ask):
    """A dialog that asks for several lines."""

    MODE = Mode.BOX

    def offers(self) -> list[Offer]:
        return ["save"]
