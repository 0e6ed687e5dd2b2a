"""Wherever a run is cut off, it goes on with the request that it would have sent."""

from itertools import accumulate

from coprover.agent.journal import events
from coprover.agent.run import protocol
from coprover.agent.run.folder import create_run
from tests.runs import Engine, edit, engine, submit
from tests.scripted import Gate, ScriptedServer, call, say

TEXT = "theorem zero (n : Nat) : n + 0 = n := by\n  sorry\n\ntheorem goal (n : Nat) : n ≤ n + n := by\n  sorry\n"
SCRIPT = [
    edit("n := by\n  sorry\n\n", "n := by\n  simp?\n\n") + call("lean_goal", line=5),
    edit("sorry", "exact nothing"),
    call("undo_edit_working_file") + submit(),
    say("Notes."),
]


def test_a_run_cut_off_after_any_event_sends_the_same_request(tmp_path):
    never = call("view_working_file").held(Gate())
    with ScriptedServer(lambda request: (*SCRIPT[request.number - 1 :], never)[0]) as server:
        with engine(tmp_path, TEXT, server, paused=True) as unbroken:
            unbroken.send(protocol.GiveHint(text="Think of omega."))
            unbroken.send(protocol.Continue())
            server.wait_for_request(len(SCRIPT) + 1)
            unbroken.kill()
        wanted = list(server.requests)
        assert "Try this" in server.requests[1].results[0]
        assert "Try this" in server.requests[-1].text

        lines, recorded = unbroken.run.journal.read_bytes().splitlines(keepends=True), unbroken.events()
        answered = accumulate(isinstance(event, events.Replied | events.Reflected) for event in recorded)
        hinted = recorded.index(*unbroken.events(events.HintChanged))
        for kept, replies in list(enumerate(answered, 1))[hinted:]:
            cut = Engine(create_run(tmp_path / ".coprover"), unbroken.place)
            cut.run.journal.write_bytes(b"".join(lines[:kept]))
            number = server.request_count + 1
            cut.resume()
            server.wait_for_request(number)
            cut.kill()
            assert server.requests[-1].text == wanted[replies].text, f"after {recorded[kept - 1]!r}"
            assert server.requests[-1].body == wanted[replies].body, f"after {recorded[kept - 1]!r}"
