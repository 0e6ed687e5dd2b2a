"""The app under a pilot: keys go in, and what a person would read comes out."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual import events

from coprover.agent.run import protocol
from coprover.agent.settings.settings import Settings
from coprover.tui.model.link import Link
from coprover.tui.screens.app import CoproverApp
from coprover.tui.screens.run import RunScreen
from tests.runs import DOUBLE, PATIENCE_SECONDS, edit, engine
from tests.scripted import Gate, ScriptedServer, think

MACRO = 'macro "easy" : tactic => `(tactic| omega)'
BY_MACRO = [edit("theorem", f"{MACRO}\n\ntheorem"), edit("sorry", "easy")]
"""Two replies that prove `DOUBLE` with code."""
RESTING = [protocol.Activity(kind=protocol.Doing.WAITING)]


class Cockpit:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def run_screen(self):
        return next(screen for screen in self.app.screen_stack if isinstance(screen, RunScreen))

    @property
    def link(self):
        return self.run_screen.link

    @property
    def state(self):
        return self.link.state

    @property
    def strips(self):
        """Of the top screen alone."""
        return self.app.screen._compositor.render_strips()

    @property
    def rows(self):
        return [strip.text for strip in self.strips]

    @property
    def text(self):
        return "\n".join(self.rows)

    def pane(self, name):
        region = self.run_screen.panes.by_name[name].region
        return "\n".join(strip.crop(region.x, region.right).text for strip in self.strips[region.y : region.bottom])

    def painted(self, looks):
        """The text of each stretch whose style passes the test."""
        pieces = ("".join(s.text for s in strip if s.style and looks(s.style)) for strip in self.strips)
        return [piece for piece in pieces if piece]

    async def press(self, *keys):
        """Returns once they have been acted on. A single character is typed, and the rest are named keys."""
        for key in keys:
            self.app.post_message(events.Key({" ": "space"}.get(key, key), key if len(key) == 1 else None))
        done = asyncio.Event()
        self.app.call_later(done.set)
        await self.until(lambda: done.is_set() or self.app._exit)

    async def type(self, text):
        await self.press(*("enter" if character == "\n" else character for character in text))

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.press()

    async def click(self, text):
        await self.sees(text)
        y, row = next((y, row) for y, row in enumerate(self.rows) if text in row)
        await self.pilot.click(offset=(row.index(text), y))

    async def until(self, condition):
        deadline, pause = time.monotonic() + PATIENCE_SECONDS, 0.005
        while not (value := condition()):
            assert self.app._exception is None, self.app._exception
            assert time.monotonic() < deadline, f"it never held. The screen:\n{self.text}"
            await asyncio.sleep(pause := min(pause * 1.5, 0.2))
        return value

    async def sees(self, *texts, pane=None):
        await self.until(lambda: all(text in (self.pane(pane) if pane else self.text) for text in texts))

    async def loses(self, text, pane=None):
        await self.until(lambda: text not in (self.pane(pane) if pane else self.text))

    async def is_back(self):
        """Every dialog has closed."""
        await self.until(lambda: isinstance(self.app.screen, RunScreen))

    async def request(self, server, number):
        """Returns once the screen knows of all that led to it."""
        await self.until(lambda: server.request_count >= number)
        await self.catches_up()
        return server.requests[number - 1]

    async def catches_up(self):
        length = self.link.run.journal.stat().st_size
        await self.until(lambda: self.state.offset >= length)

    async def rests(self):
        await self.until(lambda: self.state.paused and self.link.activity and not self.link.busy)


def app_for(run, replaying=False, **settings):
    return CoproverApp(Settings(**settings), lambda: RunScreen(Link(run, replaying)))


def live_app(recorder, notices, **settings):
    """As if an engine had just sent these notices."""
    link = Link(recorder.look().run)

    async def updates():
        for notice in [protocol.Connected(engine=True), *notices]:
            yield notice
        await asyncio.Event().wait()

    link.viewer.updates = updates
    return CoproverApp(Settings(**settings), lambda: RunScreen(link))


@asynccontextmanager
async def piloted(app, size=(120, 40)):
    async with app.run_test(size=size, notifications=True) as pilot:
        cockpit = Cockpit(pilot)
        await cockpit.until(lambda: cockpit.text.strip())
        yield cockpit


def watching(run, size=(120, 40), **options):
    return piloted(app_for(run, **options), size)


@asynccontextmanager
async def co_proving(folder, script=(), text=DOUBLE, size=(120, 40), **options):
    """A real engine on real Lean, with a scripted model. It is paused until the test continues it."""
    options |= {"tools": "file", "attended": True, "paused": True}
    with ScriptedServer(script) as server, engine(folder, text, server, **options) as started:
        async with watching(started.run, size) as cockpit:
            await cockpit.rests()
            yield cockpit, server


def never():
    """A reply that begins, and does not end."""
    return think("Let me think this over.").held(Gate(), midway=True)
