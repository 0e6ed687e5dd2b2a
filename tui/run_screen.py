"""The screen of one run. It draws what the link knows, and leaves the keys to its controls."""

from collections.abc import Awaitable, Callable

from rich.text import Text
from textual.app import ComposeResult
from textual.timer import Timer

from coprover.agent.journal import events
from coprover.agent.run import protocol
from coprover.agent.run.folder import RunFolder
from coprover.keymaps.actions import ACTIONS, Mode
from coprover.tui import digest, figures
from coprover.tui.controls.alerting import Alerting
from coprover.tui.controls.arranging import Arranging
from coprover.tui.controls.branching import Branching
from coprover.tui.controls.browsing import Browsing
from coprover.tui.controls.consulting import Consulting
from coprover.tui.controls.debugging import Debugging
from coprover.tui.controls.editing import Editing
from coprover.tui.controls.finishing import Finishing
from coprover.tui.controls.hinting import Hinting
from coprover.tui.controls.leaving import Leaving
from coprover.tui.controls.lending import Lending
from coprover.tui.controls.replaying import Replaying
from coprover.tui.controls.steering import Steering
from coprover.tui.keyboard import Offer, keyboard_of
from coprover.tui.link import Link
from coprover.tui.panes.calls import CallsPane, latest_line, stream_lines
from coprover.tui.panes.file import FilePane
from coprover.tui.panes.goals import GoalsPane
from coprover.tui.panes.layout import TITLES, Pane, Panes
from coprover.tui.panes.reflection import ReflectionPane
from coprover.tui.panes.status import Banner, header_lines, run_banner, status_line
from coprover.tui.screen import KeyedScreen
from coprover.tui.text import gist, joined, line, wrapped
from coprover.tui.widgets.lines import Bar

FRAME_SECONDS = 0.06
ACKNOWLEDGEMENT_SECONDS = 3
BANNER_LINES = 3


class RunScreen(KeyedScreen):
    READING_MODE = Mode.WATCH

    def __init__(self, link: Link) -> None:
        super().__init__()
        self.link = link
        self.file = FilePane(self.link.state.file.text)
        self.goals = GoalsPane()
        self.calls = CallsPane(self.link)
        self.reflection = ReflectionPane(link.run.journal)
        self._bars = {name: Bar(name) for name in ("header", "tabs", "stream", "latest", "banner", "status", "footer")}
        self.panes = Panes(
            Pane("file", self.file),
            Pane("goals", self.goals),
            Pane("calls", self.calls, self._bars["stream"]),
            Pane("reflection", self.reflection),
        )
        self.arranging = Arranging(self)
        self.editing = Editing(self)
        self.consulting = Consulting(self)
        self.replaying = Replaying(self)
        self.browsing = Browsing(self)
        self.branching = Branching(self)
        self.steering = Steering(self)
        self._controls = [self.editing, self.consulting, self.replaying, self.browsing, self.branching, self.steering]
        self._controls += [
            self.arranging,
            *(kind(self) for kind in (Hinting, Lending, Debugging, Alerting, Finishing, Leaving)),
        ]
        self.digest = None if link.replaying else digest.digest(link.run, link.state)
        self._acknowledgement = ("", 0.0)
        self._frame: Timer | None = None
        self._looked_at = -1

    def compose(self) -> ComposeResult:
        yield from (self._bars["header"], self._bars["tabs"], self.panes)
        yield from (self._bars[name] for name in ("latest", "banner", "status", "footer"))

    def begin(self) -> None:
        self.file.moved = self.redraw_soon
        self.arranging.show("file")
        for control in self._controls:
            control.begin()
        if not self.link.replaying:
            self.spawn(self._listen)
            self.set_interval(1, self._tick)

    async def on_unmount(self) -> None:
        self.editing.put_draft_aside()
        self._note_look()
        await self.link.remote.close()

    def servers(self) -> list[object]:
        return [self.focused, *self._controls, self]

    def send(self, request: protocol.Request[None], acknowledgement: str) -> None:
        self.act(lambda: self.link.send(request), acknowledgement)

    def act(self, work: Callable[[], Awaitable[None]], acknowledgement: str) -> None:
        self.acknowledge(acknowledgement)
        self.spawn(work)

    def acknowledge(self, words: str) -> None:
        self._acknowledgement = (words, figures.now() + ACKNOWLEDGEMENT_SECONDS)
        self.set_timer(ACKNOWLEDGEMENT_SECONDS + 0.1, self.redraw)
        self.redraw_soon()

    def complain(self, problem: str) -> None:
        self._acknowledgement = ("", 0)
        super().complain(problem)

    def unavailable(self, name: str) -> None:
        if name not in ("cancel", "accept"):
            self.acknowledge(f"{ACTIONS[name].label}: not available {'in a replay' if self.replaying.past else 'now'}.")

    def switch_to(self, run: RunFolder) -> None:
        self.replace_with(RunScreen(Link(run)))

    async def _listen(self) -> None:
        async for update in self.link.viewer.updates():
            self.link.take(update)
            if not isinstance(update, protocol.Streamed):
                for control in self._controls:
                    control.hear(update)
            if isinstance(update, events.Flagged):
                self.app.notify(line(gist(update.text)).plain, severity="warning", timeout=10, markup=False)
            self.redraw_soon()

    def _tick(self) -> None:
        self._note_look()
        if self.link.busy or self.link.launching:
            self.redraw()

    def _note_look(self) -> None:
        # A closed terminal gives no time for it later.
        if not self.link.replaying and self._looked_at != self.link.state.offset:
            self._looked_at = self.link.state.offset
            digest.note_look(self.link.run, self.link.state)

    def redraw_soon(self) -> None:
        """However fast the engine talks, the screen is drawn at a pace that leaves time for keys."""
        self._frame = self._frame or self.set_timer(FRAME_SECONDS, self._draw_frame)

    def _draw_frame(self) -> None:
        self._frame = None
        self.redraw()

    def on_screen_resume(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        if not self.panes.is_attached:
            return
        link, past = self.link, self.replaying.past
        state, (width, height) = past or link.state, self.app.size
        self.arranging.arrange()
        if not self.editing.draft:
            self.file.show(state.file)
        self.file.show_checking(() if past or self.editing.changed else link.checking)
        self.consulting.show_goals(state)
        self.calls.sync()
        self.reflection.show_state(state, guide=self.steering.steerable)
        self._label_panes()
        room = self.panes.by_name["calls"].size
        words, until = self._acknowledgement
        self._bars["header"].show(*header_lines(link, state, width - 2))
        self._bars["tabs"].show(*[self.panes.tabs(self._pane_keys())] * self.panes.tabbed)
        self._bars["stream"].show(*stream_lines(link, room.width, min(room.height // 3 + 1, height // 5)))
        self._bars["banner"].show(*(banner := self._banner_lines(width - 2)))
        unseen = self.panes.tabbed and self.panes.current != "calls" and not (banner or self.box or self.panes.zoomed)
        self._bars["latest"].show(*latest_line(self.calls, link, width - 2) if unseen else ())
        self._bars["status"].show(status_line(link, past, words if figures.now() < until else "", width))
        self._bars["footer"].show(self.key_line(self._offers(), ["help", *["quit"] * (not self.box)], width - 2))

    def _pane_keys(self) -> dict[str, str]:
        return {name: keyboard_of(self).key(f"show_{name}", self.mode) for name in TITLES}

    def _label_panes(self) -> None:
        file, keys = (self.replaying.past or self.link.state).file, self._pane_keys()
        author = {"agent": "the agent", "person": "you", "harness": "coprover"}
        last_edit = f"▎last edit by {author[file.last_edit.author]}" if file.last_edit else "original"
        labels = {
            "file": self.editing.labels() or ("File", last_edit + " · following" * self.file.following),
            "goals": ("Goals", self.consulting.note),
            "calls": ("Tool calls", self.browsing.note),
            "reflection": ("Reflection and hints", self.reflection.title),
        }
        for name, (title, note) in labels.items():
            self.panes.by_name[name].label("" if self.panes.tabbed else keys[name], title, note)

    def _banner_lines(self, width: int) -> list[Text]:
        banners = [self.editing.banner(), None if self.replaying.past or self.editing.draft else run_banner(self.link)]
        if self.digest:
            banners.insert(0, Banner("agent", *self.digest, ["timeline", ("cancel", "Dismiss")]))
        rows: list[Text] = []
        for banner in filter(None, banners):
            said = line((banner.title, f"{banner.tone}.strong"), " ", gist(banner.text, 600))
            parts, buttons = wrapped(said, width)[:BANNER_LINES], joined(self.buttons(banner.offers), "  ")
            fits = parts[-1].cell_len + buttons.cell_len + 3 <= width
            rows += [*parts[:-1], line(parts[-1], "   ", buttons)] if fits else [*parts, buttons]
        return rows

    def _offers(self) -> list[Offer]:
        if self.box:
            return ["save", ("cancel", "Leave"), "try_this", "find_lemma", "hover", "hint", "palette"]
        going = self.link.running and not self.link.state.paused
        pace: list[Offer] = (
            ["pause", "interrupt"] if going else [("continue", "Continue" if self.link.running else "Resume"), "step"]
        )
        pace += ["interrupt"] * (self.link.busy and not going)
        in_pane: dict[str, list[Offer]] = {
            "file": ["follow", "try_this", "outline"],
            "goals": ["yank", ("next", "Next goal")],
            "calls": [("accept", "Details"), "inspect", "search", "filter", "fork", "follow"],
            "reflection": ["cursor_left", "cursor_right", "compare", "edit_reflection", "hints"],
        }
        if self.replaying.past:
            stepping: list[Offer] = [("previous", "Earlier"), ("next", "Later"), ("look_back", "Back to now")]
            return [*stepping, *in_pane[self.panes.current], "go_to_iteration", "timeline", "palette"]
        steering: list[Offer] = [*pace, "edit", "hint", "submit"]
        own = in_pane[self.panes.current]
        first = (
            [*steering, "palette", *own] if self.panes.current == "file" else [pace[0], *own, *steering[2:], "palette"]
        )
        return [*first, "timeline", "zoom"]
