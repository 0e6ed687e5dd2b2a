"""Runs belong to their project, and survive its being cleaned, moved and copied."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from coprover.agent.client.remote import NoEngine
from coprover.agent.run import protocol
from coprover.agent.run.folder import RunFolder, find_run, list_runs
from coprover.agent.scheduling.folder import Batch
from tests.agent.workspace.test_lean_faults import is_alive
from tests.projects import commit, git, lake_project, write
from tests.runs import COMMAND, DOUBLE, PATIENCE_SECONDS, Engine, coprover, edit, engine, eventually, submit
from tests.scripted import Gate, ScriptedServer, call
from tests.stored import EXPECTED, stored_project, stored_run

PROVE = edit("sorry", "omega") + submit()
PROVED = DOUBLE.replace("sorry", "omega")


@pytest.fixture
def project(tmp_path):
    return write(tmp_path / "project", {"Main.lean": DOUBLE, "Sub/notes.txt": ""})


def shell(*arguments, cwd):
    done = coprover(*arguments, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def clean(project):
    """Git must not trip over what stays."""
    git(project, "clean", "-fdx")
    git(project, "add", "-A")
    assert git(project, "status", "--porcelain") == ""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_git_clean_takes_nothing_during_a_run_or_after_it(project):
    gate = Gate()
    with ScriptedServer([PROVE.held(gate)]) as server, engine(commit(project), server=server, apart=True) as run:
        server.wait_for_request(1)
        clean(project)
        gate.release()
        run.finish()
    clean(project)
    assert (project / ".coprover" / run.run.id / "proof.lean").read_text() == PROVED


@pytest.mark.parametrize("place", [[], ["--out", "results/[h1]"], ["--runs-dir", "Sub"]])
@pytest.mark.long
def test_git_clean_takes_nothing_of_a_batch_and_a_copy_has_its_own(project, place):
    gate, copy = Gate(), project.with_name("copy")
    with ScriptedServer([PROVE.held(gate)]) as server:
        command = ["batch", "Main.lean", *server.flags(), "--tools", "file", "--json", *place]
        with subprocess.Popen([COMMAND, *command], cwd=commit(project), stdout=subprocess.DEVNULL) as batch:
            server.wait_for_request(1)
            clean(project)
            gate.release()
            assert batch.wait(PATIENCE_SECONDS) == 0
        clean(project)
        shutil.copytree(project, copy, symlinks=True)
        totals = json.loads(shell(*command, cwd=copy).splitlines()[-1])
    assert Batch.load(Path(totals["batch"])).manifest.problems[0].file == copy / "Main.lean"
    [run] = list_runs(copy / ("Sub" if "Sub" in place else ".coprover"))
    assert (run.path.parent, run.load().start.file) == (Path(totals["batch"]), copy / "Main.lean")


def test_git_clean_takes_nothing_of_older_runs_once_they_have_been_seen(tmp_path):
    project = commit(stored_project(tmp_path / "main"))
    git(project, "worktree", "add", "--quiet", "../second")
    second = tmp_path / "second"
    shutil.copytree(project / ".coprover", second / ".coprover")
    outside = stored_run(second, "batch_proved").path.parent.rename(second / "h1")
    (second / ".coprover" / f"batch-{json.loads((outside / 'batch.json').read_text())['salt'][:8]}").symlink_to(
        "/home/someone/project/h1"
    )
    for folder in (second, project):
        listed = shell("runs", "--json", cwd=folder)
        clean(folder)
        assert shell("runs", "--json", cwd=folder) == listed
        assert len(json.loads(listed)) == len(EXPECTED)


@pytest.mark.parametrize("runs_dir", [".coprover", "runs"])
@pytest.mark.long
def test_a_copy_and_a_moved_project_each_apply_to_their_own_file(project, runs_dir, monkeypatch):
    with engine(project, runs_dir=project / runs_dir, apart=True) as run:
        run.finish()
    copy = shutil.copytree(project, project.with_name("copy"))
    before = contents(project)
    shell("apply", run.run.id, cwd=copy / "Sub")
    assert ((copy / "Main.lean").read_text(), contents(project)) == (PROVED, before)

    moved = project.rename(project.with_name("moved"))
    assert json.loads(shell("runs", "--json", "--runs-dir", runs_dir, cwd=moved))[0]["file"] == str(moved / "Main.lean")
    shutil.rmtree(copy)
    monkeypatch.chdir("/")
    assert find_run(project / ".coprover", run.run.id).load().start.file == moved / "Main.lean"


def test_a_copy_that_has_lost_its_file_does_not_reach_for_the_originals(project):
    with engine(project, paused=True, apart=True) as run:
        copy = shutil.copytree(project, project.with_name("copy"), symlinks=True)
    (copy / "Main.lean").unlink()
    assert RunFolder(copy / ".coprover" / run.run.id).load().start.file == copy / "Main.lean"


@pytest.mark.long
def test_a_run_that_is_kept_outside_follows_the_project_in_which_it_is_named(tmp_path):
    root = lake_project(tmp_path / "demo", {"Demo.lean": DOUBLE}, build=False)
    with engine(tmp_path, root / "Demo.lean", runs_dir=tmp_path / "runs", paused=True) as run:
        copy = shutil.copytree(root, tmp_path / "copy")
    other = lake_project(tmp_path / "other", {"Demo.lean": DOUBLE}, library="Other", build=False)
    assert [run.run.load(near=near).start.file.parent for near in (root, copy, other)] == [root, copy, root]
    moved = root.rename(tmp_path / "moved")
    assert "moved/Demo.lean" in shell("resume", run.run.id, cwd=moved)


@pytest.mark.parametrize("copy_file", [shutil.copy, os.link])
@pytest.mark.long
def test_the_copy_of_a_running_project_has_an_engine_and_a_record_of_its_own(project, copy_file):
    prompts = write(project / "prompts", {"prover.md": "Prove it."})
    with engine(project, paused=True, prompt=str(prompts), apart=True) as run:
        loan = run.send(protocol.Lend())
        copy = shutil.copytree(project, project.with_name("copy"), symlinks=True, copy_function=copy_file)
        twin, before = Engine(RunFolder(copy / ".coprover" / run.run.id)), run.run.journal.read_bytes()
        eventually(lambda: not twin.run.has_engine())
        with pytest.raises(NoEngine):
            twin.send(protocol.Continue())
        assert twin.state.steering.loans == [copy / loan.relative_to(project)]
        twin.resume()
        twin.send(protocol.HandBack())
        state = twin.finish()
        assert (state.ended.outcome, state.settings.prompt) == ("proved", str(copy / "prompts"))
        assert (run.run.journal.read_bytes(), run.run.proof.exists()) == (before, False)
        run.send(protocol.GiveHint(text="The original can still be reached."))


@pytest.mark.parametrize("lost", [".coprover", ".coprover/*/journal.jsonl", ".coprover/*/lock"])
@pytest.mark.long
def test_an_engine_writes_a_deleted_record_again(project, lost):
    gate = Gate()
    with ScriptedServer([PROVE.held(gate)]) as server, engine(project, server=server, apart=True) as run:
        server.wait_for_request(1)
        before = run.run.journal.read_bytes()
        subprocess.run(["rm", "-r", *project.glob(lost)], check=False)
        eventually(lambda: run.run.journal.exists() and run.run.has_engine() and run.run.socket.exists())
        gate.release()
        assert run.finish().accepted_text == run.run.proof.read_text()
    assert run.run.journal.read_bytes().startswith(before)


@pytest.mark.parametrize("harm", ["cut", "moved", "deleted"])
@pytest.mark.long
def test_an_engine_that_cannot_keep_its_record_in_place_stops_spending(project, harm):
    gate = Gate()
    with (
        ScriptedServer([call("view_working_file").held(gate)]) as server,
        engine(project, server=server, apart=True) as run,
    ):
        server.wait_for_request(1)
        process = psutil.Process(run.state.steering.engine.pid)
        process.send_signal(signal.SIGSTOP)
        if harm == "cut":
            os.truncate(run.run.journal, run.run.journal.read_bytes().index(b"\n") + 1)
        elif harm == "moved":
            project.rename(project.with_name("moved"))
        else:
            shutil.rmtree(project)
        process.send_signal(signal.SIGCONT)
        gate.release()
        eventually(lambda: not is_alive(process))
    assert server.request_count == 1
    state = find_run(project / ".coprover", run.run.id).load()
    assert (project.exists(), state.iteration) == ((True, 0) if harm == "cut" else (False, 1))
