"""An edit that finishes the file is validated at once."""

import pytest

from coprover.agent.client.remote import Remote
from coprover.agent.journal import events
from coprover.agent.run import protocol
from tests.runs import DOUBLE, edit, engine, eventually
from tests.scripted import ScriptedServer, call, say

FALSE = "theorem small (n : Nat) : n < 1 := by\n  sorry\n"


def answers(run):
    return [finished.result.text for finished in run.events(events.ToolFinished)]


def test_a_rejection_is_the_edits_answer_and_acceptance_ends_the_run(tmp_path):
    script = [
        call("edit_working_file", at="double_ge", new_string="theorem step (n : Nat) : n ≤ n + n := sorry")
        + call("edit_working_file", at="double_ge", new_string="step n"),
        edit("theorem step (n : Nat) : n ≤ n + n := sorry", "axiom step (n : Nat) : n ≤ n + n"),
        edit("step n", "by omega"),
    ]
    with ScriptedServer(script) as server, engine(tmp_path, server=server, assist="all") as run:
        state = run.finish()
    assert (state.ended.outcome, state.iteration, server.request_count) == ("proved", 1, 3)
    assert state.accepted_text == DOUBLE.replace("by\n  sorry", "by omega")
    assert ["validator" in answer for answer in answers(run)] == [False, False, True, True]
    assert "the validator rejects it: `double_ge` uses the axiom `step`" in answers(run)[2]


@pytest.mark.parametrize(
    ("text", "code", "outcome"),
    [
        (DOUBLE, "theorem unused : False := sorry\n\n" + DOUBLE.replace("sorry", "omega"), "proved"),
        (FALSE, "theorem small.disproof : ¬ ∀ n : Nat, n < 1 := fun h => absurd (h 1) (by decide)", "disproved"),
    ],
)
def test_a_sorry_that_no_target_needs_is_no_obstacle(tmp_path, text, code, outcome):
    with (
        ScriptedServer([call("edit_working_file", new_string=code)]) as server,
        engine(tmp_path, text, server, assist="all", allow_disproof=True) as run,
    ):
        assert run.finish().ended.outcome == outcome


async def test_it_waits_while_the_person_edits(tmp_path):
    with (
        ScriptedServer([edit("sorry", "sleep 2000\n  omega")]) as server,
        engine(tmp_path, server=server, assist="all") as run,
    ):
        remote, text = Remote(run.run), run.until(lambda state: state.file.version == 1).file.text
        await remote.send(protocol.Hold(on=True))
        run.until(lambda state: state.file.settled)
        await remote.send(protocol.Save(base=text, text=f"-- Mine.\n{text}"))
        run.until(lambda state: state.file.version == 2 and state.file.settled)
        assert not run.events(events.Judged)
        await remote.close()
        assert run.finish().accepted_text.startswith("-- Mine.\n")


def test_with_no_assist_nothing_is_submitted_or_said_unasked(tmp_path):
    with (
        ScriptedServer([edit("sorry", "omega"), say("Done.")]) as server,
        engine(tmp_path, server=server, assist="none", turns=6) as run,
    ):
        eventually(lambda: run.state.ended)
        assert run.events(events.Submitted)[0].by == "no tool call"
        assert (answers(run), run.events(events.Said)) == (["Edited line 2. No errors, no goal left at a `sorry`."], [])
