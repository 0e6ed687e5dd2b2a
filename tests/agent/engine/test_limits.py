"""Spending and time, over whole runs."""

import os
import signal
import time
from itertools import pairwise

import pytest

from coprover.agent.journal import events
from coprover.agent.run import protocol
from coprover.agent.run.halt import FREE_REPEATS
from tests.runs import DOUBLE, edit, engine, eventually, submit
from tests.scripted import Gate, ScriptedServer, call, say

A_DOLLAR = {"uncached": 999_000, "output": 1_000}
VIEW = call("view_working_file").using(**A_DOLLAR)


def test_no_call_starts_once_the_budget_is_spent_and_a_resume_remembers_it(tmp_path):
    script = [VIEW, say("Notes.").using(**A_DOLLAR), edit("sorry", "omega").using(**A_DOLLAR)]
    with ScriptedServer(script) as server, engine(tmp_path, server=server, price="1,1", budget=1.5, turns=1) as run:
        spent = run.finish()
        assert (spent.ended.outcome, spent.cost_usd, server.request_count) == ("unsolved", 2, 2)
        assert {role: bill.usd for role, bill in spent.bill.spending.items()} == {"prover": 1, "reflection": 1}
        run.resume()
        assert (run.finish().ended.outcome, server.request_count) == ("unsolved", 2)
        run.resume(budget=2.5)
        proved = run.finish()
    assert (proved.ended.outcome, proved.cost_usd) == ("proved", 3)
    assert proved.bill.active_seconds > spent.bill.active_seconds


def test_the_file_is_validated_one_last_time_at_the_limit(tmp_path):
    script = [edit("sorry", "omega").using(**A_DOLLAR)]
    with ScriptedServer(script) as server, engine(tmp_path, server=server, price="1,1", budget=1) as run:
        assert run.finish().ended.outcome == "proved"


def test_a_watched_run_waits_at_the_limit_until_it_is_raised(tmp_path):
    with (
        ScriptedServer([VIEW, edit("sorry", "omega") + submit()]) as server,
        engine(tmp_path, server=server, price="1,1", budget=1, attended=True) as run,
    ):
        assert run.until(lambda state: state.paused).paused.reason == "limit"
        run.send(protocol.ChangeSettings(changes={"budget": 5}))
        assert run.finish().ended.outcome == "proved"
    assert server.requests[1].extends(server.requests[0])


def test_the_time_limit_cuts_a_reply_short(tmp_path):
    with ScriptedServer([VIEW.held(Gate())]) as server, engine(tmp_path, server=server, time_limit=2) as run:
        ended = run.finish().ended
    assert (ended.outcome, ended.detail) == ("unsolved", "The time limit of 2 s is reached.")


@pytest.mark.parametrize("api", ["anthropic", "openai"])
@pytest.mark.usefixtures("keys")
@pytest.mark.long
def test_nearly_all_input_is_read_from_the_cache(tmp_path, api):
    def script(request):
        if not request.tools:
            return say(f"Notes {request.number}.")
        return say(f"Step {request.number}. " + "Let me think. " * 30) + call(
            "view_original_file", limit=request.number
        )

    with ScriptedServer(script) as server, engine(tmp_path, server=server, dialect=api, iterations=2) as run:
        state = run.finish()
    proving = [request for request in server.requests if request.tools]
    assert len(proving) == 100
    assert all(later.extends(earlier) for earlier, later in pairwise(proving) if later.turn)
    assert proving[50].usage["cache_read"] > 0.8 * proving[0].tokens
    usage = state.bill.spending["prover"].usage
    assert usage.cache_read >= 0.95 * usage.input
    assert state.cost_usd == pytest.approx(
        sum(event.charge.usd for event in run.events(events.Replied | events.Reflected))
    )


def test_a_paid_reflection_is_capped_when_the_prover_is_free(tmp_path):
    with ScriptedServer([say("Notes.").using(**A_DOLLAR)]) as server:
        paid = {"reflection_model": "compatible:scripted", "base_url": server.url(), "reflection_price": "1,1"}
        with engine(tmp_path, budget=1, turns=1, **paid) as run:
            assert run.finish().ended.detail == "The budget of $1 is spent."


def test_a_model_is_capped_until_the_change_to_a_free_one_takes_effect(tmp_path):
    gate = Gate()
    with ScriptedServer([VIEW.held(gate)]) as server, engine(tmp_path, server=server, price="1,1", budget=1) as run:
        server.wait_for_request(1)
        run.send(protocol.ChangeSettings(changes={"model": "tactics"}))
        gate.release()
        assert run.finish().ended.detail == "The budget of $1 is spent."


@pytest.mark.apart
@pytest.mark.long
def test_time_in_which_the_engine_did_not_run_is_not_counted(tmp_path):
    gate = Gate()
    script = [(edit("sorry", "omega") + submit()).held(gate)]
    with ScriptedServer([VIEW.held(Gate()), *script]) as server, engine(tmp_path, server=server, apart=True) as run:
        server.wait_for_request(1)
        used = run.state.active_by(time.time())
        run.send(protocol.ChangeSettings(changes={"time_limit": used + 3}))
        run.send(protocol.GiveHint(text="The move begins anew, with its limit.", now=True))
        server.wait_for_request(2)
        os.kill(run.state.steering.engine.pid, signal.SIGSTOP)
        time.sleep(4)
        os.kill(run.state.steering.engine.pid, signal.SIGCONT)
        eventually(lambda: run.events(events.Slept))
        assert run.state.bill.active_seconds < used + 2
        run.send(protocol.ChangeSettings(changes={"time_limit": 600}))
        gate.release()
        assert run.finish().ended.outcome == "proved"


@pytest.mark.parametrize("texts", [["sorry"], ["skip; sorry", "(sorry)"]])
def test_a_free_model_that_goes_in_circles_is_parked_until_it_gets_a_hint(tmp_path, texts):
    def script(request):
        proof = "omega" if "Hint 1" in request.text else texts[request.number % len(texts)]
        return submit(f"Attempt {request.number}.", updated_file=DOUBLE.replace("sorry", proof))

    with ScriptedServer(script) as server, engine(tmp_path, server=server, reflection="off", attended=True) as run:
        paused = run.until(lambda state: state.paused).paused
        assert (paused.reason, server.request_count) == ("stuck", FREE_REPEATS + len(texts))
        assert "repeats itself" in paused.detail
        run.send(protocol.GiveHint(text="omega"))
        assert run.finish().ended.outcome == "proved"
