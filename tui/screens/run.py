"""The screen of one run. It draws what the link knows, and leaves the keys to its controls."""

from functools import partial

from rich.text import Text
from textual.app import ComposeResult
from textual.timer import Timer

from coprover.agent.journal import events
from coprover.agent.journal.folds.working_text import WorkingText
from coprover.agent.run import protocol
from coprover.keymaps.actions import ACTIONS, CURSOR_ACTIONS, Mode
from coprover.tui.controls.alerts import AlertControl
from coprover.tui.controls.assumptions import AssumptionControl
from coprover.tui.controls.commands import CommandControl
from coprover.tui.controls.completion import CompletionControl
from coprover.tui.controls.debugger import DebugControl
from coprover.tui.controls.editor import EditorControl
from coprover.tui.controls.exit import ExitControl
from coprover.tui.controls.forks import ForkControl
from coprover.tui.controls.hints import HintControl
from coprover.tui.controls.layout import LayoutControl
from coprover.tui.controls.navigation import NavigationControl
from coprover.tui.controls.outside_editor import OutsideEditorControl
from coprover.tui.controls.queries import QueryControl
from coprover.tui.controls.replay import ReplayControl
from coprover.tui.controls.verdict import VerdictControl
from coprover.tui.dialogs.menus import Choice, Chooser
from coprover.tui.model import clock, digest
from coprover.tui.model.link import Link
from coprover.tui.panes.calls import latest_line, stream_lines
from coprover.tui.panes.layout import TITLES, Panes
from coprover.tui.panes.status import Banner, header_lines, run_banner, status_line
from coprover.tui.render.text import gist, joined, line, lines, wrapped
from coprover.tui.widgets.keyboard import Offer, find_obstacle, host_of
from coprover.tui.widgets.lines import Bar
from coprover.tui.widgets.screen import KeyedScreen

FRAME_SECONDS = 0.06
ACKNOWLEDGEMENT_SECONDS = 3
BANNER_LINES = 3
BANNER_CHARACTERS = 2000


class RunScreen(KeyedScreen):
    READING_MODE = Mode.WATCH

    def __init__(self, link: Link) -> None:
        super().__init__()
        self.link = link
        self.panes = Panes(link)
        self._bars = {name: Bar(name) for name in ("header", "tabs", "latest", "banner", "status", "footer")}
        forks = ForkControl(self)
        self._editor = EditorControl(self, forks)
        self._queries = QueryControl(self, self._editor)
        self._navigation = NavigationControl(self)
        self._completion, self._assumptions = CompletionControl(self), AssumptionControl(self)
        # Where two serve one action, such as `cancel`, the earlier comes first.
        self._controls = [self._editor, self._queries, ReplayControl(self), self._assumptions, self._navigation]
        self._controls += [CommandControl(self), LayoutControl(self), HintControl(self), DebugControl(self)]
        self._controls += [AlertControl(self), VerdictControl(self, forks), ExitControl(self)]
        self._controls += [forks, OutsideEditorControl(self, forks)]
        self._acknowledgement = ("", 0.0)
        self._frame: Timer | None = None
        self._looked_at = -1

    def compose(self) -> ComposeResult:
        yield from (self._bars["header"], self._bars["tabs"], self.panes)
        yield from (self._bars[name] for name in ("latest", "banner", "status", "footer"))
        yield self.panes.completions

    def begin(self) -> None:
        self.panes.file.moved = self.panes.reflection.resized = self.redraw_soon
        self.panes.show("file")
        for control in self._controls:
            control.begin()
        if not self.link.replaying:
            self.spawn(self._listen)
            self.set_interval(1, self._tick)

    async def on_unmount(self) -> None:
        self._editor.put_draft_aside()
        self._note_look()
        await self.link.remote.close()

    def servers(self) -> list[object]:
        return [self._completion, self.focused, *self._controls, self]

    def acknowledge(self, words: str) -> None:
        self._acknowledgement = (words, clock.now() + ACKNOWLEDGEMENT_SECONDS)
        self.set_timer(ACKNOWLEDGEMENT_SECONDS + 0.1, self.redraw)
        self.redraw_soon()

    def complain(self, problem: str) -> None:
        self._acknowledgement = ("", 0)
        super().complain(problem)

    def unbound(self, key: str) -> None:
        name = host_of(self).keyboard.keymap.action_for(key, Mode.EDIT)
        if name and name not in CURSOR_ACTIONS:
            self.acknowledge(f"{ACTIONS[name].label}: only while you type in the file.")

    def switch_to(self, link: Link) -> None:
        self.replace_with(RunScreen(link))

    def action_palette(self) -> None:
        choices, unavailable = [], []
        for action in ACTIONS.values():
            if action.name in (*CURSOR_ACTIONS, "palette", "accept", "cancel") or self.mode not in action.modes:
                continue
            label, perform = action.label.ljust(16), partial(self.perform, action.name)
            if self.handler(action.name):
                key = (self.key_for(action.name), "key")
                choices.append(Choice(line((label, "strong"), action.description), perform, key))
            elif reason := find_obstacle(action.name, self.servers()):
                unavailable.append(Choice((f"{label}Not now: {reason}", "muted"), perform))
        self.open(Chooser("Commands", choices + unavailable))

    async def _listen(self) -> None:
        async for update in self.link.viewer.updates():
            self.link.take(update)
            if not isinstance(update, protocol.Streamed):
                for control in self._controls:
                    control.hear(update)
            if isinstance(update, events.Flagged) and not (update.offer and self._assumptions.banner()):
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
        """Redraws at the next frame. However fast the engine talks, that leaves time for keys."""
        self._frame = self._frame or self.set_timer(FRAME_SECONDS, self._draw_frame)

    def _draw_frame(self) -> None:
        self._frame = None
        self.redraw()

    def on_screen_resume(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        if not self.panes.is_attached:
            return
        link, panes, bars = self.link, self.panes, self._bars
        state, (width, height) = link.past or link.state, self.app.size
        panes.sync()
        if not link.draft:
            panes.file.show(state.file, state.start.challenge)
        panes.file.show_checking(() if link.past or link.has_unsaved_edit else link.checking)
        self._queries.show_goals(state, self.key_for("try_this"), self.key_for("unfold"))
        self._completion.show()
        panes.calls.sync()
        panes.reflection.show_state(state, guide=not self._editor.why_not_steer)
        keys = {name: self.key_for(f"show_{name}") for name in TITLES}
        self._label_panes(state.file, keys)
        room = panes.by_name["calls"].size
        words, until = self._acknowledgement
        bars["header"].show(*header_lines(link, state, width - 2))
        bars["tabs"].show(*[panes.tabs(keys)] if panes.tabbed else ())
        panes.stream.show(*stream_lines(link, room.width, min(room.height // 3 + 1, height // 5)))
        bars["banner"].show(*(banner := self._banner_lines(width - 2)))
        unseen = panes.tabbed and panes.current != "calls" and not (banner or self.box or panes.zoomed)
        bars["latest"].show(*latest_line(panes.calls, link, width - 2) if unseen else ())
        bars["status"].show(status_line(link, words if clock.now() < until else "", width))
        bars["footer"].show(self.key_line(self._offers(), ["help"] if self.box else ["help", "quit"], width - 2))

    def _label_panes(self, file: WorkingText, keys: dict[str, str]) -> None:
        author = {"agent": "the agent", "person": "you", "harness": "coprover"}
        last_edit = f"▎last edit by {author[file.last_edit.author]}" if file.last_edit else "original"
        labels = {
            "file": ("File", f"{last_edit} · following" if self.panes.file.following else last_edit),
            "goals": ("Goals", self._queries.note),
            "calls": ("Tool calls", self.panes.calls.note),
            "reflection": ("Reflection and hints", self.panes.reflection.title),
        }
        if self.link.draft:
            unsaved = "unsaved · " if self.link.has_unsaved_edit else ""
            labels["file"] = "File · editing", f"{unsaved}the agent's edits wait"
        for name, (title, note) in labels.items():
            self.panes.by_name[name].label("" if self.panes.tabbed else keys[name], title, note)

    def _banner_lines(self, width: int) -> list[Text]:
        present = None if self.link.past or self.link.draft else run_banner(self.link)
        banners = [self._editor.banner(), self._assumptions.banner(), present]
        if self._navigation.digest:
            banners.insert(0, Banner("agent", *self._navigation.digest, ["timeline", ("cancel", "Dismiss")]))
        rows: list[Text] = []
        for banner in filter(None, banners):
            first, *rest = lines(banner.text.strip()[:BANNER_CHARACTERS])
            said = [line((banner.title, f"{banner.tone}.strong"), " ", first), *filter(None, rest)]
            parts, offers = [part for row in said for part in wrapped(row, width)], banner.offers
            if len(parts) > BANNER_LINES and banner is present and self.panes.current != "calls":
                offers = [("accept", "Read it all"), *offers]
            parts, buttons = parts[:BANNER_LINES], joined(self.buttons(offers), "  ")
            fits = parts[-1].cell_len + buttons.cell_len + 3 <= width
            rows += [*parts[:-1], line(parts[-1], "   ", buttons)] if fits else [*parts, buttons]
        return rows

    def _offers(self) -> list[Offer]:
        if self.panes.completions.entries:
            return [("indent", "Complete"), ("cursor_down", "Next"), ("cancel", "Close the list"), "save"]
        if self.box:
            asking: list[Offer] = ["try_this", "complete", "find_lemma", "hover", "definition", "go_back"]
            return ["save", ("cancel", "Leave"), *asking, "hint", "palette"]
        going = self.link.running and not self.link.state.paused
        go_on = ("continue", "Continue" if self.link.running else "Resume")
        pace: list[Offer] = ["pause", "interrupt"] if going else [go_on, "step"]
        if self.link.busy and not going:
            pace.append("interrupt")
        in_pane: dict[str, list[Offer]] = {
            "file": ["go_back", "follow", "try_this", "outline"],
            "goals": ["yank", ("next", "Next goal")],
            "calls": [("accept", "Details"), "inspect", "search", "filter", "fork", "follow"],
            "reflection": ["cursor_left", "cursor_right", "compare", "edit_reflection", "hints"],
        }
        if self.link.past:
            stepping: list[Offer] = [("previous", "Earlier"), ("next", "Later"), ("look_back", "Back to now")]
            return [*stepping, *in_pane[self.panes.current], "go_to_iteration", "timeline", "palette"]
        steering: list[Offer] = [*pace, "edit", "hint", "submit"]
        own = in_pane[self.panes.current]
        if self.panes.current == "file":
            return [*steering, "palette", *own, "timeline", "zoom"]
        return [pace[0], *own, *steering[2:], "palette", "timeline", "zoom"]
