"""What the command line calls."""

import gc
import signal
from collections.abc import Callable
from pathlib import Path

from coprover.agent.run.folder import RunFolder
from coprover.agent.settings.files import naming_origin
from coprover.agent.settings.settings import Settings
from coprover.lean.errors import EnvironmentFault
from coprover.tui.app import CoproverApp
from coprover.tui.keyboard import Keyboard
from coprover.tui.link import Link
from coprover.tui.run_screen import RunScreen
from coprover.tui.screen import KeyedScreen
from coprover.tui.theme import find_theme


def check_preferences(settings: Settings, near: Path = Path()) -> None:
    """Raises `BadInput` for a bad keymap, abbreviation file or theme. `near` is as for `load_settings`."""
    with naming_origin(near, "keymap", settings.keymap):
        Keyboard.load(settings)
    with naming_origin(near, "theme", settings.theme):
        find_theme(settings.theme)


def watch(run: RunFolder, settings: Settings) -> RunFolder:
    """Returns the run that was on screen at the end, which is another after a fork."""
    # The journal is read before the terminal is taken, so that a damaged one gets a plain message.
    link = Link(run)
    return _show(settings, lambda: RunScreen(link)) or run


def replay(run: RunFolder, settings: Settings) -> None:
    link = Link(run, replaying=True)
    _show(settings, lambda: RunScreen(link))


def pick(folder: Path, settings: Settings) -> RunFolder | None:
    """Attaches to the run that the person chooses or starts, and returns the one on screen at the end."""
    from coprover.tui.picker import Picker

    return _show(settings, lambda: Picker(folder, settings))


def _show(settings: Settings, first_screen: Callable[[], KeyedScreen]) -> RunFolder | None:
    app = CoproverApp(settings, first_screen)
    # What has been imported lives to the end, and looking through it again would show as a slow key.
    gc.freeze()
    # Under `nohup` the app would outlive its terminal, and spin on reading it.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    run = app.run()
    if app.return_code:
        raise EnvironmentFault("The screen failed, as shown above. The run is unharmed: `coprover runs` lists it.")
    return run
