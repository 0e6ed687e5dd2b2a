"""The verdict, and applying its patch. The engine and Lean are real."""

from contextlib import asynccontextmanager

import pytest

from coprover.agent.journal import events
from coprover.lean.validator.records import Verdict
from tests.runs import DOUBLE, edit, submit
from tests.tui import recorded
from tests.tui.cockpit import BY_MACRO, MACRO, co_proving, watching

PROVED = DOUBLE.replace("sorry", "omega")


@asynccontextmanager
async def at_the_verdict(folder, edits=None):
    async with co_proving(folder, [*(edits or [edit("sorry", "omega")]), submit()]) as (screen, _):
        await screen.press("c")
        await screen.sees("PROVED", "Axioms")
        yield screen, folder / "Main.lean"


async def test_a_proof_is_announced_and_one_key_applies_it(tmp_path):
    async with co_proving(tmp_path, [edit("sorry", "omega"), submit()]) as (screen, _):
        bells = []
        screen.app.bell = lambda: bells.append("rung")
        await screen.press("c")
        await screen.sees("PROVED", "Axioms", "+   omega")
        assert bells == ["rung"]
        assert (tmp_path / "Main.lean").read_text() == DOUBLE
        await screen.press("a")
        await screen.sees("Applied to")
        await screen.press("escape")
        await screen.sees("The proof is in Main.lean.")
        assert (tmp_path / "Main.lean").read_text() == PROVED


async def test_answers_are_put_before_the_person_before_they_are_applied(tmp_path):
    recorder = recorded.proved(tmp_path, answers={"count": "Nat.find h"})
    async with watching(recorder.look().run) as screen:
        await screen.press("a")
        await screen.sees("Review this answer: count", "Nat.find h", "Apply to Gauss.lean")
    assert (tmp_path / "Gauss.lean").read_text() == recorded.CHALLENGE


@pytest.mark.long
async def test_the_diff_comes_first_and_again_when_the_file_has_changed(tmp_path):
    async with at_the_verdict(tmp_path) as (screen, file):
        await screen.press("escape", "a")
        await screen.sees("-   sorry", "+   omega", "Apply to Main.lean")
        assert (screen.link.applying, file.read_text()) == (None, DOUBLE)

        file.write_text(f"{DOUBLE}-- mine\n")
        await screen.press("a")
        await screen.sees("Not applied yet", "+   omega", "-- mine", "Apply to Main.lean")
        assert file.read_text() == f"{DOUBLE}-- mine\n"
        await screen.press("a")
        await screen.sees("Applied to")
        assert file.read_text() == f"{PROVED}-- mine\n"


async def test_a_proof_that_needs_code_is_applied_only_once_that_is_allowed(tmp_path):
    async with at_the_verdict(tmp_path, BY_MACRO) as (screen, file):
        await screen.press("a")
        await screen.sees("Take the model's code?", MACRO)
        await screen.press("enter")
        await screen.sees("Not applied: it needs code", "Apply to Main.lean")
        assert (screen.link.applying, file.read_text()) == (None, DOUBLE)
        await screen.press("a")
        await screen.click("Allow these lines")
        await screen.sees("Applied to")
        assert MACRO in file.read_text()


async def test_leaving_while_the_patch_is_checked_still_applies_it(tmp_path):
    async with at_the_verdict(tmp_path) as (screen, file):
        await screen.press("a", "escape", "q")
        assert (screen.app.return_value, file.read_text()) == (None, DOUBLE)
        await screen.until(lambda: screen.app.return_value)
        assert file.read_text() == PROVED


async def test_leaving_is_called_off_if_the_patch_is_refused(tmp_path):
    async with at_the_verdict(tmp_path) as (screen, file):
        file.write_text(mine := DOUBLE.replace("sorry", "exact Nat.le_add_left n n"))
        await screen.press("a", "escape", "q")
        await screen.sees("Nothing was changed.")
        assert (screen.app.return_value, file.read_text()) == (None, mine)


@pytest.mark.usefixtures("later_engines")
@pytest.mark.long
async def test_one_key_polishes_the_proof_in_a_new_run(tmp_path):
    script = [edit("sorry", "have unused : 1 = 1 := rfl\n  omega"), submit(), submit()]
    async with co_proving(tmp_path, script) as (screen, server):
        parent = screen.link.run
        await screen.press("c")
        await screen.sees("PROVED", "* Polish")
        await screen.press("*", *"Keep omega.", "enter")
        await screen.until(lambda: screen.link.run != parent and screen.state.ended)
        await screen.sees("Polished: lines 3 → 2")
        assert "Keep omega." in server.requests[2].text
        assert screen.state.accepted_text == PROVED


async def test_a_version_that_is_accepted_while_polishing_is_not_the_end(tmp_path):
    recorder = recorded.under_way(tmp_path)
    async with watching(recorder.look().run) as screen:
        bells = []
        screen.app.bell = lambda: bells.append("rung")
        size = events.Size(lines=3, characters=40, heartbeats=None, warnings=0, unused=())
        verdict = Verdict(outcome="proved", reason="")
        recorder.record(events.Judged, version=3, digest="", verdict=verdict, interim=True, is_best=True, size=size)
        await screen.sees("accepted 3 lines, the best so far")
        assert (screen.app.screen, bells) == (screen.run_screen, [])
        await screen.press("v", "*")
        await screen.sees("polishing goes on", "Polish: polishing is not over yet.")
