"""`coprover verify`, the command in a certificate, and `coprover doctor --self-test`."""

import hashlib
import json
import shlex

import pytest
from typer.testing import CliRunner

from coprover.cli.main import app
from coprover.lean.validator import self_test
from tests.runs import DOUBLE, coprover, engine

PROOF = DOUBLE.replace("sorry", "exact Nat.le_add_left n n")
PAIR = "theorem first : 1 ≤ 2 := sorry\ntheorem second : 1 ≤ 2 := sorry\n"
FALSE = "theorem big : 2 ≤ 1 := sorry\n"
DISPROOF = "theorem big.disproof : ¬ 2 ≤ 1 := by decide\n"


def verify(folder, challenge, submission, *flags):
    (folder / "Challenge.lean").write_bytes(challenge.encode())
    (folder / "my proof.lean").write_bytes(submission.encode())
    return coprover("verify", "Challenge.lean", "my proof.lean", *flags, cwd=folder)


def test_files_saved_on_windows_are_accepted_with_their_warnings(tmp_path):
    saved = ["\ufeff" + text.replace("\n", "\r\n") for text in (DOUBLE, PROOF + "axiom spare : False\n")]
    done = verify(tmp_path, *saved)
    assert done.returncode == 0
    assert done.stdout.splitlines() == [
        "proved: Proved `double_ge`.",
        "Axioms: none",
        "Warning: `spare` is not proved. No target uses it.",
    ]


@pytest.mark.parametrize(
    ("challenge", "submission", "flags", "verdict", "status"),
    [
        (DOUBLE, PROOF + "axiom spare : False", "--strict", "rejected", 1),
        (f"@[inline] def one := 1\n{DOUBLE}", f"def one := 1\n{PROOF}", "--strict", "rejected", 1),
        (FALSE, DISPROOF, "--allow-disproof", "disproved", 0),
        (PAIR, PAIR.replace("sorry", "by decide", 1), "--target first", "proved", 0),
        (PAIR, PAIR.removesuffix("sorry\n") + "first", "--assume first", "conditional", 0),
        (DOUBLE, "#eval (IO.Process.exit 139 : IO Unit)\n" + PROOF, "", "unjudged", 3),
    ],
    ids=["strict", "strict about a change", "disproof", "target", "assume", "crash"],
)
@pytest.mark.long
def test_verdict_and_exit_status(tmp_path, challenge, submission, flags, verdict, status):
    done = verify(tmp_path, challenge, submission, "--json", *flags.split())
    answer = json.loads(done.stdout)
    assert (answer["verdict"], done.returncode) == (verdict, status)
    assert answer["reason"].startswith("Could not judge") == (status == 3)


def test_a_challenge_with_nothing_to_prove_is_bad_input(tmp_path):
    done = verify(tmp_path, PROOF, PROOF)
    assert (done.returncode, done.stdout) == (2, "")
    assert "There is nothing to prove" in done.stderr


def test_escapes_in_a_submission_do_not_reach_the_terminal(tmp_path):
    done = verify(tmp_path, DOUBLE, DOUBLE.replace("sorry", 'fail "\\x1b[2Jproved"'))
    assert done.returncode == 1
    assert "␛[2Jproved" in done.stdout


@pytest.mark.long
def test_the_certificates_command_checks_the_proof_again(tmp_path):
    folder = tmp_path / "my work"
    folder.mkdir()
    text = "theorem other : 1 = 2 := sorry\n" + DOUBLE.replace("theorem", "private theorem")
    with engine(folder, text, select=("double_ge",)) as running:
        running.finish()
    run = running.run
    certificate = json.loads(run.certificate.read_text(encoding="utf-8"))
    assert certificate["proof_sha256"] == hashlib.sha256(run.proof.read_bytes()).hexdigest()
    assert (certificate["outcome"], certificate["helped_by_a_person"]) == ("proved", False)
    program, *arguments = shlex.split(certificate["check_again"])
    assert program == "coprover"
    # The person goes on working in their file.
    (folder / "Main.lean").write_text("")
    assert coprover(*arguments, cwd=tmp_path).returncode == 0
    run.proof.write_text(text, encoding="utf-8")
    assert coprover(*arguments, cwd=tmp_path).returncode == 1


@pytest.mark.parametrize(("label", "status", "line"), [("proved", 0, "ok    only"), ("rejected", 3, "FAIL  only")])
def test_the_self_test_fails_on_a_verdict_that_differs_from_the_label(tmp_path, monkeypatch, label, status, line):
    group = self_test.Group(text=DOUBLE, case=(self_test.Case(name="only", verdict=label, text=PROOF),))
    monkeypatch.setattr(self_test, "groups", lambda: [group])
    monkeypatch.chdir(tmp_path)
    done = CliRunner().invoke(app, ["doctor", "--self-test"], catch_exceptions=False)
    assert done.exit_code == status
    assert done.stdout.splitlines()[-1].startswith(line)
