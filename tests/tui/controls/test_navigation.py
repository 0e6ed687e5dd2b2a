"""Finding one's way in a run, which needs no engine."""

import pytest

from coprover.agent.journal import events
from tests.tui import recorded
from tests.tui.cockpit import watching


@pytest.fixture
def run(tmp_path):
    return recorded.stopped(tmp_path).look().run


async def test_search_goes_through_the_calls_of_every_iteration(run):
    async with watching(run) as screen:
        calls = screen.run_screen.panes.calls
        await screen.press("3", "/", *"NAT.MUL_ADD", "enter")
        await screen.until(lambda: calls.selected.call and calls.selected.call.name == "lean_leanexplore")
        await screen.press("/", *"may be linear", "enter")
        await screen.until(lambda: (calls.selected.iteration, calls.selected.turn) == (1, 2))
        await screen.press("/", *"not linear", "enter")
        await screen.until(lambda: calls.selected.iteration == 3)
        await screen.press("N")
        await screen.until(lambda: calls.selected.iteration == 2)
        await screen.press("n")
        await screen.until(lambda: calls.selected.iteration == 3)
        await screen.press("/", *"zeta", "enter")
        await screen.sees("No match.")


async def test_search_outline_and_next_move_the_cursor_in_the_file(run):
    async with watching(run) as screen:
        file = screen.run_screen.panes.file
        await screen.press("/", *"total", "enter", "n")
        await screen.sees("Match 2 of 4.")
        assert file.position == (3, 14)
        await screen.press("o", *"gauss", "enter")
        assert file.position == (6, 1)
        await screen.press("]")
        assert file.position == (9, 18)


async def test_a_filter_leaves_only_its_rows_until_escape(run):
    async with watching(run) as screen:
        await screen.press("F", "4")
        await screen.sees("only: errors and rejections", "omega", "rejected", pane="calls")
        assert screen.run_screen.panes.calls.count == 4
        await screen.press("escape")
        await screen.sees("Iteration 3", pane="calls")
        await screen.press("F", "6")
        await screen.sees("only: what you did", "hint 1", "heard", pane="calls")
        await screen.until(lambda: screen.run_screen.panes.calls.count == 2)


async def test_details_show_the_diff_and_step_through_rows(run):
    async with watching(run) as screen:
        await screen.press("#", "up", "enter", "down", "down", "enter")
        await screen.sees("iteration 2, turn 1", "-   omega", "+   induction n with", "What the model saw")
        await screen.press("]")
        await screen.sees("lean_leanexplore", "product of a sum")
        await screen.press("y")
        assert "Nat.mul_add (n m k : Nat)" in screen.app.clipboard


async def test_each_pane_copies_its_own(run):
    async with watching(run) as screen:
        for keys, expected in {
            ("ctrl+home", "shift+down"): "def total : Nat → Nat\n",
            ("2",): f"unsolved goals\n{recorded.STEP}",
            ("3",): "The person stopped the run.",
            ("4",): recorded.SECOND_NOTES,
        }.items():
            await screen.press(*keys, "y")
            assert screen.app.clipboard == expected


async def test_earlier_reflections_and_what_changed(run):
    async with watching(run) as screen:
        await screen.press("4", "left")
        await screen.sees("• Induction on n.", "1/2 · iteration 1", pane="reflection")
        await screen.press("right", "d")
        await screen.sees("- - Induction on `n`.", "+ - Unfold `total`", pane="reflection")


async def test_the_file_follows_the_agent_until_the_person_moves(tmp_path):
    recorder = recorded.Recorder(tmp_path, "-- first\n" + "\n" * 200 + recorded.CHALLENGE)
    recorder.iteration()
    async with watching(recorder.look().run) as screen:
        await screen.sees("theorem gauss", "following", pane="file")
        recorder.edit("-- first", "-- second", goal=recorded.GOAL)
        await screen.sees("▎-- second", "last edit by the agent", pane="file")
        await screen.press("down")
        recorder.edit("sorry", "omega", error="It fails.")
        await screen.sees("It fails.", pane="goals")
        assert "-- second" in screen.pane("file")
        await screen.press("f")
        await screen.sees("✗ 208 ▎  omega", pane="file")


async def test_following_a_long_line_keeps_the_start_of_the_others_in_view(tmp_path):
    recorder = recorded.Recorder(tmp_path)
    recorder.iteration()
    async with watching(recorder.look().run) as screen:
        await screen.press("W")
        recorder.edit("sorry", f"simp [{'total, ' * 30}]", error="It fails.")
        await screen.sees("It fails.", "def total", "simp [total")
        await screen.press("end")
        await screen.sees("total, ]", pane="file")
        await screen.press("f")
        await screen.sees("def total", pane="file")


async def test_goals_go_stale_and_never_blank(tmp_path):
    recorder = recorded.Recorder(tmp_path)
    async with watching(recorder.run) as screen:
        recorder.record(events.Edited, version=1, author="person", splices=[(0, 0, "\n")])
        await screen.sees("stale", "⊢ 2 * total n = n * (n + 1)", pane="goals")


async def test_zoom_resize_and_tabs(run):
    async with watching(run) as screen:
        file = screen.run_screen.panes.by_name["file"]
        width, height = file.size
        await screen.press(">", "+")
        await screen.until(lambda: file.size.width > width and file.size.height > height)
        await screen.press("<", "-")
        await screen.until(lambda: file.size == (width, height))
        await screen.press("tab", "z")
        await screen.loses("def total")
        await screen.press("escape", "shift+tab", "W")
        await screen.sees("def total", "Iteration 3")
        assert not screen.run_screen.panes.file.soft_wrap
        await screen.pilot.resize_terminal(80, 24)
        await screen.loses("Iteration 3")
        await screen.click("Tool calls")
        await screen.sees("Iteration 3")


@pytest.mark.parametrize("size", [(20, 6), (40, 10)])
@pytest.mark.long
async def test_a_tiny_terminal_breaks_no_screen(run, size):
    async with watching(run, size) as screen:
        for key in "234t?iohsmBvrL!:":
            await screen.press(key)
            await screen.pilot.pause()
            await screen.press("escape")
        await screen.is_back()


async def test_the_mouse_chooses_rows_and_presses_keys(run):
    async with watching(run) as screen:
        await screen.click("product of a sum")
        await screen.click("product of a sum")
        await screen.sees("What the model saw")
        await screen.click("Back")
        await screen.click("Help")
        await screen.sees("Force a submission of the working file")


async def test_the_palette_and_the_keys_come_from_the_keymap(run):
    async with watching(run, keymap="vim") as screen:
        await screen.sees("i Edit", "space Hint")
        await screen.press("g", "j", "l")
        assert screen.run_screen.panes.file.position == (2, 2)
        await screen.press(":", *"plot", "enter")
        await screen.sees("3 iterations, 5 turns", "Cost  $0.21")


async def test_the_digest_tells_what_happened_since_the_last_look(tmp_path, still_clock):
    recorder = recorded.under_way(tmp_path)
    async with watching(recorder.run) as screen:
        await screen.sees("So far: 3 iterations, 5 turns, $0.21 spent")
    recorder.edit("rw [total]", "sorry", goal=recorded.STEP)
    async with watching(recorder.run) as screen:
        await screen.sees("Since you looked", "1 turn, $0.03 spent, open goals 0 → 1, errors 1 → 0.")
        await screen.press("escape")
        await screen.loses("Since you looked")


async def test_replay_shows_file_and_goals_as_they_were_and_cannot_steer(tmp_path):
    run = recorded.proved(tmp_path).run
    journal = run.journal.read_bytes()
    async with watching(run, replaying=True) as screen:
        await screen.sees("REPLAY", "⊢ 2 * total n = n * (n + 1)")
        await screen.press("end")
        await screen.sees("grind [total]", pane="file")
        await screen.press("home", *"]" * 5)
        await screen.sees("omega could not prove the goal", pane="goals")
        await screen.sees("  omega", pane="file")
        await screen.press("c")
        await screen.sees("Continue: not available in a replay.")
    assert run.journal.read_bytes() == journal
    assert not run.log.exists()


async def test_looking_back_returns_to_the_present(run):
    async with watching(run) as screen:
        await screen.press("P", "home")
        await screen.loses("induction", pane="file")
        await screen.press("P")
        await screen.sees("rw [total]", pane="file")


@pytest.mark.parametrize("key", ["q", "ctrl+c"])
async def test_leaving_a_run_that_has_ended_asks_nothing(run, key):
    async with watching(run) as screen:
        await screen.press(key)
        assert screen.app.return_value == run
