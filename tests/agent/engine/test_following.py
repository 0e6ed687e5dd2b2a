"""A run follows what the person saves in their own editor."""

import hashlib
import json
import time

import pytest

from coprover.agent.client import fork
from coprover.agent.journal import events
from coprover.agent.run import protocol
from tests.projects import CHALLENGE, DEMO, commit, git, lake, lake_project
from tests.runs import Engine, coprover, descendants, edit, engine, eventually
from tests.scripted import ScriptedServer, call
from tests.scripted.steps import Gate

TEXT = "def limit := 3\n\ntheorem goal (n : Nat) : n < n + limit := by\n  sorry\n"
LEMMA = "theorem mine : 0 < limit := by decide\n\n"


def flags(run, words):
    return eventually(lambda: [flag for flag in run.events(events.Flagged) if words in flag.text], words)


def paused_by(run, reason):
    return run.until(lambda state: state.paused and state.paused.reason == reason).paused.detail


def test_saves_are_merged_and_a_bad_one_destroys_nothing(tmp_path):
    file, gate = tmp_path / "Main.lean", Gate()
    script = [
        call("edit_working_file", at="goal", new_string="theorem step : 0 = 0 := rfl"),
        call("view_working_file").held(gate),
        edit("sorry", "have := mine; omega"),
    ]
    with ScriptedServer(script) as server, engine(tmp_path, TEXT, server, apart=True, assist="all") as run:
        commit(tmp_path)
        run.until(lambda state: state.file.version == 1)
        saved = "-- Mine.\n" + TEXT.replace("theorem goal", f"{LEMMA}theorem goal")
        file.write_bytes(saved.replace("\n", "\r\n").encode())
        working = run.until(lambda state: state.start.file_text == saved).file.text
        assert working == saved.replace("theorem goal", "theorem step : 0 = 0 := rfl\n\ntheorem goal")

        file.write_text(saved.replace("limit := 3", "limit := (3"))
        flags(run, "keeps its last good base")
        file.write_text(saved.replace("limit := 3", "limit := 4"))
        assert "restate" in paused_by(run, "statement")
        file.write_text(saved.partition("theorem goal")[0])
        assert "You have deleted `goal`" in paused_by(run, "source")
        file.write_text(saved)
        assert run.until(lambda state: not state.paused).file.text == working

        gate.release()
        assert run.finish().ended.outcome == "proved"
    assert "+theorem mine" in server.requests[2].text
    assert coprover("apply", "last", cwd=tmp_path).returncode == 0
    assert file.read_text() == saved.replace("sorry", "have := mine; omega")


@pytest.mark.long
def test_another_branch_is_not_followed_and_the_persons_proof_ends_the_run(tmp_path):
    (file := tmp_path / "Main.lean").write_text("-- Nothing yet.\n")
    git(commit(tmp_path), "branch", "old")
    file.write_text(TEXT)
    git(tmp_path, "commit", "--all", "-m", "State it")
    with engine(tmp_path, file, paused=True) as run:
        run.until(lambda state: state.file.settled)
        file.write_text(saved := f"{TEXT}-- Below.\n")
        run.until(lambda state: state.file.text == saved)
        git(tmp_path, "commit", "--all", "-m", "Remark")
        git(tmp_path, "switch", "old")
        flags(run, "The git branch has changed")
        git(tmp_path, "switch", "-")
        assert (run.state.file.text, run.state.paused.reason) == (saved, "person")
        file.write_text(saved.replace("sorry", "simp [limit]"))
        ended = run.finish().ended
    assert (ended.outcome, ended.detail) == ("stopped", "You have proved `goal` in Main.lean.")


@pytest.mark.long
def test_a_changed_statement_is_restated_from_the_saved_file(tmp_path):
    script = [edit("sorry", "skip\n  sorry"), call("view_working_file").held(Gate()), edit("sorry", "simp [limit]")]
    with ScriptedServer(script) as server, engine(tmp_path, TEXT, server, apart=True, assist="all") as run:
        server.wait_for_request(2)
        (tmp_path / "Main.lean").write_text(saved := TEXT.replace("n < n", "n ≤ n"))
        paused_by(run, "statement")
        state = Engine(fork.restate(run.run)).finish()
    assert state.accepted_text == saved.replace("sorry", "skip\n  simp [limit]")


@pytest.mark.long
def test_an_import_is_rebuilt_and_the_run_goes_on(tmp_path):
    root, gate = lake_project(tmp_path), Gate()
    basic = root / "Demo/Basic.lean"
    script = [call("read_project_file", path="Demo.Basic").held(gate), edit("sorry", "exact double_eq n")]
    (root / "AGENTS.md").write_text("Prefer short names.")
    with (
        ScriptedServer(script) as server,
        engine(tmp_path, root / "Demo/Challenge.lean", server, assist="all", tools="read_project_file") as run,
    ):
        server.wait_for_request(1)
        first = basic.read_text()
        basic.write_text(f"{first}\ntheorem double_eq (n : Nat) : double n =")
        flags(run, "goes on with its last good build")
        basic.write_text(text := f"{first}\ntheorem double_eq (n : Nat) : double n = 2 * n := by grind [double]\n")
        eventually(lambda: run.events(events.Rebased))
        gate.release()
        assert run.finish().accepted_text == CHALLENGE.replace("sorry", "exact double_eq n")
    assert "Prefer short names." in run.state.dialogue.preamble.challenge
    assert "3\ttheorem double_eq" in server.requests[1].results[0]
    assert "The person changed the imported module `Demo.Basic`" in run.events(events.Said)[0].message.text
    certificate = json.loads(run.run.certificate.read_text())
    assert certificate["imports"] == {"Demo.Basic": hashlib.sha256(text.encode()).hexdigest()}


@pytest.mark.long
def test_a_changed_definition_in_an_import_pauses_the_run(tmp_path):
    root = lake_project(tmp_path)
    with (
        ScriptedServer([call("view_working_file").held(Gate())]) as server,
        engine(tmp_path, root / "Demo/Challenge.lean", server) as run,
    ):
        server.wait_for_request(1)
        (root / "Demo/Basic.lean").write_text("def double (n : Nat) : Nat := n + n + 1\n")
        assert "An imported definition under `goal` has changed" in paused_by(run, "statement")
        file = root / "Demo/Challenge.lean"
        file.write_text(saved := f"{CHALLENGE}-- Taken in, while the pause stands.\n")
        assert run.until(lambda state: state.file.text == saved).paused
        assert not run.events(events.Continued)
        (root / "Demo/Basic.lean").write_text(DEMO["Demo/Basic.lean"])
        run.until(lambda state: not state.paused)


@pytest.mark.long
def test_a_save_during_a_rebuild_is_not_taken_for_built(tmp_path):
    root = lake_project(tmp_path)
    with (
        ScriptedServer([call("view_working_file").held(Gate())]) as server,
        engine(tmp_path, root / "Demo/Challenge.lean", server) as run,
    ):
        server.wait_for_request(1)
        (basic := root / "Demo/Basic.lean").write_text(basic.read_text() + "#eval IO.sleep 3000\n")
        flags(run, "Rebuilding")
        pid = run.state.steering.engine.pid
        eventually(lambda: any(words[1:2] == [str(basic)] for words in descendants(pid).values()))
        time.sleep(1)
        basic.write_text("def double (n : Nat) : Nat := n + n + 1\n")
        assert "An imported definition" in paused_by(run, "statement")


@pytest.mark.long
def test_the_lemma_that_the_person_leans_on_becomes_the_target(tmp_path):
    with engine(tmp_path, TEXT, apart=True, paused=True) as run:
        split = TEXT.replace("theorem goal", "theorem help (n : Nat) : n < n + 3 := sorry\n\ntheorem goal")
        (tmp_path / "Main.lean").write_text(split.replace("by\n  sorry", "help n"))
        run.until(lambda state: state.start.challenge.targets[0].name == "help")
        run.send(protocol.Continue())
        assert run.finish().ended.detail == "Proved `help`."


@pytest.mark.long
def test_open_theorems_are_assumed_with_one_change_and_only_the_used_are_listed(tmp_path):
    basic = "opaque f : Nat → Nat\ntheorem up (n : Nat) : f n = 1 := sorry\ntheorem spare : f 0 = 1 := sorry\n"
    text = "import Demo.Basic\ntheorem here : f 3 = 1 := sorry\ntheorem idle : f 4 = 1 := sorry\n"
    files = {"Demo.lean": "import Demo.Basic", "Demo/Basic.lean": basic}
    root = lake_project(tmp_path, files | {"Demo/Goal.lean": f"{text}theorem goal : f 2 = f 3 := by\n  sorry\n"})
    script = [
        edit("by\n  sorry", "by\n  rw [up, here]"),
        call("submit_working_file", reasoning="").held(gate := Gate()),
    ]
    with (
        ScriptedServer(script) as server,
        engine(tmp_path, root / "Demo/Goal.lean", server, select=("goal",), assist="all") as run,
    ):
        assert flags(run, "leans on")[0].offer == "assume open"
        server.wait_for_request(2)
        run.send(protocol.ChangeSettings(changes={"assume": ["open"]}))
        gate.release()
        state = run.finish()
    assert (state.ended.outcome, state.cycle.judged.verdict.assumed) == ("conditional", ("here", "up"))
    assert coprover("apply", "last", cwd=root).returncode == 0
    lake(root, "build", "Demo.Goal")


@pytest.mark.long
def test_resume_can_assume_more_and_refuses_an_unknown_name(tmp_path):
    text = "opaque f : Nat → Nat\ntheorem fact (n : Nat) : f n = 1 := sorry\ntheorem a : f 2 = 1 := sorry\n"
    with engine(tmp_path, text, select=("a",), apart=True) as run:
        assert run.finish().ended.outcome == "unsolved"
        assert coprover("resume", "last", "--assume", "nope", cwd=tmp_path).returncode == 2
        run.resume(assume=["open"])
        assert run.finish().cycle.judged.verdict.assumed == ("fact",)
