"""A run outlives whatever Lean does."""

import signal
from contextlib import suppress

import psutil
import pytest

from coprover.agent.journal import events
from coprover.agent.run import protocol
from tests.projects import CHALLENGE, lake, lake_project
from tests.runs import DOUBLE, descendants, edit, engine, eventually, submit
from tests.scripted import Gate, ScriptedServer, call

VIEW = call("view_working_file")
PROVE = edit("sorry", "omega") + submit()
TWO = f"{DOUBLE}\ntheorem later : 3 ≤ 3 + 3 := double_ge 3\n"


def lean_processes(run):
    return [child for child, words in descendants(run.state.steering.engine.pid).items() if words[0].endswith("/lean")]


def kill_lean(run):
    for process in lean_processes(run):
        with suppress(psutil.NoSuchProcess):
            process.kill()


@pytest.mark.long
def test_an_edit_that_times_out_crashes_or_fills_memory_is_undone(tmp_path):
    harms = {
        "timed out after 6 s. Still running: line 1, `#eval IO.sleep 600000`": "#eval IO.sleep 600000",
        "crashed": "#eval (IO.Process.exit 0 : IO Unit)",
        "memory limit": "def hog (n : Nat) : IO Unit := Runtime.forget (Array.replicate n 1) *> IO.sleep 600000\n"
        "#eval hog 150000000",
    }
    gate = Gate()
    slow, crash, hog = (edit("theorem", f"{harm}\ntheorem") for harm in harms.values())
    with (
        ScriptedServer([slow, crash.held(gate), hog, PROVE]) as server,
        engine(tmp_path, server=server, memory_limit_mb=700, paused=True) as run,
    ):
        run.send(protocol.ChangeSettings(changes={"check_timeout": 6}))
        run.send(protocol.Continue())
        server.wait_for_request(2)
        run.send(protocol.ChangeSettings(changes={"check_timeout": 120}))
        gate.release()
        assert run.finish().accepted_text == DOUBLE.replace("sorry", "omega")
    for cause, result in zip(harms, server.requests[-1].results, strict=True):
        assert cause in result
        assert "Your edit was undone" in result
        assert "⊢ n ≤ n + n" in result


@pytest.mark.long
def test_a_persons_edit_is_never_undone_for_them(tmp_path):
    slow = f"#eval IO.sleep 600000\n{DOUBLE}"
    script = [edit("#eval IO.sleep 600000\n", ""), PROVE]
    with ScriptedServer(script) as server, engine(tmp_path, server=server, paused=True) as run:
        run.send(protocol.ChangeSettings(changes={"check_timeout": 5}))
        run.send(protocol.Save(base=DOUBLE, text=slow))
        run.send(protocol.Continue())
        ended = run.finish().ended
    assert "timed out" in server.requests[0].text
    assert (ended.outcome, run.state.file.authorship.own) == ("error", slow)
    assert "the person's own edits" in ended.detail


def test_an_error_that_only_the_person_can_mend_parks_the_run(tmp_path):
    with ScriptedServer([edit("Nta", "Nat"), PROVE]) as server, engine(tmp_path, server=server, paused=True) as run:
        run.send(protocol.Save(base=DOUBLE, text=f"#check Nta.succ\n{DOUBLE}"))
        run.send(protocol.Continue())
        assert "Only they can mend" in run.finish().ended.detail
    assert "will not be kept" in server.requests[1].last_result
    assert [edited.author for edited in run.events(events.Edited)] == ["person", "agent", "agent"]


def test_a_good_import_stays_and_a_bad_one_is_undone(tmp_path):
    script = [edit("theorem", "import Std.Data.HashMap\ntheorem"), edit("import", "import Nope\nimport"), PROVE]
    with ScriptedServer(script) as server, engine(tmp_path, server=server) as run:
        assert run.finish().file.text == "import Std.Data.HashMap\n" + DOUBLE.replace("sorry", "omega")
    good, bad = server.requests[-1].results
    assert "1 goal left" in good
    assert "undone" in bad
    assert "Nope" in bad


def test_a_difference_further_down_reaches_the_model_with_its_next_result(tmp_path):
    text = "def f := 1\ntheorem a : f = 1 := by sorry\ntheorem b : f + 0 = 1 := by dsimp only [a, Nat.add_zero]\n"
    gate = Gate()
    script = [edit("by sorry", "rfl"), VIEW.held(gate), submit()]
    with ScriptedServer(script) as server, engine(tmp_path, text, server=server, select=("a",)) as run:
        early = server.wait_for_request(2).last_result
        run.until(lambda state: state.file.settled)
        gate.release()
        run.finish()
    assert "1 error" in early
    assert "Lines 3 on are being rechecked" in early
    assert "found a difference. No errors" in server.requests[2].last_result


@pytest.mark.long
def test_lean_can_be_killed_between_calls_and_during_one(tmp_path):
    gate = Gate()
    script = [call("lean_goal", line=2, column=3).held(gate), edit("sorry", "sleep 1500; omega"), submit()]
    with ScriptedServer(script) as server, engine(tmp_path, TWO, server=server, apart=True) as run:
        server.wait_for_request(1)
        kill_lean(run)
        gate.release()
        run.until(lambda state: state.file.version == 1)
        kill_lean(run)
        assert run.finish().ended.outcome == "proved"
    assert "⊢ n ≤ n + n" in server.requests[1].last_result
    assert "No errors" in server.requests[2].last_result


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.long
def test_no_process_outlives_the_engine(tmp_path, number):
    with ScriptedServer([edit("sorry", "sleep 600000")]) as server, engine(tmp_path, server=server, apart=True) as run:
        run.until(lambda state: state.file.version == 1)
        children = psutil.Process(run.state.steering.engine.pid).children(recursive=True)
        assert lean_processes(run)
        run.kill(number)
        eventually(lambda: not any(map(is_alive, children)), "the end of every child")


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.long
def test_no_verdict_is_given_on_imports_that_changed_during_the_run(tmp_path):
    root, gate = lake_project(tmp_path / "demo"), Gate()
    script = [(edit("sorry", "unfold double; omega") + submit()).held(gate)]
    with (
        ScriptedServer(script) as server,
        engine(tmp_path, root / "Demo/Challenge.lean", server=server, follow=False) as run,
    ):
        server.wait_for_request(1)
        (root / "Demo/Basic.lean").write_text("def double (n : Nat) : Nat := n + n + 1\n")
        lake(root, "build")
        gate.release()
        ended = run.finish().ended
    assert (ended.outcome, run.events(events.Judged)) == ("error", [])
    assert "Demo.Basic changed during the run" in ended.detail
    assert (root / "Demo/Challenge.lean").read_text() == CHALLENGE
