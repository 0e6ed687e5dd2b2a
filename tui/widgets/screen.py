"""What every screen shares: keys from the keymap, a footer that offers some, and work that may fail."""

import asyncio
from collections.abc import Awaitable, Callable

from rich.text import Text
from textual import events
from textual.screen import Screen

from coprover.agent.text.visible import visible
from coprover.keymaps.actions import ACTIONS, Mode
from coprover.keymaps.keys import is_typed
from coprover.lean.errors import CoproverError
from coprover.tui.render.text import joined, spread
from coprover.tui.widgets.keyboard import Offer, find_handler, find_obstacle, host_of
from coprover.tui.widgets.text_box import TextBox

Work = Callable[[], Awaitable[None]]

KEYS_WAIT_SECONDS = 2


class KeyedScreen(Screen[None]):
    AUTO_FOCUS = ""
    READING_MODE = Mode.MENU

    def __init__(self) -> None:
        super().__init__()
        self.ready = asyncio.Event()

    def on_mount(self) -> None:
        self.begin()
        self.redraw()
        self.ready.set()

    def begin(self) -> None:
        """Called once the widgets are mounted, before any key is read."""

    def redraw(self) -> None:
        """Brings the screen up to date. It follows every action, so it must be quick."""

    def on_resize(self) -> None:
        self.call_after_refresh(self.redraw)

    def on_descendant_focus(self) -> None:
        self.redraw()

    def servers(self) -> list[object]:
        """What may serve an action, in the order in which they are asked."""
        return [self.focused, self]

    @property
    def box(self) -> TextBox | None:
        """The text that is being typed in."""
        return self.focused if isinstance(self.focused, TextBox) and not self.focused.read_only else None

    @property
    def mode(self) -> Mode:
        return self.box.mode if self.box else self.READING_MODE

    def key_for(self, name: str) -> str:
        return host_of(self).keyboard.key(name, self.mode)

    def handler(self, name: str) -> Callable[[], None] | None:
        return find_handler(name, self.servers()) if self.mode in ACTIONS[name].modes else None

    def press(self, key: str) -> None:
        if self.box and is_typed(key):
            self.box.write(" " if key == "space" else key)
        elif name := host_of(self).keyboard.keymap.action_for(key, self.mode):
            self.perform(name)
        elif key == "ctrl+c":
            # It copies while the person types. Anywhere else it is what everyone tries to get out.
            self.perform("quit")
        else:
            self.unbound(key)

    def paste(self, text: str) -> None:
        if self.box:
            self.box.put(text.replace("\r\n", "\n").replace("\r", "\n"))

    def perform(self, name: str) -> None:
        if self.box and name != "delete_left" and self.box.finish_abbreviation() and name in ("indent", "next_pane"):
            return
        if handler := self.handler(name):
            handler()
        elif reason := find_obstacle(name, self.servers()):
            self.acknowledge(f"{ACTIONS[name].label}: {reason}.")
        self.redraw()

    def unbound(self, key: str) -> None:
        """Called with a key that the keymap gives no action here."""

    def acknowledge(self, words: str) -> None:
        self.app.notify(visible(words), timeout=3, markup=False)

    def on_click(self, event: events.Click) -> None:
        if name := event.style.meta.get("action"):
            self.perform(name)

    def buttons(self, offers: list[Offer]) -> list[Text]:
        """The buttons of the offers that can be used now."""
        usable = [offer for offer in offers if self.handler(offer if isinstance(offer, str) else offer[0])]
        return [host_of(self).keyboard.button(offer, self.mode) for offer in usable]

    def key_line(self, offers: list[Offer], always: list[Offer], width: int) -> Text:
        """As many of `offers` as fit, and `always` at the right."""
        left, right = self.buttons(offers), joined(self.buttons(always), "  ")
        while left and sum(button.cell_len + 2 for button in left) + right.cell_len > width:
            left.pop()
        return spread(joined(left, "  "), right, width)

    def open(self, screen: "KeyedScreen") -> None:
        self.app.push_screen(screen)

    def replace_with(self, screen: "KeyedScreen") -> None:
        """Puts another screen in this one's place, and closes whatever is open above it."""
        while self.app.screen is not self:
            self.app.pop_screen()
        self.app.switch_screen(screen)

    def spawn(self, work: Work, only_latest: str = "") -> None:
        """Starts work that ends with this screen. Of several with the same `only_latest`, the earlier are cancelled."""

        async def reporting() -> None:
            try:
                await work()
            except CoproverError as error:
                self.complain(str(error))
            self.redraw()

        self.run_worker(reporting, group=only_latest or "default", exclusive=bool(only_latest))  # type: ignore[arg-type]

    def spawn_before_keys(self, work: Work) -> None:
        """Starts work that ends the typing. The next key waits for it, and so is a command and not more text."""

        async def releasing() -> None:
            try:
                await work()
            finally:
                patience.cancel()
                self.ready.set()

        self.ready.clear()
        patience = asyncio.get_running_loop().call_later(KEYS_WAIT_SECONDS, self.ready.set)
        self.spawn(releasing)

    def complain(self, problem: str) -> None:
        self.app.notify(visible(problem), severity="error", timeout=12, markup=False)

    def copy(self, text: str) -> None:
        self.app.copy_to_clipboard(visible(text))
        self.app.notify("Copied.", timeout=1.5)

    def action_next_pane(self) -> None:
        self.focus_next()

    def action_previous_pane(self) -> None:
        self.focus_previous()

    def action_help(self) -> None:
        host_of(self).open_help()
