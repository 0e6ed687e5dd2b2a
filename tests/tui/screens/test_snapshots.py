"""A picture of each screen. `pytest tests/tui/screens/test_snapshots.py --snapshot-update` takes them anew."""

import asyncio
import signal

import pytest

from coprover.agent.client import launch
from coprover.agent.journal import events
from coprover.agent.models.conversation import ToolSpec
from coprover.agent.run import protocol
from coprover.agent.settings.settings import Settings
from coprover.agent.tools.toolbox import BUILT_IN, Toolbox
from coprover.tui.pages import console
from coprover.tui.screens.app import CoproverApp
from coprover.tui.screens.picker import Picker
from tests.runs import Engine
from tests.tui import recorded
from tests.tui.cockpit import RESTING, Cockpit, app_for, live_app

pytestmark = pytest.mark.usefixtures("still_clock")
SMALL, USUAL, WIDE = (80, 24), (120, 40), (200, 50)
THINKING = [
    protocol.Activity(kind=protocol.Doing.MODEL, since=recorded.NOW - 12),
    protocol.Streamed(part="thinking", text="After unfolding, `ih` rewrites the left side. What is left is algebra."),
]


def steps(*script):
    """Each is a key, or a list of texts to wait for."""

    async def run(pilot):
        cockpit = Cockpit(pilot)
        for step in script:
            await (cockpit.sees(*step) if isinstance(step, list) else cockpit.press(step))
            await pilot.pause()
        # Layout, wrapping and the drawing that follows them are done once the picture stands still.
        pictures = []
        while len(pictures) < 3 or len(set(pictures[-3:])) > 1:
            await asyncio.sleep(0.07)
            await pilot.pause()
            pictures.append(cockpit.text)

    return run


@pytest.mark.parametrize("theme", ["dark", "light"])
@pytest.mark.parametrize("size", [SMALL, USUAL, WIDE], ids=["80x24", "120x40", "200x50"])
@pytest.mark.long
def test_a_run_at_work(snap_compare, tmp_path, size, theme):
    app = live_app(recorded.under_way(tmp_path), THINKING, theme=theme)
    assert snap_compare(app, terminal_size=size, run_before=steps(["algebra"]))


def test_a_short_screen(snap_compare, tmp_path):
    app = live_app(recorded.under_way(tmp_path), THINKING)
    assert snap_compare(app, terminal_size=(100, 30), run_before=steps(["algebra"]))


def test_without_colour(snap_compare, tmp_path, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    app = live_app(recorded.under_way(tmp_path), THINKING)
    assert snap_compare(app, terminal_size=USUAL, run_before=steps(["algebra"], "3", "up"))


SCREENS = {
    "goals": ["2"],
    "calls": ["3", ["thinking", "rw [total]"], "up"],
    "reflection": ["4"],
    "reflection_changes": ["d", ["changes"]],
    "details": ["3", "enter", ["Change", "What the model saw"]],
    "filter": ["F"],
    "iterations": ["#"],
    "search": ["3", "/"],
    "timeline": ["t"],
    "inspector": ["i", ["Latency"]],
    "inspector_request": ["i", "tab", "tab", ['"messages"']],
    "breakpoints": ["B"],
    "hint": ["h", *"Use ", "\\", *"le", " "],
    "hints": ["H"],
    "submit": ["s"],
    "edit_reflection": ["R"],
    "settings": ["m"],
    "budget": ["$"],
    "rewind": ["r"],
    "rejection": ["v"],
    "lemmas": ["L"],
    "help": ["?"],
    "palette": ["ctrl+p"],
    "stop": ["S"],
    "quit": ["q"],
}


@pytest.mark.parametrize("name", SCREENS)
def test_screen(snap_compare, tmp_path, name):
    # The breakpoints list the tools that the model was offered. Their descriptions would fill the inspector.
    offered = [BUILT_IN[tool].spec for tool in Toolbox().offered(Settings())] if name == "breakpoints" else ()
    app = live_app(recorded.under_way(tmp_path, offered=offered), THINKING)
    assert snap_compare(app, terminal_size=SMALL, run_before=steps(["algebra"], *SCREENS[name]))


def test_console(snap_compare, tmp_path, monkeypatch):
    """With tools of its own, so that rewording a real one changes no picture."""
    parameters = {"properties": {"line": {"type": "integer", "description": "From 1."}}, "required": ["line"]}
    specs = [ToolSpec(name=name, description="Asks Lean.", parameters=parameters) for name in ("lean_goal", "hover")]
    monkeypatch.setattr(console, "_all_specs", lambda _: specs)
    app = live_app(recorded.under_way(tmp_path), THINKING)
    assert snap_compare(app, terminal_size=SMALL, run_before=steps(["algebra"], "!", ["Asks Lean."], "enter"))


def test_tactics_waits_for_the_person(snap_compare, tmp_path):
    run = recorded.Recorder(tmp_path, model="tactics", base_url=None)
    run.record(events.Paused, reason="stuck", detail="Lean's automation has nothing new to try.")
    assert snap_compare(live_app(run, RESTING), terminal_size=USUAL, run_before=steps(["Over to you"]))


def test_a_call_at_a_breakpoint(snap_compare, tmp_path):
    run = recorded.under_way(tmp_path)
    run.reply("edit_working_file", old_string="rw [total]", new_string="grind [total]")
    run.record(events.Paused, reason="tool", detail="The model is about to call edit_working_file.")
    assert snap_compare(live_app(run, RESTING), terminal_size=SMALL, run_before=steps(["Review call"], "C"))


def test_a_stopped_run_with_its_digest(snap_compare, tmp_path):
    assert snap_compare(app_for(recorded.stopped(tmp_path).run), terminal_size=SMALL, run_before=steps(["So far"]))


def test_outline(snap_compare, tmp_path):
    app = app_for(recorded.stopped(tmp_path).look().run)
    assert snap_compare(app, terminal_size=SMALL, run_before=steps("o", ["has error"]))


def test_a_proof(snap_compare, tmp_path):
    app = app_for(recorded.proved(tmp_path).look().run)
    assert snap_compare(app, terminal_size=USUAL, run_before=steps("v", ["Axioms"]))


def test_replay(snap_compare, tmp_path):
    app = app_for(recorded.proved(tmp_path).run, replaying=True)
    assert snap_compare(app, terminal_size=USUAL, run_before=steps(*"]" * 11, ["sorry  line 9"]))


def test_picker(snap_compare, tmp_path, monkeypatch):
    (project := tmp_path / "sums").mkdir()
    monkeypatch.chdir(project)
    recorded.stopped(project)
    app = CoproverApp(Settings(), lambda: Picker(project, Settings()))
    assert snap_compare(app, terminal_size=SMALL, run_before=steps(["Gauss.lean:6"], "down"))


def test_editing_with_live_goals(snap_compare, tmp_path):
    run = recorded.stopped(tmp_path).look().run
    launch.resume(run, {"tools": "file"}, attended=True, paused=True)
    script = ["PAUSED"], "e", "left", *", Nat.mul_add", "end", ["2 * total n + 2 * (n + 1)"]

    async def edit(pilot):
        await steps(*script)(pilot)
        cockpit = Cockpit(pilot)
        await cockpit.until(lambda: cockpit.run_screen._queries.note == "at your cursor")
        await steps()(pilot)

    try:
        assert snap_compare(app_for(run), terminal_size=USUAL, run_before=edit)
    finally:
        Engine(run).kill(signal.SIGTERM)
