"""Steering, forking, exporting and applying runs from the shell."""

import json
import shlex
import shutil
import subprocess
import sys

import psutil
import pytest

from coprover.agent.run.folder import find_run
from tests.runs import COMMAND, DOUBLE, PATIENCE_SECONDS, Engine, coprover, edit, engine, eventually, submit
from tests.scripted import Gate, ScriptedServer, call, say

VIEW = call("view_working_file")
PROVE = edit("sorry", "omega") + submit()


@pytest.fixture
def shell(tmp_path):
    def run(*arguments, status=0, **more):
        done = coprover(*arguments, cwd=tmp_path, **more)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout if status == 0 else done.stdout + done.stderr

    return run


def editor(old, new):
    code = f"import sys, pathlib; p = pathlib.Path(sys.argv[1]); p.write_text(p.read_text().replace({old!r}, {new!r}))"
    return {"VISUAL": shlex.join([sys.executable, "-c", code])}


@pytest.mark.long
def test_a_detached_run_is_steered_stopped_and_resumed(tmp_path, shell):
    (tmp_path / "Main.lean").write_text(DOUBLE)
    with ScriptedServer([VIEW.held(Gate()), say("Notes."), VIEW.held(Gate()), PROVE]) as server:
        name = shell("prove", "Main.lean", *server.flags(), "--tools", "file", "--detach").strip()
        run = Engine(find_run(tmp_path / ".coprover", name))
        try:
            server.wait_for_request(1)
            shell("pause", name[:4], "--now")
            assert [(row["run"], row["status"], row["outcome"]) for row in json.loads(shell("runs", "--json"))] == [
                (name, "paused", None)
            ]
            shell("hint", "last", "-", input="$(touch owned) `omega`\n")
            assert "pending" in shell("hint", "last")
            shell("edit", "last", environment=editor("theorem", "-- mine\ntheorem"))
            shell("submit", "last")
            run.until(lambda state: state.cycle.judged)
            shell("continue", "last")
            assert "$(touch owned) `omega`" in server.wait_for_request(3).text
            assert "has stopped" in shell("stop", "last")
            assert "coprover resume" in shell("pause", "last", status=2)
            assert shell("export", "last") == f"-- mine\n{DOUBLE}"
            shell("resume", name, "--paused", "--detach")
            shell("hint", name, "--withdraw", 1)
            shell("stop", name)
            assert json.loads(shell("resume", name, "--json").splitlines()[-1])["outcome"] == "proved"
        finally:
            run.kill()
    assert "proved" in shell("resume", name)
    assert "no run `zz`" in shell("attach", "zz", status=2)


@pytest.mark.long
def test_a_fork_goes_back_to_any_turn_and_can_change_its_prompt(tmp_path, shell):
    script = [edit("sorry", "skip\n  sorry"), say("```\n<b>\x1b\n```") + edit("skip", "rfl"), PROVE, PROVE]
    with ScriptedServer(script) as server, engine(tmp_path, server=server, turns=2, iterations=1, price="1,1") as run:
        parent, before = run.finish(), run.run.journal.read_bytes()
        fork = json.loads(shell("fork", run.run.id, "--at", "1:2", "--json").splitlines()[-1])
        shell("fork", run.run.id, "--at", "1", "--prompt", "brief", "--model", "compatible:other", "--price", "1,1")
    assert server.requests[2].body == server.requests[1].body
    assert 0 < fork["cost_usd"] < parent.cost_usd
    assert shell("export", fork["run"]) == DOUBLE.replace("sorry", "skip\n  omega")
    assert (server.requests[3].model, server.requests[3].system[:12]) == ("other", "Replace each")
    assert run.run.journal.read_bytes() == before
    assert "no turn 9" in shell("fork", run.run.id, "--at", "1:9", status=2)
    assert "````text\n```\n<b>␛\n```\n````" in shell("export", run.run.id, "--transcript")
    assert "Submitted (turn limit)." in shell("replay", run.run.id)
    assert "no accepted proof" in shell("apply", run.run.id, status=1)


@pytest.mark.long
def test_apply_merges_with_later_changes_and_otherwise_changes_nothing(tmp_path, shell):
    text = "def two := 2\n\ntheorem a : two = 2 := by\n  sorry\n"
    with engine(tmp_path, text) as run:
        proof = run.finish().accepted_text
    file = tmp_path / "Main.lean"
    for changed, cause in [
        (text.replace("sorry", "skip"), "lines that the proof"),
        (text.replace(":= 2", ":= 3"), "not accepted"),
    ]:
        file.write_text(changed)
        assert cause in shell("apply", "last", status=1)
        assert file.read_text() == changed
    file.write_text(f"theorem new : 1 = 2 := sorry\n{text}")
    assert "merged with your changes" in shell("apply", "last")
    assert file.read_text() == f"theorem new : 1 = 2 := sorry\n{proof}"
    assert "already has the proof" in shell("apply", "last")


@pytest.mark.slow
def test_a_repaired_statement_is_proved_in_a_restated_run(tmp_path, shell):
    with engine(tmp_path, DOUBLE.replace("≤", "<"), attended=True) as run:
        run.until(lambda state: state.paused)
        shell("pause", "last")
        assert "coprover restate" in shell("edit", "last", environment=editor("<", "≤"))
        shell("restate", "last", "--headless")
        assert run.finish().ended.outcome == "stopped"
    certificate = json.loads(find_run(tmp_path / ".coprover", "last").certificate.read_text())
    assert (certificate["restated_from"], certificate["helped_by_a_person"]) == (run.run.id, True)
    shell("apply", "last")
    assert (tmp_path / "Main.lean").read_text() == DOUBLE.replace("sorry", "omega")


@pytest.mark.long
def test_stop_reaches_a_resume_that_is_starting_and_an_engine_without_its_socket(tmp_path, shell):
    with (
        ScriptedServer(lambda _: VIEW.held(Gate())) as server,
        engine(tmp_path, server=server, paused=True, apart=True) as run,
    ):
        socket = run.run.socket.readlink()
        socket.unlink()
        run.run.socket.unlink()
        assert "has stopped" in shell("stop", "last")

        def has_nursery():
            return psutil.Process(resuming.pid).children()

        for moment in (has_nursery, run.run.has_engine):
            with subprocess.Popen([COMMAND, "resume", "last"], cwd=tmp_path, stdout=subprocess.DEVNULL) as resuming:
                eventually(moment)
                shell("stop", "last")
                assert resuming.wait(PATIENCE_SECONDS) == 1
            assert run.finish().ended.outcome == "stopped"

        run.resume(paused=True)
        shutil.rmtree(run.run.socket.readlink().parent)
        eventually(run.run.socket.exists)
        shell("hint", "last", "The socket is back.")
