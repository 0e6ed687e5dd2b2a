"""What the command line calls."""

import asyncio
import gc
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from coprover.agent.client.remote import tell
from coprover.agent.run import protocol
from coprover.agent.run.folder import RunFolder
from coprover.agent.settings.files import naming_origin
from coprover.agent.settings.settings import Settings
from coprover.lean.errors import CoproverError, EnvironmentFault
from coprover.tui.model.link import Link
from coprover.tui.render.theme import find_theme
from coprover.tui.screens.app import CoproverApp
from coprover.tui.screens.run import RunScreen
from coprover.tui.widgets.keyboard import Keyboard
from coprover.tui.widgets.screen import KeyedScreen

if TYPE_CHECKING:
    from coprover.agent.client.launch import BackgroundStart
    from coprover.agent.scheduling.scheduler import Scheduler


def check_preferences(settings: Settings, near: Path = Path()) -> None:
    """Raises `BadInput` for a bad keymap, abbreviation file or theme. `near` is as for `load_settings`."""
    with naming_origin(near, "keymap", settings.keymap):
        Keyboard.load(settings)
    with naming_origin(near, "theme", settings.theme):
        find_theme(settings.theme)


def watch(run: RunFolder, settings: Settings) -> RunFolder:
    """Shows a run, and returns the one on screen at the end, which is another after a fork."""
    # The journal is read before the terminal is taken, so that a damaged one gets a plain message.
    link = Link(run)
    return _show(settings, lambda: RunScreen(link)) or run


def watch_start(start: "BackgroundStart", text: str, settings: Settings) -> RunFolder:
    """Shows the file's `text` at once, and then the run. Leaving before that calls the start off."""
    from coprover.tui.screens.starting import StartingScreen

    try:
        run = _show(settings, lambda: StartingScreen(start, text))
    except BaseException as failure:
        if isinstance(failure, KeyboardInterrupt) or not start.is_shown:
            with suppress(CoproverError):
                start.give_up()
        raise
    return run or (start.outcome.result() if start.is_shown else start.give_up())


def replay(run: RunFolder, settings: Settings) -> None:
    link = Link(run, replaying=True)
    _show(settings, lambda: RunScreen(link))


def pick(folder: Path, settings: Settings) -> RunFolder | None:
    """Attaches to the run that the person chooses or starts, and returns the one on screen at the end."""
    from coprover.tui.screens.picker import Picker

    return _show(settings, lambda: Picker(folder, settings))


def watch_batch(scheduler: "Scheduler", is_over: Callable[[], bool], settings: Settings) -> None:
    """Shows the table, and between times the attempts that the person steps into, until the batch is over."""
    from coprover.tui.screens.batch import BatchTable

    at = 0
    while not is_over():
        app = CoproverApp(settings, lambda at=at: BatchTable(scheduler, is_over, at))  # type: ignore[misc]
        run = app.run()
        if app.return_code:
            raise EnvironmentFault("The screen failed, as shown above. The same command resumes the batch.")
        if run is None:
            return
        at = [slot.run for slot in scheduler.slots].index(run)
        watch(run, settings)
        # A run waits at these only while it is watched. Continued now, it ends, and makes room for the next.
        if (paused := run.load().paused) and paused.reason in ("limit", "stuck", "provider", "lean"):
            asyncio.run(tell(run, protocol.Continue()))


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
