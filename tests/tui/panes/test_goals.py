"""What the goals pane shows first, folds and quotes."""

from coprover.agent.journal import events
from coprover.lean.server.check import Check, Diagnostic, OpenGoal
from coprover.lean.text.positions import Position
from coprover.tui.screens.starting import likely_target
from tests.tui import recorded
from tests.tui.cockpit import co_proving, watching

OTHERS = "theorem other : 1 = 2 := by admit\ntheorem broken : 2 = 3 := by rfl\n"


async def quoted(screen):
    await screen.press("h", "f7", "backspace", "ctrl+o")
    text = screen.app.screen.text_box.value
    await screen.press("escape")
    return text


async def test_the_app_opens_on_the_target_and_a_hint_quotes_the_goal_in_view(tmp_path):
    text = OTHERS + recorded.CHALLENGE
    tall = "".join(f"h{number} : True\n" for number in range(20)) + "⊢ 1 = 2"
    goals = [recorded.found(OpenGoal, text, "admit", tall), recorded.found(OpenGoal, text, "sorry", recorded.GOAL)]
    check = Check(goals=goals, diagnostics=[recorded.found(Diagnostic, text, "rfl", "No.\n⊢ 2 = 3", severity="error")])
    recorder = recorded.Recorder(tmp_path, text)
    recorder.record(events.Checked, version=0, check=check)
    async with watching(recorder.look().run, (100, 30)) as screen:
        await screen.sees("⊢ 2 * total n", pane="goals")
        assert screen.run_screen.panes.file.position == (9, 3)
        assert await quoted(screen) == f"The goal:\n```lean\n{recorded.GOAL}\n```\n"
        await screen.press("2", "end")
        await screen.loses("⊢ 2 * total n", pane="goals")
        assert tall in await quoted(screen)


def test_the_starting_screen_guesses_the_target():
    text = OTHERS + recorded.CHALLENGE
    assert [likely_target(text, select) for select in (["gauss"], ["8"], ["broken"], [])] == [
        Position(9, 3),
        Position(9, 3),
        Position(2, 1),
        Position(1, 29),
    ]


async def test_a_long_message_folds_after_its_goal(tmp_path):
    recorder = recorded.Recorder(tmp_path)
    recorder.iteration()
    trace = "\n".join(f"[grind] fact {number}" for number in range(40))
    recorder.edit("sorry", "grind", error=f"`grind` failed\n{recorded.GOAL}\n{trace}")
    async with watching(recorder.look().run) as screen:
        await screen.sees("⊢ 2 * total n", "fact 2", "… 37 more lines  u Unfold", pane="goals")
        assert "fact" not in await quoted(screen)
        await screen.press("u", "2", "end")
        await screen.sees("fact 39", pane="goals")
        await screen.press("u")
        await screen.click("Unfold")
        await screen.loses("more lines")


async def test_a_key_shows_the_types_of_casts(tmp_path):
    text = "theorem t (n m : Nat) : ((n - m : Nat) : Int) ≤ n := by\n  sorry\n"
    async with co_proving(tmp_path, text=text) as (screen, _):
        await screen.sees("⊢ ↑(n - m) ≤ ↑n", pane="goals")
        assert "⊢ ↑(n - m) ≤ ↑n" in await quoted(screen)
        await screen.press("@")
        await screen.sees("⊢ (↑(n - m) : Int) ≤ (↑n : Int)", pane="goals")
