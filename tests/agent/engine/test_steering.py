"""What a person does to a running attempt, and what the model then hears."""

import asyncio
import json

import pytest

from coprover.agent.client.fork import fork
from coprover.agent.client.remote import Remote
from coprover.agent.journal import events
from coprover.agent.run import protocol
from coprover.lean.errors import BadInput
from tests.runs import DOUBLE, edit, engine, eventually, submit
from tests.scripted import Gate, ScriptedServer, call, say

VIEW = call("view_working_file")
PROVE = edit("sorry", "omega") + submit()
LEMMA = "theorem mine : 1 = 1 := rfl\n\n"


def test_a_pause_an_edit_a_hint_and_a_forced_submission_each_reach_the_model(tmp_path):
    gate = Gate()
    script = [VIEW.held(gate), VIEW.held(Gate()), say("Notes."), PROVE]
    with ScriptedServer(script) as server, engine(tmp_path, server=server) as run:
        server.wait_for_request(1)
        run.send(protocol.Pause())
        gate.release()
        run.until(lambda state: state.turn == 1)
        run.send(protocol.Save(base=DOUBLE, text=LEMMA + DOUBLE))
        run.send(protocol.GiveHint(text="Try [b]omega[/b]."))
        assert server.request_count == 1
        run.send(protocol.Continue())
        told = server.wait_for_request(2)
        run.send(protocol.Submit())
        state = run.finish()
    assert "+theorem mine : 1 = 1 := rfl" in told.text
    assert "Try [b]omega[/b]." in told.texts[-1]
    assert "The person forced a submission" in server.requests[3].text
    assert state.accepted_text.startswith(LEMMA)
    assert json.loads(run.run.certificate.read_text())["helped_by_a_person"]


def test_a_hint_stands_word_for_word_through_five_reflections_until_it_is_withdrawn(tmp_path):
    words, gate = "Use 𝓝,\n  and then `omega`.", Gate()
    script = [VIEW, say("Notes.")] * 5 + [VIEW.held(gate), say("Notes."), PROVE]
    with ScriptedServer(script) as server, engine(tmp_path, server=server, turns=1, paused=True) as run:
        number = run.send(protocol.GiveHint(text=words))
        run.send(protocol.Continue())
        assert server.wait_for_request(11).text.count(words) == 1
        run.send(protocol.ChangeHint(id=number, text=None))
        gate.release()
        run.finish()
    assert words not in server.requests[-1].text


def test_an_urgent_hint_interrupts_the_reply_and_what_it_cost_is_counted(tmp_path):
    script = [say("A long thought. " * 20).held(Gate(), midway=True), PROVE]
    with ScriptedServer(script) as server, engine(tmp_path, server=server, price="1,1") as run:
        server.wait_for_request(1)
        run.send(protocol.GiveHint(text="omega", now=True))
        state = run.finish()
    assert (server.requests[1].turn, state.ended.outcome) == (0, "proved")
    assert server.requests[1].texts[-1].endswith("omega")
    assert state.bill.spending["prover"].calls == 2


def test_an_edit_made_while_a_reply_is_pending_survives_that_reply_and_its_undo(tmp_path):
    gate = Gate()
    undo = call("undo_edit_working_file")
    script = [edit("sorry", "skip\n  sorry"), (edit("skip", "skip; skip") + undo + undo).held(gate), PROVE]
    with ScriptedServer(script) as server, engine(tmp_path, server=server) as run:
        server.wait_for_request(2)
        # From a buffer that has not seen the agent's first edit.
        assert run.send(protocol.Save(base=DOUBLE, text=LEMMA + DOUBLE)).conflict is None
        gate.release()
        assert run.finish().accepted_text == LEMMA + DOUBLE.replace("sorry", "omega")
    assert "The person edited the working file" in server.requests[2].texts[-1]


def test_a_whole_new_file_from_the_model_keeps_an_edit_that_it_has_not_seen(tmp_path):
    gate = Gate()
    script = [submit(updated_file=DOUBLE.replace("sorry", "omega")).held(gate)]
    with ScriptedServer(script) as server, engine(tmp_path, server=server) as run:
        server.wait_for_request(1)
        run.send(protocol.Save(base=DOUBLE, text=LEMMA + DOUBLE))
        gate.release()
        assert run.finish().accepted_text == LEMMA + DOUBLE.replace("sorry", "omega")


def test_a_save_that_conflicts_keeps_both_versions(tmp_path):
    script = [edit("sorry", "rfl"), VIEW.held(Gate())]
    with ScriptedServer(script) as server, engine(tmp_path, server=server) as run:
        server.wait_for_request(2)
        mine = DOUBLE.replace("sorry", "omega")
        saved = run.send(protocol.Save(base=DOUBLE, text=mine))
        assert saved.conflict.read_text() == mine
        assert run.state.file.text == DOUBLE.replace("sorry", "rfl")
        restating = run.send(protocol.Save(base=DOUBLE, text=DOUBLE.replace("n + n", "2 * n")))
        assert restating.restated == ("double_ge",)


async def test_the_agents_edit_waits_while_the_person_edits(tmp_path):
    with ScriptedServer([PROVE]) as server, engine(tmp_path, server=server, paused=True) as run:
        async with Remote(run.run) as editor:
            await editor.send(protocol.Hold(on=True))
            await editor.send(protocol.Continue())
            await asyncio.to_thread(run.until, lambda state: state.turn == 1)
            assert (await editor.send(protocol.Save(base=DOUBLE, text=LEMMA + DOUBLE))).version == 1
        assert run.finish().accepted_text == LEMMA + DOUBLE.replace("sorry", "omega")


def test_each_save_of_a_lent_copy_becomes_an_edit(tmp_path):
    with ScriptedServer([PROVE]) as server, engine(tmp_path, server=server, paused=True) as run:
        copy = run.send(protocol.Lend())
        run.send(protocol.Continue())
        copy.write_bytes(("\ufeff" + LEMMA + DOUBLE).replace("\n", "\r\n").encode())
        run.until(lambda state: state.file.text == LEMMA + DOUBLE)
        copy.with_name("swap").write_text(f"-- é\n{LEMMA}{DOUBLE}")
        copy.with_name("swap").replace(copy)
        run.send(protocol.HandBack())
        assert run.finish().accepted_text == f"-- é\n{LEMMA}{DOUBLE.replace('sorry', 'omega')}"
    assert "sorry" in copy.read_text()


def test_a_step_is_one_turn(tmp_path):
    with ScriptedServer([VIEW + VIEW, VIEW]) as server, engine(tmp_path, server=server, paused=True) as run:
        for turn in (1, 2):
            run.send(protocol.Continue(step=True))
            state = run.until(lambda state: state.paused)
            assert (state.turn, state.dialogue.pending_calls, state.paused.reason) == (turn, [], "step")


def test_an_interrupt_ends_the_check_and_undoes_the_agents_edit(tmp_path):
    script = [edit("sorry", "sleep 600000; sorry"), PROVE]
    with ScriptedServer(script) as server, engine(tmp_path, server=server) as run:
        run.until(lambda state: state.file.version == 1)
        run.send(protocol.Interrupt())
        assert run.until(lambda state: not state.dialogue.pending_calls).file.text == DOUBLE
        run.send(protocol.Continue())
        assert run.finish().ended.outcome == "proved"
    assert "Your edit was undone. The person interrupted it." in server.requests[1].last_result


def test_breakpoints_stop_before_a_tool_and_after_a_rejection_and_a_reflection(tmp_path):
    script = [edit("sorry", "decide"), submit(), say("Give up."), PROVE]
    points = events.Breakpoints(before_tools=("edit_working_file",), on_rejection=True, on_reflection=True)
    with ScriptedServer(script) as server, engine(tmp_path, server=server, paused=True) as run:
        run.send(protocol.SetBreakpoints(breakpoints=points))
        run.send(protocol.Continue())
        assert run.until(lambda state: state.paused).file.version == 0
        run.send(protocol.RefuseCall(reason="Not decidable."))
        assert run.until(lambda state: state.paused).stage == "reflecting"
        run.send(protocol.Continue())
        assert run.until(lambda state: state.paused).cycle.reflection == "Give up."
        run.send(protocol.EditReflection(text="Keep going."))
        run.send(protocol.Continue())
        assert run.until(lambda state: state.paused).paused.reason == "tool"
        run.send(protocol.Continue())
        assert run.finish().ended.outcome == "proved"
    assert "Not decidable." in server.requests[1].last_result
    assert "Keep going." in server.requests[3].text
    assert "Give up." not in server.requests[3].text


def test_a_bad_command_is_refused_and_leaves_no_trace(tmp_path):
    refusals = {
        "empty": protocol.GiveHint(text=" \n"),
        "limit is 20,000": protocol.GiveHint(text="x" * 20_001),
        "no hint 7": protocol.ChangeHint(id=7, text="x"),
        "larger than the limit": protocol.Save(base=DOUBLE, text="-" * (17 << 20)),
        "Did you mean `budget`": protocol.ChangeSettings(changes={"budjet": 1}),
        "part of the challenge": protocol.ChangeSettings(changes={"allow_disproof": True}),
        "ANTHROPIC_API_KEY": protocol.ChangeSettings(changes={"model": "anthropic:claude-opus-5-6"}),
        "No call is waiting": protocol.RefuseCall(reason=""),
    }
    with engine(tmp_path, paused=True) as run:
        before = run.run.journal.read_bytes()
        for cause, command in refusals.items():
            with pytest.raises(BadInput, match=cause):
                run.send(command)
        assert run.run.journal.read_bytes() == before
        assert run.run.socket.readlink().parent.stat().st_mode & 0o077 == 0
        run.send(protocol.Stop())
        assert run.finish().ended.outcome == "stopped"


def test_a_late_save_that_conflicted_stays_out_of_later_loans(tmp_path):
    def loan(text):
        copy = run.send(protocol.Lend())
        copy.write_text(text)
        assert run.send(protocol.HandBack()).conflict is None
        return copy

    with engine(tmp_path, paused=True) as run:
        first = loan(DOUBLE)
        loan(DOUBLE.replace("sorry", "rfl"))
        first.write_text(DOUBLE.replace("sorry", "decide"))
        eventually(lambda: run.events(events.Flagged))
        loan(DOUBLE)
        run.kill()
        run.resume(paused=True)
        loan(LEMMA + DOUBLE)
        assert (run.state.file.text, len(run.events(events.Flagged))) == (LEMMA + DOUBLE, 1)


def test_two_copies_that_are_out_at_once_keep_each_others_saves(tmp_path):
    with engine(tmp_path, paused=True) as run:
        first, second = run.send(protocol.Lend()), run.send(protocol.Lend())
        first.write_text(LEMMA + DOUBLE)
        second.write_text(f"{DOUBLE}-- second\n")
        run.send(protocol.HandBack(copy_path=second))
        assert run.state.steering.loans == [first]
        first.write_text(f"-- first\n{LEMMA}{DOUBLE}")
        run.send(protocol.Lend())
        run.send(protocol.HandBack())
        assert (run.state.file.text, run.state.steering.loans) == (f"-- first\n{LEMMA}{DOUBLE}-- second\n", [])


def test_undoing_an_edit_that_the_person_has_reverted_gets_an_answer(tmp_path):
    gate = Gate()
    script = [edit("sorry", "rfl"), call("undo_edit_working_file").held(gate), PROVE]
    with ScriptedServer(script) as server, engine(tmp_path, server=server) as run:
        server.wait_for_request(2)
        run.send(protocol.Save(base=DOUBLE.replace("sorry", "rfl"), text=DOUBLE))
        gate.release()
        assert run.finish().ended.outcome == "proved"
    assert "already taken that edit back" in server.requests[2].last_result


@pytest.mark.parametrize("theirs", [edit("sorry", "skip; sorry"), edit("1 = 1 := rfl", "1 = 1 := by skip; rfl")])
def test_the_models_own_edit_is_not_shown_to_it_as_the_persons(tmp_path, theirs):
    gate = Gate()
    with ScriptedServer([theirs.held(gate), PROVE]) as server, engine(tmp_path, server=server) as run:
        server.wait_for_request(1)
        run.send(protocol.Save(base=DOUBLE, text=LEMMA + DOUBLE))
        gate.release()
        run.finish()
    diff = server.requests[1].texts[-1].split("```")[1]
    assert [row for row in diff.splitlines() if row[0] in "+-"] == ["+theorem mine : 1 = 1 := rfl", "+"]


def test_a_breakpoint_on_a_tool_holds_after_a_forced_submission(tmp_path):
    with ScriptedServer([PROVE, say("Notes."), PROVE]) as server, engine(tmp_path, server=server, paused=True) as run:
        run.send(protocol.SetBreakpoints(breakpoints=events.Breakpoints(before_tools=("edit_working_file",))))
        run.send(protocol.Continue())
        run.until(lambda state: state.paused)
        run.send(protocol.Submit())
        run.until(lambda state: state.cycle.judged)
        run.send(protocol.Continue())
        state = run.until(lambda state: state.paused)
        assert (state.paused.reason, state.iteration, state.file.version) == ("tool", 2, 0)


@pytest.mark.apart
@pytest.mark.long
def test_trying_again_starts_the_lean_that_failed_to_start(tmp_path):
    with ScriptedServer([PROVE]) as server, engine(tmp_path, server=server, paused=True, apart=True) as run:
        run.kill()
        run.resume(attended=True, check_timeout=0.01)
        paused = run.until(lambda state: state.paused).paused
        assert (paused.reason, "original file" in paused.detail) == ("lean", True)
        run.send(protocol.ChangeSettings(changes={"check_timeout": 120}))
        run.send(protocol.Continue())
        assert run.finish().ended.outcome == "proved"


def test_a_model_that_takes_over_from_an_outside_agent_has_its_own_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("COPROVER_TURNS", "7")
    model = {"model": "compatible:scripted", "base_url": "http://127.0.0.1:9/v1"}
    with engine(tmp_path, model="mcp", reflection="off", turns=1_000_000, tools="file", paused=True) as run:
        states = [fork(run.run, 1, model).load()]
        run.send(protocol.ChangeSettings(changes=model))
        states.append(run.state)
        run.send(protocol.ChangeSettings(changes={"model": "mcp", "reflection": "off", "turns": 1_000_000}))
        run.kill()
        run.resume(paused=True, **model)
        states.append(run.state)
    assert [(state.settings.reflection, state.settings.turns) for state in states] == [("transcript", 7)] * 3
    assert states[-1].active == states[-1].settings
