import json

import pytest

from coprover.agent.journal import events
from coprover.agent.run.folder import find_run
from tests.runs import Engine, coprover, edit, engine, submit
from tests.scripted import ScriptedServer, call
from tests.scripted.steps import Gate

OTHER = """@[deprecated Nat.ne_of_lt (since := "1")]
theorem old_ne {a b : Nat} (h : a < b) : a ≠ b := by
  have idle : 1 = 1 := rfl
  omega

"""
ROUGH = """theorem goal (a b : Nat) (xs : List Nat) (h : a < b) (spare : 0 < a) :
    a ≠ b ∧ (xs ++ []).length = xs.length := by
  have one : a ≤ b := by
    omega
  have two : a ≤ b + 1 := Nat.le_succ_of_le one
  constructor
  · have three : 2 = 2 := rfl
    exact old_ne h
  · simp? [Nat.mul_comm]
"""
TIDY = """theorem goal (a b : Nat) (xs : List Nat) (h : a < b) (spare : 0 < a) :
    a ≠ b ∧ (xs ++ []).length = xs.length := by
  constructor
  · exact Nat.ne_of_lt h
  · simp only [List.append_nil]
"""


def test_the_persons_proof_is_tidied_with_no_model(tmp_path):
    (file := tmp_path / "Main.lean").write_text(OTHER + ROUGH)
    done = coprover("polish", "Main.lean:goal", "--json", cwd=tmp_path)
    last = json.loads(done.stdout.splitlines()[-1])
    assert (done.returncode, last["outcome"]) == (0, "proved"), done.stderr
    assert "lines 8 → 4, heartbeats " in last["detail"]
    assert last["detail"].endswith("Hypotheses that are not used: `spare` in `goal`.")
    assert "whole or not at all" in coprover("apply", "last", "--partial", cwd=tmp_path).stderr
    assert coprover("apply", "last", cwd=tmp_path).returncode == 0
    assert file.read_text() == OTHER + TIDY


@pytest.mark.long
def test_a_models_best_version_survives_worse_ones_and_a_kill(tmp_path):
    script = [
        edit("sorry", "have unused : 1 = 1 := rfl\n  exact Nat.le_add_right n n") + submit(),
        call("edit_working_file", at="double_ge", new_string="by omega"),
        call("edit_working_file", at="double_ge", new_string="by skip; omega"),
        edit("n ≤ n + n", "n ≤ n"),
        submit().held(Gate()),
    ]
    with ScriptedServer(script) as server, engine(tmp_path, server=server, apart=True, assist="all") as run:
        run.finish()
        assert coprover("polish", "last", "--detach", cwd=tmp_path).returncode == 0
        polishing = Engine(find_run(tmp_path / ".coprover", "last"))
        server.wait_for_request(5)
        polishing.kill()
    assert "unused" not in polishing.events(events.IterationStarted)[0].progress
    assert "An earlier one is kept" in polishing.events(events.ToolFinished)[1].result.text
    assert coprover("apply", "last", cwd=tmp_path).returncode == 0
    assert (tmp_path / "Main.lean").read_text() == "theorem double_ge (n : Nat) : n ≤ n + n := by omega\n"


@pytest.mark.long
@pytest.mark.parametrize(
    ("words", "why"),
    [(["Main.lean:a"], "still has a `sorry`"), (["Main.lean:z"], "No theorem"), (["Main.lean", "Shorter"], "--model")],
)
def test_what_cannot_be_polished_is_refused(tmp_path, words, why):
    (tmp_path / "Main.lean").write_text("theorem a : True := sorry\n")
    done = coprover("polish", *words, cwd=tmp_path)
    assert (done.returncode, why in done.stderr) == (2, True), done.stderr
