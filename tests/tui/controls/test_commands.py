"""What the person does must reach the model. The engine and Lean are real."""

import asyncio

import pytest

from coprover.agent.journal import events
from coprover.agent.run import protocol
from tests.runs import Engine, edit, submit
from tests.scripted import Gate, call, fail, say, think
from tests.tui.cockpit import co_proving, never, watching

VIEW = call("view_working_file")


async def test_pause_edit_hint_and_forced_submission_each_reach_the_next_request(tmp_path):
    gate = Gate()
    script = [(think("First a look.") + VIEW).held(gate, midway=True), VIEW, never(), say("My notes."), never()]
    async with co_proving(tmp_path, script) as (screen, server):
        await screen.press("c")
        await screen.sees("RUNNING", "asking the model", "First a look.")
        await screen.press("p")
        await screen.sees("PAUSING")
        gate.release()
        await screen.rests()
        await screen.sees("PAUSED")

        await screen.press("e", "ctrl+home")
        await screen.type("-- \\all n\n")
        await screen.press("ctrl+s")
        await screen.sees("▎-- ∀ n", "last edit by you", pane="file")
        assert server.request_count == 1
        # The first step finishes the turn that was under way.
        await screen.press(".")
        await screen.until(lambda: not screen.state.dialogue.pending_calls and screen.state.paused)
        await screen.press(".")
        assert "+-- ∀ n" in (await screen.request(server, 2)).texts[-1]
        await screen.until(lambda: screen.state.turn == 2)
        await screen.rests()

        await screen.press("h")
        await screen.press(*"Use omega on", "ctrl+o", "ctrl+s")
        await screen.sees("hint 1 … pending")
        assert server.request_count == 2
        await screen.press("c")
        assert (
            "Use omega on\nThe goal:\n```lean\nn : Nat\n⊢ n ≤ n + n\n```" in (await screen.request(server, 3)).texts[-1]
        )
        await screen.sees("hint 1 ✓ delivered")

        await screen.press("s")
        await screen.sees("Still open: 1 goal.", "line 3  ⊢ n ≤ n + n")
        await screen.press("enter")
        assert "The person forced a submission" in (await screen.request(server, 4)).text
        opening = (await screen.request(server, 5)).text
        assert all(news in opening for news in ("forced a submission", "My notes.", "-- ∀ n", "Use omega on"))
        await screen.sees("My notes.", pane="reflection")


async def test_interrupts_and_the_life_of_a_hint(tmp_path):
    async with co_proving(tmp_path, lambda _: never()) as (screen, server):
        await screen.press("c")
        await screen.sees("think this over")
        await screen.press("h", "ctrl+s")
        await screen.sees("The hint is empty.")
        await screen.press(*"See", "escape", "h", "ctrl+l", "ctrl+r")
        assert "See\nLine 2:\n```lean\n  sorry\n```" in (await screen.request(server, 2)).texts[-1]

        await screen.is_back()
        await screen.press("x")
        await screen.rests()
        await screen.press("h", "up")
        assert screen.app.screen.text_box.value.startswith("See\nLine 2")
        await screen.press("down", "escape", "H", "1", "1", "f7", *"Try rfl", "ctrl+s")
        await screen.sees("pending", "Try rfl", pane="reflection")
        await screen.is_back()
        await screen.press("c")
        assert "reworded:\nTry rfl" in (await screen.request(server, 3)).texts[-1]

        await screen.press("H", "1", "2", "x")
        await screen.rests()
        await screen.press("c")
        assert "I withdraw my hint 1." in (await screen.request(server, 4)).texts[-1]

        await screen.press("q")
        await screen.sees("keeps working and keeps spending, up to $20.00 more")
        await screen.press("2")
        await screen.until(lambda: screen.app.return_value)
        assert screen.state.ended.outcome == "stopped"


async def test_a_reflection_settings_and_prompts_are_changed_before_they_are_used(tmp_path):
    (prompts := tmp_path / "prompts").mkdir()
    (prompts / "prover.md").write_text("The first prompt.")
    dear = VIEW.using(uncached=2_000_000)
    script = [dear, submit(), say("The model's notes."), VIEW, never()]
    options = {"prompt": str(prompts), "price": "1,1", "budget": 1}
    async with co_proving(tmp_path, script, **options) as (screen, server):
        bells = []
        screen.app.bell = lambda: bells.append("rung")
        await screen.press("B", "3", "escape", "c")
        await screen.sees("At a limit.", "$2.00/$1")
        assert bells == ["rung"]
        await screen.press("$", *"lots", "enter")
        await screen.sees("cannot be 'lots'")
        await screen.press("f7", *"$5", "enter")
        await screen.sees("A new reflection is ready")
        await screen.is_back()

        (prompts / "prover.md").write_text("The second prompt.")
        await screen.press("R", *" And mine.", "ctrl+s")
        await screen.sees("edited by you")
        await screen.is_back()
        await screen.press("m", "4", "1", "enter")
        await screen.is_back()
        await screen.press("c")
        request = await screen.request(server, 4)
        assert (server.requests[0].system, request.system) == ("The first prompt.", "The second prompt.")
        assert "The model's notes. And mine." in request.text
        assert "The turn limit forced" in (await screen.request(server, 5)).text


@pytest.mark.usefixtures("later_engines")
@pytest.mark.long
async def test_rewinding_goes_on_from_before_the_selected_turn(tmp_path):
    script = [edit("sorry", "skip\n  sorry"), edit("skip", "rfl"), never(), never()]
    async with co_proving(tmp_path, script) as (screen, server):
        parent = screen.link.run
        await screen.press("c")
        await screen.sees("think this over", "rfl")
        await screen.press("3", "r")
        await screen.sees("before turn 2 of iteration 1")
        await screen.press("1")
        await screen.until(lambda: screen.link.run != parent)
        await screen.rests()
        await screen.sees("skip", pane="file")
        await screen.press("c")
        assert (await screen.request(server, 4)).entries == server.requests[1].entries
        assert parent.load().ended.outcome == "stopped"


async def test_an_open_question_keeps_up_with_the_run(tmp_path):
    async with co_proving(tmp_path, [edit("sorry", "rfl"), edit("rfl", "omega"), never()]) as (screen, server):
        other = Engine(screen.link.run)
        await screen.press("q")
        await screen.sees("spends nothing until it is continued")
        stops = events.Breakpoints(before_tools=["edit_working_file"])
        await asyncio.to_thread(other.send, protocol.SetBreakpoints(breakpoints=stops))
        await asyncio.to_thread(other.send, protocol.Continue())
        await screen.until(lambda: screen.state.dialogue.pending_calls and screen.state.paused)
        await screen.press("escape", "C")
        await screen.sees("+   rfl")
        await asyncio.to_thread(other.send, protocol.Continue())
        await screen.until(lambda: screen.state.turn == 2 and screen.state.paused)
        await screen.press("1")
        await screen.until(lambda: any("Someone else" in toast.message for toast in screen.app._notifications))
        assert "omega" not in other.state.file.text

        await screen.press("s")
        await screen.sees("Still open: 1 error.")
        await asyncio.to_thread(other.send, protocol.Continue())
        await screen.sees("No error and no sorry. The validator decides")
        await screen.request(server, 3)
        await asyncio.to_thread(other.send, protocol.Pause())
        await screen.press("escape", "q")
        await screen.sees("spends nothing until it is continued")
        await asyncio.to_thread(other.send, protocol.Continue())
        await screen.sees("keeps spending")


async def test_a_provider_that_refuses_is_tried_again(tmp_path):
    async with co_proving(tmp_path, [fail(401, "That key is [bold]wrong."), never()]) as (screen, _):
        await screen.press("c")
        await screen.sees("The model cannot be reached.", "[bold]wrong", "c Try again")
        await screen.press("c")
        await screen.sees("think this over")


@pytest.mark.long
async def test_two_viewers_see_one_run_and_resume_it_once_it_is_stopped(tmp_path):
    async with co_proving(tmp_path, lambda _: never()) as (first, server):
        async with watching(first.link.run) as second:
            await second.press("h", *"From the other side", "ctrl+s")
            await second.is_back()
            await second.press("q", "1")
        await first.sees("From the other side", pane="reflection")
        await first.press("S", "1")
        await first.sees("STOPPED", "c Resume")
        await first.until(lambda: not first.link.run.has_engine())
        await first.press("c")
        assert "From the other side" in (await first.request(server, 1)).text
        await first.sees("RUNNING")
        await asyncio.to_thread(Engine(first.link.run).kill)
        await first.sees("NO ENGINE", "Nothing is lost.")
