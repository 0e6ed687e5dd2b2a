"""The application: one theme, one keyboard, and a stack of screens."""

import os
from collections.abc import Callable

from textual import events
from textual.app import App

from coprover.agent.run.folder import RunFolder
from coprover.agent.settings.settings import Settings
from coprover.tui.render.theme import THEMES, find_theme, text_styles
from coprover.tui.widgets.keyboard import Keyboard, key_name
from coprover.tui.widgets.screen import KeyedScreen


class CoproverApp(App[RunFolder]):
    CSS_PATH = "style.tcss"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False

    def __init__(self, settings: Settings, first_screen: Callable[[], KeyedScreen]) -> None:
        theme = THEMES["ansi-dark"] if os.environ.get("NO_COLOR") else find_theme(settings.theme)
        super().__init__(ansi_color=theme.ansi)
        self.keyboard = Keyboard.load(settings)
        self._first_screen = first_screen
        self.animation_level = "none"
        self.register_theme(theme)
        self.theme = theme.name
        self.console.push_theme(text_styles(theme))

    async def on_mount(self) -> None:
        await self.push_screen(self._first_screen())

    async def on_event(self, event: events.Event) -> None:
        # Textual's bindings and typing go through several queues. Here a key that opens a box is done with
        # before the next is read, so text typed ahead or sent by a script never turns into commands.
        if not isinstance(event, events.Key | events.Paste):
            await super().on_event(event)
            return
        while isinstance(screen := self.screen, KeyedScreen) and not screen.ready.is_set():
            await screen.ready.wait()
        if isinstance(screen, KeyedScreen):
            self.app_focus = True
            if isinstance(event, events.Paste):
                screen.paste(event.text)
            else:
                screen.press(key_name(event))

    def open_help(self) -> None:
        from coprover.tui.pages.help import HelpPage

        self.push_screen(HelpPage())

    def alert(self, words: str) -> None:
        """A bell, and a desktop notification where the terminal has them. `words` are coprover's own."""
        self.bell()
        if self._driver and not self.is_headless:
            self._driver.write(f"\x1b]9;coprover: {words}\x1b\\")
