"""What the app offers when a run needs the person, and what it says when it cannot do as asked."""

import pytest

from coprover.agent.journal import events
from coprover.agent.run import protocol
from coprover.keymaps.actions import ACTIONS, CURSOR_ACTIONS, Mode
from coprover.tui.widgets.keyboard import find_obstacle
from tests.runs import edit, submit
from tests.scripted import Gate
from tests.tui import recorded
from tests.tui.cockpit import RESTING, co_proving, live_app, piloted, watching


def commands_of(screen):
    """Those that the app sends from now on."""
    sent = []

    async def send(request):
        sent.append(request)

    screen.link.remote.send = send
    return sent


@pytest.mark.parametrize(
    ("record", "replaying"), [(recorded.Recorder, False), (recorded.proved, False), (recorded.stopped, True)]
)
async def test_every_unavailable_action_says_why(tmp_path, record, replaying):
    async with watching(record(tmp_path).look().run, (80, 24), replaying=replaying) as screen:
        view = screen.run_screen
        names = {name for name, action in ACTIONS.items() if Mode.WATCH in action.modes} - CURSOR_ACTIONS - {"accept"}
        assert [name for name in names if not (view.handler(name) or find_obstacle(name, view.servers()))] == []
        await screen.press("n")
        await screen.sees("Next match: you have not searched yet.")
        await screen.press("ctrl+s")
        await screen.sees("Save: only while you type in the file.")
        await screen.press(":", *"review")
        await screen.sees("Not now: no call waits at a breakpoint")


async def test_one_key_allows_open_theorems_also_after_attaching(tmp_path):
    recorder = recorded.under_way(tmp_path, assume=("key",))
    recorder.record(events.Flagged, text="The proof leans on `later`, which is open.", offer="assume open")
    async with piloted(live_app(recorder, RESTING), (100, 30)) as screen:
        sent = commands_of(screen)
        await screen.sees("leans on `later`, which is open.", "A Allow open theorems")
        await screen.press("escape")
        await screen.loses("Allow open theorems")
        await screen.press("A")
        assert await screen.until(lambda: sent) == [protocol.ChangeSettings(changes={"assume": ["key", "open"]})]


async def test_a_statement_changed_in_the_persons_file_offers_to_restate_or_continue(tmp_path):
    recorder = recorded.under_way(tmp_path)
    recorder.record(events.Paused, reason="statement", detail="You changed `total` in Gauss.lean.")
    async with piloted(live_app(recorder, RESTING), (100, 30)) as screen:
        sent = commands_of(screen)
        await screen.sees("X Restate", "c Continue this run")
        await screen.press("X")
        await screen.sees("Restate the challenge?", "You changed `total` in Gauss.lean.")
        await screen.press("2")
        assert await screen.until(lambda: sent) == [protocol.Continue()]


async def test_a_long_reason_for_a_pause_can_be_read_in_full(tmp_path):
    recorder = recorded.under_way(tmp_path)
    errors = "\n".join(f"error: Basic.lean:{number}:0: unknown identifier" for number in range(9))
    recorder.record(events.Paused, reason="source", detail=f"An import does not build.\n{errors}")
    async with piloted(live_app(recorder, RESTING), (100, 30)) as screen:
        await screen.sees("An import does not build.", "Basic.lean:1:0", "enter Read it all")
        await screen.press("enter")
        await screen.sees("Basic.lean:8:0")


@pytest.mark.usefixtures("later_engines")
@pytest.mark.long
async def test_a_saved_statement_is_restated_and_an_open_theorem_allowed_with_a_real_engine(tmp_path):
    text = "opaque f : Nat → Nat\ntheorem fact (n : Nat) : f n = 1 := sorry\ntheorem a : f 2 = 1 := by\n  sorry\n"
    gate = Gate()
    script = [edit("  sorry", "  exact fact 3"), submit().held(gate)]
    async with co_proving(tmp_path, script, text, select=("a",), apart=True, assist="all") as (screen, _):
        parent = screen.link.run
        await screen.sees("⊢ f 2 = 1")
        assert screen.run_screen.panes.goals.goal == "⊢ f 2 = 1"
        (tmp_path / "Main.lean").write_text(text.replace("f 2", "f 3"), encoding="utf-8")
        await screen.sees("In Main.lean, the statement of", pane="calls")
        assert screen.run_screen.handler("restate")
        await screen.press("c")
        await screen.sees("Restate the challenge?", "Continue this run")
        await screen.press("1")
        await screen.until(lambda: screen.link.run != parent)
        await screen.sees("A Allow open theorems")
        await screen.press("A")
        await screen.loses("Allow open theorems")
        gate.release()
        await screen.sees("CONDITIONAL", "Assumes")
