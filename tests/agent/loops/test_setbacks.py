"""A run goes on through a server's faults where it can, and parks in the server's words where it cannot."""

import pytest

from coprover.agent.journal import events
from tests.runs import edit, engine, submit
from tests.scripted import ScriptedServer, call, fail, refuse, say

VIEW = call("view_working_file")
PROOF = edit("sorry", "omega") + submit()


def flags(run):
    return "\n".join(flag.text for flag in run.events(events.Flagged))


def test_the_same_server_error_gets_a_shorter_conversation_and_then_parks_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr("coprover.agent.models.remote.FIRST_WAIT", 0.001)

    def script(request):
        if not request.tools:
            return say("Notes.")
        return VIEW if request.number == 1 else fail(500, "Kernel panic.")

    with ScriptedServer(script) as server, engine(tmp_path, server=server) as run:
        ended = run.finish().ended
    assert (ended.outcome, "Kernel panic." in ended.detail) == ("error", True)
    assert [request.turn for request in server.requests if request.tools] == [0, *[1] * 5, *[0] * 5]


def test_a_full_context_in_unknown_words_ends_the_iteration_and_shrinks_the_reflection(tmp_path):
    def script(request):
        if request.tokens > 12_000:
            return fail(400, "Zu viele Zeichen.")
        if not request.tools:
            return say("Notes.")
        return PROOF if "Notes." in request.text else say("long " * 12_000) + VIEW

    with ScriptedServer(script) as server, engine(tmp_path, server=server) as run:
        assert run.finish().ended.outcome == "proved"
    assert "Zu viele Zeichen." in flags(run)


@pytest.mark.parametrize("fails", [lambda r: r.turn, lambda r: not r.tools], ids=["prover", "reflection"])
def test_a_rejection_that_comes_in_every_iteration_parks_the_run(tmp_path, fails):
    def script(request):
        return fail(400, "Not like this.") if fails(request) else VIEW if request.tools else say("Notes.")

    with ScriptedServer(script) as server, engine(tmp_path, server=server, turns=2) as run:
        state = run.finish()
    assert (state.ended.outcome, state.iteration, "Not like this." in state.ended.detail) == ("error", 3, True)


def test_refused_reflections_keep_the_earlier_notes_and_do_not_end_the_run(tmp_path):
    script = [submit(), say("Old notes."), *[submit(), refuse(), refuse()] * 3, PROOF]
    with ScriptedServer(script) as server, engine(tmp_path, server=server, dialect="anthropic") as run:
        assert run.finish().ended.outcome == "proved"
    assert "Old notes." in server.requests[-1].text
    assert "refused to answer" in flags(run)
    assert len([failed for failed in run.events(events.CallFailed) if failed.charge.usd]) == 6


def test_a_refusal_of_the_prover_parks_the_run_with_its_conversation(tmp_path):
    with ScriptedServer([VIEW, refuse()]) as server, engine(tmp_path, server=server) as run:
        state = run.finish()
    assert (state.stage, state.turn, "refused to answer" in state.ended.detail) == ("proving", 1, True)


def test_a_call_in_unknown_markup_is_reported_and_null_is_the_default(tmp_path):
    nulls = call("view_working_file", offset=None, limit=None) + call("lean_goal", line=None)
    script = [say("⟦view_working_file⟧"), nulls, PROOF]
    with ScriptedServer(script) as server, engine(tmp_path, server=server) as run:
        assert run.finish().ended.outcome == "proved"
    assert "tool-call parser" in flags(run)
    viewed, required = server.requests[2].results
    assert ("theorem double_ge" in viewed, "line: Field required" in required) == (True, True)
