import pytest

from tests.runs import coprover

TEXT = """syntax (name := wanted) declModifiers "proof_wanted" declId declSig : command
@[macro wanted] def ignore : Lean.Macro := fun _ => `(#check 1)

/-- Wanted. -/
proof_wanted first (n : Nat) :
    n < n + 1 -- Easy.

proof_wanted second : ∀ n : Nat, n < 0
"""


@pytest.mark.long
@pytest.mark.parametrize(("target", "status", "flags"), [("Main.lean:first", 0, ()), ("Main.lean", 1, ["--partial"])])
def test_a_wanted_proof_becomes_a_theorem_and_the_others_stay(tmp_path, target, status, flags):
    (file := tmp_path / "Main.lean").write_text(TEXT)
    assert coprover("prove", target, cwd=tmp_path).returncode == status
    assert coprover("apply", "last", *flags, cwd=tmp_path).returncode == 0
    assert file.read_text() == TEXT.replace("proof_wanted first", "theorem first").replace("1 --", "1 := by omega --")
