"""Breakpoints, the tool console and the inspector, with a real engine."""

import json
from pathlib import Path

from coprover.tui.screens.run import RunScreen
from tests.runs import DOUBLE, edit, submit
from tests.scripted import KEY, Gate, call, say
from tests.tui.cockpit import co_proving, never


async def test_breakpoints_before_a_tool_on_an_error_on_a_rejection_and_at_a_cost(tmp_path):
    gate, notes = Gate(), say("Notes.").using(output=3_000_000)
    script = [edit("sorry", "decide"), edit("sorry", "rfl").held(gate), submit(), notes, never()]
    async with co_proving(tmp_path, script, price="1,1") as (screen, server):
        await screen.press("B", "1", "2")
        await screen.click("Before edit_working_file")
        await screen.press("4", "2", "enter")
        await screen.sees("At a cost of $2.00")
        await screen.press("escape", "c")
        await screen.sees("The model calls edit_working_file", "-   sorry", "+   decide")
        await screen.press("2", *"Too slow.", "enter")
        assert "refused this call. Too slow." in (await screen.request(server, 2)).last_result
        assert screen.state.file.text == DOUBLE

        # A call is put before the person only while no other dialog is open.
        await screen.until(lambda: isinstance(screen.app.screen, RunScreen))
        gate.release()
        await screen.until(lambda: screen.state.turn == 2 and screen.state.paused)
        await screen.sees("+   rfl")
        await screen.press("1")
        await screen.sees("Breakpoint.", "edit_working_file ended in an error", "refused")
        await screen.press("B", "1", "escape", "c")
        for reason in ("was not accepted", "The cost has reached $2"):
            await screen.sees("Breakpoint.", reason)
            await screen.press("c")
        await screen.request(server, 5)


async def test_the_console_works_on_a_copy_and_shows_what_the_model_gets(tmp_path):
    async with co_proving(tmp_path, [edit("sorry", "rfl"), never()]) as (screen, server):
        await screen.press("!")
        await screen.click("edit_working_file")
        await screen.press("enter", "tab", *"sorry", "tab", *"rfl", "ctrl+s")
        await screen.sees("The model would see")
        await screen.press(*["shift+tab"] * 3, "y", "escape")
        assert screen.state.file.text == DOUBLE
        await screen.press("c")
        assert (await screen.request(server, 2)).last_result == screen.app.clipboard


async def test_the_console_takes_lists_and_keeps_each_tools_form(tmp_path):
    async with co_proving(tmp_path) as (screen, _):
        await screen.press("!")
        await screen.click("edit_working_file")
        await screen.press("enter", *["tab"] * 5)
        await screen.type("sorry")
        await screen.press("tab")
        await screen.type("have h : n \\le n := Nat.le_refl n\nskip")
        await screen.press("tab", "tab", *"skip", "tab", *"sorry", "ctrl+s")
        await screen.sees("The model would see", "h : n ≤ n", "edits 3 new_string")
        await screen.click("lean_goal")
        await screen.press("enter", "2", "tab", "tab", *"rfl", "tab", *"omega", "ctrl+s")
        await screen.until(lambda: screen.text.count("omega") > 1)
        await screen.click("edit_working_file")
        await screen.sees("Nat.le_refl n")
        await screen.click("lean_file_outline")
        await screen.press("enter")
        await screen.sees("The model would see", "double_ge")


async def test_the_console_lists_and_calls_a_plug_ins_tool(tmp_path):
    async with co_proving(tmp_path, plugins=[Path(__file__).parents[3] / "examples/factor_tool.py"]) as (screen, _):
        await screen.press("!")
        await screen.sees("factor")
        await screen.press("end")
        await screen.sees("The prime factors of n.", "a whole number")
        await screen.press("enter", "1", "ctrl+s")
        await screen.sees("failed", "n must be above 1")
        await screen.press("f7", *"84", "enter")
        await screen.sees("The model would see", "2 * 2 * 3 * 7")


async def test_the_inspector_shows_the_exact_request_and_where_the_prefix_broke(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    script = [call("view_working_file"), submit(), say("Notes."), call("view_working_file"), never()]
    async with co_proving(tmp_path, script, dialect="anthropic") as (screen, server):
        await screen.press("c")
        await screen.request(server, 5)
        await screen.sees("think this over")
        await screen.press("i")
        await screen.sees("iteration 2, turn 1", "The prefix broke at message 2, the new iteration's opening")
        await screen.press("[")
        await screen.sees("iteration 1, turn 2", "The prefix held", f"{server.requests[1].usage['cache_read']:,}")
        await screen.press("tab")
        await screen.sees("System")
        await screen.press("tab")
        await screen.sees('"model"')
        await screen.press("y")
        assert json.loads(screen.app.clipboard) == server.requests[1].body
        await screen.press("tab")
        await screen.sees("submit_working_file", "Usage, as reported")
