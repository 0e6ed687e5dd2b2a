"""`coprover apply`, and what else lets a model's text out of a run."""

import os
import subprocess

import pytest

from coprover.agent.client.fork import restate
from coprover.agent.run import protocol
from coprover.lean.errors import BadInput
from tests.projects import lake, lake_project, write
from tests.runs import COMMAND, DOUBLE, Engine, coprover, edit, engine, submit
from tests.scripted import ScriptedServer

HELPER = "theorem helper (n : Nat) : n ≤ n + n := by omega\n\n"
WITH_HELPER = [
    edit("theorem double_ge", f"instance : Inhabited Nat := ⟨7⟩\n\n@[simp] {HELPER}theorem double_ge"),
    edit("sorry", "have : (default : Nat) = 7 := rfl\n  exact helper n"),
    submit(),
]
MACRO = 'macro "easy" : tactic => `(tactic| omega)'


def finished(folder, text, script, **settings):
    with ScriptedServer(script) as server, engine(folder, text, server, iterations=1, **settings) as run:
        return run.finish(), server


def apply(folder, *flags):
    return coprover("apply", "last", *flags, cwd=folder)


@pytest.mark.long
def test_the_model_is_told_at_the_edit_that_its_change_will_not_be_kept(tmp_path):
    text = "def limit := 100\n\nopen Nat\n\n#guard 1 < limit\n\n"
    text += "def fee (rate := 2) : Nat := rate\n\n@[simp] theorem same : limit = limit := rfl\n\n"
    text += f"def page : {{n // 0 < n}} := ⟨Nat.succ 1, by sorry⟩\n\n{DOUBLE}"
    edits = [
        ("100", "100 + 1", "`limit`"),
        ("#guard 1 < limit\n", "", "`#guard 1 < limit`"),
        ("open Nat", "open Nat List", "`open Nat`"),
        ("def fee", "def free (_ := 2) : Nat := 0\n\n@[implemented_by free] def fee", "`fee`"),
        ("rate := 2", "rate := 0", "`fee`"),
        ("@[simp] theorem same", "theorem same", "`same`"),
        ("by sorry⟩", "by omega⟩", None),
        ("⟨Nat.succ 1,", "⟨2,", "`page`"),
        ("theorem double_ge", '#eval IO.FS.writeFile "mark" ""\n\ntheorem double_ge', None),
        ("theorem double_ge", "@[simp] theorem double_ge", "`double_ge`"),
        ("sorry", "omega", None),
    ]
    state, server = finished(tmp_path, text, [*(edit(old, new) for old, new, _ in edits), submit()])
    for (_, _, named), request in zip(edits, server.requests[1:], strict=True):
        assert f"Your change to {named} will not be kept" in request.last_result or named is None
        assert ("will not be kept" in request.last_result) == bool(named)
    assert (state.ended.outcome, state.cycle.judged.verdict.warnings) == ("proved", ())
    assert apply(tmp_path).returncode == 0
    assert (tmp_path / "Main.lean").read_text() == text.replace("sorry", "omega")


def test_a_dry_run_is_a_patch_only_its_bytes_change_and_undo_takes_it_out(tmp_path):
    file, saved = tmp_path / "Main.lean", f"-- one\r\n-- two\n{DOUBLE}-- three\r\n-- four".encode()
    finished(tmp_path, saved.decode(), [edit("sorry", "omega"), submit()])
    os.link(file, tmp_path / "Other.lean")
    owner = (1234, 1234) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(file, *owner)
    diff = subprocess.run([COMMAND, "apply", "last", "--dry-run"], cwd=tmp_path, capture_output=True).stdout
    assert file.read_bytes() == saved
    copy = write(tmp_path / "copy", {"x": ""})
    (copy / "Main.lean").write_bytes(saved)
    subprocess.run(["git", "apply"], input=diff, cwd=copy, check=True)
    assert apply(tmp_path).returncode == 0
    for path in (file, tmp_path / "Other.lean", copy / "Main.lean"):
        assert path.read_bytes() == saved.replace(b"sorry", b"omega")
    assert "already has the proof" in apply(tmp_path).stdout
    (tmp_path / "Other.lean").unlink()
    file.write_bytes(file.read_bytes().replace(b"one", b"ONE"))
    assert apply(tmp_path, "--undo").returncode == 0
    assert file.read_bytes() == saved.replace(b"one", b"ONE")
    assert (file.stat().st_uid, file.stat().st_gid) == owner
    assert "No patch" in apply(tmp_path, "--undo").stderr


def test_code_is_shown_and_lands_only_when_it_is_allowed(tmp_path):
    script = [edit("theorem", f"{MACRO}\n\n#eval 5\n\ntheorem"), edit("sorry", "easy"), submit()]
    finished(tmp_path, DOUBLE, script)
    refused = apply(tmp_path)
    assert (refused.returncode, (tmp_path / "Main.lean").read_text()) == (1, DOUBLE)
    for said in (refused.stderr, coprover("export", "last", cwd=tmp_path).stderr):
        assert MACRO in said
        assert "#eval" not in said
    assert "--allow-code" in refused.stderr
    assert apply(tmp_path, "--allow-code").returncode == 0
    assert MACRO in (tmp_path / "Main.lean").read_text()


@pytest.mark.long
def test_an_outside_editor_gets_no_code_unasked_and_restating_launders_none(tmp_path):
    script = [edit("theorem", "#eval 5\n\ntheorem"), edit("theorem", f"{MACRO}\n\ntheorem"), edit("sorry", "easy")]
    with ScriptedServer([*script, submit()]) as server, engine(tmp_path, DOUBLE, server, paused=True) as run:

        def step():
            turn = run.state.turn
            run.send(protocol.Continue(step=True))
            run.until(lambda state: state.turn > turn and state.paused)

        step()
        copy = run.send(protocol.Lend())
        assert "#eval" not in copy.read_text()
        copy.write_text(copy.read_text().replace("n ≤ n + n", "n ≤ n + n + 1"))
        assert run.send(protocol.HandBack()).restated == ("double_ge",)
        step()
        step()
        with pytest.raises(BadInput, match="macro"):
            run.send(protocol.Lend())
        assert "#eval 5" in coprover("export", "last", cwd=tmp_path).stderr
        assert MACRO in run.send(protocol.Lend(allowed=run.send(protocol.CodeInCopy()))).read_text()
        state = Engine(restate(run.run)).finish()
    assert state.start.challenge.text == DOUBLE.replace("n + n", "n + n + 1")
    assert (state.ended.outcome, apply(tmp_path).returncode) == ("proved", 1)
    assert apply(tmp_path, "--allow-code").returncode == 0
    landed = (tmp_path / "Main.lean").read_text()
    assert "n + n + 1" in landed
    assert "#eval" not in landed


@pytest.mark.long
def test_the_proved_targets_of_an_unfinished_run(tmp_path):
    text = f"{DOUBLE}\ntheorem hard : 1 = 2 := by\n  sorry\n\n"
    text += "theorem native : 30 * 30 = 900 := sorry\n\ntheorem restated : 1 = 3 := sorry\n"
    script = [edit("n + n := by\n  sorry", "n + n := by\n  omega"), edit("2 := by\n", "2 := by\n  skip\n")]
    script += [edit("900 := sorry", "900 := by native_decide"), edit("3 := sorry", "1 := Eq.refl 1"), submit()]
    finished(tmp_path, text, script)
    assert "--partial" in apply(tmp_path).stderr
    done = apply(tmp_path, "--partial")
    assert done.returncode == 0, done.stderr
    assert "`native` is left out" in done.stderr
    assert "`restated` is left out" in done.stderr
    assert (tmp_path / "Main.lean").read_text() == text.replace("sorry", "omega", 1)
    assert "already has" in apply(tmp_path, "--partial").stdout


@pytest.mark.long
def test_a_target_proved_by_hand_stays_and_an_example_is_found_below_a_new_one(tmp_path):
    text = f"{DOUBLE}\nexample : 1 = 1 := sorry\n"
    finished(tmp_path, text, [edit("1 := sorry", "1 := rfl"), edit("sorry", "omega"), submit()])
    mine = text.replace("sorry", "exact Nat.le_add_left n n", 1).replace(
        "example", "example : 5 = 5 := sorry\n\nexample"
    )
    (tmp_path / "Main.lean").write_text(mine)
    assert "--partial leaves `double_ge`" in apply(tmp_path).stderr
    done = apply(tmp_path, "--partial")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "Main.lean").read_text() == mine.replace("1 := sorry", "1 := rfl")


def test_a_disproof_is_not_called_a_proof(tmp_path):
    disproof = "theorem big.disproof : ¬ 2 ≤ 1 := by decide\n"
    script = [edit("sorry\n", f"sorry\n\n{disproof}"), submit()]
    finished(tmp_path, "theorem big : 2 ≤ 1 := sorry\n", script, allow_disproof=True)
    assert apply(tmp_path).stdout.startswith("The disproof is now in")


def test_a_proof_that_the_person_has_begun_above_the_target_blocks_nothing(tmp_path):
    finished(tmp_path, DOUBLE, [edit("sorry", "omega"), submit()])
    begun = "theorem begun : 1 = 2 := by\n  exact (\n\n"
    (tmp_path / "Main.lean").write_text(begun + DOUBLE)
    assert apply(tmp_path).returncode == 0
    assert (tmp_path / "Main.lean").read_text() == begun + DOUBLE.replace("sorry", "omega")


def test_the_modules_below_still_build_or_nothing_is_written(tmp_path):
    files = {
        "Demo.lean": "import Demo.Below\n",
        "Demo/Goal.lean": DOUBLE,
        "Demo/Below.lean": f"import Demo.Goal\n{HELPER}example : (default : Nat) = 0 := rfl\n",
    }
    root = lake_project(tmp_path, files)
    finished(root, root / "Demo/Goal.lean", WITH_HELPER)
    refused = apply(root, "--public")
    assert (refused.returncode, (root / "Demo/Goal.lean").read_text()) == (1, DOUBLE)
    assert "Demo.Below would no longer build" in refused.stderr
    done = apply(root)
    assert "[3/3] Demo" in done.stderr
    assert "@[local simp] private theorem helper" in (root / "Demo/Goal.lean").read_text()
    assert "private local instance" in (root / "Demo/Goal.lean").read_text()
    lake(root, "build")


@pytest.mark.long
def test_a_helper_that_must_be_public_gets_a_name_that_is_free(tmp_path):
    goal = "module\n\n@[expose] public def answer : Nat := sorry\n\npublic theorem big : 5 < answer := sorry\n"
    below = "module\npublic import Demo.Goal\npublic def base := 0\n"
    root = lake_project(tmp_path, {"Demo.lean": below, "Demo/Goal.lean": goal})
    script = [edit("@[expose]", "@[expose] public def base := 6\n\n@[expose]"), edit("Nat := sorry", "Nat := base")]
    finished(root, root / "Demo/Goal.lean", [*script, edit("sorry", "by decide"), submit()])
    done = apply(root)
    assert done.returncode == 0, done.stderr
    assert (
        "public def base_1 := 6\n\n@[expose] public def answer : Nat := base_1\n"
        in (root / "Demo/Goal.lean").read_text()
    )
    lake(root, "build")


@pytest.mark.long
def test_a_lemma_that_the_person_moves_to_an_import_stops_neither_apply_nor_resume(tmp_path):
    goal = f"import Demo.Basic\n\n{HELPER}{DOUBLE}"
    root = lake_project(tmp_path, {"Demo.lean": "import Demo.Goal\n", "Demo/Basic.lean": "", "Demo/Goal.lean": goal})
    file, proof = root / "Demo/Goal.lean", edit("sorry", "exact helper n")
    with ScriptedServer([proof, submit(), proof, submit()]) as server:
        with engine(root, file, server) as first:
            first.finish()
        with engine(root, file, server, paused=True) as second:
            second.kill()
            write(root, {"Demo/Basic.lean": HELPER, "Demo/Goal.lean": goal.replace(HELPER, "")})
            second.resume()
            assert second.finish().ended.outcome == "proved"
    for run in (first, second):
        assert coprover("apply", run.run.id, cwd=root).returncode == 0
        assert file.read_text() == goal.replace(HELPER, "").replace("sorry", "exact helper n")
        assert coprover("apply", run.run.id, "--undo", cwd=root).returncode == 0


@pytest.mark.long
def test_the_same_text_gets_a_new_verdict_once_an_import_is_mended(tmp_path):
    files = {"Demo.lean": "import Demo.Goal\n", "Demo/Basic.lean": HELPER.replace("by omega", "sorry")}
    root = lake_project(tmp_path, files | {"Demo/Goal.lean": f"import Demo.Basic\n{DOUBLE}"})
    script = [edit("sorry", "exact helper n"), submit(), submit()]
    with (
        ScriptedServer(script) as server,
        engine(root, root / "Demo/Goal.lean", server, iterations=1, reflection="off") as run,
    ):
        assert run.finish().cycle.judged.verdict.outcome == "rejected"
        write(root, {"Demo/Basic.lean": HELPER})
        run.resume(iterations=2)
        assert run.finish().ended.outcome == "proved"
