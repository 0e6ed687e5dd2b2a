"""Editing in place, with a real engine and real Lean. No edit may be lost."""

import asyncio
from contextlib import nullcontext

import pytest

from coprover.agent.journal import events
from coprover.agent.run import protocol
from coprover.tui.controls import outside_editor
from tests.lean.search.libraries import may_index_the_toolchain
from tests.runs import DOUBLE, Engine, edit
from tests.scripted import call
from tests.tui.cockpit import BY_MACRO, MACRO, co_proving, never, watching

SWAP = "theorem swap (p q : Prop) : p ∧ q → q ∧ p := by\n  sorry\n"


@pytest.mark.long
async def test_goals_errors_hover_and_suggestions_while_typing(tmp_path):
    async with co_proving(tmp_path, text=SWAP) as (screen, _):
        file = screen.run_screen.panes.file
        await screen.press("e", "end")
        await screen.sees("1 goal", "⊢ p ∧ q → q ∧ p", pane="goals")
        await screen.press("ctrl+w")
        await screen.type("intro \\<hp, hq\\>")
        await screen.press("tab")
        await screen.sees("+ hp : p", "+ ⊢ q ∧ p", "unsolved goals", pane="goals")
        await screen.type("\nexact nonsense")
        await screen.sees("nonsense", pane="goals")
        await screen.sees("✗ 3", pane="file")
        await screen.press("left", "ctrl+left", "delete", "ctrl+k", *"hq", "left", "f2")
        await screen.sees("At 3:10", "hq : q")
        await screen.press("escape", "end", "ctrl+w", "ctrl+w", *"simp? [hp, hq]")
        await screen.sees("Try this", "^r accepts it", pane="goals")
        await screen.until(lambda: not file.stale)
        await screen.press("ctrl+r")
        await screen.until(lambda: file.value.startswith(SWAP.replace("sorry\n", "intro ⟨hp, hq⟩\n  simp only [")))
        assert file.value.count("[") == 1
        await screen.sees("No goals", pane="goals")
        assert screen.state.file.text == SWAP
        await screen.press("ctrl+z")
        assert "simp? [hp, hq]" in file.value


async def test_try_this_makes_the_edit_of_leans_code_action(tmp_path):
    """It begins an edit, and replaces the tactic with its arguments but not the rest of the line."""
    text = "theorem t (𝔸 : Prop) (a : 𝔸) : 𝔸 ∧ 1 = 1 := by\n  sorry\n"
    script = [edit("sorry", "exact ⟨by simp? [a], sorry⟩"), never()]
    async with co_proving(tmp_path, script, text) as (screen, _):
        await screen.press("c")
        await screen.sees("Try this", "accepts it", pane="goals")
        await screen.until(lambda: screen.run_screen.handler("try_this"))
        await screen.press("ctrl+r")
        await screen.sees("File · editing", "unsaved")
        await screen.press("ctrl+s")
        await screen.until(lambda: screen.state.file.last_edit.author == "person")
        assert screen.state.file.text == text.replace("sorry", "exact ⟨by simp only [a], sorry⟩")


async def test_columns_count_characters_in_the_marker_and_at_the_cursor(tmp_path):
    """Each of these letters is two UTF-16 units to Lean, and the comment's are two cells on screen."""
    text = "theorem t (𝔸 𝔹 : Prop) (a : 𝔸) : 𝔸 := by /- 証明 -/ have : 𝔸 ∧ 𝔸 := ⟨a, wrong⟩; sorry\n"
    async with co_proving(tmp_path, text=text, size=(200, 50)) as (screen, _):
        await screen.press("W", "z")
        await screen.until(lambda: screen.painted(lambda style: style.underline) == ["wrong"])
        await screen.press("z", "home", "]")
        assert screen.run_screen.panes.file.position == (1, text.index("wrong") + 1)
        await screen.press("left", "left", "left", "K")
        await screen.sees("a : 𝔸", f"At 1:{text.index('a, wrong') + 1}")
        await screen.press("escape", "]", "e", *["delete"] * 5, "a", "ctrl+s")
        await screen.until(lambda: screen.state.file.text == text.replace("wrong", "a"))


async def test_the_agents_edit_waits_for_the_persons_and_both_are_kept(tmp_path):
    async with co_proving(tmp_path, [edit("sorry", "omega"), never()]) as (screen, server):
        await screen.press("e", "ctrl+home", *"-- mine", "enter", "f5")
        await screen.sees("the agent waits for your edit")
        assert screen.state.file.text == DOUBLE
        await screen.press("ctrl+s")
        assert "+-- mine" in (await screen.request(server, 2)).texts[-1]
        assert screen.state.file.text == "-- mine\n" + DOUBLE.replace("sorry", "omega")


async def test_a_draft_outlives_its_viewer_and_is_merged_or_kept_as_a_conflict(tmp_path):
    async with co_proving(tmp_path) as (first, _):
        run = first.link.run

        async def change_meanwhile(old, new):
            base = run.load().file.text
            await asyncio.to_thread(Engine(run).send, protocol.Save(base=base, text=base.replace(old, new)))
            await first.until(lambda: new in first.state.file.text)

        async with watching(run) as second:
            await second.press("e", "end", "ctrl+w", *"omega")
        await change_meanwhile("theorem", "-- later\n\ntheorem")
        async with watching(run) as third:
            await third.sees("You have an unsaved draft.")
            await third.press("e", "ctrl+s")
            await third.until(lambda: third.state.file.text == "-- later\n\n" + DOUBLE.replace("sorry", "omega"))
            await third.sees("Saved.")
        await first.sees("omega", pane="file")

        await first.press("e", "ctrl+end", "left", "ctrl+w", *"grind")
        await change_meanwhile("omega", "simp")
        await first.press("ctrl+s")
        await first.sees("Conflict", "+   grind", "+   simp")
        assert ["grind" in kept.read_text() for kept in (run.path / "conflicts").iterdir()] == [True]
        await first.press("2")
        await first.until(lambda: "grind" in first.state.file.text)
        await first.loses("editing")

        await first.press("e", *"oops", "escape", "2")
        await first.sees("You have an unsaved draft.")
        await first.press("e", "escape", "3")
        await first.loses("oops", pane="file")
        await first.sees("following", pane="file")
        assert not list(run.path.glob("draft-*.json"))


async def test_an_outside_editor_has_the_file_until_it_is_handed_back(tmp_path):
    async with co_proving(tmp_path) as (screen, _):
        await screen.press("E")
        await screen.sees("Set $EDITOR")
        copy = await asyncio.to_thread(Engine(screen.link.run).send, protocol.Lend())
        await screen.sees("In an outside editor.")
        copy.write_text(DOUBLE.replace("sorry", "omega"), encoding="utf-8")
        await screen.sees("omega", "last edit by you", pane="file")
        await screen.press("U")
        await screen.loses("In an outside editor.")

        await screen.press("o")
        await screen.sees("✓ theorem double_ge", "proved")


async def test_an_outside_editor_gets_the_models_code_only_once_it_is_allowed(tmp_path, monkeypatch):
    opened = []
    monkeypatch.setenv("EDITOR", "true")
    monkeypatch.setattr(outside_editor, "run_editor", lambda _, copy: opened.append(copy.read_text(encoding="utf-8")))
    async with co_proving(tmp_path, [*BY_MACRO, never()]) as (screen, server):
        # Under a pilot there is no terminal to hand over.
        screen.app.suspend = nullcontext
        await screen.press("c")
        await screen.request(server, 3)
        await screen.press("E")
        await screen.sees("Open it all the same?", MACRO)
        await screen.press("enter")
        await screen.is_back()
        assert not Engine(screen.link.run).events(events.Lent)

        await screen.press("E")
        await screen.click("Allow these lines")
        await screen.sees("The file is back with the agent.")
        assert [MACRO in copy for copy in opened] == [True]


@pytest.mark.usefixtures("later_engines")
@pytest.mark.slow
async def test_changing_the_statement_offers_to_restate(tmp_path):
    async with co_proving(tmp_path, [call("view_original_file"), never()]) as (screen, server):
        parent = screen.link.run
        await screen.press("e", "ctrl+home", "end", *["left"] * len(" := by"), *" + 1", "ctrl+s")
        await screen.sees("Restate the challenge?", "double_ge")
        await screen.press("1")
        assert "n ≤ n + n + 1" in (await screen.request(server, 2)).last_result
        await screen.until(lambda: screen.state.start.restated_from == parent.id)
        await screen.until(lambda: not parent.has_engine())


@may_index_the_toolchain
@pytest.mark.usefixtures("toolchain")
async def test_a_lemma_is_found_and_inserted(tmp_path):
    async with co_proving(tmp_path) as (screen, _):
        await screen.press("e", "end", "ctrl+w", *"apply ", "ctrl+l", *"Nat.le_add_left")
        await screen.sees("Nat.le_add_left (n m : Nat)", "Init.")
        await screen.press("enter")
        await screen.sees("No goals", pane="goals")
        await screen.press("shift+home", "tab", "tab", "shift+tab")
        assert screen.run_screen.panes.file.value == DOUBLE.replace("sorry", "  apply Nat.le_add_left")
        await screen.press("end", *" sorry", "left", "ctrl+l", *"Std.HashMap.size_empty")
        await screen.sees("Std.HashMap.size_empty : ∅.size = 0", "needs import Std.Data.HashMap.Lemmas")
        await screen.press("enter")
        await screen.sees("Add import Std.Data.HashMap.Lemmas")
        await screen.press("enter", "!")
        proof = DOUBLE.replace("sorry", "  apply Nat.le_add_left Std.HashMap.size_empty!")
        assert screen.run_screen.panes.file.value == f"import Std.Data.HashMap.Lemmas\n\n{proof}"
