"""A run begins on the skeleton of its file, and is corrected by the whole."""

import pytest

from coprover.agent.journal import events
from tests.runs import DOUBLE, descendants, edit, engine, submit
from tests.scripted import Gate, ScriptedServer, call

pytestmark = pytest.mark.apart
MANY = "".join(f"theorem t{n} : {n} ≤ 20 := by\n  sleep 100\n  decide\n" for n in range(10))


def test_a_failing_proof_that_was_skipped_becomes_a_target_and_the_model_is_told(tmp_path):
    gate, text = Gate(), MANY.replace("3 ≤ 20 := by\n  sleep 100\n  decide", "3 ≤ 20 := by\n  exact 0") + DOUBLE
    script = [call("view_working_file").held(gate), edit("exact 0", "decide") + edit("sorry", "omega") + submit()]
    with ScriptedServer(script) as server, engine(tmp_path, text, server, apart=True) as run:
        server.wait_for_request(1)
        run.until(lambda state: state.file.settled)
        gate.release()
        state = run.finish()
    assert "No errors, 1 goal left at `sorry`. The rest is being checked" in server.requests[0].text
    assert "error at line 11" in server.requests[1].last_result
    assert [flag.text for flag in run.events(events.Flagged)] == ["A target too, since its proof fails: t3"]
    assert (state.ended.detail, len(state.start.challenge.targets)) == ("Proved `t3`, `double_ge`.", 2)


@pytest.mark.long
def test_scratch_code_skips_proofs_unless_that_shows_and_shares_the_index_of_a_search(tmp_path):
    def scratch(code, **more):
        return call("lean_repl_run_scratch_code", code=code, **more)

    def workers():
        return sum("serve" in words and words[0].endswith("/lean") for words in descendants(pid).values())

    first, second = Gate(), Gate()
    script = [
        scratch("example : 1 ≤ 20 ∧ True := ⟨by exact?, sorry⟩", after_line=30),
        (scratch("example : 2 ≤ 20 := t1", after_line=30) + scratch("#print axioms t1", after_line=30)).held(first),
        (edit("sorry", "omega") + submit()).held(second),
    ]
    with ScriptedServer(script) as server, engine(tmp_path, MANY + DOUBLE, server, apart=True) as run:
        pid, counts = run.state.steering.engine.pid, []
        for number, gate in enumerate([first, second], 2):
            server.wait_for_request(number)
            counts.append(workers())
            gate.release()
        assert (run.finish().ended.outcome, counts) == ("proved", [1, 2])
    search, mismatch, axioms = server.requests[2].results
    assert ("Try this" in search, "⊢ True" in search, "Type mismatch" in mismatch) == (True, True, True)
    assert "does not depend on any axioms" in axioms
