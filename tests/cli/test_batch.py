"""Batches and races, through the installed command, with real Lean."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from coprover.agent.journal import events
from coprover.agent.run import protocol
from coprover.agent.run.folder import list_runs
from coprover.agent.scheduling.folder import Batch
from tests.projects import write
from tests.runs import COMMAND, DOUBLE, PATIENCE_SECONDS, Engine, coprover, descendants, edit, eventually, submit
from tests.scripted import Gate, ScriptedServer, call

PROVE = edit("sorry", "omega") + submit()
VIEW = call("view_working_file")
A_DOLLAR = {"output": 1_000_000}
OTHER = DOUBLE.replace("double_ge", "other")


def flags(server, *more):
    return [*server.flags(), "--tools", "file", "--price", "0,1", "--json", *more]


def totals(done):
    assert done.stdout, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def engines(folder):
    return [Engine(slot.run) for slot in Batch.load(folder / "b").slots()]


@contextmanager
def running(folder, *arguments):
    command = [COMMAND, "batch", "--out", "b", *arguments]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as batch:
        try:
            yield batch
        finally:
            batch.kill()
            for engine in engines(folder):
                engine.kill(signal.SIGTERM)


@pytest.mark.long
def test_a_dry_run_needs_no_lean_and_no_key_and_writes_nothing(tmp_path):
    write(tmp_path, {"set/A.lean": DOUBLE, "set/B.lean": OTHER})
    no_lean = {"PATH": "", "XDG_CACHE_HOME": str(tmp_path / "none")}
    command = ["batch", "set", "--dry-run", "--attempts", "3", "--model", "anthropic:claude-opus-4-5"]

    def rehearse(*more):
        return coprover(*command, *more, cwd=tmp_path, environment=no_lean)

    assert rehearse().stdout.startswith("A\nB\n6 attempts at 2 problems")
    planned = totals(rehearse("--json"))
    assert (planned["most_usd"], planned["most_to_finish_usd"]) == (100, 120)
    assert "at most $12.00" in rehearse("--budget", "2").stdout
    assert "at most $0.00" in rehearse("--model", "tactics").stdout
    assert rehearse("--total-budget", "nan").returncode == 2
    assert [path.name for path in tmp_path.iterdir()] == ["set"]


@pytest.mark.long
def test_a_bad_problem_stops_no_other_and_the_same_command_resumes(tmp_path):
    write(
        tmp_path, {"set/A.lean": "theorem a : Nope := sorry\n", "set/B.lean": f"-- https://example.invalid\n{DOUBLE}"}
    )
    done = coprover("batch", "set", "--json", cwd=tmp_path)
    assert (done.returncode, totals(done)["states"]) == (1, {"refused": 1, "proved": 1})
    [run] = json.loads(coprover("runs", "--json", cwd=tmp_path).stdout)
    assert coprover("apply", run["run"], cwd=tmp_path).returncode == 0
    applied = (tmp_path / "set/B.lean").read_text(encoding="utf-8")
    assert ("sorry" in applied, "example.invalid" in applied) == (False, True)

    write(tmp_path, {"set/A.lean": OTHER})
    done = coprover("batch", "set", "--json", cwd=tmp_path)
    assert (done.returncode, totals(done)["states"]) == (0, {"proved": 2})
    assert run in json.loads(coprover("runs", "--json", cwd=tmp_path).stdout)


@pytest.mark.long
def test_a_killed_batch_goes_on_with_the_same_samples(tmp_path):
    write(tmp_path, {"A.lean": DOUBLE, "B.lean": OTHER})
    gate = Gate()

    def script(request):
        return PROVE.held(gate) if request.results else VIEW.using(**A_DOLLAR)

    with ScriptedServer(script) as server:
        with running(tmp_path, ".", *flags(server, "--jobs", "2")) as first:
            server.wait_for_request(4)
            first.kill()
            first.wait()
            killed, orphan = engines(tmp_path)
            killed.kill()
            with running(tmp_path, ".", *flags(server, "--jobs", "2")) as second:
                assert len(server.wait_for_request(5).results) == 1
                gate.release()
                assert second.wait(PATIENCE_SECONDS) == 0
        assert server.request_count == 5
    assert [len(engine.events(events.EngineStarted)) for engine in (killed, orphan)] == [2, 1]


@pytest.mark.long
def test_a_batch_outlives_the_process_that_forks_its_engines(tmp_path):
    write(tmp_path, {"A.lean": DOUBLE, "B.lean": OTHER})
    gate = Gate()
    with (
        ScriptedServer([PROVE.held(gate), PROVE]) as server,
        running(tmp_path, ".", *flags(server, "--jobs", "1")) as batch,
    ):
        server.wait_for_request(1)
        (nursery,) = psutil.Process(batch.pid).children()
        assert [child.pid for child in nursery.children()] == [engines(tmp_path)[0].state.steering.engine.pid]
        nursery.kill()
        gate.release()
        assert batch.wait(PATIENCE_SECONDS) == 0


@pytest.mark.long
def test_the_batchs_budget_holds_and_raising_it_goes_on(tmp_path):
    write(tmp_path, {"A.lean": DOUBLE, "B.lean": OTHER})
    with ScriptedServer(lambda _: VIEW.using(**A_DOLLAR)) as server:
        done = coprover(
            "batch", ".", "--out", "b", *flags(server, "--budget", 3, "--total-budget", 4, "--jobs", 2), cwd=tmp_path
        )
        assert (totals(done)["cost_usd"], totals(done)["states"], server.request_count) == (4, {"waiting": 2}, 4)
        assert "Raise --total-budget" in done.stderr
        assert totals(coprover("batch", "b", "--json", cwd=tmp_path))["cost_usd"] == 4
        done = coprover("batch", "b", "--total-budget", 50, "--json", cwd=tmp_path)
    assert (done.returncode, totals(done)["cost_usd"], totals(done)["states"]) == (1, 6, {"unsolved": 2})


@pytest.mark.slow
def test_the_first_proof_of_a_race_cancels_the_others_and_no_cancel_finishes_them(tmp_path):
    write(tmp_path, {"A.lean": DOUBLE})
    steps = [PROVE.held(Gate()), PROVE.using(**A_DOLLAR), PROVE]
    with ScriptedServer(steps) as server:
        done = coprover("prove", "A.lean", "--attempts", 2, *flags(server), cwd=tmp_path)
        result = totals(done)
        assert (done.returncode, result["outcome"]) == (0, "proved")
        assert "omega" in (tmp_path / result["proof"]).read_text(encoding="utf-8")
        assert result["cost_usd"] >= 1
        runs = json.loads(coprover("runs", "--json", cwd=tmp_path).stdout)
        assert sorted(run["outcome"] for run in runs) == ["proved", "stopped"]
        done = coprover("batch", result["batch"], "--no-cancel", "--json", cwd=tmp_path)
    assert totals(done)["states"] == {"proved": 2}


@pytest.mark.long
def test_the_same_command_resumes_a_batch_from_before_a_tool_was_added(tmp_path):
    write(tmp_path, {"A.lean": DOUBLE})
    manifest = Path(totals(coprover("batch", ".", "--json", cwd=tmp_path))["batch"], "batch.json")
    stored = json.loads(manifest.read_text())
    stored["settings"]["tools"].pop()
    manifest.write_text(json.dumps(stored))
    assert totals(coprover("batch", ".", "--json", cwd=tmp_path))["states"] == {"proved": 1}


@pytest.mark.long
def test_a_proof_makes_the_later_attempts_needless(tmp_path):
    write(tmp_path, {"A.lean": DOUBLE})
    with ScriptedServer([PROVE]) as server:
        done = coprover("batch", ".", *flags(server, "--attempts", 3, "--jobs", 1), cwd=tmp_path)
    assert totals(done)["states"] == {"proved": 1, "cancelled": 2}


@pytest.mark.long
def test_a_challenge_that_lean_fails_on_three_times_is_unsolved(tmp_path):
    write(tmp_path, {"A.lean": f"#eval (IO.Process.exit 9 : IO Unit)\n{DOUBLE}", "B.lean": OTHER})
    done = coprover("batch", ".", cwd=tmp_path)
    assert done.returncode == 1
    assert "It failed to start 3 times" in done.stdout
    assert "1 unsolved" in done.stdout
    assert "Solved 1 of 2" in done.stdout


@pytest.mark.parametrize("executor", ["local", "submitit-local"])
@pytest.mark.long
def test_ctrl_c_stops_every_engine(tmp_path, executor):
    write(tmp_path, {"A.lean": DOUBLE, "B.lean": OTHER})
    with (
        ScriptedServer([VIEW.held(Gate())]) as server,
        running(tmp_path, ".", *flags(server, "--jobs", "1", "--executor", executor)) as batch,
    ):
        server.wait_for_request(1)
        batch.send_signal(signal.SIGINT)
        assert batch.wait(PATIENCE_SECONDS) == 1
        engines(tmp_path)[0].finish()
        assert json.loads(batch.stdout.readlines()[-1])["unfinished"] == 2
        assert engines(tmp_path)[0].state.ended.outcome == "stopped"


@pytest.mark.long
def test_a_preempted_job_is_requeued_and_its_attempt_goes_on(tmp_path):
    write(tmp_path, {"A.lean": DOUBLE})
    with (
        ScriptedServer([VIEW, VIEW.held(Gate()), PROVE]) as server,
        running(tmp_path, ".", *flags(server, "--executor", "submitit-local")) as batch,
    ):
        server.wait_for_request(2)
        [job] = [process for process, words in descendants(batch.pid).items() if "submitit.core._submit" in words]
        os.kill(job.pid, signal.SIGUSR2)
        assert batch.wait(PATIENCE_SECONDS) == 0
    [engine] = engines(tmp_path)
    assert [ended.outcome for ended in engine.events(events.Ended)] == ["stopped", "proved"]
    assert len(server.requests[2].results) == 1
    eventually(lambda: not job.is_running())


@pytest.mark.parametrize("command", [["batch", "."], ["prove", "A.lean"]])
@pytest.mark.long
def test_paused_attempts_wait_until_they_are_continued(tmp_path, command):
    write(tmp_path, {"A.lean": DOUBLE})
    with ScriptedServer([PROVE]) as server:
        words = [COMMAND, *command, *flags(server, "--attempts", "2", "--paused")]
        with subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.DEVNULL) as batch:
            try:
                first = Engine(eventually(lambda: list_runs(tmp_path / ".coprover"))[0])
                pid = first.until(lambda state: state.paused).steering.engine.pid
                os.kill(pid, signal.SIGKILL)
                eventually(
                    lambda: first.state.steering.engine.pid != pid and first.state.paused and first.run.socket.exists()
                )
                assert server.request_count == 0
                first.send(protocol.Continue())
                assert batch.wait(PATIENCE_SECONDS) == 0
            finally:
                batch.terminate()
